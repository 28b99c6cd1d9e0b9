//! Long-run averages of a chain: one for each class that nothing leaves, weighted by the chance of ending there.

use kripke_model::{Optimum, Stop};

use super::{Cells, Solver};
use crate::Outcome;
use crate::equations::{Equations, Method, OUTSIDE};
use crate::graph::{Graph, Set, set_of, without};
use crate::scalar::{Cell, Scalar};

impl<S: Method> Solver<'_, S> {
    pub fn long_run(&self, rewards: &[S], wanted: &Set) -> Outcome<Cells<S>> {
        let graph = &self.space.graph;
        let (mut cells, mut places) = (vec![Cell::ZERO; graph.state_count()], vec![OUTSIDE; graph.state_count()]);
        let (equations, classes) =
            (Equations::new(graph, &self.weights, rewards, Optimum::Most), closed_classes(graph));
        for class in &classes {
            let first = &rewards[class[0] as usize];
            let average = match () {
                _ if class.iter().all(|&state| rewards[state as usize] == *first) => {
                    Cell { value: first.clone(), error: 0.0 }
                }
                _ if self.precision.is_infinite() => Cell::INFINITE,
                _ => {
                    let found =
                        S::average(&equations.block(class, &cells, &mut places), self.precision / 2.0, self.budget)?;
                    let Cell { value, error } = found.map_or_else(|| self.average_by_returns(class, rewards), Ok)?;
                    Cell { value: value.raised(), error }
                }
            };
            class.iter().for_each(|&state| cells[state as usize] = average.clone());
        }
        if let [only] = &*classes {
            return Ok(vec![cells[only[0] as usize].clone(); cells.len()]);
        }
        let paying = graph.states_where(|state| !cells[state].is_zero());
        let unknown = without(&graph.possibly(&paying, &graph.all_states(), Optimum::Most), &paying);
        Equations { rewards: &[], ..equations }.solve(
            &mut cells,
            &unknown,
            wanted,
            self.precision / 2.0,
            self.budget,
        )?;
        Ok(cells)
    }

    /// What is earned between two visits to the class's first state, over the time between them.
    fn average_by_returns(&self, class: &[u32], rewards: &[S]) -> Outcome<Cell<S>> {
        let (graph, home) = (&self.space.graph, *class.iter().min().expect("a class has states") as usize);
        let (goal, away) = (set_of(graph.state_count(), [home]), set_of(graph.state_count(), graph.successors(home)));
        let finer = Self { weights: self.weights.clone(), precision: self.precision / 4.0, ..*self };
        let round = |rewards: &[S]| {
            let cells = finer.reward_until(graph, rewards, &goal, Optimum::Most, &away)?;
            let start = Cell { value: rewards[home].clone(), error: 0.0 };
            let add = |sum: Cell<S>, (target, weight): (usize, &S)| Cell {
                value: sum.value.plus(&weight.times(&cells[target].value)),
                error: sum.error.max(cells[target].error) + 4.0 * S::ROUNDING,
            };
            Outcome::Ok(graph.weighted(home, &self.weights).fold(start, add))
        };
        let (earned, time) = (round(rewards)?, round(&vec![S::ONE; rewards.len()])?);
        Ok(Cell { value: earned.value.over(&time.value), error: earned.error + time.error })
    }

    /// Each state's share of the time in the long run, from the one initial state.
    pub fn steady_state(&self, start: usize) -> Outcome<Cells<S>> {
        let (graph, size) = (&self.space.graph, self.space.count());
        let (classes, mut cells) = (closed_classes(graph), vec![Cell::ZERO; size]);
        let shares = |graph: &Graph, members: &[u32], places: &mut [u32], cells: &[Cell<S>]| match members {
            &[only] => {
                places[only as usize] = 0;
                Ok((vec![S::Wide::ONE], 0.0))
            }
            _ => Equations::new(graph, &self.weights, &[], Optimum::Most)
                .block(members, cells, places)
                .shares(usize::MAX, self.budget)?
                .ok_or(Stop::OutOfMemory),
        };
        // If a run starts afresh whenever it enters a class, its time in each class is as its chance of ending there.
        let (mut entered, mut entry_error, mut places) = (vec![S::Wide::ONE; size], 0.0, vec![OUTSIDE; size]);
        if classes.len() > 1 {
            let (closed, mut restarting) =
                (set_of(size, classes.iter().flatten().map(|&state| state as usize)), Graph::default());
            for state in 0..size {
                if closed[state] {
                    restarting.add_sure_choice(start as u32);
                } else {
                    restarting.add_choice(
                        graph.successors(state).map(|target| target as u32),
                        &graph.weights[graph.edges(state)],
                    );
                }
                restarting.end_state();
            }
            let members = closed_classes(&restarting).remove(0);
            let (times, error) = shares(&restarting, &members, &mut places, &cells)?;
            (entered, entry_error) = (vec![S::Wide::ZERO; size], 2.0 * (error + size as f64 * S::ROUNDING));
            members.iter().for_each(|&state| entered[state as usize] = times[places[state as usize] as usize].clone());
        }
        let chances: Vec<S::Wide> = classes
            .iter()
            .map(|class| class.iter().fold(S::Wide::ZERO, |sum, &state| sum.plus(&entered[state as usize])))
            .collect();
        let whole = S::Wide::sum(&chances);
        for (class, chance) in classes.iter().zip(chances) {
            let (times, error) = shares(graph, class, &mut places, &cells)?;
            for &state in class {
                let time = &times[places[state as usize] as usize];
                cells[state as usize] =
                    Cell { value: S::narrowed(time.times(&chance.over(&whole))).raised(), error: error + entry_error };
            }
        }
        Ok(cells)
    }
}

pub fn closed_classes(graph: &Graph) -> Vec<Vec<u32>> {
    let components = graph.components(0..graph.state_count(), &graph.all_states(), |_| true);
    let numbers = components.numbers(graph.state_count());
    let stays =
        |&state: &u32| graph.successors(state as usize).all(|target| numbers[target] == numbers[state as usize]);
    components.iter().filter(|members| members.iter().all(stays)).map(<[u32]>::to_vec).collect()
}
