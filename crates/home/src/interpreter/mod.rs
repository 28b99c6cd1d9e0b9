//! The semantics of a home: all that follows from one move, in the order of Home Assistant's event loop.
//!
//! A change is dispatched to its listeners at once, unless another is being dispatched, in which case it is queued. A
//! run goes on until it suspends. What the event loop would take up a few turns later waits as many turns here. In a
//! proof, every order that Home Assistant does not fix is a choice of the [`Environment`].

mod commands;
mod countdowns;
mod events;
mod reads;
mod runs;
mod state;
mod triggers;

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use kripke_source::Span;

use crate::time::{Millis, Moment, SunEvent};
use crate::{
    Detail, EffectId, EntityId, HandlerId, Kind, Op, Pc, Role, RuleId, RuleKind, SignalId, Slice, Slot, TriggerId,
    TriggerKind, Value,
};
pub use state::{Command, Listener, Run, RunId, State, Status, Timer, TimerKind};

/// A move that takes more instructions than this is taken to go on for ever.
const MAX_INSTRUCTIONS_PER_MOVE: usize = 20_000;

pub type Data = Vec<(EntityId, Value)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// Sets up the home. It comes first, and only then.
    Begin,
    /// A change to the value that the entity has already is an update of its attributes.
    Change(EntityId, Value),
    /// Only attributes of the entity change.
    Update(EntityId),
    Signal(SignalId, Data),
    /// The time patterns that match this time of day fire.
    Tick(Millis),
    /// The timer at this index expires.
    Expire(usize),
    /// Home Assistant has started for the first time.
    Start,
    Restart,
    /// The next moment of a [`crate::SunWindow`] passes.
    Sun(SunEvent),
    /// A trigger fires whose time the slice does not follow.
    Fire(TriggerId),
    /// A derived entity follows a time that the slice does not track.
    Recompute(EntityId),
    /// Something outside the slice stops the rule's runs.
    Stop(RuleId),
}

/// Resolves what the state does not determine.
pub trait Environment {
    /// The value of an entity that the state does not hold.
    fn read(&mut self, entity: EntityId) -> Value;
    /// The outcome of a test that is unknown.
    fn guess(&mut self, span: Span) -> bool;
    /// One of `count` alternatives, of which a simulation takes number 0.
    fn choose(&mut self, count: usize) -> usize;
    /// Whether another execution of this move has already reached the configuration that `write_key` describes, after
    /// the same first `shared_choice_count` choices. This execution is then abandoned.
    fn is_duplicate(&mut self, _shared_choice_count: usize, _write_key: &dyn Fn(&mut dyn Hasher)) -> bool {
        false
    }
    fn get_choice_count(&self) -> usize {
        0
    }
    /// What is left of the timer that had this index before the move, if that is known.
    fn get_remaining_time(&self, timer: usize) -> Option<Millis>;
    /// The time since midnight, if that is known.
    fn get_time_of_day(&self) -> Option<Millis>;
}

#[derive(Clone, Debug)]
pub enum TraceEvent<'a> {
    /// A move starts. It `continues` the event before it if it is only a device's report, or a timer tied to another.
    Moved {
        what: &'a Move,
        continues: bool,
    },
    Changed {
        entity: EntityId,
        before: &'a Value,
        after: &'a Value,
        by: Option<&'a Command>,
    },
    /// A device has accepted a command to change, and will report that after its unstated latency.
    Accepted(&'a Command),
    Signalled(SignalId),
    /// The handler's trigger has begun to wait out a `for` of this length.
    Holding(HandlerId, Millis),
    /// A run has been made for a trigger. Its conditions come next.
    Triggered(RunId),
    Tested {
        run: RunId,
        pc: Pc,
        passed: bool,
    },
    Admitted(RunId),
    Dropped {
        run: RunId,
        busy: RunId,
    },
    Killed(RunId),
    Ended(RunId),
    Commanded {
        run: RunId,
        command: &'a Command,
        before: &'a Value,
    },
    /// Any other action.
    Acted {
        run: RunId,
        pc: Pc,
    },
    /// The instruction has failed.
    Failed {
        run: RunId,
        pc: Pc,
    },
    Suspended {
        run: RunId,
        at_most: Option<Millis>,
    },
    /// An unknown value has steered a run.
    Guessed(Option<HandlerId>, Span),
    /// In a proof, the move has depended on a detail that the slice does not track.
    Untracked(Detail),
    /// In a proof, listeners or tasks have run in another order than a simulation's.
    Reordered,
    /// In a proof, an effect that is not modelled has written an entity.
    Havocked(EffectId),
    /// A timer of [`TimerKind::Monitor`] has expired.
    Alarm,
    /// The move is over.
    Rested,
}

