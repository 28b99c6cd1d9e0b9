//! Loops: rules that keep firing each other with no outside event.

use kripke_home::{DependencyIndex, HandlerId, State, TraceEvent};

use super::{Fault, Question, Suspicion};
use crate::relations::is_automation;

const LONGEST_CYCLE: usize = 6;
/// The paths that are tried from one handler.
const MAX_PATHS: usize = 2000;

pub fn suspect(dependencies: &DependencyIndex, fired: &[Vec<HandlerId>], questions: &mut Vec<Question>) {
    for start in dependencies.home.handler_ids() {
        let (mut paths, mut done) = (vec![vec![start]], 0);
        while let Some(path) = paths.get(done).filter(|_| done < MAX_PATHS).cloned() {
            done += 1;
            let next = &fired[path[path.len() - 1].index()];
            if let Some(&first) = path
                .iter()
                .find(|&&handler| is_automation(dependencies.home, handler))
                .filter(|_| next.contains(&start))
            {
                questions.push(Question::new(Suspicion::Loop, [first; 2], None, &path));
            }
            let onward = next
                .iter()
                .filter(|&&handler| handler > start && path.len() < LONGEST_CYCLE && !path.contains(&handler));
            paths.extend(
                onward.map(|&handler| [&path[..], &[handler]].concat()).take(MAX_PATHS.saturating_sub(paths.len())),
            );
        }
    }
}

/// An action that has twice led to itself is taken to go on. The confirmation sees that it does.
pub fn see(question: &Question, state: &State, trace_event: &TraceEvent) -> Option<Fault> {
    let (run, pc, value) = match *trace_event {
        TraceEvent::Commanded { run, command, .. } => (run, command.pc, command.value.clone()),
        TraceEvent::Acted { run, pc } => (run, pc, kripke_home::Value::Missing),
        _ => return None,
    };
    let causal_chain = &state.run(run).filter(|run| question.handlers.contains(&run.handler))?.causal_chain;
    let mut rounds = causal_chain.iter().enumerate().filter(|(_, earlier)| earlier.pc == pc && earlier.value == value);
    rounds.nth(1).map(|(at, _)| causal_chain[at..].to_vec())
}
