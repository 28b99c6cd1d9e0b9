//! Whether two machines allow the same sequences of inputs and outputs.

use kripke_model::{Arc, Budget, Numbering, StateGraph, Stop, Vertex};
use rustc_hash::FxHashMap;

use crate::Lettered;
use crate::matching::one_to_one;

/// Stand for an input where there is none.
const START: &str = "(start)";
const END: &str = "(end)";
/// Roughly what a pair of sets of states takes.
const PAIR_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The same, but for the names of the states.
    OneToOne,
    Equivalent,
    /// The design does nothing that the requirement does not allow, but it does less.
    Refines,
    Differs,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub relation: Relation,
    /// Each state of the requirement with each state of the design that some run is in at the same time.
    pub mapping: Vec<(u32, u32)>,
    /// A shortest run whose last step tells them apart.
    pub difference: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub input: String,
    /// The requirement's, then the design's.
    pub reactions: [Reaction; 2],
}

#[derive(Clone, Debug)]
pub struct Reaction {
    /// The states that it may be in.
    pub states: Vec<u32>,
    /// Each output that it may give, with where that leads. None if it does not take the input.
    pub outcomes: Vec<(String, u32)>,
}

/// The two graphs over one alphabet. Each has a last state more, from which its starts lead.
struct Pairing {
    sides: [Lettered; 2],
    /// Each is the numbers of two texts: an input and an output.
    letters: Numbering<(u32, u32)>,
    texts: Numbering<String>,
}

/// A state's name, spelt the same in a chart and in its flat form.
fn unnumbered(state: &Vertex) -> String {
    let name = state.to_string().replace(" & ", " + ");
    name.rsplit_once(" #")
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(&*name, |(name, _)| name)
        .to_owned()
}

impl Pairing {
    /// With `by_target`, an arrow with no label goes by the name of its target, since nothing else tells it from others.
    fn of(graphs: [&StateGraph; 2], by_target: bool) -> Self {
        let (mut letters, mut texts) = (Numbering::default(), Numbering::default());
        let [blank, start, end] = ["", START, END].map(|text| texts.number(text.to_owned()));
        let ends_count = graphs.iter().all(|graph| graph.states.iter().any(|state| state.is_final));
        let sides = graphs.map(|graph| {
            let inputs: Vec<u32> = graph.inputs.iter().map(|input| texts.number(input.to_string())).collect();
            let outputs: Vec<u32> =
                graph.outputs.iter().map(|output| texts.number(output.trim_end_matches(';').to_owned())).collect();
            // However it gets there, a run that is over is over.
            let is_end = |state: &Vertex| state.name == "[*]" && state.arcs.is_empty();
            let the_end = graph.states.iter().position(is_end).unwrap_or(0) as u32;
            let mut lettered = |source: u32, arc: &Arc, is_start: bool| {
                let (target, output) = (&graph.states[arc.target as usize], outputs[arc.output as usize]);
                let next = if is_end(target) { the_end } else { arc.target };
                let (input, target) = match inputs[arc.input as usize] {
                    _ if is_start => (start, next),
                    input if input != blank || output != blank => (input, next),
                    // A bare arrow to `[*]` says the same as a mark that the state is final.
                    _ if is_end(target) => (end, source),
                    _ if by_target => (texts.number(format!("(to {})", unnumbered(target))), arc.target),
                    _ => (blank, arc.target),
                };
                (letters.number((input, output)), target)
            };
            let mut of = |state: u32, arcs: &[Arc], is_start: bool| {
                arcs.iter().map(|arc| lettered(state, arc, is_start)).collect()
            };
            let mut all: Vec<Vec<(u32, u32)>> =
                (0..graph.states.len() as u32).map(|state| of(state, graph.arcs_from(state), false)).collect();
            all.push(of(0, &graph.starts, true));
            let may_end = letters.number((end, blank));
            for (state, arcs) in (0..).zip(&mut all) {
                arcs.extend(
                    graph.states.get(state as usize).filter(|vertex| vertex.is_final).map(|_| (may_end, state)),
                );
                arcs.retain(|&(letter, _)| ends_count || letter != may_end);
                arcs.sort_unstable();
                arcs.dedup();
            }
            Lettered(all)
        });
        Self { sides, letters, texts }
    }

