//! Suites that catch every wrong device with no more than a given number of states.

mod clone;
mod converging;
mod identifiers;
mod mealy;

use kripke_equivalence::Lettered;
use kripke_model::{Budget, Numbering, StateGraph, Stop};
use rayon::prelude::*;

use crate::{Method, Refusal, Test};
use clone::{Distances, Style};
use identifiers::{Identifiers, Taste, identifiers};
use mealy::{Mealy, Reaction, Word, longest, size};

/// A suite that would be longer is refused.
pub const MOST_STEPS: f64 = 3e8;
const MOST_CELLS: usize = 1 << 27;

/// How many of the clone's rivals, over all questions, may be followed by one attempt and by all together.
const MOST_RIVALS: usize = 1 << 26;
const RIVALS_TO_SPEND: usize = 1 << 20;
const MOST_ATTEMPTS: usize = 96;

/// For the attempts that run side by side.
const BYTES_PER_STEP: f64 = 48.0;

pub struct Complete {
    pub tests: Vec<Test>,
    /// Of the smallest machine that behaves the same.
    pub states: usize,
    /// Two states of the graph that no test can tell apart. Then the suite is not complete.
    pub alike: Option<(u32, u32)>,
}

/// For a deterministic graph with one start. `outputs` says what a test sees of each arc.
pub fn complete(
    graph: &StateGraph,
    outputs: &[u32],
    extra: usize,
    method: Method,
    budget: &Budget<'_>,
) -> Result<Complete, Refusal> {
    let (machine, members, inputs) = minimal(graph, outputs)?;
    let depth = machine.depths.iter().sum::<u32>() as f64 / machine.states as f64;
    let width = (0..machine.states as u32).map(|state| machine.moves(state).count()).sum::<usize>() as f64
        / machine.states as f64;
    let steps = machine.states as f64 * width.max(1.1).powi(extra as i32 + 1) * (depth + extra as f64 + 3.0);
    if steps > MOST_STEPS {
        return Err(Refusal::TooLong(steps));
    }
    budget.afford((steps * BYTES_PER_STEP) as usize)?;
    let effort = (40_000_000 / machine.states).min(400_000);
    let taste =
        |(halving, share): (f64, f64)| Taste { halving, repetition: share * (depth + extra as f64 + 2.0), effort };
    let tastes = [(1.0, 1.0), (0.5, 2.0), (2.0, 1.0), (1.0, 0.5), (0.5, 0.7), (2.0, 4.0)].map(taste);
    let tastes = &tastes[..if steps > 1e6 { 2 } else { tastes.len() }];
    let mut families = tastes
        .par_iter()
        .map(|&taste| identifiers(&machine, taste, budget))
        .collect::<Result<Vec<Identifiers>, Stop>>()?;
    families.sort_by_cached_key(|family| expected_cost(&machine, &family.words));
    let Identifiers { words: best, alike } = &families[0];
    let words = match method {
        Method::Wp => wp(&machine, best, extra),
        Method::Smallest => smallest(&machine, &families, extra, steps < 1e6, budget)?,
    };
    let arc = |state: &mut u32, &input: &u32| {
        let number =
            graph.states[*state as usize].arcs.clone().find(|&arc| graph.arcs[arc].input == inputs[input as usize])?;
        *state = graph.arcs[number].target;
        Some(number as u32)
    };
    let tests = longest(words)
        .into_par_iter()
        .map(|word| Test { start: 0, arcs: word.iter().scan(graph.starts[0].target, arc).collect() });
    Ok(Complete {
        tests: tests.collect(),
        states: machine.states,
        alike: alike.map(|(a, b)| (members[a as usize], members[b as usize])),
    })
}

