//! A choice's worth as a constant plus a weighted sum of values.

use kripke_model::Optimum;

use crate::graph::Graph;
use crate::scalar::{Arithmetic, Scalar};

pub struct Matrix<S> {
    pub shape: Graph,
    /// By edge.
    pub probabilities: Vec<S>,
    /// By choice.
    pub constants: Vec<S>,
    pub optimum: Optimum,
}

#[inline]
pub fn is_better<S: PartialOrd>(optimum: Optimum, a: &S, b: &S) -> bool {
    if optimum == Optimum::Most { a > b } else { a < b }
}

impl<S: Scalar> Matrix<S> {
    pub fn new(optimum: Optimum) -> Self {
        Self { shape: Graph::default(), probabilities: Vec::new(), constants: Vec::new(), optimum }
    }

    /// For a chain with these rows: the matrix that moves a distribution one step on.
    pub fn transposed<'a, Row: Iterator<Item = (usize, &'a S)>>(size: usize, row: impl Fn(usize) -> Row) -> Self {
        let mut entries: Vec<(u32, u32, &S)> = (0..size)
            .flat_map(|state| row(state).map(move |(target, weight)| (target as u32, state as u32, weight)))
            .collect();
        entries.sort_unstable_by_key(|&(target, source, _)| (target, source));
        let (mut matrix, mut entries) = (Self::new(Optimum::Most), entries.into_iter().peekable());
        for state in 0..size as u32 {
            while let Some((_, source, weight)) = entries.next_if(|&(target, ..)| target == state) {
                matrix.add_edge(source, weight.clone());
            }
            matrix.end_choice(S::ZERO);
            matrix.shape.end_state();
        }
        matrix
    }

    pub fn size(&self) -> usize {
        self.shape.state_count()
    }

    pub fn add_edge(&mut self, target: u32, probability: S) {
        self.shape.targets.push(target);
        self.probabilities.push(probability);
    }

    pub fn end_choice(&mut self, constant: S) {
        self.shape.end_choice();
        self.constants.push(constant);
    }

    #[inline]
    pub fn row(&self, choice: usize) -> impl Iterator<Item = (usize, &S)> {
        self.shape.successors(choice).zip(&self.probabilities[self.shape.edges(choice)])
    }

    /// `start` plus the weighted sum.
    #[inline(always)]
    pub fn gather(&self, choice: usize, start: S, values: &[S]) -> S {
        self.row(choice).fold(start, |sum, (target, probability)| sum.plus(&probability.times(&values[target])))
    }

    #[inline(always)]
    pub fn worth(&self, choice: usize, values: &[S]) -> S {
        self.gather(choice, self.constants[choice].clone(), values)
    }

    /// The chain that is left when each state takes this choice.
    pub fn under(&self, policy: &[u32]) -> Self {
        let chosen = || policy.iter().map(|&choice| choice as usize);
        let probabilities =
            chosen().flat_map(|choice| &self.probabilities[self.shape.edges(choice)]).cloned().collect();
        let constants = chosen().map(|choice| self.constants[choice].clone()).collect();
        Self { shape: self.shape.under(policy), probabilities, constants, optimum: self.optimum }
    }
}

impl<S: Arithmetic> Matrix<S> {
    /// The worth of the state's best choice.
    #[inline(always)]
    pub fn best(&self, state: usize, values: &[S]) -> S {
        let choices = self.shape.choices(state);
        let first = self.worth(choices.start, values);
        choices
            .skip(1)
            .map(|choice| self.worth(choice, values))
            .fold(first, |best, worth| if is_better(self.optimum, &worth, &best) { worth } else { best })
    }

    /// Moves each state to a choice that is strictly better, if it has one. Gives the number of those that moved.
    pub fn improve(&self, policy: &mut [u32], values: &[S]) -> usize {
        let mut moved = 0;
        for (state, chosen) in policy.iter_mut().enumerate().filter(|&(state, _)| self.shape.choices(state).len() > 1) {
            let (before, mut best) = (*chosen, self.worth(*chosen as usize, values));
            for choice in self.shape.choices(state).filter(|&choice| choice != before as usize) {
                let worth = self.worth(choice, values);
                if is_better(self.optimum, &worth, &best) {
                    (*chosen, best) = (choice as u32, worth);
                }
            }
            moved += usize::from(*chosen != before);
        }
        moved
    }

    pub fn first_choices(&self) -> Vec<u32> {
        (0..self.size()).map(|state| self.shape.choices(state).start as u32).collect()
    }
}
