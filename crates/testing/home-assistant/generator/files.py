"""Writes a generated home to a directory."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .context import GeneratedHome


@dataclass(frozen=True)
class Tagged:
    """A YAML scalar with a tag, such as `!include`."""

    tag: str
    value: str


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, _: Any) -> bool:
        return True


Dumper.add_representer(Tagged, lambda dumper, node: dumper.represent_scalar(node.tag, node.value))


def format_yaml(tree: Any) -> str:
    return yaml.dump(tree, Dumper=Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=200)


def write_properties(home: GeneratedHome, directory: Path) -> None:
    (directory / "home.rules").write_text("".join(f"{claim.format()}\n" for claim in home.properties))


def write_home(home: GeneratedHome, directory: Path) -> None:
    for name, tree in home.files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(format_yaml(tree) if path.suffix == ".yaml" else json.dumps(tree))
    write_properties(home, directory)
