"""Runs a timeline in Home Assistant."""

import asyncio
import contextlib
import datetime
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

import probatio
from homeassistant.core import HassJob, HomeAssistant, callback, valid_entity_id
from homeassistant.exceptions import HomeAssistantError

import clock

from . import boot
from .configuration import HELPER_DOMAINS, declare_missing_helpers, load_configuration
from .devices import DeviceNetwork
from .isolation import saved_stores
from .ordering import set_order
from .recorder import Recorder
from .recording import EventKind, Recording
from .stub_services import register_restart_stubs
from .sun import set_sun_times, track_sun

# The initial states are set this many seconds before the timeline starts, so that every `for:` condition is met.
INITIAL_STATE_AGE = 30 * 86400
# Automations are attached this many seconds before it starts.
SETUP_TIME = 0.5
# Each step is this many seconds later than the one before, so that it follows the timers that are due at its time.
STEP_LATENESS = 1.5e-4
# The run goes on this many seconds after `until`, for the timers that are due exactly then.
END_MARGIN = 0.02


def split_name(name: str) -> tuple[str, str]:
    """The entity id and the attribute of `entity_id[attribute]`. A bare entity id has the key "state"."""
    entity_id, _, attribute = name.removesuffix("]").partition("[")
    return entity_id, attribute or "state"


def nest_event_data(flat_data: dict[str, Any]) -> dict[str, Any]:
    """Turns keys such as `a.b` into nested mappings. A mapping replaces a scalar at the same path."""
    data: dict[str, Any] = {}
    for path, value in sorted(flat_data.items()):
        *parent_keys, key = path.split(".")
        parent = data
        for parent_key in parent_keys:
            if not isinstance(parent.get(parent_key), dict):
                parent[parent_key] = {}
            parent = parent[parent_key]
        parent[key] = value
    return data


def get_helper_action(entity_id: str, value: Any) -> tuple[str, dict[str, Any]]:
    match entity_id.split(".")[0]:
        case "input_boolean" | "automation":
            return f"turn_{value}", {}
        case "input_select":
            return "select_option", {"option": value}
        case "timer":
            return {"active": "start", "paused": "pause"}.get(value, "cancel"), {}
        case "input_button":
            return "press", {}
        case "input_datetime":
            return "set_datetime", {"datetime" if " " in str(value) else "time" if ":" in str(value) else "date": value}
    return "set_value", {"value": value}


