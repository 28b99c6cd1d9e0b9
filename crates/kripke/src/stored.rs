//! Reads the JSON that users keep: traces, suites and baselines.

use std::path::Path;

use kripke_report::json::{SavedTrace, TRACE_FORMAT};
use kripke_source::{Diagnostic, Sources};
use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) trait Stored: DeserializeOwned {
    const NOUN: &str;
    /// How a user comes by one.
    const ORIGIN: &str;
    const LATEST_FORMAT: u32;

    fn format(&self) -> u32;

    fn failure(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::general(format!("cannot read the {} `{}`: {cause}", Self::NOUN, path.display()))
    }

    fn open(path: &Path) -> Result<Self, Diagnostic> {
        let mut sources = Sources::default();
        let file = sources.read(path).map_err(|error| Self::failure(path, error).hint(Self::ORIGIN))?;
        let stored: Self =
            serde_json::from_str(sources.text(file)).map_err(|error| Self::failure(path, error).hint(Self::ORIGIN))?;
        if stored.format() > Self::LATEST_FORMAT {
            let failure = Self::failure(path, format!("it has format {}", stored.format()));
            return Err(failure.hint("it was saved by a newer kripke"));
        }
        Ok(stored)
    }
}

impl Stored for SavedTrace {
    const NOUN: &str = "trace";
    const ORIGIN: &str = "traces are written by `check --save-traces` and `simulate --save`";
    const LATEST_FORMAT: u32 = TRACE_FORMAT;

    fn format(&self) -> u32 {
        self.kripke_trace
    }
}

/// Reads what [`System::saved`](crate::System::saved) gave, from a file of JSON.
pub fn read_trace(path: &Path) -> Result<SavedTrace, Error> {
    Ok(SavedTrace::open(path)?)
}
