//! Triggers: whether an event fires one, its `for`, and what it starts.

use super::reads::GUESSED_DURATION;
use super::state::{Listener, store};
use super::{
    BusEvent, Command, Interpreter, RunId, Scope, Status, Task, TaskQueue, Timer, TimerKind, TraceEvent, Work,
};
use crate::time::Millis;
use crate::{Detail, Expr, HandlerId, Kind, Match, Slot, TriggerId, TriggerKind, Value};

/// `None` if the value is unknown.
fn to_truth(value: &Value) -> Option<bool> {
    (value.is_definite() || *value == Value::Error).then(|| value.is_true())
}

impl Interpreter<'_, '_> {
    fn get_handler(&self, listener: Listener) -> Option<HandlerId> {
        match listener {
            Listener::Handler(handler) => Some(handler),
            Listener::Run(run) => self.state.run(run).map(|run| run.handler),
        }
    }

    /// Whether the trigger looks at the event, or with `None` at the passing of time.
    fn is_subscribed(&self, id: TriggerId, bus_event: Option<&BusEvent>) -> bool {
        let home = self.slice.home;
        match (&home[id].cause, bus_event) {
            (
                TriggerKind::Change { entity, any_update, .. },
                Some(BusEvent::Changed { entity: changed, is_update, .. }),
            ) => entity == changed && (*any_update || !is_update),
            (TriggerKind::Becomes { watched, .. }, Some(BusEvent::Changed { entity, .. })) => watched.contains(entity),
            (TriggerKind::Becomes { .. }, None) => true,
            (kind @ TriggerKind::Transition { .. }, Some(BusEvent::Changed { entity, is_update, .. })) => {
                !is_update && home.get_subscriptions(kind).contains(entity)
            }
            (TriggerKind::Signal(expected, _), Some(BusEvent::Signal { signal, .. })) => expected == signal,
            _ => false,
        }
    }

    /// Whether the event, to which the trigger is subscribed, meets its filter or test. `None` if that is unknown.
    fn matches(&mut self, id: TriggerId, scope: Scope) -> Option<bool> {
        let home = self.slice.home;
        match (&home[id].cause, scope.bus_event) {
            (TriggerKind::Change { from, to, .. }, Some(BusEvent::Changed { before, after, .. })) => {
                crate::abstract_value::conjoin([from.decide(before), to.decide(after)])
            }
            (TriggerKind::Becomes { test, .. }, _) => to_truth(&self.evaluate(test, scope)),
            (TriggerKind::Transition { watched, fires, .. }, Some(BusEvent::Changed { entity, .. })) => {
                let is_own = home[*entity].owner.unwrap_or(*entity) == watched[0] || *entity == watched[0];
                if is_own { to_truth(&self.evaluate(fires, scope)) } else { Some(false) }
            }
            // It stands for any trigger, which may fire for some of the runs that wait and not for others.
            (TriggerKind::Signal(signal, _), _)
                if home[*signal].is_guess && scope.run.is_some() && self.slice.is_proof() =>
            {
                None
            }
            // With a precision, the fields of an outside event are chosen as they are read.
            (TriggerKind::Signal(_, filter), Some(BusEvent::Signal { data, .. })) => {
                crate::abstract_value::conjoin(filter.iter().map(|(field, expected)| match self.slice.precision() {
                    Some(_) => self.evaluate(&Expr::Entity(*field), scope).compare_equal(expected),
                    None => Some(data.iter().any(|(given, value)| given == field && value.equals(expected))),
                }))
            }
            _ => Some(true),
        }
    }

    pub(super) fn may_fire(&mut self, id: TriggerId, run: Option<RunId>, bus_event: Option<&BusEvent>) -> bool {
        self.is_subscribed(id, bus_event)
            && !self.state.raised.contains(&(id, run))
            && self.matches(id, Scope { run, bus_event }) != Some(false)
    }

