"""Compares kripke's state counts and numbers with Storm's on random PRISM models: compare.py KRIPKE FIRST END."""

import json
import math
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import stormpy  # type: ignore[import-not-found, unused-ignore]
import stormpy.developer  # type: ignore[import-not-found, unused-ignore]

# Each tool is within a millionth, but Storm's bounds on time and long-run averages are absolute.
TOLERANCE = {"rel_tol": 1e-5, "abs_tol": 2e-6}
# Storm does not finish a few of the models.
SECONDS = 10


def condition(random: Random, tops: list[int]) -> str:
    def atom() -> str:
        number = random.randrange(len(tops))
        return f"x{number} {random.choice(['=', '=', '!=', '<', '>='])} {random.randint(0, tops[number])}"

    return random.choice([" & ", " | "]).join(atom() for _ in range(random.randint(1, 2)))


def command(random: Random, kind: str, tops: list[int], own: int) -> str:
    top, other = tops[own], f"x{random.randrange(len(tops))}"
    values = [f"min(x{own} + 1, {top})", f"max(x{own} - 1, 0)", f"mod(x{own} + {other}, {top + 1})"]
    values += [f"floor(x{own} / 2)", f"ceil(x{own} / 3)", str(random.randint(0, top))]
    weights = [random.choice([1, 1, 2, 7, 50]) for _ in range(random.randint(1, 3))]
    total = 4 if kind == "ctmc" else sum(weights)
    updates = " + ".join(f"{weight}/{total}: (x{own}'={random.choice(values)})" for weight in weights)
    guard = f"x{own} = {random.randint(0, top)}" if random.random() < 0.7 else condition(random, tops)
    return f"[{random.choice(['', '', '', 'a', 'b'])}] {guard} -> {updates};"


def model(seed: int) -> tuple[str, list[str]]:
    random = Random(seed)
    kind, tops = random.choice(["dtmc", "mdp", "ctmc"]), [random.randint(1, 5) for _ in range(random.randint(1, 3))]
    lines = [kind]
    for own, top in enumerate(tops):
        commands = [command(random, kind, tops, own) for _ in range(random.choice([4, 8, 30]))]
        lines += [f"module m{own} x{own}: [0..{top}];", *commands, "endmodule"]
    lines.append(f"rewards {condition(random, tops)}: 2; [] {condition(random, tops)}: 1; endrewards")
    goal, meanwhile = f"({condition(random, tops)})", f"({condition(random, tops)})"
    questions = [f"P=? [ F {goal} ]", f"P=? [ {meanwhile} U {goal} ]", f"P=? [ F<=3 {goal} ]", f"P=? [ G {meanwhile} ]"]
    questions += [f"R=? [ F {goal} ]", "R=? [ C<=4 ]"]
    if kind == "mdp":
        return "\n".join(lines), [one.replace("=?", f"{aim}=?") for one in questions for aim in ("min", "max")]
    return "\n".join(lines), [*questions, f"S=? [ {goal} ]"]


def differences(kripke: str, file: Path, questions: list[str]) -> list[str]:
    program = stormpy.parse_prism_program(str(file), prism_compatibility=True)
    parsed = stormpy.parse_properties(";".join(questions), program)
    built, sound = stormpy.build_model[float](program, parsed), stormpy.environments.sound()
    options = [word for question in questions for word in ("--property", question)]
    run = subprocess.run([kripke, "check", file, "--format", "json", *options], capture_output=True, check=False)
    report = json.loads(run.stdout)
    found = [f"Storm has {built.nr_states} states"] if report["states_stored"] != built.nr_states else []
    has_deadlock = any(finding["kind"] == "deadlock" for finding in report["findings"])
    for question, own in zip(parsed, report["results"], strict=True):
        if has_deadlock and "C<=" in own["property"]:
            continue  # A deadlock earns its state's reward in PRISM, but not in Storm.
        result = stormpy.model_checking(built, question, only_initial_states=True, environment=sound)
        expected = float(result[built.initial_states[0]])
        if not math.isclose(float(own.get("value", "nan")), expected, **TOLERANCE):
            found.append(f"{own['property']}: Storm {expected}, kripke {own.get('value', own.get('reason'))}")
    return found


def compare(kripke: str, file: Path, seed: int) -> None:
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    text, questions = model(seed)
    file.write_text(text)
    if found := differences(kripke, file, questions):
        sys.exit(f"seed {seed}: {'; '.join(found)}")


def main(kripke: str, first: str, end: str) -> None:
    codes = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(first), int(end)):
            child = multiprocessing.Process(target=compare, args=(kripke, Path(folder) / "random.prism", seed))
            child.start()
            child.join(SECONDS)
            codes.append(child.exitcode)
            if child.is_alive():
                child.kill()
                print(f"seed {seed}: unfinished", flush=True)
    agreed, unfinished = codes.count(0), codes.count(None)
    disagreed = len(codes) - agreed - unfinished
    print(f"agreed on {agreed}, disagreed on {disagreed}, and left {unfinished} unfinished")
    sys.exit(disagreed > 0 or agreed == 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
