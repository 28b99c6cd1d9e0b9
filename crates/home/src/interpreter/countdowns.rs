//! Timer entities.

use super::{BusEvent, Command, Interpreter, TimerKind};
use crate::time::{Millis, SECOND, UNBOUNDED_DURATION};
use crate::{Detail, EntityId, Kind, Value};

impl Interpreter<'_, '_> {
    /// Stops the timer if it is not idle. Returns the ranges of the time that is left, and of a restart's duration.
    fn stop_countdown(&mut self, entity: EntityId) -> Option<[[Millis; 2]; 2]> {
        if let Some(index) = self.state.paused.iter().position(|paused| paused.0 == entity) {
            return Some([self.state.paused.remove(index).1; 2]);
        }
        let is_own = |kind: &TimerKind| matches!(*kind, TimerKind::Countdown(own, _) if own == entity);
        let timer = self.state.timers.remove(self.state.timers.iter().position(|timer| is_own(&timer.kind))?);
        let TimerKind::Countdown(_, duration) = timer.kind else { return None };
        let remaining = match timer.origin.and_then(|origin| self.environment.get_remaining_time(origin)) {
            Some(remaining) => [remaining; 2],
            None if self.slice.precision().is_some() => [0, duration[1]],
            None => duration,
        };
        Some([remaining, duration])
    }

    pub(super) fn start_countdown(&mut self, entity: EntityId, given: Option<[Millis; 2]>, causal_chain: Vec<Command>) {
        let Kind::Timer(default) = self.slice.home[entity].kind else { return };
        let earlier = self.stop_countdown(entity);
        let duration = given.or(earlier.map(|[_, duration]| duration)).unwrap_or([default; 2]);
        // Home Assistant counts in whole seconds, from the start of the present one. A simulation knows that fraction.
        let range = match duration {
            [shortest, longest] if self.slice.precision().is_some() => {
                [(shortest - SECOND + 1).max(0), ((longest + SECOND - 1) / SECOND * SECOND).min(UNBOUNDED_DURATION)]
            }
            _ => duration.map(|length| length.max(1)),
        };
        let range = self.get_tracked_range(Detail::Entity(entity), range);
        self.state.start_interval_timer(TimerKind::Countdown(entity, duration), range);
        let signal = if earlier.is_some() { "timer.restarted" } else { "timer.started" };
        self.show_countdown(entity, "active", signal, causal_chain);
    }

    pub(super) fn pause_countdown(&mut self, entity: EntityId, causal_chain: Vec<Command>) {
        if self.read(entity).is("active")
            && let Some([remaining, _]) = self.stop_countdown(entity)
        {
            self.state.paused.push((entity, remaining));
            self.show_countdown(entity, "paused", "timer.paused", causal_chain);
        }
    }

    pub(super) fn end_countdown(&mut self, entity: EntityId, signal: &str, causal_chain: Vec<Command>) {
        self.stop_countdown(entity);
        if !self.read(entity).is("idle") {
            self.show_countdown(entity, "idle", signal, causal_chain);
        }
    }

    fn show_countdown(&mut self, entity: EntityId, value: &str, signal: &str, causal_chain: Vec<Command>) {
        let home = self.slice.home;
        if self.read(entity).is(value) {
            // A timer's updates are forced, so each one moves its `last_changed`.
            self.restart_ages(entity);
            self.update(entity, causal_chain.clone());
        }
        self.change(entity, Value::text(value), causal_chain.clone());
        if let Some(signal) = home.signal_named(signal) {
            let name =
                home.field_named(signal, "entity_id").map(|field| (field, Value::Text(home[entity].name.clone())));
            self.announce(BusEvent::Signal { signal, data: Vec::from_iter(name), is_outside: false }, causal_chain);
        }
    }
}
