//! Action breaking: the timed off of one period ends another that was meant to last.

use kripke_home::{DependencyIndex, EntityId, HandlerId, Kind, Op, Run, Slice, State, Status, TraceEvent, TriggerKind};

use super::{Fault, MonitorState, Question, Suspicion};
use crate::periods::{End, Period};
use crate::relations::{is_active, is_inactive, may_set};

/// On a run that has switched the entity on since it was last off.
const CLAIMS: u8 = 1;

/// In a hub with real devices, a wait no longer than this only lets things settle, or gives a sign.
const A_MOMENT: i64 = 5 * kripke_home::time::SECOND;

pub fn suspect(dependencies: &DependencyIndex, entity: EntityId, periods: &[Period], questions: &mut Vec<Question>) {
    for breaker in periods.iter().filter(|period| period.is_timed(dependencies) && period.end != End::Schedule) {
        for victim in periods {
            let is_plausible = match (&breaker.end, &victim.end) {
                (_, End::Limit) | (End::Limit, End::Sensor(_) | End::Schedule) => false,
                // A mode lets a regulator work, and does not overrule it.
                (End::Sensor(_), End::Sensor(mode))
                    if matches!(dependencies.home.cause(breaker.off), TriggerKind::Becomes { .. })
                        && mode.entities().iter().all(|&one| dependencies.home[one].kind == Kind::Helper) =>
                {
                    false
                }
                // A period with two ends is meant to have the earlier.
                _ if breaker.on == victim.on && breaker != victim => false,
                (_, End::Schedule) if periods.iter().any(|own| own.on == victim.on && own.end != End::Schedule) => {
                    false
                }
                (End::Timer(a, _), End::Timer(b, _)) => a != b,
                // A shut-off that waits for the other's sensor has left that one the last word.
                (End::Sensor(_), End::Sensor(_))
                    if breaker.off != victim.off && is_discerning(dependencies, breaker.off, victim.off) =>
                {
                    false
                }
                // An off that belongs to both is how the period is meant to end.
                (_, End::Sensor(_)) => {
                    breaker.off != victim.off || breaker == victim && dependencies.get_access_set(breaker.off).waits
                }
                _ => true,
            };
            if is_plausible {
                let others = [&breaker.handlers()[..], &victim.handlers()[2..]].concat();
                questions.push(Question::new(
                    Suspicion::Breaking(victim.clone()),
                    [breaker.off, victim.on],
                    Some(entity),
                    &others,
                ));
            }
        }
    }
}

/// Whether the other shut-off tests a sensor that fires this one.
fn is_discerning(dependencies: &DependencyIndex, off: HandlerId, other: HandlerId) -> bool {
    let home = dependencies.home;
    home.cause(off).watched().iter().any(|sensor| dependencies.get_access_set(other).reads.contains(sensor))
}

/// The run, and those that wait for it.
fn chain<'a>(state: &'a State, run: &'a Run) -> impl Iterator<Item = &'a Run> {
    std::iter::successors(Some(run), |run| state.run(run.parent?))
}

pub fn see(
    question: &Question,
    victim: &Period,
    slice: &Slice,
    memory: &mut MonitorState,
    state: &mut State,
    trace_event: &TraceEvent,
) -> Option<Fault> {
    let (home, entity) = (slice.home, question.entity?);
    match *trace_event {
        TraceEvent::Commanded { run, command, before } if command.entity == Some(entity) => {
            let has_begun = || !matches!(&victim.end, End::Sensor(raised) if !slice.evaluate(state, raised).is_true());
            if is_active(&command.value) && command.handler == victim.on && has_begun() {
                memory.commands = vec![command.clone()];
                state.run_mut(run)?.marks |= CLAIMS;
            } else if is_inactive(&command.value) {
                let (claim, own) = (memory.commands.pop()?, state.run(run)?);
                let root = |run: &Run| chain(state, run).last().map(|root| root.id);
                let is_waiting_to_end = |other: &Run| {
                    matches!(other.status, Status::Sleeping | Status::Waiting)
                        && root(other) != root(own)
                        && chain(state, other).any(|run| run.marks & CLAIMS != 0)
                        && chain(state, other)
                            .any(|run| home.after(run.pc).into_iter().any(|pc| may_set(home, pc, entity, is_inactive)))
                        && !state
                            .timers
                            .iter()
                            .any(|timer| timer.is_tied && timer.kind == kripke_home::TimerKind::Wake(other.id))
                };
                let lasts = || match &victim.end {
                    End::SameRun => state.runs.iter().any(is_waiting_to_end),
                    End::Timer(timer, _) => slice.value(state, *timer).is("active"),
                    End::Sensor(standing) => own.marks & CLAIMS == 0 && slice.evaluate(state, standing).is_true(),
                    End::Schedule | End::Limit => true,
                };
                // An off that its own run takes back after a moment is a blink.
                let is_blink = || {
                    let next = home.after(command.pc);
                    let is_pause = |&pc: &usize| matches!(&home.code[pc].op, Op::Delay(length) if length.constant().and_then(|length| length.as_number()).is_some_and(|length| length <= A_MOMENT as f64));
                    next.iter().filter(|&&pc| home.code[pc].op.waits()).all(is_pause)
                        && next.iter().any(|&pc| may_set(home, pc, entity, is_active))
                };
                let is_broken = command.handler == question.pair[0]
                    && !(home.has_unknown_latency && is_blink())
                    && own.timed > if home.has_unknown_latency { A_MOMENT } else { 0 }
                    && is_active(before)
                    && lasts();
                state.runs.iter_mut().for_each(|run| run.marks &= !CLAIMS);
                return is_broken.then(|| vec![command.clone(), claim]);
            }
        }
        // The rule itself no longer wants it on, for a reason other than that it is on already.
        TraceEvent::Tested { run, pc, passed: false }
            if matches!(victim.end, End::Sensor(_)) && state.run(run)?.handler == victim.on =>
        {
            if matches!(&home.code[pc].op, Op::Gate { test, .. } if !test.entities().contains(&entity)) {
                memory.commands.clear();
            }
        }
        TraceEvent::Triggered(run) if victim.end == End::Schedule && state.run(run)?.handler == victim.off => {
            memory.commands.clear()
        }
        TraceEvent::Changed { entity: changed, after, by: None, .. } if changed == entity && is_inactive(after) => {
            memory.commands.clear();
            state.runs.iter_mut().for_each(|run| run.marks &= !CLAIMS);
        }
        _ => {}
    }
    None
}
