"""Runs the kripke binary."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Success, a violation or a finding, and an undecided property.
ANSWER_EXIT_CODES = (0, 1, 3)
PROCESS_TIMEOUT = 300


class KripkeError(Exception):
    """kripke refused its input or crashed. The message is its standard error."""


@dataclass(frozen=True)
class Kripke:
    executable: Path

    def run(self, *arguments: Any) -> Any:
        command = [self.executable, *map(str, arguments), "--format", "json"]
        try:
            process = subprocess.run(command, capture_output=True, check=False, timeout=PROCESS_TIMEOUT)
        except subprocess.TimeoutExpired as error:
            raise KripkeError(f"no answer within {PROCESS_TIMEOUT} s") from error
        if process.returncode not in ANSWER_EXIT_CODES:
            raise KripkeError(f"exit code {process.returncode}: {(process.stderr or process.stdout).decode().strip()}")
        return json.loads(process.stdout)

    def simulate(self, path: Path, timeline: Any, timeline_path: Path) -> Any:
        """Saves `timeline` at `timeline_path`, and runs the home at `path` along it."""
        timeline_path.write_text(json.dumps(timeline))
        return self.run("simulate", path, "--replay", timeline_path)
