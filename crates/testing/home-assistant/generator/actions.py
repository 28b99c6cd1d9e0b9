"""Random action sequences, and the scripts that they call."""

from typing import Any

from . import commands, conditions, templates, triggers
from .context import Context

MODES = ["single", "restart", "queued", "parallel"]
MAX_DEPTH = 2


def create_mode(context: Context) -> dict[str, Any]:
    mode = context.pick(*MODES, "restart")
    limit = {"max": context.pick(2, 3)} if mode in ("queued", "parallel") and context.chance(0.8) else {}
    return {} if mode == "single" and context.chance(0.5) else {"mode": mode} | limit


def create_wait(context: Context) -> dict[str, Any]:
    # A wait watches inputs only.
    layer, context.layer = context.layer, 0
    wait = context.choose(
        ("", 1, lambda: {"wait_for_trigger": [triggers.create_trigger(context, is_wait=True)]}),
        ("", 1, lambda: {"wait_template": templates.create_template(context, context.pick_input, True)}),
    )
    context.layer = layer
    if context.chance(0.85):
        wait["timeout"] = context.create_duration() if context.chance(0.9) else 0
    return wait | ({"continue_on_timeout": False} if context.chance(0.3) else {})


def create_wait_branch(context: Context) -> dict[str, Any]:
    test = context.pick("{{ wait.completed }}", "{{ not wait.completed }}", "{{ wait.trigger is none }}")
    return {"sequence": [create_wait(context), {"if": test, "then": [commands.create_command(context)]}]}


def create_repeat(context: Context, depth: int) -> dict[str, Any]:
    body = [*create_steps(context, depth), {"delay": context.create_duration()}]
    entity_id = context.pick(*context.binary_sensors)
    test = conditions.create_state_test(context, entity_id, "on")
    loop = context.pick(
        {"count": context.pick(0, 2, 3, "{{ 2 }}")},
        {"for_each": ["a", "b"]},
        {"while": [test, "{{ repeat.index < 4 }}"]},
        {"until": [{"or": [test, "{{ repeat.index >= 3 }}"]}]},
    )
    if context.chance(0.3):
        body.insert(0, {"condition": context.pick("{{ not repeat.first }}", "{{ repeat.index != 2 }}")})
    return {"repeat": loop | {"sequence": body}}


def create_choice(context: Context, depth: int) -> dict[str, Any]:
    def create_option() -> dict[str, Any]:
        return {"conditions": conditions.create_conditions(context, 1), "sequence": create_steps(context, depth)}

    option = create_option()
    otherwise = create_steps(context, depth) if context.chance(0.5) else None
    if context.chance(0.5):
        return {"if": option["conditions"], "then": option["sequence"]} | ({"else": otherwise} if otherwise else {})
    options = [option, *(create_option() for _ in range(context.pick(0, 1)))]
    return {"choose": options} | ({"default": otherwise} if otherwise else {})


def add_script(context: Context, steps: list[Any], name: str | None = None) -> str:
    name = name or context.create_name("routine")
    script = create_mode(context) | {"sequence": steps}
    if context.has("variables") and context.chance(0.4):
        script["variables"] = {"choice": context.pick("a", "b")}
    if context.has("variables") and context.chance(0.3):
        script["fields"] = {"choice": {"default": "b"}}
    context.config.setdefault("script", {})[name] = script
    return name


def create_script_call(context: Context, name: str) -> dict[str, Any]:
    data = {"choice": context.pick("a", "b")} if context.has("variables") and context.chance(0.6) else {}
    if context.chance(0.6):
        return {"action": f"script.{name}"} | ({"data": data} if data else {})
    return commands.create_call(
        context, "script.turn_on", {"entity_id": f"script.{name}"}, data and {"variables": data}
    )


def add_random_script(context: Context) -> str:
    """It writes the last layer only, so that any automation may call it."""
    outer_scope = context.layer, context.trigger_ids, context.variables
    context.layer, context.trigger_ids = 2, []
    context.variables = {"choice": ["a", "b"]} if context.has("variables") else {}
    name, steps = context.create_name("routine"), create_steps(context, 1)
    if context.chance(0.2):
        guard = conditions.create_state_test(context, context.pick(*context.binary_sensors), "on")
        recursion = [{"delay": context.create_duration()}, {"action": f"script.{name}"}]
        steps += [{"if": [guard], "then": recursion}, commands.create_command(context)]
    context.layer, context.trigger_ids, context.variables = outer_scope
    return add_script(context, steps, name)


