//! Validators of scalars, times, durations, entity ids and targets, with Python's conversions.

use kripke_home::Value;

use super::schema::{
    Field, Schema, SchemaError, Validation, is_list, is_mapping, is_null, is_opaque, require, validate_choice,
    validate_entry, validate_items,
};
use super::templates::{validate_nested_templates, validate_template};
use crate::yaml::Node;

const TARGET_KEYS: [&str; 5] = ["entity_id", "device_id", "area_id", "floor_id", "label_id"];
const SECONDS_BY_UNIT: [(&str, f64); 5] =
    [("days", 86400.0), ("hours", 3600.0), ("minutes", 60.0), ("seconds", 1.0), ("milliseconds", 0.001)];

pub fn accept_any(_: &Node) -> Validation {
    Ok(())
}

pub fn parse_integer(text: &str) -> Option<i64> {
    text.trim().replace('_', "").parse().ok()
}

fn parse_float(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok()
}

/// Python's `float`.
pub fn to_float(node: &Node) -> Option<f64> {
    match node.value()? {
        Value::Bool(truth) => Some(f64::from(*truth)),
        value => value.as_text().map_or_else(|| value.to_number(), parse_float),
    }
}

/// Python's `int`.
pub fn to_integer(node: &Node) -> Option<i64> {
    node.text().map_or_else(|| to_float(node).map(|number| number as i64), parse_integer)
}

pub fn to_lowercase(node: &Node) -> Option<String> {
    node.text().map(str::to_lowercase)
}

/// A string, and no other scalar.
pub fn validate_string(node: &Node) -> Validation {
    require(node, node.text().is_some(), if is_scalar(node) { "a string in quotes" } else { "a string" })
}

pub fn validate_strings(node: &Node) -> Validation {
    validate_items(node, validate_string)
}

fn is_scalar(node: &Node) -> bool {
    node.value().is_some() && !is_null(node)
}

/// Any scalar but null, which Home Assistant converts to a string.
pub fn validate_scalar(node: &Node) -> Validation {
    require(node, is_scalar(node), "a string")
}

pub fn validate_mapping(node: &Node) -> Validation {
    require(node, is_mapping(node), "a mapping")
}

pub fn validate_boolean(node: &Node) -> Validation {
    const WORDS: [&str; 10] = ["1", "true", "yes", "on", "enable", "0", "false", "no", "off", "disable"];
    require(node, to_lowercase(node).map_or(is_scalar(node), |word| WORDS.contains(&word.trim())), "true or false")
}

pub fn validate_number(node: &Node) -> Validation {
    require(node, to_float(node).is_some(), "a number")
}

pub fn validate_weekdays(node: &Node) -> Validation {
    validate_items(node, |day| validate_choice(day, &["mon", "tue", "wed", "thu", "fri", "sat", "sun"]))
}

pub fn is_time_of_day(node: &Node) -> bool {
    let parts = node.text().unwrap_or_default().split(':');
    let is_within = |(part, limit): (&str, i64)| parse_integer(part).is_some_and(|value| (0..limit).contains(&value));
    parts.clone().count() >= 2 && parts.zip([24, 60, 60]).all(is_within)
}

fn get_unit_seconds(key: &Node) -> Option<f64> {
    SECONDS_BY_UNIT.iter().find(|(unit, _)| key.text() == Some(unit)).map(|(_, seconds)| *seconds)
}

fn to_seconds(node: &Node) -> Option<f64> {
    if !node.entries().is_empty() {
        let to_amount = |value: &Node| if is_opaque(value) { Some(0.0) } else { to_float(value) };
        return node.entries().iter().map(|(key, value)| Some(get_unit_seconds(key)? * to_amount(value)?)).sum();
    }
    let Some(text) = node.text().filter(|text| text.contains(':')) else { return to_float(node) };
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let (hours, rest) = text.strip_prefix(['-', '+']).unwrap_or(text).split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    Some(sign * (parse_integer(hours)? as f64 * 3600.0 + parse_integer(minutes)? as f64 * 60.0 + parse_float(seconds)?))
}

pub fn validate_offset(node: &Node) -> Validation {
    require(node, to_seconds(node).is_some(), "a duration such as `\"00:05:00\"` or `minutes: 5`")
}

pub fn validate_duration(node: &Node) -> Validation {
    validate_offset(node)?;
    require(node, to_seconds(node).is_some_and(|seconds| seconds >= 0.0), "a duration that is not negative")
}

pub fn validate_templated_duration(node: &Node) -> Validation {
    if node.template().is_some() {
        return validate_template(node);
    }
    if node.entries().is_empty() || validate_duration(node).is_ok() {
        return validate_duration(node);
    }
    for (key, value) in node.entries() {
        let unit = key.spelled().unwrap_or_default();
        if get_unit_seconds(key).is_none() && key.template().is_none() {
            return Err(SchemaError::new(key.span, format!("`{unit}` is not a unit of a duration")));
        }
        let is_valid = value.template().is_some() || to_float(value).is_some_and(|amount| amount >= 0.0);
        validate_entry(&unit, value, |value| require(value, is_valid, "a template or a number that is not negative"))?;
    }
    validate_nested_templates(node)
}

