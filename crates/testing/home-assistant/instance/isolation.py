"""Patches that keep Home Assistant off the network and off the disk, and that share its caches between instances."""

import datetime
import functools
import json
import socket
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, loader
from homeassistant.components.blueprint import models as blueprint_models
from homeassistant.helpers import automation as automation_helper
from homeassistant.helpers import device_registry, restore_state, storage, translation

from .configuration import HELPER_DOMAINS
from .stub_triggers import install_stub_triggers

# What a restart keeps, by storage key.
saved_stores: dict[str, Any] = {}

load_store = storage.Store._async_load_data
resolve_integration = loader.Integration.resolve_from_root
get_device_class = automation_helper.get_device_class_or_undefined
integration_arguments: dict[str, Any] = {}


class AnyDeviceClass:
    """Equal to every device class. Without a registry, an entity is taken to have the class that a trigger asks for."""

    def __eq__(self, _: object) -> bool:
        return True

    def __hash__(self) -> int:
        return 0


def refuse_network(*_: Any) -> None:
    raise OSError("network access is disabled in the comparison")


async def do_nothing(*_: Any, **__: Any) -> dict[str, Any]:
    return {}


async def write_store_to_memory(store: Any, data: Any) -> None:
    if store.key == "core.restore_state":
        # The next instance generates other registry ids, so it must find the states by entity id.
        items = json.loads(store._prepare_data(data)[1])["data"]
        saved_stores[store.key] = [item | {"entity_registry_id": None} for item in items]


async def load_store_from_memory(store: Any) -> Any:
    """Only registries and helpers are read from disk: the other files hold credentials and integrations."""
    if not store.key.endswith("_registry") and store.key not in HELPER_DOMAINS:
        return saved_stores.get(store.key)
    try:
        # Home Assistant would rename a damaged file.
        json.loads(Path(store.path).read_bytes())
    except OSError, ValueError:
        return None
    return await load_store(store)


def resolve_cached_integration(hass: Any, root_module: Any, domain: str) -> Any:
    if domain not in integration_arguments:
        found = resolve_integration(hass, root_module, domain)
        if found is None:
            return None
        integration_arguments[domain] = (found.pkg_path, found.file_path, found.manifest, found._top_level_files)
    return loader.Integration(hass, *integration_arguments[domain])


@functools.cache
def isolate_process() -> None:
    patches: list[tuple[Any, str, Any]] = [
        (socket.socket, "connect", refuse_network),
        (socket.socket, "bind", refuse_network),
        (storage.Store, "_async_write_data", write_store_to_memory),
        (storage.Store, "_async_load_data", load_store_from_memory),
        (storage.Store, "async_remove", do_nothing),
        # It removes the devices whose integrations are not loaded.
        (device_registry, "async_cleanup", lambda *_: None),
        (restore_state, "STATE_DUMP_INTERVAL", datetime.timedelta(days=365)),
        (blueprint_models.DomainBlueprints, "async_populate", do_nothing),
        (loader, "async_mount_config_dir", lambda _: None),
        (loader, "async_get_custom_components", do_nothing),
        (loader.Integration, "resolve_from_root", resolve_cached_integration),
        (translation, "async_load_integrations", do_nothing),
        (translation, "async_get_translations", do_nothing),
        (bootstrap, "async_get_system_info", do_nothing),
        (bootstrap, "_init_blocking_io_modules_in_executor", lambda: None),
        (automation_helper, "get_device_class_or_undefined", lambda *args: get_device_class(*args) or AnyDeviceClass()),
    ]
    for owner, name, replacement in patches:
        if not hasattr(owner, name):
            raise AttributeError(f"cannot patch {owner.__name__}.{name}: it does not exist in this Home Assistant")
        setattr(owner, name, replacement)
    install_stub_triggers()
