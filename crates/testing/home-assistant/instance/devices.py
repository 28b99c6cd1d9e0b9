"""The physical state of the devices, which follows commands after a latency and outlives a restart."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

from .recorder import Recorder
from .recording import EventKind

TRAVEL_STATES = {"open": "opening", "closed": "closing"}


class Device:
    def __init__(self, entity_id: str, network: DeviceNetwork) -> None:
        self.entity_id, self.network = entity_id, network
        # The reported values, and the values once every command has been executed. The key "state" is the state.
        self.reported: dict[str, Any] = {"state": "unknown"}
        self.commanded: dict[str, Any] = {"state": "unknown"}
        self.write_state: Callable[[], None] = lambda: None
        self.travel_timer: asyncio.TimerHandle | None = None

    def get_visible_values(self) -> dict[str, Any]:
        is_unlit = self.entity_id.startswith("light.") and self.commanded["state"] != "on"
        return self.commanded | ({"brightness": None} if is_unlit else {})

    def update_commanded(self, values: dict[str, Any], kind: EventKind) -> None:
        before = self.get_visible_values()
        self.commanded |= values
        for key, value in self.get_visible_values().items():
            if before.get(key) != value:
                name = self.entity_id if key == "state" else f"{self.entity_id}[{key}]"
                self.network.recorder.add_event(kind, name, value)

    def report(self, values: dict[str, Any]) -> None:
        self.reported |= values
        self.write_state()

    def set_externally(self, values: dict[str, Any]) -> None:
        if values.get("brightness") and self.entity_id.startswith("light."):
            values = {"state": "on"} | values
        self.update_commanded(values, EventKind.CHANGE)
        self.report(values)

    def add_travel_state(self, values: dict[str, Any], current_state: str) -> dict[str, Any]:
        """`values`, with `opening` or `closing` as the state if they set a cover in `current_state` in motion."""
        has_travel = self.network.travel_time and self.entity_id.startswith(("cover.", "valve."))
        is_moving = has_travel and values.get("state") in TRAVEL_STATES and values["state"] != current_state
        return values | {"state": TRAVEL_STATES[values["state"]]} if is_moving else values

    def command(self, **values: Any) -> None:
        if self.commanded | values == self.commanded:
            self.network.recorder.add_event(EventKind.COMMAND, self.entity_id, self.commanded["state"])
        self.update_commanded(self.add_travel_state(values, self.commanded["state"]), EventKind.COMMAND)

        def deliver_report() -> None:
            self.network.pending_reports[self.entity_id] -= 1
            self.execute(values)

        if self.network.latency:
            self.network.pending_reports[self.entity_id] += 1
            self.network.schedule_report(self.entity_id, deliver_report)
        else:
            self.execute(values)

    def execute(self, values: dict[str, Any]) -> None:
        shown = self.add_travel_state(values, self.reported["state"])
        if shown != values and shown["state"] != self.reported["state"]:
            if self.travel_timer:
                self.travel_timer.cancel()
            loop = asyncio.get_running_loop()
            self.travel_timer = loop.call_later(self.network.travel_time, self.finish_travel, values["state"])
        elif shown == values and not self.network.pending_reports[self.entity_id]:
            self.update_commanded(values, EventKind.CHANGE)
        self.report(shown)

    def finish_travel(self, state: str) -> None:
        if self.commanded["state"] == TRAVEL_STATES[state]:
            self.update_commanded({"state": state}, EventKind.CHANGE)
        self.report({"state": state})


class DeviceNetwork:
    def __init__(self, timeline: Any, recorder: Recorder) -> None:
        self.recorder = recorder
        self.travel_time = float(timeline.get("travel", 0))
        self.latency = float(timeline.get("latency", 0))
        self.devices: dict[str, Device] = {}
        self.pending_reports: Counter[str] = Counter()
        self.report_queues: dict[str, list[Callable[[], None]]] = {}

    def get_device(self, entity_id: str) -> Device:
        if entity_id not in self.devices:
            self.devices[entity_id] = Device(entity_id, self)
            self.recorder.device_ids.add(entity_id)
        return self.devices[entity_id]

    def schedule_report(self, entity_id: str, deliver_report: Callable[[], None]) -> None:
        """A device reports in the order of its commands, even if the loop reorders its timers."""
        queue = self.report_queues.setdefault(entity_id, [])
        queue.append(deliver_report)
        asyncio.get_running_loop().call_later(self.latency, lambda: queue.pop(0)())
