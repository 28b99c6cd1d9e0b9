//! The registries in `.storage`, and the helpers that were made in the UI.

mod lookups;
mod storage;

use std::path::Path;

use kripke_source::{Sources, Span};
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use crate::effects::WriteScope;
use crate::entities::{HELPERS, object_of};
use crate::yaml::Node;
pub use lookups::Membership;
use storage::{Storage, json_to_node};

/// An entity, a device, an area, a floor or a label. A field that its registry lacks is empty.
#[derive(Default)]
pub struct Entry {
    /// For an entity, its entity id.
    pub id: String,
    pub name: Option<String>,
    aliases: Vec<String>,
    labels: Vec<String>,
    area_id: Option<String>,
    floor_id: Option<String>,
    pub device_id: Option<String>,
    parent_device_id: Option<String>,
    composite_device_id: Option<String>,
    pub platform: String,
    pub config_entry_id: Option<String>,
    pub device_class: Option<String>,
    pub unit: Option<String>,
    /// For an entity of `switch_as_x`, its switch and whether it inverts the state.
    pub wrapped_switch: Option<(String, bool)>,
    pub is_disabled: bool,
    is_hidden: bool,
    /// Whether it has an `entity_category`.
    is_secondary: bool,
}

/// A helper that is stored as a config entry.
pub struct ConfigEntry {
    pub id: String,
    pub domain: String,
    pub options: Node,
}

/// A registry is `None` if its file is missing or damaged.
#[derive(Default)]
pub struct Registry {
    entities: Option<Vec<Entry>>,
    devices: Option<Vec<Entry>>,
    areas: Option<Vec<Entry>>,
    floors: Option<Vec<Entry>>,
    labels: Option<Vec<Entry>>,
    /// Indices into `entities` by entity id, by registry id, and by `domain:platform:unique_id`.
    entity_indices: FxHashMap<String, usize>,
    /// By entity id.
    pub helpers: Vec<(String, Node)>,
    pub config_entries: Vec<ConfigEntry>,
    pub zones: Vec<Node>,
    /// `latitude`, `longitude`, `radius`, `time_zone` and `unit_system_v2`, as set in the UI.
    pub location: Option<Node>,
    /// Each damaged file's description, with what may be written because the file was not read.
    pub damaged_files: Vec<(String, Vec<WriteScope>)>,
}

impl Entry {
    fn from_json(json: &Json, id_key: &str) -> Self {
        let get_text = |key: &str| json[key].as_str().map(str::to_owned);
        let get_texts = |key: &str| {
            json[key].as_array().into_iter().flatten().filter_map(Json::as_str).map(str::to_owned).collect()
        };
        let (wrapper, options) = (&json["options"]["switch_as_x"], &json["options"]["sensor"]);
        Self {
            id: get_text(id_key).unwrap_or_default(),
            name: get_text("name_by_user").or_else(|| get_text("name")),
            aliases: get_texts("aliases"),
            labels: get_texts("labels"),
            area_id: get_text("area_id"),
            floor_id: get_text("floor_id"),
            device_id: get_text("device_id"),
            parent_device_id: get_text("parent_device_id"),
            composite_device_id: get_text("composite_device_id"),
            platform: get_text("platform").unwrap_or_default(),
            config_entry_id: get_text("config_entry_id"),
            device_class: get_text("device_class")
                .or_else(|| get_text("original_device_class"))
                // A null is known to be no class. A missing key says nothing.
                .or_else(|| json.get("original_device_class").map(|_| String::new())),
            unit: options["unit_of_measurement"]
                .as_str()
                .map(str::to_owned)
                .or_else(|| get_text("unit_of_measurement")),
            wrapped_switch: wrapper["entity_id"].as_str().map(|switch| (switch.to_owned(), wrapper["invert"] == true)),
            is_disabled: !json["disabled_by"].is_null(),
            is_hidden: !json["hidden_by"].is_null(),
            is_secondary: !json["entity_category"].is_null(),
        }
    }
}

impl Registry {
    pub fn read(sources: &mut Sources, directory: &Path, span: Span) -> Self {
        let mut storage = Storage { sources, directory: directory.join(".storage"), damaged_files: Vec::new() };
        let mut registry = Self::default();
        let entities = storage.read_list("core.entity_registry", &["entities"], &[WriteScope::Everything]);
        for (index, json) in entities.iter().flatten().enumerate() {
            let [name, id, platform, unique_id] =
                ["entity_id", "id", "platform", "unique_id"].map(|key| json[key].as_str().unwrap_or_default());
            let qualified_id = format!("{}:{platform}:{unique_id}", crate::entities::domain_of(name));
            registry.entity_indices.extend([name.to_owned(), id.to_owned(), qualified_id].map(|key| (key, index)));
        }
        let to_entries = |items: Option<Vec<Json>>, id_key: &str| {
            items.map(|items| items.iter().map(|json| Entry::from_json(json, id_key)).collect())
        };
        registry.entities = to_entries(entities, "entity_id");
        // Without one of these, each lookup that needs it is unknown.
        registry.devices =
            to_entries(storage.read_list("core.device_registry", &["devices", "child_devices"], &[]), "id");
        registry.areas = to_entries(storage.read_list("core.area_registry", &["areas"], &[]), "id");
        registry.floors = to_entries(storage.read_list("core.floor_registry", &["floors"], &[]), "floor_id");
        registry.labels = to_entries(storage.read_list("core.label_registry", &["labels"], &[]), "label_id");
        for domain in HELPERS {
            for item in storage.read_list(domain, &["items"], &[WriteScope::Domain(domain.to_owned())]).iter().flatten()
            {
                let Some(id) = item["id"].as_str() else { continue };
                let object_id = registry.find_by_unique_id(domain, domain, id).map_or(id, object_of);
                registry.helpers.push((format!("{domain}.{object_id}"), json_to_node(item, span)));
            }
        }
        let zones = storage.read_list("zone", &["items"], &[]);
        registry.zones = zones.iter().flatten().map(|zone| json_to_node(zone, span)).collect();
        registry.config_entries = storage.read_config_entries(span);
        registry.location = storage.read_location(span);
        registry.damaged_files = storage.damaged_files;
        registry
    }

    pub fn has_entities(&self) -> bool {
        self.entities.is_some()
    }

    /// Whether the device registry was read, and has no such device.
    pub fn lacks_device(&self, id: &str) -> bool {
        let has_id = |device: &Entry| device.id == id || device.composite_device_id.as_deref() == Some(id);
        self.devices.as_ref().is_some_and(|devices| !devices.iter().any(has_id))
    }

    pub fn is_disabled(&self, entity_id: &str) -> bool {
        self.find_entity(entity_id).is_some_and(|entity| entity.is_disabled)
    }

    /// The entities that are not disabled.
    pub fn enabled_entities(&self) -> impl Iterator<Item = &Entry> {
        self.entities.iter().flatten().filter(|entity| !entity.is_disabled)
    }

    /// `key` is an entity id, or the registry's own id of an entity.
    pub fn find_entity(&self, key: &str) -> Option<&Entry> {
        self.entities.as_ref()?.get(*self.entity_indices.get(key)?)
    }

    /// Returns the entity id.
    pub fn find_by_unique_id(&self, domain: &str, platform: &str, unique_id: &str) -> Option<&str> {
        Some(&self.find_entity(&format!("{domain}:{platform}:{unique_id}"))?.id)
    }
}