/// Watches a run for a fault. The same monitor serves in a search and in a simulation.
pub trait Monitor {
    type State: Clone + Default + Eq + Hash;
    type Fault: Clone;

    fn observe(
        &self,
        slice: &Slice,
        monitor_state: &mut Self::State,
        state: &mut State,
        trace_event: &TraceEvent,
    ) -> Option<Self::Fault>;

    /// Whether a run in which its alarm goes off sooner has a fault whenever one in which it goes off later has.
    fn is_alarm_monotonic(&self) -> bool {
        false
    }
}

pub struct MoveResult {
    /// For each timer, its index before the move, or `None` if it has just started.
    pub origins: Vec<Option<usize>>,
    /// Whether the move was cut short because it would not end.
    pub diverged: bool,
}

#[derive(Hash)]
enum BusEvent {
    /// With `is_update`, only attributes have changed.
    Changed {
        entity: EntityId,
        before: Value,
        after: Value,
        is_update: bool,
    },
    Signal {
        signal: SignalId,
        data: Data,
        is_outside: bool,
    },
}

/// Tasks of one queue run in the order in which they were made, also in a proof.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TaskQueue {
    EventTriggers,
    ParallelBranches,
}

#[derive(Hash)]
struct Task {
    /// The turns of the event loop that it still has to wait.
    turns: u8,
    queue: Option<TaskQueue>,
    work: Work,
}

#[derive(Hash)]
enum Work {
    Trigger {
        handler: HandlerId,
        captured: Vec<(Slot, Value)>,
        causal_chain: Vec<Command>,
        timed: Millis,
    },
    Resume(RunId),
    /// A derived entity follows the time.
    Recompute(EntityId),
    /// A trigger's test follows the time.
    Reevaluate(TriggerId, Listener),
}

/// What an expression can see besides the state.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    run: Option<RunId>,
    bus_event: Option<&'a BusEvent>,
}

pub struct Interpreter<'a, 'h> {
    slice: &'a Slice<'h>,
    state: &'a mut State,
    environment: &'a mut dyn Environment,
    observer: &'a mut dyn FnMut(&mut State, &TraceEvent),
    queue: VecDeque<(BusEvent, Vec<Command>)>,
    is_dispatching: bool,
    /// Whether every entity that is not tracked is known to be idle, as it is in the initial state.
    is_idle: bool,
    tasks: VecDeque<Task>,
    next_run: u32,
    fuel: usize,
    depth: usize,
    /// The guesses, and the rounds of loops, so far in this move.
    guess_count: usize,
    round_count: usize,
    /// How often the queue of events has begun to be dispatched.
    dispatch_count: usize,
    /// Whether only tasks are left of the move.
    is_draining_last: bool,
}

