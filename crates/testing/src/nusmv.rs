//! Runs NuSMV. Its results are known by the specifications' names, since it does not keep their order.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::child::{self, Cost, Finished};
use crate::{Failure, Verdict, Verdicts};

/// The options that change no answer. Which is the fastest depends on the model.
const SAFE_OPTIONS: [&[&str]; 3] = [&["-dynamic"], &["-dynamic", "-df"], &[]];

pub struct NuSmv {
    pub binary: PathBuf,
    pub limit: Duration,
}

pub struct Answers {
    pub verdicts: Verdicts,
    /// NuSMV prints six digits.
    pub states: f64,
    /// Then it says that a longest distance is 0, where kripke says that there is none.
    pub lacks_fair_states: bool,
}

/// From a line such as `[CTL  False  N/A  name]`.
fn result(line: &str) -> Option<(String, Verdict)> {
    let [_, status, _, name] =
        line.trim().strip_prefix('[')?.strip_suffix(']')?.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let verdict = match status {
        "True" => Verdict::Holds,
        "False" => Verdict::Violated,
        "Infinite" => Verdict::Infinite,
        "Undefined" => Verdict::Undefined,
        other => other.parse().map_or(Verdict::Undecided, Verdict::Steps),
    };
    Some((name.to_owned(), verdict))
}

impl Finished {
    fn complaint(&self) -> String {
        self.stderr.lines().filter(|line| line.contains("file ") || line.contains("rror")).collect::<Vec<_>>().join(" ")
    }
}

impl NuSmv {
    fn run(&self, options: &[&str], file: &Path, limit: Duration) -> Result<Finished, Failure> {
        let finished = child::run(child::command(&self.binary, limit).arg("-dcx").args(options).arg(file))?;
        if finished.code == 0 { Ok(finished) } else { Err(Failure::Refused(finished.complaint())) }
    }

    pub fn answers(&self, file: &Path) -> Result<Answers, Failure> {
        let script = tempfile::NamedTempFile::new()?;
        std::fs::write(&script, "go\ncheck_property\nshow_property\nprint_reachable_states\nquit\n")?;
        let output = self.run(&["-dynamic", "-source", &script.path().to_string_lossy()], file, self.limit)?;
        let states =
            output.stdout.split_once("reachable states: ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        Ok(Answers {
            verdicts: output.stdout.lines().filter_map(result).collect(),
            lacks_fair_states: output.stderr.contains("fair states are empty"),
            states: states.ok_or(Failure::Refused(output.complaint()))?,
        })
    }

    /// The least cost among the safe options.
    pub fn time(&self, file: &Path) -> Result<Cost, Failure> {
        let mut best = self.run(SAFE_OPTIONS[0], file, self.limit).map(|finished| finished.cost);
        for options in &SAFE_OPTIONS[1..] {
            let limit = best.as_ref().map_or(self.limit, |best| best.time + Duration::from_millis(100));
            if let Ok(Finished { cost, .. }) = self.run(options, file, limit)
                && !best.as_ref().is_ok_and(|best| best.time <= cost.time)
            {
                best = Ok(cost);
            }
        }
        best
    }
}
