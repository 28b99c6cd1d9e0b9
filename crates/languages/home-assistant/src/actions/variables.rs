//! The variables of a run. One that a nested block assigns is stored in a slot that all blocks share.

use kripke_home::{Exit, Expr, Types, Value};
use kripke_source::Span;

use crate::Lowering;
use crate::templates::Symbol;
use crate::yaml::{Content, Node};

pub(super) const PARALLEL_ASSIGNMENT: &str = "a variable that a parallel branch assigns";
const COMPUTED_VARIABLES: &str = "variables that a template gives";

/// Visits the mappings at any depth of `node`, but not those inside a call of an action.
pub(super) fn visit_steps<'n>(node: &'n Node, visit: &mut impl FnMut(&'n Node)) {
    if let Content::List(items) = &node.content {
        return items.iter().for_each(|item| visit_steps(item, visit));
    }
    visit(node);
    if !node.has("action") && !node.has("service") {
        let nested = node.entries().iter().filter(|(key, _)| key.text() != Some("variables"));
        nested.for_each(|(_, value)| visit_steps(value, visit));
    }
}

/// The variables that the steps in `node` assign.
pub(super) fn list_assigned_names(node: &Node) -> Vec<String> {
    let mut names = Vec::new();
    visit_steps(node, &mut |step| {
        names.extend(step.get("variables").into_iter().flat_map(Node::named).map(|(name, _)| name));
        names.extend(step.word("response_variable").filter(|_| !step.has("stop")));
    });
    names.sort();
    names.dedup();
    names
}

impl Lowering<'_, '_> {
    /// The value of a variable that the configuration does not define.
    pub fn read_passed_variable(&mut self, name: &str) -> Symbol {
        let Some((trigger, signal)) = self.scope.manual_start else {
            return if self.scope.is_open { Symbol::unknown(COMPUTED_VARIABLES) } else { Value::Missing.into() };
        };
        let field = Expr::Entity(self.home.field(signal, name));
        let captured = self.home[trigger].captures.iter().find(|(_, known)| *known == field).map(|(slot, _)| *slot);
        let slot = captured.unwrap_or_else(|| {
            let slot = self.home.add_slot();
            self.home.capture(trigger, slot, field);
            slot
        });
        Expr::Local(slot).into()
    }

    /// Defines each of `variables` that the run does not have yet. A caller may pass those that `fields` lists.
    pub fn define_defaults<'n>(
        &mut self,
        variables: impl IntoIterator<Item = (String, &'n Node)>,
        fields: Option<&Node>,
    ) {
        for (name, node) in variables {
            if self.scope.variables.contains_key(&name) {
                continue;
            }
            if !self.scope.is_open
                && (self.scope.manual_start.is_none() || fields.is_none_or(|fields| !fields.has(&name)))
            {
                self.render_and_assign(&name, node);
                continue;
            }
            self.templates.failures.clear();
            let passed = self.read_passed_variable(&name);
            let is_passed = self.test_types(&passed, Types::DEFINED);
            let value = self.choose_lazily(&is_passed, |this, is_passed| {
                let (default, failures) = this.capture_failures(|this| this.render_variable(node));
                this.record_deferred(if is_passed { &[] } else { &failures });
                if is_passed { passed.clone() } else { default }
            });
            self.check(Exit::Invalid, node.span);
            self.assign_variable(&name, value, node.span);
        }
    }

    pub(super) fn render_and_assign(&mut self, name: &str, node: &Node) {
        self.templates.failures.clear();
        let value = self.render_variable(node);
        self.check(Exit::Invalid, node.span);
        self.assign_variable(name, value, node.span);
    }

    pub(super) fn assign_variable(&mut self, name: &str, value: Symbol, span: Span) {
        let is_contested = self.scope.contested_names.iter().any(|contested| contested == name);
        let value = if is_contested { Symbol::unknown(PARALLEL_ASSIGNMENT) } else { self.frozen(value, span) };
        if let Some(&slot) = self.scope.shared.get(name) {
            self.assign_slot(slot, &value, span);
        }
        self.scope.variables.insert(name.to_owned(), value);
    }

    /// Moves the variables that `step` assigns to shared slots, from which they are read from here on.
    pub(super) fn share_variables(&mut self, step: &Node) {
        for name in list_assigned_names(step) {
            if !self.scope.shared.contains_key(&name) {
                let value =
                    self.scope.variables.get(&name).cloned().unwrap_or_else(|| self.read_passed_variable(&name));
                let slot = self.home.add_slot();
                self.assign_slot(slot, &value, step.span);
                self.scope.shared.insert(name.clone(), slot);
            }
            if !self.scope.contested_names.contains(&name) {
                self.scope.variables.insert(name.clone(), Expr::Local(self.scope.shared[&name]).into());
            }
        }
    }

    /// Lowers code that may be skipped, in whole or in part. Afterwards what it has assigned is read from slots.
    pub(super) fn in_block(&mut self, lower: impl FnOnce(&mut Self)) {
        let (variables, had_unlisted_wait) = (self.scope.variables.clone(), self.scope.has_unlisted_wait);
        lower(self);
        let has_wait = self.scope.variables.contains_key("wait") && self.scope.completed.is_some();
        self.scope.variables = variables;
        self.scope.has_unlisted_wait |= had_unlisted_wait;
        if has_wait {
            self.define_conditional_wait();
        }
    }
}
