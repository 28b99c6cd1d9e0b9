//! Every input that the assumptions allow, for a slice with a precision.

use std::collections::BTreeSet;

use kripke_home::time::SunEvent;
use kripke_home::{
    Coverage, DependencyIndex, Disturbance, EffectId, EntityId, Expr, Function, HandlerId, Kind, Mode, Move, Op, Role,
    RuleKind, SignalId, Slice, TriggerId, TriggerKind, Value,
};

use super::{InputMove, Inputs, MAX_LAGGING_REPORTS, UNUSUAL_COST};
use crate::{Assumption, Guess, ProofEnvironment};

/// What a person's change to something that automations write costs beyond an event.
const MANUAL_COST: u32 = 2;

struct InputBuilder<'a, 'h> {
    dependencies: &'a DependencyIndex<'h>,
    slice: &'a Slice<'h>,
    environment: &'a ProofEnvironment,
    assumptions: BTreeSet<Assumption>,
    inputs: Inputs,
}

impl Inputs {
    pub fn enumerate(dependencies: &DependencyIndex, slice: &Slice, environment: &ProofEnvironment) -> Self {
        let inputs = Self { max_backlog: 2, min_event_interval: environment.min_event_interval, ..Self::default() };
        let mut builder = InputBuilder { dependencies, slice, environment, assumptions: BTreeSet::new(), inputs };
        slice.entities.iter().for_each(|&entity| builder.add_entity(entity));
        let mut signals: Vec<SignalId> = slice.signals().collect();
        signals.sort();
        signals.into_iter().for_each(|signal| builder.add_signal(signal));
        builder.add_spontaneous_moves();
        builder.add_restart();
        builder.record_timing_assumptions();
        builder.record_action_assumptions();
        if !slice.is_proof() {
            builder.inputs.moves.retain(|input| input.guess.is_none());
        }
        Self { assumptions: Some(builder.assumptions), ..builder.inputs }
    }

    /// Leaves out outages and restarts.
    pub fn retain_ordinary(&mut self) {
        self.moves.retain(|input| input.cost < UNUSUAL_COST);
        self.values.values_mut().for_each(|values| values.retain(|(_, cost)| *cost < UNUSUAL_COST));
        self.assumptions = None;
    }
}

impl InputBuilder<'_, '_> {
    /// Whether the disturbance can happen. Every one that cannot is recorded here as an assumption.
    fn allows(&mut self, disturbance: Disturbance, name: &str, by_default: bool) -> bool {
        let is_allowed = self.slice.home.is_assumed_possible(disturbance, name).unwrap_or(by_default)
            || self.environment.is_unrestricted && disturbance != Disturbance::LostCommand;
        if !is_allowed {
            self.assumptions.insert(Assumption::Excluded(disturbance, name.into()));
        }
        is_allowed
    }

    /// Whether a person changes the entity unless an `assume` statement says otherwise.
    fn is_manual_by_default(&self, id: EntityId) -> bool {
        let (entity, dependencies) = (&self.slice.home[id], self.dependencies);
        match entity.kind {
            Kind::Enabled(_) => false,
            Kind::Device if entity.is_externally_controlled || dependencies.writers(id).is_empty() => true,
            Kind::Device if let Some(owner) = entity.owner => {
                !dependencies.writers(owner).is_empty() && self.is_manual_by_default(owner)
            }
            // Automations that only turn it off show that somebody else turns it on, unless that is the question.
            Kind::Device => {
                !dependencies.is_activated(id)
                    && (!self.environment.forbidden.contains(&id) || !dependencies.watchers(id).is_empty())
            }
            Kind::Timer(_) => !dependencies.is_activated(id),
            _ if entity.is_integer || self.environment.subjects.contains(&id) => !dependencies.is_activated(id),
            _ => true,
        }
    }

    /// Whether a rule of the environment, and no automation, gives the entity its values.
    fn has_modelled_writer(&self, id: EntityId) -> bool {
        let home = self.slice.home;
        self.dependencies.writers(id).iter().any(|&handler| home[home[handler].rule].kind == RuleKind::Nature)
    }

