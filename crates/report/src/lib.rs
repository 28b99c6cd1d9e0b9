//! Results as text and as a page for people, and as JSON, JUnit, SARIF and VCD for programs.

mod document;
mod findings;
mod html;
pub mod json;
mod junit;
mod lanes;
pub mod numbers;
mod plot;
pub mod repairs;
mod sarif;
mod sweep;
pub mod text;
pub mod vcd;
pub mod views;
mod wrap;

use dashu_int::UBig;
use serde::{Serialize, Serializer};

pub use document::{Document, Entry, Grade, Part, Remark};
pub use plot::{Curve, plot};
pub use sweep::Sweep;

/// An exact number of any size. In JSON it is a number with all its digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(UBig);

impl Count {
    /// `None` if it is too large.
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(&self.0).ok()
    }
}

impl<T: Into<UBig>> From<T> for Count {
    fn from(number: T) -> Self {
        Self(number.into())
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::value::RawValue::from_string(self.to_string()).expect("digits are JSON").serialize(serializer)
    }
}

/// The figures of `kripke stats`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// Reachable states, counted as the language's own tool counts them. `None` if the count could not be finished.
    pub states: Option<Count>,
    /// The states found, which are all of them if `states` is given.
    pub states_found: Count,
    /// This and the size of a state are known only where the states were listed one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transitions: Option<u64>,
    /// As a diagram or table writes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared_states: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared_transitions: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automations: Option<usize>,
    /// Those in which nothing that steers was treated as unknown or skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automations_exact: Option<usize>,
    /// The most processes that exist at once. A synchronous model has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_bytes: Option<usize>,
    /// Those of the state that the user declared, with each element of an array as one.
    pub variables: usize,
    pub properties: usize,
    /// What cut the count short, or limits its meaning.
    pub notes: Vec<String>,
    /// The transitions of a strategy graph.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Classified>,
    /// Where that was asked of a diagram or table.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reach: Vec<Reach>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Classified {
    /// `sequential`, `concurrent`, `conflicting` or `merging`.
    pub class: &'static str,
    pub transition: String,
    #[serde(flatten)]
    pub location: json::Location,
}

/// A state, and the others that some run from it comes to.
#[derive(Clone, Debug, Serialize)]
pub struct Reach {
    pub state: String,
    pub reaches: Vec<String>,
}
