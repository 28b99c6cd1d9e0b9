"""Renders seeded random templates with Home Assistant and with kripke, and reports every differing result.

    template_campaign.py KRIPKE FIRST_SEED LAST_SEED

Each seed is one set of entity states and 250 templates. kripke may say that a value, or whether the template fails, is
unknown. That is counted, and is no difference.
"""

import argparse
import asyncio
import datetime
import json
import logging
import random
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import time_machine
from homeassistant import core
from homeassistant.exceptions import TemplateError
from homeassistant.helpers.template import Template

from kripke_cli import Kripke
from template_grammar import generate_template

TEMPLATES_PER_SEED = 250
MAX_RESULT_LENGTH = 200
# The fraction keeps the time of rendering off every limit that a template compares it with.
RENDER_SECOND = 400.3
FAILURE = "an error"
SENSOR_STATES = ["on", "off", "unavailable", "unknown", "12", "0", "-3", "21.35", "2.5", "", "a,b", "Home", "1e3", " 7"]
BINARY_STATES = ["on", "on", "off", "off", "unavailable", "unknown"]
JSON_VALUES = [None, True, False, 0, 3, 255, 2.5, "on", "12", "", "a,b", [], [1, 2], ["on", "off"]]
GROUP_MEMBERS = ["light.d", "binary_sensor.e", "sensor.b"]
CONSTANTS = {
    "own_entity": "sensor.b",
    "own_number": 4,
    "own_text": "idle",
    "own_list": [3, "on", None],
    "own_mapping": {"k": 1, "on": "off"},
}
STORED_TEMPLATE = "{{ states('sensor.c') }}"


@dataclass
class Scenario:
    start: datetime.datetime
    states: dict[str, str]
    attributes: dict[str, dict[str, Any]]
    change_seconds: dict[str, int]
    event_data: dict[str, Any]
    templates: list[str]


@dataclass
class Outcome:
    """`result` is the `repr` of a list of the value, or FAILURE. A field is None where kripke does not know it."""

    fails: bool | None
    result: str | None
    passes_condition: bool
    passes_negated_condition: bool


def generate_scenario(seed: int) -> Scenario:
    generator = random.Random(seed)

    def generate_mapping(keys: list[str]) -> dict[str, Any]:
        return {key: generator.choice(JSON_VALUES) for key in keys if generator.random() < 0.75}

    states = {f"sensor.{name}": generator.choice(SENSOR_STATES) for name in "abc"}
    states |= {name: generator.choice(BINARY_STATES) for name in ("light.d", "binary_sensor.e")}
    states["sensor.t"] = generator.choice(["06:30:00", "12:00:30", "19:45", "unknown"])
    start = datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(
        days=generator.randrange(365), seconds=generator.choice([generator.randrange(86_400), 42_800, 42_830, 23_000])
    )
    return Scenario(
        start=start,
        states=states,
        attributes={name: generate_mapping(["level", "mode", "options"]) for name in states},
        change_seconds={name: generator.choice([1, 100, 250, 300, 370, 398, 400]) for name in states},
        event_data=generate_mapping(["x", "y"]),
        templates=[generate_template(generator) for _ in range(TEMPLATES_PER_SEED)],
    )


def render_outcome(template: Template, variables: dict[str, Any]) -> Outcome:
    try:
        result = repr([template.async_render(variables)])[:MAX_RESULT_LENGTH]
        is_true = template.async_render(variables, parse_result=False).lower() == "true"
    except TemplateError:
        return Outcome(True, FAILURE, False, False)
    return Outcome(False, result, is_true, not is_true)


async def render_with_home_assistant(scenario: Scenario, directory: Path) -> list[Outcome]:
    hass = core.HomeAssistant(str(directory))
    await hass.config.async_set_time_zone("UTC")
    with time_machine.travel(scenario.start, tick=False) as clock:
        hass.states.async_set("group.all", "on", {"entity_id": GROUP_MEMBERS})
        for name, state in scenario.states.items():
            clock.move_to(scenario.start + datetime.timedelta(seconds=scenario.change_seconds[name]))
            hass.states.async_set(name, state, scenario.attributes[name])
        clock.move_to(scenario.start + datetime.timedelta(seconds=RENDER_SECOND))
        variables = CONSTANTS | {
            "trigger": {"id": "0", "event": core.Event("render", scenario.event_data)},
            "stored": Template(STORED_TEMPLATE, hass).async_render(),
        }
        outcomes = [render_outcome(Template(source, hass), variables) for source in scenario.templates]
    await hass.async_stop(force=True)
    return outcomes