    /// Lets a trigger look at an event, or with `None` at the time.
    pub(super) fn notify(
        &mut self,
        id: TriggerId,
        listener: Listener,
        bus_event: Option<&BusEvent>,
        causal_chain: &[Command],
    ) {
        let (trigger, scope) = (&self.slice.home[id], Scope { run: listener.run(), bus_event });
        let has_stopped_waiting = |run| self.state.run(run).is_none_or(|run| run.status != Status::Waiting);
        if listener.run().is_some_and(has_stopped_waiting) || !self.is_subscribed(id, bus_event) {
            return;
        }
        if self.slice.get_stateless_details(id).is_some() {
            return self.notify_stateless(id, listener, scope, causal_chain);
        }
        let (handler, mut left_value) = (self.get_handler(listener), Value::Missing);
        let is_update = matches!(bus_event, Some(BusEvent::Changed { is_update: true, .. }));
        let is_fired = match (&trigger.cause, bus_event) {
            (TriggerKind::Becomes { test, .. }, _) => self.has_turned_true(id, listener, test, scope),
            (kind, _) => {
                match (kind, bus_event) {
                    (TriggerKind::Change { from, to, .. }, Some(BusEvent::Changed { before, after, .. }))
                        if !is_update =>
                    {
                        let only_leaves = *to == Match::Any && matches!(from, Match::OneOf(_));
                        self.cancel_holds(id, listener, |left| !only_leaves || left == after);
                        left_value = if only_leaves { before.clone() } else { left_value };
                    }
                    (TriggerKind::Transition { sustains, .. }, _) if self.is_holding(id, listener) => {
                        let truth = to_truth(&self.evaluate(sustains, scope));
                        if !truth.unwrap_or_else(|| self.guess(handler, trigger.span)) {
                            self.cancel_holds(id, listener, |_| true);
                        }
                    }
                    _ => {}
                }
                self.matches(id, scope).unwrap_or_else(|| self.guess(handler, trigger.span))
            }
        };
        if !is_fired {
            return;
        }
        let captured = self.capture(id, scope);
        let duration =
            trigger.for_duration.as_ref().map(|expr| self.evaluate_duration(expr, scope, handler, trigger.span));
        match duration {
            Some(None) => {}
            Some(Some(range)) if !self.is_instant(range) => {
                // Each update starts a `for` beside the others. A search follows only the first.
                if !is_update {
                    self.cancel_holds(id, listener, |_| true);
                } else if !self.slice.is_whole() && self.is_holding(id, listener) {
                    return;
                }
                if let Listener::Handler(handler) = listener {
                    if !self.is_enabled(handler) {
                        return;
                    }
                    self.emit(TraceEvent::Holding(handler, range[1]));
                }
                let rule = self.slice.home[handler.expect("the listener is alive")].rule;
                let range = self.get_tracked_range(Detail::Timers(rule), range);
                self.state.start_interval_timer(
                    TimerKind::Hold { trigger: id, listener, before: left_value, captured },
                    range,
                );
            }
            _ => self.fire(id, listener, captured, causal_chain.to_vec(), 0),
        }
    }

    fn has_turned_true(&mut self, id: TriggerId, listener: Listener, test: &Expr, scope: Scope) -> bool {
        let (key, span) = ((id, listener.run()), self.slice.home[id].span);
        let value = match self.evaluate(test, scope) {
            value if to_truth(&value).is_some() => value,
            _ if self.slice.is_proof() => Value::Bool(self.guess(self.get_handler(listener), span)),
            unknown => {
                self.emit(TraceEvent::Guessed(self.get_handler(listener), span));
                unknown
            }
        };
        if value.is_definite() && !value.is_true() {
            self.state.raised.retain(|raised| *raised != key);
            self.cancel_holds(id, listener, |_| true);
        }
        // An error does not arm a trigger again. It ends the `for` of a `numeric_state`, but not that of a template.
        if value == Value::Error && matches!(test, Expr::Apply(crate::Function::NumericState, _)) {
            self.cancel_holds(id, listener, |_| true);
        }
        let has_turned_true = value.is_true() && !self.state.raised.contains(&key);
        self.state.raised.extend(has_turned_true.then_some(key));
        has_turned_true
    }

    /// A trigger that keeps no state may fire on any event that it does not rule out. The end of its `for` is a
    /// [`super::Move::Fire`].
    fn notify_stateless(&mut self, id: TriggerId, listener: Listener, scope: Scope, causal_chain: &[Command]) {
        let trigger = &self.slice.home[id];
        self.emit_stateless_details(id, listener);
        if trigger.for_duration.as_ref().is_some_and(|duration| duration.truth() == Some(true)) {
            return;
        }
        let is_plain = matches!(trigger.cause, TriggerKind::Change { .. }) && trigger.for_duration.is_none();
        let truth = self.matches(id, scope).filter(|&truth| is_plain || !truth);
        if truth.unwrap_or_else(|| self.guess(self.get_handler(listener), trigger.span)) {
            let captured = self.capture(id, scope);
            self.fire(id, listener, captured, causal_chain.to_vec(), 0);
        }
    }

    fn emit_stateless_details(&mut self, id: TriggerId, listener: Listener) {
        match self.slice.get_stateless_details(id) {
            Some([]) => self.emit(TraceEvent::Guessed(self.get_handler(listener), self.slice.home[id].span)),
            details => details.into_iter().flatten().for_each(|&detail| self.emit(TraceEvent::Untracked(detail))),
        }
    }