pub fn is_slug(text: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_lowercase() || character.is_numeric() || character == '_';
    !text.is_empty() && text.chars().all(is_allowed) && !text.starts_with('_') && !text.ends_with('_')
}

/// Stricter than [`crate::entities::is_entity_id`] about underscores.
fn is_valid_entity_id(text: &str) -> bool {
    text.split_once('.').is_some_and(|(domain, name)| is_slug(domain) && is_slug(name)) && !text.contains("__")
}

pub fn is_registry_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// An entity id or an action's name, in either case.
pub fn is_dotted_name(node: &Node) -> bool {
    is_scalar(node) && node.spelled().is_some_and(|name| is_valid_entity_id(&name.to_lowercase()))
}

pub fn validate_entity_id(node: &Node) -> Validation {
    require(node, is_dotted_name(node), "an entity id")
}

pub fn is_entity_of(node: &Node, domains: &[&str]) -> bool {
    let single = match node.items() {
        [item] if is_opaque(item) => return true,
        [item] => to_lowercase(item).unwrap_or_default(),
        _ => return false,
    };
    is_valid_entity_id(single.trim()) && domains.contains(&single.trim().split('.').next().unwrap_or_default())
}

/// A list of ids, or a string of them with commas. Python also iterates over a mapping's keys.
pub fn validate_entity_list(node: &Node, allows_registry_ids: bool) -> Validation {
    let is_valid = |name: &str| is_valid_entity_id(&name.to_lowercase()) || allows_registry_ids && is_registry_id(name);
    let validate_item = |item: &Node| require(item, item.spelled().is_some_and(|name| is_valid(&name)), "an entity id");
    match node.text() {
        Some(names) => require(node, names.split(',').map(str::trim).all(is_valid), "an entity id"),
        None if is_list(node) => validate_items(node, validate_item),
        None if is_mapping(node) => node.entries().iter().try_for_each(|(key, _)| validate_item(key)),
        None => require(node, false, "an entity id"),
    }
}

/// As [`validate_entity_list`], or `all` or `none`.
pub fn validate_entity_selection(node: &Node, allows_registry_ids: bool) -> Validation {
    let is_keyword = is_null(node) || matches!(to_lowercase(node).as_deref(), Some("all" | "none"));
    if is_keyword { Ok(()) } else { validate_entity_list(node, allows_registry_ids) }
}

/// The limit of a `numeric_state` trigger or condition.
pub fn validate_limit(node: &Node) -> Validation {
    let is_entity = node.text().is_some() && is_entity_of(node, &["input_number", "number", "sensor", "zone"]);
    require(node, is_entity || to_float(node).is_some(), "a number, or an entity that holds one")
}

pub fn validate_variables(node: &Node) -> Validation {
    validate_mapping(node)?;
    node.entries().iter().try_for_each(|(name, _)| validate_string(name))?;
    validate_nested_templates(node)
}

pub fn validate_data(node: &Node) -> Validation {
    validate_mapping(node)?;
    validate_nested_templates(node)
}

fn validate_exact_entity_ids(node: &Node) -> Validation {
    validate_items(node, |item| {
        require(item, item.text().is_some_and(is_valid_entity_id), "an entity id in lower case")
    })
}

fn validate_templated_ids(node: &Node, validate_constant: fn(&Node) -> Validation) -> Validation {
    if is_list(node) || node.template().is_some() { validate_nested_templates(node) } else { validate_constant(node) }
}

const REGISTRY_FIELDS: &[Field] = &[
    ("device_id", validate_strings),
    ("area_id", validate_strings),
    ("floor_id", validate_strings),
    ("label_id", validate_strings),
];

fn validate_exclusion_scope(target: &Node) -> Validation {
    let has_selection = |key: &&str| target.get(key).is_some_and(|ids| !ids.items().is_empty());
    match target.has("exclude") && !TARGET_KEYS.iter().any(has_selection) {
        true => Err(SchemaError::new(target.span, "a target has `exclude` but selects nothing".to_owned())),
        false => Ok(()),
    }
}

/// The target of a trigger or a condition.
pub fn validate_constant_target(node: &Node) -> Validation {
    const ENTITY_FIELD: &[Field] = &[("entity_id", validate_exact_entity_ids)];
    const EXCLUSION: Schema = Schema::new("an exclusion", &[ENTITY_FIELD, REGISTRY_FIELDS]);
    const TARGET: Schema =
        Schema::new("a target", &[ENTITY_FIELD, REGISTRY_FIELDS, &[("exclude", |node| EXCLUSION.validate(node))]]);
    TARGET.validate(node)?;
    validate_exclusion_scope(node)
}

pub fn validate_action_target(node: &Node) -> Validation {
    const EXCLUSION: Schema = Schema::new(
        "an exclusion",
        &[&[("entity_id", |node| validate_templated_ids(node, validate_exact_entity_ids))], REGISTRY_FIELDS],
    );
    const TARGET: Schema = Schema::new(
        "a target",
        &[
            &[
                ("entity_id", |node| validate_templated_ids(node, |node| validate_entity_selection(node, true))),
                ("exclude", |node| EXCLUSION.validate(node)),
            ],
            REGISTRY_FIELDS,
        ],
    );
    if node.template().is_some() {
        return validate_template(node);
    }
    TARGET.validate(node)?;
    validate_exclusion_scope(node)
}
