//! Changes of entities, and the dispatch of changes and events to their listeners.

use super::state::Listener;
use super::{BusEvent, Command, Interpreter, Run, Status, Task, TimerKind, TraceEvent, Work};
use crate::slice::Subscriber;
use crate::{AssignmentKind, EntityId, Kind, Op, Role, TriggerId, TriggerKind, Value};

/// In a proof, a computed number stands for itself only within a class that is at most this wide.
const MAX_EXACT_CLASS_WIDTH: f64 = 1e4;

impl Interpreter<'_, '_> {
    /// Starts the timers that measure the time since `entity` last changed.
    pub(super) fn restart_ages(&mut self, entity: EntityId) {
        for &(_, age) in self.slice.ages.iter().filter(|(aged, _)| *aged == entity) {
            self.state.restart_age(entity, [age; 2]);
        }
    }

    /// Gives the entity a value, and announces that if it is a change.
    pub(super) fn change(&mut self, entity: EntityId, value: Value, causal_chain: Vec<Command>) {
        let (before, after) = (self.read(entity), self.choose_class(entity, value));
        let is_change = match before.compare_equal(&after).filter(|_| !before.is_definite() || !after.is_definite()) {
            _ if !self.slice.is_proof() || before.is_definite() && after.is_definite() => before != after,
            Some(is_equal) => !is_equal,
            None => match causal_chain.last() {
                Some(command) => self.guess(Some(command.handler), self.slice.home.code[command.pc].span),
                None => self.environment.choose(2) == 0,
            },
        };
        if is_change {
            self.apply_change(entity, before, after, causal_chain);
        }
    }

    /// In a proof, a state holds definite values and whole classes only, so that the states are finitely many.
    pub(super) fn choose_class(&mut self, entity: EntityId, value: Value) -> Value {
        if value.is_definite() || !self.slice.is_proof() || self.slice.role(entity) == Some(Role::Untracked) {
            return value;
        }
        let mut classes = self.slice.get_values(entity);
        if matches!(self.slice.home[entity].kind, Kind::Derived(_)) && self.slice.home[entity].is_textual {
            classes.extend(["unavailable", "unknown"].map(Value::text));
        }
        if classes.iter().any(|class| class.may_overlap(&value)) {
            classes.retain(|class| class.may_overlap(&value));
        }
        classes.swap_remove(self.environment.choose(classes.len()))
    }

    /// Replaces a computed number by its class if that is wide, as a count would otherwise grow without end.
    pub(super) fn widen(&self, entity: EntityId, value: Value) -> Value {
        let is_wide = |class: &Value| {
            class.to_interval().is_some_and(|range| range.high() - range.low() > MAX_EXACT_CLASS_WIDTH)
                && class.compare_equal(&value) != Some(false)
        };
        let classes = if value.to_number().is_some() { self.slice.get_values(entity) } else { Vec::new() };
        classes.into_iter().find(is_wide).unwrap_or(value)
    }

    /// Changes the state, with no listener hearing of it.
    pub(super) fn store(&mut self, entity: EntityId, before: &Value, after: &Value, by: Option<&Command>) {
        let (slice, home) = (self.slice, self.slice.home);
        if slice.role(entity) != Some(Role::Untracked) {
            self.state.set(entity, after.clone());
            self.restart_ages(entity);
        }
        for index in (0..slice.relations.len()).filter(|&index| slice.relations[index].entities.contains(&entity)) {
            self.choose_difference(index);
        }
        if let Kind::Enabled(rule) = home[entity].kind {
            self.state.timers.retain(|timer| {
                !matches!(timer.kind, TimerKind::Hold { listener: Listener::Handler(handler), .. } if home[handler].rule == rule)
            });
            for &handler in slice.handlers.iter().filter(|&&handler| home[handler].rule == rule) {
                self.prime(home[handler].trigger, None);
            }
        }
        self.emit(TraceEvent::Changed { entity, before, after, by });
    }