    pub(super) fn fire_spontaneously(&mut self, id: TriggerId) {
        let (slice, home) = (self.slice, self.slice.home);
        let handlers = slice.handlers.iter().filter(|&&handler| home[handler].trigger == id);
        let waiting = self.list_awaited_triggers().into_iter().filter(|(trigger, _)| *trigger == id);
        let listeners: Vec<Listener> =
            handlers.map(|&handler| Listener::Handler(handler)).chain(waiting.map(|(_, run)| run)).collect();
        // Runs that wait for one trigger have each their own `for`, but one time of day.
        let has_duration = home[id].for_duration.is_some() && listeners.len() > 1;
        let only = has_duration.then(|| self.environment.choose(listeners.len()));
        for (_, listener) in
            listeners.into_iter().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index))
        {
            let scope = Scope { run: listener.run(), bus_event: None };
            self.emit_stateless_details(id, listener);
            if self.matches(id, scope) != Some(false) {
                let mut captured = self.capture(id, scope);
                if home[id].for_duration.is_some() {
                    captured.iter_mut().for_each(|(_, value)| *value = Value::Unknown);
                }
                self.fire(id, listener, captured, Vec::new(), 0);
            }
        }
    }

    fn capture(&mut self, id: TriggerId, scope: Scope) -> Vec<(Slot, Value)> {
        let (slice, mut captured) = (self.slice, Vec::new());
        for (slot, value) in slice.home[id].captures.iter().filter(|(slot, _)| slice.keeps(*slot)) {
            store(&mut captured, *slot, self.evaluate(value, scope));
        }
        captured
    }

    fn is_holding(&self, id: TriggerId, own: Listener) -> bool {
        let is_hold = |timer: &Timer| matches!(timer.kind, TimerKind::Hold { trigger, listener, .. } if (trigger, listener) == (id, own));
        self.state.timers.iter().any(is_hold)
    }

    /// Cancels the trigger's `for` timers that began by leaving a value for which `is_cancelled` is true.
    fn cancel_holds(&mut self, id: TriggerId, own: Listener, is_cancelled: impl Fn(&Value) -> bool) {
        self.state.timers.retain(|timer| {
            !matches!(&timer.kind, TimerKind::Hold { trigger, listener, before, .. } if (*trigger, *listener) == (id, own) && is_cancelled(before))
        });
    }

    pub(super) fn fire(
        &mut self,
        id: TriggerId,
        listener: Listener,
        captured: Vec<(Slot, Value)>,
        causal_chain: Vec<Command>,
        timed: Millis,
    ) {
        let home = self.slice.home;
        let is_event = matches!(home[id].cause, TriggerKind::Signal(..));
        let watched = home[id].cause.watched().first().copied().or(home.timer_of(&home[id].cause));
        let timed = match watched.map(|entity| (entity, &home[entity].kind)) {
            Some((entity, Kind::Timer(default))) if causal_chain.is_empty() && self.read(entity).is("idle") => {
                timed.max(*default).max(GUESSED_DURATION)
            }
            _ => timed,
        };
        // Only the monitors of findings ask what has led to a run.
        let (causal_chain, timed) =
            if self.slice.precision().is_some() { (Vec::new(), 0) } else { (causal_chain, timed) };
        // Home Assistant gives each time trigger a random fraction of a second.
        let is_unordered = self.slice.is_proof()
            && home.has_unknown_latency
            && matches!(home[id].cause, TriggerKind::At(_) | TriggerKind::Every(_));
        match listener {
            Listener::Handler(handler) if is_event || is_unordered => self.tasks.push_back(Task {
                turns: 0,
                queue: is_event.then_some(TaskQueue::EventTriggers),
                work: Work::Trigger { handler, captured, causal_chain, timed },
            }),
            Listener::Handler(handler) => self.start_run(handler, captured, causal_chain, timed),
            Listener::Run(run) => self.complete_wait(run, captured, causal_chain, timed, 1 + u8::from(is_event)),
        }
    }

    /// Fires every trigger for which `is_due` is true, in rules and in waits.
    pub(super) fn fire_all(&mut self, is_due: impl Fn(TriggerId, &TriggerKind) -> bool) {
        let (slice, home) = (self.slice, self.slice.home);
        let handlers = slice.handlers.iter().map(|&handler| (home[handler].trigger, Listener::Handler(handler)));
        for (trigger, listener) in handlers.chain(self.list_awaited_triggers()) {
            if is_due(trigger, &home[trigger].cause) {
                let captured = self.capture(trigger, Scope { run: listener.run(), bus_event: None });
                self.fire(trigger, listener, captured, Vec::new(), 0);
            }
        }
    }

    pub(super) fn is_enabled(&mut self, handler: HandlerId) -> bool {
        let (home, rule) = (self.slice.home, self.slice.home[handler].rule);
        let Some(entity) = home[rule].entity.filter(|&entity| matches!(home[entity].kind, Kind::Enabled(_))) else {
            return true;
        };
        self.read(entity).compare_equal(&"on".into()).unwrap_or_else(|| self.guess(Some(handler), home[rule].span))
    }

    /// Notes whether the trigger's test is true as it is attached.
    pub(super) fn prime(&mut self, id: TriggerId, run: Option<RunId>) {
        if let TriggerKind::Becomes { test, .. } = &self.slice.home[id].cause
            && self.slice.get_stateless_details(id).is_none()
        {
            let is_raised = match self.evaluate(test, Scope { run, bus_event: None }) {
                Value::Error => true,
                value => to_truth(&value).unwrap_or_else(|| self.environment.choose(2) == 1),
            };
            self.state.raised.retain(|raised| *raised != (id, run));
            self.state.raised.extend(is_raised.then_some((id, run)));
        }
    }
}
