"""Tests kripke's histories, proofs and counterexamples on the random homes of a range of seeds."""

import copy
import gc
import tempfile
from collections import Counter
from pathlib import Path

from generator.context import GeneratedHome
from generator.home import generate_home
from generator.mutations import walk
from kripke_cli import Kripke

from .verdicts import HomeTest

FAILURES = ["refuted", "history differences", "violations not confirmed", "refused properties", "errors"]
SUMMARY = [
    "homes", "equal histories", "changes compared", "order differences", "histories left open", "holds tried",
    "dead rules tried", "violations confirmed", "violations confirmed in another order", "violations left open", "undecided",
    *FAILURES,
]  # fmt: skip


def run_home_test(kripke: Kripke, home: GeneratedHome, seed: int) -> HomeTest:
    with tempfile.TemporaryDirectory() as directory:
        test = HomeTest(kripke, copy.deepcopy(home), seed, Path(directory))
        test.run()
        return test


def run_campaign(kripke: Kripke, seeds: range, is_verbose: bool) -> bool:
    """Prints the failures, and with `is_verbose` also what is undecided, left open or a matter of order."""
    counts: Counter[str] = Counter()
    for seed in seeds:
        test = run_home_test(kripke, generate_home(seed), seed)
        counts += test.counts
        for disagreement in test.disagreements:
            if is_verbose or disagreement.kind in FAILURES:
                print(f"seed {seed}: {disagreement.kind}: {disagreement.description}", flush=True)
        if seed == seeds.start:
            # Later collections skip Home Assistant's modules.
            gc.freeze()
    print(", ".join(f"{name} {counts[name]}" for name in dict.fromkeys([*SUMMARY, *counts])))
    return counts["homes"] > 0 and not any(counts[kind] for kind in FAILURES)


def reduce_home(kripke: Kripke, home: GeneratedHome, seed: int, kind: str) -> GeneratedHome:
    """Removes list items and optional keys for as long as a disagreement of `kind` remains."""
    removable_keys = {"mode", "max", "variables", "trigger_variables", "for", "enabled", "else", "default", "options"}
    index = 0
    while True:
        candidate = copy.deepcopy(home)
        trees = [tree for name, tree in candidate.files.items() if name.endswith(".yaml")]
        positions = [(candidate.properties, position) for position in range(len(candidate.properties))]
        positions += [
            (node, key)
            for tree in trees
            for node, key in walk(tree, set())
            if key in removable_keys or (isinstance(node, list) and (len(node) > 1 or isinstance(node[0], dict)))
        ]
        if index >= len(positions):
            return home
        node, key = positions[index]
        del node[key]
        if run_home_test(kripke, candidate, seed).counts[kind]:
            home = candidate
        else:
            index += 1


def write_seed(kripke: Kripke, seed: int, directory: Path, reduces: bool) -> bool:
    """Writes the home of `seed` and the timelines of its disagreements. `reduces` minimises its first failure."""
    home = generate_home(seed)
    if reduces:
        counts = run_home_test(kripke, home, seed).counts
        if kind := next((kind for kind in FAILURES if counts[kind]), None):
            home = reduce_home(kripke, home, seed, kind)
    directory.mkdir(parents=True)
    test = HomeTest(kripke, home, seed, directory)
    test.run()
    test.save_timelines()
    for index, disagreement in enumerate(test.disagreements):
        print(f"{index}: {disagreement.kind}: {disagreement.description}")
    return not any(test.counts[kind] for kind in FAILURES)
