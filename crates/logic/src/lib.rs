//! Temporal formulas, their automata, and the graph algorithms that decide them.

mod automaton;
pub mod ctl;
mod formula;
pub mod graph;
mod lasso;
pub mod normal;

pub use automaton::{Automaton, TooLarge, Transition};
pub use formula::{Formula, Infix, Prefix};
pub use lasso::{holds_on_lasso, truth_along};
