"""Generates the home of a seed."""

import re
from typing import Any

from . import declarations
from .automations import add_random_automation, add_restart_automations, convert_to_blueprint
from .context import Context, GeneratedHome
from .files import Tagged
from .registries import Registry
from .scenarios import Scenarios

HELPER_PATTERN = r"\b(?:input_(?:boolean|select|number|datetime|text)\.\w+|counter\.visits|timer\.countdown)\b"
DEVICE_PATTERN = r"\b(?:binary_sensor|sensor|person|lock|climate|media_player|light|switch|fan|cover)\.\w+"
HELPER_NAMES = {
    "flag",
    "seen",
    "guest",
    "house",
    "phase",
    "level",
    "limit",
    "scratch",
    "wake",
    "note",
    "visits",
    "countdown",
}
# What the environment may change, besides the inputs that the home has drawn.
OTHER_INPUTS = [
    "sensor.temperature", "sensor.humidity", "sensor.programme", "person.ann", "person.bob", "lock.gate", "lock.cellar",
    "input_select.house", "input_number.limit", "input_datetime.wake", "switch.iron",
]  # fmt: skip


def split_into_files(context: Context) -> dict[str, Any]:
    """Moves parts of the configuration into included files and packages."""
    config, files = context.config, {}
    automations = config.pop("automation")
    kept, moved = automations[:1], automations[1:]
    match context.random.randrange(4):
        case 0:
            files["automations.yaml"], config["automation"] = automations, Tagged("!include", "automations.yaml")
        case 1:
            files |= {f"automations/{index}.yaml": [automation] for index, automation in enumerate(automations)}
            config["automation"] = Tagged("!include_dir_merge_list", "automations")
        case 2:
            files |= {f"automations/{index}.yaml": automation for index, automation in enumerate(moved)}
            config |= {"automation": kept, "automation split": Tagged("!include_dir_list", "automations")}
        case _:
            domains = [domain for domain in list(config) if context.chance(0.5)]
            files["packages/extra.yaml"] = {"automation": moved} | {domain: config.pop(domain) for domain in domains}
            config |= {"automation": kept, "homeassistant": {"packages": Tagged("!include_dir_named", "packages")}}
    if "script" in config:
        files |= {f"scripts/{name}.yaml": script for name, script in config["script"].items()}
        config["script"] = Tagged("!include_dir_named", "scripts")
    return files


def generate_home(seed: int) -> GeneratedHome:
    context = Context(seed)
    home = context.home
    registered_ids = []
    if context.has("registry"):
        registered_ids = context.binary_sensors + context.numeric_sensors + context.outputs[1]
        context.registry = Registry(context, registered_ids)
    declarations.declare_computed_entities(context)
    for _ in range(context.pick(1, 1, 2)):
        Scenarios(context).add_random_scenario()
    for _ in range(context.pick(0, 0, 1, 1, 2)):
        add_random_automation(context)
    if context.has("restart") and context.chance(0.4):
        add_restart_automations(context)
    for name, script in context.config.get("script", {}).items():
        if context.has("invalid") and context.chance(0.2):
            script[context.pick("mod", "id", "conditions")] = "single"
        if context.has("blueprints") and context.chance(0.4):
            context.config["script"][name] = convert_to_blueprint(context, script, "script")
    home.properties = list(dict.fromkeys(home.properties))

    text = repr([context.config, home.files, home.properties])
    helper_ids = [
        name for name in dict.fromkeys(re.findall(HELPER_PATTERN, text)) if name.split(".")[1] in HELPER_NAMES
    ]
    for entity_id in helper_ids:
        declarations.declare_helper(context, entity_id)
    candidates = [
        *context.inputs,
        *OTHER_INPUTS,
        *(name for names in context.outputs for name in names),
        "switch.spare",
    ]
    mentioned = set(re.findall(DEVICE_PATTERN, text))
    probes = sorted(name for name in mentioned if name.startswith("switch.probe_"))
    home.device_ids = list(
        dict.fromkeys([*(name for name in candidates if name in mentioned), *probes, *registered_ids])
    )
    # Only `create_command` writes the first layer.
    unwritten_ids = [
        name for name in context.outputs[0] if name not in {*context.written_ids, "timer.countdown", "counter.visits"}
    ]
    home.input_names = [
        name
        for name in dict.fromkeys(context.inputs + OTHER_INPUTS + unwritten_ids)
        if name in home.device_ids + helper_ids
    ]
    if "remaining" in text:
        home.input_names.append("sensor.programme[remaining]")

    home.files |= split_into_files(context) if context.has("includes") else {}
    if context.registry:
        context.registry.add_unassigned_entities(home.device_ids)
        home.files |= context.registry.create_files()
    home.files["configuration.yaml"] = context.config
    return home
