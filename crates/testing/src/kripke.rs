//! Runs the `kripke` binary and reads its JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::child::{self, Cost};
use crate::{Failure, Verdict, Verdicts};

const BAD_INPUT: i32 = 2;

pub struct Kripke {
    pub binary: PathBuf,
    pub limit: Duration,
}

impl Kripke {
    /// The number of reachable states, with no reduction.
    pub fn states(&self, file: &Path) -> Result<u64, Failure> {
        #[derive(Deserialize)]
        struct Stats {
            states: u64,
        }
        let (Stats { states }, _) = self.run("stats", file, &[])?;
        Ok(states)
    }

    pub fn check(&self, file: &Path, options: &[&str]) -> Result<(Verdicts, Cost), Failure> {
        #[derive(Deserialize)]
        struct Report {
            results: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            id: String,
            name: Option<String>,
            #[serde(alias = "value")]
            verdict: Reply,
        }
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Reply {
            Word(Verdict),
            Steps(u64),
        }
        let verdict = |reply| match reply {
            Reply::Word(verdict) => verdict,
            Reply::Steps(steps) => Verdict::Steps(steps),
        };
        let (Report { results }, cost) = self.run("check", file, options)?;
        Ok((results.into_iter().map(|entry| (entry.name.unwrap_or(entry.id), verdict(entry.verdict))).collect(), cost))
    }

    pub fn run<T: DeserializeOwned>(&self, job: &str, file: &Path, options: &[&str]) -> Result<(T, Cost), Failure> {
        let mut command = child::command(&self.binary, self.limit);
        let finished = child::run(command.arg(job).arg(file).args(options).args(["--format", "json"]))?;
        if finished.code == BAD_INPUT {
            let output = format!("{} {}", finished.stdout, finished.stderr);
            return Err(Failure::Refused(output.split_whitespace().collect::<Vec<_>>().join(" ")));
        }
        let answer = serde_json::from_str(&finished.stdout).map_err(|error| {
            Failure::Unfinished(format!("`{job}` exited with {} ({error}) {}", finished.code, finished.stderr.trim()))
        })?;
        Ok((answer, finished.cost))
    }
}
