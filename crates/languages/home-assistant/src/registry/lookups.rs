//! The entities of devices, areas, floors and labels. Each result is `None` if it needs a registry that was not read.

use kripke_home::Value;

use super::{Entry, Registry};

/// Which entities a device, an area, a floor or a label stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    /// Neither hidden ones, nor those for configuration and diagnostics.
    Primary,
    Visible,
    All,
}

fn find_by_id<'e>(entries: &'e [Entry], id: &str) -> Option<&'e Entry> {
    entries.iter().find(|entry| entry.id == id)
}

/// A name takes precedence over an alias. Case and spaces do not count.
fn find_by_name<'e>(entries: &'e [Entry], name: &str) -> Option<&'e Entry> {
    let normalize_name = |name: &str| name.to_lowercase().replace(' ', "");
    let normalized_name = normalize_name(name);
    let is_match = |candidate: &String| normalize_name(candidate) == normalized_name;
    let named_entry = entries.iter().find(|entry| entry.name.iter().any(is_match));
    named_entry.or_else(|| entries.iter().find(|entry| entry.aliases.iter().any(is_match)))
}

fn is_some_text(field: &Option<String>, text: &str) -> bool {
    field.as_deref() == Some(text)
}

fn list_ids<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Value {
    Value::List(entries.into_iter().map(|entry| Value::text(&entry.id)).collect())
}

fn text_or_none(text: Option<&str>) -> Value {
    text.map_or(Value::None, Value::text)
}

impl Registry {
    /// A missing device registry is empty if no entity refers to a device.
    fn get_devices(&self) -> Option<&[Entry]> {
        let is_unused = || self.enabled_entities().all(|entity| entity.device_id.is_none());
        self.devices.as_deref().or_else(|| is_unused().then_some(&[]))
    }

    fn get_areas(&self) -> Option<&[Entry]> {
        let is_unused = self.enabled_entities().chain(self.get_devices()?).all(|entry| entry.area_id.is_none());
        self.areas.as_deref().or(is_unused.then_some(&[]))
    }

    /// A child device inherits its parent's area.
    fn get_device_area<'e>(&'e self, device: &'e Entry) -> Option<&'e str> {
        let get_parent = || find_by_id(self.devices.as_ref()?, device.parent_device_id.as_ref()?);
        device.area_id.as_deref().or_else(|| get_parent()?.area_id.as_deref())
    }

    fn list_area_devices(&self, area_id: &str) -> Option<Vec<&Entry>> {
        Some(self.get_devices()?.iter().filter(|device| self.get_device_area(device) == Some(area_id)).collect())
    }