impl<'a, 'h> Interpreter<'a, 'h> {
    pub fn step(
        slice: &'a Slice<'h>,
        state: &'a mut State,
        what: &Move,
        environment: &'a mut dyn Environment,
        observer: &'a mut dyn FnMut(&mut State, &TraceEvent),
    ) -> MoveResult {
        state.timers.iter_mut().enumerate().for_each(|(index, timer)| timer.origin = Some(index));
        let mut interpreter = Self {
            slice,
            next_run: state.runs.len() as u32,
            state,
            environment,
            observer,
            queue: VecDeque::new(),
            is_dispatching: false,
            is_idle: false,
            tasks: VecDeque::new(),
            fuel: MAX_INSTRUCTIONS_PER_MOVE,
            depth: 0,
            guess_count: 0,
            round_count: 0,
            dispatch_count: 0,
            is_draining_last: false,
        };
        if *what == Move::Begin {
            interpreter.choose_initial_state();
        }
        let continues = matches!(*what, Move::Expire(timer) if interpreter.state.timers[timer].continues());
        interpreter.emit(TraceEvent::Moved { what, continues });
        interpreter.make_move(what);
        interpreter.is_draining_last = true;
        interpreter.run_tasks();
        if !matches!(what, Move::Expire(_)) {
            interpreter.state.untie_timers();
        }
        interpreter.emit(TraceEvent::Rested);
        let (state, diverged) = (interpreter.state, interpreter.fuel == 0);
        if !slice.is_whole() {
            state.values.retain(|(entity, value)| match slice.role(*entity) {
                Some(Role::FreeInitially) => true,
                Some(Role::Free | Role::FixedInitially) => *value != slice.home[*entity].idle_value,
                Some(Role::Stateless | Role::Untracked) | None => false,
            });
        }
        if slice.precision().is_some() {
            state.forget_history(slice);
        }
        MoveResult { origins: state.renumber_runs(), diverged }
    }

    fn run_tasks(&mut self) {
        while let Some(task) = self.pop_task().filter(|_| self.fuel > 0) {
            match task.work {
                _ if task.turns > 0 => self.tasks.push_back(Task { turns: task.turns - 1, ..task }),
                Work::Trigger { handler, captured, causal_chain, timed } => {
                    self.start_run(handler, captured, causal_chain, timed);
                }
                Work::Resume(run) => self.resume(run),
                Work::Recompute(entity) => self.recompute(entity, Vec::new()),
                Work::Reevaluate(trigger, listener) => self.notify(trigger, listener, None, &[]),
            }
        }
    }

    fn pop_task(&mut self) -> Option<Task> {
        if !self.slice.is_proof() {
            return self.tasks.pop_front();
        }
        self.tasks.retain(|task| !matches!(task.work, Work::Resume(run) | Work::Reevaluate(_, Listener::Run(run)) if self.state.run(run).is_none()));
        if self.is_draining_last && !self.tasks.is_empty() {
            // No stack frame refers to a run that has ended, so its id can be used again.
            self.next_run = self.state.runs.iter().map(|run| run.id.0 + 1).max().unwrap_or_default();
            self.abandon_if_duplicate(0, &0usize);
        }
        let is_first_in_queue = |&index: &usize| {
            self.tasks[index].queue.is_none_or(|queue| self.tasks.range(..index).all(|task| task.queue != Some(queue)))
        };
        let mut candidates: Vec<usize> = (0..self.tasks.len()).filter(is_first_in_queue).collect();
        candidates.sort_by_key(|&index| self.tasks[index].turns);
        let index = *candidates.get(self.choose_order(candidates.len()))?;
        self.tasks.remove(index).map(|task| Task { turns: 0, ..task })
    }

    /// In a proof, many choices lead to the same configuration, from which only one execution need go on. The call
    /// stack must be determined by the first `shared_choice_count` choices and `position`.
    fn abandon_if_duplicate(&mut self, shared_choice_count: usize, position: &impl Hash) {
        let (state, queue, tasks) = (&*self.state, &self.queue, &self.tasks);
        let loop_flags = (self.guess_count > 0, self.round_count.min(2));
        let write_key = |mut hasher: &mut dyn Hasher| {
            (position, state, tasks, loop_flags, queue.len()).hash(&mut hasher);
            queue.iter().for_each(|(bus_event, causal_chain)| (bus_event, causal_chain.last()).hash(&mut hasher));
        };
        if self.slice.is_proof() && self.environment.is_duplicate(shared_choice_count, &write_key) {
            self.fuel = 0;
        }
    }

    /// Which of `count` listeners or tasks comes next.
    fn choose_order(&mut self, count: usize) -> usize {
        let index = if count > 1 { self.environment.choose(count) } else { 0 };
        if index > 0 {
            self.emit(TraceEvent::Reordered);
        }
        index
    }

    fn guess(&mut self, handler: Option<HandlerId>, span: Span) -> bool {
        self.guess_count += 1;
        self.emit(TraceEvent::Guessed(handler, span));
        self.environment.guess(span)
    }

