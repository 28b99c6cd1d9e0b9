"""Groups, template entities and helpers."""

from typing import Any

from . import templates, triggers
from .context import Context, format_time, get_domain, get_states


def declare_groups(context: Context) -> None:
    config, sensors = context.config, context.binary_sensors[:2]
    needs_all = {"all": True} if context.chance(0.3) else {}
    members = {"sensors": sensors}
    if context.has("people"):
        members |= {"family": ["person.ann", "person.bob"], "locks": ["lock.gate", "lock.cellar"]}
    if context.chance(0.4):
        config["binary_sensor"] = [{"platform": "group", "name": "Any sensor", "entities": sensors} | needs_all]
        context.computed_inputs.append("binary_sensor.any_sensor")
    else:
        name = context.pick(*members)
        config["group"] = {name: {"entities": members[name]} | needs_all}
        context.computed_inputs.append(f"group.{name}")
    outputs = context.outputs[1][:2]
    if context.chance(0.5):
        config.setdefault("group", {})["outputs"] = context.pick(outputs, {"entities": outputs})
        context.output_groups["group.outputs"] = outputs
    else:
        lights = [name for name in outputs if get_domain(name) == "light"]
        config["light"] = [{"platform": "group", "name": "Downstairs", "entities": lights}]
        context.output_groups["light.downstairs"] = lights


def declare_template_entity(context: Context) -> None:
    def pick_input() -> str:
        return context.pick(*context.inputs)

    block: dict[str, Any] = {}
    sensor = {"name": "Derived", "state": templates.create_template(context, pick_input, True)}
    sensor |= context.choose(
        ("", 4, dict),
        ("", 2, lambda: {context.pick("delay_on", "delay_off"): context.create_duration(False)}),
        ("", 1, lambda: {"availability": templates.wrap(f"has_value('{pick_input()}')")}),
    )
    if context.has("variables"):
        block["variables"] = {"source": context.pick(*context.binary_sensors)}
        sensor["state"] = "{{ is_state(source, 'on') }}"
    if context.chance(0.15):
        block["triggers"] = [triggers.create_edge_trigger(context, context.pick(*context.binary_sensors), "on")]
    context.config["template"] = [block | {"binary_sensor": [sensor]}]
    context.computed_inputs.append("binary_sensor.derived")
    if context.has("numbers"):
        number = {"name": "Scaled", "state": templates.wrap(templates.create_number(context))}
        context.config["template"].append({"sensor": [number]})
        context.home.computed_ids.append("sensor.scaled")
        context.computed_numbers.append("sensor.scaled")


def declare_computed_entities(context: Context) -> None:
    if context.has("template_entities"):
        declare_template_entity(context)
    if context.has("groups"):
        declare_groups(context)
    if context.has("template_entities time"):
        period = {key: context.create_time_of_day() for key in ("after", "before")}
        context.config.setdefault("binary_sensor", []).append({"platform": "tod", "name": "Period"} | period)
        context.computed_inputs.append("binary_sensor.period")
    context.home.computed_ids += [*context.computed_inputs, *context.output_groups]


def declare_helper(context: Context, entity_id: str) -> None:
    domain, _, name = entity_id.partition(".")
    declaration: dict[str, Any]
    match domain:
        case "input_boolean":
            # Home Assistant drops an empty mapping from a package.
            declaration = {"initial": True} if name == "guest" and context.chance(0.3) else {"icon": "mdi:flag"}
        case "input_select":
            declaration = {"options": get_states(entity_id)} | context.pick({}, {"initial": "night"})
        case "input_number":
            declaration = {"min": 0, "max": 30, "step": context.pick(5, 10), "initial": 10}
        case "input_datetime":
            declaration = {"has_time": True, "has_date": False, "initial": "07:10:00"}
            context.home.times_of_day += [25_800, 70_800, 44_400]
        case "input_text":
            declaration = {"initial": "", "max": 10}
        case "counter":
            declaration = {"minimum": 0, "maximum": context.pick(2, 3)} | context.pick({}, {"step": 2}, {"initial": 1})
        case _:
            declaration = {"duration": format_time(context.create_seconds())}
    if context.has("registry") and domain in ("input_boolean", "input_select", "counter", "timer"):
        # As if it was made in the UI.
        store = {
            "version": 1,
            "minor_version": 2 if domain == "input_select" else 1,
            "key": domain,
            "data": {"items": []},
        }
        defaults = {"counter": {"initial": 0, "step": 1, "restore": True}, "timer": {"restore": False}}.get(domain, {})
        item = {"id": name, "name": name} | defaults | declaration
        context.home.files.setdefault(f".storage/{domain}", store)["data"]["items"].append(item)
    else:
        context.config.setdefault(domain, {}).setdefault(name, declaration)
