//! What is left of an automation or script that Home Assistant rejects.

use kripke_home::{Exit, Op, RuleId, RuleKind, Value};
use kripke_source::Span;

use super::values::is_dotted_name;
use crate::Lowering;
use crate::yaml::Node;

impl Lowering<'_, '_> {
    /// Whether Home Assistant does not load the rule, because it is invalid or disabled in the entity registry.
    pub fn is_rejected(&self, rule: RuleId) -> bool {
        self.home[rule].flaw.as_ref().is_some_and(|flaw| flaw.stray_id.is_none())
            || self.bodies.get(rule.index()).is_some_and(|(entity_id, _)| self.registry.is_disabled(entity_id))
    }

    /// Makes the rule's own entity, which is unavailable, and the entities that it names, so that a property may too.
    pub fn declare_rejected_rule(&mut self, entity_id: &str, node: &Node) {
        if self.rules.get(entity_id).is_some_and(|&rule| self.is_rejected(rule)) {
            let entity = self.entity(entity_id);
            self.home[entity].idle_value = Value::text("unavailable");
        }
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            for name in node.list(&["entity_id"]).iter().filter(|name| is_dotted_name(name)).filter_map(Node::text) {
                self.entity(name);
            }
            pending.extend(node.entries().iter().flat_map(|(_, value)| value.items()));
        }
    }

    /// A rejected script has no action of its name, and `continue_on_error` does not cover a call of a missing action.
    /// Starting it through its entity, or triggering a rejected automation, does nothing.
    pub fn call_rejected_rule(&mut self, rule: RuleId, waits: bool, span: Span) {
        if waits && self.home[rule].kind == RuleKind::Script {
            self.home.emit(Op::Check(Value::Error.into(), Exit::Invalid), span);
        }
    }
}
