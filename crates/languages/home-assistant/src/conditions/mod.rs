//! Conditions. One of a kind that is not listed here or in the table of purposes is unknown.

mod states;
mod times;

use kripke_home::time::{self, Millis};
use kripke_home::{Expr, Value};

use crate::Lowering;
use crate::templates::Symbol;
use crate::yaml::Node;
use times::test_sun_up;

/// Moves the entries of `options` up into the trigger or condition.
pub fn flatten_options(node: &Node) -> Node {
    match node.get("options") {
        Some(options) => Node::merged(node.entries().iter().chain(options.entries()).cloned(), node.span),
        None => node.clone(),
    }
}

impl Lowering<'_, '_> {
    /// The duration in `node`, which is 0 without one. `None` if it is not a constant.
    pub fn get_constant_duration(&mut self, node: Option<&Node>) -> Option<Millis> {
        let Some(node) = node else { return Some(0) };
        let symbol = self.render(node);
        Some(time::from_seconds(self.duration(&symbol).constant()?.as_number()? / 1000.0))
    }

    pub fn conditions(&mut self, nodes: &[Node]) -> Expr {
        Expr::all(self.lower_each_condition(nodes))
    }

    fn lower_each_condition(&mut self, nodes: &[Node]) -> Vec<Expr> {
        let enabled_nodes: Vec<&Node> = nodes.iter().filter(|node| self.is_enabled(node)).collect();
        enabled_nodes.into_iter().map(|node| self.condition(node)).collect()
    }

    fn lower_trigger_condition(&mut self, node: &Node) -> Expr {
        let ids: Vec<String> = node.list(&["id"]).iter().filter_map(Node::spelled).collect();
        self.asked_ids.extend(ids.iter().map(|id| (id.clone(), node.span)));
        let own_id = match self.scope.variables.get("trigger").cloned() {
            Some(Symbol::Trigger(is_of_wait, path)) if path.is_empty() => {
                self.remembered(is_of_wait, &["id".to_owned()])
            }
            Some(trigger @ Symbol::Map(_)) => trigger.entry("id").map_or(Value::Missing.into(), |id| self.expr(id)),
            None if !self.scope.is_open => Value::Missing.into(),
            _ => Expr::unknown("a `trigger` that is given as a variable"),
        };
        Expr::any(ids.iter().map(|id| own_id.clone().equals(id.as_str())))
    }

    pub fn condition(&mut self, node: &Node) -> Expr {
        let shorthand = ["and", "or", "not"].into_iter().find(|key| node.has(key));
        let kind = node.get("condition").and_then(Node::text).filter(|kind| !kind.contains('{')).or(shorthand);
        let operands = node.list(&["conditions", "and", "or", "not"]);
        let options = &flatten_options(node);
        let test = match kind.unwrap_or_default() {
            "" if node.entries().is_empty() => Some(self.lower_template_test(node)),
            "" if node.has("condition") => return self.conditions(node.list(&["condition"])),
            "and" => return self.conditions(operands),
            "or" => return Expr::any(self.lower_each_condition(operands)),
            "not" => return Expr::any(self.lower_each_condition(operands)).negated(),
            "template" => options.get("value_template").map(|template| self.lower_template_test(template)),
            "trigger" => Some(self.lower_trigger_condition(options)),
            "time" => Some(self.lower_time_condition(options)),
            "sun" => self.lower_sun_condition(options),
            "sun.is_up" => Some(test_sun_up()),
            "sun.is_set" => Some(test_sun_up().negated()),
            kind @ ("state" | "numeric_state" | "zone" | "device") => self.lower_entity_condition(kind, options),
            kind => self.lower_purpose_condition(kind, node),
        };
        let test = test.unwrap_or_else(|| {
            Expr::unknown(&format!("the kind `{}`", node.word("type").as_deref().or(kind).unwrap_or_default()))
        });
        self.steering(test, "a condition", node.span)
    }
}
