//! The probabilities and rates that have come up, each under a number. There are seldom many, so they stay exact.

use std::sync::{Mutex, MutexGuard};

use kripke_model::{Function, Number, Numbering};

pub type WeightId = u32;

pub const ONE: WeightId = 0;
pub const ZERO: WeightId = 1;

pub struct Weights(Mutex<Numbering<Number>>);

impl Default for Weights {
    fn default() -> Self {
        let weights = Self(Mutex::default());
        assert_eq!([Number::ONE, Number::ZERO].map(|number| weights.id(number)), [ONE, ZERO]);
        weights
    }
}

impl Weights {
    pub fn id(&self, number: Number) -> WeightId {
        self.numbering().number(if number.is_zero() { Number::ZERO } else { number })
    }

    fn numbering(&self) -> MutexGuard<'_, Numbering<Number>> {
        self.0.lock().expect("nothing panics under the lock")
    }

    pub fn all(&self) -> Vec<Number> {
        self.numbering().items.clone()
    }

    pub fn number(&self, id: WeightId) -> Number {
        self.numbering().items[id as usize].clone()
    }

    pub fn combined(&self, a: WeightId, function: Function, b: WeightId) -> WeightId {
        self.id(self.number(a).apply(function, &self.number(b)))
    }
}

/// What goes with each successor of a probabilistic model, in the place of the processes that moved.
#[derive(Clone, Copy)]
pub struct Mark {
    pub weight: WeightId,
    /// On the first successor of a move: the number of its first command.
    pub opens: Option<u32>,
}

impl From<u64> for Mark {
    fn from(bits: u64) -> Self {
        Self { weight: bits as u32, opens: ((bits >> 32) as u32).checked_sub(1) }
    }
}

impl From<Mark> for u64 {
    fn from(mark: Mark) -> Self {
        mark.opens.map_or(0, |command| Self::from(command + 1) << 32) | Self::from(mark.weight)
    }
}
