//! Sample inputs, for the bounded search for findings.

use kripke_home::time::{DAY, SECOND};
use kripke_home::{DependencyIndex, EntityId, Kind, Move, Role, Slice, TriggerId, TriggerKind, Value};
use rustc_hash::FxHashSet;

use super::{InputMove, Inputs, UNUSUAL_COST};
use crate::{Guess, SearchBounds};

const OUTAGE_COST: u32 = 3 * UNUSUAL_COST;

impl Inputs {
    pub fn sample(dependencies: &DependencyIndex, slice: &Slice, bounds: &SearchBounds) -> Self {
        let mut inputs = Self { max_backlog: usize::MAX, ..Self::default() };
        slice.entities.iter().for_each(|&entity| inputs.sample_values(dependencies, slice, bounds, entity));
        inputs.sample_events(dependencies, slice, bounds);
        inputs
    }

    fn sample_values(&mut self, dependencies: &DependencyIndex, slice: &Slice, bounds: &SearchBounds, id: EntityId) {
        let (entity, is_free) = (&slice.home[id], slice.role(id) == Some(Role::Free));
        let is_manual = dependencies.is_controlled(id) || slice.written.contains(&id) && bounds.allows_manual_control;
        let has_other_writers = dependencies.writers(id).iter().any(|handler| !slice.handlers.contains(handler));
        let is_fixed = is_manual && !bounds.allows_manual_control || entity.is_rule_controlled && !has_other_writers;
        let add_cost = |value: Value| {
            let is_idle = value == entity.idle_value;
            (value, if is_manual && (!is_idle || is_free) { UNUSUAL_COST } else { u32::from(!is_idle) })
        };
        let mut values: Vec<(Value, u32)> = slice.get_values(id).into_iter().map(add_cost).collect();
        if is_fixed {
            values = vec![(entity.idle_value.clone(), 0)];
        } else if bounds.allows_unavailability && entity.is_textual && entity.kind == Kind::Sensor {
            values.push((Value::text("unavailable"), OUTAGE_COST));
        }
        if is_free && !is_fixed && (bounds.allows_any_input || !matches!(entity.kind, Kind::Running(_))) {
            self.moves.extend(values.iter().map(|(value, cost)| {
                InputMove::new(Move::Change(id, value.clone()), if *cost >= UNUSUAL_COST { *cost } else { 0 })
            }));
            self.moves.extend(bounds.allows_any_input.then(|| InputMove::new(Move::Update(id), 0)));
        }
        self.values.insert(id, values);
    }

    fn sample_events(&mut self, dependencies: &DependencyIndex, slice: &Slice, bounds: &SearchBounds) {
        let (home, mut events) = (slice.home, Vec::new());
        for &trigger in &slice.triggers {
            match &home[trigger].cause {
                TriggerKind::Signal(signal, filter) => events.push((Move::Signal(*signal, filter.clone()), trigger)),
                TriggerKind::AtEntity { .. } => events.push((Move::Fire(trigger), trigger)),
                TriggerKind::Every(pattern) => {
                    let times = [0, SECOND].into_iter().filter_map(|from| pattern.next(from));
                    events.extend(times.map(|time| (Move::Tick(time % DAY), trigger)));
                }
                _ => {}
            }
        }
        let mut due_sets = FxHashSet::default();
        for (what, trigger) in events {
            let mut input = InputMove::new(what, 0);
            match input.what {
                Move::Signal(signal, _) if home[signal].is_guess => {
                    input.guess = Some(Guess::Value(home[trigger].span))
                }
                Move::Signal(signal, _) if home[signal].is_lifecycle_event && bounds.min_event_interval > 0 => {
                    input.cost = OUTAGE_COST;
                }
                Move::Signal(signal, _) if home[signal].is_internal || !dependencies.senders(signal).is_empty() => {
                    let has_other_senders =
                        dependencies.senders(signal).iter().any(|one| !slice.handlers.contains(one));
                    if !(bounds.allows_any_input || bounds.allows_manual_control && has_other_senders) {
                        continue;
                    }
                    input.cost = UNUSUAL_COST;
                }
                Move::Tick(time) => {
                    let is_due = |&id: &TriggerId| matches!(home[id].cause, TriggerKind::Every(pattern) if pattern.matches(time));
                    if !due_sets.insert(slice.triggers.iter().map(is_due).collect::<Vec<bool>>()) {
                        continue;
                    }
                }
                _ => {}
            }
            if self.moves.iter().all(|known| known.what != input.what) {
                self.moves.push(input);
            }
        }
        if bounds.allows_unavailability && home.has_unknown_latency {
            self.moves.push(InputMove::new(Move::Restart, OUTAGE_COST));
        }
    }
}
