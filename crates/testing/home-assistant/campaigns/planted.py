"""Plants one fault of each kind in real homes, and counts those that kripke reports."""

import json
import shutil
from collections import Counter
from pathlib import Path

from generator.faults import KINDS, FaultPlanter
from kripke_cli import Kripke

MIN_REPORTED_SHARE = 0.9


def find_planted_faults(kripke: Kripke, seed: int, paths: list[Path], scratch_directory: Path) -> bool:
    reported: Counter[str] = Counter()
    for index, path in enumerate(paths):
        entity_ids = kripke.run("simulate", path, "--steps", 0)["replay"]["initial"]
        planter = FaultPlanter(f"{seed} {index}", path, list(entity_ids))
        faults = {kind: planter.plant_fault(kind) for kind in KINDS}
        copy = shutil.copytree(path, scratch_directory / str(index), copy_function=shutil.copyfile)
        with (copy / "configuration.yaml").open("a") as configuration:
            configuration.write(f"\nautomation planted: {json.dumps(planter.automations)}\n")
        warnings = [finding for finding in kripke.run("check", copy)["findings"] if finding["severity"] == "warning"]
        for kind, rules in faults.items():
            rule_ids = {rule["id"] for rule in rules}
            if any(warning["kind"] == kind and rule_ids <= set(warning["subjects"]) for warning in warnings):
                reported[kind] += 1
            else:
                print(f"{path.name}: missed {kind}: {json.dumps(rules)}", flush=True)
    planted_count = len(KINDS) * len(paths)
    print(f"{reported.total()} of {planted_count} planted faults are reported: {dict(reported)}")
    return reported.total() >= MIN_REPORTED_SHARE * planted_count
