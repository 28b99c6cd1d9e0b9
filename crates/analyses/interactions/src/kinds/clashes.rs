//! Two rules that act on one event: with opposite commands, with the same one twice, or one undoing the other.

use kripke_home::{
    AssignmentKind, Command, DependencyIndex, EntityId, HandlerId, Kind, Op, Slice, State, TimerKind, TraceEvent,
};
use rustc_hash::FxHashMap;

use super::{Fault, MonitorState, Question, Suspicion, mention};
use crate::relations::{are_opposed, commands, does_the_same, is_automation, share_event};

/// One of the two commands was fired by the other's change of the entity.
const IS_REACTION: u8 = 1;

fn is_relative(op: &Op) -> bool {
    matches!(op, Op::Set { assignment: AssignmentKind::Relative, .. })
}

pub fn suspect(
    dependencies: &DependencyIndex,
    entity: EntityId,
    fired: &[Vec<HandlerId>],
    questions: &mut Vec<Question>,
) {
    let home = dependencies.home;
    let writers: Vec<HandlerId> =
        dependencies.writers(entity).iter().copied().filter(|&handler| is_automation(home, handler)).collect();
    let sets: Vec<Vec<&Op>> = writers
        .iter()
        .map(|&handler| {
            commands(dependencies, handler, entity, |_| true).into_iter().map(|pc| &home.code[pc].op).collect()
        })
        .collect();
    // For each writer, the handlers that may fire it.
    let firers: Vec<Vec<HandlerId>> = writers
        .iter()
        .map(|&handler| {
            let inputs = home.with_inputs(home.cause(handler).watched().to_vec());
            let senders = if let kripke_home::TriggerKind::Signal(signal, _) = home.cause(handler) {
                dependencies.senders(*signal)
            } else {
                &[]
            };
            inputs
                .iter()
                .flat_map(|&input| dependencies.writers(input))
                .chain(senders)
                .copied()
                .filter(|firer| fired[firer.index()].contains(&handler))
                .collect()
        })
        .collect();
    // Text and numbers in helpers are records, which the last writer is meant to have.
    let has_sides = home[entity].kind == Kind::Device || home[entity].has_finite_domain || !home[entity].is_textual;
    for (i, &a) in writers.iter().enumerate() {
        for (j, &b) in writers.iter().enumerate().filter(|&(_, &b)| home[a].rule != home[b].rule) {
            let is_fired = firers[j].contains(&a);
            let link = match () {
                () if is_fired || i < j && share_event(home, a, b) => Some(a),
                () => firers[j]
                    .iter()
                    .copied()
                    .find(|&link| link != b && (share_event(home, a, link) || i < j && firers[i].contains(&link))),
            };
            let Some(link) = link else { continue };
            let mut ask = |suspicion| questions.push(Question::new(suspicion, [b, a], Some(entity), &[link]));
            let may_oppose = |x: &&Op, y: &&Op| match (x, y) {
                (Op::Set { value: x, .. }, Op::Set { value: y, .. }) => {
                    x.constant().zip(y.constant()).is_none_or(|(x, y)| are_opposed(x, y))
                }
                _ => false,
            };
            if sets[i].iter().any(|x| is_relative(x) && sets[j].iter().any(|y| does_the_same(x, y))) {
                ask(Suspicion::Duplicate);
            }
            if has_sides && sets[i].iter().any(|x| sets[j].iter().any(|y| may_oppose(x, y))) {
                ask(Suspicion::Conflict);
                // A helper that a rule resets after doing its work is a push button.
                let does_more = home[b].code.clone().any(|pc| {
                    home.code[pc].op.acts() && !matches!(home.code[pc].op, Op::Set { entity: own, .. } if own == entity)
                });
                if is_fired && !(home[entity].kind == Kind::Helper && does_more) {
                    ask(Suspicion::Revert);
                }
            }
        }
    }
}

