//! Packed states, and their successors at machine speed.
//!
//! A [`Machine`] lays a model's state out in 64-bit words. Its [`Generator`]s run the reference interpreter until
//! [`Machine::compile`] has been called, and code from Cranelift afterwards. Both give the same successors, so a
//! search can start at once and switch when it turns out to be long.

mod batch;
mod code;
mod compiled;
mod emit;
mod generator;
mod joiner;
mod layout;
mod protocol;
mod selection;
mod watch;
mod weights;

pub use batch::Batch;
pub use generator::{Expansion, Generator, Goal, Machine};
pub use joiner::Drawn;
pub use layout::{Layout, Purpose};
pub use protocol::Troubles;
pub use weights::{Mark, ONE, WeightId, Weights, ZERO};
