//! Commands to entities, the reports of devices, and effects that are not modelled.

use super::{Command, Interpreter, RunId, TimerKind, TraceEvent};
use crate::time::Millis;
use crate::{Coverage, Detail, Disturbance, EffectId, Entity, EntityId, Kind, Op, Pc, Role, Value};

const MAX_CAUSAL_CHAIN: usize = 24;

fn clamp_to_bounds(entity: &Entity, value: Value) -> Value {
    match (value.to_number(), entity.bounds) {
        (Some(number), Some((low, high))) if !(low..=high).contains(&number) => {
            let nearest = number.clamp(low, high);
            if matches!(value, Value::Float(_)) { Value::float(nearest) } else { Value::number(nearest) }
        }
        _ => value,
    }
}

impl Interpreter<'_, '_> {
    /// The run's causal chain, followed by the instruction at `pc`.
    pub(super) fn extend_chain(&mut self, id: RunId, pc: Pc, entity: Option<EntityId>, value: Value) -> Vec<Command> {
        let run = self.state.run(id).expect("the run is alive");
        let earlier = &run.causal_chain[run.causal_chain.len().saturating_sub(MAX_CAUSAL_CHAIN - 1)..];
        earlier.iter().cloned().chain([Command { handler: run.handler, pc, entity, value }]).collect()
    }

    pub(super) fn command(&mut self, id: RunId, pc: Pc, entity: EntityId, value: Value) {
        let (slice, device) = (self.slice, &self.slice.home[entity]);
        let mut value = device.holding(clamp_to_bounds(device, value));
        if slice.is_proof() && matches!(&slice.home.code[pc].op, Op::Set { value, .. } if value.constant().is_none()) {
            value = self.widen(entity, value);
        }
        if slice.is_proof()
            && let Some(&Op::Havoc(effect)) = slice.home.code.get(pc + 1).map(|instruction| &instruction.op)
            && slice.home[effect].is_command_result
            && slice.tracks(Detail::Entity(entity))
            && slice.home.may_write(effect, entity)
            && self.environment.choose(2) == 1
        {
            self.emit(TraceEvent::Havocked(effect));
            value = self.choose_class(entity, Value::Unknown);
        }
        let role = slice.role(entity).filter(|&role| role != Role::Untracked || slice.watches(entity));
        let before = if role.is_some() { self.read(entity) } else { Value::Unknown };
        let causal_chain = self.extend_chain(id, pc, Some(entity), value.clone());
        self.emit(TraceEvent::Commanded {
            run: id,
            command: causal_chain.last().expect("it was added"),
            before: &before,
        });
        match (&device.travel, device.latency) {
            _ if role.is_none() || self.ignores_command(entity, &before) => {}
            // A later report of it is a change from outside.
            _ if role == Some(Role::Untracked) => self.change(entity, value, causal_chain),
            (Some((moving, length)), _) => {
                self.start_travel(entity, [moving.clone(), value], [*length; 2], causal_chain)
            }
            (None, Some(0)) => self.change(entity, value, causal_chain),
            (None, Some(_)) if before == value && self.find_report(entity).is_none() => {}
            (None, Some(latency)) => {
                self.state.start_timer(TimerKind::Report { entity, value, causal_chain, is_brief: false }, latency);
            }
            (None, None) if before == value && self.skips_scene_command(pc, entity) => {}
            (None, None) if self.may_move_down(pc, entity, &value) && self.environment.choose(2) == 1 => {
                self.start_repositioning(entity, "closing", causal_chain);
            }
            (None, None)
                if slice.partly_open_covers.contains(&entity)
                    && before.is("open")
                    && before == value
                    && self.environment.choose(2) == 1 =>
            {
                self.start_repositioning(entity, "opening", causal_chain);
            }
            (None, None) => self.command_with_latency(entity, before, value, causal_chain),
        }
    }

    /// Shows `travel_state`, and `open` again once the cover has arrived.
    fn start_repositioning(&mut self, entity: EntityId, travel_state: &str, causal_chain: Vec<Command>) {
        let max_duration = self.slice.parameters.travel + self.slice.parameters.latency;
        self.change(entity, travel_state.into(), causal_chain.clone());
        self.start_travel(entity, [travel_state.into(), "open".into()], [0, max_duration], causal_chain);
    }

    /// In a proof, whether the command at `pc` sends a cover to a position that is open but may be lower than its own.
    fn may_move_down(&self, pc: Pc, entity: EntityId, value: &Value) -> bool {
        let home = self.slice.home;
        self.slice.is_proof()
            && home[entity].has_travel_states
            && value.is("open")
            && matches!(&home.code[pc - 1].op, Op::Set { entity: level, value: position, .. }
                if home[*level].owner == Some(entity) && position.constant().and_then(Value::as_number) != Some(100.0))
    }

