"""Random calls of actions on devices and helpers."""

from typing import Any

from . import templates
from .context import Context, format_time, get_domain, get_states
from .registries import AREA_NAMES

# The actions that lead to the idle and to the active state.
SWITCHING_ACTIONS = {"cover": ["close_cover", "open_cover"], "lock": ["lock", "unlock"]}


def create_call(context: Context, action: str, target: dict[str, Any], data: dict[str, Any] | None = None) -> Any:
    call: dict[str, Any] = {context.pick("action", "action", "service"): action}
    if (
        target.keys() == {"entity_id"}
        and "." in str(target["entity_id"])
        and "{" not in str(target["entity_id"])
        and context.chance(0.3)
    ):
        return call | context.pick(target | ({"data": data} if data else {}), {"data": target | (data or {})})
    return call | {"target": target} | ({"data": data} if data else {})


def create_target(context: Context, entity_id: str) -> dict[str, Any]:
    """A target that usually includes `entity_id`, and no output of a lower layer."""
    is_shared = entity_id in context.outputs[1]
    peers = [name for name in context.outputs[1] if get_domain(name) == get_domain(entity_id)] if is_shared else []
    groups = [name for name, members in context.output_groups.items() if entity_id in members]
    is_registered = bool(context.registry) and is_shared

    def add_exclusion(target: dict[str, Any]) -> dict[str, Any]:
        return target | {"exclude": {"entity_id": context.pick(*peers)}} if context.chance(0.25) else target

    def create_area_template() -> dict[str, Any]:
        area = context.pick(*AREA_NAMES, *AREA_NAMES.values())
        return {
            "entity_id": templates.wrap(f"area_entities('{area}') | select('match', '{get_domain(entity_id)}') | list")
        }

    return context.choose(
        ("", 6, lambda: {"entity_id": entity_id}),
        ("", is_shared, lambda: add_exclusion({"entity_id": peers})),
        ("", get_domain(entity_id) == "input_boolean", lambda: {"entity_id": [entity_id, "input_boolean.scratch"]}),
        ("", 0.3 * (get_domain(entity_id) == "light"), lambda: {"entity_id": "all"}),
        ("groups", 6 * bool(groups), lambda: {"entity_id": context.pick(*groups)}),
        ("templates", 1, lambda: {"entity_id": templates.wrap(f"'{entity_id}'")}),
        ("templates", is_shared, lambda: {"entity_id": templates.wrap(f"{peers} | select('is_state', 'on') | list")}),
        ("registry", 8 * is_registered, lambda: add_exclusion(context.registry.create_selector(entity_id))),
        ("registry templates", 3 * is_registered, create_area_template),
    )


def create_scene_call(context: Context, entity_id: str, state: str) -> Any:
    value: Any = context.pick(state, {"state": state})
    if get_domain(entity_id) == "light" and context.chance(0.5):
        value = {"state": state, "brightness": context.pick(0, 60, 200)}
    if context.chance(0.25):
        return {"action": "scene.apply", "data": {"entities": {entity_id: value}}}
    name = context.create_name("scene")
    context.config.setdefault("scene", []).append({"name": name, "entities": {entity_id: value}})
    return context.pick(
        {"scene": f"scene.{name}"}, {"action": "scene.turn_on", "target": {"entity_id": f"scene.{name}"}}
    )


