//! Violations of safety properties: a witness on concrete values, confirmed by a simulation of the whole home.

use kripke_home::time::{Millis, SECOND, SunEvent, SunTimes};
use kripke_home::{
    Approximation, Coverage, EnvironmentParameters, Guesses, Monitor, Precision, Slice, Timeline, TimelineBuilder,
    TimerKind, TraceEvent,
};

use crate::inputs::Inputs;
use crate::proof::Prover;
use crate::safety_monitor::{Breach, SafetyMonitor};
use crate::search::{Exploration, Progress, explore};
use crate::space::Space;
use crate::{SearchBounds, Violation, Witness, replay};

/// The most simulations that try the outcomes of a witness's unknown tests.
const MAX_OUTCOME_COMBINATIONS: usize = 32;
/// Fractions of a second by which a witness is shifted, since a timer entity counts from a whole second.
const START_OFFSETS: [Millis; 4] = [0, 900, 999, 500];

/// How hard a witness is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WitnessEffort {
    /// A short search at a human pace. Only with `includes_unusual` does it have outages and restarts.
    Quick {
        includes_unusual: bool,
    },
    Thorough,
}

impl<'h, M: Monitor> Prover<'_, 'h, M> {
    /// The latencies, travel times and sun times that can make a difference to the slice, the plainest first.
    pub(crate) fn list_witness_parameters(&self, slice: &Slice) -> Vec<EnvironmentParameters> {
        let (home, statements) = (slice.home, &slice.home.assume_statements);
        let [sunrise, sunset] =
            [(SunEvent::Sunrise, SunTimes::DEFAULT.sunrise), (SunEvent::Sunset, SunTimes::DEFAULT.sunset)]
                .map(|(event, default)| default.min(home.sun_range.get(event)[1]).max(home.sun_range.get(event)[0]));
        let plain =
            EnvironmentParameters { sun_times: SunTimes { sunrise, sunset }, ..EnvironmentParameters::default() };
        let commanded = || slice.written.iter().filter(|&&entity| slice.reads(entity));
        let variants = [
            (true, plain),
            (slice.follows_sun(), EnvironmentParameters { has_variable_sun: true, ..plain }),
            (
                commanded().any(|&entity| home[entity].has_travel_states),
                EnvironmentParameters { travel: statements.max_travel, ..plain },
            ),
            (
                commanded().any(|&entity| slice.has_latency(entity)),
                EnvironmentParameters { latency: statements.max_latency, ..plain },
            ),
        ];
        variants.into_iter().filter_map(|(matters, parameters)| matters.then_some(parameters)).collect()
    }

    /// Every handler that can influence what the monitor observes, with all its code.
    pub(crate) fn build_whole_slice(&self, focus: &Slice, timeline: &Timeline) -> Slice<'h> {
        let cone = self.dependencies.cone(&focus.handlers, &focus.entities, &self.criterion.signals);
        Slice::whole(self.dependencies.home, &cone, &self.criterion.observed, timeline.get_parameters())
    }
}

impl Prover<'_, '_, SafetyMonitor<'_>> {
    pub(crate) fn refute(&mut self, effort: WitnessEffort) -> Option<Violation> {
        let precision = self.precision.clone();
        let paced = |max_zones| SearchBounds {
            min_event_interval: SECOND,
            max_runs: 2,
            max_zones_per_state: max_zones / 100,
            ..SearchBounds::with_max_zones(max_zones)
        };
        let variants = self.list_witness_parameters(&self.build_proof_slice());
        if let WitnessEffort::Quick { includes_unusual } = effort {
            return self.search_witness(&precision, variants[0], paced(1000), includes_unusual);
        }
        let mut full_precision = precision.clone();
        let is_new = full_precision.track_everything();
        full_precision.coverage = Coverage::Complete;
        let searches = [(&precision, paced(10_000)), (&precision, SearchBounds::with_max_zones(10_000))];
        searches.into_iter().chain(is_new.then_some((&full_precision, paced(3000)))).find_map(|(precision, bounds)| {
            variants.iter().find_map(|&parameters| self.search_witness(precision, parameters, bounds, true))
        })
    }

    fn search_witness(
        &mut self,
        precision: &Precision,
        parameters: EnvironmentParameters,
        bounds: SearchBounds,
        includes_unusual: bool,
    ) -> Option<Violation> {
        self.budget.check().ok()?;
        let slice = self.build_slice(Approximation::Witness(precision.clone()), parameters);
        let mut inputs = Inputs::enumerate(self.dependencies, &slice, &self.environment);
        if !includes_unusual {
            inputs.retain_ordinary();
        }
        let bounds = SearchBounds { max_non_idle_reads: 6, max_repeated_guesses: 1, ..bounds };
        let (mut space, mut progress) =
            (Space::new(&slice, self.monitor, inputs, bounds, self.budget), Progress::default());
        let exploration = explore(&mut space, &mut progress);
        self.zone_count += progress.zone_count;
        let Ok(Exploration::Counterexample(_, path)) = exploration else { return None };
        let witness = Witness::from_path(&space, &path)?;
        let whole = self.build_whole_slice(&slice, &witness.timeline);
        let has_countdown = space
            .states
            .iter()
            .flat_map(|state| &state.0.timers)
            .any(|timer| matches!(timer.kind, TimerKind::Countdown(..)));
        START_OFFSETS.into_iter().take(if has_countdown { usize::MAX } else { 1 }).find_map(|offset| {
            // A timer that the witness ends early may take up to a second longer.
            let until = witness.timeline.until + if has_countdown { SECOND } else { 0 };
            self.confirm(
                &slice,
                &whole,
                Timeline { start: witness.timeline.start + offset, until, ..witness.timeline.clone() },
            )
        })
    }

    /// The violation, if the timeline shows one whichever way its unknown tests go.
    fn confirm(&self, focus: &Slice, whole: &Slice, mut timeline: Timeline) -> Option<Violation> {
        let (mut pending, mut first) = (vec![Guesses::default()], None);
        for _ in 0..MAX_OUTCOME_COMBINATIONS {
            let Some(mut guesses) = pending.pop() else {
                let (time, breach, builder): (Millis, Breach, TimelineBuilder) = first?;
                timeline.inputs.retain(|input| input.at <= time);
                timeline.until = time;
                let conclusion = self.monitor.describe(breach);
                return Some(Violation {
                    timeline,
                    lines: builder.lines,
                    conclusion,
                    rules: builder.actors,
                    follows_sun: focus.follows_sun(),
                });
            };
            let (mut builder, mut guessed) = (TimelineBuilder::new(whole.home, Some(focus)), Vec::new());
            let (time, breach) = replay(whole, &timeline, &guesses, self.monitor, |now, state, trace_event| {
                builder.see(now, state, trace_event);
                guessed.extend(match *trace_event {
                    TraceEvent::Guessed(Some(handler), span) if focus.handlers.contains(&handler) => Some(span),
                    _ => None,
                });
            })
            .filter(|(_, breach)| *breach != Breach::Unknown)?;
            first.get_or_insert((time, breach, builder));
            for span in guessed {
                if guesses.given.iter().all(|(known, _)| *known != span) {
                    pending.push(Guesses { given: [&guesses.given[..], &[(span, true)]].concat(), otherwise: false });
                    guesses.given.push((span, false));
                }
            }
        }
        None
    }
}
