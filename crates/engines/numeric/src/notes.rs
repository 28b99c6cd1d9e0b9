//! What the language lets pass, but the user may not have meant.

use kripke_model::{Dynamics, Finding, Severity};

use crate::space::Space;

pub fn of(space: &Space<'_>) -> Vec<Finding> {
    let such = |states: usize, first: usize| {
        let values: Vec<String> =
            space.values(first).iter().map(|change| format!("{}={}", change.name, change.value)).collect();
        if states == 1 {
            format!("the state {}", values.join(" "))
        } else {
            format!("{states} states, such as {}", values.join(" "))
        }
    };
    let (deadlocks, mut notes) = (space.deadlocks(), Vec::new());
    if let Some(first) = deadlocks.minimum() {
        let message =
            format!("no command is enabled in {}; a run stays there for ever", such(deadlocks.count_ones(..), first));
        notes.push(Finding::new("deadlock", Severity::Note, Vec::new(), message));
    }
    // A module's commands are listed together, and so are the moves that begin with them.
    let overlap = |state: usize| {
        space.moves(state).skip(1).find(|&number| {
            space.command(number).map(|first| first.0) == space.command(number - 1).map(|first| first.0)
        })
    };
    let mut overlaps = (0..space.count())
        .filter(|_| space.chance.dynamics == Dynamics::DiscreteChain)
        .filter_map(|state| Some((state, overlap(state)?)));
    if let Some((first, number)) = overlaps.next() {
        let message = format!(
            "a module has several commands enabled in {}; they are equally likely",
            such(1 + overlaps.count(), first)
        );
        notes.push(Finding {
            span: space.command(number).map(|(_, edge)| edge.origin.span),
            ..Finding::new("overlap", Severity::Note, Vec::new(), message)
        });
    }
    notes
}
