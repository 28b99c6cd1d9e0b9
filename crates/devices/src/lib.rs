//! Runs a suite on a device, which an adapter's settings say how to reach.

mod commands;
mod emulator;
mod journal;
mod links;
mod plan;
mod results;
mod runner;
mod session;
mod settings;
mod shrink;

pub use emulator::emulate;
pub use journal::Journal;
pub use plan::Plan;
pub use results::{Failure, Results, TestResult, Verdict};
pub use runner::{Advance, Runner};
pub use settings::Adapter;

/// The device can no longer be reached, for this reason. That says nothing of whether it is right.
#[derive(Debug)]
pub struct Lost(pub String);

impl<Cause: std::error::Error> From<Cause> for Lost {
    fn from(cause: Cause) -> Self {
        Self(cause.to_string())
    }
}

/// Whoever does the manual steps.
pub trait Person {
    /// Returns when it is done.
    fn perform(&mut self, instruction: &str) -> Result<(), Lost>;

    /// Which of these has happened, or else what has.
    fn observe(&mut self, expected: &[String]) -> Result<Result<usize, String>, Lost>;
}
