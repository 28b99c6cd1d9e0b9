//! The iterative method, with a proof.
//!
//! A vector that one step can only lower is above the solution, and one that it can only raise is below. To find
//! them, the equations are solved twice: as they are, and with a slight push on every state. The second solution lies
//! on one side. The best choice is convex or concave in the values, so its mirror image lies on the other.

use kripke_model::{Budget, Optimum, Stop};

use super::{Block, krylov};
use crate::scalar::TINY;

/// The first push is right for runs that stay in the block for this many steps.
const EXPECTED_STAY: f64 = 200.0;

/// Sweeps are left to themselves while so many of them shrink the change by this factor.
const BURST: usize = 6;
const BRISK: f64 = 0.2;

/// After so many leaps, a burst gets one more sweep.
const LEAPS_PER_SWEEP: usize = 8;

/// How well a policy is evaluated while it is still changing.
const ROUGH: f64 = 3e-2;

pub enum Progress {
    Proved(Vec<f64>, f64),
    Unfinished,
    /// Rounding hides a push as slight as the precision needs. This is the best that was proved, if anything was.
    Stalled(Option<(Vec<f64>, f64)>),
}

pub struct Iteration<'a> {
    block: &'a Block<f64>,
    precision: f64,
    values: Vec<f64>,
    /// How far the push has moved each value, divided by the push.
    shift: Vec<f64>,
    /// As a share of each value.
    push: f64,
    /// Of one step, rounding included.
    noise: f64,
    policy: Vec<u32>,
    /// Failures count many times.
    leaps: usize,
}

impl<'a> Iteration<'a> {
    pub fn new(block: &'a Block<f64>, precision: f64) -> Self {
        let (noise, zeros) = (2.0 * block.rounding, vec![0.0; block.size()]);
        let push = (precision / EXPECTED_STAY).max(4.0 * noise);
        Self { block, precision, values: zeros.clone(), shift: zeros, push, noise, policy: Vec::new(), leaps: 0 }
    }

    pub fn run(&mut self, mut sweeps: usize, budget: &Budget) -> Result<Progress, Stop> {
        let side = if self.block.matrix.optimum == Optimum::Most || !self.block.matrix.shape.has_decisions() {
            1.0
        } else {
            -1.0
        };
        loop {
            let mut values = std::mem::take(&mut self.values);
            let is_settled = self.settle(&mut values, &[], self.push / 8.0, &mut sweeps, budget)?;
            self.values = values;
            if !is_settled {
                return Ok(Progress::Unfinished);
            }
            let push = side * self.push;
            let pushes: Vec<f64> = self.values.iter().map(|value| push * (value.abs() + TINY)).collect();
            let mut pushed: Vec<f64> =
                self.values.iter().zip(&self.shift).map(|(value, shift)| value + push * shift).collect();
            let is_settled = self.settle(&mut pushed, &pushes, self.push / 4.0, &mut sweeps, budget)?;
            self.shift = pushed.iter().zip(&self.values).map(|(pushed, value)| (pushed - value) / push).collect();
            if !is_settled {
                return Ok(Progress::Unfinished);
            }
            let (error, least) = (self.proved_error(), 4.0 * self.noise);
            match error {
                Some(error) if error <= self.precision => {
                    return Ok(Progress::Proved(std::mem::take(&mut self.values), error));
                }
                _ if self.push <= least => {
                    return Ok(Progress::Stalled(error.map(|error| (self.values.clone(), error))));
                }
                Some(error) => self.push = (self.push * self.precision / error / 2.0).max(least),
                None => self.push = (self.push / 16.0).max(least),
            }
        }
    }

