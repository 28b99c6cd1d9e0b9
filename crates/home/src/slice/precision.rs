//! How much of a home a proof follows. The rest is over-approximated, until a counterexample depends on it.

use rustc_hash::FxHashSet;

use crate::time::{Moment, Pattern};
use crate::{EntityId, RuleId};

/// A part of a home's state. Each variant says what a proof allows while the part is not tracked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    /// Every read of the entity is unknown, and its triggers may fire on any change. A timer ends at any time.
    Entity(EntityId),
    /// Its triggers fire at any time, and whether it has passed is unknown.
    Moment(Moment),
    /// Its triggers fire at any time.
    Pattern(Pattern),
    /// The hour, the minute and the second are unknown.
    Clock,
    /// The rule's delays, timeouts and `for` durations end at any time.
    Timers(RuleId),
    /// Handlers outside the slice may keep the rule busy, or stop it, at any time.
    Callers(RuleId),
}

#[derive(Clone, Debug, Default)]
pub struct Precision {
    tracked: FxHashSet<Detail>,
    tracks_everything: bool,
    pub coverage: Coverage,
}

/// The stages of a proof. Each lets more happen than the one before, and only the last over-approximates the home.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// The handlers that write what is tracked. This is where violations are found.
    #[default]
    Core,
    /// Each [`crate::UnmodelledEffect`] may write its scope between any two moves.
    Effects,
    /// So may each [`crate::Op::Havoc`] as it runs, and every handler that can fire a trigger of the slice is in it.
    Complete,
}

impl Precision {
    pub fn tracks(&self, detail: Detail) -> bool {
        self.tracks_everything || self.tracked.contains(&detail)
    }

    /// Returns whether the detail was not tracked before.
    pub fn track(&mut self, detail: Detail) -> bool {
        !self.tracks_everything && self.tracked.insert(detail)
    }

    /// Returns whether anything was not tracked before.
    pub fn track_everything(&mut self) -> bool {
        !std::mem::replace(&mut self.tracks_everything, true)
    }
}

/// How a slice stands for the home.
#[derive(Clone, Debug, Default)]
pub enum Approximation {
    /// A few sample values of a few inputs, for the bounded search for findings.
    #[default]
    Sampled,
    /// All of the handlers' code on concrete values, for a simulation.
    Whole,
    /// One concrete value for each class of values of the tracked entities. The others stay idle.
    Witness(Precision),
    /// Every run of the home, and possibly more.
    Proof(Precision),
}

impl Approximation {
    pub fn precision(&self) -> Option<&Precision> {
        match self {
            Self::Witness(precision) | Self::Proof(precision) => Some(precision),
            Self::Sampled | Self::Whole => None,
        }
    }

    pub fn tracks(&self, detail: Detail) -> bool {
        match (self, detail) {
            (Self::Proof(precision), _) | (Self::Witness(precision), Detail::Entity(_) | Detail::Pattern(_)) => {
                precision.tracks(detail)
            }
            _ => true,
        }
    }
}
