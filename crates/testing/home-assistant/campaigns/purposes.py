"""Runs every purpose-specific trigger and condition on target entities, in Home Assistant and in kripke.

The kinds, their domains and their device classes come from Home Assistant's own classes. Each automation has its own
entities, and increments its own counter, so the counters' histories must be equal.
"""

import asyncio
import datetime
import importlib
import itertools
import json
import random
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from homeassistant import components
from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.setup import async_setup_component

import clock
from instance import boot
from kripke_cli import Kripke

START = "2026-03-02T12:00:00+00:00"
STEP_COUNT = 60
# Steps are 2 s apart and conditions are tested between them, so no duration ends at the time of a step or a test.
FOR_SECONDS = 2.5
NUMBERS = [10, 20, 25, 30, 40]
# The value of the attribute at 100%.
FULL_SCALES = {"brightness": 255, "volume_level": 1}
DOMAIN_STATES = {
    "alarm_control_panel": "disarmed arming pending triggered armed_away armed_home armed_night armed_vacation",
    "climate": "off heat cool auto dry",
    "cover": "open closed opening closing",
    "valve": "open closed opening closing",
    "lock": "locked unlocked open jammed locking",
    "lawn_mower": "docked mowing paused error returning idle",
    "vacuum": "docked cleaning paused error returning idle",
    "media_player": "off on idle paused playing buffering",
    "water_heater": "off eco heat",
    "timer": "idle active paused",
    "person": "home not_home",
    "device_tracker": "home not_home",
    "weather": "sunny rainy",
} | dict.fromkeys(("counter", "zone", "todo"), "0 1 2 3")
DOMAIN_STATES |= dict.fromkeys(("select", "input_select", "text", "input_text", "button", "input_button"), "heat a b")
DOMAIN_STATES |= dict.fromkeys(("event", "scene"), "a b c")
# The required options of a kind, other than `threshold`.
OPTIONS = {"hvac_mode": ["heat"], "mode": ["heat"], "operation_mode": ["heat"], "option": ["heat"], "source": ["heat"]}
OPTIONS |= {"event_type": ["heat"], "remaining": {"seconds": 1}}
COUNTER_LIMITS = {"minimum": 0, "maximum": 3, "initial": 1}
ALL_FEATURES = 2**16 - 1


@dataclass
class Scenario:
    automations: list[dict[str, Any]] = field(default_factory=list)
    # The attributes that never change, by entity id.
    fixed_attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The values that each `entity_id` and `entity_id[attribute]` takes, in one map for each automation.
    inputs: list[dict[str, list[Any]]] = field(default_factory=list)


def list_kinds(platform: str) -> tuple[dict[str, Any], list[str]]:
    """The class of each trigger or condition that tests entities, and the integrations that cannot be imported."""
    kinds, missing = {}, []
    for path in sorted(Path(components.__path__[0]).glob(f"*/{platform}s.yaml")):
        try:
            module = importlib.import_module(f"homeassistant.components.{path.parent.name}.{platform}")
        except ImportError:
            missing.append(path.parent.name)
            continue
        table = getattr(module, f"{platform.upper()}S", {})
        kinds |= {f"{path.parent.name}.{name}": cls for name, cls in table.items() if hasattr(cls, "_domain_specs")}
    return kinds, missing


def list_option_keys(cls: Any) -> set[str]:
    options = next(value for key, value in cls._schema.schema.items() if key == "options")
    schema = options.validators[0] if hasattr(options, "validators") else options
    return {str(key) for key in schema}


def make_threshold(kind: str, cls: Any, rng: random.Random) -> dict[str, Any]:
    unit = {"unit_of_measurement": str(cls._base_unit)} if getattr(cls, "_base_unit", None) else {}
    low, high = ({"number": number} | unit for number in ((1, 2) if kind.startswith(("counter", "todo")) else (20, 30)))
    threshold_type = rng.choice(["above", "below", "between", "outside", *["any"] * kind.endswith("changed")])
    limits = {"above": {"value": low}, "below": {"value": high}, "any": {}}
    return {"type": threshold_type} | limits.get(threshold_type, {"value_min": low, "value_max": high})