def build_automation(index: int, template: str) -> dict[str, Any]:
    """An automation that writes the result after a second, or after a minute if the template may fail."""

    def build_write(name: str, value: str) -> dict[str, Any]:
        return {"action": "input_text.set_value", "entity_id": f"input_text.{name}_{index}", "data": {"value": value}}

    condition = {"condition": "template", "value_template": template}
    return {
        "id": f"template_{index}",
        "variables": CONSTANTS | {"stored": STORED_TEMPLATE},
        "triggers": [{"trigger": "event", "event_type": "render"}],
        "actions": [
            {"if": [condition], "then": [build_write("condition", "passed")]},
            {"if": [{"not": [condition]}], "then": [build_write("negated", "passed")]},
            {"variables": {"result": template}},
            {"delay": "{% set output %}" + template + "{% endset %}1"},
            build_write("result", "rendered"),
            build_write("result", "result {{ ([result] | string)[:" + str(MAX_RESULT_LENGTH) + "] }}."),
        ],
    }


def build_timeline(scenario: Scenario) -> dict[str, Any]:
    initial: dict[str, Any] = {name: "off" if state == "on" else "on" for name, state in scenario.states.items()}
    for name, attributes in scenario.attributes.items():
        for key in ("level", "mode", "options"):
            initial[f"{name}[{key}]"] = attributes.get(key)
            initial[f"{name}[{key}, if it is none]"] = "defined" if key in attributes else "missing"
    changes = sorted(scenario.change_seconds.items(), key=lambda change: change[1])
    steps = [{"t": second, "entity": name, "state": scenario.states[name]} for name, second in changes]
    # A timeline lists nested fields by their paths, and says separately which of them lack their parent.
    missing_paths = [key for key in "xy" if key not in scenario.event_data] + ["x.k", "y.k"]
    data = scenario.event_data | {f"{path}.(parent)": "undefined" for path in missing_paths}
    steps.append({"t": RENDER_SECOND, "event": "render", "data": data})
    start = scenario.start.strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"kripke_timeline": 1, "start": start, "initial": initial, "steps": steps, "until": RENDER_SECOND + 61}


def render_with_kripke(scenario: Scenario, directory: Path, kripke: Kripke) -> list[Outcome]:
    indices = range(len(scenario.templates))
    names = [f"{name}_{index}" for index in indices for name in ("condition", "negated", "result")]
    configuration = {
        "group": {"all": {"entities": GROUP_MEMBERS}},
        "input_text": {name: {"max": 255, "initial": "unwritten"} for name in names},
        "automation": [build_automation(index, template) for index, template in enumerate(scenario.templates)],
    }
    (directory / "configuration.yaml").write_text(json.dumps(configuration, indent=1))
    run = kripke.simulate(directory, build_timeline(scenario), directory / "timeline.json")
    writes = {name: (second, value) for second, name, value in run["history"]}
    outcomes = []
    for index in indices:
        passes = [f"input_text.{name}_{index}" in writes for name in ("condition", "negated")]
        match writes.get(f"input_text.result_{index}"):
            case None:
                outcomes.append(Outcome(True, FAILURE, *passes))
            case (second, value):
                result = value.removeprefix("result ")[:-1] if str(value).startswith("result ") else None
                outcomes.append(Outcome(False if second < RENDER_SECOND + 2 else None, result, *passes))
    return outcomes


def classify_outcome(actual: Outcome, expected: Outcome) -> str:
    if actual.fails is None:
        return "unknown" if actual.result in (None, expected.result) or expected.fails else "different"
    if actual.result is None:
        passes = [actual.passes_condition, actual.passes_negated_condition]
        is_consistent = not any(passes) or passes == [expected.passes_condition, expected.passes_negated_condition]
        return "unknown" if is_consistent and not expected.fails else "different"
    if actual != expected:
        return "different"
    return "same error" if expected.fails else "same value"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kripke", type=Path)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("last_seed", type=int)
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    counts: Counter[str] = Counter()
    for seed in range(arguments.first_seed, arguments.last_seed + 1):
        scenario = generate_scenario(seed)
        with tempfile.TemporaryDirectory() as directory:
            expected_outcomes = asyncio.run(render_with_home_assistant(scenario, Path(directory)))
            actual_outcomes = render_with_kripke(scenario, Path(directory), Kripke(arguments.kripke.resolve()))
        for template, actual, expected in zip(scenario.templates, actual_outcomes, expected_outcomes, strict=True):
            category = classify_outcome(actual, expected)
            counts[category] += 1
            if category == "different":
                print(f"seed {seed}: {template!r}\n  kripke: {actual}\n  Home Assistant: {expected}", flush=True)
    print(f"{counts.total()} templates: " + ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    # A run in which kripke knows too little would pass without testing anything.
    return int(counts["different"] > 0 or counts["unknown"] > counts.total() / 3)


if __name__ == "__main__":
    sys.exit(main())