    /// Each letter that one of the states has, with all its targets.
    fn moves(&self, side: usize, states: &[u32]) -> Vec<(u32, Vec<u32>)> {
        let mut arcs: Vec<(u32, u32)> =
            states.iter().flat_map(|&state| &self.sides[side].0[state as usize]).copied().collect();
        arcs.sort_unstable();
        arcs.dedup();
        arcs.chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|&(_, target)| target).collect()))
            .collect()
    }

    /// The step with this letter. The last step shows every output for its input.
    fn step(&self, pair: &[Vec<u32>; 2], letter: u32, is_last: bool) -> Step {
        let (input, text) =
            (self.letters.items[letter as usize].0, |number: u32| self.texts.items[number as usize].clone());
        let reaction = |side: usize| {
            let is_shown = |own: u32| own == letter || is_last && self.letters.items[own as usize].0 == input;
            let moves = self.moves(side, &pair[side]).into_iter().filter(|&(own, _)| is_shown(own));
            let outcomes = moves.flat_map(|(own, targets)| {
                targets.into_iter().map(move |target| (text(self.letters.items[own as usize].1), target))
            });
            let states = pair[side].iter().copied().filter(|&state| state as usize + 1 < self.sides[side].0.len());
            Reaction { states: states.collect(), outcomes: outcomes.collect() }
        };
        Step { input: text(input), reactions: [0, 1].map(reaction) }
    }
}

/// With `may_do_less`, what only the requirement can do is no difference.
pub fn compare(
    requirement: &StateGraph,
    design: &StateGraph,
    may_do_less: bool,
    budget: &Budget<'_>,
) -> Result<Comparison, Stop> {
    let [left, right] = Pairing::of([requirement, design], false).sides;
    if let Some(mut mapping) = one_to_one(&left, &right, budget)? {
        mapping.sort_unstable();
        return Ok(Comparison { relation: Relation::OneToOne, mapping, difference: Vec::new() });
    }
    drop((left, right));
    let pairing = Pairing::of([requirement, design], true);
    let (mut pairs, mut arrivals) = (Numbering::default(), vec![(0, 0)]);
    pairs.number([requirement, design].map(|graph| vec![graph.states.len() as u32]));
    let (mut relation, mut held) = (Relation::Equivalent, 0);
    for at in 0.. {
        let Some(pair) = pairs.items.get(at).cloned() else { break };
        budget.check()?;
        held += PAIR_BYTES + 8 * (pair[0].len() + pair[1].len());
        if held > budget.memory / 4 {
            return Err(Stop::OutOfMemory);
        }
        let mut allowed: FxHashMap<u32, Vec<u32>> = pairing.moves(0, &pair[0]).into_iter().collect();
        let mut excess = None;
        for (letter, targets) in pairing.moves(1, &pair[1]) {
            let Some(own) = allowed.remove(&letter) else {
                excess.get_or_insert(letter);
                continue;
            };
            if pairs.number([own, targets]) as usize == arrivals.len() {
                arrivals.push((at, letter));
            }
        }
        relation = if allowed.is_empty() { relation } else { Relation::Refines };
        if let Some(letter) = excess.or(allowed.into_keys().min().filter(|_| !may_do_less)) {
            let way = std::iter::successors(Some(arrivals[at]), |&(before, _)| Some(arrivals[before]))
                .take_while(|&(before, _)| before > 0);
            let mut difference: Vec<Step> =
                way.map(|(before, letter)| pairing.step(&pairs.items[before], letter, false)).collect();
            difference.reverse();
            difference.push(pairing.step(&pair, letter, true));
            return Ok(Comparison { relation: Relation::Differs, mapping: Vec::new(), difference });
        }
    }
    let together = pairs.items[1..]
        .iter()
        .flat_map(|[ours, theirs]| ours.iter().flat_map(move |&own| theirs.iter().map(move |&other| (own, other))));
    let mapping: std::collections::BTreeSet<(u32, u32)> = together.collect();
    Ok(Comparison { relation, mapping: mapping.into_iter().collect(), difference: Vec::new() })
}
