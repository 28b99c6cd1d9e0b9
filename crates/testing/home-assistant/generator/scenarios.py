"""Pairs of automations and properties from common patterns, perturbed so that some properties hold and some do not."""

from typing import Any

from properties import Predicate, Property, PropertyKind

from . import actions, commands, conditions, triggers
from .automations import add_automation
from .context import Context, format_time, get_domain, get_states

SWITCHABLE_DOMAINS = ("light", "switch", "fan", "cover", "lock", "input_boolean")


class Scenarios:
    def __init__(self, context: Context) -> None:
        self.context = context
        context.layer = 1
        self.device = context.pick(*[name for name in context.outputs[1] if get_domain(name) in SWITCHABLE_DOMAINS])
        self.sensor = context.pick(
            *[name for name in context.inputs + context.computed_inputs * 3 if get_domain(name) != "sensor"]
        )
        self.is_active = Predicate(self.device, get_states(self.device)[1])

    def add_property(
        self, kind: PropertyKind, subject: Predicate, context: Predicate | None = None, seconds: float = 0
    ) -> None:
        self.context.home.properties.append(Property(kind, subject, context, seconds))

    def switch(self, is_active: bool) -> list[Any]:
        """The command, sometimes behind a random step or inside a script."""
        context = self.context
        steps = [actions.add_enabled(context, commands.create_switch_call(context, self.device, is_active))]
        if context.chance(0.25):
            steps.insert(0, actions.create_control_step(context, 0))
        if context.has("scripts") and context.chance(0.4):
            return [actions.create_script_call(context, actions.add_script(context, steps))]
        return steps

    def create_edge(self, index: int) -> dict[str, Any]:
        return triggers.create_edge_trigger(self.context, self.sensor, get_states(self.sensor)[index])

    def create_guard(self, index: int) -> dict[str, Any]:
        return conditions.create_state_test(self.context, self.sensor, get_states(self.sensor)[index])

    def create_noise(self) -> list[Any]:
        return conditions.create_conditions(self.context, int(self.context.chance(0.15)))

    def add_limit(self, seconds: int) -> None:
        limit = seconds + self.context.pick(1, 1, 5, seconds, 0.5, -0.5)
        self.add_property(PropertyKind.AT_MOST, self.is_active, seconds=limit)

    def add_delayed_off(self) -> None:
        context, seconds = self.context, self.context.create_seconds()
        duration = context.format_duration(seconds)
        is_wait = context.has("waits") and context.chance(0.6)
        pause = {"wait_for_trigger": [self.create_edge(0)], "timeout": duration} if is_wait else {"delay": duration}
        mode = {} if context.chance(0.7) else None
        add_automation(
            context,
            [triggers.create_trigger(context)],
            lambda: (self.create_noise(), [*self.switch(True), pause, *self.switch(False)]),
            mode,
        )
        self.add_limit(seconds)
        if context.chance(0.5):
            self.add_property(PropertyKind.AT_LEAST, self.is_active, seconds=seconds - context.pick(0.5, 1.5))

    def add_timer_off(self) -> None:
        context, seconds = self.context, self.context.create_seconds()
        timer = f"timer.{context.create_name('shutoff')}"
        context.config.setdefault("timer", {})[timer.removeprefix("timer.")] = {"duration": format_time(seconds)}
        is_idle = {"condition": "state", "entity_id": timer, "state": "idle"}
        start = {"action": "timer.start", "target": {"entity_id": timer}}
        add_automation(
            context,
            [triggers.create_trigger(context)],
            lambda: ([is_idle] * context.chance(0.7), [start, *self.switch(True)]),
        )
        finished = context.choose(
            ("", 3, lambda: {"trigger": "event", "event_type": "timer.finished", "event_data": {"entity_id": timer}}),
            ("", 1, lambda: {"trigger": "state", "entity_id": timer, "to": "idle"}),
            ("purpose", 4, lambda: {"trigger": "timer.finished", "target": {"entity_id": timer}}),
        )
        add_automation(context, [finished], lambda: (self.create_noise(), self.switch(False)))
        self.add_limit(seconds)
        self.add_property(PropertyKind.AT_LEAST, self.is_active, seconds=seconds - context.pick(0.3, 1.5))

    def add_watchdog(self) -> None:
        """A device that is switched off once it has been on for a time."""
        context, seconds = self.context, self.context.create_seconds()
        if context.chance(0.3):
            # No automation switches it on, so a person may.
            self.device, self.is_active = "switch.iron", Predicate("switch.iron", "on")
        else:
            add_automation(context, [triggers.create_trigger(context)], lambda: ([], self.switch(True)))
        trigger = {
            "trigger": "state",
            "entity_id": self.device,
            "to": self.is_active.value,
            "for": context.format_duration(seconds),
        }
        context.layer = 2
        add_automation(context, [trigger], lambda: (self.create_noise(), self.switch(False)))
        self.add_limit(seconds)

    def add_interlock(self) -> None:
        context, active_state = self.context, get_states(self.sensor)[1]
        add_automation(context, [self.create_edge(1)], lambda: (self.create_noise(), self.switch(False)))
        add_automation(
            context,
            [triggers.create_trigger(context)],
            lambda: ([self.create_guard(0)] * context.chance(0.9), self.switch(True)),
        )
        self.add_property(PropertyKind.NEVER, self.is_active, Predicate(self.sensor, active_state))

    def add_guard(self) -> None:
        context, index = self.context, self.context.pick(0, 1)
        add_automation(
            context, [triggers.create_trigger(context)], lambda: ([self.create_guard(index)], self.switch(True))
        )
        add_automation(context, [triggers.create_trigger(context)], lambda: ([], self.switch(False)))
        states = get_states(self.sensor)
        forbidden = context.pick(
            Predicate(self.sensor, states[1 - index]), Predicate(self.sensor, states[index], "not")
        )
        self.add_property(PropertyKind.NEVER_BECOMES, self.is_active, forbidden)

    def add_response(self) -> None:
        context, seconds = self.context, self.context.create_seconds()
        pause = [{"delay": context.format_duration(seconds)}] * context.chance(0.5)
        add_automation(context, [self.create_edge(1)], lambda: (self.create_noise(), pause + self.switch(True)))
        add_automation(context, [self.create_edge(0)], lambda: ([], self.switch(False)))
        self.add_property(
            PropertyKind.RESPONDS, self.is_active, Predicate(self.sensor, get_states(self.sensor)[1]), seconds + 1
        )

    def add_schedule(self) -> None:
        context = self.context
        factories = {
            "time": triggers.create_time_trigger,
            "patterns": triggers.create_pattern_trigger,
            "sun": triggers.create_sun_trigger,
        }
        for is_active in (True, False):
            trigger = context.pick(*[create for feature, create in factories.items() if context.has(feature)])(context)
            add_automation(
                context, [trigger], lambda is_active=is_active: (self.create_noise(), self.switch(is_active))
            )
        self.add_property(
            PropertyKind.AT_MOST, self.is_active, seconds=context.pick(1000, 3700, 30_000, 60_000, 87_000)
        )
        if context.has("sun"):
            self.add_property(
                context.pick(PropertyKind.NEVER, PropertyKind.NEVER_BECOMES),
                self.is_active,
                Predicate("sun.sun", context.pick(*get_states("sun.sun"))),
            )

    def add_level_limit(self) -> None:
        context = self.context
        data = context.pick({"brightness": 60}, {"brightness_pct": 30}, {"brightness_pct": 32}, {"brightness_step": 50})
        dim = commands.create_call(context, "light.turn_on", {"entity_id": "light.hall"}, data)
        add_automation(context, [triggers.create_trigger(context)], lambda: (self.create_noise(), [dim]))
        self.add_property(PropertyKind.NEVER, Predicate("light.hall[brightness]", 80, "above"))

    def add_probe(self) -> None:
        """A device that only one automation switches on, behind random conditions and steps."""
        context, probe = self.context, f"switch.{self.context.create_name('probe')}"
        context.layer = 2

        def create_body() -> tuple[list[Any], list[Any]]:
            guards = conditions.create_conditions(context, context.pick(1, 2))
            steps = [actions.create_control_step(context, 0) for _ in range(context.pick(0, 1, 2))]
            return guards, [
                *steps,
                *[conditions.create_condition(context)] * context.chance(0.5),
                {"action": "switch.turn_on", "target": {"entity_id": probe}},
            ]

        add_automation(context, [triggers.create_trigger(context)], create_body)
        self.add_property(PropertyKind.NEVER, Predicate(probe, "on"))

    def add_dashboard_script(self) -> None:
        context = self.context
        name = actions.add_script(context, [self.create_guard(0), *self.switch(True)][context.pick(0, 1) :])
        context.add_events({"event": f"script.{name}"})
        add_automation(context, [self.create_edge(1)], lambda: ([], self.switch(False)))
        self.add_property(PropertyKind.NEVER, self.is_active, Predicate(self.sensor, get_states(self.sensor)[1]))

    def add_random_scenario(self) -> None:
        self.context.choose(
            ("", 3, self.add_delayed_off),
            ("", 3, self.add_watchdog),
            ("", 4, self.add_interlock),
            ("", 2, self.add_guard),
            ("", 2, self.add_response),
            ("", 4, self.add_probe),
            ("timers", 6, self.add_timer_off),
            ("time", 3, self.add_schedule),
            ("patterns", 4, self.add_schedule),
            ("sun", 3, self.add_schedule),
            ("levels", 3, self.add_level_limit),
            ("scripts", 3, self.add_dashboard_script),
        )