    fn proved_error(&self) -> Option<f64> {
        let matrix = &self.block.matrix;
        let moved = |side: f64| {
            self.values
                .iter()
                .zip(&self.shift)
                .map(|(value, shift)| (value + side * self.push * shift).max(0.0))
                .collect::<Vec<_>>()
        };
        let (low, high) = (moved(-1.0), moved(1.0));
        let is_proved = |state: usize| {
            matrix.best(state, &high) * (1.0 + self.noise) + f64::MIN_POSITIVE <= high[state]
                && (low[state] == 0.0
                    || matrix.best(state, &low) * (1.0 - self.noise) - f64::MIN_POSITIVE >= low[state])
        };
        let width = low.iter().zip(&high).map(|(low, high)| (high - low) / (low + TINY)).fold(0.0, f64::max);
        (0..matrix.size()).all(is_proved).then_some(width / 2.0 + 2.0 * f64::EPSILON)
    }

    /// Says whether a sweep came to change no value by more than its share `tolerance`.
    fn settle(
        &mut self,
        values: &mut [f64],
        pushes: &[f64],
        tolerance: f64,
        sweeps: &mut usize,
        budget: &Budget,
    ) -> Result<bool, Stop> {
        while *sweeps > 0 {
            budget.check()?;
            let (mut changes, burst) = ([0.0; 2], BURST + self.leaps / LEAPS_PER_SWEEP);
            for number in 0..burst {
                changes[usize::from(number > 0)] = self.sweep(values, pushes);
                if changes[usize::from(number > 0)] <= tolerance {
                    return Ok(true);
                }
            }
            *sweeps = sweeps.saturating_sub(burst);
            if changes[1] > changes[0] * BRISK && self.block.size() > BURST {
                self.leap(values, pushes, tolerance, tolerance / changes[1].min(1.0), sweeps, budget)?;
            }
        }
        Ok(false)
    }

    /// Gauss-Seidel. Gives the greatest relative change.
    fn sweep(&self, values: &mut [f64], pushes: &[f64]) -> f64 {
        let mut most = 0f64;
        for state in 0..values.len() {
            let value = self.block.matrix.best(state, values) + pushes.get(state).unwrap_or(&0.0);
            // Numbers near the end of the range are slow, and too small to matter.
            let value = if value.abs() < TINY * 1e-60 { 0.0 } else { value };
            let (change, size) = ((value - std::mem::replace(&mut values[state], value)).abs(), value.abs() + TINY);
            most = if change <= most * size { most } else { change / size };
        }
        most
    }

    /// Moves the values to those of the policy that looks best.
    fn leap(
        &mut self,
        values: &mut [f64],
        pushes: &[f64],
        tolerance: f64,
        needed: f64,
        sweeps: &mut usize,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let (matrix, mut reduction, chosen) = (&self.block.matrix, (needed / 10.0).clamp(1e-9, ROUGH), &mut None);
        if matrix.shape.has_decisions() {
            let is_new = self.policy.is_empty();
            if is_new {
                self.policy = matrix.first_choices();
            }
            // Few moves are mostly ties, which rounding breaks now one way and now the other.
            let moved = matrix.improve(&mut self.policy, values);
            reduction = reduction.max(if is_new { ROUGH } else { (moved as f64 / values.len() as f64).min(ROUGH) });
            self.block.make_leaving(&mut self.policy);
            *chosen = Some(matrix.under(&self.policy));
        }
        let chain = chosen.as_ref().unwrap_or(matrix);
        // What is settled is left out, so that the rounding of large values does not drown the residual of small ones.
        let residual = |state: usize| chain.worth(state, values) + pushes.get(state).unwrap_or(&0.0) - values[state];
        let open = (0..values.len()).map(|state| {
            Some(residual(state))
                .filter(|rest| rest.abs() > values[state].abs() * self.noise.min(tolerance / 4.0))
                .unwrap_or(0.0)
        });
        let (correction, shrunk) =
            krylov::solve(|vector, loss| chain.loss(vector, loss), chain.swept(open), reduction, sweeps, budget)?;
        if shrunk < 1.0 {
            values
                .iter_mut()
                .zip(correction)
                .for_each(|(value, correction)| *value = (*value + correction).max(value.min(0.0)));
        }
        // Sweeps always converge, so they take over if leaps lead nowhere.
        self.leaps += if shrunk <= reduction { 1 } else { (self.leaps + LEAPS_PER_SWEEP).min(1 << 12) };
        Ok(())
    }
}
