//! SPIN at its best: default reductions, and no more builds and searches than the answers need.

use std::path::Path;
use std::time::Duration;

use super::outline::Property;
use super::verifier::{Build, Settings, Verifier};
use crate::child::Cost;
use crate::{Failure, Verdict, Verdicts};

/// What a user who knows the model would tell SPIN.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The hash table has two to this power slots.
    pub table_bits: u32,
    pub depth: u32,
    /// Whether the search is long enough to repay `gcc -O2`.
    pub optimise: bool,
}

pub struct Timing {
    pub verdicts: Verdicts,
    /// From the file to the last answer.
    pub total: Duration,
    /// pan alone.
    pub search: Cost,
    /// The most states that one search stored.
    pub states: u64,
}

/// Answers every property of `file` under the macro definition `define`, such as `N=4`.
pub fn time(file: &Path, define: &str, fair: bool, tuning: Tuning, limit: Duration) -> Result<Timing, Failure> {
    let settings = Settings {
        spin: vec![format!("-D{define}")],
        gcc: vec![
            if tuning.optimise { "-O2" } else { "-O0" }.into(),
            if fair { "-DNFAIR=4" } else { "-DNOFAIR" }.into(),
        ],
        pan: vec![format!("-w{}", tuning.table_bits), format!("-m{}", tuning.depth), "-b".into()],
        limit,
    };
    let mut verifier = Verifier::generate(file, settings)?;
    let mut verdicts = Verdicts::new();
    let mut open = verifier.outline.liveness.clone();
    let safety = [Property::Assertions, Property::Deadlock];
    let together = verifier.search(Build::Safety, &[])?;
    match together.verdict() {
        Verdict::Holds => verdicts.extend(safety.map(|property| (property.id().into(), Verdict::Holds))),
        _ => open.extend(safety),
    }
    let mut states = together.states;
    for property in &open {
        let report = verifier.check(property, fair)?;
        states = states.max(report.states);
        verdicts.insert(property.id().into(), report.verdict());
    }
    let search = verifier.searching;
    Ok(Timing { verdicts, total: verifier.preparation.time + search.time, search, states })
}
