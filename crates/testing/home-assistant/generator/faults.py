"""Faults of the nine kinds, on a home's own sensors and devices and, where it can be, against its own automations."""

import random
from pathlib import Path
from typing import Any

from instance.configuration import read_automations, to_list

KINDS = [
    "action-breaking", "action-conflict", "action-duplicate", "action-revert", "loop", "condition-block", "dead-rule",
    "dropped-trigger", "stuck-on",
]  # fmt: skip
OPPOSITE = {"on": "off", "off": "on"}


def create_state_trigger(entity: str, to: str | None, **options: Any) -> Any:
    return {"trigger": "state", "entity_id": entity, "to": to} | options


def create_state_condition(entity: str, state: str) -> Any:
    return {"condition": "state", "entity_id": entity, "state": state}


def create_command(entity: str, verb: str) -> Any:
    verb = f"turn_{verb}" if verb in OPPOSITE else verb
    return {"action": f"{entity.split('.')[0]}.{verb}", "target": {"entity_id": entity}}


def find_plain_commands(path: Path) -> list[tuple[Any, str, str]]:
    """The trigger, device and state of each automation that begins by switching something, with no condition."""
    found = []
    for item in read_automations(path):
        triggers, actions = (to_list(item.get(f"{key}s") or item.get(key)) for key in ("trigger", "action"))
        if not (triggers and actions) or item.get("condition") or item.get("conditions") or "initial_state" in item:
            continue
        domain, _, state = str(actions[0].get("action") or actions[0].get("service")).partition(".turn_")
        targets = to_list((actions[0].get("target") or actions[0]).get("entity_id"))
        is_plain = (triggers[0].get("trigger") or triggers[0].get("platform")) in ("state", "time", "event")
        if is_plain and state in OPPOSITE and domain in ("light", "switch", "fan") and targets:
            found += [(triggers[0], targets[0], state)] * targets[0].startswith(f"{domain}.")
    return found


class FaultPlanter:
    def __init__(self, seed: str, path: Path, entities: list[str]) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.plain_commands = find_plain_commands(path)
        self.unused_ids = self.random.sample(
            [name for name in entities if "[" not in name], k=sum("[" not in name for name in entities)
        )
        self.automations: list[Any] = []
        self.entity_count = 0

    def allocate_entity(self, *domains: str) -> str:
        """One that no other fault uses, and a new one if the home has no more."""
        self.entity_count += 1
        name = next(
            (name for name in self.unused_ids if name.startswith(domains)), f"{domains[0]}new_{self.entity_count}"
        )
        self.unused_ids = [other for other in self.unused_ids if other != name]
        return name

    def add_rule(self, triggers: Any, *actions: Any, **options: Any) -> Any:
        name = f"planted {len(self.automations)}"
        self.automations.append({"id": name, "alias": name, "triggers": triggers, "actions": actions} | options)
        return self.automations[-1]

    def pick_duration(self) -> int:
        return self.pick([10, 45, 120, 600, 1800])

    def add_period(self, sensor: str, device: str) -> list[Any]:
        """Rules that switch the device on for a while."""
        on, off = create_command(device, "on"), create_command(device, "off")
        if self.random.random() < 0.5:
            return [
                self.add_rule(
                    create_state_trigger(sensor, "on"), on, {"delay": self.pick_duration()}, off, mode="restart"
                )
            ]
        return [
            self.add_rule(create_state_trigger(sensor, "off", **{"for": self.pick_duration()}), off),
            self.add_rule(create_state_trigger(sensor, "on"), on),
        ]

    def plant_fault(self, kind: str) -> list[Any]:
        """Adds a fault, and gives the new rules that a finding must name."""
        sensor, device = self.allocate_entity("binary_sensor."), self.allocate_entity("light.", "switch.", "fan.")
        on, off, rises = create_command(device, "on"), create_command(device, "off"), create_state_trigger(sensor, "on")
        message, delay = {"action": "notify.notify", "data": {"message": kind}}, {"delay": self.pick_duration()}
        match kind, self.random.randrange(3):
            case "action-breaking", _:
                first = self.add_rule(rises, on, delay, off, mode="restart")
                return [first, *self.add_period(self.allocate_entity("binary_sensor."), device)][:1]
            case "action-conflict" | "action-revert", 0 | 1 if self.plain_commands:
                trigger, device, state = self.plain_commands.pop(self.random.randrange(len(self.plain_commands)))
                trigger = trigger if kind == "action-conflict" else create_state_trigger(device, state)
                return [self.add_rule(trigger, create_command(device, OPPOSITE[state]))]
            case "action-conflict", 0:
                return [
                    self.add_rule(rises, step, conditions=create_state_condition(device, state))
                    for step, state in [(on, "off"), (off, "on")]
                ]
            case "action-conflict", _:
                return [self.add_rule(rises, on), self.add_rule(create_state_trigger(sensor, None), off)]
            case "action-revert", _:
                return [self.add_rule(rises, on), self.add_rule(create_state_trigger(device, "on"), off)][1:]
            case "action-duplicate", choice:
                step = create_command(device, "toggle") if choice else message
                return [
                    self.add_rule(rises, step),
                    self.add_rule(self.pick([rises, create_state_trigger(sensor, None)]), step),
                ]
            case "loop", 0:
                return [
                    self.add_rule(create_state_trigger(device, state), create_command(device, other))
                    for state, other in OPPOSITE.items()
                ]
            case "loop", _:
                pair = [device, self.allocate_entity("light.", "switch.", "fan.")]
                return [
                    self.add_rule(create_state_trigger(a, None), create_command(b, "toggle"))
                    for a, b in (pair, pair[::-1])
                ]
            case "condition-block", _:
                later = create_state_trigger(sensor, "on", **{"for": self.pick([2, 5, 30])})
                return [
                    self.add_rule(rises, on),
                    self.add_rule(later, message, conditions=create_state_condition(device, "off")),
                ]
            case "dead-rule", 0:
                return [self.add_rule(rises, on, conditions=create_state_condition(sensor, "off"))]
            case "dead-rule", 1:
                night = [{"condition": "time", "after": "22:00:00"}, {"condition": "time", "before": "06:00:00"}]
                return [self.add_rule(rises, on, conditions=night)]
            case "dead-rule", _:
                return [self.add_rule(create_state_trigger(sensor, self.pick(["open", "On", "detected"])), on)]
            case "dropped-trigger", 0:
                return [self.add_rule(rises, on, delay, off)]
            case "dropped-trigger", _:
                rose = {"condition": "trigger", "id": "rise"}
                choice = {"if": rose, "then": [on, delay, message], "else": [off]}
                return [self.add_rule([rises | {"id": "rise"}, create_state_trigger(sensor, "off")], choice)]
            case "stuck-on", 0:
                wait = {
                    "wait_for_trigger": create_state_trigger(sensor, "off"),
                    "timeout": self.pick_duration(),
                    "continue_on_timeout": False,
                }
                return [self.add_rule(rises, on, wait, off, mode="restart")]
            case _:
                return [self.add_rule(rises, on, delay, create_state_condition(sensor, "off"), off, mode="restart")]
