//! The hidden rules that model when Home Assistant renders a template again, and template entities with delays.

use kripke_home::time::{MINUTE, Moment, Pattern, SECOND};
use kripke_home::{
    AssignmentKind, Entity, EntityId, Expr, Function, Handler, Kind, Match, Mode, Op, Rule, RuleId, RuleKind,
    TriggerId, TriggerKind, Value,
};
use kripke_source::Span;

use crate::Lowering;
use crate::templates::{Scope, mapped};
use crate::yaml::Node;

const EVERY_MINUTE: Pattern = Pattern { hours: (1 << 24) - 1, minutes: (1 << 60) - 1, seconds: 1 };

/// Whether `value` can change in the middle of a minute, although no entity does.
pub fn changes_between_minutes(value: &Expr) -> bool {
    value.has(|part| match part {
        Expr::Settled(..) | Expr::Clock(SECOND) => true,
        Expr::Past(Moment::Clock(time)) => time % MINUTE != 0,
        _ => false,
    })
}

impl Lowering<'_, '_> {
    /// Whether the most recent result of a template that Home Assistant watches is true.
    pub fn lower_watched_template(&mut self, template: &Node) -> Expr {
        let test = mapped(Function::Affirms, self.expression(template));
        // A trigger that starts out true cannot fire on the first sample.
        self.sample_each_minute(test, true.into(), template.span)
    }

    /// `test` as of the last full minute or the last change of one of its entities, whichever is later. Until the
    /// first sample, which is taken right after the start, it is `initial`.
    pub fn sample_each_minute(&mut self, test: Expr, initial: Expr, span: Span) -> Expr {
        if !changes_between_minutes(&test) || self.unknown_in(&test).is_some() {
            return test;
        }
        if test.has(|part| matches!(part, Expr::Local(_))) {
            return Expr::unknown("the time together with a variable");
        }
        let known = self.sampled_tests.iter().find(|(_, known, _)| *known == test).map(|(entity, ..)| *entity);
        let entity = known.unwrap_or_else(|| {
            let name = format!("template {} at {}", self.sampled_tests.len() + 1, self.loader.sources.place(span));
            let entity = self.home.add_entity(Entity {
                values: vec![Value::None, Value::Bool(false), Value::Bool(true)],
                idle_value: Value::None,
                has_finite_domain: true,
                is_hidden: true,
                is_rule_controlled: true,
                ..Entity::new(&name, Kind::Helper)
            });
            self.sampled_tests.push((entity, test, span));
            entity
        });
        Expr::either(Expr::Entity(entity).equals(Value::None), initial, Expr::Entity(entity).equals(Value::Bool(true)))
    }

    fn add_hidden_rule(&mut self, entity: EntityId, span: Span) -> RuleId {
        let name = self.home[entity].name.clone();
        self.home.add_rule(Rule::new(&name, RuleKind::Nature, Mode::Parallel, span))
    }

    fn add_hidden_handlers(&mut self, rule: RuleId, triggers: &[TriggerId], lower: impl FnOnce(&mut Self)) {
        let span = self.home[rule].span;
        let start = self.home.emit(Op::Admit, span);
        lower(self);
        let code = start..self.home.emit(Op::End, span) + 1;
        self.home.handlers.extend(triggers.iter().map(|&trigger| Handler { rule, trigger, code: code.clone() }));
    }

    fn emit_set(&mut self, entity: EntityId, value: impl Into<Expr>, span: Span) {
        self.home.emit(Op::Set { entity, value: value.into(), assignment: AssignmentKind::Plain }, span);
    }

    /// Adds the rules of sampled templates and of entities with delays, and accounts for those that have triggers.
    pub fn template_rules(&mut self) {
        self.current = None;
        loop {
            self.first_instruction = self.here();
            self.scope = Scope::default();
            let is_used = |(name, ..): &(String, Node)| self.home.entity_named(name).is_some();
            if let Some((entity, value, node)) = self.delayed.pop() {
                let rule = self.add_hidden_rule(entity, node.span);
                for state in ["on", "off"] {
                    let delay = node.get(&format!("delay_{state}")).map(|length| self.period(length));
                    let trigger =
                        self.home.add_trigger(TriggerKind::becomes(value.clone().equals(state)), delay, node.span);
                    self.add_hidden_handlers(rule, &[trigger], |this| this.emit_set(entity, state, node.span));
                }
                (self.home[entity].kind, self.home[entity].follows) = (Kind::Helper, Some(value));
            } else if let Some(index) = self.triggered.iter().position(is_used) {
                let (name, sensor) = self.triggered.swap_remove(index);
                self.remark(
                    format!("{name} is taken to change freely: its template has triggers of its own"),
                    sensor.span,
                );
            } else {
                break;
            }
        }
        for (entity, test, span) in std::mem::take(&mut self.sampled_tests) {
            let changes = test.entities().into_iter().map(|entity| TriggerKind::Change {
                entity,
                from: Match::Any,
                to: Match::Any,
                any_update: true,
            });
            let causes = changes.chain([TriggerKind::Every(EVERY_MINUTE), TriggerKind::Restart, TriggerKind::Begin]);
            let triggers: Vec<TriggerId> = causes.map(|cause| self.home.add_trigger(cause, None, span)).collect();
            let rule = self.add_hidden_rule(entity, span);
            self.add_hidden_handlers(rule, &triggers, |this| {
                this.branch(
                    test,
                    span,
                    |this| this.emit_set(entity, true, span),
                    |this| this.emit_set(entity, false, span),
                );
            });
        }
    }
}
