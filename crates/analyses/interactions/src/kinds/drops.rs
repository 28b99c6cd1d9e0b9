//! Dropped triggers: a busy single-mode rule throws away work that matters.
//!
//! The slice lets the dropped run go on as a ghost. The work matters if the ghost does something that the busy run
//! does not, so a delay that only keeps a rule from repeating itself is no fault.

use kripke_home::time::SECOND;
use kripke_home::{
    AssignmentKind, Command, DependencyIndex, HandlerId, Home, Kind, Mode, Op, Pc, RuleId, RuleKind, Slice, State,
    TraceEvent, TriggerKind,
};

use super::{Fault, MonitorState, Question, Suspicion, mention};
use crate::relations::{are_opposed, commands, does_the_same, is_active, is_inactive, may_set, representatives};

/// The busy run is in a delay long enough to be a period of use.
const IS_COUNTING_DOWN: u8 = 1;
const MAX_LOSSES: usize = 4;
/// People do not give two different orders within so short a time.
const AN_INSTANT: i64 = 5 * SECOND;

pub fn suspect(dependencies: &DependencyIndex, fired: &[Vec<HandlerId>], questions: &mut Vec<Question>) {
    let home = dependencies.home;
    for rule in home.rule_ids().filter(|&rule| {
        home[rule].mode == Mode::Single && home[rule].kind != RuleKind::Nature && !home[rule].drops_on_purpose
    }) {
        let is_script = home[rule].kind == RuleKind::Script;
        let handlers = representatives(
            home,
            if is_script { dependencies.callers(rule) } else { dependencies.get_handlers(rule) }.iter().copied(),
        );
        let mut pairs = Vec::new();
        for &busy in &handlers {
            let lasts = match is_script {
                true => {
                    dependencies.get_access_set(busy).calls.iter().any(|&(called, pc)| called == rule && home.lasts(pc))
                }
                false => dependencies.get_access_set(busy).waits,
            };
            pairs.extend(
                handlers
                    .iter()
                    .filter(|dropped| lasts || !is_script && fired[busy.index()].contains(dropped))
                    .map(|&dropped| [dropped, busy]),
            );
        }
        // A run of the same code does nothing new, but it may start a period afresh.
        let has_period = |handler: HandlerId| {
            dependencies.get_access_set(handler).writes.iter().any(|&(entity, pc)| {
                may_set(home, pc, entity, is_inactive) && !commands(dependencies, handler, entity, is_active).is_empty()
            })
        };
        pairs.retain(|&[a, b]| home[a].code != home[b].code || has_period(a));
        // Pairs that differ are the likelier to matter, and near ones stand for far ones.
        pairs.sort_by_key(|[a, b]| (a == b, a.0.abs_diff(b.0)));
        for pair in pairs {
            let targets = losses(home, rule, pair);
            questions.extend(
                (!targets.is_empty())
                    .then(|| Question { targets, ..Question::new(Suspicion::Dropped(rule), pair, None, &[]) }),
            );
        }
    }
}

/// The first few actions of the dropped run whose loss may matter, and the busy run's commands to the same entities.
fn losses(home: &Home, rule: RuleId, [dropped, busy]: [HandlerId; 2]) -> Vec<Pc> {
    let code_of = |handler: HandlerId| -> Vec<Pc> {
        match home[rule].kind {
            RuleKind::Script => home[handler]
                .code
                .clone()
                .flat_map(|pc| match home.code[pc].op {
                    Op::Call { rule: called, entry, next, .. } if called == rule => entry..next,
                    _ => 0..0,
                })
                .collect(),
            _ => home[handler].code.clone().collect(),
        }
    };
    let done = code_of(busy);
    let may_matter = |&pc: &Pc| {
        let is_new = || !done.iter().any(|&other| does_the_same(&home.code[pc].op, &home.code[other].op));
        match home.code[pc].op {
            Op::Set { entity, assignment: AssignmentKind::Plain | AssignmentKind::Scene { .. }, .. } => {
                is_new()
                    || may_set(home, pc, entity, is_active)
                        && done.iter().any(|&off| may_set(home, off, entity, is_inactive))
            }
            Op::Emit { is_noticed: true, .. } | Op::Countdown(..) => is_new(),
            _ => false,
        }
    };
    let lost: Vec<Pc> = code_of(dropped).into_iter().filter(may_matter).take(MAX_LOSSES).collect();
    let is_rival = |&pc: &Pc| matches!(home.code[pc].op, Op::Set { entity, .. } if lost.iter().any(|&own| may_set(home, own, entity, |_| true)));
    done.iter().copied().filter(is_rival).chain(lost.iter().copied()).collect()
}

/// The code of the busy run.
fn body(home: &Home, rule: RuleId, busy: &Command) -> std::ops::Range<Pc> {
    let callee = home[busy.handler].code.clone().find_map(|pc| match home.code[pc].op {
        Op::Call { rule: called, entry, next, .. } if called == rule && (entry..next).contains(&busy.pc) => {
            Some(entry..next)
        }
        _ => None,
    });
    callee.unwrap_or(home[busy.handler].code.clone())
}