    fn can_change(&mut self, id: EntityId) -> bool {
        let (home, entity) = (self.slice.home, &self.slice.home[id]);
        match entity.kind {
            Kind::Sensor | Kind::Field(_) | Kind::Calendar(_) => true,
            Kind::Derived(_) => false,
            _ if entity.is_hidden => false,
            Kind::Running(_) => false,
            _ if !home.has_unknown_latency || entity.is_rule_controlled => {
                match home.is_assumed_possible(Disturbance::ManualChange, &entity.name) {
                    None => !entity.is_rule_controlled,
                    Some(_) => self.allows(Disturbance::ManualChange, &entity.name, false),
                }
            }
            Kind::Helper if self.has_modelled_writer(id) => false,
            _ => self.allows(Disturbance::ManualChange, &entity.name, self.is_manual_by_default(id)),
        }
    }

    fn can_be_unavailable(&mut self, id: EntityId) -> bool {
        let entity = &self.slice.home[id];
        let is_input = entity.kind == Kind::Sensor || self.dependencies.writers(id).is_empty();
        // A helper is unavailable only while it is removed or reloaded.
        let is_reloadable = entity.kind == Kind::Helper && !entity.is_hidden && self.environment.is_unrestricted;
        let is_delayed_template = entity.kind == Kind::Helper && !entity.is_hidden && self.has_modelled_writer(id);
        entity.is_textual
            && (matches!(entity.kind, Kind::Sensor | Kind::Device) || is_reloadable || is_delayed_template)
            && self.allows(Disturbance::Outage, &entity.name, is_input || self.environment.named_outages.contains(&id))
    }

    fn add_entity(&mut self, id: EntityId) {
        let (slice, home, entity) = (self.slice, self.slice.home, &self.slice.home[id]);
        let role = slice.role(id).expect("the slice has the entity");
        if role == Role::Untracked && !slice.watches(id) || role == Role::FixedInitially && !slice.is_proof() {
            return;
        }
        let (can_change, can_be_unavailable) = (self.can_change(id), self.can_be_unavailable(id));
        let mut effect = None;
        let is_synchronous = |effect: &EffectId| home[*effect].is_command_result && entity.owner.is_none();
        let effects = home.effect_ids().filter(|&effect| home[effect].may_write(entity));
        if let Some(found) = effects.min_by_key(is_synchronous) {
            let is_included = slice.get_coverage() > Coverage::Core && !is_synchronous(&found);
            let is_allowed = home.may_write(found, id) || self.allows(Disturbance::UnmodelledWrite, &entity.name, true);
            effect = (is_included && is_allowed).then_some(Guess::Effect(found));
            self.assumptions.extend(effect.map(|_| Assumption::AsynchronousEffects));
        }
        let classes = slice.get_values(id).into_iter().map(|value| {
            let cost = u32::from(value != entity.idle_value);
            (value, cost)
        });
        let mut values: Vec<(Value, u32)> = classes.collect();
        if can_be_unavailable && role != Role::Untracked {
            values.extend(["unavailable", "unknown"].map(|state| (Value::text(state), UNUSUAL_COST)));
        }
        let is_written = slice.written.contains(&id);
        let has_other_writers = self.dependencies.writers(id).iter().any(|handler| !slice.handlers.contains(handler));
        // Its change stands for a device's report, or for a command from a handler outside the slice.
        let is_spontaneous =
            role == Role::Untracked && (is_written && entity.kind == Kind::Device || has_other_writers);
        if matches!(role, Role::Free | Role::Untracked) && !matches!(entity.kind, Kind::Derived(_)) {
            for (value, cost) in &values {
                let is_outage = *cost >= UNUSUAL_COST;
                let is_free =
                    can_change || is_outage || is_spontaneous || role == Role::Untracked && can_be_unavailable;
                if is_free || effect.is_some() || can_be_unavailable {
                    self.inputs.moves.push(InputMove {
                        guess: effect.filter(|_| !is_free),
                        is_spontaneous,
                        ends_outage: !is_free && effect.is_none(),
                        ..InputMove::new(
                            Move::Change(id, value.clone()),
                            if is_outage { *cost } else { MANUAL_COST * u32::from(is_written) },
                        )
                    });
                }
            }
        }
        let has_own_attributes = !matches!(entity.kind, Kind::Helper | Kind::Timer(_));
        if (has_own_attributes || effect.is_some()) && slice.has_update_trigger(id) {
            let guess = if has_own_attributes { (!can_change).then_some(Guess::Attribute) } else { effect };
            self.inputs.moves.push(InputMove { guess, ..InputMove::new(Move::Update(id), MANUAL_COST) });
        }
        let is_idle_at_start = !can_change || is_written && entity.kind != Kind::Helper || entity.is_reset_by_restart;
        let is_idle_at_start = is_idle_at_start && !slice.has_unknown_initial_value(id);
        if role == Role::Free && is_idle_at_start
            || role == Role::Stateless && !can_change && effect.is_none() && !slice.has_unknown_initial_value(id)
        {
            let is_evident = ["off", "idle", "closed"].iter().any(|state| entity.idle_value.is(state));
            if home.has_unknown_latency && !(is_evident || entity.is_hidden || entity.is_reset_by_restart) {
                let start = format!("{} at {}", entity.name, entity.idle_value);
                self.assumptions.insert(Assumption::InitialValue(start.as_str().into()));
            }
            values.retain(|(_, cost)| *cost >= UNUSUAL_COST);
            values.insert(0, (entity.idle_value.clone(), 0));
        }
        self.inputs.values.insert(id, values);
    }

