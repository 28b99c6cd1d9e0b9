//! The schemas of the steps of a sequence.

use super::conditions::{validate_condition_step, validate_conditions};
use super::devices::validate_device_step;
use super::schema::{
    Field, Schema, SchemaError, Validation, Validator, is_list, is_mapping, is_null, is_opaque, require, validate_items,
};
use super::templates::{validate_nested_templates, validate_template};
use super::triggers::validate_triggers;
use super::values::{
    is_dotted_name, is_entity_of, validate_action_target, validate_boolean, validate_data, validate_entity_selection,
    validate_mapping, validate_scalar, validate_string, validate_templated_duration, validate_variables,
};
use crate::yaml::Node;

const BASE_FIELDS: &[Field] = &[
    ("alias", validate_scalar),
    ("note", validate_string),
    ("continue_on_error", validate_boolean),
    ("enabled", validate_template),
];
const TIMEOUT_FIELDS: &[Field] = &[("timeout", validate_templated_duration), ("continue_on_timeout", validate_boolean)];
const METADATA_FIELD: Field = ("metadata", validate_mapping);

const CALL: Schema = Schema::new(
    "a call of an action",
    &[
        BASE_FIELDS,
        &[
            ("action", validate_action_name),
            ("service", validate_action_name),
            ("service_template", validate_action_name),
            ("data", validate_call_data),
            ("data_template", validate_call_data),
            ("entity_id", |node| validate_entity_selection(node, false)),
            ("target", validate_action_target),
            ("response_variable", validate_string),
            METADATA_FIELD,
        ],
    ],
)
.with_exclusive(&[&["action", "service", "service_template"]]);
const DELAY: Schema = Schema::new("a delay", &[BASE_FIELDS, &[("delay", validate_templated_duration)]]);
const WAIT_TEMPLATE: Schema =
    Schema::new("a wait", &[BASE_FIELDS, TIMEOUT_FIELDS, &[("wait_template", validate_template)]]);
const WAIT_FOR_TRIGGER: Schema =
    Schema::new("a wait", &[BASE_FIELDS, TIMEOUT_FIELDS, &[("wait_for_trigger", validate_triggers)]]);
const EVENT: Schema = Schema::new(
    "an event step",
    &[
        BASE_FIELDS,
        &[("event", validate_scalar), ("event_data", validate_data), ("event_data_template", validate_data)],
    ],
);
const SCENE: Schema = Schema::new(
    "a scene step",
    &[BASE_FIELDS, &[("scene", |node| require(node, is_entity_of(node, &["scene"]), "the entity id of a scene"))]],
);
const LOOP_KEYS: &[&str] = &["count", "for_each", "while", "until"];
const LOOP: Schema = Schema::new(
    "a loop",
    &[&[
        ("count", validate_template),
        ("for_each", validate_loop_items),
        ("while", validate_conditions),
        ("until", validate_conditions),
        ("sequence", validate_sequence),
    ]],
)
.with_required(&[LOOP_KEYS, &["sequence"]])
.with_exclusive(&[LOOP_KEYS]);
const REPEAT: Schema = Schema::new("a `repeat` step", &[BASE_FIELDS, &[("repeat", |node| LOOP.validate(node))]]);
const OPTION: Schema = Schema::new(
    "an option of `choose`",
    &[&[
        ("alias", validate_scalar),
        ("note", validate_string),
        ("conditions", validate_conditions),
        ("sequence", validate_sequence),
    ]],
)
.with_required(&[&["conditions"], &["sequence"]]);
const CHOOSE: Schema = Schema::new(
    "a `choose` step",
    &[
        BASE_FIELDS,
        &[("choose", |node| validate_items(node, |option| OPTION.validate(option))), ("default", validate_sequence)],
    ],
);
const IF: Schema = Schema::new(
    "an `if` step",
    &[BASE_FIELDS, &[("if", validate_conditions), ("then", validate_sequence), ("else", validate_sequence)]],
)
.with_required(&[&["then"]]);
const VARIABLES: Schema = Schema::new("a `variables` step", &[BASE_FIELDS, &[("variables", validate_variables)]]);
const STOP: Schema = Schema::new(
    "a `stop` step",
    &[
        BASE_FIELDS,
        &[
            ("stop", |node| if is_null(node) { Ok(()) } else { validate_scalar(node) }),
            ("error", validate_boolean),
            ("response_variable", validate_string),
        ],
    ],
);
const PARALLEL: Schema =
    Schema::new("a `parallel` step", &[BASE_FIELDS, &[("parallel", |node| validate_items(node, validate_sequence))]]);
