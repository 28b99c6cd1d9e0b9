//! Home Assistant's validation of automations and scripts. It disables one that breaks a schema anywhere, even in a
//! step that is switched off or never reached.
//!
//! Nothing that Home Assistant accepts is rejected here. What cannot be known is accepted: secrets, missing includes,
//! and the schemas of integrations for particular devices.

mod actions;
mod blueprints;
mod conditions;
mod devices;
mod kind_tables;
mod kinds;
mod references;
mod rejection;
mod schema;
mod templates;
mod triggers;
mod values;

use kripke_home::Flaw;
use kripke_source::Sources;

use self::actions::validate_sequence;
use self::conditions::validate_conditions;
use self::schema::{
    Field, Schema, SchemaError, SchemaErrorKind, Validation, require, require_one_of, validate_choice, validate_entry,
};
use self::triggers::validate_triggers;
use self::values::{
    accept_any, to_integer, to_lowercase, validate_boolean, validate_mapping, validate_scalar, validate_string,
    validate_variables,
};
use crate::registry::Registry;
use crate::yaml::Node;

/// A longer value is cut in a message.
const MAX_QUOTED_LENGTH: usize = 40;

const LOG_LEVELS: &[&str] = &["silent", "critical", "fatal", "error", "warning", "warn", "info", "debug", "notset"];
const TRACE: Schema = Schema::new(
    "the options of traces",
    &[&[("stored_traces", |node| require(node, matches!(to_integer(node), Some(0..)), "a count"))]],
);
const COMMON_FIELDS: &[Field] = &[
    ("alias", validate_scalar),
    ("description", validate_scalar),
    ("variables", validate_variables),
    ("trace", |node| TRACE.validate(node)),
    ("mode", |node| validate_choice(node, &["single", "restart", "queued", "parallel"])),
    ("max", |node| require(node, matches!(to_integer(node), Some(2..)), "a number of at least 2")),
    ("max_exceeded", |node| require_one_of(node, to_lowercase(node).as_deref(), LOG_LEVELS)),
];
/// Substitution removes these from an instance of a blueprint.
const BLUEPRINT_FIELDS: &[Field] = &[("use_blueprint", |node| BLUEPRINT_USE.validate(node)), ("blueprint", accept_any)];
const BLUEPRINT_USE: Schema =
    Schema::new("`use_blueprint`", &[&[("path", validate_string), ("input", validate_mapping)]])
        .with_required(&[&["path"]]);

const AUTOMATION: Schema = Schema::new(
    "an automation",
    &[
        COMMON_FIELDS,
        BLUEPRINT_FIELDS,
        &[
            ("id", validate_string),
            ("initial_state", validate_boolean),
            ("hide_entity", validate_boolean),
            ("trigger_variables", validate_variables),
            ("triggers", validate_triggers),
            ("trigger", validate_triggers),
            ("conditions", validate_conditions),
            ("condition", validate_conditions),
            ("actions", validate_sequence),
            ("action", validate_sequence),
        ],
    ],
)
.with_required(&[&["triggers", "trigger"], &["actions", "action"]])
.with_exclusive(&[&["triggers", "trigger"], &["conditions", "condition"], &["actions", "action"]]);

const SCRIPT_FIELD: Schema = Schema::new(
    "a script's field",
    &[&[
        ("name", validate_scalar),
        ("description", validate_scalar),
        ("example", validate_scalar),
        ("advanced", validate_boolean),
        ("required", validate_boolean),
        ("default", accept_any),
        ("selector", validate_mapping),
    ]],
);
const SCRIPT: Schema = Schema::new(
    "a script",
    &[
        COMMON_FIELDS,
        BLUEPRINT_FIELDS,
        &[("icon", validate_icon), ("fields", validate_script_fields), ("sequence", validate_sequence)],
    ],
)
.with_required(&[&["sequence"]]);

fn validate_icon(node: &Node) -> Validation {
    let is_icon = |name: &str| name.contains(':') && !name.trim().contains(char::is_whitespace);
    require(node, node.value().is_none() || node.text().is_some_and(is_icon), "an icon such as `mdi:lamp`")
}

fn validate_script_fields(node: &Node) -> Validation {
    validate_mapping(node)?;
    node.named().try_for_each(|(name, field)| validate_entry(&name, field, |field| SCRIPT_FIELD.validate(field)))
}

fn validate_script(name: &str, node: &Node) -> Validation {
    if name != crate::entities::slug(name) || ["reload", "turn_on", "turn_off", "toggle"].contains(&name) {
        return Err(SchemaError::new(node.span, format!("`{name}` is not a valid name of a script")));
    }
    SCRIPT.validate(node)
}

fn describe_error(error: &SchemaError, sources: &Sources) -> String {
    let key = error.key.as_deref().unwrap_or("the value");
    match &error.kind {
        SchemaErrorKind::Other(description) => description.clone(),
        SchemaErrorKind::WrongValue { found_type: Some(found), expected } => {
            format!("`{key}` is {found} where {expected} is expected")
        }
        SchemaErrorKind::WrongValue { found_type: None, expected } => {
            let first_line = sources.slice(error.span).lines().next().unwrap_or_default();
            let value: String = first_line.chars().take(MAX_QUOTED_LENGTH).collect();
            format!("`{key}` is `{value}` where {expected} is expected")
        }
    }
}

/// Why Home Assistant rejects the script `script_name`, or else the automation. `node` has its blueprint substituted.
pub fn find_flaw(script_name: Option<&str>, node: &Node, registry: &Registry, sources: &Sources) -> Option<Flaw> {
    let validate_rule = || script_name.map_or_else(|| AUTOMATION.validate(node), |name| validate_script(name, node));
    let error = blueprints::validate_inputs(node)
        .and_then(|()| validate_rule())
        .and_then(|()| references::validate_references(node, registry))
        .err()?;
    let why = format!("{}, so Home Assistant disables it", describe_error(&error, sources));
    Some(Flaw { why, span: error.span, stray_id: None })
}
