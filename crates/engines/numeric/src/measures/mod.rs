//! Probabilities and expected rewards, in one kind of arithmetic.

mod gain;
mod lanes;
mod long_run;
mod product;
mod rewards;
mod steps;
mod unbounded;
mod uniformisation;

use kripke_logic::{Formula, Prefix};
use kripke_model::{Accrual, Budget, Measure, Number, Optimum, Path};

use crate::equations::Method;
use crate::graph::{Graph, Set, complement, without};
use crate::scalar::Cell;
use crate::space::Space;
use crate::{Outcome, Trouble};
pub use product::Product;
use rewards::Earned;
use steps::Stretch;

/// By state. A cell is zero just if the true value is; otherwise only those of the wanted states are filled in.
pub type Cells<S> = Vec<Cell<S>>;

pub struct Solver<'a, S> {
    pub space: &'a Space<'a>,
    pub weights: Vec<S>,
    /// The error to aim at. If it is infinite, all that matters is which values are zero.
    pub precision: f64,
    pub budget: &'a Budget<'a>,
}

/// That a run reaches a goal, or with `is_negated` that it does not.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub graph: &'a Graph,
    pub meanwhile: &'a Set,
    pub goal: &'a Set,
    pub is_negated: bool,
    /// Of the result.
    pub optimum: Optimum,
}

impl<'a, S: Method> Solver<'a, S> {
    pub fn new(space: &'a Space<'a>, precision: f64, budget: &'a Budget<'a>) -> Outcome<Self> {
        Ok(Self { space, weights: converted(&space.weights)?, precision, budget })
    }

    /// `operands` has the states of each operand. With `is_negated`, a probability is that of the opposite event.
    pub fn measure(
        &self,
        measure: &Measure,
        optimum: Optimum,
        is_negated: bool,
        operands: &[Set],
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        let graph = &self.space.graph;
        let indicator = |states: &Set| {
            (0..graph.state_count())
                .map(|state| if states[state] != is_negated { S::ONE } else { S::ZERO })
                .collect::<Vec<S>>()
        };
        match measure {
            Measure::Probability(Path::Next(_)) => Ok(self.next(&indicator(&operands[0]), optimum)),
            Measure::Probability(Path::Until { first, last, is_negated: is_dual, .. }) => {
                let reach = Reach {
                    graph,
                    meanwhile: &operands[0],
                    goal: &operands[1],
                    is_negated: is_negated != *is_dual,
                    optimum,
                };
                self.between(reach, first, last.as_ref(), wanted)
            }
            Measure::Probability(Path::Formula(formula, _)) => {
                self.linear(formula, operands, is_negated, optimum, wanted)
            }
            Measure::Share(_) => {
                let by_choice = indicator(&operands[0])
                    .into_iter()
                    .enumerate()
                    .flat_map(|(state, worth)| graph.choices(state).map(move |_| worth.clone()));
                self.accrued(&Accrual::LongRun, &by_choice.collect::<Vec<S>>(), optimum, operands, wanted)
            }
            Measure::Reward(number, accrual) => {
                let Earned { by_choice, error } = self.earned(*number, !matches!(accrual, Accrual::At(_)))?;
                let mut cells = self.accrued(accrual, &by_choice, optimum, operands, wanted)?;
                cells.iter_mut().filter(|cell| !cell.is_zero()).for_each(|cell| cell.error += error);
                Ok(cells)
            }
        }
    }

    fn accrued(
        &self,
        accrual: &Accrual,
        rewards: &[S],
        optimum: Optimum,
        operands: &[Set],
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        let graph = &self.space.graph;
        let (all, zeros) = (graph.all_states(), || vec![Cell::ZERO; graph.state_count()]);
        let stretch = Stretch { moving: &all, stopped: None, rewards: &[], optimum };
        match accrual {
            Accrual::Until(_) => self.reward_until(graph, rewards, &operands[0], optimum, wanted),
            Accrual::UntilSettled(formula, _) => {
                let product = Product::with_prefixes(graph, formula, operands, wanted, self.budget)?;
                let rewards: Vec<S> = product
                    .origins
                    .iter()
                    .map(|&choice| rewards.get(choice as usize).cloned().unwrap_or(S::ZERO))
                    .collect();
                Ok(product.projected(self.reward_until(
                    &product.graph,
                    &rewards,
                    &product.won(),
                    optimum,
                    &product.starts(),
                )?))
            }
            Accrual::Within(time) => self.after(Stretch { rewards, ..stretch }, zeros(), time, wanted),
            Accrual::At(time) => {
                let present = |state| Cell { value: rewards[graph.choices(state).start].clone(), error: 0.0 };
                self.after(stretch, (0..graph.state_count()).map(present).collect(), time, wanted)
            }
            Accrual::Total => self.total_reward(rewards, optimum, wanted),
            Accrual::LongRun if graph.has_decisions() => self.best_long_run(rewards, optimum, wanted),
            Accrual::LongRun => self.long_run(rewards, wanted),
        }
    }

