//! Runs a timeline on a slice, with real deadlines.

use std::ops::ControlFlow;

use kripke_source::Span;

use crate::time::{DAY, Millis, Pattern, SECOND};
use crate::{
    EntityId, Environment, Function, Home, Interpreter, Kind, Move, Slice, State, Timeline, TimerKind, TraceEvent,
    TriggerId, TriggerKind, Value,
};

/// A simulation of more moves than this is cut short.
const MAX_MOVES: usize = 1_000_000;

/// The outcomes of the tests that are not modelled.
#[derive(Clone, Debug, Default)]
pub struct Guesses {
    pub given: Vec<(Span, bool)>,
    pub otherwise: bool,
}

pub struct Simulation<'a, 'h> {
    slice: &'a Slice<'h>,
    timeline: &'a Timeline,
    guesses: &'a Guesses,
    pub state: State,
    /// One for each of the state's timers.
    deadlines: Vec<Millis>,
    /// Since the timeline's start.
    pub now: Millis,
    /// Whether it was cut short, because a move would not end or there were too many.
    pub diverged: bool,
    /// The last time at which a [`TriggerKind::AtEntity`] has fired, and which.
    last_entity_time: (Millis, TriggerId),
}

struct Concrete<'a> {
    home: &'a Home,
    guesses: &'a Guesses,
    deadlines: &'a [Millis],
    now: Millis,
    start: Millis,
}

impl Environment for Concrete<'_> {
    fn read(&mut self, entity: EntityId) -> Value {
        match self.home[entity].kind {
            Kind::Calendar(part) => part.at(self.start + self.now),
            _ => self.home[entity].idle_value.clone(),
        }
    }

    fn guess(&mut self, span: Span) -> bool {
        self.guesses.given.iter().find(|(at, _)| *at == span).map_or(self.guesses.otherwise, |(_, outcome)| *outcome)
    }

    fn choose(&mut self, _: usize) -> usize {
        0
    }

    fn get_time_of_day(&self) -> Option<Millis> {
        Some((self.start + self.now).rem_euclid(DAY))
    }

    fn get_remaining_time(&self, timer: usize) -> Option<Millis> {
        Some(self.deadlines[timer] - self.now)
    }
}

impl<'a, 'h> Simulation<'a, 'h> {
    /// Runs the timeline to its end, or to the end of the move in which the observer breaks.
    pub fn run(
        slice: &'a Slice<'h>,
        timeline: &'a Timeline,
        guesses: &'a Guesses,
        mut observer: impl FnMut(Millis, &mut State, &TraceEvent) -> ControlFlow<()>,
    ) -> Self {
        let mut simulation = Self {
            slice,
            timeline,
            guesses,
            state: State::default(),
            deadlines: Vec::new(),
            now: 0,
            diverged: false,
            last_entity_time: (0, TriggerId(u32::MAX)),
        };
        timeline.initial.iter().for_each(|(entity, value)| simulation.state.set(*entity, value.clone()));
        simulation.state.phase =
            slice.schedule.phases.partition_point(|&phase| phase <= timeline.start.rem_euclid(DAY)).saturating_sub(1);
        let mut patterns: Vec<Pattern> = Vec::new();
        for &trigger in &slice.triggers {
            match slice.home[trigger].cause {
                TriggerKind::Every(pattern) if !patterns.contains(&pattern) => patterns.push(pattern),
                _ => {}
            }
        }
        let tick_after =
            |now: Millis| patterns.iter().filter_map(|pattern| pattern.next(timeline.start + now + 1)).min();
        let (mut inputs, mut tick) = (timeline.inputs.iter().peekable(), tick_after(0));
        let mut what = Move::Begin;
        for _ in 0..MAX_MOVES {
            if simulation.step(&what, &mut observer).is_break() || simulation.diverged {
                return simulation;
            }
            // At one instant: the timers from the oldest, then time patterns and times that entities hold, then the inputs.
            let timer = simulation.deadlines.iter().enumerate().min_by_key(|(_, deadline)| **deadline);
            let due = [
                timer.map(|(timer, deadline)| (*deadline, Move::Expire(timer))),
                tick.map(|time| (time - timeline.start, Move::Tick(time.rem_euclid(DAY)))),
                simulation.find_entity_time(),
                inputs.peek().map(|input| (input.at, input.what.clone())),
            ];
            let Some(next) =
                due.into_iter().flatten().min_by_key(|(at, _)| *at).filter(|(at, _)| *at <= timeline.until)
            else {
                simulation.now = timeline.until;
                return simulation;
            };
            (simulation.now, what) = next;
            match what {
                Move::Expire(_) => {}
                Move::Tick(_) => tick = tick_after(simulation.now),
                Move::Fire(trigger)
                    if !inputs.peek().is_some_and(|input| (input.at, &input.what) == (simulation.now, &what)) =>
                {
                    simulation.last_entity_time = (simulation.now, trigger)
                }
                _ => drop(inputs.next()),
            }
        }
        simulation.diverged = true;
        simulation
    }

    /// The next trigger that fires at a time which an entity holds.
    fn find_entity_time(&self) -> Option<(Millis, Move)> {
        let due = self.slice.triggers.iter().filter_map(|&trigger| {
            let TriggerKind::AtEntity { entity, offset } = self.slice.home[trigger].cause else { return None };
            let Value::Int(time) = Function::TimeOfDay.apply(&[self.slice.value(&self.state, entity)]) else {
                return None;
            };
            let next = self.now + (time + offset - self.timeline.start - self.now).rem_euclid(DAY);
            Some((if (next, trigger) <= self.last_entity_time { next + DAY } else { next }, trigger))
        });
        due.min().map(|(time, trigger)| (time, Move::Fire(trigger)))
    }

    fn step(
        &mut self,
        what: &Move,
        observer: &mut impl FnMut(Millis, &mut State, &TraceEvent) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (now, start, mut flow) = (self.now, self.timeline.start, ControlFlow::Continue(()));
        let mut environment =
            Concrete { home: self.slice.home, guesses: self.guesses, deadlines: &self.deadlines, now, start };
        let stepped =
            Interpreter::step(self.slice, &mut self.state, what, &mut environment, &mut |state, trace_event| {
                if observer(now, state, trace_event).is_break() {
                    flow = ControlFlow::Break(());
                }
            });
        let deadlines = self.state.timers.iter().zip(stepped.origins).map(|(timer, origin)| match origin {
            Some(origin) => self.deadlines[origin],
            None if timer.kind == TimerKind::Phase => {
                now + timer.duration - ((start + now).rem_euclid(DAY) - self.slice.schedule.phases[self.state.phase])
            }
            // Home Assistant counts a timer entity in whole seconds, from the start of the present one.
            None if matches!(timer.kind, TimerKind::Countdown(..)) => {
                now - (start + now).rem_euclid(SECOND) + (timer.duration + SECOND - 1) / SECOND * SECOND
            }
            None => now + timer.duration,
        });
        self.deadlines = deadlines.collect();
        self.diverged = stepped.diverged;
        flow
    }
}
