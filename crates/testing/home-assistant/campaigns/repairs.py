"""Repairs faulty files, and runs both versions in Home Assistant along their recorded timelines."""

import json
import shutil
from pathlib import Path
from typing import Any

from histories import find_difference
from instance.recording import Recording
from instance.runner import run_timeline
from kripke_cli import Kripke


def summarise(recording: Recording, names: list[str]) -> tuple[list[Any], list[str]]:
    changes = [(round(time), name, value) for time, name, value in recording.history if name in names]
    return changes, recording.service_calls


def find_defect(kripke: Kripke, case: Any, faulty_path: Path, repaired_path: Path) -> str | None:
    """What is wrong with the repaired file. The faulty one must behave differently in Home Assistant."""
    if any(finding["severity"] == "warning" for finding in kripke.run("check", repaired_path)["findings"]):
        return "it has a warning"
    timeline = {key: value for key, value in case["replay"].items() if key != "observed"}
    simulation = kripke.simulate(repaired_path, timeline, repaired_path.with_suffix(".json"))
    names = list(simulation["replay"]["initial"])
    before, after = (run_timeline(path, simulation["replay"]) for path in (faulty_path, repaired_path))
    if messages := [line for line in after.log if "Already running" in line or line not in before.log]:
        return messages[0]
    if summarise(before, names) == summarise(after, names):
        return "it behaves as the faulty file does"
    difference = find_difference(simulation, after, names)
    return difference and difference.description


def check_repairs(kripke: Kripke, cases_path: Path, scratch_directory: Path) -> bool:
    cases = [case for case in map(json.loads, cases_path.read_text().splitlines()) if case["findings"]]
    repaired_count = 0
    for case in cases:
        faulty_path = cases_path.with_name(case["file"])
        repaired_path = shutil.copyfile(faulty_path, scratch_directory / faulty_path.name)
        kripke.run("repair", repaired_path, "--write")
        if defect := find_defect(kripke, case, faulty_path, repaired_path):
            print(f"{faulty_path.name}: {defect}", flush=True)
        else:
            repaired_count += 1
    print(f"{repaired_count} of {len(cases)} repaired files pass `check`, and lose their fault in Home Assistant")
    return repaired_count == len(cases) > 0
