//! Values a given time ahead in a continuous chain. All states are made to jump at one rate, some of the jumps going
//! nowhere, so that the number of jumps is Poisson distributed (Jensen).

use kripke_model::{Number, Optimum};

use super::lanes::Lanes;
use super::steps::{Members, Stretch, greatest_error};
use super::{Cells, Solver};
use crate::equations::{Matrix, Method, OUTSIDE};
use crate::graph::{Set, set_of};
use crate::scalar::{Cell, Scalar, TINY, sum_depth};
use crate::{Outcome, Trouble};

/// By this factor the rate exceeds the fastest state's, which keeps the chance of staying from cancelling to nothing.
const MARGIN: f64 = 1.02;

const MOST_JUMPS: f64 = 1e10;

/// What the values after each number of jumps count for.
struct Shares {
    /// Fewer jumps than this are too unlikely for a float.
    first: usize,
    /// What each of those counts for.
    early: f64,
    shares: Vec<f64>,
    /// The sums of the shares after each.
    rests: Vec<f64>,
}

fn sums_after(terms: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; terms.len()];
    (1..terms.len()).rev().for_each(|at| sums[at - 1] = sums[at] + terms[at]);
    sums
}

impl Shares {
    /// The chance of each number of jumps, or with `is_cumulative` the time that is spent after it.
    fn new(rate: f64, time: f64, is_cumulative: bool) -> Self {
        let (mean, is_visible) = (rate * time, |&(_, share): &(f64, f64)| share > 1e-290);
        let mode = Some((mean.floor(), 1.0));
        let down =
            std::iter::successors(mode, |&(jumps, share)| Some((jumps - 1.0, share * jumps / mean)).filter(is_visible));
        let up = std::iter::successors(mode, |&(jumps, share)| {
            Some((jumps + 1.0, share * mean / (jumps + 1.0))).filter(is_visible)
        });
        let mut shares: Vec<f64> = down.map(|(_, share)| share).collect();
        let first = mean as usize + 1 - shares.len();
        shares.reverse();
        shares.extend(up.skip(1).map(|(_, share)| share));
        let whole = f64::sum(&shares) * if is_cumulative { rate } else { 1.0 };
        let shares: Vec<f64> =
            if is_cumulative { sums_after(&shares) } else { shares }.into_iter().map(|share| share / whole).collect();
        Self { first, early: if is_cumulative { 1.0 / rate } else { 0.0 }, rests: sums_after(&shares), shares }
    }

    /// The share of this many jumps, and that of all greater numbers.
    fn at(&self, jumps: usize) -> (f64, f64) {
        match jumps.checked_sub(self.first) {
            Some(at) => (self.shares[at], self.rests[at]),
            None => (self.early, self.early * (self.first - jumps - 1) as f64 + self.shares[0] + self.rests[0]),
        }
    }

    fn error(&self) -> f64 {
        (8 * self.shares.len() + 8) as f64 * f64::ROUNDING
    }
}

struct Jumps {
    lanes: Lanes,
    rate: f64,
    /// Of one jump.
    error: f64,
    /// The least and the greatest value that a jump out of the members can find.
    beyond: [f64; 2],
}

fn widened([low, high]: [f64; 2], &value: &f64) -> [f64; 2] {
    [if value < low { value } else { low }, if value > high { value } else { high }]
}

