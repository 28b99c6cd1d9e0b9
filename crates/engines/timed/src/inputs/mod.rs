//! What the environment may do in a search, and what each such move costs. The cheapest witness is the one shown.

mod complete;
mod sampled;

use std::collections::BTreeSet;

use kripke_home::time::Millis;
use kripke_home::{EntityId, Move, Value};
use rustc_hash::FxHashMap;

use crate::{Assumption, Guess};

/// What an ordinary outside event costs. A timer, and a value other than the idle one, cost 1.
pub const EVENT_COST: u32 = 4;
/// What each thing that is not ordinary use costs at least.
pub const UNUSUAL_COST: u32 = 1000;
pub const GUESS_COST: u32 = 3 * UNUSUAL_COST;

/// An outside event waits while a lagging sensor has so many changes to report.
pub const MAX_LAGGING_REPORTS: usize = 10;

#[derive(Clone, Debug)]
pub struct InputMove {
    pub what: Move,
    pub cost: u32,
    pub guess: Option<Guess>,
    /// Whether it stands for a timer or a report, so that it can come at the same instant as any other.
    pub is_spontaneous: bool,
    /// Whether it is a change that only ends an outage.
    pub ends_outage: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The values that a read of each entity may find, with their costs.
    pub values: FxHashMap<EntityId, Vec<(Value, u32)>>,
    pub moves: Vec<InputMove>,
    pub min_event_interval: Millis,
    /// An outside event waits while a device has so many commands to report. A chattering sensor would queue hundreds.
    pub max_backlog: usize,
    /// What has kept values or moves out. `None` if they are only samples.
    pub assumptions: Option<BTreeSet<Assumption>>,
}

impl InputMove {
    fn new(what: Move, cost: u32) -> Self {
        Self { what, cost, guess: None, is_spontaneous: false, ends_outage: false }
    }
}
