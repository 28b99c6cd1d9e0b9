//! Triggers and conditions that an integration provides, such as `motion.detected`.

use kripke_source::closest_name;

use super::kind_tables::KindGroup;
use super::schema::{Field, Schema, SchemaError, Validation, get_entry, is_mapping, validate_choice, validate_entry};
use super::values::{
    accept_any, is_slug, to_float, validate_constant_target, validate_duration, validate_entity_id, validate_mapping,
    validate_number, validate_offset,
};
use crate::yaml::Node;

/// What differs between triggers and conditions.
pub struct Role {
    pub name: &'static str,
    pub groups: &'static [KindGroup],
    /// The kinds without a dot.
    pub plain_kinds: &'static [&'static str],
    pub base_fields: &'static [Field],
    pub behavior_field: Field,
}

/// Built-in domains that provide neither triggers nor conditions, besides the `input_*` helpers.
const DOMAINS_WITHOUT_KINDS: &[&str] =
    &["automation", "binary_sensor", "device_tracker", "group", "number", "person", "script", "sensor", "weather"];

const THRESHOLD_VALUE: Schema = Schema::new(
    "a threshold's value",
    &[&[
        ("number", validate_number),
        ("entity", validate_entity_id),
        ("active_choice", |node| validate_choice(node, &["number", "entity"])),
        ("unit_of_measurement", accept_any),
    ]],
)
.with_required(&[&["number", "entity"]]);

const THRESHOLD_FIELDS: &[Field] = &[
    ("type", |node| validate_choice(node, &["above", "below", "between", "outside", "any"])),
    ("value", |node| THRESHOLD_VALUE.validate(node)),
    ("value_min", |node| THRESHOLD_VALUE.validate(node)),
    ("value_max", |node| THRESHOLD_VALUE.validate(node)),
];

const OPTION_FIELDS: &[Field] = &[
    ("for", validate_duration),
    ("threshold", validate_threshold),
    ("offset", validate_offset),
    ("offset_type", |node| validate_choice(node, &["before", "after"])),
];

fn validate_threshold(node: &Node) -> Validation {
    let required: &[&[&str]] = match node.word("type").as_deref() {
        Some("above" | "below") => &[&["value"]],
        Some("between" | "outside") => &[&["value_min"], &["value_max"]],
        _ => &[&["type"]],
    };
    let threshold = Schema::new("a threshold", &[THRESHOLD_FIELDS]).with_required(required);
    threshold.with_exclusive(&[&["value", "value_min"], &["value", "value_max"]]).validate(node)?;
    let get_number = |key| to_float(node.get(key)?.get("number")?);
    match (get_number("value_min"), get_number("value_max")) {
        (Some(min), Some(max)) if min > max => {
            Err(SchemaError::new(node.span, format!("`value_min` is {min}, which is above `value_max`, {max}")))
        }
        _ => Ok(()),
    }
}

impl Role {
    fn validate_options(&self, node: &Node, description: &str, keys: &'static str) -> Validation {
        let get_field = |key: &'static str| {
            let known = OPTION_FIELDS.iter().chain([&self.behavior_field]).find(|(name, _)| *name == key);
            known.copied().unwrap_or((key, accept_any))
        };
        let fields: Vec<Field> = keys.split_whitespace().map(|key| get_field(key.trim_end_matches('!'))).collect();
        let options = get_entry(node, "options");
        if let Some(options) = options {
            let name = format!("the options of {description}");
            validate_entry("options", options, validate_mapping)?;
            Schema::new(&name, &[&fields]).validate(options)?;
        }
        let is_missing = |key: &&str| options.is_none_or(|options| is_mapping(options) && !options.has(key));
        match keys.split_whitespace().filter_map(|key| key.strip_suffix('!')).find(is_missing) {
            Some(key) => Err(SchemaError::new(node.span, format!("{description} needs the option `{key}`"))),
            None => Ok(()),
        }
    }

    /// Validates `node`, whose kind `kind_node` has no schema of its own here. A kind of a domain that is not in the
    /// tables may belong to a custom integration, so it is accepted unless it is a misspelling of a built-in kind.
    pub fn validate_kind(&self, node: &Node, kind_node: &Node) -> Validation {
        let kind = kind_node.text().unwrap_or_default();
        let (domain, name) = kind.split_once('.').unwrap_or((kind, ""));
        let rows = self.groups.iter().flat_map(|group| group.names.iter().map(move |row| (group, row)));
        let mut rows = rows.filter(|(_, (known_domain, _))| *known_domain == domain).peekable();
        let is_built_in = rows.peek().is_some()
            || self.plain_kinds.contains(&domain)
            || DOMAINS_WITHOUT_KINDS.contains(&domain)
            || domain.starts_with("input_");
        let Some((group, _)) = rows.find(|(_, (_, names))| names.split(' ').any(|known| known == name)) else {
            let domains = self.groups.iter().flat_map(|group| group.names).map(|(domain, _)| *domain);
            let known_domains = domains.chain(self.plain_kinds.iter().copied());
            let is_misspelt = closest_name(domain, known_domains).is_some_and(|known| is_one_edit_apart(domain, known));
            if self.plain_kinds.contains(&kind) || is_slug(domain) && !is_built_in && !is_misspelt {
                return Ok(());
            }
            return Err(SchemaError::new(kind_node.span, format!("`{kind}` is not a kind of {}", self.name)));
        };
        let description = format!("the {} `{kind}`", self.name);
        let own_fields: &[Field] = &[("options", accept_any), ("target", validate_constant_target)];
        let accepts_target = group.has_target || group.options.is_none();
        let fields = [self.base_fields, if accepts_target { own_fields } else { &own_fields[..1] }];
        let required: &[&[&str]] = if group.has_target { &[&["target"]] } else { &[] };
        Schema::new(&description, &fields).with_required(required).validate(node)?;
        group.options.map_or(Ok(()), |keys| self.validate_options(node, &description, keys))
    }
}

/// Short names are exempt, since many integrations are one edit away from `sun` or `tag`.
fn is_one_edit_apart(name: &str, known: &str) -> bool {
    known.len() > 3 && strsim::osa_distance(name, known) == 1
}

/// Validates a kind whose fields stand either beside the base fields or under `options`.
pub fn validate_movable_options(node: &Node, base_fields: &[Field], schema: &Schema) -> Validation {
    let Some(options) = get_entry(node, "options") else {
        let fields: Vec<&[Field]> = schema.fields.iter().copied().chain([base_fields]).collect();
        return Schema { fields: &fields, ..*schema }.validate(node);
    };
    Schema::new(schema.name, &[base_fields, &[("options", accept_any)]]).validate(node)?;
    validate_entry("options", options, |options| schema.validate(options))
}
