//! Reads the report of one run of pan, SPIN's compiled verifier. Its exit code says nothing.

use crate::{Failure, Verdict};

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub states: u64,
    /// The error that stopped the search.
    pub error: Option<String>,
}

impl Report {
    pub fn read(output: &str) -> Result<Self, Failure> {
        let line_with = |text: &str| output.lines().find(|line| line.contains(text)).map(str::trim);
        let limits = ["depth too small", "depth limit reached", "out of memory", "MEMLIM bound", "VECTORSZ"];
        if let Some(line) = limits.into_iter().find_map(line_with) {
            return Err(Failure::Unfinished(line.into()));
        }
        let Some(stored) = line_with("states, stored") else {
            // pan checks the automata before it searches, and gives up on some that SPIN accepted.
            return Err(match line_with("error") {
                Some(line) => Failure::Refused(line.into()),
                None => Failure::Unfinished(format!("pan wrote no report: {}", output.trim())),
            });
        };
        // Large counts are printed with an exponent.
        let states = stored.split(' ').next().and_then(|count| count.parse::<f64>().ok());
        let states = states.ok_or_else(|| Failure::Unfinished(format!("unreadable count: {stored}")))? as u64;
        let error = line_with("pan:1: ").map(String::from);
        if error.is_none() && (line_with("errors: 0").is_none() || line_with("Search not completed").is_some()) {
            return Err(Failure::Unfinished("pan stopped early".into()));
        }
        Ok(Self { states, error })
    }

    pub fn verdict(&self) -> Verdict {
        if self.error.is_some() { Verdict::Violated } else { Verdict::Holds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "State-vector 20 byte, depth reached 9, errors: 0\n   41 states, stored (50 visited)\n";

    #[test]
    fn a_clean_search_holds() {
        assert_eq!(Report::read(CLEAN), Ok(Report { states: 41, error: None }));
    }

    #[test]
    fn an_error_is_a_violation() {
        let report = Report::read("pan:1: invalid end state (at depth 2)\nerrors: 1\n 3 states, stored\n");
        assert_eq!(report.unwrap().verdict(), Verdict::Violated);
    }

    #[test]
    fn a_truncated_search_is_no_answer() {
        let report = Report::read(&format!("error: max search depth too small\n{CLEAN}"));
        assert!(matches!(report, Err(Failure::Unfinished(_))));
    }

    #[test]
    fn an_error_before_the_search_is_a_refusal() {
        let report = Report::read("error: proctype 'P' line 2, state 3: has unconditional self-loop\n");
        assert!(matches!(report, Err(Failure::Refused(_))));
    }
}
