"""The entity, device, area, floor and label registries of a home."""

import hashlib
from typing import Any

from .context import DEVICE_CLASSES, UNITS, Context

TIMESTAMPS = {"created_at": "2026-01-01T00:00:00+00:00", "modified_at": "2026-01-01T00:00:00+00:00"}
# An area keeps its id when it is renamed.
AREA_NAMES = {"kitchen": "Kitchen", "shed": "Workshop"}
FLOORS = ["ground", "upper"]
LABELS = ["night", "safety"]
EMPTY_ENTITY_KEYS = [
    "capabilities", "compat_name", "config_entry_id", "config_subentry_id", "device_class", "disabled_by", "icon", "name",
    "object_id_base", "original_icon", "original_name", "suggested_object_id", "translation_key", "previous_unique_id",
]  # fmt: skip
EMPTY_DEVICE_KEYS = [
    "configuration_url", "entry_type", "hw_version", "composite_device_id", "composite_primary_config_entry", "split_at",
    "manufacturer", "model", "model_id", "serial_number", "sw_version", "via_device_id",
]  # fmt: skip


def get_registry_id(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


class Registry:
    def __init__(self, context: Context, entity_ids: list[str]) -> None:
        self.context = context
        self.areas = [self.create_area(area_id) for area_id in AREA_NAMES]
        self.devices = [self.create_device(f"device {index}") for index in range(3)]
        self.child_device = self.create_device("child") | {"parent_device_id": self.devices[0]["id"]}
        self.entities = {entity_id: self.create_entity(entity_id) for entity_id in entity_ids}

    def pick_labels(self) -> list[str]:
        return [label for label in LABELS if self.context.chance(0.25)]

    def create_area(self, area_id: str) -> Any:
        empty = dict.fromkeys(["humidity_entity_id", "icon", "picture", "temperature_entity_id"])
        floor_id = self.context.pick(*FLOORS, None)
        names = {"id": area_id, "name": AREA_NAMES[area_id], "aliases": []}
        return names | {"floor_id": floor_id, "labels": self.pick_labels()} | empty | TIMESTAMPS

    def create_device(self, name: str) -> Any:
        return {
            "id": get_registry_id(name), "name": name, "area_id": self.context.pick(*AREA_NAMES, None),
            "labels": self.pick_labels(), "identifiers": [["demo", name]], "config_entry_id": "entry",
            "config_subentry_id": None, "disabled_by": None, "name_by_user": None,
        } | TIMESTAMPS  # fmt: skip

    def create_entity(self, entity_id: str) -> Any:
        context = self.context
        return {
            "entity_id": entity_id, "id": get_registry_id(entity_id), "platform": "demo", "unique_id": entity_id,
            "device_id": context.pick(*self.devices, self.child_device)["id"],
            "area_id": context.pick(*AREA_NAMES, None, None), "labels": self.pick_labels(),
            "hidden_by": "user" if context.chance(0.07) else None,
            "entity_category": "diagnostic" if context.chance(0.07) else None,
            "original_device_class": DEVICE_CLASSES.get(entity_id), "unit_of_measurement": UNITS.get(entity_id),
            "aliases": [], "aliases_v2": [None], "categories": {}, "has_entity_name": False, "options": {},
            "supported_features": 15 if entity_id.startswith("cover.") else 0,
        } | dict.fromkeys(EMPTY_ENTITY_KEYS) | TIMESTAMPS  # fmt: skip

    def add_unassigned_entities(self, entity_ids: list[str]) -> None:
        """Registers the entities that are not registered yet, outside every device, area and label."""
        for entity_id in entity_ids:
            self.entities.setdefault(
                entity_id, self.create_entity(entity_id) | {"device_id": None, "area_id": None, "labels": []}
            )

    def create_selector(self, entity_id: str) -> dict[str, Any]:
        """A target that usually includes `entity_id`, which must be registered."""
        entity, pick = self.entities[entity_id], self.context.pick
        device = next(device for device in [*self.devices, self.child_device] if device["id"] == entity["device_id"])
        area_id = entity["area_id"] or device["area_id"] or self.devices[0]["area_id"] or pick(*AREA_NAMES)
        area = next(area for area in self.areas if area["id"] == area_id)
        return pick(
            {"area_id": area_id},
            {"area_id": [area_id]},
            {"floor_id": area["floor_id"] or pick(*FLOORS)},
            {"label_id": pick(*(entity["labels"] + device["labels"] + area["labels"] or LABELS))},
            {"device_id": pick(device["id"], device.get("parent_device_id", device["id"]))},
            {"entity_id": entity["id"]},
        )

    def create_device_fields(self, entity_id: str) -> dict[str, Any]:
        entity = self.entities[entity_id]
        name = self.context.pick(entity["id"], entity_id)
        fields = {"device_id": entity["device_id"], "domain": entity_id.partition(".")[0], "entity_id": name}
        if self.context.has("invalid") and self.context.chance(0.3):
            fields[self.context.pick("device_id", "entity_id")] = get_registry_id("removed")
        return fields

    def create_files(self) -> dict[str, Any]:
        device_defaults = dict.fromkeys(EMPTY_DEVICE_KEYS) | {
            "connections": [], "has_composite_identifiers": False, "primary_config_entry": "entry",
        }  # fmt: skip
        devices = [device | device_defaults for device in self.devices]
        floors = [
            {"floor_id": name, "name": name.title(), "aliases": [], "icon": None, "level": None} for name in FLOORS
        ]
        labels = [
            {"label_id": name, "name": name.title(), "color": None, "description": None, "icon": None}
            for name in LABELS
        ]
        entities = {
            "entities": list(self.entities.values()),
            "deleted_entities": [],
            "settings": {"entity_id_parts": None},
        }
        stores = {
            "entity": (1, 24, entities),
            "device": (3, 4, {"devices": devices, "child_devices": [self.child_device], "deleted_devices": []}),
            "area": (1, 9, {"areas": self.areas}),
            "floor": (1, 3, {"floors": [floor | TIMESTAMPS for floor in floors]}),
            "label": (1, 2, {"labels": [label | TIMESTAMPS for label in labels]}),
        }
        return {
            f".storage/core.{kind}_registry": {
                "version": major,
                "minor_version": minor,
                "key": f"core.{kind}_registry",
                "data": data,
            }
            for kind, (major, minor, data) in stores.items()
        }