def create_script_step(context: Context) -> dict[str, Any]:
    """Reuses only the scripts that `add_random_script` made, since the others may write lower layers."""
    if not context.shared_scripts or context.chance(0.3):
        context.shared_scripts.append(add_random_script(context))
    name = context.pick(*context.shared_scripts)
    if context.chance(0.12):
        return {"action": "script.turn_off", "target": {"entity_id": f"script.{name}"}}
    return create_script_call(context, name)


def create_automation_call(context: Context) -> dict[str, Any]:
    entity_id = context.pick(*context.automation_layers)
    calls = [("turn_off", {}), ("turn_off", {"stop_actions": False}), ("turn_on", {}), ("toggle", {})]
    if context.automation_layers[entity_id] >= context.layer:
        calls += [("trigger", {}), ("trigger", {"skip_condition": False})]
    verb, data = context.pick(*calls)
    return commands.create_call(context, f"automation.{verb}", {"entity_id": entity_id}, data)


def create_response_step(context: Context) -> dict[str, Any]:
    """Calls a script for its response, and branches on it."""
    state = templates.wrap(f"states('{context.pick(*context.binary_sensors)}')")
    name = add_script(
        context, [{"variables": {"result": {"state": state}}}, {"stop": "", "response_variable": "result"}]
    )
    branch = {"if": "{{ answer.state == 'on' }}", "then": [commands.create_command(context)]}
    return {"sequence": [{"action": f"script.{name}", "response_variable": "answer"}, branch]}


def create_snapshot_step(context: Context) -> dict[str, Any]:
    """Saves a device's state in a scene, and restores it later."""
    entity_id, name = context.pick(*context.outputs[1]), context.create_name("snapshot")
    save = {"action": "scene.create", "data": {"scene_id": name, "snapshot_entities": [entity_id]}}
    switch = commands.create_switch_call(context, entity_id, context.chance(0.7))
    return {"sequence": [save, switch, {"delay": context.create_duration()}, {"scene": f"scene.{name}"}]}


def create_control_step(context: Context, depth: int) -> Any:
    """Any step but a plain command."""
    can_nest = depth < MAX_DEPTH
    return context.choose(
        ("", 4, lambda: {"delay": context.create_duration()}),
        ("", 1.5, lambda: conditions.create_condition(context)),
        ("", 0.5, lambda: {"action": "notify.notify", "data": {"message": "done"}}),
        ("", 0.5 * (depth > 0), lambda: {"stop": "done"} | context.pick({}, {"error": True})),
        ("", 3 * can_nest, lambda: create_choice(context, depth + 1)),
        ("", 0.3 * can_nest, lambda: {"sequence": create_steps(context, depth + 1)}),
        ("waits", 4, lambda: create_wait(context)),
        ("waits", 2, lambda: create_wait_branch(context)),
        ("waits", 2 * can_nest, lambda: create_repeat(context, MAX_DEPTH)),
        (
            "waits",
            2 * can_nest,
            lambda: {"parallel": [{"sequence": create_steps(context, MAX_DEPTH)} for _ in range(2)]},
        ),
        ("variables", 4, lambda: {"variables": templates.create_variables(context)}),
        ("scripts", 6 * (depth == 0), lambda: create_script_step(context)),
        ("responses", 2 * (depth == 0), lambda: create_response_step(context)),
        ("scenes", 1 * (context.layer < 2), lambda: create_snapshot_step(context)),
        ("failures", 5, lambda: commands.create_failing_call(context)),
        (
            "events",
            2 * (context.layer == 0),
            lambda: {"event": "relay_event", "event_data": {"command": context.pick("on", "off")}},
        ),
        ("switching", 3 * bool(context.automation_layers), lambda: create_automation_call(context)),
    )


def add_enabled(context: Context, step: dict[str, Any]) -> dict[str, Any]:
    if not (context.has("switching") and context.chance(0.15)):
        return step
    test = templates.wrap(templates.create_state_test(context, context.pick(*context.binary_sensors), "off"))
    return step | {"enabled": context.pick(False, test, "{{ choice | default('a') == 'a' }}")}


def create_steps(context: Context, depth: int = 0) -> list[Any]:
    count = context.random.randint(1, 2 if depth else 3)
    steps = [
        create_control_step(context, depth) if context.chance(0.5) else commands.create_command(context)
        for _ in range(count - 1)
    ]
    last = create_control_step(context, depth) if context.chance(0.15) else commands.create_command(context)
    return [add_enabled(context, step) for step in [*steps, last]]
