"""Answers MODEL PROPERTIES CONSTANTS with Storm's sound sparse engine. Prints JSON, timed without Python's start."""

import json
import sys
import time
from pathlib import Path

import stormpy  # type: ignore[import-not-found, unused-ignore]
import stormpy.developer  # type: ignore[import-not-found, unused-ignore]


def main(model: str, properties: str, constants: str) -> None:
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    began = time.perf_counter()
    symbolic = stormpy.parse_prism_program(model, prism_compatibility=True)
    questions = stormpy.parse_properties(Path(properties).read_text(), symbolic)
    symbolic, questions = stormpy.instantiate_constants(symbolic, constants, questions)
    built = stormpy.build_model[float](symbolic, questions)
    sound = stormpy.environments.sound()
    results = [stormpy.model_checking(built, one, only_initial_states=True, environment=sound) for one in questions]
    values = [float(result[built.initial_states[0]]) for result in results]
    print(json.dumps({"seconds": time.perf_counter() - began, "states": built.nr_states, "values": values}))


main(*sys.argv[1:])
