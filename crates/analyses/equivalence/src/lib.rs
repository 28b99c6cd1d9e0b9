//! Which states and machines behave alike.

mod compare;
mod matching;
mod partition;
mod simplify;

pub use compare::{Comparison, Reaction, Relation, Step, compare};
pub use partition::Lettered;
pub use simplify::{Simplified, simplify};
