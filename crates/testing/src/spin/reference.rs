//! SPIN's answers with every reduction turned off.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ASSERTIONS;
use super::outline::Property;
use super::verifier::{Build, Settings, Verifier};
use crate::{Failure, Verdict, Verdicts};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answers {
    /// Absent after a run-time error, past which nothing is defined. `verdicts` then holds only `assertions`.
    pub states: Option<u64>,
    pub verdicts: Verdicts,
    /// The verdicts under weak fairness, where they could differ and SPIN can be trusted with them.
    pub fair_verdicts: Option<Verdicts>,
}

/// Asks SPIN everything about `file`. `limit` applies to each run of SPIN, gcc and pan.
pub fn answers(file: &Path, limit: Duration) -> Result<Answers, Failure> {
    let words = |text: &str| text.split(' ').map(String::from).collect();
    let settings = Settings {
        spin: words("-o1 -o2 -o3"),
        gcc: words("-O0 -DNOREDUCE -DVECTORSZ=8192 -DMEMLIM=3000 -DNFAIR=10"),
        // `-b` ends the search at the depth limit, where pan would carry on and report what it saw.
        pan: words("-w18 -m300000 -b"),
        limit,
    };
    let mut verifier = Verifier::generate(file, settings)?;
    let whole = verifier.search(Build::Safety, &["-A", "-E"])?;
    if whole.error.is_some() {
        let verdicts = Verdicts::from([(ASSERTIONS.into(), Verdict::Violated)]);
        return Ok(Answers { states: None, verdicts, fair_verdicts: None });
    }
    let liveness = verifier.outline.liveness.clone();
    let mut verdicts = Verdicts::new();
    for property in [Property::Assertions, Property::Deadlock].iter().chain(&liveness) {
        verdicts.insert(property.id().into(), verifier.check(property, false)?.verdict());
    }
    let asks_fairly = !liveness.is_empty() && is_sound_under_fairness(&mut verifier)?;
    // On some tiny models `pan -f` descends without end, which need not cost the other answers.
    let fair_verdicts = asks_fairly.then(|| under_fairness(&mut verifier, verdicts.clone()).ok()).flatten();
    Ok(Answers { states: Some(whole.states), verdicts, fair_verdicts })
}

fn under_fairness(verifier: &mut Verifier, mut verdicts: Verdicts) -> Result<Verdicts, Failure> {
    for property in verifier.outline.liveness.clone() {
        // What holds on every run holds on the fair ones.
        if verdicts[property.id()] == Verdict::Violated {
            verdicts.insert(property.id().into(), verifier.check(&property, true)?.verdict());
        }
    }
    Ok(verdicts)
}

/// `pan -f` can miss a violation on a run that ends, or on which a process waits for `timeout` or its `provided`
/// clause. It is no authority on rendezvous or priorities either.
fn is_sound_under_fairness(verifier: &mut Verifier) -> Result<bool, Failure> {
    Ok(!verifier.outline.uses_rendezvous
        && !verifier.outline.uses_priorities
        && !verifier.outline.uses_timeout_or_provided
        && verifier.search(Build::Safety, &["-A", "-q"])?.error.is_none())
}