    fn make_move(&mut self, what: &Move) {
        match *what {
            Move::Begin => self.begin(),
            Move::Change(entity, ref value) => match self.slice.home[entity].kind {
                Kind::Timer(_) if value.is("active") => {
                    let duration = self.slice.is_proof().then_some([0, crate::time::UNBOUNDED_DURATION]);
                    self.start_countdown(entity, duration, Vec::new());
                }
                Kind::Timer(_) if value.is("paused") => self.pause_countdown(entity, Vec::new()),
                Kind::Timer(_) => self.end_countdown(entity, "timer.cancelled", Vec::new()),
                _ => match self.read(entity) {
                    before if before == *value && value.is_definite() => self.update(entity, Vec::new()),
                    before => self.apply_change(entity, before, value.clone(), Vec::new()),
                },
            },
            Move::Update(entity) => self.update(entity, Vec::new()),
            Move::Signal(signal, ref data) => {
                self.announce(BusEvent::Signal { signal, data: data.clone(), is_outside: true }, Vec::new());
            }
            Move::Tick(time) => {
                self.fire_all(|_, kind| matches!(kind, TriggerKind::Every(pattern) if pattern.matches(time)));
            }
            Move::Expire(timer) => self.expire(timer),
            Move::Start => self.start(),
            Move::Restart => {
                self.fire_all(|_, kind| *kind == TriggerKind::Shutdown);
                self.run_tasks();
                self.restart();
            }
            Move::Sun(event) => self.pass_sun_moment(event),
            Move::Fire(trigger) => self.fire_spontaneously(trigger),
            Move::Recompute(entity) => self.recompute(entity, Vec::new()),
            Move::Stop(rule) => {
                self.emit(TraceEvent::Untracked(Detail::Callers(rule)));
                self.kill_all(rule, None);
            }
        }
    }

    fn choose_initial_state(&mut self) {
        let slice = self.slice;
        self.is_idle = !slice.begins_with_start();
        let is_open = |&&id: &&EntityId| {
            slice.role(id) == Some(Role::Free)
                && (slice.begins_with_start() || slice.precision().is_some() && slice.has_unknown_initial_value(id))
        };
        for &entity in slice.entities.iter().filter(is_open) {
            let value = self.environment.read(entity);
            self.state.set(entity, value);
        }
        self.state.differences = vec![None; slice.relations.len()];
        (0..slice.relations.len()).for_each(|index| self.choose_difference(index));
        self.initialize_listeners();
        self.is_idle = false;
    }

    fn begin(&mut self) {
        self.start_phase();
        for event in SunEvent::ALL {
            if let Some(gap) = self.get_sun_gap(event) {
                self.state.start_interval_timer(TimerKind::Sun(event), [0, gap]);
            }
        }
        if self.slice.begins_with_start() {
            self.state.start_timer(TimerKind::Start, 0);
        }
        self.fire_all(|_, kind| *kind == TriggerKind::Begin);
    }

    fn start(&mut self) {
        // Every `last_changed` is the time at which the start began, and that may have taken a while.
        for &(entity, age) in self.slice.ages.iter().filter(|_| self.slice.is_proof()) {
            if self.slice.tracks(Detail::Entity(entity)) {
                self.state.restart_age(entity, [0, age]);
                // It may be old already when the start's triggers fire.
                if self.environment.choose(2) == 0 {
                    self.state.timers.pop();
                }
            }
        }
        self.start_delayed_templates();
        self.fire_all(|_, kind| *kind == TriggerKind::Restart);
    }

    /// An entity that follows a template after a delay starts that delay also for the template's first result.
    fn start_delayed_templates(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        let sets_follower = |pc: Pc| matches!(home.code[pc].op, Op::Set { entity, .. } if home[entity].kind == Kind::Helper && !home[entity].is_hidden);
        for &handler in &slice.handlers {
            if home[home[handler].rule].kind == RuleKind::Nature && home[handler].code.clone().any(sets_follower) {
                let trigger = home[handler].trigger;
                self.state.raised.retain(|raised| *raised != (trigger, None));
                self.notify(trigger, Listener::Handler(handler), None, &[]);
            }
        }
    }

