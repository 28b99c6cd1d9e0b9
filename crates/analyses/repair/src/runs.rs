//! Runs of a part of a home, and what is done in them, in terms that hold in every version.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use kripke_home::time::{HOUR, MINUTE, Millis};
use kripke_home::{
    Condition, DependencyIndex, EnvironmentParameters, Expr, Guesses, HandlerId, Home, Line, Op, Simulation, Slice,
    SliceCriterion, State, Text, Timeline, TimelineBuilder, TraceEvent, TriggerKind, Value,
};

use crate::version::Reading;

/// How long a run goes on after its last input, to see how it ends.
pub const AFTERMATH: Millis = 9 * HOUR;
const MOST_LINES: usize = 30;

/// A reading, ready to be run.
pub struct Stage<'a> {
    pub reading: &'a Reading,
    pub home: &'a Home,
    pub dependencies: DependencyIndex<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    /// The value is missing where it is worked out from numbers.
    Set(Text, Value),
    Emit(Text, Option<u64>),
    Fire(Text),
    Countdown(Text),
}

impl Deed {
    /// With the handler that does it.
    pub fn of(home: &Home, state: &State, trace_event: &TraceEvent) -> Option<(HandlerId, Self)> {
        match *trace_event {
            TraceEvent::Commanded { command, .. } => {
                let Op::Set { entity, value, .. } = &home.code[command.pc].op else { return None };
                let is_told = home[*entity].has_finite_domain || value.constant().is_some();
                Some((
                    command.handler,
                    Self::Set(home[*entity].name.clone(), if is_told { command.value.clone() } else { Value::Missing }),
                ))
            }
            TraceEvent::Acted { run, pc } => Some((
                state.run(run)?.handler,
                match &home.code[pc].op {
                    Op::Emit { name, key, .. } => Self::Emit(name.clone(), *key),
                    Op::Fire { signal, .. } => Self::Fire(home[*signal].name.clone()),
                    Op::Countdown(timer, _) => Self::Countdown(home[*timer].name.clone()),
                    _ => return None,
                },
            )),
            _ => None,
        }
    }
}

impl std::fmt::Display for Deed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Set(name, Value::Missing) => write!(out, "set {name}"),
            Self::Set(name, value) => write!(out, "set {name} to {value}"),
            Self::Emit(name, _) => write!(out, "call {name}"),
            Self::Fire(name) => write!(out, "fire {name}"),
            Self::Countdown(name) => write!(out, "work {name}"),
        }
    }
}

impl<'a> Stage<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self { reading, home: &reading.home, dependencies: DependencyIndex::new(&reading.home) }
    }

    /// Those of the rules with these keys.
    pub fn handlers(&self, keys: &BTreeSet<String>) -> Vec<HandlerId> {
        self.home.handler_ids().filter(|&handler| keys.contains(self.reading.key(self.home[handler].rule))).collect()
    }

    /// What fires the arm, however long that has to last.
    pub fn occasion(&self, handler: HandlerId) -> String {
        let (home, cause) = (self.home, self.home.cause(handler));
        let watched: Vec<&Text> = cause.watched().iter().map(|&entity| &home[entity].name).collect();
        match cause {
            TriggerKind::Change { from, to, .. } => format!("{watched:?} {from:?} {to:?}"),
            TriggerKind::Becomes { test, .. } => format!("{watched:?} {:?}", Condition::of(home, test)),
            TriggerKind::Signal(signal, data) => {
                format!(
                    "{} {:?}",
                    home[*signal].name,
                    data.iter().map(|(field, value)| (&home[*field].name, value)).collect::<Vec<_>>()
                )
            }
            other => format!("{other:?}"),
        }
    }

    /// The same inputs, for another version.
    pub fn carried(&self, timeline: &Timeline, to: &Stage) -> Option<Timeline> {
        let given = self.home.entity_ids().filter(|&id| {
            to.home
                .entity_named(&self.home[id].name)
                .is_some_and(|own| to.home[own].idle_value != self.home[id].idle_value)
        });
        let json = timeline.to_json(self.home, &given.collect::<Vec<_>>());
        Timeline::from_json(to.home, &json.to_string()).ok().map(|(timeline, _)| timeline)
    }

    /// The handlers, with nothing left out of their code.
    pub fn whole(&self, handlers: &[HandlerId], observed: &[Expr], latency: Millis) -> Slice<'a> {
        Slice::whole(
            self.home,
            &self.dependencies.with_nature(handlers),
            observed,
            EnvironmentParameters { latency, ..EnvironmentParameters::default() },
        )
    }

    /// What the handlers do on the timeline and in its aftermath.
    pub fn deeds(&self, handlers: &[HandlerId], timeline: &Timeline, guess: bool) -> BTreeSet<Deed> {
        let (longer, mut deeds) = (Timeline { until: timeline.until + AFTERMATH, ..timeline.clone() }, BTreeSet::new());
        let guesses = Guesses { otherwise: guess, ..Guesses::default() };
        Simulation::run(&self.whole(handlers, &[], timeline.latency), &longer, &guesses, |_, state, trace_event| {
            deeds.extend(Deed::of(self.home, state, trace_event).map(|(_, deed)| deed));
            ControlFlow::Continue(())
        });
        deeds
    }

    /// The timeline as the whole home runs it, told for these handlers. It goes on while they have something pending.
    pub fn story(&self, handlers: &[HandlerId], observed: &[Expr], timeline: &Timeline) -> Vec<Line> {
        let (handlers, parameters) = (
            self.dependencies.with_nature(handlers),
            EnvironmentParameters { latency: timeline.latency, ..EnvironmentParameters::default() },
        );
        let entities: Vec<_> = observed.iter().flat_map(Expr::entities).collect();
        let whole = self.whole(&self.dependencies.cone(&handlers, &entities, &[]), observed, timeline.latency);
        let focus = Slice::new(
            &self.dependencies,
            &SliceCriterion {
                handlers,
                observed: observed.to_vec(),
                sees_all_actions: true,
                parameters,
                ..SliceCriterion::default()
            },
        );
        let (mut timeline_builder, longer) = (
            TimelineBuilder::new(self.home, Some(&focus)),
            Timeline { until: timeline.until + AFTERMATH, ..timeline.clone() },
        );
        let horizon = 2 * timeline.until + 20 * MINUTE;
        Simulation::run(&whole, &longer, &Guesses::default(), |now, state, trace_event| {
            let is_waiting = state.runs.iter().any(|run| focus.handlers.contains(&run.handler));
            if timeline_builder.lines.len() >= MOST_LINES
                || now > horizon && !is_waiting && matches!(trace_event, TraceEvent::Moved { .. })
            {
                return ControlFlow::Break(());
            }
            timeline_builder.see(now, state, trace_event);
            ControlFlow::Continue(())
        });
        timeline_builder.lines.dedup();
        timeline_builder.lines
    }
}
