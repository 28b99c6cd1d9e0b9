//! Random models and peer runners for kripke's own tests.
//!
//! Nothing here links to kripke: it is driven through its command line, as its peers are.

pub mod child;
pub mod kripke;
pub mod machines;
pub mod nusmv;
pub mod promela;
pub mod rules;
pub mod smv;
pub mod spin;
mod verdict;

pub use verdict::{Failure, Verdict, Verdicts, differences};

/// Reads `A..B`.
pub fn seed_range(text: &str) -> anyhow::Result<std::ops::Range<u64>> {
    let (start, end) = anyhow::Context::context(text.split_once(".."), "expected A..B")?;
    let range = start.parse()?..end.parse()?;
    anyhow::ensure!(!range.is_empty(), "the range is empty");
    Ok(range)
}