class TimelineRunner:
    hass: HomeAssistant

    def __init__(self, path: Path, timeline: Any, computed_ids: Collection[str]) -> None:
        self.path, self.timeline, self.computed_ids = path, timeline, computed_ids
        self.config_directory = (path if path.is_dir() else path.parent).resolve()
        self.loop = cast(clock.VirtualLoop, asyncio.get_running_loop())
        self.recorder = Recorder(INITIAL_STATE_AGE)
        self.network = DeviceNetwork(timeline, self.recorder)
        self.restart_task: asyncio.Task[None] | None = None
        self.loop.on_idle = self.on_idle
        logging.getLogger().handlers = [self.recorder]

    def on_idle(self, seconds: float) -> None:
        if not self.network.pending_reports.total():
            self.recorder.add_idle_period(seconds)

    async def set_up_entities(self) -> dict[str, Any]:
        """Creates an instance with everything but scripts and automations, and returns its configuration."""
        self.hass = hass = await boot.create_instance(self.config_directory, self.network.devices)
        self.recorder.subscribe(hass)
        config = await load_configuration(hass, self.path)
        if not (self.config_directory / ".storage").is_dir():
            declare_missing_helpers(config, self.timeline)
        names = [*self.timeline["initial"], *(step["entity"] for step in self.timeline["steps"] if "entity" in step)]
        # kripke also lists inputs of its own, such as the value of a template that it does not model.
        entity_ids = list(filter(valid_entity_id, dict.fromkeys(split_name(name)[0] for name in names)))
        await boot.set_up_domains(hass, config, boot.select_entity_domains(config, entity_ids, self.config_directory))
        register_restart_stubs(hass, self.request_restart)
        await hass.async_block_till_done()
        for entity_id in entity_ids:
            entity = boot.find_entity(hass, entity_id)
            is_delayed = getattr(entity, "_delay_on", None) or getattr(entity, "_delay_off", None)
            is_helper = entity_id.split(".")[0] in ("automation", "script", "sun", *(HELPER_DOMAINS if entity else ()))
            if is_helper or is_delayed or entity_id in self.computed_ids:
                continue
            # The timeline gives the values of an entity that kripke does not compute.
            if entity:
                await entity.async_remove(force_remove=True)
            await boot.add_device_entity(hass, self.network, entity_id)
        track_sun(hass)
        return config

    async def set_value(self, name: str, value: Any) -> None:
        entity_id, key = split_name(name)
        state = self.hass.states.get(entity_id)
        if entity_id in self.network.devices:
            self.network.devices[entity_id].set_externally({key: value})
        elif state and key != "state" and state.domain == "sun":
            self.hass.states.async_set(entity_id, state.state, {**state.attributes, key: value})
        elif state and key == "state" and state.domain in (*HELPER_DOMAINS, "automation"):
            # `active` restarts an active timer.
            if state.state == value and (state.domain, value) != ("timer", "active"):
                return
            action, data = get_helper_action(entity_id, value)
            # A value outside the helper's limits is refused, as it would be in the UI.
            with contextlib.suppress(HomeAssistantError, probatio.Invalid, ValueError):
                await self.hass.services.async_call(state.domain, action, {"entity_id": entity_id} | data, True)

    def request_restart(self) -> None:
        if self.restart_task is None or self.restart_task.done():
            self.restart_task = self.loop.create_task(self.restart())

    async def restart(self) -> None:
        await self.hass.async_stop()
        self.recorder.is_enabled = False
        for device in self.network.devices.values():
            device.write_state = lambda: None
        # The old instance's entities and triggers keep their timers.
        for component in ("automation", "timer"):
            for entity in list(getattr(self.hass.data[boot.DATA_INSTANCES].get(component), "entities", [])):
                await entity.async_remove(force_remove=True)
        self.hass.bus._listeners.clear()
        config = await self.set_up_entities()
        await boot.set_up_domains(self.hass, config, ["script", "automation"])
        self.hass.async_add_startup_job(HassJob(callback(lambda: self.recorder.resume())))
        await self.hass.async_start()

    async def apply_step(self, step: Any) -> None:
        if max(self.network.pending_reports.values(), default=0) >= 2:
            self.recorder.add_event(EventKind.OVERLOAD)
        data = nest_event_data(step.get("data", {}))
        state = self.hass.states.get(step.get("entity", ""))
        if state and state.state == step.get("state"):
            # It stands for an update that changes only attributes.
            self.hass.states.async_set(state.entity_id, state.state, state.attributes, force_update=True)
        elif "entity" in step:
            await self.set_value(step["entity"], step.get("state"))
        elif step.get("restart") and step["t"] == 0:
            self.hass.bus.async_fire("homeassistant_started")
        elif step.get("restart"):
            self.request_restart()
        elif step["event"].startswith("script.") and self.hass.states.get(step["event"]):
            await self.hass.services.async_call("script", "turn_on", {"entity_id": step["event"], "variables": data})
        else:
            self.hass.bus.async_fire(step["event"][:64], data)

    async def sleep_until(self, time: float) -> None:
        await asyncio.sleep(max(time - self.recorder.get_time(), 1e-6))

    async def apply_steps(self) -> None:
        for index, step in enumerate(self.timeline["steps"], start=1):
            await self.sleep_until(step["t"] + index * STEP_LATENESS)
            if self.restart_task:
                await self.restart_task
            await self.apply_step(step)
        await self.sleep_until(self.timeline["until"] + END_MARGIN)

    async def run(self, order_seed: int | None) -> Recording:
        set_order(self.loop, order_seed)
        config = await self.set_up_entities()
        for name, value in self.timeline["initial"].items():
            await self.set_value(name, value)
        await self.hass.async_start()
        # A jump, so that nothing periodic runs in between.
        self.loop.advance_time(-self.recorder.get_time() - SETUP_TIME)
        await self.sleep_until(-SETUP_TIME / 2)
        await boot.set_up_domains(self.hass, config, ["script", "automation"])
        await self.sleep_until(-clock.MAX_TIMER_JITTER - 1e-3)
        self.recorder.resume()
        driver = self.loop.create_task(self.apply_steps())
        await asyncio.wait([driver, self.recorder.divergence], return_when=asyncio.FIRST_COMPLETED)
        if driver.done():
            driver.result()
        recording, self.recorder.recording = self.recorder.recording, Recording()
        recording.end_time = self.recorder.get_time()
        self.recorder.is_enabled = False
        # Nothing reacts while the loop cancels the remaining tasks.
        self.hass.bus._listeners.clear()
        return recording


def run_timeline(
    path: Path, timeline: Any, computed_ids: Collection[str] = (), order_seed: int | None = None
) -> Recording:
    """Runs the home at `path`, which is not modified.

    An entity in the timeline's `initial` is a fake device, unless it is a helper or is listed in `computed_ids`.
    `order_seed` permutes what Home Assistant leaves unordered.
    """

    async def run() -> Recording:
        return await TimelineRunner(path, timeline, computed_ids).run(order_seed)

    saved_stores.clear()
    set_sun_times(timeline)
    start = datetime.datetime.fromisoformat(timeline["start"]) - datetime.timedelta(seconds=INITIAL_STATE_AGE)
    return clock.run(run(), start)
