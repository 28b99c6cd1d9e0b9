//! Repairs a home: it proposes edits from a fault's witness, writes each into the user's text, reads that text again,
//! and checks it. A fault that is left, or new, is the next counterexample, and leads to a further edit.

mod draft;
mod jobs;
mod judge;
mod proposals;
mod runs;
mod search;
mod version;

use kripke_home::edit::{Edit, Splice, Unfit};
use kripke_home::{Home, Line};
use kripke_source::{Result, Sources};

pub use search::mend;
pub use version::{Fault, Identity, Version};

/// How a home is read from its files, and how edits are written into them.
pub trait Notation: Sync {
    fn read(&self, sources: &mut Sources) -> Result<Home>;

    /// The changes of the text for each list of edits.
    fn write(&self, sources: &Sources, home: &Home, lists: &[&[Edit]]) -> Vec<std::result::Result<Vec<Splice>, Unfit>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    Prevents,
    /// The fault still happens, and is undone at once.
    Recovers,
}

pub struct Repair {
    pub guarantee: Guarantee,
    /// The proof of `guarantee`. `None` if it prevents a warning, which only the bounded search has failed to find.
    pub proof: Option<kripke_timed::Proof>,
    /// Each edit in words.
    pub steps: Vec<String>,
    /// Of the rules that change.
    pub owners: Vec<String>,
    /// The fault's timeline, as it goes in the result.
    pub story: Vec<Line>,
    pub result: Version,
}

#[derive(Default)]
pub struct Attempt {
    /// Those that prevent come first, and among them the smallest.
    pub repairs: Vec<Repair>,
    /// Each edit that was no repair, and why.
    pub refused: Vec<(String, String)>,
}
