//! The values of entities, expressions and durations during a move.

use kripke_source::Span;

use super::state::stored;
use super::{BusEvent, Interpreter, Scope, TraceEvent};
use crate::slice::decide_comparison;
use crate::time::{MAX_DURATION, MINUTE, Millis, UNBOUNDED_DURATION};
use crate::{Context, Detail, Disturbance, EntityId, Expr, HandlerId, Kind, Role, Value};

/// What an unknown duration is taken to be, except in a proof.
pub(super) const GUESSED_DURATION: Millis = MINUTE;

struct MoveContext<'i, 'a, 'h, 's> {
    interpreter: &'i mut Interpreter<'a, 'h>,
    scope: Scope<'s>,
}

impl Context for MoveContext<'_, '_, '_, '_> {
    fn leaf(&mut self, leaf: &Expr) -> Value {
        let interpreter = &mut *self.interpreter;
        match (leaf, self.scope.bus_event) {
            (Expr::Entity(id), Some(BusEvent::Changed { entity, after, .. })) if id == entity => after.clone(),
            (Expr::Before(id), Some(BusEvent::Changed { entity, before, .. })) if id == entity => before.clone(),
            (Expr::Entity(id), Some(BusEvent::Signal { data, is_outside, .. }))
                if matches!(interpreter.slice.home[*id].kind, Kind::Field(_)) =>
            {
                match data.iter().find(|(field, _)| field == id) {
                    Some((_, value)) => value.clone(),
                    None if *is_outside => interpreter.read(*id),
                    None => Value::Missing,
                }
            }
            (Expr::Entity(id) | Expr::Before(id), _) => interpreter.read(*id),
            (Expr::Local(slot), _) => {
                let run = self.scope.run.and_then(|run| interpreter.state.run(run));
                run.and_then(|run| stored(&run.locals, *slot)).cloned().unwrap_or_default()
            }
            (Expr::Clock(unit), _) if let Some(time) = interpreter.environment.get_time_of_day() => {
                Value::Int(time / unit)
            }
            _ => interpreter.slice.evaluate_time(interpreter.state, leaf).unwrap_or_else(|detail| {
                interpreter.emit(TraceEvent::Untracked(detail));
                Value::Unknown
            }),
        }
    }

    fn decide_comparison(&mut self, comparison: &Expr) -> Value {
        let (slice, differences) = (self.interpreter.slice, self.interpreter.state.differences.clone());
        // The event's value of an entity is out of date if a later change of it is queued.
        let is_superseded = |entity: &EntityId| {
            let mut queue = self.interpreter.queue.iter();
            queue.any(|(queued, _)| matches!(queued, BusEvent::Changed { entity: other, .. } if other == entity))
        };
        if matches!(self.scope.bus_event, Some(BusEvent::Changed { entity, .. }) if is_superseded(entity)) {
            return Value::Unknown;
        }
        let truth = decide_comparison(&slice.relations, &differences, comparison, |part| part.evaluate(self));
        truth.map_or(Value::Unknown, Value::Bool)
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn read(&mut self, id: EntityId) -> Value {
        if let Some(value) = self.state.value(id) {
            return value.clone();
        }
        let entity = &self.slice.home[id];
        match (self.slice.role(id), &entity.kind) {
            (Some(Role::Untracked), Kind::Derived(_)) if self.is_idle => self.derive(id),
            (Some(Role::Untracked), _) if self.is_idle && !self.slice.has_unknown_initial_value(id) => {
                entity.idle_value.clone()
            }
            (Some(Role::Untracked), _) => {
                self.emit(TraceEvent::Untracked(Detail::Entity(id)));
                Value::Unknown
            }
            (Some(Role::Free | Role::FixedInitially) | None, _) if !self.slice.is_whole() => entity.idle_value.clone(),
            (_, Kind::Derived(_)) => self.derive(id),
            _ => {
                let value = self.environment.read(id);
                if !self.slice.is_whole() {
                    self.state.set(id, value.clone());
                }
                value
            }
        }
    }

    pub(super) fn derive(&mut self, id: EntityId) -> Value {
        let entity = &self.slice.home[id];
        let Kind::Derived(definition) = &entity.kind else { unreachable!("only a derived entity has a definition") };
        match self.slice.is_proof() && self.slice.polls_age(definition) {
            true => Value::Unknown,
            false => entity.shown(self.evaluate(definition, Scope::default())),
        }
    }

    pub(super) fn evaluate(&mut self, expr: &Expr, scope: Scope) -> Value {
        expr.evaluate(&mut MoveContext { interpreter: self, scope })
    }

    /// Whether an unknown value of the expression is an error. Only a proof takes that to be possible.
    pub(super) fn guess_failure(&mut self, expr: &Expr, handler: Option<HandlerId>, span: Span) -> bool {
        let home = self.slice.home;
        let is_assumed_to_succeed =
            || home.is_assumed_possible(Disturbance::UnmodelledError, "") == Some(false) && home.is_unmodelled(expr);
        let fails = self.slice.is_proof() && !is_assumed_to_succeed() && self.environment.choose(2) == 1;
        if fails {
            self.emit(TraceEvent::Guessed(handler, span));
        }
        fails
    }

    /// The shortest and the longest that the duration can be. `None` if it is an error.
    pub(super) fn evaluate_duration(
        &mut self,
        expr: &Expr,
        scope: Scope,
        handler: Option<HandlerId>,
        span: Span,
    ) -> Option<[Millis; 2]> {
        let value = self.evaluate(expr, scope);
        match value.as_interval() {
            Some(interval) if interval.high() < 0.0 => None,
            Some(interval) if interval.low() < 0.0 && self.guess_failure(expr, handler, span) => None,
            Some(interval) => {
                Some([interval.low(), interval.high()].map(|length| (length as Millis).clamp(0, MAX_DURATION)))
            }
            None if value.is_definite() || value == Value::Error || self.guess_failure(expr, handler, span) => None,
            None => {
                self.emit(TraceEvent::Guessed(handler, span));
                Some(if self.slice.is_proof() { [0, UNBOUNDED_DURATION] } else { [GUESSED_DURATION; 2] })
            }
        }
    }

    /// Whether a duration in this range is taken to be zero.
    pub(super) fn is_instant(&mut self, [shortest, longest]: [Millis; 2]) -> bool {
        shortest == 0 && (longest == 0 || self.environment.choose(2) == 1)
    }

    /// The range of a timer's duration, which is unbounded unless the slice tracks the detail.
    pub(super) fn get_tracked_range(&mut self, detail: Detail, range: [Millis; 2]) -> [Millis; 2] {
        if !self.slice.is_proof() || self.slice.tracks(detail) {
            return range;
        }
        self.emit(TraceEvent::Untracked(detail));
        [0, UNBOUNDED_DURATION]
    }

    pub(super) fn choose_difference(&mut self, index: usize) {
        let relation = &self.slice.relations[index];
        let differences = relation.list_differences(&relation.entities.map(|entity| self.read(entity)));
        self.state.differences[index] = differences.get(self.environment.choose(differences.len().max(1))).copied();
    }
}
