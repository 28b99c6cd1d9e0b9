"""Tests what kripke says about one generated home against Home Assistant."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generator.context import GeneratedHome
from generator.files import write_home, write_properties
from generator.timelines import TimelineGenerator, get_idle_values
from histories import Difference, find_difference
from instance.configuration import find_values
from instance.recording import Recording
from instance.runner import run_timeline
from kripke_cli import Kripke, KripkeError
from monitor import find_violation
from properties import Property

HISTORY_STEP_COUNT = 25
REFUTATION_TIMELINE_COUNT = 2
REFUTATION_STEP_COUNT = 80
# How many permutations of the unspecified orders are tried to explain a difference.
ORDER_COUNT = 6
# The lines of the account that say that some behaviour is not modelled. Its other lines excuse no difference.
UNMODELLED_PATTERN = r"^in \d+ automations?, |taken to change freely|has no action"
CHECK_OPTIONS = ["--threads", 1, "--timeout", 5]


@dataclass
class Disagreement:
    kind: str
    description: str
    timeline: Any = None


class HomeTest:
    def __init__(self, kripke: Kripke, home: GeneratedHome, seed: int, directory: Path) -> None:
        self.kripke, self.home, self.seed, self.directory = kripke, home, seed, directory
        self.counts: Counter[str] = Counter()
        self.disagreements: list[Disagreement] = []
        # kripke's initial values, over the generator's for the entities that kripke does not mention.
        self.initial = get_idle_values(home)

    def report(self, kind: str, description: str, timeline: Any = None) -> None:
        self.counts[kind] += 1
        self.disagreements.append(Disagreement(kind, description, timeline))

    def run_in_home_assistant(self, timeline: Any, order_seed: int | None = None) -> Recording:
        timeline = timeline | {"initial": self.initial | timeline["initial"]}
        return run_timeline(self.directory, timeline, self.home.computed_ids, order_seed)

    def check(self) -> Any:
        """Runs `kripke check`. A property that it refuses is reported and removed."""
        while True:
            try:
                return self.kripke.run("check", self.directory, *CHECK_OPTIONS)
            except KripkeError as error:
                location = re.search(r'home\.rules(?::|",\s*"line":\s*)(\d+)', str(error))
                if not location:
                    raise
                claim = self.home.properties.pop(int(location[1]) - 1)
                self.report("refused properties", f"{claim.format()}: {str(error).splitlines()[0]}")
                write_properties(self.home, self.directory)

    def simulate(self) -> tuple[Any, Any]:
        """Returns kripke's simulation of a random timeline, and that timeline with the parameters that kripke used."""
        timeline = TimelineGenerator(self.home, f"history {self.seed}").generate(HISTORY_STEP_COUNT, False)
        simulation = self.kripke.simulate(self.directory, timeline, self.directory / "timeline.json")
        initial = simulation["replay"]["initial"]
        self.initial |= {name: value for name, value in initial.items() if value is not None and self.exists(name)}
        return simulation, simulation["replay"] | {"steps": timeline["steps"], "initial": {}}

    def exists(self, name: str) -> bool:
        return name.partition("[")[0] in self.home.device_ids + self.home.input_names

    def compare_histories(self, simulation: Any, timeline: Any, recording: Recording, account: list[str]) -> None:
        known_names = {*simulation["replay"]["initial"], *(name for _, name, _ in simulation["history"])}
        output_ids = [name for name in self.home.device_ids if name not in self.home.input_names]
        names = [name for name in [*known_names, *output_ids] if name.partition("[")[0] in recording.initial]

        def compare(observed: Recording) -> Difference | None:
            return find_difference(simulation, observed, names, self.home.computed_ids)

        self.counts["changes compared"] += len(simulation["history"])
        difference = compare(recording)
        guesses = [note for note in simulation["notes"] if not note.startswith("no rule uses")]
        if difference is None:
            self.counts["equal histories"] += 1
        elif guesses or account:
            self.report("histories left open", f"{difference.description} ({(guesses + account)[0]})", timeline)
        else:
            prefix = timeline | {"steps": [step for step in timeline["steps"] if step["t"] <= difference.time + 0.3]}
            prefix["until"] = difference.time + 0.3
            others = (compare(self.run_in_home_assistant(prefix, order_seed)) for order_seed in range(ORDER_COUNT))
            is_order = any(other is None or other.time > difference.time + 0.1 for other in others)
            self.report("order differences" if is_order else "history differences", difference.description, prefix)

    def generate_recordings(self, timeline: Any, recording: Recording) -> Iterator[tuple[Any, Recording]]:
        yield timeline, recording
        for index in range(REFUTATION_TIMELINE_COUNT):
            generator = TimelineGenerator(self.home, f"refutation {index} {self.seed}")
            timeline = generator.generate(REFUTATION_STEP_COUNT, True)
            yield timeline, self.run_in_home_assistant(timeline)

    def refute(
        self, claims: list[Property], dead_rules: list[str], recordings: Iterator[tuple[Any, Recording]]
    ) -> None:
        self.counts.update({"holds tried": len(claims), "dead rules tried": len(dead_rules)})
        while (claims or dead_rules) and (run := next(recordings, None)):
            timeline, recording = run
            for claim in list(claims):
                if (time := find_violation(claim, recording, True, timeline["latency"])) is not None:
                    claims.remove(claim)
                    self.report("refuted", f"`{claim.format()}` fails at {time:.3f} s", timeline)
            for name in recording.acting_automations.intersection(dead_rules):
                dead_rules.remove(name)
                self.report("refuted", f"the dead rule `{name}` calls an action", timeline)

    def confirm(self, claim: Property, trace: Any, account: list[str]) -> None:
        timeline = trace["replay"]
        changed_names = [*timeline["initial"], *(step.get("entity") for step in timeline["steps"])]
        # The last command may need its device's report, and a deadline needs time to pass.
        timeline = timeline | {"until": timeline["until"] + 0.5}
        for order_seed in [None, *range(ORDER_COUNT)]:
            if (
                find_violation(claim, self.run_in_home_assistant(timeline, order_seed), False, timeline["latency"])
                is not None
            ):
                self.counts[
                    "violations confirmed" if order_seed is None else "violations confirmed in another order"
                ] += 1
                return
            if account or "; but " in trace["conclusion"] or set(changed_names) & set(self.home.computed_ids):
                return self.report("violations left open", f"`{claim.format()}`: {trace['conclusion']}", timeline)
        self.report("violations not confirmed", f"`{claim.format()}`: {trace['conclusion']}", timeline)

    def find_dead_rules(self, report: Any) -> list[str]:
        """Leaves out an id that two automations share, since the finding does not say which is meant."""
        ids = find_values(self.home.files, "id")
        findings = [finding for finding in report["findings"] if finding["kind"] == "dead-rule"]
        return list({finding["subjects"][0] for finding in findings if ids.count(finding["subjects"][0]) == 1})

    def run(self) -> None:
        write_home(self.home, self.directory)
        self.counts["homes"] += 1
        try:
            report = self.check()
            simulation, timeline = self.simulate()
        except KripkeError as error:
            return self.report("errors", " ".join(str(error).split())[:300])
        recording = self.run_in_home_assistant(timeline)
        account = [line for line in report.get("account", []) if re.search(UNMODELLED_PATTERN, line)]
        self.compare_histories(simulation, timeline, recording, account)
        proved = []
        for claim, result in zip(self.home.properties, report["results"], strict=True):
            if result["verdict"] == "holds":
                proved.append(claim)
            elif result["verdict"] == "violated":
                self.confirm(claim, result["trace"], account)
            else:
                self.report(result["verdict"], f"`{claim.format()}`: {result.get('reason')}")
        self.refute(proved, self.find_dead_rules(report), self.generate_recordings(timeline, recording))

    def save_timelines(self) -> None:
        for index, disagreement in enumerate(self.disagreements):
            if timeline := disagreement.timeline:
                complete = timeline | {"initial": self.initial | timeline["initial"]}
                (self.directory / f"disagreement-{index}.json").write_text(json.dumps(complete))