    pub(super) fn apply_change(&mut self, entity: EntityId, before: Value, after: Value, causal_chain: Vec<Command>) {
        let home = self.slice.home;
        self.store(entity, &before, &after, causal_chain.last());
        let is_aside = home[entity].owner.is_some()
            && causal_chain.last().is_some_and(|command| {
                matches!(home.code[command.pc].op, Op::Set { assignment: AssignmentKind::Aside, .. })
            });
        self.queue.push_back((BusEvent::Changed { entity, before, after, is_update: false }, causal_chain.clone()));
        // The listeners of an attribute that is set along with its entity's state wait for that state.
        if !is_aside || self.depth == 0 {
            self.dispatch_queue();
        }
        if let Some(owner) = home[entity].owner.filter(|&owner| !is_aside && self.slice.watches(owner)) {
            self.update(owner, causal_chain);
        }
    }

    /// Announces that an attribute of the entity has changed.
    pub(super) fn update(&mut self, entity: EntityId, causal_chain: Vec<Command>) {
        let value = self.read(entity);
        self.announce(BusEvent::Changed { entity, before: value.clone(), after: value, is_update: true }, causal_chain);
    }

    pub(super) fn recompute(&mut self, entity: EntityId, causal_chain: Vec<Command>) {
        let value = self.derive(entity);
        self.change(entity, value, causal_chain);
    }

    pub(super) fn announce(&mut self, bus_event: BusEvent, causal_chain: Vec<Command>) {
        self.queue.push_back((bus_event, causal_chain));
        self.dispatch_queue();
    }

    pub(super) fn dispatch_queue(&mut self) {
        if self.queue.is_empty() || std::mem::replace(&mut self.is_dispatching, true) {
            return;
        }
        self.dispatch_count += 1;
        let frame = (self.environment.get_choice_count(), self.dispatch_count);
        while let Some((bus_event, causal_chain)) = self.queue.pop_front().filter(|_| self.fuel > 0) {
            self.dispatch(&bus_event, &causal_chain, frame);
        }
        self.is_dispatching = false;
    }

    /// The triggers that runs are waiting for.
    pub(super) fn list_awaited_triggers(&self) -> Vec<(TriggerId, Listener)> {
        let get_triggers = |run: &Run| match &self.slice.home.code[run.pc].op {
            Op::Wait(wait) if run.status == Status::Waiting => &wait.triggers[..],
            _ => &[],
        };
        let runs = self.state.runs.iter();
        runs.flat_map(|run| get_triggers(run).iter().map(|&trigger| (trigger, Listener::Run(run.id)))).collect()
    }

    /// `frame` identifies the call stack, by the numbers of choices and of dispatches before it.
    fn dispatch(&mut self, bus_event: &BusEvent, causal_chain: &[Command], frame: (usize, usize)) {
        let (slice, awaited) = (self.slice, self.list_awaited_triggers());
        match bus_event {
            BusEvent::Changed { entity, .. } => {
                let subscribers = slice.subscribers.get(entity).map_or(&[][..], Vec::as_slice);
                let reordered = self.reorder(subscribers, bus_event);
                let subscribers = reordered.as_deref().unwrap_or(subscribers);
                for (index, &subscriber) in subscribers.iter().enumerate() {
                    self.abandon_if_duplicate(
                        frame.0,
                        &(frame.1, bus_event, causal_chain.last(), &subscribers[index..], &awaited),
                    );
                    if self.fuel == 0 {
                        return;
                    }
                    match subscriber {
                        Subscriber::Derived(derived) => self.recompute(derived, causal_chain.to_vec()),
                        Subscriber::Handler(handler) => {
                            let trigger = slice.home[handler].trigger;
                            self.notify(trigger, Listener::Handler(handler), Some(bus_event), causal_chain);
                        }
                    }
                }
            }
            BusEvent::Signal { signal, .. } => {
                self.emit(TraceEvent::Signalled(*signal));
                for &handler in slice.signal_subscribers.get(signal).into_iter().flatten() {
                    self.notify(slice.home[handler].trigger, Listener::Handler(handler), Some(bus_event), causal_chain);
                }
            }
        }
        for (trigger, listener) in awaited {
            self.notify(trigger, listener, Some(bus_event), causal_chain);
        }
    }