impl<S: Method> Solver<'_, S> {
    fn jumps(&self, members: &Members, values: &[f64], time: f64) -> Outcome<Jumps> {
        let (graph, rates) = (&self.space.graph, self.space.weights.iter().map(Number::to_f64).collect::<Vec<_>>());
        let leaving =
            |state: u32| graph.weighted(state as usize, &rates).filter(move |&(target, _)| target != state as usize);
        let mut terms = Vec::new();
        let total = |&state: &u32| {
            terms.clear();
            terms.extend(leaving(state).map(|(_, rate)| rate));
            f64::sum(&terms)
        };
        let totals: Vec<f64> = members.states.iter().map(total).collect();
        let rate = totals.iter().fold(TINY.sqrt(), |most, total| most.max(total * MARGIN));
        if rate * time > MOST_JUMPS {
            return Err(Trouble::Unsure(format!(
                "the fastest state makes {:.0e} jumps in this time, which is too many to follow",
                rate * time
            )));
        }
        let (mut lanes, mut beyond) = (Lanes::default(), [f64::INFINITY, 0.0]);
        for ((&state, total), place) in members.states.iter().zip(totals).zip(0..) {
            let (mut constant, is_outside) = (0.0, |&(target, _): &(usize, &f64)| members.places[target] == OUTSIDE);
            for (target, weight) in leaving(state).filter(is_outside) {
                (constant, beyond) = (constant + weight / rate * values[target], widened(beyond, &values[target]));
            }
            let inside = leaving(state)
                .filter(|edge| !is_outside(edge))
                .map(|(target, weight)| (members.places[target] as usize, weight / rate));
            lanes.add_row(std::iter::once((place, (rate - total) / rate)).chain(inside), constant);
        }
        let roundings = (graph.width() + 6) as f64 + (sum_depth(graph.width()) + 1.0) / (MARGIN - 1.0);
        Ok(Jumps { lanes, rate, error: roundings * f64::ROUNDING, beyond })
    }

    pub(super) fn after_time(
        &self,
        stretch: &Stretch<'_, S>,
        mut cells: Cells<S>,
        time: f64,
        wanted: &Set,
    ) -> Outcome<Cells<S>> {
        let (graph, is_cumulative, inherited) =
            (&self.space.graph, !stretch.rewards.is_empty(), greatest_error(&cells));
        let present = |state: usize| {
            if is_cumulative { &stretch.rewards[state] } else { &cells[state].value }.to_number().to_f64()
        };
        let present: Vec<f64> = (0..cells.len()).map(present).collect();
        let moving = &graph.possibly(&graph.states_where(|state| present[state] > 0.0), stretch.moving, Optimum::Most)
            & stretch.moving;
        moving.ones().for_each(|state| cells[state] = Cell::INFINITE);
        if self.precision.is_infinite() || moving.is_disjoint(wanted) {
            return Ok(cells);
        }
        let members = self.members(&set_of(
            cells.len(),
            graph.components(wanted.ones(), &moving, |_| true).iter().flatten().map(|&state| state as usize),
        ));
        let asked: Vec<u32> = wanted.intersection(&moving).map(|state| members.places[state]).collect();
        let (jumps, start) = (
            self.jumps(&members, &present, time)?,
            members.states.iter().map(|&state| present[state as usize]).collect(),
        );
        let shares = Shares::new(jumps.rate, time, is_cumulative);
        let found = self.follow(&jumps, &shares, start, &asked, true)?;
        for (&place, cell) in asked.iter().zip(found) {
            cells[members.states[place as usize] as usize] =
                Cell { value: S::from_float(cell.value), error: inherited + cell.error };
        }
        Ok(cells)
    }

    /// Sums the values at the `asked` places over the numbers of jumps, until what is left cannot matter.
    /// With `averages`, a jump takes a mean, so that no later value lies outside the present ones.
    fn follow(
        &self,
        jumps: &Jumps,
        shares: &Shares,
        mut values: Vec<f64>,
        asked: &[u32],
        averages: bool,
    ) -> Outcome<Cells<f64>> {
        let (mut sums, mut next, mut range) = (vec![0.0; asked.len()], values.clone(), [0.0, 1.0]);
        for count in 0.. {
            let (share, rest) = shares.at(count);
            sums.iter_mut().zip(asked).for_each(|(sum, &place)| *sum += share * values[place as usize]);
            if count % 16 == 0 {
                self.budget.check()?;
                range = if averages { values.iter().fold(jumps.beyond, widened) } else { range };
            }
            let doubt = |sum: &f64| rest * (range[1] - range[0]) / (sum + rest * range[0] + TINY);
            if sums.iter().all(|sum| doubt(sum) <= self.precision / 2.0) {
                let error = (count + 1) as f64 * jumps.error + shares.error();
                return Ok(sums
                    .iter()
                    .map(|sum| Cell { value: (sum + rest * range[0]).max(TINY), error: error + doubt(sum) })
                    .collect());
            }
            jumps.lanes.step(&values, &mut next);
            std::mem::swap(&mut values, &mut next);
        }
        unreachable!("nothing is left after the last share")
    }

    /// The chance of being in each state after the time, from one state.
    pub fn transient(&self, start: usize, time: &Number) -> Outcome<Cells<S>> {
        let (graph, size) = (&self.space.graph, self.space.count());
        if self.space.is_continuous() && !time.is_zero() {
            let everything: Vec<u32> = (0..size as u32).collect();
            let jumps =
                self.jumps(&Members { states: everything.clone(), places: everything.clone() }, &[], time.to_f64())?;
            let (lanes, width) = jumps.lanes.transposed();
            let jumps = Jumps { error: jumps.error + width as f64 * f64::ROUNDING, lanes, ..jumps };
            let present = (0..size).map(|state| f64::from(state == start)).collect();
            let shares = Shares::new(jumps.rate, time.to_f64(), false);
            let found = self.follow(&jumps, &shares, present, &everything, false)?;
            return Ok(found
                .into_iter()
                .map(|cell| Cell { value: S::from_float(cell.value), error: cell.error })
                .collect());
        }
        let matrix = Matrix::transposed(size, |state| graph.weighted(state, &self.weights));
        let values =
            self.repeat(&matrix, (0..size).map(|state| if state == start { S::ONE } else { S::ZERO }).collect(), time)?;
        let error = time.to_f64() * (matrix.shape.width() + 3) as f64 * S::ROUNDING;
        Ok(values.into_iter().map(|value| Cell { value, error }).collect())
    }
}
