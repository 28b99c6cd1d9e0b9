"""Stubs for the actions of the integrations that are not loaded."""

from collections.abc import Callable
from typing import Any

from homeassistant.core import HomeAssistant, ServiceCall, ServiceRegistry, SupportsResponse
from homeassistant.helpers import target as target_helper

from .configuration import LOADED_DOMAINS, to_list
from .devices import Device

STATES_BY_ACTION = {
    "turn_on": "on", "turn_off": "off", "open_valve": "open", "close_valve": "closed", "media_play": "playing",
    "play_media": "playing", "media_pause": "paused", "media_stop": "idle", "start": "cleaning",
    "return_to_base": "returning", "alarm_disarm": "disarmed", "alarm_trigger": "triggered",
    "alarm_arm_away": "armed_away", "alarm_arm_home": "armed_home", "alarm_arm_night": "armed_night",
    "alarm_arm_vacation": "armed_vacation",
}  # fmt: skip
ATTRIBUTES_BY_ACTION = {"select_source": "source", "volume_set": "volume_level", "set_humidity": "humidity"}
STUB_DEVICE_DOMAINS = {
    "media_player", "vacuum", "valve", "siren", "humidifier", "remote", "water_heater", "alarm_control_panel", "select",
    "number", "text",
}  # fmt: skip


class StubbingServiceRegistry(ServiceRegistry):
    """Registers a stub on the first call of an action outside the loaded domains."""

    def __init__(self, hass: HomeAssistant, devices: dict[str, Device]) -> None:
        super().__init__(hass)
        self.hass, self.devices = hass, devices

    def has_service(self, domain: str, service: str) -> bool:
        if domain not in (*LOADED_DOMAINS, "homeassistant") and not super().has_service(domain, service):
            self.async_register(domain, service, self.handle_call, supports_response=SupportsResponse.OPTIONAL)
        return super().has_service(domain, service)

    async def async_call(self, domain: str, service: str, service_data: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.has_service(domain, service)
        for selection in (service_data, kwargs.get("target")):
            self.add_placeholder_targets(domain, selection or {})
        return await super().async_call(domain, service, service_data, *args, **kwargs)

    def add_placeholder_targets(self, domain: str, selection: dict[str, Any]) -> None:
        """Without registries, kripke makes an entity such as `light.area_hall` for the target `area_id: hall`."""
        kinds = ("device", "area", "label", "floor")
        names = [f"{domain}.{kind}_{key}" for kind in kinds for key in to_list(selection.get(f"{kind}_id"))]
        if placeholders := [name for name in names if name in self.devices]:
            selection["entity_id"] = to_list(selection.get("entity_id")) + placeholders

    async def handle_call(self, call: ServiceCall) -> Any:
        if call.domain in STUB_DEVICE_DOMAINS:
            selected = target_helper.async_extract_referenced_entity_ids(
                self.hass, target_helper.TargetSelection(call.data)
            )
            for entity_id in sorted(selected.referenced | selected.indirectly_referenced):
                if entity_id in self.devices and entity_id.startswith(f"{call.domain}."):
                    command_device(self.devices[entity_id], call)
        return {} if call.return_response else None


def command_device(device: Device, call: ServiceCall) -> None:
    action = call.service
    if action == "toggle":
        action = "turn_on" if device.reported["state"] == "off" else "turn_off"
    if (state := call.data.get("option", call.data.get("value", STATES_BY_ACTION.get(action)))) is not None:
        device.command(state=str(state))
    elif (attribute := ATTRIBUTES_BY_ACTION.get(action)) in call.data:
        device.command(**{attribute: call.data[attribute]})


def register_restart_stubs(hass: HomeAssistant, request_restart: Callable[[], None]) -> None:
    async def restart(_: ServiceCall) -> None:
        request_restart()

    async def ignore_call(_: ServiceCall) -> None:
        pass

    hass.services.async_register("homeassistant", "restart", restart)
    for service in ("stop", "update_entity", "reload_config_entry", "reload_core_config", "reload_all", "check_config"):
        hass.services.async_register("homeassistant", service, ignore_call)