const SEQUENCE: Schema =
    Schema::new("a `sequence` step", &[BASE_FIELDS, &[("sequence", validate_sequence), METADATA_FIELD]]);
const CONVERSATION_RESPONSE: Schema = Schema::new(
    "a conversation response",
    &[
        BASE_FIELDS,
        &[("set_conversation_response", |node| if is_null(node) { Ok(()) } else { validate_template(node) })],
    ],
);

/// The first row with a key of the step decides its type.
const STEP_TYPES: &[(&[&str], Validator)] = &[
    (&["delay"], |step| DELAY.validate(step)),
    (&["wait_template"], |step| WAIT_TEMPLATE.validate(step)),
    (&["condition", "and", "or", "not"], validate_condition_step),
    (&["event"], |step| EVENT.validate(step)),
    (&["device_id"], |step| validate_device_step(step, "a device action", BASE_FIELDS)),
    (&["scene"], |step| SCENE.validate(step)),
    (&["repeat"], |step| REPEAT.validate(step)),
    (&["choose"], |step| CHOOSE.validate(step)),
    (&["wait_for_trigger"], |step| WAIT_FOR_TRIGGER.validate(step)),
    (&["variables"], |step| VARIABLES.validate(step)),
    (&["if"], |step| IF.validate(step)),
    (&["action", "service", "service_template"], |step| CALL.validate(step)),
    (&["stop"], validate_stop),
    (&["parallel"], |step| PARALLEL.validate(step)),
    (&["sequence"], |step| SEQUENCE.validate(step)),
    (&["set_conversation_response"], |step| CONVERSATION_RESPONSE.validate(step)),
];

fn validate_action_name(node: &Node) -> Validation {
    require(node, is_dotted_name(node) || node.template().is_some(), "a template or a name such as `light.turn_on`")?;
    validate_template(node)
}

fn validate_call_data(node: &Node) -> Validation {
    require(node, !is_list(node) && !is_null(node), "a mapping or a template")?;
    validate_nested_templates(node)
}

fn validate_loop_items(node: &Node) -> Validation {
    require(node, is_list(node) || node.template().is_some(), "a list or a template")?;
    validate_nested_templates(node)
}

fn validate_stop(step: &Node) -> Validation {
    STOP.validate(step)?;
    match step.flag("error") == Some(true) && step.has("response_variable") {
        true => Err(SchemaError::new(step.span, "a `stop` step has both `error` and `response_variable`".to_owned())),
        false => Ok(()),
    }
}

fn validate_step(step: &Node) -> Validation {
    require(step, is_mapping(step), "an action")?;
    let Some((_, validate)) = STEP_TYPES.iter().find(|(keys, _)| keys.iter().any(|key| step.has(key))) else {
        if step.entries().iter().any(|(key, _)| is_opaque(key)) {
            return Ok(());
        }
        let keys: Vec<String> = step.named().map(|(key, _)| format!("`{key}`")).collect();
        let description = format!("a step has no key that names a type of action (its keys: {})", keys.join(", "));
        return Err(SchemaError::new(step.span, description));
    };
    validate(step)
}

pub fn validate_sequence(node: &Node) -> Validation {
    validate_items(node, validate_step)
}
