"""Compares kripke with a real Home Assistant.

compare.py KRIPKE proofs FIRST LAST [--verbose]    histories, proofs and counterexamples on the random homes of these seeds
compare.py KRIPKE seed SEED DIRECTORY [--reduce]   writes one random home and the timelines of its disagreements
compare.py KRIPKE purposes SEED                    every purpose-specific trigger and condition, on random states
compare.py KRIPKE validation SEED COUNT [PATH...]  which rules are rejected, among real and random ones and COUNT mutants
compare.py KRIPKE replay PATH...                   the timeline of every warning in these configurations
compare.py KRIPKE plant SEED PATH...               faults of the nine kinds, planted at random in these directories
compare.py KRIPKE repair CASES                     the repairs of the faulty files in a list of cases

LAST is excluded.
"""

import sys
import tempfile
from pathlib import Path

from campaigns import findings, planted, proofs, purposes, repairs, validation
from kripke_cli import Kripke, KripkeError


def run_command(kripke: Kripke, arguments: list[str], scratch_directory: Path) -> bool:
    match arguments:
        case ["proofs", first, last, *options] if options in ([], ["--verbose"]):
            return proofs.run_campaign(kripke, range(int(first), int(last)), bool(options))
        case ["seed", seed, directory, *options] if options in ([], ["--reduce"]):
            return proofs.write_seed(kripke, int(seed), Path(directory), bool(options))
        case ["purposes", seed]:
            return purposes.run_campaign(kripke, int(seed), scratch_directory)
        case ["validation", seed, count, *paths]:
            return validation.compare_validation(kripke, int(seed), int(count), [*map(Path, paths)], scratch_directory)
        case ["replay", *paths]:
            return findings.replay_warnings(kripke, [Path(path) for path in paths], scratch_directory)
        case ["plant", seed, *paths]:
            return planted.find_planted_faults(kripke, int(seed), [Path(path) for path in paths], scratch_directory)
        case ["repair", cases_path]:
            return repairs.check_repairs(kripke, Path(cases_path), scratch_directory)
    sys.exit(__doc__)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch_directory:
        try:
            sys.exit(not run_command(Kripke(Path(sys.argv[1]).absolute()), sys.argv[2:], Path(scratch_directory)))
        except KripkeError as error:
            sys.exit(f"kripke failed with {error}")


if __name__ == "__main__":
    main()
