//! Whether a witness shows its fault in the whole home, how grave that is, and what stood in its way if not.

use std::ops::ControlFlow;

use kripke_home::time::{HOUR, MINUTE, Millis, SECOND};
use kripke_home::{
    EntityId, EnvironmentParameters, Guesses, HandlerId, Home, Kind, Listener, Monitor, Move, Simulation, Slice,
    Timeline, TimerKind, TraceEvent, Value,
};
use kripke_timed::{SearchBounds, Witness, replay};

use super::{Evidence, Pursuit};
use crate::LATENCY;
use crate::kinds::{Fault, Question, Suspicion};
use crate::relations::{commands, is_active, is_automation, is_inactive, representatives};

/// How long a device must stay on to be stuck.
const STUCK_FOR: Millis = 2 * HOUR;
/// How often a loop must come round.
const ROUNDS: usize = 12;

/// Whether an input gives a sensor the value that it has, which would be a change of its attributes alone.
fn has_idle_input(home: &Home, timeline: &Timeline) -> bool {
    let mut values: rustc_hash::FxHashMap<EntityId, &Value> =
        timeline.initial.iter().map(|(entity, value)| (*entity, value)).collect();
    timeline.inputs.iter().any(|input| matches!(&input.what, Move::Change(entity, value) if home[*entity].kind == Kind::Sensor && values.insert(*entity, value).unwrap_or(&home[*entity].idle_value) == value))
}

fn changes_quickly(timeline: &Timeline, entity: EntityId) -> bool {
    let own =
        timeline.inputs.iter().filter(|input| matches!(input.what, Move::Change(changed, _) if changed == entity));
    own.clone().zip(own.skip(1)).any(|(first, second)| second.at - first.at < 5 * MINUTE)
}

/// A number or a text that a person tunes.
fn is_setting(home: &Home, entity: EntityId) -> bool {
    home[entity].kind == Kind::Helper && home[entity].is_externally_controlled && !home[entity].has_finite_domain
}

/// Whether an input comes in the moment between a command and its report.
fn is_race(whole: &Slice, timeline: &Timeline, guesses: &Guesses) -> bool {
    let mut is_race = false;
    Simulation::run(whole, timeline, guesses, |_, state, trace_event| {
        let is_input = matches!(trace_event, TraceEvent::Moved { what: Move::Change(..) | Move::Signal(..), .. });
        is_race |=
            is_input && state.timers.iter().any(|timer| matches!(timer.kind, TimerKind::Report { is_brief: true, .. }));
        ControlFlow::Continue(())
    });
    is_race
}

