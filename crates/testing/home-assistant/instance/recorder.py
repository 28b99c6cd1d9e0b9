"""Fills a recording from Home Assistant's event bus and log."""

import asyncio
import logging
from typing import Any

from homeassistant.core import Event, HomeAssistant, State, callback

from .recording import Change, EventKind, Recording, TraceEvent

MAX_TRACE_LENGTH = 40_000


def flatten_state(state: State | None) -> dict[str, Any]:
    if state is None:
        return {}
    attributes = {f"{state.entity_id}[{key}]": value for key, value in state.attributes.items()}
    return {state.entity_id: state.state} | attributes


class Recorder(logging.Handler):
    def __init__(self, time_origin: float) -> None:
        super().__init__(logging.WARNING)
        self.loop = asyncio.get_running_loop()
        self.time_origin = time_origin
        self.recording = Recording()
        self.is_enabled = False
        self.divergence: asyncio.Future[None] = self.loop.create_future()
        # These entities add their own events to the trace.
        self.device_ids: set[str] = set()
        self.values: dict[str, Any] = {}
        self.automations_by_context: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        self.recording.log.append(record.getMessage() + cause)

    def get_time(self) -> float:
        return self.loop.time() - self.time_origin

    def add_event(self, kind: EventKind, name: str = "", value: Any = None) -> None:
        if self.is_enabled:
            self.recording.trace.append(TraceEvent(self.get_time(), kind, name, value))
            if len(self.recording.trace) > MAX_TRACE_LENGTH:
                self.is_enabled, self.recording.diverged = False, True
                self.divergence.set_result(None)

    def add_idle_period(self, seconds: float) -> None:
        trace = self.recording.trace
        if self.is_enabled and trace and trace[-1].kind == EventKind.IDLE:
            trace[-1] = trace[-1]._replace(value=trace[-1].value + seconds)
        else:
            self.add_event(EventKind.IDLE, value=seconds)

    def subscribe(self, hass: HomeAssistant) -> None:
        """Must precede every other subscription, so that a change is recorded before its effects."""
        hass.bus.async_listen("state_changed", self.on_state_changed)
        hass.bus.async_listen("automation_triggered", self.on_automation_triggered)
        hass.bus.async_listen("call_service", self.on_service_called)
        self.hass = hass

    def resume(self) -> None:
        """Starts recording. After a restart, the states that differ from the earlier ones are recorded as changes."""
        states = self.hass.states.async_all()
        self.is_enabled = True
        if not self.values:
            self.values = {name: value for state in states for name, value in flatten_state(state).items()}
            self.recording.initial = dict(self.values)
        for state in states:
            self.record_state(None, state, EventKind.CHANGE)

    def record_state(self, old_state: State | None, new_state: State, kind: EventKind) -> None:
        for name, value in (dict.fromkeys(flatten_state(old_state)) | flatten_state(new_state)).items():
            if self.values.get(name) != value:
                self.values[name] = value
                self.recording.history.append(Change(self.get_time(), name, value))
                if new_state.entity_id not in self.device_ids:
                    self.add_event(kind, name, value)

    @callback
    def on_state_changed(self, event: Event[Any]) -> None:
        if self.is_enabled and (new_state := event.data["new_state"]):
            is_helper = new_state.domain.startswith(("input_", "counter", "timer"))
            kind = EventKind.COMMAND if is_helper and event.context.id in self.automations_by_context else None
            self.record_state(event.data["old_state"], new_state, kind or EventKind.CHANGE)

    @callback
    def on_automation_triggered(self, event: Event[Any]) -> None:
        state = self.hass.states.get(event.data["entity_id"])
        self.automations_by_context[event.context.id] = state and state.attributes.get("id") or event.data["name"]
        self.recording.triggered_automations.add(event.data["name"])

    @callback
    def on_service_called(self, event: Event[Any]) -> None:
        if self.is_enabled and event.context.id in self.automations_by_context:
            self.recording.acting_automations.add(self.automations_by_context[event.context.id])
            self.recording.service_calls.append(f"{event.data['domain']}.{event.data['service']}")
