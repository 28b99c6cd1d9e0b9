//! The inputs of a blueprint's instance.

use super::schema::{SchemaError, Validation, is_list, is_opaque};
use crate::yaml::{Content, Node};

fn find_unset_input(declarations: &Node, given: &[(Node, Node)]) -> Option<String> {
    // An input that `visible` hides needs no value.
    let mut visible = declarations.named().filter(|(_, input)| !is_opaque(input) && !input.has("visible"));
    visible.find_map(|(name, input)| match input.get("input") {
        Some(section) => find_unset_input(section, given),
        None => (!input.has("default") && given.iter().all(|(key, _)| key.text() != Some(&name))).then_some(name),
    })
}

fn find_undeclared_input(node: &Node) -> Option<&Node> {
    match &node.content {
        Content::Input(_) => Some(node),
        _ if is_list(node) => node.items().iter().find_map(find_undeclared_input),
        _ => node.entries().iter().find_map(|(_, value)| find_undeclared_input(value)),
    }
}

/// `instance` has the blueprint's keys and its own. Substitution has left each `!input` that has no value.
pub fn validate_inputs(instance: &Node) -> Validation {
    let Some(usage) = instance.get("use_blueprint") else { return Ok(()) };
    let (given, declarations) = (usage.get("input"), instance.get("blueprint").and_then(|head| head.get("input")));
    if given.is_some_and(is_opaque) {
        return Ok(());
    }
    if let Some(name) = declarations.and_then(|inputs| find_unset_input(inputs, given.map_or(&[], Node::entries))) {
        return Err(SchemaError::new(usage.span, format!("the blueprint's input `{name}` has no value")));
    }
    match find_undeclared_input(instance) {
        Some(Node { content: Content::Input(name), span, .. })
            if !declarations.is_some_and(|all| declares(all, name)) =>
        {
            Err(SchemaError::new(*span, format!("the blueprint does not declare the input `{name}`")))
        }
        _ => Ok(()),
    }
}

fn declares(declarations: &Node, name: &str) -> bool {
    let is_in_section = |(_, input): (String, &Node)| input.get("input").is_some_and(|inner| declares(inner, name));
    is_opaque(declarations) || declarations.has(name) || declarations.named().any(is_in_section)
}
