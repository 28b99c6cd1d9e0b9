"""Loads a configuration with Home Assistant's loader, and keeps the integrations that need no hardware."""

from pathlib import Path
from typing import Any

import annotatedyaml
from annotatedyaml import loader as yaml_loader
from homeassistant import config as config_util
from homeassistant.core import HomeAssistant
from homeassistant.util import yaml

HELPER_DOMAINS = [
    "input_boolean", "input_select", "input_number", "input_text", "input_datetime", "input_button", "counter", "timer",
]  # fmt: skip
PLATFORM_DOMAINS = ["binary_sensor", "sensor", "light", "switch", "fan", "cover", "lock", "climate"]
# The platforms that compute an entity from other entities.
COMPUTED_PLATFORMS = {"group", "tod", "switch", "threshold", "min_max"}
LOADED_DOMAINS = {*HELPER_DOMAINS, *PLATFORM_DOMAINS, "group", "template", "scene", "script", "automation", "zone"}


class PlaceholderSecrets(yaml.Secrets):
    def get(self, requester_path: str, secret: str) -> str:
        return f"secret_{secret}"


def include_if_present(loader: Any, node: Any) -> Any:
    """`!include`, with an empty mapping for a missing file. Published homes leave their private files out."""
    try:
        return yaml_loader._include_yaml(loader, node)
    except annotatedyaml.YAMLException as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return {}
        raise


yaml_loader.add_constructor("!include", include_if_present)
yaml_loader.add_constructor("!env_var", lambda _, node: f"secret_{node.value}")


def to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def name_secret_entities(node: Any, holds_entities: bool = False) -> Any:
    """Makes valid entity ids of the placeholders of secrets, so that validation does not disable their users."""
    if isinstance(node, dict):
        for key, value in node.items():
            node[key] = name_secret_entities(value, key in ("entity_id", "entities"))
    elif isinstance(node, list):
        node[:] = [name_secret_entities(item, holds_entities) for item in node]
    elif holds_entities and isinstance(node, str) and node.startswith("secret_"):
        return f"sensor.{node}"
    return node


def filter_domains(package: Any) -> dict[str, Any]:
    return {key: value or {} for key, value in (package or {}).items() if str(key).split(" ")[0] in LOADED_DOMAINS}


def read_packages(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The root configuration and its packages. `path` is a directory, a configuration or a list of automations."""
    root = yaml.load_yaml(path / "configuration.yaml" if path.is_dir() else path, PlaceholderSecrets(path))
    root = name_secret_entities(root if isinstance(root, dict) else {"automation": root})
    packages = (root.get("homeassistant") or {}).get("packages") or {}
    return filter_domains(root), {name: filter_domains(package) for name, package in packages.items()}


def read_sections(path: Path, domain: str) -> list[Any]:
    root, packages = read_packages(path)
    entries = [entry for package in (root, *packages.values()) for entry in package.items()]
    return [item for key, section in entries if key.split(" ")[0] == domain for item in to_list(section)]


def read_automations(path: Path) -> list[Any]:
    return [automation for item in read_sections(path, "automation") for automation in to_list(item)]


def read_scripts(path: Path) -> list[Any]:
    return [script for section in read_sections(path, "script") for script in section.values()]


async def load_configuration(hass: HomeAssistant, path: Path) -> dict[str, Any]:
    config, packages = read_packages(path)
    await config_util.merge_packages_config(hass, config, packages)
    for key, section in config.items():
        if key.split(" ")[0] in PLATFORM_DOMAINS:
            items = [item for item in to_list(section) if isinstance(item, dict)]
            config[key] = [item for item in items if item.get("platform") in COMPUTED_PLATFORMS]
    return config


def find_values(node: Any, key: str) -> list[Any]:
    """Every value under `key`, at any depth of `node`."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    own = [node[key]] if isinstance(node, dict) and key in node else []
    return own + [value for child in children for value in find_values(child, key)]


def declare_missing_helpers(config: dict[str, Any], timeline: Any) -> None:
    """Declares the helpers that `timeline` names and `config` lacks, such as those made in the UI."""
    for entity_id, initial in timeline["initial"].items():
        domain, _, name = entity_id.partition(".")
        if domain not in ("input_boolean", "input_number", "input_text", "input_select", "counter") or "[" in name:
            continue
        if any(key.split(" ")[0] == domain and name in section for key, section in config.items()):
            continue
        declaration: dict[str, Any] = {"min": -1e9, "max": 1e9} if domain == "input_number" else {}
        if domain == "input_select":
            states = [step["state"] for step in timeline["steps"] if step.get("entity") == entity_id]
            declaration["options"] = list(dict.fromkeys(map(str, [initial, *states, *find_values(config, "option")])))
        config.setdefault(domain, {})[name] = declaration
