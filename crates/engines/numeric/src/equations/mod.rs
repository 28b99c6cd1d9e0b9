//! Solves "a state is worth its best choice's reward plus what comes after", one component at a time.
//!
//! A choice's loop is left out and the rest is divided by its total weight. So rates and probabilities are solved
//! alike, and nothing is ever subtracted from one.

mod block;
mod elimination;
mod iteration;
mod krylov;
mod matrix;
mod method;
mod poisson;

use kripke_model::{Budget, Optimum};

use crate::Outcome;
use crate::graph::{Graph, Set};
use crate::scalar::Cell;
use block::Block;
pub use block::OUTSIDE;
use elimination::Eliminated;
pub use matrix::{Matrix, is_better};
pub use method::Method;

pub struct Equations<'a, S> {
    pub graph: &'a Graph,
    pub weights: &'a [S],
    /// By choice, or empty.
    pub rewards: &'a [S],
    pub optimum: Optimum,
    /// The choices that may be taken, if not all.
    pub allowed: Option<&'a Set>,
    /// Whether choices can keep a run among the unknown states. Then it must leave all the same.
    pub may_linger: bool,
}

impl<'a, S: Method> Equations<'a, S> {
    pub fn new(graph: &'a Graph, weights: &'a [S], rewards: &'a [S], optimum: Optimum) -> Self {
        Self { graph, weights, rewards, optimum, allowed: None, may_linger: false }
    }

    #[inline]
    fn allows(&self, choice: usize) -> bool {
        self.allowed.is_none_or(|allowed| allowed[choice])
    }

    #[inline]
    fn reward(&self, choice: usize) -> S {
        self.rewards.get(choice).cloned().unwrap_or(S::ZERO)
    }

    /// Fills in the cells of the `unknown` states that the `wanted` ones depend on. Each must be worth more than zero.
    pub fn solve(
        &self,
        cells: &mut [Cell<S>],
        unknown: &Set,
        wanted: &Set,
        precision: f64,
        budget: &Budget,
    ) -> Outcome<()> {
        unknown.ones().for_each(|state| cells[state] = Cell::INFINITE);
        if precision.is_infinite() {
            return Ok(());
        }
        let components = self.graph.components(wanted.ones(), unknown, |choice| self.allows(choice));
        let blocks = components.iter().filter(|members| members.len() > 1).count();
        let mut places = vec![OUTSIDE; if blocks == 0 { 0 } else { cells.len() }];
        let (share, mut count) = (precision / (blocks + 1) as f64, 0usize);
        for members in components.iter() {
            if count.is_multiple_of(1 << 12) || S::ROUNDING == 0.0 {
                budget.check()?;
            }
            count += 1;
            if let &[state] = members {
                cells[state as usize] = self.solve_alone(state as usize, cells);
                cells[state as usize].value.check_range()?;
                continue;
            }
            let block = self.block(members, cells, &mut places);
            // Where errors have had no time to add up, a component need not share with all the others.
            let (values, error) = S::solve(
                &block,
                share.max((precision - block.inherited) / 64.0 * f64::from(block.inherited < precision / 4.0)),
                budget,
            )?;
            for &state in members {
                let place = std::mem::replace(&mut places[state as usize], OUTSIDE);
                cells[state as usize] =
                    Cell { value: values[place as usize].clone().raised(), error: block.inherited + error };
            }
        }
        Ok(())
    }

    #[inline]
    fn solve_alone(&self, state: usize, cells: &[Cell<S>]) -> Cell<S> {
        let (mut best, mut error) = (None, 0f64);
        for choice in self.graph.choices(state).filter(|&choice| self.allows(choice)) {
            let (mut sum, mut total, mut inherited) = (self.reward(choice), S::ZERO, 0f64);
            for (target, weight) in self.graph.weighted(choice, self.weights).filter(|&(target, _)| target != state) {
                let cell = &cells[target];
                (sum, total) = (sum.plus(&weight.times(&cell.value)), total.plus(weight));
                inherited = if cell.error > inherited { cell.error } else { inherited };
            }
            if !total.is_zero() {
                let worth = sum.over(&total);
                error = error.max(inherited + row_error::<S>(self.graph.edges(choice).len()));
                best = best.filter(|best| !is_better(self.optimum, &worth, best)).or(Some(worth));
            }
        }
        Cell { value: best.expect("an unknown state has a way on").raised(), error }
    }
}

/// Of a weighted mean over so many edges, the rounding of the weights included.
fn row_error<S: Method>(edges: usize) -> f64 {
    (2 * edges + 4) as f64 * S::ROUNDING
}