    fn restart(&mut self) {
        let (slice, home) = (self.slice, self.slice.home);
        let is_reset = |id: EntityId| home[id].is_reset_by_restart || matches!(home[id].kind, Kind::Running(_));
        self.state.runs.clear();
        self.state.paused.retain(|(entity, _)| !is_reset(*entity));
        self.state.timers.retain(|timer| match timer.kind {
            TimerKind::Countdown(entity, _) => !is_reset(entity),
            TimerKind::Wake(_) | TimerKind::Hold { .. } | TimerKind::Restart => false,
            _ => true,
        });
        let is_stored = |id: EntityId| slice.role(id).is_some_and(|role| role != Role::Untracked);
        for entity in home.entity_ids().filter(|&id| is_reset(id) && is_stored(id)) {
            let (before, after) = (self.read(entity), home[entity].idle_value.clone());
            if before != after {
                self.store(entity, &before, &after, None);
            }
        }
        for &(entity, age) in slice.ages.iter().filter(|_| !slice.is_proof()) {
            self.state.restart_age(entity, [age; 2]);
        }
        self.initialize_listeners();
        self.start();
    }

    fn start_phase(&mut self) {
        if !self.slice.schedule.phases.is_empty() {
            self.state.start_timer(TimerKind::Phase, self.slice.schedule.get_phase_length(self.state.phase));
        }
    }

    /// The time from the moment of the event's window that has passed last to the next, if there are both.
    fn get_sun_gap(&self, event: SunEvent) -> Option<Millis> {
        let (window, count) = (self.slice.schedule.get_sun_window(event)?, self.state.sun_counts[event as usize]);
        Some(window.offsets.get(usize::from(count))? - window.offsets[usize::from(count.checked_sub(1)?)])
    }

    fn pass_sun_moment(&mut self, event: SunEvent) {
        let window = self.slice.schedule.get_sun_window(event).expect("only a window has such moves");
        let moment = Moment::from_sun_offset(event, window.offsets[usize::from(self.state.sun_counts[event as usize])]);
        self.state.sun_counts[event as usize] += 1;
        self.get_sun_gap(event).into_iter().for_each(|gap| self.state.start_timer(TimerKind::Sun(event), gap));
        self.refresh();
        self.fire_all(|_, kind| *kind == TriggerKind::At(moment));
    }

    fn expire(&mut self, timer: usize) {
        let Timer { kind, duration, .. } = self.state.timers.remove(timer);
        match kind {
            TimerKind::Wake(run) => self.time_out(run, duration),
            TimerKind::Hold { trigger, listener, captured, .. } => {
                self.fire(trigger, listener, captured, Vec::new(), duration);
            }
            TimerKind::Age(_) => self.refresh(),
            TimerKind::Countdown(entity, _) => self.end_countdown(entity, "timer.finished", Vec::new()),
            TimerKind::Report { entity, value, causal_chain, is_brief } => match is_brief {
                true => self.report(entity, value, causal_chain),
                false => self.change(entity, value, causal_chain),
            },
            TimerKind::Phase => {
                let slice = self.slice;
                slice.schedule.advance(self.state);
                self.start_phase();
                // In Home Assistant a template that reads the time runs at a random fraction of the second.
                self.refresh_or_schedule(slice.is_proof() && slice.home.has_unknown_latency);
                let is_due = |state: &State, trigger, kind: &TriggerKind| {
                    slice.schedule.is_due(state, kind) && slice.get_stateless_details(trigger).is_none()
                };
                let due: Vec<TriggerId> = slice
                    .triggers
                    .iter()
                    .copied()
                    .filter(|&id| is_due(self.state, id, &slice.home[id].cause))
                    .collect();
                self.fire_all(|trigger, _| due.contains(&trigger));
            }
            TimerKind::Sun(event) => self.pass_sun_moment(event),
            TimerKind::Start => self.start(),
            TimerKind::Restart => self.restart(),
            TimerKind::Monitor => self.emit(TraceEvent::Alarm),
        }
    }

    fn emit(&mut self, trace_event: TraceEvent) {
        (self.observer)(self.state, &trace_event);
    }
}