/// With a state of the graph for each of its own, and the graph's number for each of its inputs.
fn minimal(graph: &StateGraph, outputs: &[u32]) -> Result<(Mealy, Vec<u32>, Vec<u32>), Refusal> {
    let (mut letters, mut inputs) = (Numbering::default(), Numbering::default());
    let mut lettered = |arc: usize| (letters.number((graph.arcs[arc].input, outputs[arc])), graph.arcs[arc].target);
    let classes = Lettered(graph.states.iter().map(|state| state.arcs.clone().map(&mut lettered).collect()).collect())
        .refine(vec![0; graph.states.len()]);
    graph.arcs.iter().for_each(|arc| _ = inputs.number(arc.input));
    let (width, mut numbers, mut members, mut table) =
        (inputs.items.len().max(1), Numbering::default(), vec![graph.starts[0].target], Vec::new());
    numbers.number(classes[members[0] as usize]);
    while let Some(&member) = members.get(table.len() / width) {
        if table.len() > MOST_CELLS {
            return Err(Refusal::TooLong((members.len() * width) as f64));
        }
        let first = table.len();
        table.resize(first + width, None);
        let mut arcs: Vec<(u32, usize)> =
            graph.states[member as usize].arcs.clone().map(|arc| (inputs.number(graph.arcs[arc].input), arc)).collect();
        arcs.sort_unstable();
        for (input, arc) in arcs {
            let target = numbers.number(classes[graph.arcs[arc].target as usize]);
            members.extend((target as usize == members.len()).then_some(graph.arcs[arc].target));
            table[first + input as usize] = Some(Reaction { output: outputs[arc], target });
        }
    }
    Ok((Mealy::new(width, table), members, inputs.items))
}

/// Of checking every transition's target from a reset.
fn expected_cost(machine: &Mealy, identifiers: &[Vec<Word>]) -> usize {
    let cost = |state: usize, target: u32| {
        identifiers[target as usize].iter().map(|word| word.len() + machine.depths[state] as usize + 2).sum::<usize>()
    };
    (0..machine.states).flat_map(|state| machine.moves(state as u32).map(move |(_, target)| cost(state, target))).sum()
}

/// Every shortest way, then each word of these lengths, then each of the endings for where that leads.
fn probes<'a>(
    machine: &Mealy,
    lengths: std::ops::RangeInclusive<usize>,
    endings: impl Fn(u32) -> &'a [Word],
) -> Vec<Word> {
    let mut words = Vec::new();
    for state in 0..machine.states as u32 {
        let way = machine.way_to(state);
        for (middle, end) in lengths.clone().flat_map(|length| machine.words(state, length)) {
            words.extend(endings(end).iter().map(|ending| [&way[..], &middle, ending].concat()));
        }
    }
    longest(words)
}

/// The method of Fujiwara and others: all the identifiers up to the last step, and there only the state's own.
fn wp(machine: &Mealy, identifiers: &[Vec<Word>], extra: usize) -> Vec<Word> {
    let all = longest(identifiers.concat());
    let taken = |mut state: u32, word: &Word| {
        word.iter()
            .copied()
            .take_while(|&input| machine.react(state, input).inspect(|next| state = next.target).is_some())
            .collect()
    };
    let everything: Vec<Vec<Word>> =
        (0..machine.states as u32).map(|state| all.iter().map(|word| taken(state, word)).collect()).collect();
    [
        probes(machine, 0..=extra, |state| &everything[state as usize]),
        probes(machine, extra + 1..=extra + 1, |state| &identifiers[state as usize]),
    ]
    .concat()
}

/// No method wins everywhere, so a machine gets as many attempts as its size allows. The clock has no say in that.
fn smallest(
    machine: &Mealy,
    families: &[Identifiers],
    extra: usize,
    is_small: bool,
    budget: &Budget<'_>,
) -> Result<Vec<Word>, Stop> {
    let families = &families[..if is_small { families.len() } else { 1 }];
    let groundwork: Vec<Vec<Word>> =
        families.iter().map(|family| probes(machine, 0..=extra, |state| &family.words[state as usize])).collect();
    let rivals = (machine.states * machine.inputs).saturating_pow(2);
    let attempts = if extra == 1 && rivals <= MOST_RIVALS && families[0].alike.is_none() {
        (RIVALS_TO_SPEND / rivals).clamp(1, MOST_ATTEMPTS)
    } else {
        0
    };
    let distances = (attempts > 0).then(|| Distances::of(machine));
    let attempt = |number: usize| match number.checked_sub(families.len()).zip(distances.as_ref()) {
        None => converging::suite(machine, &families[number].words, groundwork[number].clone(), extra, budget),
        Some((number, distances)) => {
            let (family, style) = (number / 4 % families.len().min(3), Style::numbered(number, rivals));
            clone::suite(machine, &families[family].words, distances, &groundwork[family], style, budget)
        }
    };
    let suites =
        (0..families.len() + attempts).into_par_iter().with_max_len(1).map(|number| attempt(number).map(longest));
    suites.try_reduce_with(|a, b| Ok(if size(&b) < size(&a) { b } else { a })).expect("there is an attempt")
}