    fn list_device_entities<'e>(&'e self, device_id: &str) -> impl Iterator<Item = &'e Entry> {
        self.enabled_entities().filter(move |entity| is_some_text(&entity.device_id, device_id))
    }

    fn list_area_entities(&self, area_id: &str) -> Option<Vec<&Entry>> {
        let own_entities = self.entities.as_ref()?.iter().filter(|entity| is_some_text(&entity.area_id, area_id));
        let devices = self.list_area_devices(area_id)?;
        let device_entities = devices.iter().flat_map(|device| self.list_device_entities(&device.id));
        Some(own_entities.chain(device_entities.filter(|entity| entity.area_id.is_none())).collect())
    }

    fn list_floor_areas(&self, floor_id: &str) -> Option<Vec<&Entry>> {
        Some(self.get_areas()?.iter().filter(|area| is_some_text(&area.floor_id, floor_id)).collect())
    }

    fn list_entities_in_areas<'e>(&self, areas: impl IntoIterator<Item = &'e Entry>) -> Option<Vec<&Entry>> {
        Some(areas.into_iter().map(|area| self.list_area_entities(&area.id)).collect::<Option<Vec<_>>>()?.concat())
    }

    /// Includes the devices into which a composite device was split, and child devices.
    fn list_device_tree_entities(&self, device_id: &str) -> Option<Vec<&Entry>> {
        let devices = self.get_devices()?;
        let mut device_ids = vec![device_id];
        let parts = devices.iter().filter(|device| is_some_text(&device.composite_device_id, device_id));
        device_ids.extend(parts.map(|device| device.id.as_str()));
        let is_child = |device: &&Entry| device.parent_device_id.as_deref().is_some_and(|id| device_ids.contains(&id));
        let child_ids: Vec<&str> = devices.iter().filter(is_child).map(|device| device.id.as_str()).collect();
        Some(device_ids.iter().chain(&child_ids).flat_map(|id| self.list_device_entities(id)).collect())
    }

    /// The entity ids that a target's `key`, such as `area_id`, selects with the value `id`.
    pub fn list_members(&self, key: &str, id: &str, membership: Membership) -> Option<Vec<String>> {
        let has_label = |entry: &&Entry| entry.labels.iter().any(|label| label == id);
        let entities = self.entities.as_ref()?;
        let mut members = match key {
            "device_id" => self.list_device_tree_entities(id)?,
            "area_id" => self.list_area_entities(id)?,
            "floor_id" => self.list_entities_in_areas(self.list_floor_areas(id)?)?,
            _ => {
                let mut members = self.list_entities_in_areas(self.get_areas()?.iter().filter(has_label))?;
                for device in self.get_devices()?.iter().filter(has_label) {
                    members.extend(self.list_device_tree_entities(&device.id)?);
                }
                members
            }
        };
        members.retain(|entity| membership != Membership::Primary || !entity.is_secondary);
        members.extend(entities.iter().filter(|entity| key == "label_id" && has_label(entity)));
        members.retain(|entity| !entity.is_disabled && (membership == Membership::All || !entity.is_hidden));
        Some(members.iter().map(|entity| entity.id.clone()).collect())
    }

    /// The area of an entity id or a device id.
    fn find_containing_area(&self, id: &str) -> Option<Option<&str>> {
        let entity = self.find_entity(id).filter(|entity| entity.id == id);
        if let Some(area_id) = entity.and_then(|entity| entity.area_id.as_deref()) {
            return Some(Some(area_id));
        }
        let device_id = entity.and_then(|entity| entity.device_id.as_deref()).unwrap_or(id);
        Some(find_by_id(self.get_devices()?, device_id).and_then(|device| self.get_device_area(device)))
    }

    fn resolve_area_id(&self, argument: &str) -> Option<Option<&str>> {
        match find_by_name(self.get_areas()?, argument) {
            Some(area) => Some(Some(&area.id)),
            None => self.find_containing_area(argument),
        }
    }

    fn resolve_floor_id(&self, argument: &str) -> Option<Option<&str>> {
        if let Some(floor) = find_by_name(self.floors.as_ref()?, argument) {
            return Some(Some(&floor.id));
        }
        let areas = self.get_areas()?;
        Some(self.resolve_area_id(argument)?.and_then(|area_id| find_by_id(areas, area_id)?.floor_id.as_deref()))
    }

    /// Evaluates a template function of one argument, such as `area_entities`.
    pub fn evaluate_lookup(&self, function: &str, argument: &str) -> Option<Value> {
        let entities = self.entities.as_ref()?;
        let entity = self.find_entity(argument).filter(|entity| entity.id == argument);
        Some(match function {
            "area_id" => text_or_none(self.resolve_area_id(argument)?),
            "area_name" => {
                let area_id = self.find_containing_area(argument)?.unwrap_or(argument);
                text_or_none(find_by_id(self.get_areas()?, area_id).and_then(|area| area.name.as_deref()))
            }
            "area_entities" | "area_devices" => {
                let areas = self.get_areas()?;
                let area = find_by_id(areas, argument).or_else(|| find_by_name(areas, argument));
                match area {
                    Some(area) if function == "area_entities" => list_ids(self.list_area_entities(&area.id)?),
                    Some(area) => list_ids(self.list_area_devices(&area.id)?),
                    None => list_ids([]),
                }
            }
            "floor_id" => text_or_none(self.resolve_floor_id(argument)?),
            "floor_areas" | "floor_entities" => {
                let floors = self.floors.as_ref()?;
                let areas = match find_by_id(floors, argument).or_else(|| find_by_name(floors, argument)) {
                    Some(floor) => self.list_floor_areas(&floor.id)?,
                    None if self.resolve_floor_id(argument)?.is_some() => return None,
                    None => Vec::new(),
                };
                list_ids(if function == "floor_areas" { areas } else { self.list_entities_in_areas(areas)? })
            }
            "label_id" => text_or_none(find_by_name(self.labels.as_ref()?, argument).map(|label| label.id.as_str())),
            "label_name" => {
                text_or_none(find_by_id(self.labels.as_ref()?, argument).and_then(|label| label.name.as_deref()))
            }
            "label_entities" | "label_devices" | "label_areas" => {
                let labels = self.labels.as_ref()?;
                let label = find_by_id(labels, argument).or_else(|| find_by_name(labels, argument));
                let entries = match function {
                    "label_entities" => entities,
                    "label_devices" => self.get_devices()?,
                    _ => self.get_areas()?,
                };
                list_ids(entries.iter().filter(|entry| label.is_some_and(|label| entry.labels.contains(&label.id))))
            }
            "device_entities" => {
                let is_composite = |device: &Entry| is_some_text(&device.composite_device_id, argument);
                (!self.get_devices()?.iter().any(is_composite))
                    .then(|| list_ids(self.list_device_entities(argument)))?
            }
            "device_id" if let Some(entity) = entity => text_or_none(entity.device_id.as_deref()),
            "device_id" => {
                let device = self.get_devices()?.iter().find(|device| is_some_text(&device.name, argument));
                text_or_none(device.map(|device| device.id.as_str()))
            }
            _ => return None,
        })
    }
}
