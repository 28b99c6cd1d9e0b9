//! The findings that are known already, so that a check fails only on new ones.

use std::path::Path;

use kripke_model::{Finding, Place};
use kripke_source::Span;
use serde::{Deserialize, Serialize};

use crate::stored::Stored;
use crate::{Error, Outcome};

const FORMAT: u32 = 1;

/// A finding is known by its kind and its subjects, so moving or rewording a rule does not make it new.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    kripke_baseline: u32,
    findings: Vec<Known>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Known {
    kind: String,
    subjects: Vec<String>,
    #[serde(default)]
    message: String,
}

impl Stored for Baseline {
    const NOUN: &str = "baseline";
    const ORIGIN: &str = "`--write-baseline FILE` makes one";
    const LATEST_FORMAT: u32 = FORMAT;

    fn format(&self) -> u32 {
        self.kripke_baseline
    }
}

impl Baseline {
    pub fn of(outcome: &Outcome) -> Self {
        let known = |finding: &Finding| Known {
            kind: finding.kind.to_owned(),
            subjects: finding.subjects.clone(),
            message: finding.message.clone(),
        };
        Self {
            kripke_baseline: FORMAT,
            findings: outcome.findings.iter().filter(|finding| finding.is_raised()).map(known).collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self::open(path)?)
    }

    /// Waives the findings that it knows.
    pub fn apply(&self, outcome: &mut Outcome) {
        for finding in outcome.findings.iter_mut().filter(|finding| finding.is_raised()) {
            if self.findings.iter().any(|known| {
                known.kind == finding.kind && finding.subjects.iter().all(|subject| known.subjects.contains(subject))
            }) {
                finding.waive(Place {
                    span: finding.span.unwrap_or(Span::default()),
                    text: "it is in the baseline".to_owned(),
                });
            }
        }
    }
}
