//! Joins the states of a chart that have the same transitions, and drops the transitions that are then written twice.
//! It works on the chart as written, so composites, forks and variables stay as they are.

use kripke_chart::{Chart, Kind, Label, State, StateId, Transition, TransitionId, Tree};
use kripke_model::Numbering;
use rustc_hash::FxHashMap;

use crate::Lettered;

pub struct Simplified {
    pub chart: Chart,
    /// The old states that became one, which has the name of the first. Those left alone are not here.
    pub joined: Vec<Vec<StateId>>,
    /// The old transitions that say what an earlier one does.
    pub dropped: Vec<TransitionId>,
}

/// The states that keep their identity: those with others inside, those that a guard asks about, and the ends of an
/// arrow with no label, of which nothing else is known.
fn fixed(chart: &Chart, tree: &Tree) -> Vec<bool> {
    let tests: Vec<String> =
        chart.labels.iter().map(Label::condition).filter(|guard| guard.to_lowercase().contains("in(")).collect();
    let is_fixed = |(id, state): (StateId, &State)| match state.kind {
        Kind::Plain => {
            let is_region = tree.kinds[tree.parents[id]] == Kind::Parallel;
            is_region || !tree.children[id].is_empty() || tests.iter().any(|guard| guard.contains(&state.name))
        }
        Kind::Fork | Kind::Join => !state.name.is_empty(),
        kind => kind != Kind::Choice,
    };
    let mut fixed: Vec<bool> = chart.states.iter().enumerate().map(is_fixed).collect();
    let is_blank: Vec<bool> =
        chart.labels.iter().map(|label| label.is_unconditional() && label.action.is_empty()).collect();
    for transition in chart.transitions.iter().filter(|transition| is_blank[transition.label]) {
        let ends = [transition.source, transition.target.unwrap_or(transition.source)];
        if ends.iter().all(|&end| chart.states[end].kind.is_lasting()) {
            ends.into_iter().for_each(|end| fixed[end] = true);
        }
    }
    fixed
}

/// The chart must not [run to completion](Chart::runs_to_completion), since there the order of transitions counts.
pub fn simplify(chart: &Chart) -> Simplified {
    let (tree, mut meanings, mut letters) = (Tree::of(chart), Numbering::default(), Numbering::default());
    let meaning =
        |label: &Label| meanings.number((label.input(), label.condition(), label.action.clone(), label.weight.clone()));
    let meanings: Vec<u32> = chart.labels.iter().map(meaning).collect();
    let mut repeats = FxHashMap::<_, usize>::default();
    let letter = |one: &Transition| {
        let source = &chart.states[one.source];
        let is_as_a_loop = source.kind == Kind::Plain
            && tree.children[one.source].is_empty()
            && source.entry.len() + source.exit.len() == 0;
        // Equal probabilities add up, so the second is no copy of the first.
        let repeat = chart
            .weighing
            .map(|_| *repeats.entry((one.source, meanings[one.label])).and_modify(|count| *count += 1).or_default());
        letters.number((
            meanings[one.label],
            repeat,
            one.target.is_none() && !is_as_a_loop,
            one.is_local,
            one.is_disabled,
        ))
    };
    let letters: Vec<u32> = chart.transitions.iter().map(letter).collect();
    let end = |id: TransitionId| chart.transitions[id].target.unwrap_or(chart.transitions[id].source);
    let arcs = |state: StateId| tree.leaving[state].iter().map(|&id| (letters[id], end(id) as u32)).collect();
    let (graph, fixed, mut looks) =
        (Lettered((0..chart.states.len()).map(arcs).collect()), fixed(chart, &tree), Numbering::default());
    let look = |(id, state): (StateId, &State)| {
        let identity = if fixed[id] {
            vec![id]
        } else {
            if state.kind == Kind::Join { chart.ends(id, true) } else { Default::default() }
        };
        looks.number((identity, tree.parents[id], state.kind, state.is_final, state.entry.clone(), state.exit.clone()))
    };
    let classes = graph.refine(chart.states.iter().enumerate().map(look).collect());

    let mut numbers = Numbering::default();
    let new_ids: Vec<StateId> = classes.iter().map(|&class| numbers.number(class) as usize).collect();
    let mut groups = vec![Vec::new(); numbers.items.len()];
    new_ids.iter().enumerate().for_each(|(old, &new)| groups[new].push(old));
    let state = |group: &Vec<StateId>| State {
        parent: new_ids[chart.states[group[0]].parent],
        ..chart.states[group[0]].clone()
    };
    let mut simple = Chart { states: groups.iter().map(state).collect(), transitions: Vec::new(), ..chart.clone() };
    let (mut places, mut dropped) = (FxHashMap::default(), Vec::new());
    for (id, &old) in chart.transitions.iter().enumerate() {
        let (source, next) = (new_ids[old.source], simple.transitions.len());
        match *places.entry((source, letters[id], new_ids[end(id)])).or_insert(next) {
            new if new == next => {
                simple.transitions.push(Transition { source, target: old.target.map(|target| new_ids[target]), ..old })
            }
            earlier => {
                dropped.extend((!old.is_implied).then_some(id));
                let (kept, lost) = (simple.label(earlier), &chart.labels[old.label]);
                if let Some(label) = (kept != lost).then(|| united(kept, lost)) {
                    simple.transitions[earlier].label = simple.add_label(label);
                }
            }
        }
    }
    groups.retain(|group| group.len() > 1 && !chart.states[group[0]].name.is_empty());
    Simplified { chart: simple, joined: groups, dropped }
}

/// The first label, with the kinds, requirements and notes of the second too.
fn united(kept: &Label, lost: &Label) -> Label {
    let both = |own: &str, other: &str| match (own, other) {
        (only, "") | ("", only) => only.to_owned(),
        _ if own.split(", ").any(|part| part == other) => own.to_owned(),
        _ => format!("{own}, {other}"),
    };
    let mut label = Label { requirement: both(&kept.requirement, &lost.requirement), ..kept.clone() };
    label.kinds.extend(lost.kinds.iter().filter(|kind| !kept.kinds.contains(kind)).cloned());
    for (heading, note) in &lost.notes {
        match label.notes.iter_mut().find(|(own, _)| own == heading) {
            Some((_, own)) => *own = both(own, note),
            None => label.notes.push((heading.clone(), note.clone())),
        }
    }
    label
}
