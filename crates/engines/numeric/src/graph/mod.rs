//! States, their choices, and each choice's edges, in flat arrays. A chain has one choice in each state.

mod components;
mod paths;
mod reach;

use std::ops::Range;
use std::sync::OnceLock;

use kripke_jit::WeightId;

/// Of states, or of choices.
pub type Set = fixedbitset::FixedBitSet;

pub fn complement(set: &Set) -> Set {
    let mut others = set.clone();
    others.toggle_range(..);
    others
}

pub fn without(set: &Set, removed: &Set) -> Set {
    let mut rest = set.clone();
    rest.difference_with(removed);
    rest
}

pub fn set_of(size: usize, members: impl IntoIterator<Item = usize>) -> Set {
    let mut set = Set::with_capacity(size);
    set.extend(members);
    set
}

pub struct Graph {
    starts: Vec<u32>,
    edge_starts: Vec<u32>,
    pub targets: Vec<u32>,
    /// Empty where the numbers themselves are kept beside the graph.
    pub weights: Vec<WeightId>,
    reverse: OnceLock<Reverse>,
}

struct Reverse {
    /// By state, where the choices that lead to it begin.
    starts: Vec<u32>,
    choices: Vec<u32>,
    owners: Vec<u32>,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new(vec![0], vec![0], Vec::new(), Vec::new())
    }
}

impl Graph {
    pub fn new(starts: Vec<u32>, edge_starts: Vec<u32>, targets: Vec<u32>, weights: Vec<WeightId>) -> Self {
        Self { starts, edge_starts, targets, weights, reverse: OnceLock::new() }
    }

    /// Makes a choice of the edges that were added since the last.
    pub fn end_choice(&mut self) {
        self.edge_starts.push(self.targets.len() as u32);
    }

    pub fn add_choice(&mut self, targets: impl IntoIterator<Item = u32>, weights: &[WeightId]) {
        self.targets.extend(targets);
        self.weights.extend_from_slice(weights);
        self.end_choice();
    }

    pub fn add_sure_choice(&mut self, target: u32) {
        self.add_choice([target], &[kripke_jit::ONE]);
    }

    pub fn end_state(&mut self) {
        self.starts.push(self.choice_count() as u32);
    }

    pub fn state_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn choice_count(&self) -> usize {
        self.edge_starts.len() - 1
    }

    pub fn has_decisions(&self) -> bool {
        self.choice_count() > self.state_count()
    }

    pub fn bytes(&self) -> usize {
        4 * (self.starts.len() + self.edge_starts.len() + self.targets.len() + self.weights.len())
    }

    #[inline]
    pub fn choices(&self, state: usize) -> Range<usize> {
        self.starts[state] as usize..self.starts[state + 1] as usize
    }

    #[inline]
    pub fn edges(&self, choice: usize) -> Range<usize> {
        self.edge_starts[choice] as usize..self.edge_starts[choice + 1] as usize
    }

    #[inline]
    pub fn successors(&self, choice: usize) -> impl Iterator<Item = usize> + Clone {
        self.targets[self.edges(choice)].iter().map(|&target| target as usize)
    }

    /// The successors, each with its weight in `table`.
    #[inline]
    pub fn weighted<'a, S>(&'a self, choice: usize, table: &'a [S]) -> impl Iterator<Item = (usize, &'a S)> + Clone {
        self.successors(choice).zip(self.weights[self.edges(choice)].iter().map(|&weight| &table[weight as usize]))
    }

    /// The most edges that a choice has.
    pub fn width(&self) -> usize {
        self.edge_starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize).max().unwrap_or(0)
    }

    pub fn all_states(&self) -> Set {
        complement(&Set::with_capacity(self.state_count()))
    }

    pub fn all_choices(&self) -> Set {
        complement(&Set::with_capacity(self.choice_count()))
    }

    pub fn states_where(&self, test: impl Fn(usize) -> bool) -> Set {
        set_of(self.state_count(), (0..self.state_count()).filter(|&state| test(state)))
    }

    pub fn choices_where(&self, test: impl Fn(usize) -> bool) -> Set {
        set_of(self.choice_count(), (0..self.choice_count()).filter(|&choice| test(choice)))
    }

    /// The states that have one of these choices.
    pub fn owners(&self, choices: &Set) -> Set {
        self.states_where(|state| self.choices(state).any(|choice| choices[choice]))
    }

    /// The chain that is left when each state takes this choice.
    pub fn under(&self, policy: &[u32]) -> Self {
        let mut chain = Self::default();
        for edges in policy.iter().map(|&choice| self.edges(choice as usize)) {
            chain.add_choice(self.targets[edges.clone()].iter().copied(), self.weights.get(edges).unwrap_or_default());
            chain.end_state();
        }
        chain
    }

    fn reverse(&self) -> &Reverse {
        self.reverse.get_or_init(|| {
            let mut starts = vec![0u32; self.state_count() + 1];
            self.targets.iter().for_each(|&target| starts[target as usize] += 1);
            (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
            let (mut choices, mut owners) = (vec![0; self.targets.len()], vec![0; self.choice_count()]);
            for state in (0..self.state_count()).rev() {
                for choice in self.choices(state).rev() {
                    owners[choice] = state as u32;
                    for target in self.successors(choice) {
                        starts[target] -= 1;
                        choices[starts[target] as usize] = choice as u32;
                    }
                }
            }
            Reverse { starts, choices, owners }
        })
    }
}