    /// The goal is met from time `first` to time `last`.
    fn between(&self, reach: Reach<'_>, first: &Number, last: Option<&Number>, wanted: &Set) -> Outcome<Cells<S>> {
        let Reach { graph, meanwhile, goal, is_negated, optimum } = reach;
        let (all, [missed, met]) =
            (graph.all_states(), if is_negated { [Cell::ONE, Cell::ZERO] } else { [Cell::ZERO, Cell::ONE] });
        let wanted_first = if first.is_zero() { wanted } else { &all };
        let mut cells =
            match last.map(|last| last.apply(kripke_model::Function::Subtract, first)) {
                None => self.reach(reach, wanted_first)?,
                Some(ticks) if let Some(tick) = self.space.chance.tick => {
                    let is_tick = self.space.has_action(&self.space.model.actions[tick.index()].name);
                    let product = Product::with_deadline(reach, is_tick, whole(&ticks), wanted, self.budget)?;
                    let (all, won) = (product.graph.all_states(), product.won());
                    product.projected(self.reach(
                        Reach { graph: &product.graph, meanwhile: &all, goal: &won, ..reach },
                        &product.starts(),
                    )?)
                }
                Some(time) => {
                    let moving = without(&graph.possibly(goal, meanwhile, Optimum::Most), goal);
                    let present = (0..graph.state_count())
                        .map(|state| if goal[state] { met.clone() } else { missed.clone() })
                        .collect();
                    self.after(
                        Stretch { moving: &moving, stopped: None, rewards: &[], optimum },
                        present,
                        &time,
                        wanted_first,
                    )?
                }
            };
        if first.is_zero() {
            return Ok(cells);
        }
        // With steps, a run may leave `meanwhile` at the very step at which the window opens.
        let (outside, is_stepped) = (complement(meanwhile), !self.space.is_continuous());
        outside.ones().filter(|_| !is_stepped).for_each(|state| cells[state] = missed.clone());
        self.after(
            Stretch { moving: meanwhile, stopped: is_stepped.then_some(missed.value), rewards: &[], optimum },
            cells,
            first,
            wanted,
        )
    }

    /// The best that the choices can do for a formula is to reach an end component that accepts. The worst is the
    /// opposite of the best for its negation.
    fn linear(
        &self,
        formula: &Formula<usize>,
        atoms: &[Set],
        is_negated: bool,
        optimum: Optimum,
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        let is_dual = optimum == Optimum::Least && self.space.graph.has_decisions();
        let formula =
            if is_dual != is_negated { Formula::prefix(Prefix::Not, formula.clone()) } else { formula.clone() };
        let product = Product::with_runs(&self.space.graph, &formula, atoms, wanted, self.budget)?;
        let (graph, optimum) = (&product.graph, Optimum::Most.reversed_if(is_dual));
        let reach = Reach {
            graph,
            meanwhile: &graph.all_states(),
            goal: &graph.recurring(&product.accepting),
            is_negated: is_dual,
            optimum,
        };
        Ok(product.projected(self.reach(reach, &product.starts())?))
    }
}

fn converted<S: Method>(numbers: &[Number]) -> Outcome<Vec<S>> {
    let reason = |number: &Number| match number {
        Number::Rounded(_) | Number::Close(_) if S::ROUNDING == 0.0 => {
            format!("the model's number {number} is not a fraction")
        }
        _ => "the model has a number below 1e-120 or above 1e120".to_owned(),
    };
    numbers.iter().map(|number| S::of(number).ok_or_else(|| Trouble::Unsure(reason(number)))).collect()
}

fn whole(steps: &Number) -> u64 {
    steps.as_integer().map_or(u64::MAX, |steps| steps as u64)
}
