//! BiCGSTAB (van der Vorst). It only proposes values: whoever calls it proves the bounds.

use kripke_model::{Budget, Stop};
use rayon::prelude::*;

use super::Matrix;

/// It gives up when the residual has grown by this factor.
const DIVERGENCE: f64 = 1e8;

/// A long vector is cut into stretches for the threads. The cuts depend on its length alone, and so do the results.
fn stretch(length: usize) -> usize {
    const LEAST: usize = 1 << 15;
    const MOST_STRETCHES: usize = 8;
    length.div_ceil((length / LEAST).clamp(1, MOST_STRETCHES).next_power_of_two()).max(1)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let stretch = stretch(a.len());
    if stretch == a.len() {
        return short_dot(a, b);
    }
    let sums: Vec<f64> = a.par_chunks(stretch).zip(b.par_chunks(stretch)).map(|(a, b)| short_dot(a, b)).collect();
    sums.iter().sum()
}

fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate sums let the compiler use vector instructions.
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    a.iter().zip(b).for_each(|(a, b)| (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// Calls `work` with each stretch and the place where it begins.
fn in_stretches(vector: &mut [f64], work: impl Fn(usize, &mut [f64]) + Sync) {
    let stretch = stretch(vector.len());
    vector.par_chunks_mut(stretch).enumerate().for_each(|(number, own)| work(number * stretch, own));
}

/// Gives each entry a new value, from its own and those of `a` and `b` in the same place.
pub fn update(vector: &mut [f64], [a, b]: [&[f64]; 2], value: impl Fn(f64, f64, f64) -> f64 + Sync) {
    in_stretches(vector, |first, own| {
        own.iter_mut().zip(&a[first..]).zip(&b[first..]).for_each(|((own, &a), &b)| *own = value(*own, a, b));
    });
}

impl Matrix<f64> {
    /// For a chain: what one sweep from zero makes of these constants. It is Gauss-Seidel's within each stretch.
    pub fn swept(&self, constants: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut values: Vec<f64> = constants.collect();
        in_stretches(&mut values, |first, own| {
            for place in 0..own.len() {
                let earlier =
                    |(target, weight): (usize, &f64)| Some(weight * own[..place].get(target.wrapping_sub(first))?);
                own[place] += self.row(first + place).filter_map(earlier).sum::<f64>();
            }
        });
        values
    }

    /// For a chain: what such a sweep with no constants takes away from `values`.
    pub fn loss(&self, values: &[f64], loss: &mut [f64]) {
        in_stretches(loss, |first, own| {
            own.copy_from_slice(&values[first..][..own.len()]);
            for place in 0..own.len() {
                let value = |target: usize| own.get(target.wrapping_sub(first)).unwrap_or_else(|| &values[target]);
                own[place] = self.row(first + place).fold(0.0, |sum, (target, weight)| sum + weight * value(target));
            }
            own.iter_mut().zip(&values[first..]).for_each(|(after, before)| *after = before - *after);
        });
    }
}

/// Seeks the vector that `apply` maps to `residual`, until what is left of that has shrunk by `reduction` or the
/// `sweeps` are used up. Gives the vector, and the factor by which it did shrink.
pub fn solve(
    apply: impl Fn(&[f64], &mut [f64]),
    mut residual: Vec<f64>,
    reduction: f64,
    sweeps: &mut usize,
    budget: &Budget,
) -> Result<(Vec<f64>, f64), Stop> {
    let scale = residual.iter().fold(f64::MIN_POSITIVE, |most, entry| most.max(entry.abs()));
    residual.iter_mut().for_each(|entry| *entry /= scale);
    // A random shadow makes a breakdown unlikely, which the residual of a nearly acyclic chain does not.
    let mut random = fastrand::Rng::with_seed(0);
    let shadow: Vec<f64> = residual.iter().map(|entry| entry + random.f64() * 1e-3).collect();
    let [mut solution, mut image, mut smoothed] = [0; 3].map(|_| vec![0.0; residual.len()]);
    let (mut direction, mut overlap, first) = (residual.clone(), dot(&shadow, &residual), dot(&residual, &residual));
    let mut shrunk = 1.0;
    while shrunk > reduction && shrunk < DIVERGENCE && *sweeps > 0 {
        *sweeps = sweeps.saturating_sub(3);
        budget.check()?;
        apply(&direction, &mut image);
        let stride = overlap / dot(&shadow, &image);
        if !stride.is_finite() {
            break;
        }
        update(&mut residual, [&image; 2], |rest, image, _| rest - stride * image);
        apply(&residual, &mut smoothed);
        let damping = dot(&smoothed, &residual) / dot(&smoothed, &smoothed).max(f64::MIN_POSITIVE);
        update(&mut solution, [&direction, &residual], |sum, along, rest| sum + (stride * along + damping * rest));
        update(&mut residual, [&smoothed; 2], |rest, taken, _| rest - damping * taken);
        shrunk = (dot(&residual, &residual) / first).sqrt();
        let earlier = std::mem::replace(&mut overlap, dot(&shadow, &residual));
        let turn = overlap / earlier * stride / damping;
        update(&mut direction, [&residual, &image], |along, rest, image| rest + turn * (along - damping * image));
    }
    solution.iter_mut().for_each(|entry| *entry *= scale);
    Ok((solution, shrunk))
}