    fn add_signal(&mut self, signal: SignalId) {
        let (home, name) = (self.slice.home, &self.slice.home[signal].name);
        let is_script_run =
            self.dependencies.hearers(signal).iter().any(|&one| home[home[one].rule].kind == RuleKind::Script);
        let is_heard =
            |trigger: &&TriggerId| matches!(home[**trigger].cause, TriggerKind::Signal(heard, _) if heard == signal);
        let span = self.slice.triggers.iter().find(is_heard).map(|&trigger| home[trigger].span);
        let is_possible = match () {
            () if home[signal].is_guess => true,
            () if home[signal].is_internal => false,
            () if is_script_run => self.allows(Disturbance::ManualRun, name, true),
            // In a file of rules, an event that a rule sends is internal.
            () if !home.has_unknown_latency && !self.dependencies.senders(signal).is_empty() => {
                home.is_assumed_possible(Disturbance::OutsideEvent, name) == Some(true)
            }
            () => self.allows(Disturbance::OutsideEvent, name, true),
        };
        if is_possible {
            let is_unusual =
                is_script_run || home[signal].is_lifecycle_event || !self.dependencies.senders(signal).is_empty();
            self.inputs.moves.push(InputMove {
                guess: span.filter(|_| home[signal].is_guess).map(Guess::Value),
                is_spontaneous: home[signal].is_guess,
                ..InputMove::new(Move::Signal(signal, Vec::new()), 3 * MANUAL_COST * u32::from(is_unusual))
            });
        }
    }

