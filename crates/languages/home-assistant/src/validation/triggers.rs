//! The schemas of the built-in triggers.

use super::devices::validate_device_automation;
use super::kind_tables::TRIGGER_KINDS;
use super::kinds::{Role, validate_movable_options};
use super::schema::{
    Field, Schema, SchemaError, Validation, get_entry, is_mapping, is_opaque, require, require_one_of, validate_choice,
    validate_entry, validate_items,
};
use super::templates::validate_template;
use super::values::{
    accept_any, is_entity_of, is_time_of_day, parse_integer, to_float, to_integer, to_lowercase, validate_data,
    validate_entity_id, validate_entity_list, validate_limit, validate_offset, validate_scalar, validate_string,
    validate_strings, validate_templated_duration, validate_variables, validate_weekdays,
};
use crate::yaml::Node;

const BASE_FIELDS: &[Field] = &[
    ("trigger", validate_string),
    ("platform", validate_string),
    ("alias", validate_string),
    ("id", validate_string),
    ("note", validate_string),
    ("variables", validate_variables),
    ("enabled", validate_template),
];
const BASE: Schema = Schema::new("a trigger", &[BASE_FIELDS])
    .with_required(&[&["trigger", "platform"]])
    .with_exclusive(&[&["trigger", "platform"]])
    .with_other_keys();

const ROLE: Role = Role {
    name: "trigger",
    groups: TRIGGER_KINDS,
    plain_kinds: &[
        "state",
        "numeric_state",
        "template",
        "event",
        "time",
        "time_pattern",
        "sun",
        "zone",
        "homeassistant",
        "mqtt",
        "webhook",
        "tag",
        "device",
        "calendar",
        "conversation",
    ],
    base_fields: BASE_FIELDS,
    behavior_field: ("behavior", |node| validate_choice(node, &["each", "first", "all", "any", "last"])),
};

const ENTITY_FIELDS: &[Field] = &[
    ("entity_id", |node| validate_entity_list(node, true)),
    ("for", validate_templated_duration),
    ("attribute", accept_any),
];
const STATE: Schema = Schema::new(
    "a state trigger",
    &[
        ENTITY_FIELDS,
        &[
            ("from", validate_strings),
            ("not_from", validate_strings),
            ("to", validate_strings),
            ("not_to", validate_strings),
        ],
    ],
)
.with_required(&[&["entity_id"]])
.with_exclusive(&[&["from", "not_from"], &["to", "not_to"]]);
const ATTRIBUTE: Schema = Schema {
    fields: &[
        ENTITY_FIELDS,
        &[("from", accept_any), ("not_from", accept_any), ("to", accept_any), ("not_to", accept_any)],
    ],
    ..STATE
};
const NUMERIC_STATE: Schema = Schema::new(
    "a numeric_state trigger",
    &[ENTITY_FIELDS, &[("above", validate_limit), ("below", validate_limit), ("value_template", validate_template)]],
)
.with_required(&[&["entity_id"], &["above", "below"]]);
const TEMPLATE: Schema = Schema::new(
    "a template trigger",
    &[&[("value_template", validate_template), ("for", validate_templated_duration)]],
)
.with_required(&[&["value_template"]]);
const EVENT: Schema = Schema::new(
    "an event trigger",
    &[&[
        ("event_type", |node| validate_items(node, validate_event_type)),
        ("event_data", validate_data),
        ("context", validate_data),
    ]],
)
.with_required(&[&["event_type"]]);
const TIME: Schema = Schema::new(
    "a time trigger",
    &[&[("at", |node| validate_items(node, validate_trigger_time)), ("weekday", validate_weekdays)]],
)
.with_required(&[&["at"]]);
const TIME_PATTERN: Schema = Schema::new(
    "a time_pattern trigger",
    &[&[
        ("hours", |node| validate_pattern(node, 23)),
        ("minutes", |node| validate_pattern(node, 59)),
        ("seconds", |node| validate_pattern(node, 59)),
    ]],
)
.with_required(&[&["hours", "minutes", "seconds"]]);
const SUN: Schema = Schema::new("a sun trigger", &[&[("event", validate_sun_event), ("offset", validate_offset)]])
    .with_required(&[&["event"]]);
const ZONE: Schema = Schema::new(
    "a zone trigger",
    &[&[
        ("entity_id", |node| validate_entity_list(node, true)),
        ("zone", validate_entity_id),
        ("event", |node| validate_choice(node, &["enter", "leave"])),
    ]],
)
.with_required(&[&["entity_id"], &["zone"]]);
const HOME_ASSISTANT: Schema =
    Schema::new("a homeassistant trigger", &[&[("event", |node| validate_choice(node, &["start", "shutdown"]))]])
        .with_required(&[&["event"]]);
