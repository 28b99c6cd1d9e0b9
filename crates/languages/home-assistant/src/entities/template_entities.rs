//! The states and attributes of template sensors and template binary sensors.

use kripke_home::{EntityId, Expr, Function, Value};

use super::{Definition, domain_of};
use crate::Lowering;
use crate::services::fields::{test_number, test_outcomes};
use crate::templates::{Symbol, mapped};
use crate::yaml::{Content, Node};

/// Adds the `variables` of a template block to those of its `entity`, which take precedence.
pub fn merge_variables(block: &Node, entity: &Node) -> Node {
    let Some(block_variables) = block.get("variables") else { return entity.clone() };
    let own_variables = entity.get("variables").map_or(&[][..], Node::entries);
    let variables = Node::merged(block_variables.entries().iter().chain(own_variables).cloned(), block_variables.span);
    let key = Node::new(Content::Scalar(Value::text("variables")), entity.span);
    Node::merged(entity.entries().iter().cloned().chain([(key, variables)]), entity.span)
}

/// Whether the symbol is the same at all times.
fn is_constant(symbol: &Symbol) -> bool {
    match symbol {
        Symbol::List(items) => items.iter().all(|(guard, item)| guard.truth().is_some() && is_constant(item)),
        Symbol::Map(entries) => entries.iter().all(|(_, value)| is_constant(value)),
        _ => symbol.constant().is_some(),
    }
}

impl Lowering<'_, '_> {
    /// Renders `template` in the scope of the template entity `name`, whose options are `node`.
    fn lower_entity_template(&mut self, name: &str, node: &Node, template: &Node) -> Expr {
        let outer_scope = std::mem::take(&mut self.scope);
        self.scope.variables.insert("this".to_owned(), Symbol::State(name.to_owned()));
        for (key, value) in node.get("variables").into_iter().flat_map(Node::named) {
            // Variables are rendered once, when the entity is set up.
            let value = Some(self.capture_failures(|this| this.render_variable(value)).0)
                .filter(is_constant)
                .unwrap_or_else(|| Symbol::unknown("a variable that is rendered at start-up"));
            self.scope.variables.insert(key, value);
        }
        let value = self.expression(template);
        self.scope = outer_scope;
        value
    }

    pub(super) fn lower_template_state(&mut self, id: EntityId, name: &str, node: &Node) -> Option<Expr> {
        let value = self.lower_entity_template(name, node, node.get("state")?);
        // A constant is a placeholder for what a program outside writes.
        if value.constant().is_some() {
            return None;
        }
        let is_none = match value.is_boolean() || value.is_number() {
            true => false.into(),
            false => self.test_value(&value, |value| value.equals(Value::None).negated()).negated(),
        };
        let device_class = node.word("device_class").unwrap_or_default();
        let is_numeric = node.has("unit_of_measurement")
            || node.has("state_class")
            || !["", "enum"].contains(&device_class.as_str());
        let mut state = match domain_of(name) {
            "binary_sensor" => {
                let is_on = Expr::apply(Function::Affirms, [value]);
                let state =
                    Expr::either(self.sample_each_minute(is_on.clone(), is_on, node.span), "on".into(), "off".into());
                Expr::either(is_none, "unknown".into(), state)
            }
            _ if ["timestamp", "date", "uptime"].contains(&device_class.as_str()) => Expr::unknown("dates or times"),
            _ if is_numeric => Expr::either(test_outcomes(&value, &test_number), value, "unknown".into()),
            _ => Expr::either(is_none, "unknown".into(), value),
        };
        if let Some(availability) = node.get("availability") {
            let mut is_available = mapped(Function::Affirms, self.lower_entity_template(name, node, availability));
            if self.may_fail(&is_available)
                || self.may_fail(&state) && self.unknown_in(&state).is_none() && domain_of(name) == "binary_sensor"
            {
                is_available = Expr::unknown("an `availability` beside a template that may fail");
            }
            state = Expr::either(is_available, state, "unavailable".into());
        }
        if domain_of(name) != "binary_sensor" && crate::template_rules::changes_between_minutes(&state) {
            state = Expr::unknown("the time between two full minutes");
        }
        if let Some(unknown) = self.unknown_in(&state) {
            self.remark(format!("{name} is taken to change freely: its template uses {unknown}"), node.span);
            return None;
        }
        if node.has("delay_on") || node.has("delay_off") {
            let is_binary = |states: Vec<Value>| states.iter().all(|state| state.is("on") || state.is("off"));
            if self.possible(&state).is_some_and(is_binary) && !self.may_fail(&state) {
                self.delayed.push((id, state, node.clone()));
            } else {
                self.remark(
                    format!("{name} is taken to change freely: it has a delay, and may be unavailable"),
                    node.span,
                );
            }
            return None;
        }
        Some(state)
    }

    /// The value of an attribute that a template entity declares. It is `None` while the entity is unavailable.
    pub(super) fn lower_template_attribute(&mut self, name: &str, attribute: &str) -> Option<Expr> {
        let Some(Definition::Template(node)) = self.definitions.get(name).cloned() else { return None };
        let value = self.lower_entity_template(name, &node, node.get("attributes")?.get(attribute)?);
        let is_unavailable = Expr::Entity(self.entity(name)).equals("unavailable");
        (self.unknown_in(&value).is_none() && !self.may_fail(&value))
            .then(|| Expr::either(is_unavailable, Value::None.into(), value))
    }
}
