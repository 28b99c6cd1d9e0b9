//! Chooses how a block is solved. Neither method can tell beforehand whether it will be quick, so they take turns.

use dashu_ratio::RBig;
use kripke_model::{Budget, Stop};

use super::iteration::{Iteration, Progress};
use super::{Block, Eliminated, Matrix, poisson};
use crate::scalar::{Arithmetic, Cell, Scalar, sum_depth};
use crate::{Outcome, Trouble};

/// A chain of no more states is solved directly at once.
const SMALL: usize = 24;

/// Times a weight, a greater value could overflow.
const LARGEST: f64 = 1e180;

const FIRST_SWEEPS: usize = 250;

/// A unit of the direct method's work takes about as long as a sweep over so many entries.
const DIRECT_COST: usize = 40;

/// A value for each place, and their error.
type Solved<S> = (Vec<S>, f64);

pub trait Method: Arithmetic {
    /// The error may exceed the precision if the arithmetic can do no better.
    fn solve(block: &Block<Self>, precision: f64, budget: &Budget) -> Outcome<Solved<Self>>;

    /// Refuses a value whose product with a weight might overflow.
    fn check_range(&self) -> Outcome<()> {
        Ok(())
    }

    /// The long-run average of the rewards in a chain that nothing leaves, if there is a quick way to it.
    fn average(block: &Block<Self>, precision: f64, budget: &Budget) -> Outcome<Option<Cell<Self>>>;
}

impl Method for RBig {
    fn solve(block: &Block<Self>, _: f64, budget: &Budget) -> Outcome<Solved<Self>> {
        Ok((by_policies(block, block.matrix.first_choices(), usize::MAX, budget)?.ok_or(Stop::OutOfMemory)?, 0.0))
    }

    fn average(block: &Block<Self>, _: f64, budget: &Budget) -> Outcome<Option<Cell<Self>>> {
        Ok(block.average_directly(usize::MAX, budget)?)
    }
}

impl Method for f64 {
    fn solve(block: &Block<Self>, precision: f64, budget: &Budget) -> Outcome<Solved<Self>> {
        let solved = block.solve_in_turns(precision, budget)?;
        solved.0.iter().try_for_each(Self::check_range).map(|()| solved)
    }

    #[inline]
    fn check_range(&self) -> Outcome<()> {
        if *self < LARGEST {
            Ok(())
        } else {
            Err(Trouble::Unsure("a value is too large for floating point".to_owned()))
        }
    }

    fn average(block: &Block<Self>, precision: f64, budget: &Budget) -> Outcome<Option<Cell<Self>>> {
        let directly = |work: usize| {
            if work < block.least_direct_work() { Ok(None) } else { block.average_directly(work, budget) }
        };
        let found = directly(FIRST_SWEEPS * block.entries() / DIRECT_COST + (1 << 14))?;
        let found =
            if found.is_none() { poisson::average(block, precision, 64 * FIRST_SWEEPS, budget)? } else { found };
        Ok(if found.is_none() { directly(1 << 27)? } else { found })
    }
}

/// Policy iteration, which ends with the exact optimum.
fn by_policies(
    block: &Block<RBig>,
    mut policy: Vec<u32>,
    mut work: usize,
    budget: &Budget,
) -> Result<Option<Vec<RBig>>, Stop> {
    block.make_leaving(&mut policy);
    loop {
        let Some(eliminated) = Eliminated::new(block, &policy, RBig::clone, &mut work, budget)? else {
            return Ok(None);
        };
        let values = eliminated.solution();
        if block.matrix.improve(&mut policy, &values) == 0 {
            return Ok(Some(values));
        }
    }
}

