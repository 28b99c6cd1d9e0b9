//! A one-to-one mapping between the states of two graphs that keeps every arc.

use kripke_model::{Budget, Numbering, Stop};

use crate::Lettered;

/// For each state of `left` that its last state reaches, the state of `right`. The two last states match each other.
pub fn one_to_one(left: &Lettered, right: &Lettered, budget: &Budget<'_>) -> Result<Option<Vec<(u32, u32)>>, Stop> {
    let [left, right] = [left, right].map(reached);
    let size = left.0.len();
    if size != right.0.len() {
        return Ok(None);
    }
    // Arcs count in both directions, so that states with one future and different pasts are told apart.
    let mut both = Lettered(vec![Vec::new(); 2 * size]);
    for (offset, (_, graph)) in [(0, &left), (size as u32, &right)] {
        for (source, &(letter, target)) in
            (offset..).zip(&graph.0).flat_map(|(source, arcs)| arcs.iter().map(move |arc| (source, arc)))
        {
            both.0[source as usize].push((2 * letter, target + offset));
            both.0[(target + offset) as usize].push((2 * letter + 1, source));
        }
    }
    // Where refinement leaves a choice, the left state is tried with each right one in turn.
    let mut attempt: Option<Vec<u32>> = Some((0..2 * size).map(|state| u32::from(state % size == 0)).collect());
    let mut choices: Vec<(Vec<u32>, usize, Vec<usize>)> = Vec::new();
    loop {
        budget.check()?;
        if let Some(classes) = attempt.take().map(|classes| both.refine(classes)) {
            let mut members = vec![[Vec::new(), Vec::new()]; classes.iter().max().map_or(0, |&last| last as usize + 1)];
            classes.iter().enumerate().for_each(|(state, &class)| members[class as usize][state / size].push(state));
            members.retain(|[ours, theirs]| !ours.is_empty() || !theirs.is_empty());
            if members.iter().all(|[ours, theirs]| ours.len() == theirs.len()) {
                let Some([ours, theirs]) = members.iter().find(|[ours, _]| ours.len() > 1) else {
                    let pairs = members.iter().filter(|[ours, _]| ours[0] > 0);
                    return Ok(Some(
                        pairs.map(|[ours, theirs]| (left.0[ours[0]], right.0[theirs[0] - size])).collect(),
                    ));
                };
                choices.push((classes, ours[0], theirs.iter().rev().copied().collect()));
            }
        }
        while choices.pop_if(|(_, _, untried)| untried.is_empty()).is_some() {}
        let Some((classes, ours, untried)) = choices.last_mut() else { return Ok(None) };
        let (mut classes, fresh) = (classes.clone(), classes.iter().max().map_or(0, |last| last + 1));
        [*ours].into_iter().chain(untried.pop()).for_each(|state| classes[state] = fresh);
        attempt = Some(classes);
    }
}

/// The states that the last one reaches, itself first, and the graph over their places in that list.
fn reached(graph: &Lettered) -> (Vec<u32>, Lettered) {
    let (mut states, mut arcs) = (Numbering::default(), Vec::new());
    states.number(graph.0.len() as u32 - 1);
    while let Some(&state) = states.items.get(arcs.len()) {
        arcs.push(graph.0[state as usize].iter().map(|&(letter, target)| (letter, states.number(target))).collect());
    }
    (states.items, Lettered(arcs))
}
