//! Values a given number of steps ahead.

use kripke_model::{Number, Optimum};
use rayon::prelude::*;

use super::{Cells, Solver, whole};
use crate::Outcome;
use crate::equations::{Matrix, Method, OUTSIDE, is_better};
use crate::graph::Set;
use crate::scalar::Cell;

/// Rows are shared among threads in runs of so many.
pub const RUN: usize = 1 << 12;

/// Fewer steps are not searched for a cycle.
const FIRST_MARK: u64 = 1 << 10;

/// How a stretch of time changes values.
pub struct Stretch<'a, S> {
    pub moving: &'a Set,
    /// What the other states are worth from the first step on, if they do not keep their values.
    pub stopped: Option<S>,
    /// By choice, or empty.
    pub rewards: &'a [S],
    pub optimum: Optimum,
}

/// The states of a stretch, each with its place among them.
pub struct Members {
    pub states: Vec<u32>,
    pub places: Vec<u32>,
}

impl<S: Method> Matrix<S> {
    /// Gives each state its best choice's worth.
    pub fn step(&self, values: &[S], next: &mut [S]) {
        let has_decisions = self.shape.has_decisions();
        next.par_chunks_mut(RUN).enumerate().with_min_len(2).for_each(|(run, slots)| {
            let slots = slots.iter_mut().zip(run * RUN..);
            if has_decisions {
                slots.for_each(|(slot, state)| *slot = kept_positive(self.best(state, values)));
            } else {
                slots.for_each(|(slot, state)| *slot = kept_positive(self.worth(state, values)));
            }
        });
    }
}

#[inline]
pub fn kept_positive<S: Method>(value: S) -> S {
    if value.is_zero() { value } else { value.raised() }
}

impl<S: Method> Solver<'_, S> {
    pub fn next(&self, present: &[S], optimum: Optimum) -> Cells<S> {
        let graph = &self.space.graph;
        let worth = |choice: usize| {
            let add = |(sum, total): (S, S), (target, weight): (usize, &S)| {
                (sum.plus(&weight.times(&present[target])), total.plus(weight))
            };
            let (sum, total) = graph.weighted(choice, &self.weights).fold((S::ZERO, S::ZERO), add);
            kept_positive(sum.over(&total))
        };
        let error = (2 * graph.width() + 4) as f64 * S::ROUNDING;
        let best = |state| {
            graph
                .choices(state)
                .map(worth)
                .reduce(|best, worth| if is_better(optimum, &worth, &best) { worth } else { best })
        };
        (0..graph.state_count())
            .map(|state| Cell { value: best(state).expect("a state has a choice"), error })
            .collect()
    }

    /// Neighbouring rows are put in order of length, so that the processor can foresee where each ends.
    pub fn members(&self, states: &Set) -> Members {
        let (graph, mut places) = (&self.space.graph, vec![OUTSIDE; states.len()]);
        let mut states: Vec<u32> = states.ones().map(|state| state as u32).collect();
        states
            .chunks_mut(RUN)
            .for_each(|run| run.sort_by_key(|&state| graph.edges(graph.choices(state as usize).start).len()));
        states.iter().zip(0..).for_each(|(&state, place)| places[state as usize] = place);
        Members { states, places }
    }

    /// What the `cells` are expected to be after the `time`, plus the rewards until then.
    pub fn after(
        &self,
        stretch: Stretch<'_, S>,
        mut cells: Cells<S>,
        time: &Number,
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        if time.is_zero() {
            return Ok(cells);
        }
        if self.space.is_continuous() {
            return self.after_time(&stretch, cells, time.to_f64(), wanted);
        }
        let (graph, mut matrix) = (&self.space.graph, Matrix::new(stretch.optimum));
        let Members { states, places } =
            self.members(&if stretch.stopped.is_some() { graph.all_states() } else { stretch.moving.clone() });
        for state in states.iter().map(|&state| state as usize) {
            if let Some(stopped) = stretch.stopped.clone().filter(|_| !stretch.moving[state]) {
                matrix.end_choice(stopped);
            }
            for choice in graph.choices(state).filter(|_| stretch.moving[state]) {
                let mut constant = stretch.rewards.get(choice).cloned().unwrap_or(S::ZERO);
                for (target, weight) in graph.weighted(choice, &self.weights) {
                    match places[target] {
                        OUTSIDE => constant = constant.plus(&weight.times(&cells[target].value)),
                        place => matrix.add_edge(place, weight.clone()),
                    }
                }
                matrix.end_choice(constant);
            }
            matrix.shape.end_state();
        }
        let values =
            self.repeat(&matrix, states.iter().map(|&state| cells[state as usize].value.clone()).collect(), time)?;
        let error = greatest_error(&cells) + time.to_f64() * (graph.width() + 3) as f64 * S::ROUNDING;
        states.iter().zip(values).for_each(|(&state, value)| cells[state as usize] = Cell { value, error });
        Ok(cells)
    }

    pub fn repeat(&self, matrix: &Matrix<S>, mut values: Vec<S>, steps: &Number) -> Outcome<Vec<S>> {
        let (mut next, mut step, mut last) = (values.clone(), 0, whole(steps));
        let (mut mark, mut marked) = (0, Vec::new());
        while step < last {
            if step % 64 == 0 || matrix.size() > 64 || S::ROUNDING == 0.0 {
                self.budget.check()?;
            }
            matrix.step(&values, &mut next);
            std::mem::swap(&mut values, &mut next);
            step += 1;
            if self.precision.is_infinite() {
                values.iter_mut().filter(|value| !value.is_zero()).for_each(|value| *value = S::ONE);
            }
            // Once a step changes nothing, the rest would round in just the same way.
            if values == next {
                break;
            }
            // So would whole rounds of a cycle, which a mark that moves ever more rarely finds (Brent).
            if values == marked {
                last = step + (last - step) % (step - mark);
            } else if step >= FIRST_MARK && step.is_power_of_two() {
                (mark, marked) = (step, values.clone());
            }
        }
        Ok(values)
    }
}

pub fn greatest_error<S>(cells: &[Cell<S>]) -> f64 {
    cells.iter().map(|cell| cell.error).fold(0.0, f64::max)
}
