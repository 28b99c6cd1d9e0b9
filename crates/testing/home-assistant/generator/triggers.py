"""Random triggers."""

from typing import Any

from . import purpose_kinds, templates
from .context import DEVICE_CLASSES, THRESHOLDS, Context, get_domain, get_states

DEVICE_TRIGGER_TYPES = {
    "motion": ["no_motion", "motion"], "door": ["not_opened", "opened"], "window": ["not_opened", "opened"],
    "smoke": ["no_smoke", "smoke"], "moisture": ["not_moist", "moist"],
}  # fmt: skip
COMMANDS = ["on", "off", "dim"]


def create_edge_trigger(context: Context, entity_id: str, state: str) -> dict[str, Any]:
    """One of the spellings of "`entity_id` becomes `state`". They differ around `unavailable`."""
    plain = {"trigger": "state", "entity_id": entity_id, "to": state}
    other = next(value for value in get_states(entity_id) if value != state)
    types = DEVICE_TRIGGER_TYPES.get(DEVICE_CLASSES.get(entity_id, ""))

    def create_device_trigger() -> dict[str, Any]:
        assert types is not None
        return {"trigger": "device", "type": types[state == "on"]} | context.registry.create_device_fields(entity_id)

    test = templates.wrap(templates.create_state_test(context, entity_id, state))
    return context.choose(
        ("", 5, lambda: plain),
        ("", 1, lambda: plain | {"from": other}),
        ("", 0.5, lambda: plain | {"not_from": ["unavailable", "unknown"]}),
        ("", 0.5, lambda: {"trigger": "state", "entity_id": [entity_id], "not_to": other}),
        ("", 0.5, lambda: {"trigger": "state", "entity_id": entity_id, "from": other}),
        ("templates", 3, lambda: {"trigger": "template", "value_template": test}),
        ("purpose", 10, lambda: purpose_kinds.create_state_kind(context, "trigger", entity_id, state) or plain),
        ("registry", 2 * bool(types), create_device_trigger),
    )


def create_state_trigger(context: Context) -> dict[str, Any]:
    entity_id = context.pick_watched()
    trigger: dict[str, Any] = {"trigger": "state", "entity_id": entity_id}
    if context.chance(0.2):
        trigger["entity_id"] = list(dict.fromkeys([entity_id, context.pick_input()]))
    for keys in (("from", "not_from"), ("to", "to", "not_to")):
        if context.chance(0.5):
            states = [context.pick_state(entity_id) for _ in range(2)]
            trigger[context.pick(*keys)] = context.pick(states[0], states[0], states, None)
    if entity_id == "sensor.programme" and context.chance(0.5):
        trigger = {"trigger": "state", "entity_id": entity_id, "attribute": "remaining"} | context.pick({}, {"to": 10})
    return add_duration(context, trigger)


def add_duration(context: Context, trigger: dict[str, Any], probability: float = 0.25) -> dict[str, Any]:
    if not context.chance(probability):
        return trigger
    if "." in trigger["trigger"]:
        return trigger
    return trigger | {
        "for": context.create_duration(trigger["trigger"] != "device")
        if trigger["trigger"] != "device"
        else {"seconds": context.create_seconds()}
    }


def create_limits(context: Context) -> dict[str, Any]:
    """The entity and the limits of a `numeric_state` trigger or condition."""
    low, high = sorted(context.random.sample(THRESHOLDS, 2))
    side = context.pick("above", "below")
    return {"entity_id": context.pick(*context.numeric_sensors, *context.computed_numbers * 2)} | context.choose(
        ("", 4, lambda: {side: context.pick(low, high)}),
        ("", 1, lambda: {"above": low, "below": high}),
        ("helpers", 2, lambda: {side: "input_number.limit"}),
        ("numbers", 1, lambda: {"entity_id": "sensor.temperature", side: "sensor.humidity"}),
        ("numbers", 1, lambda: {"entity_id": "sensor.programme", "attribute": "remaining", side: low}),
        ("templates", 1, lambda: {side: high, "value_template": "{{ state.state | float(0) * 2 }}"}),
    )


def create_event_trigger(context: Context) -> dict[str, Any]:
    event_type = context.pick("remote_event", "relay_event" if context.layer else "remote_event")
    context.add_events(*({"event": event_type, "data": {"command": command}} for command in COMMANDS))
    data = {"event_data": {"command": context.pick(*COMMANDS)}} if context.chance(0.6) else {}
    return {"trigger": "event", "event_type": context.pick(event_type, [event_type])} | data


def create_mqtt_trigger(context: Context) -> dict[str, Any]:
    context.add_events(
        *({"event": "mqtt", "data": {"topic": "remotes/hall", "payload": payload}} for payload in COMMANDS)
    )
    payload = {"payload": context.pick(*COMMANDS)} if context.chance(0.5) else {}
    return {"trigger": "mqtt", "topic": context.pick("remotes/hall", "remotes/hall", "remotes/+")} | payload


