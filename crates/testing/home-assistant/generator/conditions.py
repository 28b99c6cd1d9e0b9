"""Random conditions."""

from typing import Any

from . import purpose_kinds, templates
from .context import DEVICE_CLASSES, Context, get_states
from .triggers import create_limits

DEVICE_CONDITION_TYPES = {
    "motion": ["is_no_motion", "is_motion"], "door": ["is_not_open", "is_open"], "window": ["is_not_open", "is_open"],
    "smoke": ["is_no_smoke", "is_smoke"], "moisture": ["is_not_moist", "is_moist"],
}  # fmt: skip


def create_state_test(context: Context, entity_id: str, state: str) -> dict[str, Any]:
    """One of the spellings of "`entity_id` is `state`". They differ around `unavailable`."""
    plain = {"condition": "state", "entity_id": entity_id, "state": state}
    other = next(value for value in get_states(entity_id) if value != state)
    types = DEVICE_CONDITION_TYPES.get(DEVICE_CLASSES.get(entity_id, "")) if state in ("on", "off") else None

    def create_device_condition() -> dict[str, Any]:
        assert types is not None
        return {"condition": "device", "type": types[state == "on"]} | context.registry.create_device_fields(entity_id)

    test = templates.wrap(templates.create_state_test(context, entity_id, state))
    return context.choose(
        ("", 5, lambda: plain),
        ("", 1, lambda: plain | {"entity_id": [entity_id], "state": [state]}),
        ("", 1, lambda: {"not": [plain | {"state": other}]}),
        ("templates", 4, lambda: {"condition": "template", "value_template": test}),
        ("purpose", 10, lambda: purpose_kinds.create_state_kind(context, "condition", entity_id, state) or plain),
        ("registry", 2 * bool(types), create_device_condition),
    )


def create_state_condition(context: Context) -> dict[str, Any]:
    entity_id = context.pick_readable()
    plain = {"condition": "state", "entity_id": entity_id, "state": context.pick_state(entity_id)}
    sensors = {"entity_id": context.binary_sensors[: context.pick(0, 2, 2, 3)], "state": context.pick("on", "off")}
    return context.choose(
        ("", 5, lambda: create_state_test(context, entity_id, plain["state"])),
        ("", 1, lambda: plain | {"for": context.create_duration()}),
        ("", 1, lambda: plain | {"state": [plain["state"], context.pick_state(entity_id)]}),
        ("", 1, lambda: plain | sensors | context.pick({}, {"match": "any"})),
        (
            "numbers",
            1,
            lambda: (
                plain | {"entity_id": "sensor.programme", "attribute": "remaining", "state": context.pick(10, "10")}
            ),
        ),
        ("helpers", 0.5, lambda: plain | {"entity_id": "input_select.phase", "state": "input_select.house"}),
    )


def create_time_condition(context: Context) -> dict[str, Any]:
    keys = context.pick(["after"], ["before"], ["after", "before"], ["after", "before"])
    limits: dict[str, Any] = {key: context.create_time_of_day() for key in keys}
    if context.has("helpers") and context.chance(0.3):
        limits[keys[0]] = "input_datetime.wake"
    return {"condition": "time"} | limits | ({"weekday": ["mon", "tue", "sun"]} if context.chance(0.2) else {})


def create_sun_condition(context: Context) -> dict[str, Any]:
    keys = context.pick(["after"], ["before"], ["after", "before"])
    limits = {key: context.pick("sunrise", "sunset") for key in keys}
    if context.chance(0.4):
        limits[f"{keys[0]}_offset"] = context.pick("-01:00:00", "00:30:00")
    return context.choose(
        ("", 3, lambda: {"condition": "sun"} | limits),
        ("", 1, lambda: {"condition": "state", "entity_id": "sun.sun", "state": context.pick(*get_states("sun.sun"))}),
        ("purpose", 3, lambda: {"condition": context.pick("sun.is_up", "sun.is_set")}),
    )


def create_compound_condition(context: Context) -> dict[str, Any]:
    operator, operands = context.pick("and", "or", "or", "not"), create_conditions(context, context.pick(1, 2, 2), 1)
    return context.pick({"condition": operator, "conditions": operands}, {operator: operands})


def create_condition(context: Context, depth: int = 0) -> dict[str, Any]:
    def create_template_condition() -> dict[str, Any]:
        return {"condition": "template", "value_template": templates.create_template(context, context.pick_readable)}

    condition = context.choose(
        ("", 6, lambda: create_state_condition(context)),
        ("", 1, lambda: {"condition": "numeric_state"} | create_limits(context)),
        ("numbers", 3, lambda: {"condition": "numeric_state"} | create_limits(context)),
        ("", 2 * (depth == 0), lambda: create_compound_condition(context)),
        ("", len(context.trigger_ids) > 1, lambda: {"condition": "trigger", "id": context.pick(*context.trigger_ids)}),
        ("templates", 6, create_template_condition),
        ("variables", 10 * bool(context.variables), create_template_condition),
        ("purpose registry", 2, lambda: purpose_kinds.create_threshold_kind(context, "condition")),
        ("time", 4, lambda: create_time_condition(context)),
        ("sun", 4, lambda: create_sun_condition(context)),
        ("people", 1, lambda: {"condition": "zone", "entity_id": "person.ann", "zone": "zone.home"}),
    )
    if context.has("switching") and context.chance(0.12):
        condition = condition | {"enabled": context.pick(False, "{{ 1 > 2 }}", True)}
    return condition


def create_conditions(context: Context, count: int, depth: int = 0) -> list[Any]:
    conditions = [create_condition(context, depth) for _ in range(count)]
    return [
        condition["value_template"]
        if condition.keys() == {"condition", "value_template"} and context.chance(0.4)
        else condition
        for condition in conditions
    ]
