"""Stubs for the triggers, conditions and device actions that need hardware, a server or a missing registry."""

import hashlib
import re
from types import SimpleNamespace
from typing import Any

import probatio
from homeassistant.components.device_automation import action as device_action
from homeassistant.components.homeassistant.triggers import numeric_state, state
from homeassistant.core import Event, HassJob, HomeAssistant, callback
from homeassistant.helpers import condition, trigger
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import device_registry as dr

from .configuration import PLATFORM_DOMAINS

EVENT_PLATFORMS = {"mqtt", "webhook", "tag", "calendar", "conversation", "persistent_notification", "geo_location"}
# The keys of a trigger that do not filter its events.
NON_FILTER_KEYS = {
    "platform", "trigger", "id", "alias", "enabled", "variables", "for", "metadata", "qos", "allowed_methods",
    "local_only", "value_template", "options", "encoding", "note",
}  # fmt: skip
INACTIVE_PREFIXES = ("off", "turned_off", "locked", "closed", "bat_normal", "not_", "no_")

get_trigger_platform = trigger._async_get_trigger_platform
validate_condition = condition.async_validate_condition_config
validate_device_action = device_action.async_validate_action_config


def is_registered(hass: HomeAssistant, config: Any) -> bool:
    """Whether Home Assistant can resolve `config` itself: that needs registries, and no integration of a device."""
    return bool(dr.async_get(hass).devices) and config.get("domain") in PLATFORM_DOMAINS


def get_entity_id(config: Any) -> str:
    """kripke's name for the entity of a device trigger, condition or action."""
    name = config.get("entity_id") or f"device_{config['device_id']}"
    return name if "." in name else f"{config['domain']}.{name}"


def translate_device_test(config: Any, state_key: str) -> tuple[str, dict[str, Any]]:
    """The kind and the options of the `state` or `numeric_state` test that a device trigger or condition stands for."""
    common_keys = ("id", "alias", "enabled", "variables", "for", "above", "below")
    options = {"entity_id": get_entity_id(config)} | {key: config[key] for key in common_keys if key in config}
    if "above" in config or "below" in config:
        return "numeric_state", options
    kind = config["type"].removeprefix("is_")
    if kind != "changed_states" and config["domain"] in ("binary_sensor", "light", "switch", "fan"):
        kind = "off" if kind.startswith(INACTIVE_PREFIXES) and kind != "not_locked" else "on"
    return "state", options | {state_key: {"opened": "open", "changed_states": None}.get(kind, kind)}


def matches_filter(key: str, expected: Any, actual: Any) -> bool:
    if key == "topic":
        pattern = re.escape(str(expected)).replace(r"\+", "[^/]*").replace(r"/\#", "(/.*)?")
        return re.fullmatch(pattern, str(actual)) is not None
    hidden_id = f"hidden-{hashlib.sha256(str(expected).encode()).hexdigest()[:8]}" if key == "webhook_id" else None
    return str(actual) in (str(expected), hidden_id) or (isinstance(expected, list) and actual in expected)


async def attach_event_trigger(hass: HomeAssistant, config: Any, action: Any, info: Any) -> Any:
    """Listens for an event named after the platform, whose data become the fields of `trigger`."""
    filters = {key: value for key, value in config.items() if key not in NON_FILTER_KEYS}

    @callback
    def on_event(event: Event[Any]) -> None:
        if all(matches_filter(key, value, event.data.get(key)) for key, value in filters.items()):
            fields = {**info["trigger_data"], "platform": config["platform"], **event.data}
            hass.async_run_hass_job(HassJob(action), {"trigger": fields}, event.context)

    return hass.bus.async_listen(config["platform"], on_event)


async def validate_event_trigger(_: HomeAssistant, config: Any) -> Any:
    return config | ({"variables": cv.SCRIPT_VARIABLES_SCHEMA(config["variables"])} if "variables" in config else {})


async def validate_device_trigger(hass: HomeAssistant, config: Any) -> Any:
    if is_registered(hass, config):
        return await (await get_trigger_platform(hass, "device"))[1].async_validate_trigger_config(hass, config)
    if "entity_id" not in config or config["domain"] == "button":
        return await validate_event_trigger(hass, config)
    kind, options = translate_device_test(config, "to")
    platform = state if kind == "state" else numeric_state
    return await platform.async_validate_trigger_config(hass, {"platform": kind} | options)


async def attach_device_trigger(hass: HomeAssistant, config: Any, action: Any, info: Any) -> Any:
    if is_registered(hass, config):
        return await (await get_trigger_platform(hass, "device"))[1].async_attach_trigger(hass, config, action, info)
    return await attach_event_trigger(hass, config, action, info)


async def get_stub_trigger_platform(hass: HomeAssistant, key: str) -> tuple[str, Any]:
    if key == "device":
        validate, attach = validate_device_trigger, attach_device_trigger
    elif key in EVENT_PLATFORMS:
        validate, attach = validate_event_trigger, attach_event_trigger
    else:
        return await get_trigger_platform(hass, key)
    return key, SimpleNamespace(async_validate_trigger_config=validate, async_attach_trigger=attach)


async def validate_stub_condition(hass: HomeAssistant, config: Any) -> Any:
    if isinstance(config, dict) and config["condition"] == "device" and not is_registered(hass, config):
        kind, options = translate_device_test(config, "state")
        config = cv.CONDITION_SCHEMA({"condition": kind} | options)
    return await validate_condition(hass, config)


async def validate_stub_device_action(hass: HomeAssistant, config: Any) -> Any:
    if is_registered(hass, config):
        return await validate_device_action(hass, config)
    config = cv.DEVICE_ACTION_SCHEMA(config)
    if config["domain"] in PLATFORM_DOMAINS and "type" not in config:
        raise probatio.Invalid("required key 'type' not provided")
    verb = {"open": "open_cover", "close": "close_cover"} if config["domain"] == "cover" else {}
    action = f"{config['domain']}.{verb.get(config.get('type'), config.get('type', 'call'))}"
    options = {key: config[key] for key in ("enabled", "continue_on_error") if key in config}
    return {"action": action, "data": {"entity_id": get_entity_id(config)}} | options


def install_stub_triggers() -> None:
    trigger._async_get_trigger_platform = get_stub_trigger_platform
    condition.async_validate_condition_config = validate_stub_condition
    device_action.async_validate_action_config = validate_stub_device_action
