//! The models in `promela/` and the sizes at which they are timed.

use std::path::{Path, PathBuf};

use kripke_testing::spin::Tuning;

pub struct Case {
    model: &'static str,
    size: u32,
    pub fair: bool,
    pub tuning: Tuning,
}

/// At the large sizes pan searches for one to eight seconds. Its table has at least a slot for each state, and its
/// stack little more than the deepest search needs, since pan pays for both in time and memory.
pub const CASES: [Case; 10] = [
    Case::large("filter", 4, 21, 800_000),
    Case::large("window", 9, 23, 200_000),
    Case::large("election", 9, 22, 10_000),
    Case::large("philosophers", 12, 20, 1_000_000),
    Case::large("ledger", 4, 21, 800_000),
    Case::large("stabilise", 7, 21, 10_000),
    Case { fair: true, ..Case::large("tickets", 6, 22, 1_000_000) },
    Case::large("home", 4, 22, 2_000_000),
    Case::tiny("filter", 2),
    Case::tiny("election", 3),
];

impl Case {
    const fn large(model: &'static str, size: u32, table_bits: u32, depth: u32) -> Self {
        Self { model, size, fair: false, tuning: Tuning { table_bits, depth, optimise: true } }
    }

    /// Measures start-up, for which SPIN does best with an unoptimised verifier.
    const fn tiny(model: &'static str, size: u32) -> Self {
        Self { model, size, fair: false, tuning: Tuning { table_bits: 18, depth: 10_000, optimise: false } }
    }

    pub fn is_large(&self) -> bool {
        self.tuning.optimise
    }

    pub fn file(&self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("promela").join(self.model).with_extension("pml")
    }

    pub fn define(&self) -> String {
        format!("N={}", self.size)
    }

    pub fn name(&self) -> String {
        format!("{} {}{}", self.model, self.define(), if self.fair { " --fair" } else { "" })
    }
}
