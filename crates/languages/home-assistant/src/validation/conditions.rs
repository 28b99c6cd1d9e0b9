//! The schemas of the built-in conditions.

use super::devices::validate_device_step;
use super::kind_tables::CONDITION_KINDS;
use super::kinds::{Role, validate_movable_options};
use super::schema::{
    Field, Schema, SchemaError, Validation, is_list, is_mapping, is_null, is_opaque, require, require_one_of,
    validate_choice, validate_items,
};
use super::templates::validate_template;
use super::triggers::validate_sun_event;
use super::values::{
    accept_any, is_entity_of, is_time_of_day, to_lowercase, validate_entity_list, validate_limit, validate_offset,
    validate_scalar, validate_string, validate_strings, validate_templated_duration, validate_weekdays,
};
use crate::yaml::Node;

const COMMON_FIELDS: &[Field] =
    &[("alias", validate_scalar), ("note", validate_string), ("enabled", validate_template)];
const BASE_FIELDS: &[Field] = &[("condition", validate_string), COMMON_FIELDS[0], COMMON_FIELDS[1], COMMON_FIELDS[2]];
const BASE: Schema = Schema::new("a condition", &[BASE_FIELDS]).with_required(&[&["condition"]]).with_other_keys();

const ROLE: Role = Role {
    name: "condition",
    groups: CONDITION_KINDS,
    plain_kinds: &[
        "state",
        "numeric_state",
        "template",
        "time",
        "trigger",
        "device",
        "sun",
        "zone",
        "and",
        "or",
        "not",
    ],
    base_fields: BASE_FIELDS,
    behavior_field: ("behavior", |node| validate_choice(node, &["any", "all"])),
};

const ENTITY_FIELDS: &[Field] =
    &[("entity_id", |node| validate_entity_list(node, true)), ("attribute", validate_string)];
const MATCH_FIELDS: &[Field] = &[
    ("match", |node| require_one_of(node, to_lowercase(node).as_deref(), &["all", "any"])),
    ("for", validate_templated_duration),
];
const STATE: Schema =
    Schema::new("a state condition", &[BASE_FIELDS, ENTITY_FIELDS, MATCH_FIELDS, &[("state", validate_states)]])
        .with_required(&[&["entity_id"], &["state"]])
        .with_exclusive(&[&["attribute", "for"]]);
const ATTRIBUTE: Schema =
    Schema { fields: &[BASE_FIELDS, ENTITY_FIELDS, MATCH_FIELDS, &[("state", accept_any)]], ..STATE };
const NUMERIC_STATE: Schema = Schema::new(
    "a numeric_state condition",
    &[
        BASE_FIELDS,
        ENTITY_FIELDS,
        &[("above", validate_limit), ("below", validate_limit), ("value_template", validate_template)],
    ],
)
.with_required(&[&["entity_id"], &["above", "below"]]);
const TEMPLATE: Schema = Schema::new("a template condition", &[BASE_FIELDS, &[("value_template", validate_template)]])
    .with_required(&[&["value_template"]]);
const TIME: Schema = Schema::new(
    "a time condition",
    &[BASE_FIELDS, &[("before", validate_time), ("after", validate_time), ("weekday", validate_weekdays)]],
)
.with_required(&[&["before", "after", "weekday"]]);
const TRIGGER: Schema =
    Schema::new("a trigger condition", &[BASE_FIELDS, &[("id", |node| validate_items(node, validate_scalar))]])
        .with_required(&[&["id"]]);
const COMPOUND: Schema = Schema::new("a compound condition", &[BASE_FIELDS, &[("conditions", validate_conditions)]])
    .with_required(&[&["conditions"]]);
const SUN: Schema = Schema::new(
    "a sun condition",
    &[&[
        ("before", validate_sun_event),
        ("after", validate_sun_event),
        ("before_offset", validate_offset),
        ("after_offset", validate_offset),
    ]],
)
.with_required(&[&["before", "after"]]);
const ZONE: Schema = Schema::new(
    "a zone condition",
    &[&[("entity_id", |node| validate_entity_list(node, false)), ("zone", |node| validate_entity_list(node, false))]],
)
.with_required(&[&["entity_id"], &["zone"]]);

fn validate_states(node: &Node) -> Validation {
    if is_null(node) { validate_string(node) } else { validate_strings(node) }
}

fn validate_time(node: &Node) -> Validation {
    let is_entity = node.text().is_some() && is_entity_of(node, &["input_datetime", "time", "sensor"]);
    require(node, is_entity || is_time_of_day(node), "a time in quotes, or an entity that holds one")
}

/// The key that holds the operands, if `node` is a compound condition in its short form.
fn find_shorthand_key(node: &Node) -> Option<&'static str> {
    match node.get("condition") {
        _ if node.has("conditions") => None,
        Some(operands) => is_list(operands).then_some("condition"),
        None => ["and", "or", "not"].into_iter().find(|key| node.has(key)),
    }
}

fn validate_state_duration(node: &Node) -> Validation {
    const HELPER_DOMAINS: &[&str] = &["input_select", "input_text", "input_number", "input_boolean", "input_datetime"];
    let is_helper = |state: &&Node| !is_opaque(state) && is_entity_of(state, HELPER_DOMAINS);
    match node.list(&["state"]).iter().find(is_helper).filter(|_| node.has("for")) {
        Some(state) => {
            Err(SchemaError::new(state.span, "a state condition with `for` has an entity as `state`".into()))
        }
        None => Ok(()),
    }
}

fn validate_condition_mapping(node: &Node) -> Validation {
    if let Some(key) = find_shorthand_key(node) {
        return Schema::new(COMPOUND.name, &[COMMON_FIELDS, &[(key, validate_conditions)]]).validate(node);
    }
    BASE.validate(node)?;
    let Some(kind_node) = node.get("condition").filter(|kind| !is_opaque(kind)) else { return Ok(()) };
    match kind_node.text().unwrap_or_default() {
        "state" if node.has("attribute") => ATTRIBUTE.validate(node),
        "state" => STATE.validate(node).and_then(|()| validate_state_duration(node)),
        "numeric_state" => NUMERIC_STATE.validate(node),
        "template" => TEMPLATE.validate(node),
        "time" => TIME.validate(node),
        "trigger" => TRIGGER.validate(node),
        "device" => validate_device_step(node, "a device condition", BASE_FIELDS),
        "and" | "or" | "not" => COMPOUND.validate(node),
        "sun" => validate_movable_options(node, BASE_FIELDS, &SUN),
        "zone" => validate_movable_options(node, BASE_FIELDS, &ZONE),
        _ => ROLE.validate_kind(node, kind_node),
    }
}

pub fn validate_conditions(node: &Node) -> Validation {
    validate_items(node, |item| match item.template() {
        Some(_) => validate_template(item),
        None if is_mapping(item) => validate_condition_mapping(item),
        None => require(item, false, "a condition or a template"),
    })
}

/// Among actions, and only there, `condition` may hold a template.
pub fn validate_condition_step(node: &Node) -> Validation {
    match node.get("condition").and_then(Node::template) {
        Some(_) => Schema::new(TEMPLATE.name, &[COMMON_FIELDS, &[("condition", validate_template)]]).validate(node),
        None => validate_condition_mapping(node),
    }
}
