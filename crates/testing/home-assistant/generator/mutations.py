"""Mutations of a configuration tree: the mistakes that make Home Assistant reject an automation, and near misses."""

import copy
import random
from collections.abc import Iterator
from typing import Any

ODD_VALUES: list[Any] = [
    None, True, False, 0, 3, -1, 2.5, 70, "", "on", "abc", "3", "25:00", "1:2", "10:00:00", "-00:01:00", "sunset", "all",
    "none", "Light.Hall", "light.a, light.b", "light", "sensor.x", "input_number.x", "input_datetime.x", "/5", "*", "mon",
    "{{ 1 }}", "{{ 1", "{% if x %}", "{{ x | }}", "{{ x | no_such_filter }}", [], {}, ["on"], [3], [None], [[]], [{}],
    {"minutes": 1}, {"minute": 1}, {"seconds": "{{ 1 }}"}, {"hours": -1}, {"entity_id": "light.a"},
]  # fmt: skip
ODD_KEYS = [
    "alias", "enabled", "id", "for", "to", "from", "not_to", "not_from", "above", "below", "attribute", "state", "entity_id",
    "data", "target", "delay", "timeout", "condition", "conditions", "trigger", "platform", "action", "service", "event",
    "sequence", "variables", "continue_on_error", "mode", "max", "metadata", "options", "description", "note", "count",
    "while", "after", "weekday", "match", "value_template", "response_variable", "default", "else", "exclude", "at",
]  # fmt: skip
# The contents of these keys are free, so a change there makes another valid home, which may loop.
FREE_KEYS = {"data", "variables", "trigger_variables", "event_data"}


def walk(node: Any, skipped_keys: set[str]) -> Iterator[tuple[Any, Any]]:
    """Yields each container below `node` with one of its keys or indexes."""
    keys = node.keys() if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    for key in keys:
        yield node, key
        if key not in skipped_keys:
            yield from walk(node[key], skipped_keys)


def misspell(generator: random.Random, word: str) -> str:
    return generator.choice([f"{word}s", word[:-1], word.title(), word.replace("_", "-") + "x"])


def unquote(value: Any) -> Any:
    """What YAML makes of `value` without its quotes."""
    if value in ("on", "off"):
        return value == "on"
    if isinstance(value, str) and value.replace(":", "").isdigit() and not value.startswith("0"):
        return sum(int(part) * 60**power for power, part in enumerate(reversed(value.split(":"))))
    return value


def mutate(generator: random.Random, tree: Any, preserves_meaning: bool = False) -> Any:
    """A copy of `tree` with one change. With `preserves_meaning`, a copy that stays valid does the same as `tree`."""
    tree = copy.deepcopy(tree)
    positions = list(walk(tree, FREE_KEYS if preserves_meaning else set()))
    quoted = [(node, key) for node, key in positions if unquote(node[key]) is not node[key] and key != "delay"]
    node, key = generator.choice([position for position in positions if isinstance(position[0], dict)])
    match generator.randrange(3 if preserves_meaning else 12):
        case 0 if quoted:
            node, key = generator.choice(quoted)
            node[key] = unquote(node[key])
        case 0 | 1:
            node[misspell(generator, str(key))] = node.pop(key)
        case 2:
            node[generator.choice(["comment", "name", "note", "alias"])] = "text"
        case 3:
            del node[key]
        case 4 | 5:
            node[generator.choice(ODD_KEYS)] = copy.deepcopy(generator.choice(ODD_VALUES))
        case 6:
            node[key] = node[key][0] if isinstance(node[key], list) and node[key] else [node[key]]
        case 7 if isinstance(node[key], str) and node[key]:
            index = generator.randrange(len(node[key]))
            node[key] = node[key][:index] + node[key][index + 1 :]
        case _:
            node, key = generator.choice(positions)
            node[key] = copy.deepcopy(generator.choice(ODD_VALUES))
    return tree