impl Block<f64> {
    fn solve_in_turns(&self, precision: f64, budget: &Budget) -> Outcome<Solved<f64>> {
        if self.size() <= SMALL && !self.matrix.shape.has_decisions() {
            return Ok(self.solve_directly(usize::MAX, budget)?.ok_or(Stop::OutOfMemory)?);
        }
        let (mut iteration, mut sweeps) = (Iteration::new(self, precision), FIRST_SWEEPS);
        loop {
            let work = sweeps.saturating_mul(self.entries()) / DIRECT_COST;
            match iteration.run(sweeps, budget)? {
                Progress::Proved(values, error) => return Ok((values, error)),
                Progress::Stalled(Some(best)) if best.1 < self.sensitivity() => return Ok(best),
                Progress::Stalled(best) => {
                    let direct = self.solve_directly(
                        if best.is_some() { work.saturating_mul(16).max(1 << 26) } else { usize::MAX },
                        budget,
                    )?;
                    return direct.or(best).ok_or_else(|| {
                        Trouble::Unsure(
                            "the equations are too stiff to iterate, and too large to solve directly".to_owned(),
                        )
                    });
                }
                Progress::Unfinished if work < self.least_direct_work() => {}
                Progress::Unfinished => {
                    if let Some(solved) = self.solve_directly(work, budget)? {
                        return Ok(solved);
                    }
                }
            }
            sweeps = sweeps.saturating_mul(4);
        }
    }

    fn least_direct_work(&self) -> usize {
        self.entries().saturating_mul(2 * self.entries() / self.size())
            * if self.matrix.shape.has_decisions() { 64 } else { 1 }
    }

    fn solve_directly(&self, mut work: usize, budget: &Budget) -> Result<Option<Solved<f64>>, Stop> {
        let policy = self.matrix.first_choices();
        if !self.matrix.shape.has_decisions() {
            let eliminated = Eliminated::new(self, &policy, f64::widened, &mut work, budget)?;
            return Ok(eliminated.map(|done| {
                (done.solution().into_iter().map(f64::narrowed).collect(), done.error + self.sensitivity())
            }));
        }
        // Floats cannot tell which of two nearly equal choices is better, and on stiff equations that matters.
        let exact = |floats: &[f64]| floats.iter().map(|&float| RBig::from_float(float)).collect::<Vec<_>>();
        let mut matrix = Matrix::new(self.matrix.optimum);
        let mut exits = exact(&self.exits);
        for state in 0..self.size() {
            for choice in self.matrix.shape.choices(state) {
                let row = exact(&self.matrix.probabilities[self.matrix.shape.edges(choice)]);
                let total = RBig::sum(&row) + &exits[choice];
                self.matrix
                    .shape
                    .successors(choice)
                    .zip(row)
                    .for_each(|(target, weight)| matrix.add_edge(target as u32, weight / &total));
                matrix.end_choice(&exact(&self.matrix.constants[choice..=choice])[0] / &total);
                exits[choice] /= total;
            }
            matrix.shape.end_state();
        }
        let block =
            Block { matrix, exits, totals: Vec::new(), may_linger: self.may_linger, inherited: 0.0, rounding: 0.0 };
        let values = by_policies(&block, policy, work, budget)?;
        Ok(values.map(|values| (values.iter().map(|value| value.to_f64().value()).collect(), self.sensitivity())))
    }
}

impl<S: Method> Block<S> {
    /// For a chain that nothing leaves: each state's share of the time, and the error of those.
    pub fn shares(&self, mut work: usize, budget: &Budget) -> Result<Option<Solved<S::Wide>>, Stop> {
        let eliminated = Eliminated::new(self, &self.matrix.first_choices(), S::widened, &mut work, budget)?;
        Ok(eliminated.map(|eliminated| {
            let times: Vec<S::Wide> = eliminated
                .visits()
                .iter()
                .zip(&self.totals)
                .map(|(visits, total)| visits.over(&total.widened()))
                .collect();
            let (whole, error) = (
                S::Wide::sum(&times),
                eliminated.error + self.sensitivity() + self.rounding + sum_depth(times.len()) * S::ROUNDING,
            );
            (times.iter().map(|time| time.over(&whole)).collect(), 2.0 * error)
        }))
    }

    fn average_directly(&self, work: usize, budget: &Budget) -> Result<Option<Cell<S>>, Stop> {
        Ok(self.shares(work, budget)?.map(|(shares, error)| {
            let rewards =
                self.matrix.constants.iter().zip(&self.totals).map(|(constant, total)| constant.times(total).widened());
            let terms: Vec<S::Wide> = shares.iter().zip(rewards).map(|(share, reward)| share.times(&reward)).collect();
            Cell {
                value: S::narrowed(S::Wide::sum(&terms)),
                error: error + (sum_depth(terms.len()) + 4.0) * S::ROUNDING,
            }
        }))
    }
}
