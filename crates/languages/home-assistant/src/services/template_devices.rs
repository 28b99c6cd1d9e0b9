//! The actions that a template switch, light or fan runs when it is commanded.

use kripke_home::Expr;

use super::Call;
use crate::Lowering;
use crate::entities::domain_of;
use crate::templates::{Scope, Symbol};
use crate::yaml::Node;

/// Whether `step` calls an action that returns without waiting.
fn is_immediate_step(step: &Node) -> bool {
    let action = step.first_of(&["action", "service"]).filter(|action| action.template().is_none());
    action.and_then(Node::text).is_some_and(|action| !["script", "automation"].contains(&domain_of(action)))
}

impl Lowering<'_, '_> {
    /// Lowers the `turn_on` or `turn_off` actions of `name`, if it is a template entity and they do not wait. They
    /// remain an unmodelled effect too, because a person may operate the entity.
    pub(super) fn lower_template_actions(&mut self, name: &str, turns_on: Expr, call: &Call) {
        let Some((platform, options)) = self.declarations.platforms.get(name) else { return };
        let (options, is_template) = (options.clone(), platform == "template");
        let sequences = ["turn_on", "turn_off"].map(|key| options.list(&[key]));
        // With a level, Home Assistant runs other actions.
        let has_fields =
            ["brightness", "brightness_pct", "percentage"].iter().any(|key| call.data.entry(key).is_some());
        let is_simple = is_template && !has_fields && sequences.iter().copied().flatten().all(is_immediate_step);
        // An entity's actions do not run again while they are running.
        if !is_simple || !self.declarations.running_template_entities.insert(name.to_owned()) {
            return;
        }
        let mut scope = Scope { is_open: true, ..Scope::default() };
        scope.variables.insert("this".to_owned(), Symbol::State(name.to_owned()));
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        self.branch(turns_on, call.span, |this| this.sequence(sequences[0]), |this| this.sequence(sequences[1]));
        self.scope = outer_scope;
        self.declarations.running_template_entities.remove(name);
    }
}
