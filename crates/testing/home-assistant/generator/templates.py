"""Template expressions of the shapes that homes use to steer automations."""

from collections.abc import Callable

from .context import THRESHOLDS, Context


def wrap(expression: str) -> str:
    return f"{{{{ {expression} }}}}"


def create_state_test(context: Context, entity_id: str, state: str) -> str:
    return context.pick(
        f"is_state('{entity_id}', '{state}')",
        f"states('{entity_id}') == '{state}'",
        f"states.{entity_id}.state == '{state}'",
        f"states('{entity_id}') in ['{state}']",
        f"'{entity_id}' is is_state('{state}')",
        f"['{entity_id}'] | select('is_state', '{state}') | list | count > 0",
        f"expand('{entity_id}') | selectattr('state', 'eq', '{state}') | list | length >= 1",
    )


def create_number(context: Context) -> str:
    state = f"states('{context.pick(*context.numeric_sensors)}')"
    return context.choose(
        ("", 4, lambda: f"{state} | {context.pick('float', 'int')}({context.pick(0, 100)})"),
        ("", 1, lambda: f"({state} | float(0) {context.pick('+ 5', '* 2', '/ 2', '// 3', '% 7')})"),
        ("", 1, lambda: f"{state} | float(0) | {context.pick('round', 'abs', 'round(0, "floor")', 'int')}"),
        ("failures", 3, lambda: f"{state} | float"),
        ("numbers", 1, lambda: "state_attr('sensor.programme', 'remaining') | int(0)"),
        ("helpers", 1, lambda: "states('input_number.limit') | float(0)"),
    )


def create_clock_test(context: Context) -> str:
    time = context.create_time_of_day()
    hour, minute = int(time[:2]), int(time[3:5])
    context.home.times_of_day.append(hour * 3600)
    return context.pick(
        f"now().hour {context.pick('>=', '<', '==')} {hour}",
        f"now().hour >= {hour} and now().minute >= {minute}",
        f"now() {context.pick('>', '<')} today_at('{time[:5]}')",
        f"now().strftime('%H:%M') >= '{time[:5]}'",
        f"now().weekday() {context.pick('< 5', 'in [0, 2, 4]')}",
    )


def create_age_test(context: Context, entity_id: str) -> str:
    changed = f"states.{entity_id}.last_changed"
    age = context.pick(
        f"(now() - {changed}).total_seconds()",
        f"(now() - {changed}).seconds",
        f"as_timestamp(now()) - as_timestamp({changed})",
    )
    return f"{age} {context.pick('>', '<')} {context.create_seconds()}.5"


def create_last_triggered_test(context: Context) -> str:
    last = context.pick("this.attributes.last_triggered", "state_attr(this.entity_id, 'last_triggered')")
    return f"{last} is none or now() - {last} > timedelta(seconds={context.create_seconds()}.5)"


def create_trigger_test(context: Context) -> str:
    return context.pick(
        f"trigger.id == '{context.pick(*context.trigger_ids, '0')}'",
        f"trigger.platform == '{context.pick('state', 'event', 'time', 'numeric_state')}'",
        f"trigger.{context.pick('entity_id', 'to_state', 'event', 'for', 'now')} is defined",
        f"trigger.to_state is defined and trigger.{context.pick('to', 'from')}_state.state == 'on'",
        f"trigger.entity_id == '{context.pick_input()}'",
        "trigger.from_state.state not in ['unavailable', 'unknown']",
        "trigger.event.data.command == 'on'",
    )


def create_variable_test(context: Context) -> str:
    name = context.pick(*context.variables)
    value = repr(context.pick(*context.variables[name]))
    return context.pick(f"{name} == {value}", f"{name} | default('none') != {value}", f"{name} is defined and {name}")


def create_test(context: Context, pick_entity: Callable[[], str], is_watched: bool = False, depth: int = 0) -> str:
    """A boolean expression. A watched one belongs to a trigger, a wait or a template entity."""

    def create_operand() -> str:
        return create_test(context, pick_entity, is_watched, depth + 1)

    entity_id, comparison = pick_entity(), context.pick(">", "<", ">=", "<=")
    return context.choose(
        ("", 5, lambda: create_state_test(context, entity_id, context.pick_state(entity_id))),
        ("", 1, lambda: f"has_value('{entity_id}')"),
        ("", 1, lambda: f"states('{entity_id}') != states('{pick_entity()}')"),
        ("", 2, lambda: f"{create_number(context)} {comparison} {context.pick(*THRESHOLDS)}"),
        ("numbers", 1, lambda: f"{create_number(context)} {comparison} {create_number(context)}"),
        ("", 3 * (depth == 0), lambda: f"({create_operand()}) {context.pick('and', 'or')} ({create_operand()})"),
        ("", depth == 0, lambda: f"not ({create_operand()})"),
        ("time", 1 if is_watched else 4, lambda: create_clock_test(context)),
        ("switching", not is_watched and bool(context.trigger_ids), lambda: create_last_triggered_test(context)),
        ("waits", not is_watched, lambda: create_age_test(context, entity_id)),
        ("", 3 * (not is_watched and bool(context.trigger_ids)), lambda: create_trigger_test(context)),
        ("", 8 * (not is_watched and bool(context.variables)), lambda: create_variable_test(context)),
    )


def create_template(context: Context, pick_entity: Callable[[], str], is_watched: bool = False) -> str:
    test = create_test(context, pick_entity, is_watched)
    return context.choose(
        ("", 8, lambda: wrap(test)),
        ("", 1, lambda: f"{{% if {test} %}}{context.pick('true', 'True', 'on', '1')}{{% else %}}false{{% endif %}}"),
        ("", 1, lambda: f"{{% set result = {test} %}}\n{{{{ result }}}}"),
    )


def create_variables(context: Context, is_limited: bool = False) -> dict[str, object]:
    """Defines one of few names, so that scopes shadow each other. A limited template cannot read states."""
    name, entity_id = context.pick("choice", "choice", "wanted"), context.pick_input()
    value = context.choose(
        ("", 3, lambda: context.pick("a", "b")),
        (
            "",
            not is_limited,
            lambda: wrap(f"'a' if {create_state_test(context, entity_id, context.pick_state(entity_id))} else 'b'"),
        ),
        ("", 1, lambda: wrap(f"'b' if {name} | default('b') == 'a' else 'a'")),
    )
    context.variables[name] = ["a", "b"]
    return {name: value}
