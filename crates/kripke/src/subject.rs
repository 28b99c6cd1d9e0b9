//! Inputs that are more than one lowered model, such as a state machine or a home.

use std::any::Any;

use kripke_model::Model;
use kripke_report::Stats;
use kripke_source::{Result, Sources};

use crate::{Outcome, Search};

/// It looks for its own defects. The properties of its system's model, if there are any, go to the engines as usual.
pub(crate) trait Subject: Any + Send + Sync {
    /// Adds to what the engines have answered: findings, assumptions, a summary, and any answers of its own.
    fn examine(&self, sources: &Sources, search: &Search, outcome: &mut Outcome) -> Result<()>;

    fn stats(&self, sources: &Sources, search: &Search) -> Result<Stats>;

    /// The model to simulate, or why there is none. It is asked for only if the system was read without one.
    fn lower(&self) -> Result<Model>;

    /// The properties that it answers itself. If there are any, its model's do not go to the engines.
    fn property_ids(&self) -> Vec<&str> {
        Vec::new()
    }
}
