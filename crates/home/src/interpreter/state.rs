//! A home's state, apart from how far its timers are.

use crate::time::{Millis, SunEvent, UNBOUNDED_DURATION};
use crate::{EntityId, HandlerId, Interval, Mode, Pc, RuleId, Slice, Slot, TriggerId, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// In order. An entity that is not here is at rest, or has not been looked at.
    pub(crate) values: Vec<(EntityId, Value)>,
    /// The oldest first.
    pub runs: Vec<Run>,
    /// The oldest first, which is the order in which they expire at one instant.
    pub timers: Vec<Timer>,
    /// The triggers whose test stands true, each with the run that waits for it, if any.
    pub(crate) raised: Vec<(TriggerId, Option<RunId>)>,
    /// Timer entities, with the range of the time that is left.
    pub(crate) paused: Vec<(EntityId, [Millis; 2])>,
    /// An index into [`crate::Schedule::phases`].
    pub phase: usize,
    /// By [`SunEvent`], the number of its window's moments that have passed.
    pub sun_counts: [u8; 2],
    /// For each of the slice's relations, the class of the difference, unless one of its entities holds no number.
    pub(crate) differences: Vec<Option<Interval>>,
}

/// Between moves, it is the run's position in [`State::runs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub id: RunId,
    pub rule: RuleId,
    /// The handler that started it, or its first caller.
    pub handler: HandlerId,
    /// While it is suspended, the instruction that suspended it.
    pub pc: Pc,
    pub status: Status,
    /// The run that waits for it.
    pub parent: Option<RunId>,
    /// Whether it is a branch of its parent.
    pub is_branch: bool,
    /// Whether it runs only because the rule is [`crate::EnvironmentParameters::mode_override`].
    pub is_dropped_run: bool,
    /// The longest time that it, or its trigger, has let pass on kind.
    pub timed: Millis,
    /// The commands that led to it without a real pause, the latest last.
    pub causal_chain: Vec<Command>,
    /// For a monitor's own use. Calls and branches inherit them, and hand them back.
    pub marks: u8,
    /// What has come of the runs that it waits for.
    pub(crate) exit: crate::Exit,
    pub(crate) locals: Vec<(Slot, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// Its conditions are still being tested.
    Applying,
    Queued,
    Ready,
    Sleeping,
    Waiting,
    /// It waits for the runs whose parent it is.
    Joining,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub handler: HandlerId,
    pub pc: Pc,
    /// `None` for an event that is fired.
    pub entity: Option<EntityId>,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Timer {
    pub kind: TimerKind,
    /// It expires at any time from `min_duration` to `duration`, or with [`UNBOUNDED_DURATION`] at any time at all.
    pub min_duration: Millis,
    pub duration: Millis,
    /// Whether it expires together with an older one, having been started by the same move for as long.
    pub is_tied: bool,
    /// During a move, its position before the move.
    pub(crate) origin: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TimerKind {
    /// A delay, or a wait's timeout.
    Wake(RunId),
    /// A trigger's cause has to last.
    Hold {
        trigger: TriggerId,
        listener: Listener,
        before: Value,
        captured: Vec<(Slot, Value)>,
    },
    /// It runs from each change of the entity.
    Age(EntityId),
    /// A timer entity, with the range of the duration that a restart gives it.
    Countdown(EntityId, [Millis; 2]),
    /// A device is about to show a command. `is_brief` if that is only its unstated latency.
    Report {
        entity: EntityId,
        value: Value,
        causal_chain: Vec<Command>,
        is_brief: bool,
    },
    /// The end of this phase of the day.
    Phase,
    /// The next moment of a sun window, after its first.
    Sun(SunEvent),
    /// Home Assistant's first start.
    Start,
    /// A restart that an action has asked for.
    Restart,
    Monitor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listener {
    Handler(HandlerId),
    Run(RunId),
}

impl Listener {
    pub(crate) fn run(self) -> Option<RunId> {
        match self {
            Self::Handler(_) => None,
            Self::Run(run) => Some(run),
        }
    }
}

impl Timer {
    pub fn is_unbounded(&self) -> bool {
        self.duration == UNBOUNDED_DURATION
    }

    /// Whether its expiry still belongs to the event before it.
    pub fn continues(&self) -> bool {
        self.is_tied || matches!(self.kind, TimerKind::Report { is_brief: true, .. })
    }

    pub(crate) fn run(&self) -> Option<RunId> {
        match self.kind {
            TimerKind::Wake(run) | TimerKind::Hold { listener: Listener::Run(run), .. } => Some(run),
            _ => None,
        }
    }
}

pub(crate) fn store<K: Ord + Copy>(list: &mut Vec<(K, Value)>, key: K, value: Value) {
    match list.binary_search_by_key(&key, |entry| entry.0) {
        Ok(at) => list[at].1 = value,
        Err(at) => list.insert(at, (key, value)),
    }
}

pub(crate) fn stored<K: Ord + Copy>(list: &[(K, Value)], key: K) -> Option<&Value> {
    list.binary_search_by_key(&key, |entry| entry.0).ok().map(|at| &list[at].1)
}

impl State {
    pub fn value(&self, entity: EntityId) -> Option<&Value> {
        stored(&self.values, entity)
    }

    pub fn set(&mut self, entity: EntityId, value: Value) {
        store(&mut self.values, entity, value);
    }

    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == id)
    }

    pub fn run_mut(&mut self, id: RunId) -> Option<&mut Run> {
        self.runs.iter_mut().find(|run| run.id == id)
    }

    /// The runs that count for the rule's mode.
    pub fn runs_of(&self, rule: RuleId) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.rule == rule && !run.is_branch && run.status != Status::Applying)
    }

    pub fn start_timer(&mut self, kind: TimerKind, duration: Millis) {
        self.start_interval_timer(kind, [duration; 2]);
    }

    pub(crate) fn start_interval_timer(&mut self, kind: TimerKind, [min_duration, duration]: [Millis; 2]) {
        let mut timer = Timer { kind, min_duration, duration, is_tied: false, origin: None };
        let can_tie = |timer: &Timer| {
            matches!(timer.kind, TimerKind::Wake(_) | TimerKind::Hold { .. } | TimerKind::Countdown(..))
                && timer.origin.is_none()
                && [timer.min_duration, timer.duration] == [duration; 2]
        };
        timer.is_tied = can_tie(&timer) && self.timers.iter().any(can_tie);
        self.timers.push(timer);
    }

    /// Starts anew the timer after which the entity is `range[1]` old.
    pub(crate) fn restart_age(&mut self, entity: EntityId, range: [Millis; 2]) {
        self.timers.retain(|timer| timer.kind != TimerKind::Age(entity) || timer.duration != range[1]);
        self.start_interval_timer(TimerKind::Age(entity), range);
    }

    /// The last value that the device has been given and has yet to report, where its latency is not stated.
    pub fn get_unreported_value(&self, own: EntityId) -> Option<&Value> {
        self.timers.iter().rev().find_map(|timer| match &timer.kind {
            TimerKind::Report { entity, value, is_brief: true, .. } if *entity == own => Some(value),
            _ => None,
        })
    }

    /// Drops what only the monitors of findings look at. A proof also puts runs, and timers that have no clock, into
    /// one order, as it lets them go on in any.
    pub(crate) fn forget_history(&mut self, slice: &Slice) {
        self.runs.iter_mut().for_each(|run| run.timed = 0);
        if slice.is_proof() {
            let is_unordered = |run: &Run| slice.home[run.rule].mode == Mode::Parallel || run.is_branch;
            self.runs.sort_by_key(|run| (run.rule, is_unordered(run).then_some(run.pc)));
            let runs = &self.runs;
            self.timers.sort_by_key(|timer| {
                let run = timer.run().and_then(|own| runs.iter().position(|run| run.id == own));
                timer.is_unbounded().then_some(match timer.kind {
                    TimerKind::Hold { trigger, .. } => (run, 1, trigger.0),
                    TimerKind::Countdown(entity, _) => (run, 2, entity.0),
                    _ => (run, 0, 0),
                })
            });
        }
    }

    /// The most reports that one device owes, where its latency is not stated.
    pub fn get_longest_backlog(&self) -> usize {
        let owing = self.timers.iter().filter_map(|timer| match timer.kind {
            TimerKind::Report { entity, is_brief: true, .. } => Some(entity),
            _ => None,
        });
        owing.clone().map(|entity| owing.clone().filter(|&other| other == entity).count()).max().unwrap_or(0)
    }

    /// Frees the timers whose older twin has been cancelled.
    pub(crate) fn untie_timers(&mut self) {
        for at in 0..self.timers.len() {
            let duration = self.timers[at].duration;
            self.timers[at].is_tied &= self.timers[..at].iter().any(|older| older.duration == duration);
        }
    }

    pub(crate) fn is_younger(&self, entity: EntityId, age: Millis) -> bool {
        self.timers.iter().any(|timer| timer.kind == TimerKind::Age(entity) && timer.duration == age)
    }

    /// Numbers the runs by their positions, so that equal states are the same. Returns each timer's origin.
    pub(crate) fn renumber_runs(&mut self) -> Vec<Option<usize>> {
        let ids: Vec<RunId> = self.runs.iter().map(|run| run.id).collect();
        let renumber = |id: &mut RunId| id.0 = ids.iter().position(|known| known == id).expect("it is alive") as u32;
        for run in &mut self.runs {
            renumber(&mut run.id);
            run.parent.iter_mut().for_each(renumber);
        }
        self.raised.iter_mut().flat_map(|(_, run)| run).for_each(renumber);
        self.raised.sort();
        let origins = self.timers.iter_mut().map(|timer| {
            if let TimerKind::Wake(run) | TimerKind::Hold { listener: Listener::Run(run), .. } = &mut timer.kind {
                renumber(run);
            }
            timer.origin.take()
        });
        origins.collect()
    }
}
