"""Purpose-specific triggers and conditions: the kinds named `domain.name`."""

from typing import Any

from .context import DEVICE_CLASSES, THRESHOLDS, UNITS, Context, get_domain, get_states

# By device class or domain. The first two stand for the idle and the active state.
TRIGGER_KINDS = {
    "motion": "motion.cleared motion.detected",
    "door": "door.closed door.opened",
    "window": "window.closed window.opened",
    "smoke": "air_quality.smoke_cleared air_quality.smoke_detected",
    "moisture": "moisture.cleared moisture.detected",
    "blind": "cover.blind_closed cover.blind_opened",
    "light": "light.turned_off light.turned_on",
    "switch": "switch.turned_off switch.turned_on",
    "input_boolean": "switch.turned_off switch.turned_on",
    "fan": "fan.turned_off fan.turned_on",
    "lock": "lock.locked lock.unlocked lock.opened lock.jammed",
    "climate": "climate.turned_off climate.turned_on",
    "media_player": "media_player.turned_off media_player.started_playing media_player.turned_on "
    "media_player.stopped_playing media_player.paused_playing",
    "timer": "timer.finished timer.started timer.cancelled timer.paused timer.restarted",
    "counter": "counter.reset counter.incremented counter.decremented counter.maximum_reached",
    "input_select": "select.selection_changed select.selection_changed",
}
CONDITION_KINDS = {
    "motion": "motion.is_not_detected motion.is_detected",
    "door": "door.is_closed door.is_open",
    "window": "window.is_closed window.is_open",
    "smoke": "air_quality.is_smoke_cleared air_quality.is_smoke_detected",
    "moisture": "moisture.is_not_detected moisture.is_detected",
    "blind": "cover.blind_is_closed cover.blind_is_open",
    "light": "light.is_off light.is_on",
    "switch": "switch.is_off switch.is_on",
    "input_boolean": "switch.is_off switch.is_on",
    "fan": "fan.is_off fan.is_on",
    "lock": "lock.is_locked lock.is_unlocked lock.is_open lock.is_jammed",
    "climate": "climate.is_off climate.is_on",
    "media_player": "media_player.is_off media_player.is_playing media_player.is_on media_player.is_not_playing "
    "media_player.is_paused",
    "timer": "timer.is_idle timer.is_active timer.is_paused",
}


def get_class(entity_id: str) -> str:
    return DEVICE_CLASSES.get(entity_id, get_domain(entity_id))


def create_target(context: Context, entity_id: str) -> dict[str, Any]:
    """A target of `entity_id`, and perhaps of others of its class. It watches no output of a higher layer."""
    peers = [name for name in context.inputs if name != entity_id and get_class(name) == get_class(entity_id)]
    if context.registry and entity_id in context.binary_sensors + context.numeric_sensors and context.chance(0.6):
        exclusion = {"exclude": {"entity_id": context.pick(*context.binary_sensors)}} if context.chance(0.2) else {}
        return context.registry.create_selector(entity_id) | exclusion
    return {"entity_id": [entity_id, *peers] if context.chance(0.6) else entity_id}


def create_options(context: Context, behaviors: list[str]) -> dict[str, Any]:
    options = {"behavior": context.pick(*behaviors)} if context.chance(0.5) else {}
    return options | ({"for": context.create_duration(False)} if context.chance(0.2) else {})


def create_state_kind(context: Context, role: str, entity_id: str, state: str) -> dict[str, Any] | None:
    """`role` is "trigger" or "condition". Returns None if no kind applies to `entity_id`."""
    kinds = (TRIGGER_KINDS if role == "trigger" else CONDITION_KINDS).get(get_class(entity_id), "").split()
    if not kinds:
        return None
    states = get_states(entity_id)[:2]
    kind = kinds[states.index(state)] if state in states and context.chance(0.8) else context.pick(*kinds)
    has_options = not kind.startswith(("counter.", "select."))
    options = (
        create_options(context, ["each", "first", "all"] if role == "trigger" else ["any", "all"])
        if has_options
        else {}
    )
    return {role: kind, "target": create_target(context, entity_id)} | ({"options": options} if options else {})


def create_threshold_kind(context: Context, role: str) -> dict[str, Any]:
    entity_id = context.pick(*context.numeric_sensors)
    # Without a registry a fake sensor has no unit, and these kinds ignore it.
    assert context.registry is not None
    unit = {"unit_of_measurement": UNITS[entity_id]} if entity_id == "sensor.temperature" else {}
    low, high = ({"number": number} | unit for number in sorted(context.random.sample(THRESHOLDS, 2)))
    threshold = context.pick(
        {"type": context.pick("above", "below"), "value": context.pick(low, high)},
        {"type": context.pick("between", "outside"), "value_min": low, "value_max": high},
    )
    name = context.pick("crossed_threshold", "changed") if role == "trigger" else "is_value"
    target = create_target(context, entity_id)
    return {role: f"{get_class(entity_id)}.{name}", "target": target, "options": {"threshold": threshold}}
