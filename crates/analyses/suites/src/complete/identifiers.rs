//! For each state, a few words that tell it from all the others. They are harmonised: any two states share the
//! beginning of a word to which they answer differently.
//!
//! One experiment splits the states by their answers and goes on with each part. States that it has led to the same
//! place need another word, which costs a whole test, so it goes out of its way to keep them apart.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kripke_model::{Budget, Stop};
use rustc_hash::FxHashSet;

use super::mealy::{Mealy, Word, longest};

/// What a split is judged by, in steps.
#[derive(Clone, Copy)]
pub struct Taste {
    /// To halve the states that are left.
    pub halving: f64,
    /// For one more word.
    pub repetition: f64,
    /// How many states' reactions the search for one split may look at.
    pub effort: usize,
}

pub struct Identifiers {
    /// By state. There is at least one, though it may be empty.
    pub words: Vec<Vec<Word>>,
    /// Two states that no word tells apart, since each takes inputs that the other does not.
    pub alike: Option<(u32, u32)>,
}

pub fn identifiers(machine: &Mealy, taste: Taste, budget: &Budget<'_>) -> Result<Identifiers, Stop> {
    let all: Vec<u32> = (0..machine.states as u32).collect();
    let (mut found, mut open) =
        (Identifiers { words: vec![Vec::new(); all.len()], alike: None }, vec![(all.clone(), all, Word::new())]);
    while let Some((states, places, word)) = open.pop() {
        budget.check()?;
        if let Some(more) = split(machine, &places, taste) {
            let (last, places) = (
                more[more.len() - 1],
                more[..more.len() - 1].iter().fold(places, |places, &input| after(machine, &places, input)),
            );
            let mut answers: Vec<_> = states
                .into_iter()
                .zip(places)
                .map(|(state, place)| (machine.react(place, last).expect("all take it"), state))
                .collect();
            answers.sort_by_key(|(reaction, _)| reaction.output);
            for part in answers.chunk_by(|a, b| a.0.output == b.0.output) {
                let (places, states) = part.iter().map(|&(reaction, state)| (reaction.target, state)).unzip();
                open.push((states, places, [&word[..], &more].concat()));
            }
            continue;
        }
        states.iter().for_each(|&state| found.words[state as usize].push(word.clone()));
        if states.len() > 1 && !word.is_empty() {
            open.push((states.clone(), states, Word::new()));
            continue;
        }
        for (a, b) in states.iter().flat_map(|&a| states.iter().filter(move |&&b| a < b).map(move |&b| (a, b))) {
            budget.check()?;
            match machine.separator(a, b) {
                Some(word) => [a, b].into_iter().for_each(|state| found.words[state as usize].push(word.clone())),
                None => found.alike = found.alike.or(Some((a, b))),
            }
        }
    }
    Ok(Identifiers { words: found.words.into_iter().map(longest).collect(), ..found })
}

fn after(machine: &Mealy, places: &[u32], input: u32) -> Vec<u32> {
    places.iter().map(|&place| machine.target(machine.transition(place, input))).collect()
}

/// What an input does to the places: whether it splits them, the cost of those that share a place afterwards, and the
/// cost of telling the parts' members apart. `None` if one does not take it.
fn judge(
    machine: &Mealy,
    places: &[u32],
    input: u32,
    taste: Taste,
    reactions: &mut Vec<(u32, u32)>,
) -> Option<(bool, f64, f64)> {
    reactions.clear();
    for &place in places {
        reactions.push(machine.react(place, input).map(|reaction| (reaction.output, reaction.target))?);
    }
    reactions.sort_unstable();
    let weight = |group: &[_]| group.len() as f64 * (group.len() as f64).log2();
    let merged = reactions
        .chunk_by(|a, b| a == b)
        .filter(|group| group.len() > 1)
        .map(|group| 0.7 * group.len() as f64 + 0.3 * weight(group));
    let parts = reactions.chunk_by(|a, b| a.0 == b.0).map(weight);
    Some((
        reactions[0].0 != reactions[reactions.len() - 1].0,
        taste.repetition * merged.sum::<f64>(),
        taste.halving * parts.sum::<f64>(),
    ))
}

/// A good word to whose last input, and to no earlier one, the places answer differently.
fn split(machine: &Mealy, places: &[u32], taste: Taste) -> Option<Word> {
    let other = *places.iter().find(|&&place| place != places[0])?;
    let (mut best, mut reactions, mut effort): ((f64, Option<Word>), _, _) = ((f64::INFINITY, None), Vec::new(), 0);
    let (mut queue, mut seen) = (BinaryHeap::from([Reverse((0, Word::new(), places.to_vec()))]), FxHashSet::default());
    // Costs are not negative, so their bits are in their order.
    while let Some(Reverse((_, word, here))) =
        queue.pop().filter(|Reverse((cost, ..))| f64::from_bits(*cost) < best.0 && effort <= taste.effort)
    {
        effort += here.len() * machine.inputs;
        let length = ((word.len() + 1) * here.len()) as f64;
        for input in 0..machine.inputs as u32 {
            match judge(machine, &here, input, taste, &mut reactions) {
                Some((true, merged, rest)) if length + merged + rest < best.0 => {
                    best = (length + merged + rest, Some([&word[..], &[input]].concat()))
                }
                Some((false, merged, _)) if reactions[0] != reactions[reactions.len() - 1] => {
                    let next: Vec<u32> = reactions.iter().map(|&(_, target)| target).collect();
                    if seen.insert(next.clone()) {
                        queue.push(Reverse((
                            (length + merged + here.len() as f64).to_bits(),
                            [&word[..], &[input]].concat(),
                            next,
                        )));
                    }
                }
                _ => {}
            }
        }
    }
    best.1.or_else(|| {
        let (mut word, mut here) = (machine.separator(places[0], other)?, places.to_vec());
        for (at, &input) in word.iter().enumerate() {
            if judge(machine, &here, input, taste, &mut reactions)?.0 {
                word.truncate(at + 1);
                return Some(word);
            }
            here = after(machine, &here, input);
        }
        None
    })
}
