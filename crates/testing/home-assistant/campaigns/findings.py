"""Replays the timeline of every warning in Home Assistant."""

from pathlib import Path
from typing import Any

from histories import find_difference
from instance.runner import run_timeline
from kripke_cli import Kripke

MIN_REPRODUCED_SHARE = 0.95
MIN_LOOP_CHANGE_COUNT = 20


def find_mismatch(kripke: Kripke, finding: Any, path: Path, timeline_path: Path) -> str | None:
    """Why `finding` does not show in Home Assistant. One without a timeline is tried on a random one."""
    timeline, kind = finding.get("trace", {}).get("replay"), finding["kind"]
    if timeline:
        simulation = kripke.simulate(path, timeline, timeline_path)
    else:
        simulation = kripke.run("simulate", path, "--seed", 1, "--steps", 5)
    recording = run_timeline(path, simulation["replay"])
    has_run = [place["text"] in recording.triggered_automations for place in finding["places"]]
    if kind == "dead-rule":
        return "it ran" if has_run[0] else None
    if kind == "dropped-trigger" and not any("Already running" in line for line in recording.log):
        return "no trigger was dropped"
    if kind == "loop":
        change_count = sum(change.name in timeline["watch"] for change in recording.history)
        return None if change_count > MIN_LOOP_CHANGE_COUNT else f"only {change_count} changes"
    if kind in ("action-conflict", "action-duplicate", "action-revert") and sum(has_run) < 2:
        return "the two automations did not both run"
    calls = recording.service_calls
    if kind == "action-duplicate" and not timeline["watch"] and len(calls) == len(set(calls)):
        return "no action was called twice"
    difference = find_difference(simulation, recording, timeline["watch"])
    return difference and difference.description


def replay_warnings(kripke: Kripke, paths: list[Path], scratch_directory: Path) -> bool:
    warning_count = reproduced_count = 0
    for path in paths:
        for finding in kripke.run("check", path)["findings"]:
            if finding["severity"] == "warning":
                warning_count += 1
                if mismatch := find_mismatch(kripke, finding, path, scratch_directory / "timeline.json"):
                    print(f"{path.name}: {finding['message']}: {mismatch}", flush=True)
                else:
                    reproduced_count += 1
    print(f"{reproduced_count} of {warning_count} warnings reproduce")
    return warning_count > 0 and reproduced_count >= MIN_REPRODUCED_SHARE * warning_count
