//! What any checker can say about a model.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Holds,
    Violated,
    Undecided,
    Steps(u64),
    #[serde(rename = "inf")]
    Infinite,
    Undefined,
}

/// Verdicts by the property's name, or else by kripke's result id.
pub type Verdicts = BTreeMap<String, Verdict>;

/// One line for each id on which the two disagree, or which only one of them reports.
pub fn differences(peer_name: &str, peer: &Verdicts, kripke: &Verdicts) -> Vec<String> {
    let show = |verdicts: &Verdicts, id| verdicts.get(id).map_or("absent".into(), Verdict::to_string);
    let ids: BTreeSet<_> = peer.keys().chain(kripke.keys()).filter(|&id| peer.get(id) != kripke.get(id)).collect();
    ids.into_iter().map(|id| format!("{id}: {peer_name} {}, kripke {}", show(peer, id), show(kripke, id))).collect()
}

/// Why a checker gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// It judged the model to be invalid.
    Refused(String),
    /// It hit a limit, crashed or could not be started.
    Unfinished(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Steps(steps) = self { write!(formatter, "{steps}") } else { self.serialize(formatter) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(reason) => write!(formatter, "refused the model: {reason}"),
            Self::Unfinished(reason) => write!(formatter, "did not finish: {reason}"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unfinished(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Holds, Undecided, Violated};
    use super::*;

    #[test]
    fn missing_and_undecided_results_are_differences() {
        let spin = Verdicts::from([("a".into(), Holds), ("b".into(), Violated), ("c".into(), Holds)]);
        let kripke = Verdicts::from([("a".into(), Holds), ("b".into(), Undecided), ("d".into(), Holds)]);
        let expected =
            ["b: SPIN violated, kripke undecided", "c: SPIN holds, kripke absent", "d: SPIN absent, kripke holds"];
        assert_eq!(differences("SPIN", &spin, &kripke), expected);
    }
}
