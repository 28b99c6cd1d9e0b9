//! The graph with a memory beside each state: of the time that has passed, or of what a formula still asks for.

use std::hash::Hash;

use kripke_logic::{Automaton, Formula, Transition};
use kripke_model::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::{Cells, Reach};
use crate::graph::{Graph, Set, set_of};
use crate::scalar::{Cell, Scalar};

/// Two memories that need no state beside them, and the product's states for them.
const WON: u32 = 0;
const LOST: u32 = 1;
const START: u32 = 2;

pub struct Product {
    pub graph: Graph,
    /// By choice: the one that it copies, or `u32::MAX`.
    pub origins: Vec<u32>,
    /// Of choices.
    pub accepting: Set,
    /// The original states from which it starts. They come first, after the two ends.
    wanted: Set,
}

/// Numbers things from [`START`], in the order in which they are first seen.
struct Numbering<T>(kripke_model::Numbering<T>);

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new(first: impl IntoIterator<Item = T>) -> Self {
        let mut numbering = Self(Default::default());
        first.into_iter().for_each(|item| _ = numbering.number(item));
        numbering
    }

    fn number(&mut self, item: T) -> u32 {
        START + self.0.number(item)
    }

    fn get(&self, number: u32) -> Option<&T> {
        self.0.items.get((number - START) as usize)
    }
}

/// A next memory, and whether the step to it accepts.
type Update = (u32, bool);

/// A state of the formula's automaton, and the acceptance set that it waits for.
type Track = (u32, u32);

impl Product {
    /// `update` lists the memories that may follow one when a state takes a choice.
    fn build(
        original: &Graph,
        wanted: &Set,
        budget: &Budget,
        mut update: impl FnMut(u32, usize, usize, &mut Vec<Update>) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let mut pairs = Numbering::new(wanted.ones().map(|state| (state as u32, START)));
        let (mut graph, mut origins, mut accepting, mut updates) =
            (Graph::default(), Vec::new(), Vec::new(), Vec::new());
        while let Some((state, memory)) = match graph.state_count() as u32 {
            end @ (WON | LOST) => Some((0, end)),
            number => pairs.get(number).copied(),
        } {
            if graph.state_count() % 1024 == 0 {
                budget.check()?;
                (2 * graph.bytes() + 64 * pairs.0.items.len() <= budget.memory && graph.targets.len() < 1 << 31)
                    .then_some(())
                    .ok_or(Stop::OutOfMemory)?;
            }
            for choice in original.choices(state as usize).take(if memory < START { 1 } else { usize::MAX }) {
                if memory < START {
                    updates.push((memory, memory == WON))
                } else {
                    update(memory, state as usize, choice, &mut updates)?
                }
                for (next, accepts) in updates.drain(..) {
                    if next < START {
                        graph.add_sure_choice(next);
                    } else {
                        let targets = original.successors(choice).map(|target| pairs.number((target as u32, next)));
                        graph.add_choice(targets, &original.weights[original.edges(choice)]);
                    }
                    accepting.extend(accepts.then_some(origins.len()));
                    origins.push(if next < START { u32::MAX } else { choice as u32 });
                }
            }
            graph.end_state();
        }
        Ok(Self { accepting: set_of(origins.len(), accepting), graph, origins, wanted: wanted.clone() })
    }

    /// It is won if the goal is met within so many of the choices that are ticks.
    pub fn with_deadline(
        reach: Reach<'_>,
        is_tick: impl Fn(usize) -> bool,
        ticks: u64,
        wanted: &Set,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let possible = reach.graph.possibly(reach.goal, reach.meanwhile, kripke_model::Optimum::Most);
        Self::build(reach.graph, wanted, budget, |memory, state, choice, updates| {
            let later = memory + u32::from(is_tick(choice));
            let is_lost = !possible[state] || u64::from(later - START) > ticks;
            updates.push((
                if reach.goal[state] {
                    WON
                } else if is_lost {
                    LOST
                } else {
                    later
                },
                false,
            ));
            Ok(())
        })
    }

    /// A memory reads the atoms of the state that it is with. `step` is asked once for each memory and letter.
    fn reading<M: Clone + Eq + Hash>(
        graph: &Graph,
        atoms: &[Set],
        start: M,
        wanted: &Set,
        budget: &Budget,
        mut step: impl FnMut(&M, &[u64], &mut Numbering<M>) -> Result<Vec<Update>, Stop>,
    ) -> Result<Self, Stop> {
        let (mut memories, mut known, mut key) = (
            Numbering::new([start]),
            FxHashMap::<Vec<u64>, Vec<Update>>::default(),
            vec![0; 1 + atoms.len().div_ceil(64)],
        );
        Self::build(graph, wanted, budget, |memory, state, _, updates| {
            key.fill(0);
            key[0] = memory.into();
            atoms
                .iter()
                .enumerate()
                .for_each(|(atom, states)| key[1 + atom / 64] |= u64::from(states[state]) << (atom % 64));
            if !known.contains_key(&key) {
                let present = memories.get(memory).expect("it was numbered").clone();
                known.insert(key.clone(), step(&present, &key[1..], &mut memories)?);
            }
            updates.extend(&known[&key]);
            Ok(())
        })
    }