    fn add_spontaneous_moves(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        let has_untracked_time = |expr: &Expr| {
            slice.is_proof() && (slice.polls_age(expr) || !slice.list_untracked_details(expr, false).is_empty())
        };
        let fires_by_time = |&id: &TriggerId| match &home[id].cause {
            TriggerKind::AtEntity { .. } => true,
            _ if slice.get_stateless_details(id).is_none() => false,
            TriggerKind::At(_) | TriggerKind::Every(_) => true,
            kind => home[id].for_duration.is_some() || kind.get_tests().any(has_untracked_time),
        };
        let mut moves: Vec<Move> = slice.triggers.iter().copied().filter(fires_by_time).map(Move::Fire).collect();
        for &entity in slice.entities.iter().filter(|&&entity| slice.watches(entity)) {
            let Kind::Derived(definition) = &home[entity].kind else { continue };
            // A template entity or a group has no value while it is reloaded.
            let is_reloaded = self.environment.is_unrestricted && home[entity].is_textual;
            let outages = ["unavailable", "unknown"].into_iter().filter(|_| is_reloaded);
            moves.extend(outages.map(|state| Move::Change(entity, Value::text(state))));
            if is_reloaded || has_untracked_time(definition) {
                moves.push(Move::Recompute(entity));
            }
        }
        moves.extend(slice.contended_rules.iter().copied().map(Move::Stop));
        moves.extend(
            SunEvent::ALL.into_iter().filter(|&event| slice.schedule.get_sun_window(event).is_some()).map(Move::Sun),
        );
        self.inputs
            .moves
            .extend(moves.into_iter().map(|what| InputMove { is_spontaneous: true, ..InputMove::new(what, 0) }));
    }

    fn add_restart(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        if home.has_unknown_latency && slice.depends_on_restarts() {
            if self.environment.allows_restarts || self.allows(Disturbance::Restart, "", false) {
                self.inputs.moves.push(InputMove::new(Move::Restart, UNUSUAL_COST));
                self.assumptions.insert(Assumption::InstantRestart);
            }
            self.assumptions
                .extend(slice.instructions().any(|op| matches!(op, Op::Restart)).then_some(Assumption::InstantRestart));
        }
    }

    fn record_timing_assumptions(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        let is_lag = |&handler: &HandlerId| {
            let rule = &home[home[handler].rule];
            rule.kind == RuleKind::Nature
                && rule.mode == Mode::Parallel
                && self.dependencies.get_access_set(handler).waits
        };
        let interval = self.environment.min_event_interval;
        self.assumptions
            .extend(slice.handlers.iter().any(is_lag).then_some(Assumption::SensorLag(MAX_LAGGING_REPORTS)));
        self.assumptions.extend((interval > 0).then_some(Assumption::EventInterval(interval)));
        for event in SunEvent::ALL {
            self.assumptions
                .extend(slice.schedule.get_sun_window(event).map(|window| Assumption::Sun(event, window.range)));
        }
        let has_timers = slice.instructions().any(|op| op.waits() || matches!(op, Op::Countdown(..)))
            || slice.triggers.iter().any(|&trigger| home[trigger].for_duration.is_some())
            || !slice.schedule.phases.is_empty();
        self.assumptions.extend((home.has_unknown_latency && has_timers).then_some(Assumption::PunctualTimers));
    }

    fn record_action_assumptions(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        if slice.instructions().flat_map(Op::expressions).any(|expr| home.is_unmodelled(expr)) {
            self.allows(Disturbance::UnmodelledError, "", true);
        }
        if !home.has_unknown_latency {
            return;
        }
        self.assumptions.extend([Assumption::ValidDeclarations, Assumption::IdleStart]);
        let tests = slice.triggers.iter().flat_map(|&trigger| home[trigger].cause.get_tests());
        let parses_state = |part: &Expr| matches!(part, Expr::Apply(Function::NumericState | Function::Native, _));
        let mut expressions = slice.instructions().flat_map(Op::expressions).chain(tests);
        self.assumptions.extend(expressions.any(|expr| expr.has(parses_state)).then_some(Assumption::PlainStates));
        self.assumptions.extend((!slice.handlers.is_empty()).then_some(Assumption::ActionsSucceed));
        let is_tracked_device =
            |id: &&EntityId| home[**id].kind == Kind::Device && slice.role(**id) == Some(Role::Free);
        for &id in slice.written.iter().filter(is_tracked_device) {
            self.allows(Disturbance::LostCommand, &home[id].name, false);
            self.assumptions.extend(slice.has_latency(id).then_some(Assumption::Latency(slice.parameters.latency)));
            self.assumptions.extend(home[id].has_travel_states.then_some(Assumption::Travel(slice.parameters.travel)));
        }
    }
}
