//! What came of a run. A test's result is also a line of the journal, so fields may only be added.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Failed,
    /// It failed, but not every time.
    Flaky,
    /// It stopped before a destructive step.
    Withheld,
    /// The device made a choice, as it may, after which the rest could not be carried out.
    Diverted,
    ConnectionLost,
    /// The run was interrupted first.
    Unfinished,
}

impl Verdict {
    pub const ALL: [Self; 7] = [
        Self::Passed,
        Self::Failed,
        Self::Flaky,
        Self::Withheld,
        Self::Diverted,
        Self::ConnectionLost,
        Self::Unfinished,
    ];

    pub fn name(self) -> &'static str {
        ["passed", "failed", "flaky", "withheld", "diverted", "connection lost", "unfinished"][self as usize]
    }

    /// Whether resuming leaves the test alone.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Passed | Self::Failed | Self::Flaky | Self::Diverted)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The one that went wrong, or `the reset`.
    pub transition: String,
    /// Its place in the model, as `file:line`.
    pub place: Option<String>,
    /// A run from a reset that shows it, with that transition last.
    pub steps: Vec<String>,
    pub expected: String,
    pub observed: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestResult {
    /// From 1.
    pub test: usize,
    pub verdict: Verdict,
    /// How many of its steps passed, and how many it has.
    pub passed: usize,
    pub steps: usize,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Results {
    pub tests: Vec<TestResult>,
    pub guarantee: String,
}

impl Results {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.tests.iter().filter(|test| test.verdict == verdict).count()
    }
}
