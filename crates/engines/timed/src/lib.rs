//! Searches a slice of a home on zones, so that the cost does not depend on how long its delays are.
//!
//! Each running timer is a clock. Time passes in whole milliseconds, so every bound is closed, and every clock stops
//! at its timer's duration, so no extrapolation is needed.
//!
//! The two answers rest on different things. A [`Proof`] comes from an exhaustive search of a slice that
//! over-approximates the home. A [`Violation`] comes from a bounded search on concrete values, whose witness a
//! simulation of the whole home has confirmed.

mod assumptions;
mod bounds;
mod branching;
mod decision;
mod inputs;
mod proof;
mod properties;
mod refutation;
mod safety_monitor;
mod search;
mod space;
mod temporal;
mod witness;
mod zone;
mod zone_graph;

pub use assumptions::{Assumption, ProofEnvironment, describe_assumptions};
pub use bounds::SearchBounds;
pub use decision::{Decision, Guess, UndecidedReason, Violation};
pub use proof::{Proof, prove};
pub use properties::{decide, find_impossible_premise, find_restart_violation};
pub use search::{Depth, Found, SearchStatistics, search};
pub use witness::{Witness, replay};
