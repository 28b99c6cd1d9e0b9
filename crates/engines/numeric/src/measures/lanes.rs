//! A chain's matrix with neighbouring rows side by side, for the vector instructions that this processor has.

use rayon::prelude::*;

use super::steps::{RUN, kept_positive};
use crate::equations::Matrix;

const LANES: usize = 8;

#[derive(Default)]
pub struct Lanes {
    rows: usize,
    /// By group of rows, where its entries begin. A short row is padded with zeros.
    starts: Vec<u32>,
    targets: Vec<[u32; LANES]>,
    probabilities: Vec<[f64; LANES]>,
    constants: Vec<[f64; LANES]>,
}

impl Lanes {
    pub fn add_row(&mut self, edges: impl Iterator<Item = (usize, f64)>, constant: f64) {
        let (group, lane) = (self.rows / LANES, self.rows % LANES);
        if lane == 0 {
            self.starts.push(self.targets.len() as u32);
            self.constants.push([0.0; LANES]);
        }
        for ((target, probability), at) in edges.zip(self.starts[group] as usize..) {
            if at == self.targets.len() {
                self.targets.push([target as u32; LANES]);
                self.probabilities.push([0.0; LANES]);
            }
            (self.targets[at][lane], self.probabilities[at][lane]) = (target as u32, probability);
        }
        self.constants[group][lane] = constant;
        self.rows += 1;
    }

    #[inline(always)]
    fn entries(&self, group: usize) -> impl Iterator<Item = (&[u32; LANES], &[f64; LANES])> {
        let range =
            self.starts[group] as usize..self.starts.get(group + 1).map_or(self.targets.len(), |&end| end as usize);
        self.targets[range.clone()].iter().zip(&self.probabilities[range])
    }

    /// The matrix that moves a distribution one step on, and the length of its longest row.
    pub fn transposed(&self) -> (Self, usize) {
        let row = |row: usize| {
            self.entries(row / LANES)
                .map(move |(targets, probabilities)| (targets[row % LANES] as usize, &probabilities[row % LANES]))
        };
        let (matrix, mut lanes) = (
            Matrix::transposed(self.rows, |state| row(state).filter(|&(_, &probability)| probability > 0.0)),
            Self::default(),
        );
        (0..self.rows).for_each(|state| {
            lanes.add_row(matrix.row(state).map(|(source, &probability)| (source, probability)), 0.0)
        });
        (lanes, matrix.shape.width())
    }

    /// As [`Matrix::step`].
    pub fn step(&self, values: &[f64], next: &mut [f64]) {
        next.par_chunks_mut(RUN).enumerate().with_min_len(2).for_each(|(run, slots)| {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || self.step_groups(run * RUN / LANES, values, slots),
            );
        });
    }

    #[inline(always)]
    fn step_groups(&self, first: usize, values: &[f64], slots: &mut [f64]) {
        let Some(last) = values.len().checked_sub(1) else { return };
        for (slots, group) in slots.chunks_mut(LANES).zip(first..) {
            let mut sums = self.constants[group];
            for (targets, probabilities) in self.entries(group) {
                for lane in 0..LANES {
                    // The limit changes no target, but spares a branch on each.
                    sums[lane] += probabilities[lane] * values[(targets[lane] as usize).min(last)];
                }
            }
            slots.iter_mut().zip(sums).for_each(|(slot, sum)| *slot = kept_positive(sum));
        }
    }
}
