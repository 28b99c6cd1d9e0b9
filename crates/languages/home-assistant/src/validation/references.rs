//! References to devices and entities that the registries no longer have.

use super::schema::{SchemaError, Validation};
use super::values::is_registry_id;
use crate::registry::Registry;
use crate::yaml::Node;

/// The keys whose values are triggers, conditions or steps, or hold them.
const STRUCTURE_KEYS: &str = "triggers trigger wait_for_trigger conditions condition and or not if while until actions \
    action sequence then else choose default parallel repeat";

/// Checks a valid rule, or a part of one. A target is not checked, since it is resolved only when it is used.
pub fn validate_references(node: &Node, registry: &Registry) -> Validation {
    if let Some(device) = node.get("device_id").filter(|_| node.has("domain"))
        && let Some(id) = device.text().filter(|id| registry.lacks_device(id))
    {
        return Err(SchemaError::new(device.span, format!("the device registry has no `device_id` `{id}`")));
    }
    for entity in node.list(&["entity_id"]).iter().filter(|_| registry.has_entities()) {
        if let Some(id) = entity.text().filter(|id| is_registry_id(id) && registry.find_entity(id).is_none()) {
            return Err(SchemaError::new(entity.span, format!("the entity registry has no `entity_id` `{id}`")));
        }
    }
    let is_structure = |key: &Node| STRUCTURE_KEYS.split(' ').any(|known| key.text() == Some(known));
    let mut children = node.entries().iter().filter(|(key, _)| is_structure(key)).flat_map(|(_, value)| value.items());
    children.try_for_each(|child| validate_references(child, registry))
}