def list_inputs(kind: str, cls: Any, entity_id: str, is_numeric: bool) -> dict[str, list[Any]]:
    domain = entity_id.split(".")[0]
    states: list[Any] = NUMBERS if domain == "sensor" else DOMAIN_STATES.get(domain, "off on").split()
    if domain == "timer":
        return {entity_id: states}
    inputs = {} if domain == "sun" else {entity_id: [*states, *states, "unavailable", "unknown"]}
    attribute = cls._domain_specs[domain].value_source
    if attribute and is_numeric:
        scale = FULL_SCALES.get(attribute, 100)
        inputs[f"{entity_id}[{attribute}]"] = [number * scale / 100 for number in NUMBERS] + [None] * (domain != "sun")
    elif attribute and attribute not in ("is_closed", "in_zones"):
        inputs[f"{entity_id}[{attribute}]"] = ["heat", "heating", "cooling", "drying", "humidifying", None]
    elif domain == "event":
        inputs[f"{entity_id}[event_type]"] = ["heat", "ring", "other"]
    elif "muted" in kind:
        inputs[f"{entity_id}[is_volume_muted]"] = [True, False, None]
        inputs[f"{entity_id}[volume_level]"] = [0, 0.5, None]
    return inputs


def add_automation(scenario: Scenario, platform: str, kind: str, cls: Any, options: Any, rng: random.Random) -> None:
    """Of its four targets, the third is excluded and the fourth has another device class."""
    index, option_keys = len(scenario.automations), list_option_keys(cls)
    options = options | {key: value for key, value in OPTIONS.items() if key in option_keys}
    options |= {"threshold": make_threshold(kind, cls, rng)} if "threshold" in option_keys else {}
    options |= {"value": "heat"} if "value" in option_keys else {}
    domains = [domain for domain in cls._domain_specs if (kind, domain) != ("button.pressed", "event")]
    entity_ids = [f"{rng.choice(domains)}.e{index}_{position}" for position in range(4)]
    item = {platform: kind, "options": options, "target": {"entity_id": entity_ids}}
    item["target"]["exclude"] = {"entity_id": [entity_ids[2]]}
    if kind.startswith(("sun.", "zone.occupancy")):
        entity_ids = ["sun.sun"] if kind.startswith("sun.") else entity_ids[:1]
        del item["target"]
    if "zone" in option_keys:
        options["zone"] = entity_ids[0] if "occupancy" in kind else "zone.home"
    scenario.inputs.append({})
    for position, entity_id in enumerate(entity_ids):
        spec = cls._domain_specs[entity_id.split(".")[0]]
        unit = getattr(cls, "_base_unit", None) or getattr(cls, "_valid_unit", None)
        attributes = {"supported_features": ALL_FEATURES, "temperature_unit": "°C"} | COUNTER_LIMITS
        attributes |= {"unit_of_measurement": str(unit)} if isinstance(unit, str) and not spec.value_source else {}
        if isinstance(spec.device_class, str):
            attributes["device_class"] = "other" if position == 3 else str(spec.device_class)
        scenario.fixed_attributes[entity_id] = attributes
        scenario.inputs[-1] |= list_inputs(kind, cls, entity_id, "threshold" in option_keys)
    probe = {"trigger": "event", "event_type": "probe"}
    automation = {"triggers": [item]} if platform == "trigger" else {"triggers": [probe], "conditions": [item]}
    action = {"action": "counter.increment", "target": {"entity_id": f"counter.runs_{index}"}}
    scenario.automations.append(automation | {"alias": f"{kind} {index}", "actions": [action], "mode": "parallel"})


def make_timeline(scenario: Scenario, rng: random.Random) -> dict[str, Any]:
    initial = {name: values[0] for inputs in scenario.inputs for name, values in inputs.items()}
    steps: list[dict[str, Any]] = []
    for time in range(2, 2 * STEP_COUNT + 1, 2):
        # Automations on the sun share their entity.
        names = {rng.choice(list(inputs)): inputs for inputs in scenario.inputs}
        steps += [{"t": time, "entity": name, "state": rng.choice(inputs[name])} for name, inputs in names.items()]
        steps.append({"t": time + 1, "event": "probe"})
    return {"start": START, "initial": initial, "steps": steps, "until": 2 * STEP_COUNT + 6}


def make_configuration(scenario: Scenario) -> dict[str, Any]:
    def list_object_ids(domain: str) -> list[str]:
        return [name.split(".")[1] for name in scenario.fixed_attributes if name.startswith(f"{domain}.")]

    counters = {f"runs_{index}": {} for index in range(len(scenario.automations))}
    return {
        "homeassistant": {"customize": scenario.fixed_attributes},
        "counter": counters | dict.fromkeys(list_object_ids("counter"), COUNTER_LIMITS),
        "timer": {object_id: {"duration": 3600} for object_id in list_object_ids("timer")},
        "automation": scenario.automations,
    }


