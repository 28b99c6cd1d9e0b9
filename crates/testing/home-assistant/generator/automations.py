"""Assembles automations, with the options, duplicates, faults and blueprints that the home's features ask for."""

from collections.abc import Callable
from typing import Any

from . import actions, commands, conditions, templates, triggers
from .context import Context
from .files import Tagged
from .mutations import mutate

# Creates the conditions and the actions, once the triggers' ids and variables are in scope.
type BodyFactory = Callable[[], tuple[list[Any], list[Any]]]


def convert_to_blueprint(context: Context, automation: dict[str, Any], domain: str = "automation") -> dict[str, Any]:
    declarations: dict[str, Any] = {}
    inputs: dict[str, Any] = {}

    def extract_inputs(node: Any, key: str = "") -> Any:
        if key in ("entity_id", "target", "delay", "to", "for", "conditions", "then", "mode") and context.chance(0.5):
            name = context.create_name("input")
            if context.chance(0.3):
                declarations[name] = {"default": node}
            else:
                declarations[name], inputs[name] = context.pick(None, {"name": name}, {"default": []}), node
            return Tagged("!input", name)
        if isinstance(node, dict):
            return {child_key: extract_inputs(child, child_key) for child_key, child in node.items()}
        return [extract_inputs(child) for child in node] if isinstance(node, list) else node

    identity = {key: automation.pop(key) for key in ("id", "alias", "initial_state") if key in automation}
    body, path = extract_inputs(automation), f"{context.create_name('blueprint')}.yaml"
    if inputs and context.has("invalid") and context.chance(0.2):
        inputs.popitem()
    if context.chance(0.3):
        declarations = {"section": {"name": "Section", "input": declarations}}
    metadata = {"name": path, "domain": domain, "input": declarations}
    context.home.files[f"blueprints/{domain}/{path}"] = {"blueprint": metadata} | body
    return identity | {"use_blueprint": {"path": path, "input": inputs}}


def add_automation(context: Context, trigger_list: list[Any], create_body: BodyFactory, mode: Any = None) -> None:
    name = context.create_name("rule")
    automation: dict[str, Any] = {"id": name, "alias": name} | (actions.create_mode(context) if mode is None else mode)
    context.trigger_ids, context.variables = [], {}
    for key in ("trigger_variables", "variables"):
        if context.has("variables") and context.chance(0.5):
            automation[key] = templates.create_variables(context, is_limited=key == "trigger_variables")
    context.input_triggers += [trigger for trigger in trigger_list if trigger.get("entity_id") in context.inputs]
    suffix = context.pick("s", "s", "")
    automation[f"trigger{suffix}"] = [triggers.decorate_trigger(context, trigger) for trigger in trigger_list]
    condition_list, steps = create_body()
    automation |= ({f"condition{suffix}": condition_list} if condition_list else {}) | {f"action{suffix}": steps}
    context.trigger_ids, context.variables = [], {}
    earlier = context.config.setdefault("automation", [])
    if context.has("duplicates") and earlier and context.chance(0.5):
        key = context.pick("alias", "alias", "id")
        automation[key] = context.pick(*earlier)[key]
    else:
        context.automation_layers[f"automation.{name}"] = context.layer
    if (context.has("switching") or context.has("duplicates")) and context.chance(0.15):
        automation["initial_state"] = context.pick(False, False, "off", True)
    if context.has("invalid") and context.chance(0.4):
        identity = {key: automation.pop(key) for key in ("id", "alias")}
        automation = identity | mutate(context.random, automation, preserves_meaning=True)
    if context.has("blueprints") and context.chance(0.6):
        automation = convert_to_blueprint(context, automation)
    earlier.append(automation)


def add_restart_automations(context: Context) -> None:
    """An automation that restarts Home Assistant, and perhaps one that acts on the shutdown or the start."""
    context.layer = 1
    trigger = triggers.create_edge_trigger(context, context.pick(*context.binary_sensors), "on")
    add_automation(context, [trigger], lambda: ([], [{"action": "homeassistant.restart"}]))
    # It must not be triggered by another automation, which could loop through a start.
    context.automation_layers.clear()
    if context.chance(0.6):
        trigger = {"trigger": "homeassistant", "event": context.pick("start", "shutdown")}
        add_automation(context, [trigger], lambda: ([], [commands.create_command(context)]))


def add_random_automation(context: Context) -> None:
    context.layer = context.pick(0, 0, 1, 1, 2)
    trigger_list = [triggers.create_trigger(context) for _ in range(context.pick(1, 1, 2))]
    if context.input_triggers and context.chance(0.3):
        trigger_list[0] = context.pick(*context.input_triggers)
    add_automation(
        context,
        trigger_list,
        lambda: (conditions.create_conditions(context, context.pick(0, 0, 1, 2)), actions.create_steps(context)),
    )
