//! The best or worst long-run average where there are choices. Each end component has one, and a run settles in the
//! component that suits it.

use std::time::{Duration, Instant};

use dashu_ratio::RBig;
use kripke_model::Optimum;

use super::long_run::closed_classes;
use super::{Cells, Solver};
use crate::equations::{Equations, Method, is_better};
use crate::graph::{Graph, Set, complement, set_of, without};
use crate::scalar::{Arithmetic, Cell, Scalar};
use crate::{Outcome, Trouble};

/// A step moves the biases only this far, so that a periodic component settles too.
const DAMPING: f64 = 0.9;

/// Fractions get a turn after so many sweeps, and whenever their number has doubled.
const FIRST_SWEEPS: u64 = 1 << 13;

impl<S: Method> Solver<'_, S> {
    pub fn best_long_run(&self, rewards: &[S], optimum: Optimum, wanted: &Set) -> Outcome<Cells<S>> {
        let (graph, size) = (&self.space.graph, self.space.count());
        let mut staying = graph.all_choices();
        let components = graph.end_components(&mut staying);
        let mut free = graph.choices_where(|choice| staying[choice] && rewards[choice].is_zero());
        graph.end_components(&mut free);
        let (free, weights, mut cells, mut places) =
            (graph.owners(&free), floats(&self.weights), vec![Cell::ZERO; size], vec![0; size]);
        for members in components.iter() {
            members.iter().zip(0..).for_each(|(&state, place)| places[state as usize] = place);
            let (mut component, mut amounts) = (Graph::default(), Vec::new());
            for &state in members {
                for choice in graph.choices(state as usize).filter(|&choice| staying[choice]) {
                    component.add_choice(
                        graph.successors(choice).map(|target| places[target]),
                        &graph.weights[graph.edges(choice)],
                    );
                    amounts.push(rewards[choice].clone());
                }
                component.end_state();
            }
            cells.push(match () {
                _ if amounts.iter().all(|amount| *amount == amounts[0]) => {
                    Cell { value: amounts[0].clone(), error: 0.0 }
                }
                _ if optimum == Optimum::Least && members.iter().any(|&state| free[state as usize]) => Cell::ZERO,
                _ if self.precision.is_infinite() => Cell::INFINITE,
                _ if S::ROUNDING == 0.0 => self.gain_by_policies(&component, &amounts, optimum)?,
                _ => self.gain_by_iteration(&component, &weights, &floats(&amounts), optimum)?,
            });
        }
        let settling = with_ends(graph, &components.numbers(size), cells.len() - size);
        let (all, ends) = (settling.all_states(), set_of(cells.len(), size..cells.len()));
        let paying = settling.states_where(|state| !cells[state].is_zero());
        let positive = match optimum {
            Optimum::Most => settling.possibly(&paying, &all, optimum),
            Optimum::Least => {
                complement(&settling.surely_by(&without(&ends, &paying), &all, &mut settling.all_choices()))
            }
        };
        let equations = Equations { may_linger: true, ..Equations::new(&settling, &self.weights, &[], optimum) };
        equations.solve(&mut cells, &without(&positive, &ends), wanted, self.precision / 2.0, self.budget)?;
        Ok(cells)
    }

    /// Relative value iteration. For any biases, the gain lies between the least and the greatest worth of a state's
    /// best choice, which is its reward plus the drift of the bias.
    fn gain_by_iteration(&self, graph: &Graph, weights: &[f64], rewards: &[f64], optimum: Optimum) -> Outcome<Cell<S>> {
        let [mut biases, mut gains] = [0; 2].map(|_| vec![0.0; graph.state_count()]);
        let rounding = (graph.width() + 6) as f64 * f64::ROUNDING;
        let mut began = Instant::now();
        for sweeps in 0u64.. {
            self.budget.check()?;
            if sweeps >= FIRST_SWEEPS && sweeps.is_power_of_two() {
                if let Some(gain) = self.gain_in_fractions(graph, rewards, optimum, began.elapsed()) {
                    return Ok(gain);
                }
                began = Instant::now();
            }
            let (mut low, mut high, mut doubt) = (f64::INFINITY, 0f64, 0f64);
            for (state, gain) in gains.iter_mut().enumerate() {
                let worths = graph.choices(state).map(|choice| {
                    let drifts = graph
                        .weighted(choice, weights)
                        .map(|(target, weight)| weight * (biases[target] - biases[state]));
                    let (sum, bulk) = drifts.fold((rewards[choice], rewards[choice]), |(sum, bulk), drift| {
                        (sum + drift, bulk + drift.abs())
                    });
                    doubt = doubt.max(bulk * rounding + biases[state].abs() * f64::EPSILON);
                    sum
                });
                *gain = worths
                    .reduce(|best, sum| if is_better(optimum, &sum, &best) { sum } else { best })
                    .expect("a state has a choice");
                (low, high) = (low.min(*gain), high.max(*gain));
            }
            let (low, width) = (low - doubt, high - low + 2.0 * doubt);
            if width <= self.precision * low {
                return Ok(Cell {
                    value: S::from_float(low + width / 2.0),
                    error: width / low / 2.0 + 2.0 * f64::EPSILON,
                });
            } else if width <= 8.0 * doubt {
                break;
            }
            biases.iter_mut().zip(&gains).for_each(|(bias, gain)| *bias += DAMPING * (gain - gains[0]));
        }
        Err(Trouble::Unsure("the long-run average is too stiff to iterate".to_owned()))
    }

    fn gain_in_fractions(&self, graph: &Graph, rewards: &[f64], optimum: Optimum, time: Duration) -> Option<Cell<S>> {
        let (budget, rewards) =
            (self.budget.for_at_most(time), rewards.iter().map(|&reward| RBig::from_float(reward)).collect::<Vec<_>>());
        let solver = Solver::<RBig>::new(self.space, self.precision, &budget).ok()?;
        let gain = solver.gain_by_policies(graph, &rewards, optimum).ok()?.value;
        Some(Cell { value: S::from_float(gain.to_f64().value()).raised(), error: f64::ROUNDING })
    }

    /// Policy iteration. Where a policy has several classes, every state is sent to the best of them.
    fn gain_by_policies(&self, graph: &Graph, rewards: &[S], optimum: Optimum) -> Outcome<Cell<S>> {
        let (size, all) = (graph.state_count(), graph.all_states());
        let mut policy: Vec<u32> = (0..size).map(|state| graph.choices(state).start as u32).collect();
        loop {
            self.budget.check()?;
            let (chain, paid): (_, Vec<S>) =
                (graph.under(&policy), policy.iter().map(|&choice| rewards[choice as usize].clone()).collect());
            let classes = closed_classes(&chain);
            let homes =
                set_of(size, classes.iter().map(|class| *class.iter().min().expect("a class has states") as usize));
            let [earned, time] =
                [paid, vec![S::ONE; size]].map(|amounts| self.reward_until(&chain, &amounts, &homes, optimum, &all));
            let (earned, time) = (earned?, time?);
            let after = |choice: usize, first: &S, cells: &Cells<S>| {
                graph
                    .weighted(choice, &self.weights)
                    .fold(first.clone(), |sum, (target, weight)| sum.plus(&weight.times(&cells[target].value)))
            };
            let round = |choice: usize| [after(choice, &rewards[choice], &earned), after(choice, &S::ONE, &time)];
            let gains = homes
                .ones()
                .map(|home| (home, round(policy[home] as usize)))
                .map(|(home, [earned, time])| (home, earned.over(&time)));
            let (home, gain) = gains
                .reduce(|best, other| if is_better(optimum, &other.1, &best.1) { other } else { best })
                .expect("a chain has a class");
            let mut better = policy.clone();
            if classes.len() > 1 {
                let class = classes.iter().find(|class| class.contains(&(home as u32))).expect("a home is in a class");
                let kept = set_of(size, class.iter().map(|&state| state as usize));
                graph.attract(kept, &all, &mut graph.all_choices(), false, |state, choice| {
                    better[state] = choice as u32
                });
            } else {
                // A choice's bias is what it earns on the way home, less the gain for that time.
                let beats = |[earned, time]: [S; 2], [other, other_time]: [S; 2]| {
                    is_better(optimum, &earned.plus(&gain.times(&other_time)), &other.plus(&gain.times(&time)))
                };
                for (state, chosen) in better.iter_mut().enumerate() {
                    *chosen = graph.choices(state).fold(*chosen as usize, |best, choice| {
                        if beats(round(choice), round(best)) { choice } else { best }
                    }) as u32;
                }
            }
            if std::mem::replace(&mut policy, better) == policy {
                return Ok(Cell { value: gain, error: 0.0 });
            }
        }
    }
}

fn floats<S: Method>(numbers: &[S]) -> Vec<f64> {
    numbers.iter().map(|number| number.to_number().to_f64()).collect()
}

/// The graph with a state more for each of so many components, to which each of its members can choose to go.
fn with_ends(graph: &Graph, numbers: &[u32], count: usize) -> Graph {
    let (mut larger, size) = (Graph::default(), graph.state_count());
    for state in 0..size + count {
        for choice in if state < size { graph.choices(state) } else { 0..0 } {
            larger
                .add_choice(graph.successors(choice).map(|target| target as u32), &graph.weights[graph.edges(choice)]);
        }
        let end = numbers.get(state).map_or(Some(state as u32), |&number| number.checked_add(size as u32));
        end.into_iter().for_each(|end| larger.add_sure_choice(end));
        larger.end_state();
    }
    larger
}