const MQTT: Schema = Schema::new(
    "an MQTT trigger",
    &[&[
        ("topic", validate_template),
        ("payload", validate_template),
        ("value_template", validate_template),
        ("encoding", accept_any),
        ("qos", |node| require(node, matches!(to_integer(node), Some(0..=2)), "0, 1 or 2")),
    ]],
)
.with_required(&[&["topic"]]);
const WEBHOOK: Schema = Schema::new(
    "a webhook trigger",
    &[&[("webhook_id", validate_template), ("allowed_methods", validate_strings), ("local_only", accept_any)]],
)
.with_required(&[&["webhook_id"]]);
const TAG: Schema = Schema::new(
    "a tag trigger",
    &[&[
        ("tag_id", |node| validate_items(node, validate_scalar)),
        ("device_id", |node| validate_items(node, validate_scalar)),
    ]],
)
.with_required(&[&["tag_id"]]);

pub fn validate_sun_event(node: &Node) -> Validation {
    require_one_of(node, to_lowercase(node).as_deref(), &["sunrise", "sunset"])
}

fn validate_event_type(node: &Node) -> Validation {
    validate_template(node)?;
    require(node, node.text() != Some("state_reported"), "an event type that automations may listen to")
}

fn validate_trigger_time(node: &Node) -> Validation {
    const DOMAINS: &[&str] = &["input_datetime", "sensor"];
    const ENTITY_WITH_OFFSET: Schema = Schema::new(
        "a time with an offset",
        &[&[
            ("entity_id", |node| require(node, is_entity_of(node, DOMAINS), "an `input_datetime` or a `sensor`")),
            ("offset", validate_offset),
        ]],
    )
    .with_required(&[&["entity_id"]]);
    if is_mapping(node) {
        return ENTITY_WITH_OFFSET.validate(node);
    }
    if node.template().is_some() {
        return validate_template(node);
    }
    let is_entity = node.text().is_some() && is_entity_of(node, DOMAINS);
    require(node, is_entity || is_time_of_day(node), "a time in quotes, an `input_datetime` or a `sensor`")
}

fn validate_pattern(node: &Node, max: i64) -> Validation {
    let is_valid = match node.text().and_then(|text| text.strip_prefix('/')) {
        Some(divisor) => parse_integer(divisor).is_some_and(|divisor| (1..=max).contains(&divisor)),
        None => node.text() == Some("*") || to_integer(node).is_some_and(|value| (0..=max).contains(&value)),
    };
    require(node, is_valid, &format!("`*`, a number from 0 to {max}, or `/` and a number from 1 to {max}"))
}

fn validate_trigger(node: &Node) -> Validation {
    BASE.validate(node)?;
    let Some(kind_node) = node.first_of(&["trigger", "platform"]).filter(|kind| !is_opaque(kind)) else {
        return Ok(());
    };
    let fields = node.get("options").unwrap_or(node);
    let schema = match kind_node.text().unwrap_or_default() {
        "state" if fields.has("attribute") => &ATTRIBUTE,
        "state" => &STATE,
        "numeric_state" => &NUMERIC_STATE,
        "template" => &TEMPLATE,
        "event" => &EVENT,
        "time" => &TIME,
        "time_pattern" => &TIME_PATTERN,
        "sun" => &SUN,
        "zone" => &ZONE,
        "homeassistant" => &HOME_ASSISTANT,
        "mqtt" => &MQTT,
        "webhook" => &WEBHOOK,
        "tag" => &TAG,
        "device" if node.has("options") => return Ok(()),
        "device" => return validate_device_automation(node, "a device trigger", BASE_FIELDS),
        _ => return ROLE.validate_kind(node, kind_node),
    };
    validate_movable_options(node, BASE_FIELDS, schema)?;
    match ["above", "below"].map(|key| fields.get(key).and_then(to_float)) {
        [Some(above), Some(below)] if above > below && kind_node.text() == Some("numeric_state") => {
            Err(SchemaError::new(node.span, format!("no value is `above` {above} and `below` {below}")))
        }
        _ => Ok(()),
    }
}

pub fn validate_triggers(node: &Node) -> Validation {
    validate_items(node, |item| match get_entry(item, "triggers").filter(|_| item.entries().len() == 1) {
        Some(nested) => validate_entry("triggers", nested, |nested| validate_items(nested, validate_trigger)),
        None => validate_trigger(item),
    })
}