pub fn suspect_messages(dependencies: &DependencyIndex, questions: &mut Vec<Question>) {
    let home = dependencies.home;
    let mut senders: FxHashMap<u64, Vec<HandlerId>> = FxHashMap::default();
    for handler in home.handler_ids() {
        for pc in home[handler].code.clone() {
            let Op::Emit { key: Some(key), is_noticed: true, .. } = home.code[pc].op else { continue };
            let earlier = senders.entry(key).or_default();
            if earlier.last() != Some(&handler) {
                let kin = earlier
                    .iter()
                    .filter(|&&other| home[other].rule != home[handler].rule && share_event(home, handler, other));
                questions.extend(kin.map(|&other| {
                    let sends = |&own: &usize| does_the_same(&home.code[own].op, &home.code[pc].op);
                    let targets = home[handler].code.clone().chain(home[other].code.clone()).filter(sends).collect();
                    Question { targets, ..Question::new(Suspicion::Duplicate, [handler, other], None, &[]) }
                }));
                earlier.push(handler);
            }
        }
    }
}

pub fn see(
    question: &Question,
    slice: &Slice,
    memory: &mut MonitorState,
    state: &mut State,
    trace_event: &TraceEvent,
) -> Option<Fault> {
    let home = slice.home;
    let is_party = |handler: HandlerId| question.is_of(home, 0, handler) || question.is_of(home, 1, handler);
    let (run, command) = match *trace_event {
        TraceEvent::Moved { continues: false, .. } => {
            *memory = MonitorState::default();
            return None;
        }
        TraceEvent::Rested => {
            if state.timers.iter().any(|timer| matches!(timer.kind, TimerKind::Report { is_brief: true, .. })) {
                return None;
            }
            let is_both_relative = memory.commands.iter().all(|command| is_relative(&home.code[command.pc].op));
            let fault = match (&question.suspicion, &memory.commands[..]) {
                (Suspicion::Conflict, [first, last])
                    if memory.flags == 0 && !is_both_relative && are_opposed(&first.value, &last.value) =>
                {
                    Some(vec![last.clone(), first.clone()])
                }
                _ => None,
            };
            if !state.timers.iter().any(|timer| timer.is_tied) {
                *memory = MonitorState::default();
            }
            return fault;
        }
        // A reaction that only repeats the present state takes no side.
        TraceEvent::Commanded { run, command, before }
            if *before == command.value
                && state.run(run)?.causal_chain.iter().any(|earlier| !is_party(earlier.handler)) =>
        {
            return None;
        }
        TraceEvent::Commanded { run, command, .. } if command.entity == question.entity => (run, command.clone()),
        TraceEvent::Acted { run, pc }
            if question.entity.is_none() && matches!(home.code[pc].op, Op::Emit { is_noticed: true, .. }) =>
        {
            (run, mention(state.run(run)?.handler, pc))
        }
        _ => return None,
    };
    if !is_party(command.handler) {
        return None;
    }
    let is_others =
        |earlier: &&Command| is_party(earlier.handler) && home[earlier.handler].rule != home[command.handler].rule;
    let causal_chain = &state.run(run)?.causal_chain;
    let cause = causal_chain.iter().rev().filter(is_others).find(|earlier| earlier.entity == command.entity);
    let op = &home.code[command.pc].op;
    let other = match question.suspicion {
        Suspicion::Revert => cause.filter(|cause| {
            question.is_of(home, 0, command.handler)
                && are_opposed(&cause.value, &command.value)
                && state.run(run).is_some_and(|run| run.timed == 0)
        }),
        Suspicion::Duplicate => memory.commands.iter().filter(is_others).find(|earlier| {
            (is_relative(op) || command.entity.is_none()) && does_the_same(op, &home.code[earlier.pc].op)
        }),
        _ => None,
    };
    if let Some(other) = other {
        return Some(vec![command.clone(), other.clone()]);
    }
    // A rule that hands over to another leaves it the choice among several settings.
    let is_handed_over = causal_chain.iter().any(|earlier| is_others(&earlier))
        && command.entity.is_some_and(|entity| home[entity].values.len() != 2 || !home[entity].has_finite_domain);
    memory.flags |= if cause.is_some() || is_handed_over { IS_REACTION } else { 0 };
    memory.commands.retain(|earlier| {
        home[earlier.handler].rule != home[command.handler].rule || command.entity.is_none() && earlier.pc != command.pc
    });
    memory.commands.push(command);
    None
}