async def write_value(hass: HomeAssistant, scenario: Scenario, name: str, value: Any) -> None:
    entity_id, _, attribute = name.removesuffix("]").partition("[")
    if entity_id.startswith("timer."):
        action = {"active": "start", "paused": "pause", "idle": "cancel"}[value]
        await hass.services.async_call("timer", action, {"entity_id": entity_id}, blocking=True)
        return
    previous = hass.states.get(entity_id)
    state = (previous.state if previous else "above_horizon") if attribute else str(value)
    attributes = dict(previous.attributes if previous else {}) | scenario.fixed_attributes[entity_id]
    attributes |= {"is_closed": state == "closed", "in_zones": ["zone.home"] * (state == "home")}
    attributes |= {"next_event": hass.loop.time()} if entity_id.startswith("schedule.") else {}
    hass.states.async_set(entity_id, state, attributes | ({attribute: value} if attribute else {}))


async def run_scenario(directory: Path, scenario: Scenario, timeline: Any) -> dict[str, list[float]]:
    """The times at which Home Assistant increments each counter."""
    hass, loop = await boot.create_instance(directory, {}), asyncio.get_running_loop()
    config = json.loads((directory / "configuration.yaml").read_text()) | {"homeassistant": {}}
    config["counter"] = {key: value for key, value in config["counter"].items() if key.startswith("runs_")}
    await boot.set_up_domains(hass, config, ["homeassistant", "counter", "timer"])
    for name, value in timeline["initial"].items():
        await write_value(hass, scenario, name, value)
    await hass.async_start()
    await async_setup_component(hass, "automation", config)
    await asyncio.sleep(10)
    run_times, start = defaultdict(list), loop.time()

    @callback
    def record_change(event: Event[Any]) -> None:
        run_times[event.data["entity_id"]].append(round((loop.time() - start) * 2) / 2)

    unsubscribe = hass.bus.async_listen("state_changed", record_change)
    for step in timeline["steps"]:
        await asyncio.sleep(max(start + step["t"] - loop.time(), 0))
        if "event" in step:
            hass.bus.async_fire(step["event"])
        else:
            await write_value(hass, scenario, step["entity"], step["state"])
    await asyncio.sleep(start + timeline["until"] - loop.time())
    unsubscribe()
    await hass.async_stop(force=True)
    return run_times


def compare_scenario(kripke: Kripke, scenario: Scenario, rng: random.Random, directory: Path) -> dict[str, list[str]]:
    """The kinds of the automations, by outcome."""
    (directory / "configuration.yaml").write_text(json.dumps(make_configuration(scenario), ensure_ascii=False))
    timeline = make_timeline(scenario, rng)
    expected = clock.run(run_scenario(directory, scenario, timeline), datetime.datetime.fromisoformat(START))
    actual = defaultdict(list)
    for time, entity_id, _ in kripke.simulate(directory, timeline, directory / "timeline.json")["history"]:
        actual[entity_id].append(time)
    notes, outcomes = json.dumps(kripke.run("stats", directory)), defaultdict(list)
    for index, automation in enumerate(scenario.automations):
        counter, kind = f"counter.runs_{index}", automation["alias"].split()[0]
        if f"`{automation['alias']}`" in notes:
            outcomes["inexact"].append(kind)
        elif expected[counter] != actual[counter]:
            outcomes["different"].append(kind)
            print(f"{json.dumps(automation)}\n  Home Assistant: {expected[counter]}\n  kripke: {actual[counter]}")
        else:
            outcomes["equal" if expected[counter] else "never ran"].append(kind)
    return outcomes


def run_campaign(kripke: Kripke, seed: int, directory: Path) -> bool:
    rng, outcomes = random.Random(seed), defaultdict(list)
    for platform, behaviors in (("trigger", ["each", "first", "all"]), ("condition", ["any", "all"])):
        kinds, missing_integrations = list_kinds(platform)
        print(f"{len(kinds)} kinds of {platform}; not importable: {', '.join(missing_integrations) or 'none'}")
        for batch in itertools.batched(kinds.items(), 20, strict=False):
            scenario = Scenario()
            for kind, cls in batch:
                variants = [{"behavior": behavior} for behavior in behaviors if "behavior" in list_option_keys(cls)]
                variants = variants or [{}]
                variants += [rng.choice(variants) | {"for": FOR_SECONDS}] * ("for" in list_option_keys(cls))
                for options in variants:
                    add_automation(scenario, platform, kind, cls, options, rng)
            for outcome, outcome_kinds in compare_scenario(kripke, scenario, rng, directory).items():
                outcomes[outcome] += outcome_kinds
    print(", ".join(f"{len(kinds)} automations {outcome}" for outcome, kinds in sorted(outcomes.items())))
    exact_kinds = {kind for outcome, kinds in outcomes.items() if outcome != "inexact" for kind in kinds}
    print(f"{len(exact_kinds)} kinds compared, of which {len(set(outcomes['equal']))} ran")
    print(f"never exact: {', '.join(sorted(set(outcomes['inexact']) - exact_kinds))}")
    return bool(outcomes["equal"]) and not outcomes["different"]
