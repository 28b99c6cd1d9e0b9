//! Device triggers, conditions and actions. Only those of the common entity domains have a schema here.

use super::schema::{Field, Schema, Validation};
use super::values::{
    accept_any, validate_entity_list, validate_mapping, validate_number, validate_scalar, validate_string,
};
use crate::yaml::Node;

const ENTITY_DOMAINS: &[&str] = &["binary_sensor", "sensor", "switch", "light", "fan", "cover", "lock"];

const COMMON_FIELDS: &[Field] =
    &[("device_id", validate_scalar), ("domain", validate_string), ("metadata", validate_mapping)];
/// The fields of all those domains together.
const ENTITY_FIELDS: &[Field] = &[
    ("entity_id", |node| validate_entity_list(node, true)),
    ("type", validate_string),
    ("for", validate_mapping),
    ("above", validate_number),
    ("below", validate_number),
    ("position", validate_number),
    ("brightness_pct", validate_number),
    ("flash", accept_any),
];

/// `base_fields` are those of every trigger, condition or action.
pub fn validate_device_automation(node: &Node, name: &str, base_fields: &[Field]) -> Validation {
    if node.word("domain").is_some_and(|domain| ENTITY_DOMAINS.contains(&domain.as_str())) {
        let required: &[&[&str]] = &[&["device_id"], &["entity_id"], &["type"]];
        return Schema::new(name, &[base_fields, COMMON_FIELDS, ENTITY_FIELDS]).with_required(required).validate(node);
    }
    let required: &[&[&str]] = &[&["device_id"], &["domain"]];
    Schema::new(name, &[base_fields, COMMON_FIELDS]).with_required(required).with_other_keys().validate(node)
}

/// A device action or condition passes its schema twice, and the second pass rejects a compiled template.
pub fn validate_device_step(node: &Node, name: &str, base_fields: &[Field]) -> Validation {
    match node.get("enabled").filter(|enabled| enabled.template().is_some()) {
        Some(enabled) => {
            Err(super::SchemaError::new(enabled.span, format!("`enabled` of {name} cannot be a template")))
        }
        None => validate_device_automation(node, name, base_fields),
    }
}
