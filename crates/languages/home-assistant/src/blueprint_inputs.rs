//! The values of a blueprint's inputs: those given, the defaults, and what `visible` hides.

use kripke_home::Value;
use rustc_hash::FxHashMap;

use crate::yaml::{Content, Node};

type Inputs = FxHashMap<String, Node>;

struct Declaration<'n> {
    name: String,
    default: Option<&'n Node>,
    /// The `visible` conditions of the input and of its section.
    conditions: Vec<&'n Node>,
}

fn list_declarations<'n>(section: &'n Node, outer_conditions: &[&'n Node]) -> Vec<Declaration<'n>> {
    let declarations = section.get("input").into_iter().flat_map(Node::named).flat_map(|(name, input)| {
        let conditions: Vec<&Node> = outer_conditions.iter().copied().chain(input.list(&["visible"])).collect();
        if input.has("input") {
            return list_declarations(input, &conditions);
        }
        let default = input.named().find(|(key, _)| key == "default").map(|(_, default)| default);
        vec![Declaration { name, default, conditions }]
    });
    declarations.collect()
}

fn is_condition_met(condition: &Node, inputs: &Inputs) -> bool {
    let Some(field) = condition.word("field") else { return condition.value() != Some(&Value::Bool(false)) };
    let actual = inputs.get(&field).map_or(Some(&Value::None), Node::value);
    let mut expected_values = condition.list(&["value"]).iter().filter_map(Node::value);
    let is_listed = expected_values.any(|expected| actual.is_some_and(|actual| actual.equals(expected)));
    let is_empty = actual.is_some_and(|actual| *actual == Value::None || actual.is(""));
    match condition.word("operator").as_deref() {
        Some("exists") => !is_empty,
        Some("not_exists") => is_empty,
        Some("not_eq" | "not_in") => !is_listed,
        _ => is_listed,
    }
}

/// `usage` is a `use_blueprint`. A hidden input has its default, or null, whatever `usage` gives it.
pub fn resolve_inputs(blueprint: &Node, usage: &Node) -> Inputs {
    let mut declarations = blueprint.get("blueprint").map(|head| list_declarations(head, &[])).unwrap_or_default();
    let mut inputs: Inputs =
        declarations.iter().filter_map(|input| Some((input.name.clone(), input.default?.clone()))).collect();
    inputs.extend(usage.get("input").into_iter().flat_map(Node::named).map(|(name, value)| (name, value.clone())));
    let mut hidden_inputs = Vec::new();
    loop {
        let hidden_count = hidden_inputs.len();
        declarations.retain(|input| {
            let is_visible = input.conditions.iter().all(|condition| is_condition_met(condition, &inputs));
            if !is_visible {
                inputs.remove(&input.name);
                let null = Node::new(Content::Scalar(Value::None), usage.span);
                hidden_inputs.push((input.name.clone(), input.default.cloned().unwrap_or(null)));
            }
            is_visible
        });
        if hidden_inputs.len() == hidden_count {
            inputs.extend(hidden_inputs);
            return inputs;
        }
    }
}
