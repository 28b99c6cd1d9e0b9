//! Stuck on: a device that has a shut-off stays on, and none is pending.
//!
//! A shut-off that a mode or some other setting holds back is taken to be held back on purpose.

use kripke_home::time::HOUR;
use kripke_home::{DependencyIndex, EntityId, Expr, Kind, Mode, Move, Op, Slice, State, TimerKind, TraceEvent};

use super::{Fault, MonitorState, Question, Suspicion};
use crate::periods::{End, Period, standing};
use crate::relations::{is_active, is_inactive, may_set, representatives};

pub fn suspect(dependencies: &DependencyIndex, entity: EntityId, periods: &[Period], questions: &mut Vec<Question>) {
    let home = dependencies.home;
    // A player goes to sleep by itself.
    if home[entity].values.iter().any(|value| value.is("playing")) {
        return;
    }
    for own in periods.chunk_by(|a, b| a.on == b.on) {
        // Blinds that follow a sensor are as much at rest open as closed.
        let is_due = |period: &&Period| {
            period.end != End::Schedule
                && !(home[entity].name.starts_with("cover.") && matches!(period.end, End::Sensor(_)))
        };
        let own: Vec<Period> = own.iter().filter(is_due).take(4).cloned().collect();
        let Some(first) = own.first() else { continue };
        let (handlers, pair) = (own.iter().flat_map(Period::handlers).collect::<Vec<_>>(), [first.off, first.on]);
        // Another trigger of the same rule may restart it, or keep it busy.
        let rule = home[first.off].rule;
        let may_interfere = |handler: &_| {
            !handlers.contains(handler)
                && match home[rule].mode {
                    Mode::Restart => dependencies.get_access_set(first.off).waits,
                    Mode::Single => dependencies.get_access_set(*handler).waits && first.end != End::SameRun,
                    _ => false,
                }
        };
        let siblings = representatives(home, dependencies.get_handlers(rule).iter().copied().filter(may_interfere));
        for sibling in [first.on].into_iter().chain(siblings.into_iter().take(3)) {
            questions.push(Question::new(
                Suspicion::Stuck(own.clone()),
                pair,
                Some(entity),
                &[&handlers[..], &[sibling]].concat(),
            ));
        }
    }
}

