//! A long-run average from Poisson's equation. Give each state any bias: the average lies between the least and the
//! greatest of a state's reward plus the drift of the bias there. The right bias makes those all the same.

use kripke_model::{Budget, Stop};

use super::{Block, krylov};
use crate::scalar::Cell;

/// For a chain that nothing leaves. `None` if the sweeps run out, or the bounds stop closing in.
pub fn average(
    block: &Block<f64>,
    precision: f64,
    mut sweeps: usize,
    budget: &Budget,
) -> Result<Option<Cell<f64>>, Stop> {
    let (matrix, size) = (&block.matrix, block.size());
    // The unknown average takes the place of the last state's bias, which is free.
    let mut stay = matrix.swept(block.totals.iter().map(|total| 1.0 / total));
    let mean_stay = stay.iter().sum::<f64>() / size as f64;
    stay.iter_mut().for_each(|time| *time /= mean_stay);
    let apply = |bias: &[f64], loss: &mut [f64]| {
        matrix.loss(bias, loss);
        krylov::update(loss, [&stay; 2], |loss, stay, _| loss + stay * bias[size - 1]);
    };
    let (mut bias, mut gains, mut last_width) = (vec![0.0; size], vec![0.0; size], f64::INFINITY);
    loop {
        let (mut low, mut high) = (f64::INFINITY, 0f64);
        for state in 0..size {
            let terms = matrix.row(state).map(|(target, probability)| probability * (bias[target] - bias[state]));
            let (sum, bulk) = terms.fold((matrix.constants[state], matrix.constants[state]), |(sum, bulk), term| {
                (sum + term, bulk + term.abs())
            });
            let doubt = 3.0 * block.rounding * bulk * block.totals[state];
            gains[state] = sum * block.totals[state];
            (low, high) = (low.min(gains[state] - doubt), high.max(gains[state] + doubt));
        }
        let width = high - low;
        if width <= precision * low && gains.iter().all(|gain| gain.is_finite()) {
            return Ok(Some(Cell { value: f64::midpoint(low, high), error: width / low / 2.0 + 2.0 * f64::EPSILON }));
        }
        if sweeps == 0 || width > std::mem::replace(&mut last_width, width) / 2.0 {
            return Ok(None);
        }
        let level = if low > 0.0 { low } else { gains.iter().map(|gain| gain.abs()).sum::<f64>() / size as f64 };
        let residual =
            matrix.swept(gains.iter().zip(&block.totals).map(|(gain, total)| (gain - gains[size - 1]) / total));
        let (correction, shrunk) =
            krylov::solve(apply, residual, (precision * level / width / 20.0).clamp(1e-10, 1e-2), &mut sweeps, budget)?;
        if shrunk < 1.0 {
            bias.iter_mut().zip(&correction).for_each(|(bias, change)| *bias += change - correction[size - 1]);
        }
    }
}
