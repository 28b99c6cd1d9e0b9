"""Sets up one instance of Home Assistant on a configuration."""

import functools
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, config_entries, loader
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity_component import DATA_INSTANCES
from homeassistant.setup import async_setup_component

from .configuration import HELPER_DOMAINS, PLATFORM_DOMAINS
from .devices import Device, DeviceNetwork
from .entities import ENTITY_CLASSES
from .isolation import isolate_process
from .stub_services import StubbingServiceRegistry


async def create_instance(config_directory: Path, devices: dict[str, Device]) -> HomeAssistant:
    """An instance with its registries loaded and no integration."""
    isolate_process()
    hass = HomeAssistant(str(config_directory))
    hass.services = StubbingServiceRegistry(hass, devices)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    await hass.config.async_set_time_zone("UTC")
    return hass


async def set_up_domains(hass: HomeAssistant, config: dict[str, Any], domains: list[str]) -> None:
    for domain in domains:
        await async_setup_component(hass, domain, config)


def select_entity_domains(config: dict[str, Any], entity_ids: list[str], directory: Path) -> list[str]:
    """The domains to set up before scripts and automations. One that the home does not mention only costs time."""
    text = repr([config, entity_ids, [path.read_text() for path in directory.glob("blueprints/**/*.yaml")]])
    domains = [*HELPER_DOMAINS, "zone", *PLATFORM_DOMAINS, "group", "scene"]
    has_templates = any(key.split(" ")[0] == "template" for key in config)
    mentioned = [domain for domain in domains if f"{domain}." in text or f"'{domain}'" in text]
    return ["homeassistant", *mentioned, *["template"] * has_templates]


def find_entity(hass: HomeAssistant, entity_id: str) -> Any:
    component = hass.data.get(DATA_INSTANCES, {}).get(entity_id.split(".")[0])
    return component and component.get_entity(entity_id)


def write_plain_state(hass: HomeAssistant, device: Device) -> None:
    """Writes the state of an entity whose platform is not loaded, with the attributes that the platform would add."""
    attributes = {key: value for key, value in device.reported.items() if key != "state"}
    state = str(device.reported["state"])
    if entry := er.async_get(hass).async_get(device.entity_id):
        registered = {
            "device_class": entry.device_class or entry.original_device_class,
            "unit_of_measurement": entry.unit_of_measurement,
        }
        attributes |= {key: value for key, value in registered.items() if value}
    if device.entity_id.startswith(("person.", "device_tracker.")) and state != "unavailable":
        zones = [zone.entity_id for zone in hass.states.async_all("zone") if state in (zone.object_id, zone.name)]
        attributes |= {"in_zones": zones, "source_type": "gps"}
    hass.states.async_set(device.entity_id, state, attributes)


async def add_device_entity(hass: HomeAssistant, network: DeviceNetwork, entity_id: str) -> None:
    device, domain = network.get_device(entity_id), entity_id.split(".")[0]
    if domain not in ENTITY_CLASSES:
        device.write_state = functools.partial(write_plain_state, hass, device)
        return device.write_state()
    # `async_add_entities` would replace the registry entry's device, which belongs to an integration that is absent.
    entity, platform = ENTITY_CLASSES[domain](device), hass.data[DATA_INSTANCES][domain]._platforms[domain]
    entity.add_to_platform_start(hass, platform, None)
    if entry := er.async_get(hass).async_get(entity_id):
        entity._attr_device_class = entry.device_class or entry.original_device_class
    platform.entities[entity_id] = platform.domain_entities[entity_id] = entity
    platform.domain_platform_entities[entity_id] = entity
    await entity.add_to_platform_finish()