pub fn see(
    question: &Question,
    periods: &[Period],
    slice: &Slice,
    memory: &mut MonitorState,
    state: &mut State,
    trace_event: &TraceEvent,
) -> Option<Fault> {
    let (home, entity, on) = (slice.home, question.entity?, question.pair[1]);
    let is_sensor = |id: &EntityId| question.handlers.iter().any(|&handler| home.cause(handler).watched().contains(id));
    match *trace_event {
        TraceEvent::Commanded { command, .. } if command.entity == Some(entity) => {
            let has_end = || {
                periods[0].end != End::SameRun
                    || home.after(command.pc).into_iter().any(|pc| may_set(home, pc, entity, is_inactive))
            };
            // Where one trigger serves both ways, only its rise begins a period.
            let has_begun = |period: &Period| match &period.end {
                End::Sensor(raised) if period.on == period.off => slice.evaluate(state, raised).is_true(),
                _ => true,
            };
            memory.commands = Vec::from_iter(
                (command.handler == on && is_active(&command.value) && has_end() && periods.iter().all(has_begun))
                    .then(|| command.clone()),
            );
        }
        TraceEvent::Changed { entity: changed, by: None, .. } if changed == entity => memory.commands.clear(),
        // A timeout of hours, or one on a state that only passes, is a safeguard for what does not happen.
        TraceEvent::Moved { what: &Move::Expire(timer), .. } if let TimerKind::Wake(run) = state.timers[timer].kind => {
            let is_lasting = |sensor: &EntityId| {
                home[*sensor].has_finite_domain
                    || home[*sensor].values.len() == 2 && !home[*sensor].is_externally_controlled
            };
            if let Op::Wait(wait) = &home.code[state.run(run)?.pc].op
                && wait.stops_on_timeout
                && (state.timers[timer].duration >= HOUR
                    || !wait.triggers.iter().flat_map(|&trigger| home[trigger].cause.watched()).all(is_lasting))
            {
                memory.commands.clear();
            }
        }
        // A rule that is stopped or switched off is so on purpose.
        TraceEvent::Acted { pc, .. } if matches!(home.code[pc].op, Op::Cancel(_)) => memory.commands.clear(),
        TraceEvent::Tested { run, pc, passed }
            if !memory.commands.is_empty() && question.handlers.contains(&state.run(run)?.handler) =>
        {
            let (test, untaken) = match &home.code[pc].op {
                Op::Gate { test, otherwise } if !passed => (test, pc..*otherwise),
                Op::Branch { test, otherwise, end } => (test, if passed { *otherwise..*end } else { pc..*otherwise }),
                _ => return None,
            };
            let is_shared_with_on =
                || home[on].code.clone().flat_map(|pc| home.code[pc].op.expressions()).any(|own| own == test);
            let mut is_setting = false;
            home.trace(test, &mut |part| {
                is_setting |= match part {
                    Expr::Entity(id) if &*home[*id].name == "sun.sun" => !is_shared_with_on(),
                    Expr::Entity(id) => {
                        *id != entity
                            && (!is_sensor(id)
                                || is_shared_with_on()
                                    && (home[*id].kind == Kind::Helper || !home.cause(on).watched().contains(id)))
                    }
                    Expr::Past(_) | Expr::Clock(_) => !is_shared_with_on(),
                    _ => matches!(part, Expr::Unknown(_)),
                }
            });
            if is_setting
                && untaken
                    .into_iter()
                    .any(|pc| may_set(home, pc, entity, is_inactive) || matches!(home.code[pc].op, Op::Countdown(..)))
            {
                memory.commands.clear();
            }
        }
        TraceEvent::Rested if !memory.commands.is_empty() && is_active(&slice.value(state, entity)) => {
            let is_pending = |purpose: &TimerKind| match purpose {
                TimerKind::Hold { listener: kripke_home::Listener::Handler(handler), .. } => {
                    question.handlers.contains(handler)
                }
                TimerKind::Countdown(timer, _) => {
                    periods.iter().any(|period| matches!(period.end, End::Timer(own, _) if own == *timer))
                }
                TimerKind::Report { .. } => true,
                _ => false,
            };
            let is_over = |period: &Period| match &period.end {
                End::Sensor(raised) => {
                    !slice.evaluate(state, raised).is_true()
                        && (period.on == period.off
                            || standing(home, period.off).is_none_or(|ended| slice.evaluate(state, &ended).is_true()))
                }
                End::SameRun => standing(home, on).is_none_or(|raised| !slice.evaluate(state, &raised).is_true()),
                _ => true,
            };
            let triggering: Vec<EntityId> = home.cause(on).watched().to_vec();
            let is_calm = |id: &&EntityId| {
                triggering.contains(id)
                    || !home[**id].has_finite_domain
                    || !matches!(home[**id].kind, Kind::Sensor | Kind::Derived(_))
                    || slice.value(state, **id) == home[**id].idle_value
            };
            let is_idle = !state.runs.iter().any(|run| {
                question.handlers.contains(&run.handler) && home[run.rule].kind != kripke_home::RuleKind::Nature
            }) && !state.timers.iter().any(|timer| is_pending(&timer.kind));
            let watched: Vec<&EntityId> =
                question.handlers.iter().flat_map(|&handler| home.cause(handler).watched()).collect();
            let is_enabled = question
                .handlers
                .iter()
                .filter_map(|&handler| home[home[handler].rule].entity)
                .all(|switch| slice.value(state, switch).is("on"));
            return (is_idle && is_enabled && periods.iter().all(is_over) && watched.iter().all(is_calm))
                .then(|| memory.commands.clone());
        }
        _ => {}
    }
    None
}