pub fn see(
    question: &Question,
    rule: RuleId,
    slice: &Slice,
    memory: &mut MonitorState,
    state: &mut State,
    trace_event: &TraceEvent,
) -> Option<Fault> {
    let home = slice.home;
    let (run, lost, before) = match *trace_event {
        TraceEvent::Dropped { run, busy } => {
            let (run, busy) = (state.run(run)?, state.run(busy)?);
            if run.rule == rule && !busy.is_dropped_run && !state.runs.iter().any(|other| other.is_dropped_run) {
                let is_order = |handler: HandlerId| matches!(home.cause(handler), TriggerKind::Signal(..));
                let is_brief = state
                    .timers
                    .iter()
                    .any(|timer| timer.kind == kripke_home::TimerKind::Wake(busy.id) && timer.duration <= AN_INSTANT);
                let is_hurried = is_brief
                    && run.causal_chain.is_empty()
                    && is_order(run.handler)
                    && is_order(busy.handler)
                    && home.cause(run.handler) != home.cause(busy.handler);
                // The busy run may be waiting for that very event.
                let is_awaited = matches!(&home.code[busy.pc].op, Op::Wait(wait) if wait.triggers.iter().any(|&own| matches!(home[own].cause, TriggerKind::Signal(..)) && home[own].cause == *home.cause(run.handler)));
                let is_asked = [run.handler, busy.handler] == question.pair && !is_hurried && !is_awaited;
                let is_long = |timer: &kripke_home::Timer| {
                    timer.kind == kripke_home::TimerKind::Wake(busy.id) && timer.duration >= 10 * SECOND
                };
                memory.commands = Vec::from_iter(is_asked.then(|| mention(busy.handler, busy.pc)));
                memory.flags = if matches!(home.code[busy.pc].op, Op::Delay(_)) && state.timers.iter().any(is_long) {
                    IS_COUNTING_DOWN
                } else {
                    0
                };
            }
            return None;
        }
        TraceEvent::Rested
            if !state.runs.iter().any(|run| run.is_dropped_run || run.rule == rule && memory.commands.len() > 1) =>
        {
            *memory = MonitorState::default();
            return None;
        }
        // The busy run has the last word, which the lost command would have had.
        TraceEvent::Commanded { run, command, .. }
            if let [busy, lost] = &memory.commands[..]
                && !state.run(run)?.is_dropped_run =>
        {
            let is_overruled = command.handler == busy.handler
                && command.entity == lost.entity
                && are_opposed(&command.value, &lost.value);
            return is_overruled.then(|| vec![lost.clone(), busy.clone()]);
        }
        TraceEvent::Commanded { run, command, before } => (run, command.clone(), Some(before)),
        TraceEvent::Acted { run, pc } => (run, mention(state.run(run)?.handler, pc), None),
        _ => return None,
    };
    let busy = memory.commands.first().filter(|_| state.run(run).is_some_and(|run| run.is_dropped_run))?;
    let (op, mut body, ahead) = (&home.code[lost.pc].op, body(home, rule, busy), home.after(busy.pc));
    let is_same_step = |pc: Pc| home.code[pc].span == home.code[lost.pc].span;
    let is_cooling_down =
        !ahead.iter().any(|&pc| body.contains(&pc) && home.code[pc].op.acts()) && home.code[busy.pc].op.waits();
    let matters = match (op, lost.entity) {
        (Op::Set { assignment: AssignmentKind::Plain | AssignmentKind::Scene { .. }, value, .. }, Some(entity)) => {
            let is_sensed = matches!(home.cause(lost.handler), TriggerKind::Change { entity, .. } if home[*entity].has_finite_domain && matches!(home[*entity].kind, Kind::Sensor | Kind::Derived(_)));
            let would_prolong = memory.flags == IS_COUNTING_DOWN
                && is_sensed
                && state.run(run)?.timed == 0
                && !before.is_some_and(is_inactive)
                && is_active(&lost.value)
                && home[entity].kind == Kind::Device
                && ahead.iter().any(|&pc| may_set(home, pc, entity, is_inactive));
            let is_done_anyway =
                body.any(|pc| does_the_same(op, &home.code[pc].op) || value.constant().is_none() && is_same_step(pc));
            let is_news = before != Some(&lost.value)
                && lost.value.is_definite()
                && (home[entity].has_finite_domain || home[entity].kind == Kind::Device);
            let is_open = ahead.iter().any(|&pc| may_set(home, pc, entity, |value| are_opposed(value, &lost.value)));
            if is_open && !would_prolong && !is_done_anyway {
                memory.commands = vec![busy.clone(), lost];
                return None;
            }
            would_prolong || is_news && !is_done_anyway
        }
        (Op::Emit { is_noticed: true, key, .. }, _) => {
            let is_other_caller = home[lost.handler].rule != home[busy.handler].rule;
            !body.any(|pc| {
                does_the_same(op, &home.code[pc].op)
                    || is_same_step(pc) && !is_other_caller && (is_cooling_down || key.is_none())
            })
        }
        (Op::Countdown(..), _) => !body.any(|pc| does_the_same(op, &home.code[pc].op)),
        _ => false,
    };
    matters.then(|| vec![lost, busy.clone()])
}