impl Pursuit<'_, '_> {
    /// The time and the fault, if the timeline shows it. Also whether the slice's own rules had to guess.
    pub(super) fn shows(
        &self,
        question: &Question,
        whole: &Slice,
        timeline: &Timeline,
        guesses: &Guesses,
    ) -> Option<(Millis, Fault, bool)> {
        let (mut is_guess, mut others_guess) = (false, false);
        let (at, fault) = replay(whole, timeline, guesses, question, |_, _, trace_event| {
            if let TraceEvent::Guessed(handler, _) = trace_event {
                *if handler.is_some_and(|handler| question.handlers.contains(&handler)) {
                    &mut is_guess
                } else {
                    &mut others_guess
                } = true;
            }
        })?;
        let mut outcomes = vec![guesses.clone()];
        if others_guess || matches!(question.suspicion, Suspicion::Stuck(_)) {
            outcomes.push(Guesses { otherwise: true, ..guesses.clone() });
            is_guess |= replay(whole, timeline, &outcomes[1], question, |_, _, _| {}).is_none();
        }
        let longer = |more: Millis| Timeline {
            until: at + more,
            inputs: timeline.inputs.iter().filter(|input| input.at <= at).cloned().collect(),
            ..timeline.clone()
        };
        let lasts = |guesses: &Guesses| match question.suspicion {
            Suspicion::Stuck(_) => {
                let (mut stays, longer) = (true, longer(STUCK_FOR));
                let end = Simulation::run(whole, &longer, guesses, |now, _, trace_event| {
                    stays &= now < at
                        || !matches!(trace_event, TraceEvent::Changed { entity, after, .. } if Some(*entity) == question.entity && !is_active(after) && now > at);
                    if stays { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
                let home = whole.home;
                let is_shut_off = |handler: HandlerId| {
                    question
                        .entity
                        .is_some_and(|entity| !commands(self.dependencies, handler, entity, is_inactive).is_empty())
                };
                let is_pending = |purpose: &TimerKind| match *purpose {
                    TimerKind::Hold { listener: Listener::Handler(handler), .. } => {
                        is_shut_off(handler)
                            && home.cause(handler).watched().iter().any(|&watched| Some(watched) == question.entity)
                    }
                    _ => false,
                };
                stays && !end.state.timers.iter().any(|timer| is_pending(&timer.kind))
            }
            Suspicion::Loop => {
                let mut rounds = 0;
                Simulation::run(whole, &longer(10 * MINUTE), guesses, |_, state, trace_event| {
                    rounds +=
                        usize::from(question.observe(whole, &mut Default::default(), state, trace_event).is_some());
                    if rounds < ROUNDS * fault.len() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
                rounds >= ROUNDS * fault.len()
            }
            _ => true,
        };
        lasts(&outcomes[0]).then(|| is_guess || !outcomes[1..].iter().all(lasts)).map(|is_guess| (at, fault, is_guess))
    }

    /// A warning, or else the ways to widen the slice. What falls short of a warning may be kept as a note.
    pub(super) fn confirm(
        &mut self,
        question: &Question,
        slice: &Slice,
        witness: Witness,
        bounds: SearchBounds,
    ) -> Result<Evidence, Vec<Vec<HandlerId>>> {
        let (dependencies, home, parameters, observed) =
            (self.dependencies, self.dependencies.home, slice.parameters, question.observed());
        let Witness { mut timeline, guesses, .. } = witness;
        timeline.until += 2 * LATENCY;
        let cone = dependencies.cone(&question.handlers, &Vec::from_iter(question.entity), &[]);
        let whole = Slice::whole(home, &cone, &observed, parameters);
        let mut shown = self.shows(question, &whole, &timeline, &guesses);
        // Where the slice does not care about the time of day, the other rules may.
        for hours in
            [9, 15].into_iter().filter(|_| slice.schedule.phases.is_empty() && !whole.schedule.phases.is_empty())
        {
            let later = Timeline { start: timeline.start + hours * HOUR, ..timeline.clone() };
            if shown.is_none() {
                shown = self.shows(question, &whole, &later, &guesses);
                timeline = if shown.is_some() { later } else { timeline };
            }
        }
        let Some(mut shown) = shown else {
            return Err(self.interference(question, slice, &whole, &timeline, &guesses));
        };
        for at in (0..timeline.inputs.len() + timeline.initial.len()).rev() {
            let mut shorter = timeline.clone();
            match at.checked_sub(shorter.initial.len()) {
                Some(input) => drop(shorter.inputs.remove(input)),
                None => drop(shorter.initial.remove(at)),
            }
            if has_idle_input(home, &shorter) {
                continue;
            }
            if let Some(still) = self.shows(question, &whole, &shorter, &guesses).filter(|still| still.2 <= shown.2) {
                (timeline, shown) = (shorter, still);
            }
        }
        // A setting reads better as given from the start.
        for at in (0..timeline.inputs.len()).rev() {
            if let Move::Change(entity, value) = timeline.inputs[at].what.clone()
                && is_setting(home, entity)
            {
                let mut earlier = timeline.clone();
                earlier.inputs.remove(at);
                earlier.initial.retain(|(given, _)| *given != entity);
                earlier.initial.push((entity, value));
                if let Some(still) = self.shows(question, &whole, &earlier, &guesses).filter(|still| still.2 <= shown.2)
                {
                    (timeline, shown) = (earlier, still);
                }
            }
        }
        let (at, fault, is_guess) = shown;
        let is_about_one_event =
            matches!(question.suspicion, Suspicion::Conflict | Suspicion::Duplicate | Suspicion::Block)
                && home.cause(question.pair[0]) != home.cause(question.pair[1]);
        timeline.inputs.retain(|input| input.at <= at);
        timeline.until = at;
        let (mut doubts, mut wider) = (Vec::new(), Vec::new());
        doubts.extend(is_guess.then(|| "a template that is not modelled goes a certain way".to_owned()));
        doubts.extend((bounds.min_event_interval == 0).then(|| "two unrelated events come within a second".to_owned()));
        let initial = timeline.initial.iter().map(|(entity, value)| Move::Change(*entity, value.clone()));
        let mut is_possible = true;
        for what in initial.chain(timeline.inputs.iter().map(|input| input.what.clone())) {
            let (doubt, causes): (String, Vec<HandlerId>) = match &what {
                Move::Restart => ("the hub restarts".to_owned(), Vec::new()),
                Move::Change(entity, value) if value.is("unavailable") => {
                    (format!("{} is unavailable for a while", home[*entity].name), Vec::new())
                }
                // However a loop is started, it is a fault.
                Move::Change(entity, _)
                    if matches!(question.suspicion, Suspicion::Loop)
                        && slice.written.contains(entity)
                        && !home[*entity].is_rule_controlled =>
                {
                    continue;
                }
                Move::Change(entity, value)
                    if dependencies.is_controlled(*entity)
                        || slice.written.contains(entity) && home[*entity].kind != Kind::Sensor =>
                {
                    is_possible &= !home[*entity].is_rule_controlled;
                    (format!("a person sets {} to {value} by hand", home[*entity].name), self.setters(*entity, value))
                }
                Move::Change(entity, value)
                    if home[*entity]
                        .owner
                        .is_some_and(|owner| Some(owner) == question.entity && dependencies.is_controlled(owner)) =>
                {
                    (format!("a person sets {} to {value} by hand", home[*entity].name), Vec::new())
                }
                // Two rules that compare one text with different entities meet only if those are equal.
                Move::Change(entity, value)
                    if is_about_one_event && slice.is_undersampled(*entity) && value.to_number().is_none() =>
                {
                    (format!("{} meets the tests of both rules at once", home[*entity].name), Vec::new())
                }
                Move::Change(entity, _) if home[*entity].is_slow && changes_quickly(&timeline, *entity) => {
                    (format!("{} changes twice within minutes", home[*entity].name), Vec::new())
                }
                // A limit that moves under a sensor takes the crossing away, which no rule can mend.
                Move::Change(entity, _)
                    if matches!(question.suspicion, Suspicion::Stuck(_))
                        && is_setting(home, *entity)
                        && timeline.inputs.iter().any(|input| input.what == what) =>
                {
                    (format!("a person changes {} meanwhile", home[*entity].name), Vec::new())
                }
                Move::Signal(signal, _) if home[*signal].is_lifecycle_event => {
                    ("the hub restarts or reloads".to_owned(), Vec::new())
                }
                Move::Signal(signal, _) if home[*signal].is_guess => {
                    (format!("{} fires, which is not modelled", home[*signal].name), Vec::new())
                }
                Move::Signal(signal, _) if !dependencies.senders(*signal).is_empty() => {
                    is_possible &= !home[*signal].is_internal;
                    (
                        format!("the event {} comes from outside", home[*signal].name),
                        dependencies.senders(*signal).to_vec(),
                    )
                }
                _ => continue,
            };
            wider.push(causes.into_iter().filter(|handler| !question.handlers.contains(handler)).collect::<Vec<_>>());
            doubts.extend((!doubts.contains(&doubt)).then_some(doubt));
        }
        if is_race(&whole, &timeline, &guesses) && bounds.min_event_interval > 0 {
            doubts.push("an unrelated event comes before a device has reported".to_owned());
        }
        let other = EnvironmentParameters { latency: LATENCY - parameters.latency, ..parameters };
        let needs_latency = self.hears_devices(question)
            && self
                .shows(
                    question,
                    &Slice::whole(home, &cone, &observed, other),
                    &Timeline { until: at + 5 * SECOND, ..timeline.clone() },
                    &guesses,
                )
                .is_none();
        let evidence = Evidence {
            question: question.clone(),
            parameters,
            cone,
            timeline,
            guesses,
            at,
            fault,
            doubts,
            needs_latency,
        };
        if evidence.doubts.is_empty() {
            return Ok(evidence);
        }
        if is_possible && self.note.as_ref().is_none_or(|note| note.doubts.len() > evidence.doubts.len()) {
            self.note = Some(evidence);
        }
        // What a person did by hand, other rules may do in ordinary use.
        let choices = if is_guess || wider.is_empty() || wider.iter().any(Vec::is_empty) {
            0
        } else {
            wider.iter().map(Vec::len).max().unwrap_or(0).min(3)
        };
        Err((0..choices).map(|choice| wider.iter().map(|causes| causes[choice % causes.len()]).collect()).collect())
    }

    /// The handlers that may give the entity this value, the simplest first.
    pub(super) fn setters(&self, entity: EntityId, value: &Value) -> Vec<HandlerId> {
        let (dependencies, home) = (self.dependencies, self.dependencies.home);
        let sets = |&handler: &HandlerId| {
            !matches!(home[entity].kind, Kind::Device | Kind::Helper)
                || !commands(dependencies, handler, entity, |set| set.equals(value)).is_empty()
        };
        let mut handlers = representatives(home, dependencies.writers(entity).iter().copied().filter(sets));
        handlers.retain(|&handler| *home.cause(handler) != kripke_home::TriggerKind::Restart);
        handlers.sort_by_key(|&handler| {
            (
                home.cause(handler).watched().iter().any(|&watched| dependencies.is_controlled(watched)),
                dependencies.get_access_set(handler).reads.len(),
                home[handler].code.len(),
            )
        });
        handlers
    }

    /// The other handlers that touch the slice as the timeline runs.
    fn interference(
        &self,
        question: &Question,
        slice: &Slice,
        whole: &Slice,
        timeline: &Timeline,
        guesses: &Guesses,
    ) -> Vec<Vec<HandlerId>> {
        let (home, mut others) = (self.dependencies.home, Vec::new());
        Simulation::run(whole, timeline, guesses, |_, state, trace_event| {
            let run = match *trace_event {
                TraceEvent::Commanded { run, command, before }
                    if *before != command.value && command.entity.is_some_and(|entity| slice.reads(entity)) =>
                {
                    state.run(run)
                }
                TraceEvent::Acted { run, pc } if matches!(home.code[pc].op, kripke_home::Op::Countdown(timer, _) if slice.reads(timer)) => {
                    state.run(run)
                }
                TraceEvent::Admitted(run) => {
                    state.run(run).filter(|run| question.handlers.iter().any(|&handler| home[handler].rule == run.rule))
                }
                _ => None,
            };
            others.extend(
                run.map(|run| run.handler)
                    .filter(|handler| !question.handlers.contains(handler) && !others.contains(handler)),
            );
            ControlFlow::Continue(())
        });
        others.sort_by_key(|&handler| is_automation(home, handler));
        others.truncate(3);
        Vec::from_iter((!others.is_empty()).then_some(others))
    }
}
