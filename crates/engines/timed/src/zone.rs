//! Difference bound matrices over whole numbers, always in canonical form.

use kripke_home::time::Millis;

pub const UNBOUNDED: Millis = Millis::MAX / 4;

/// Bounds on the differences of some variables, of which number 0 is always zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Zone {
    size: usize,
    bounds: Vec<Millis>,
}

impl Zone {
    /// So many variables besides number 0, each free to be anything from zero up.
    pub fn free(variables: usize) -> Self {
        let size = variables + 1;
        Self {
            size,
            bounds: (0..size * size)
                .map(|at| if at < size || at / size == at % size { 0 } else { UNBOUNDED })
                .collect(),
        }
    }

    /// The most that `a - b` can be.
    pub fn bound(&self, a: usize, b: usize) -> Millis {
        self.bounds[a * self.size + b]
    }

    /// Requires `a - b <= most`. `None` if nothing is left, and the zone is then unchanged.
    pub fn limit(&mut self, a: usize, b: usize, most: Millis) -> Option<()> {
        if most + self.bound(b, a) < 0 {
            return None;
        }
        if most < self.bound(a, b) {
            for row in 0..self.size {
                let to_b = self.bound(row, a) + most;
                if self.bound(row, a) < UNBOUNDED && to_b < self.bound(row, b) {
                    for column in 0..self.size {
                        if self.bound(b, column) < UNBOUNDED {
                            self.bounds[row * self.size + column] =
                                self.bound(row, column).min(to_b + self.bound(b, column));
                        }
                    }
                }
            }
        }
        Some(())
    }

    pub fn fix(&mut self, a: usize, b: usize, difference: Millis) -> Option<()> {
        self.limit(a, b, difference)?;
        self.limit(b, a, -difference)
    }

    /// Lets at least this much time pass.
    pub fn wait(&mut self, least: Millis) {
        for clock in 1..self.size {
            self.bounds[clock * self.size] = UNBOUNDED;
            self.bounds[clock] -= least;
        }
    }

    /// Lets the clock have any value.
    pub fn forget(&mut self, clock: usize) {
        for other in (0..self.size).filter(|&other| other != clock) {
            self.bounds[clock * self.size + other] = UNBOUNDED;
        }
        self.drop_lower_bounds(clock);
    }

    /// Lets the clock also have any value below one that it can have.
    pub fn drop_lower_bounds(&mut self, clock: usize) {
        for other in (0..self.size).filter(|&other| other != clock) {
            self.bounds[other * self.size + clock] = self.bound(other, 0);
        }
    }

    /// The zone over new clocks, each a copy of an old one or else zero.
    pub fn renamed(&self, origins: &[Option<usize>]) -> Self {
        let old = || [0].into_iter().chain(origins.iter().map(|origin| origin.map_or(0, |timer| timer + 1)));
        Self { size: origins.len() + 1, bounds: old().flat_map(|a| old().map(move |b| self.bound(a, b))).collect() }
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(own, others)| own >= others)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.bounds)
    }
}
