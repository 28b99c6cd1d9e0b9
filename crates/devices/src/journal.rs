//! A line of JSON for each result as it comes, so that an interrupted run loses nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use kripke_source::{Diagnostic, Result};
use kripke_suites::Suite;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{TestResult, Verdict};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Heading {
    kripke_journal: u32,
    /// A hash of the tests' inputs and outputs.
    suite: String,
    tests: usize,
}

pub struct Journal {
    file: File,
    path: PathBuf,
    /// The latest for each test.
    pub(crate) results: BTreeMap<usize, TestResult>,
}

fn fingerprint(suite: &Suite) -> String {
    let (specification, mut hash) = (&suite.specification, Sha256::new());
    for test in &suite.tests {
        hash.update(b"\x01");
        for arc in test.arcs.iter().map(|&arc| arc as usize) {
            [
                &specification.input(arc).trigger,
                "\0",
                &specification.input(arc).precondition,
                "\0",
                specification.output(arc),
                "\0",
            ]
            .into_iter()
            .for_each(|text| hash.update(text));
        }
    }
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Journal {
    /// With `resumes`, it goes on from the file. Otherwise it replaces the file, if that is the journal of a run that
    /// has ended, or with `restarts` of any.
    pub fn open(path: &Path, suite: &Suite, resumes: bool, restarts: bool) -> Result<Self> {
        let failure = |cause: &dyn std::fmt::Display| {
            Diagnostic::general(format!("cannot use the journal `{}`: {cause}", path.display()))
        };
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(!resumes)
            .truncate(false)
            .open(path)
            .map_err(|error| failure(&error))?;
        if !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err(failure(&"it is not an ordinary file"));
        }
        file.try_lock().map_err(|_| failure(&"another run is using it"))?;
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut file, &mut bytes).map_err(|error| failure(&error))?;
        let mut lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let old = lines
            .next()
            .map(serde_json::from_slice::<Heading>)
            .transpose()
            .map_err(|_| failure(&"the file is something else").hint("name another with `--journal`"))?;
        // The last line may have been cut short.
        let mut results: BTreeMap<_, _> = lines
            .filter_map(|line| serde_json::from_slice::<TestResult>(line).ok())
            .map(|result| (result.test, result))
            .collect();
        let heading = Heading { kripke_journal: FORMAT, suite: fingerprint(suite), tests: suite.tests.len() };
        let is_over = |old: &Heading| {
            results.values().filter(|result| result.verdict.is_final() || result.verdict == Verdict::Withheld).count()
                == old.tests
        };
        let has_work = results.values().any(|result| result.passed > 0 || result.verdict.is_final());
        let written = match old {
            Some(old) if old.kripke_journal > FORMAT => {
                return Err(
                    failure(&format!("it has format {}", old.kripke_journal)).hint("it was written by a newer kripke")
                );
            }
            Some(old) if resumes && old.suite != heading.suite => {
                return Err(failure(&"it is of another suite").hint("give the same model and options, or `--restart`"));
            }
            Some(_) if resumes => file.write_all(b"\n"),
            Some(old) if !restarts && has_work && !is_over(&old) => {
                return Err(failure(&"it is of a run that was not finished")
                    .hint("go on with `--resume`, or begin again with `--restart`"));
            }
            _ => {
                results.clear();
                file.set_len(0)
                    .and_then(|()| file.rewind())
                    .and_then(|()| writeln!(file, "{}", serde_json::json!(heading)))
            }
        };
        written.map_err(|error| failure(&error)).map(|()| Self { file, path: path.to_owned(), results })
    }

    /// Whether a run would find nothing left to do.
    pub fn has_ended(&self, suite: &Suite) -> bool {
        self.results.values().filter(|result| result.verdict.is_final()).count() == suite.tests.len()
    }

    pub(crate) fn record(&mut self, result: TestResult) -> std::result::Result<(), crate::Lost> {
        let line = format!("{}\n", serde_json::json!(result));
        self.results.insert(result.test, result);
        self.file
            .write_all(line.as_bytes())
            .map_err(|error| crate::Lost(format!("cannot write the journal `{}`: {error}", self.path.display())))
    }
}
