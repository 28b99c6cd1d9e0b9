//! The values of expressions in a state, as a monitor sees them.

use super::{Detail, Role, Slice, decide_comparison};
use crate::{Context, EntityId, Expr, Kind, State, Value};

/// Which value of a device counts between a command and its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Reported,
    Commanded,
}

struct StateContext<'a, 'h> {
    slice: &'a Slice<'h>,
    state: &'a State,
    view: View,
}

impl StateContext<'_, '_> {
    fn get_stored_value(&self, entity: EntityId) -> Value {
        match self.slice.role(entity) {
            Some(Role::Untracked) => Value::Unknown,
            _ => self.state.value(entity).unwrap_or(&self.slice.home[entity].idle_value).clone(),
        }
    }

    fn get_value(&mut self, id: EntityId) -> Value {
        let (entity, stored) = (&self.slice.home[id], self.get_stored_value(id));
        match (&entity.kind, self.state.get_unreported_value(id).filter(|_| self.view == View::Commanded)) {
            (Kind::Derived(definition), _) if self.slice.role(id) != Some(Role::Untracked) => {
                Some(entity.shown(definition.evaluate(self))).filter(Value::is_definite).unwrap_or(stored)
            }
            (_, Some(commanded)) => self.slice.get_travel_state(id, &stored, commanded).unwrap_or(commanded.clone()),
            _ => stored,
        }
    }
}

impl Context for StateContext<'_, '_> {
    fn leaf(&mut self, leaf: &Expr) -> Value {
        match *leaf {
            Expr::Entity(entity) => self.get_value(entity),
            // It is about to change.
            Expr::Settled(entity, _) if self.get_value(entity) != self.get_stored_value(entity) => Value::Bool(false),
            _ => self.slice.evaluate_time(self.state, leaf).unwrap_or(Value::Unknown),
        }
    }

    fn decide_comparison(&mut self, comparison: &Expr) -> Value {
        let (slice, state) = (self.slice, self.state);
        let is_current = comparison.entities().iter().all(|&entity| state.get_unreported_value(entity).is_none());
        let truth = decide_comparison(&slice.relations, &state.differences, comparison, |part| part.evaluate(self));
        truth.filter(|_| is_current).map_or(Value::Unknown, Value::Bool)
    }
}

impl Slice<'_> {
    /// The value of a leaf that depends only on the time, or else the detail that the slice would have to track.
    pub(crate) fn evaluate_time(&self, state: &State, leaf: &Expr) -> Result<Value, Detail> {
        let (detail, value) = match *leaf {
            Expr::Past(moment) if !self.tracks(Detail::Moment(moment)) => return Err(Detail::Moment(moment)),
            Expr::Past(moment) => return Ok(Value::Bool(self.schedule.is_past(state, moment))),
            Expr::Clock(unit) => (Detail::Clock, Value::Int(self.schedule.get_phase_start(state) / unit)),
            Expr::Settled(entity, age) => (Detail::Entity(entity), Value::Bool(!state.is_younger(entity, age))),
            _ => return Ok(Value::Missing),
        };
        if self.is_proof() && !self.tracks(detail) { Err(detail) } else { Ok(value) }
    }

    /// What a cover shows on its way from `current` to `target`, if it has to move.
    pub(crate) fn get_travel_state(&self, entity: EntityId, current: &Value, target: &Value) -> Option<Value> {
        let must_move = self.home[entity].has_travel_states && self.parameters.travel > 0 && current != target;
        match target.as_text().filter(|_| must_move)? {
            "open" => Some(Value::text("opening")),
            "closed" => Some(Value::text("closing")),
            _ => None,
        }
    }

    /// The value of an expression over entities that the state holds.
    pub fn evaluate_in_view(&self, state: &State, expr: &Expr, view: View) -> Value {
        expr.evaluate(&mut StateContext { slice: self, state, view })
    }

    pub fn evaluate(&self, state: &State, expr: &Expr) -> Value {
        self.evaluate_in_view(state, expr, View::Reported)
    }

    pub fn value(&self, state: &State, entity: EntityId) -> Value {
        self.evaluate(state, &Expr::Entity(entity))
    }
}