def create_switch_call(context: Context, entity_id: str, is_active: bool) -> Any:
    """One of the spellings of "put `entity_id` into its active or its idle state"."""
    domain, state = get_domain(entity_id), get_states(entity_id)[is_active]
    verb = SWITCHING_ACTIONS.get(domain, ["turn_off", "turn_on"])[is_active]
    is_toggle_entity = domain in ("light", "switch", "fan", "input_boolean")
    is_registered = bool(context.registry) and entity_id in context.registry.entities

    def call(action: str, data: dict[str, Any] | None = None) -> Any:
        return create_call(context, action, create_target(context, entity_id), data)

    level = context.pick(30, 50, 100) * is_active
    return context.choose(
        ("", 8, lambda: call(f"{domain}.{verb}")),
        ("", is_toggle_entity, lambda: create_call(context, f"homeassistant.{verb}", {"entity_id": entity_id})),
        ("templates", 1, lambda: call(f"{domain}.{{{{ '{verb}' }}}}")),
        ("scenes", 8, lambda: create_scene_call(context, entity_id, state)),
        (
            "levels",
            6 * (domain == "light"),
            lambda: call("light.turn_on", {context.pick("brightness", "brightness_pct"): level}),
        ),
        ("levels", 4 * (domain == "fan"), lambda: call("fan.set_percentage", {"percentage": level})),
        ("", 3 * (domain == "cover"), lambda: call("cover.set_cover_position", {"position": level})),
        ("", 4 * (domain == "climate"), lambda: call("climate.set_hvac_mode", {"hvac_mode": state})),
        (
            "registry",
            2 * (is_registered and is_toggle_entity),
            lambda: {"type": verb} | context.registry.create_device_fields(entity_id),
        ),
    )


def create_command(context: Context) -> Any:
    entity_id = context.pick_writable()
    context.written_ids.add(entity_id)
    domain = get_domain(entity_id)

    def call(verb: str, **data: Any) -> Any:
        return create_call(context, f"{domain}.{verb}", {"entity_id": entity_id}, data)

    match domain:
        case "timer":
            verb = context.pick("start", "start", "start", "cancel", "pause", "finish", "change")
            has_duration = verb == "change" or (verb == "start" and context.chance(0.4))
            return call(verb, **{"duration": format_time(context.create_seconds())} if has_duration else {})
        case "counter":
            return context.pick(
                call("increment"), call("increment"), call("decrement"), call("reset"), call("set_value", value=2)
            )
        case "input_select":
            option = call("select_option", option=context.pick(*get_states(entity_id)))
            return context.pick(
                option, option, call("select_next"), call("select_previous", cycle=False), call("select_first")
            )
        case "input_number":
            value = context.pick(
                10, 20, templates.wrap(templates.create_number(context)) if context.has("templates") else 0
            )
            return context.pick(call("set_value", value=value), call("increment"), call("decrement"))
        case "climate" if context.chance(0.5):
            return call("set_temperature", temperature=context.pick(16, 21.5))
        case "light" if context.has("levels") and context.chance(0.2):
            return call("turn_on", **{context.pick("brightness_step", "brightness_step_pct"): context.pick(-40, 30)})
        case "light" | "switch" | "fan" | "input_boolean" | "cover" if context.chance(0.2):
            return create_call(context, f"{domain}.toggle", create_target(context, entity_id))
    return create_switch_call(context, entity_id, context.chance(0.55))


def create_failing_call(context: Context) -> Any:
    """An action that fails, always or for some inputs."""
    number = templates.wrap(f"states('{context.pick(*context.numeric_sensors)}') | float")
    call = context.pick(
        {
            "action": "input_number.set_value",
            "target": {"entity_id": "input_number.scratch"},
            "data": {"value": context.pick(99, number)},
        },
        {
            "action": "input_select.select_option",
            "target": {"entity_id": "input_select.scratch"},
            "data": {"option": "absent"},
        },
        {"action": "notify.notify", "data": {"message": number}},
        {"event": "report_event", "event_data": {"value": number}},
        {"action": "switch.turn_on", "target": {"entity_id": "switch.spare"}, "data": {"brightness": 3}},
        {"action": "switch.turn_sideways", "target": {"entity_id": "switch.spare"}},
        {"variables": {"reading": number}},
        {"delay": context.pick("{{ 'soon' }}", "{{ -5 }}")},
    )
    return call | ({"continue_on_error": True} if context.chance(0.35) else {})