    /// In a proof about Home Assistant, one of the orders in which the subscribers may hear of the change.
    ///
    /// State triggers keep the order of the files. Templates and groups subscribe at other times, and so does an
    /// automation that is turned on again.
    fn reorder(&mut self, subscribers: &[Subscriber], bus_event: &BusEvent) -> Option<Vec<Subscriber>> {
        let (slice, home) = (self.slice, self.slice.home);
        let is_ordered = |subscriber: &Subscriber| match *subscriber {
            Subscriber::Derived(_) => false,
            Subscriber::Handler(handler) => {
                !matches!(home.cause(handler), TriggerKind::Becomes { .. }) && home[home[handler].rule].entity.is_none()
            }
        };
        if !slice.is_proof() || !home.has_unknown_latency || subscribers.len() < 2 || subscribers.iter().all(is_ordered)
        {
            return None;
        }
        let (mut active, mut order): (Vec<Subscriber>, Vec<Subscriber>) =
            subscribers.iter().partition(|&&subscriber| match subscriber {
                Subscriber::Derived(derived) => self.may_change(derived),
                Subscriber::Handler(handler) => self.may_fire(home[handler].trigger, None, Some(bus_event)),
            });
        while !active.is_empty() {
            let first_ordered = active.iter().position(is_ordered);
            let candidates: Vec<usize> = (0..active.len())
                .filter(|&index| Some(index) == first_ordered || !is_ordered(&active[index]))
                .collect();
            order.push(active.remove(candidates[self.choose_order(candidates.len())]));
        }
        Some(order)
    }

    /// Computes the derived entities, and notes which tests are true already: they must turn false before they fire.
    pub(super) fn initialize_listeners(&mut self) {
        let slice = self.slice;
        for &entity in slice.derived.iter().filter(|&&entity| slice.role(entity) != Some(Role::Untracked)) {
            let value = self.derive(entity);
            let value = self.choose_class(entity, value);
            self.state.set(entity, value);
        }
        self.state.raised.clear();
        slice.handlers.iter().for_each(|&handler| self.prime(slice.home[handler].trigger, None));
    }

    /// Evaluates again all that depends on the time.
    pub(super) fn refresh(&mut self) {
        self.refresh_or_schedule(false);
    }

    /// With `is_unordered`, each evaluation that may have an effect becomes a task.
    pub(super) fn refresh_or_schedule(&mut self, is_unordered: bool) {
        let (slice, home) = (self.slice, self.slice.home);
        let to_task = |work: Work| Task { turns: 0, queue: None, work };
        for &entity in &slice.derived {
            if matches!(&home[entity].kind, Kind::Derived(definition) if crate::time::is_read_by(definition)) {
                if is_unordered && self.may_change(entity) {
                    self.tasks.push_back(to_task(Work::Recompute(entity)));
                } else {
                    self.recompute(entity, Vec::new());
                }
            }
        }
        let handlers = slice.handlers.iter().map(|&handler| (home[handler].trigger, Listener::Handler(handler)));
        for (trigger, listener) in handlers.chain(self.list_awaited_triggers()) {
            if matches!(&home[trigger].cause, TriggerKind::Becomes { test, .. } if crate::time::is_read_by(test)) {
                if is_unordered && self.may_fire(trigger, listener.run(), None) {
                    self.tasks.push_back(to_task(Work::Reevaluate(trigger, listener)));
                } else {
                    self.notify(trigger, listener, None, &[]);
                }
            }
        }
    }

    /// Whether the derived entity's definition may differ from its stored value.
    fn may_change(&mut self, entity: EntityId) -> bool {
        let value = self.derive(entity);
        !value.is_definite() || self.state.value(entity).unwrap_or(&self.slice.home[entity].idle_value) != &value
    }
}
