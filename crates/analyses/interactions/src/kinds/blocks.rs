//! Condition blocks: of two rules that one event starts, the quicker makes the other's condition false.

use kripke_home::{Command, DependencyIndex, Kind, Move, Op, Slice, State, TraceEvent};

use super::{Fault, MonitorState, Question, Suspicion, mention};
use crate::relations::{does_the_same, is_automation, share_event};

/// What the last outside event has started.
const BLOCKED: u8 = 1;
const BLOCKER: u8 = 2;

pub fn suspect(dependencies: &DependencyIndex, questions: &mut Vec<Question>) {
    let home = dependencies.home;
    for blocked in home.handler_ids().filter(|&handler| is_automation(home, handler)) {
        let mut gated = Vec::new();
        for pc in home[blocked].code.clone() {
            if let Op::Gate { test, .. } | Op::Branch { test, .. } = &home.code[pc].op {
                gated.extend(test.entities().into_iter().map(|entity| (entity, pc)));
            }
        }
        gated.sort();
        for tests in gated.chunk_by(|a, b| a.0 == b.0) {
            let entity = tests[0].0;
            // A rule asks whether a script is running so as to keep out of its way.
            if home[entity].is_externally_controlled && home[entity].kind != Kind::Helper
                || matches!(home[entity].kind, Kind::Running(_))
            {
                continue;
            }
            for &blocker in dependencies.writers(entity) {
                if home[blocker].rule != home[blocked].rule
                    && is_automation(home, blocker)
                    && share_event(home, blocker, blocked)
                {
                    let targets = tests.iter().map(|(_, pc)| *pc).collect();
                    questions.push(Question {
                        targets,
                        ..Question::new(Suspicion::Block, [blocker, blocked], Some(entity), &[])
                    });
                }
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
    let (home, entity, [blocker, blocked]) = (slice.home, question.entity?, question.pair);
    let side = |handler| {
        if handler == blocked {
            BLOCKED
        } else if handler == blocker {
            BLOCKER
        } else {
            0
        }
    };
    match *trace_event {
        TraceEvent::Moved { what, .. } if !matches!(what, Move::Expire(timer) if state.timers[*timer].kind != kripke_home::TimerKind::Phase) => {
            *memory = MonitorState::default()
        }
        TraceEvent::Holding(handler, _) => memory.flags |= side(handler),
        TraceEvent::Triggered(run) if state.run(run)?.timed == 0 => memory.flags |= side(state.run(run)?.handler),
        // The second of the commands holds the value from before.
        TraceEvent::Commanded { command, before, .. }
            if command.handler == blocker
                && command.entity == Some(entity)
                && memory.commands.is_empty()
                && *before != command.value =>
        {
            memory.commands = vec![command.clone(), Command { value: before.clone(), ..command.clone() }];
        }
        TraceEvent::Tested { run, pc, passed: false }
            if memory.flags == BLOCKED | BLOCKER && state.run(run)?.handler == blocked =>
        {
            let ([command, before], Op::Gate { test, otherwise } | Op::Branch { test, otherwise, .. }) =
                (&memory.commands[..], &home.code[pc].op)
            else {
                return None;
            };
            // A choice that has another way to go is not blocked.
            let has_other_way = matches!(home.code[pc].op, Op::Branch { end, .. } if end > *otherwise);
            let mut earlier = state.clone();
            earlier.set(entity, before.value.clone());
            let is_lost = |lost: usize| {
                let op = &home.code[lost].op;
                op.acts()
                    && !matches!(op, Op::Set { entity: own, .. } if *own == entity)
                    && !home[blocker].code.clone().any(|done| does_the_same(op, &home.code[done].op))
            };
            let is_blocked = !has_other_way
                && slice.evaluate(&earlier, test).is_true()
                && !slice.evaluate(state, test).is_true()
                && (pc..*otherwise).any(is_lost);
            return is_blocked.then(|| vec![command.clone(), mention(blocked, pc)]);
        }
        _ => {}
    }
    None
}