def create_time_trigger(context: Context) -> dict[str, Any]:
    at = context.choose(
        ("", 5, context.create_time_of_day),
        ("", 1, lambda: context.create_time_of_day()[:5]),
        ("", 1, lambda: list({context.create_time_of_day(): None for _ in range(2)})),
        (
            "helpers",
            3,
            lambda: context.pick("input_datetime.wake", {"entity_id": "input_datetime.wake", "offset": "-00:05:00"}),
        ),
    )
    return {"trigger": "time", "at": at} | ({"weekday": ["mon", "wed", "sat"]} if context.chance(0.15) else {})


def create_pattern_trigger(context: Context) -> dict[str, Any]:
    context.home.durations += [900, 3600]
    return {"trigger": "time_pattern"} | context.pick(
        {"minutes": context.pick("/15", "/25", 30, "7")},
        {"hours": context.pick("/2", "/5", "*"), "minutes": context.pick(0, 30, 35)},
        {"hours": context.pick("/3", 14)},
        {"minutes": "/20", "seconds": 30},
    )


def create_sun_trigger(context: Context) -> dict[str, Any]:
    event, offset = context.pick("sunrise", "sunset"), context.pick("00:30:00", "-01:00:00", -600)
    return context.choose(
        ("", 2, lambda: {"trigger": "sun", "event": event}),
        ("", 2, lambda: {"trigger": "sun", "event": event, "offset": offset}),
        ("", 1, lambda: {"trigger": "state", "entity_id": "sun.sun", "to": context.pick(*get_states("sun.sun"))}),
        ("purpose", 3, lambda: {"trigger": f"sun.{event}"}),
        (
            "purpose",
            2,
            lambda: {
                "trigger": f"sun.{event}",
                "options": {"offset": {"minutes": 20}, "offset_type": context.pick("before", "after")},
            },
        ),
    )


def create_timer_trigger(context: Context) -> dict[str, Any]:
    event = context.pick("finished", "finished", "cancelled", "started", "restarted", "paused")
    return {"trigger": "event", "event_type": f"timer.{event}", "event_data": {"entity_id": "timer.countdown"}}


def create_zone_trigger(context: Context) -> dict[str, Any]:
    return {"trigger": "zone", "entity_id": "person.ann", "zone": "zone.home", "event": context.pick("enter", "leave")}


def create_trigger(context: Context, is_wait: bool = False) -> dict[str, Any]:
    entity_id = context.pick_watched()
    is_numeric = get_domain(entity_id) in ("sensor", "input_number")

    def create_template_trigger() -> dict[str, Any]:
        return {"trigger": "template", "value_template": templates.create_template(context, context.pick_watched, True)}

    return context.choose(
        (
            "",
            5 * (not is_numeric),
            lambda: add_duration(
                context, create_edge_trigger(context, entity_id, context.pick(*get_states(entity_id)[:2]))
            ),
        ),
        ("", 3, lambda: create_state_trigger(context)),
        ("", 1, lambda: add_duration(context, {"trigger": "numeric_state"} | create_limits(context))),
        ("numbers", 4, lambda: add_duration(context, {"trigger": "numeric_state"} | create_limits(context))),
        ("templates", 3, lambda: add_duration(context, create_template_trigger())),
        ("purpose registry", 3, lambda: purpose_kinds.create_threshold_kind(context, "trigger")),
        ("events", 5, lambda: create_event_trigger(context)),
        ("events", 1.5, lambda: create_mqtt_trigger(context)),
        ("time", 4, lambda: create_time_trigger(context)),
        ("patterns", 3, lambda: create_pattern_trigger(context)),
        ("sun", 4, lambda: create_sun_trigger(context)),
        ("timers", 5 * (context.layer > 0), lambda: create_timer_trigger(context)),
        ("people", 1.5, lambda: create_zone_trigger(context)),
        ("start", 2 * (not is_wait), lambda: {"trigger": "homeassistant", "event": "start"}),
    )


def decorate_trigger(context: Context, trigger: dict[str, Any]) -> dict[str, Any]:
    """Adds the options that every trigger has."""
    trigger = dict(trigger)
    if context.chance(0.3):
        trigger["id"] = context.pick("first", "second", 7 if context.has("invalid") else "7")
    context.trigger_ids.append(str(trigger.get("id", len(context.trigger_ids))))
    if context.has("variables") and context.chance(0.3):
        trigger["variables"] = templates.create_variables(context)
    if context.has("switching") and context.chance(0.15):
        trigger["enabled"] = context.pick(False, True, "{{ 1 > 2 }}", "{{ 1 < 2 }}")
    if context.chance(0.2):
        trigger = {"platform": trigger.pop("trigger")} | trigger
    return trigger
