//! The `assume` statements of a home, which change the environment of its proofs.

use crate::time::{MINUTE, Millis};
use crate::{Home, Text};

/// Something that the environment may or may not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Disturbance {
    /// A restart that the files do not call.
    Restart,
    /// An entity is `unavailable` or `unknown`.
    Outage,
    /// A person, or a program outside the configuration, changes an entity.
    ManualChange,
    /// A person runs a script that nothing calls.
    ManualRun,
    /// An event comes from outside.
    OutsideEvent,
    /// A device ignores a command.
    LostCommand,
    /// An [`crate::UnmodelledEffect`] writes an entity in its scope.
    UnmodelledWrite,
    /// A template or an action that is not modelled fails.
    UnmodelledError,
}

#[derive(Clone, Debug)]
pub struct DisturbanceStatement {
    pub disturbance: Disturbance,
    pub is_possible: bool,
    /// The names of entities or events. If there are none, the statement covers all.
    pub subjects: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct AssumeStatements {
    pub disturbances: Vec<DisturbanceStatement>,
    /// The longest time from a command to the device's report, in Home Assistant.
    pub max_latency: Millis,
    /// The longest time that a cover or a valve is `opening` or `closing`.
    pub max_travel: Millis,
}

impl Default for AssumeStatements {
    fn default() -> Self {
        Self { disturbances: Vec::new(), max_latency: 200, max_travel: MINUTE }
    }
}

impl Home {
    /// Whether the statements allow the disturbance for the entity or event `name`, or `None` if none covers it. A
    /// statement that has the name, or that of an attribute's entity, overrides a general one.
    pub fn is_assumed_possible(&self, disturbance: Disturbance, name: &str) -> Option<bool> {
        let owner_name = name.split('[').next().unwrap_or_default();
        let covers = |statement: &&DisturbanceStatement| {
            statement.disturbance == disturbance
                && (statement.subjects.is_empty()
                    || statement.subjects.iter().any(|subject| [name, owner_name].contains(&&**subject)))
        };
        let statements = self.assume_statements.disturbances.iter().filter(covers);
        statements.max_by_key(|statement| !statement.subjects.is_empty()).map(|statement| statement.is_possible)
    }
}