    /// It is won at the first state that settles the formula.
    pub fn with_prefixes(
        graph: &Graph,
        formula: &Formula<usize>,
        atoms: &[Set],
        wanted: &Set,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut automaton = Automaton::new(formula);
        Self::reading(graph, atoms, vec![(Automaton::INITIAL, 0)], wanted, budget, |tracks, letter, memories| {
            let [all, _] = advanced(&mut automaton, tracks, letter)?;
            let end = end_of(&automaton, &all);
            Ok(vec![(end.unwrap_or_else(|| memories.number(all)), false)])
        })
    }

    /// A run can be accepted just if it satisfies the formula, and the memory need not foresee the run for that. It
    /// follows all tracks and those that have accepted since it last did, and may drop the others (the slim automata
    /// of Hahn, Perez, Schewe, Somenzi, Trivedi and Wojtczak).
    pub fn with_runs(
        graph: &Graph,
        formula: &Formula<usize>,
        atoms: &[Set],
        wanted: &Set,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut automaton = Automaton::new(formula);
        Self::reading(
            graph,
            atoms,
            (vec![(Automaton::INITIAL, 0)], Vec::new()),
            wanted,
            budget,
            |(tracks, accepted), letter, memories| {
                let ([all, fresh], [earlier, _]) =
                    (advanced(&mut automaton, tracks, letter)?, advanced(&mut automaton, accepted, letter)?);
                let accepted = sorted([fresh, earlier].concat());
                if let Some(end) = end_of(&automaton, &all) {
                    return Ok(vec![(end, false)]);
                }
                let waiting = (accepted != all).then(|| (memories.number((all, accepted.clone())), false));
                let afresh = (!accepted.is_empty()).then(|| (memories.number((accepted, Vec::new())), true));
                Ok(waiting.into_iter().chain(afresh).collect())
            },
        )
    }

    pub fn won(&self) -> Set {
        set_of(self.graph.state_count(), [WON as usize])
    }

    pub fn starts(&self) -> Set {
        set_of(self.graph.state_count(), (START as usize..).take(self.wanted.count_ones(..)))
    }

    /// The cells of the wanted states.
    pub fn projected<S: Scalar>(&self, cells: Cells<S>) -> Cells<S> {
        let mut projected = vec![Cell::ZERO; self.wanted.len()];
        self.wanted
            .ones()
            .zip(cells.into_iter().skip(START as usize))
            .for_each(|(state, cell)| projected[state] = cell);
        projected
    }

    /// The wanted states from which some run is accepted.
    pub fn accepted(&self) -> Set {
        let (graph, all) = (&self.graph, self.graph.all_states());
        let numbers = graph.components(all.ones(), &all, |_| true).numbers(graph.state_count());
        let recurs = |state: usize| {
            graph.choices(state).any(|choice| {
                self.accepting[choice] && graph.successors(choice).any(|target| numbers[target] == numbers[state])
            })
        };
        let possible = graph.possibly(&graph.states_where(recurs), &all, kripke_model::Optimum::Most);
        set_of(
            self.wanted.len(),
            self.wanted.ones().zip(START as usize..).filter(|&(_, start)| possible[start]).map(|(state, _)| state),
        )
    }
}

fn sorted(mut tracks: Vec<Track>) -> Vec<Track> {
    tracks.sort_unstable();
    tracks.dedup();
    tracks
}

/// Where the tracks lead, and where those lead that have just met their last acceptance set.
fn advanced(automaton: &mut Automaton, tracks: &[Track], letter: &[u64]) -> Result<[Vec<Track>; 2], Stop> {
    let (mut all, mut accepted) = (Vec::new(), Vec::new());
    for &(state, awaited) in tracks {
        for Transition { target, marks } in automaton.step(state, letter).map_err(|_| Stop::LargeFormula)? {
            let missed = (!marks >> awaited << awaited).trailing_zeros();
            all.push((target, missed % 64));
            accepted.extend((missed == 64).then_some((target, 0)));
        }
    }
    Ok([all, accepted].map(sorted))
}

fn end_of(automaton: &Automaton, tracks: &[Track]) -> Option<u32> {
    let is_won = tracks.iter().any(|&(state, _)| automaton.accepts_everything(state));
    is_won.then_some(WON).or(tracks.is_empty().then_some(LOST))
}
