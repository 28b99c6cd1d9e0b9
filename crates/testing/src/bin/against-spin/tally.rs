//! How SPIN's answers are distributed, which shows whether the random programs test anything.

use std::collections::BTreeMap;
use std::fmt;

use kripke_testing::Verdict;

use crate::{Model, Outcome};

/// With fewer of the seeds answered, agreement on the rest would say too little.
const LEAST_ANSWERED_PERCENT: usize = 90;

#[derive(Default)]
pub struct Tally {
    pub disagreeing: usize,
    models: usize,
    answered: usize,
    seeds: usize,
    answered_seeds: usize,
    run_time_errors: usize,
    sizes: Vec<u64>,
    verdicts: BTreeMap<String, Split>,
}

#[derive(Default)]
struct Split {
    holds: usize,
    violated: usize,
}

impl Tally {
    pub fn add(&mut self, model: &Model, outcome: &Outcome) {
        let is_seed = usize::from(matches!(model, Model::Seed(_)));
        self.models += 1;
        self.seeds += is_seed;
        self.disagreeing += usize::from(!outcome.disagreements.is_empty());
        let Ok(answers) = &outcome.spin else { return };
        self.answered += 1;
        self.answered_seeds += is_seed;
        self.run_time_errors += usize::from(answers.states.is_none());
        self.sizes.extend(answers.states);
        for (id, &verdict) in &answers.verdicts {
            let is_built_in = ["assertions", "deadlock", "acceptance", "progress", "never"].contains(&id.as_str());
            let kind = if is_built_in { id } else { "ltl" };
            self.count(kind, verdict);
            if let Some(fair) = answers.fair_verdicts.as_ref().filter(|_| verdict == Verdict::Violated)
                && !["assertions", "deadlock"].contains(&kind)
            {
                self.count("violated, then --fair", fair[id]);
            }
        }
    }

    fn count(&mut self, kind: &str, verdict: Verdict) {
        let split = self.verdicts.entry(kind.into()).or_default();
        *if verdict == Verdict::Holds { &mut split.holds } else { &mut split.violated } += 1;
    }

    pub fn passes(&self) -> bool {
        self.disagreeing == 0 && self.answered_enough()
    }

    fn answered_enough(&self) -> bool {
        self.answered_seeds * 100 >= self.seeds * LEAST_ANSWERED_PERCENT
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { answered, models, run_time_errors, .. } = self;
        writeln!(out, "SPIN answered {answered} of {models} models, {run_time_errors} with a run-time error")?;
        if !self.answered_enough() {
            writeln!(out, "that is fewer than {LEAST_ANSWERED_PERCENT}% of the seeds")?;
        }
        let mut sizes = self.sizes.clone();
        sizes.sort_unstable();
        if let Some(last) = sizes.len().checked_sub(1) {
            let [least, low, median, high, most] = [0, 10, 50, 90, 100].map(|percent| sizes[last * percent / 100]);
            writeln!(out, "states: {least} to {most}, median {median}, four in five from {low} to {high}")?;
        }
        for (kind, Split { holds, violated }) in &self.verdicts {
            writeln!(out, "{kind:<22} {holds:>5} hold {violated:>5} violated")?;
        }
        Ok(())
    }
}