    /// Whether the command at `pc` is a scene's that is not sent, which only shows while a report is pending.
    fn skips_scene_command(&mut self, pc: Pc, entity: EntityId) -> bool {
        let Op::Set { assignment: crate::AssignmentKind::Scene { is_usually_skipped }, .. } =
            self.slice.home.code[pc].op
        else {
            return false;
        };
        self.state.get_unreported_value(entity).is_some()
            && if self.slice.is_proof() { self.environment.choose(2) == 1 } else { is_usually_skipped }
    }

    fn ignores_command(&mut self, entity: EntityId, state: &Value) -> bool {
        let home = self.slice.home;
        let may_be_lost = || home.is_assumed_possible(Disturbance::LostCommand, &home[entity].name) == Some(true);
        home[entity].kind == Kind::Device
            && (home.has_unknown_latency && state.is("unavailable")
                || self.slice.is_proof() && may_be_lost() && self.environment.choose(2) == 1)
    }

    fn command_with_latency(&mut self, entity: EntityId, before: Value, value: Value, causal_chain: Vec<Command>) {
        let (latency, is_proof) = (self.slice.parameters.latency, self.slice.is_proof());
        let unreported = self.state.get_unreported_value(entity).cloned();
        let is_repeated = value.is_definite() && value == *unreported.as_ref().unwrap_or(&before);
        if is_repeated && (unreported.is_none() || self.slice.precision().is_some()) {
            return;
        }
        if !self.slice.has_latency(entity) || is_proof && unreported.is_none() && self.environment.choose(2) == 0 {
            return self.report(entity, value, causal_chain);
        }
        let command = causal_chain.last().cloned().filter(|_| !is_repeated);
        let report = TimerKind::Report { entity, value, causal_chain, is_brief: true };
        self.state.start_interval_timer(report, [if is_proof { 0 } else { latency }, latency]);
        command.iter().for_each(|command| self.emit(TraceEvent::Accepted(command)));
    }

    /// The device shows that it has got a command.
    pub(super) fn report(&mut self, entity: EntityId, value: Value, causal_chain: Vec<Command>) {
        if self.slice.home[entity].has_travel_states {
            let (current, longest) = (self.read(entity), self.slice.parameters.travel);
            let moving = self.slice.get_travel_state(entity, &current, &value);
            if let Some(moving) = moving.filter(|moving| *moving == current || self.environment.choose(2) == 0) {
                let shortest = if self.slice.is_proof() { 0 } else { longest };
                return self.start_travel(entity, [moving, value], [shortest, longest], causal_chain);
            }
            self.cancel_travel(entity);
        }
        self.change(entity, value, causal_chain);
    }

    /// The value that the entity will show after a stated latency or its travel.
    fn find_report(&self, own: EntityId) -> Option<&Value> {
        self.state.timers.iter().find_map(|timer| match &timer.kind {
            TimerKind::Report { entity, value, is_brief: false, .. } if *entity == own => Some(value),
            _ => None,
        })
    }

    fn cancel_travel(&mut self, own: EntityId) {
        self.state
            .timers
            .retain(|timer| !matches!(timer.kind, TimerKind::Report { entity, is_brief: false, .. } if entity == own));
    }

    fn start_travel(
        &mut self,
        entity: EntityId,
        [moving, value]: [Value; 2],
        length: [Millis; 2],
        causal_chain: Vec<Command>,
    ) {
        if self.read(entity) != value && self.find_report(entity) != Some(&value) {
            self.cancel_travel(entity);
            let command = Vec::from_iter(causal_chain.last().cloned());
            self.state.start_interval_timer(
                TimerKind::Report { entity, value, causal_chain: command, is_brief: false },
                length,
            );
            self.change(entity, moving, causal_chain);
        }
    }

    /// In a proof, lets the effect write the tracked entities in its scope. It writes others between moves.
    pub(super) fn havoc(&mut self, id: RunId, pc: Pc, effect: EffectId) {
        let (slice, home) = (self.slice, self.slice.home);
        if slice.get_coverage() < Coverage::Complete {
            return;
        }
        for &entity in &slice.entities {
            let is_written =
                slice.tracks(Detail::Entity(entity)) && self.state.run(id).is_some() && home.may_write(effect, entity);
            if is_written && self.environment.choose(2) == 1 {
                self.emit(TraceEvent::Havocked(effect));
                let causal_chain = self.extend_chain(id, pc, Some(entity), Value::Unknown);
                match home[entity].kind {
                    Kind::Timer(_) => match self.environment.choose(4) {
                        0 => self.start_countdown(entity, Some([0, crate::time::UNBOUNDED_DURATION]), causal_chain),
                        1 => self.pause_countdown(entity, causal_chain),
                        2 => self.end_countdown(entity, "timer.cancelled", causal_chain),
                        _ => self.end_countdown(entity, "timer.finished", causal_chain),
                    },
                    _ => self.change(entity, Value::Unknown, causal_chain),
                }
            }
        }
    }
}
