//! Short depth-first searches, each in a space of its own, for the violations that breadth-first search meets late.

use kripke_model::threads::in_parallel;
use kripke_model::{DeadEnds, Outgrown, Question, Verdict};

use super::{Session, is_linear};
use crate::Budget;
use crate::evidence::Witness;
use crate::product::System;
use crate::space::{Explorer, Recording, Space};

/// After each stage, the dives together may expand one in this many of the states found so far.
pub const SHARE: u64 = 64;
const SHORTEST: u64 = 2048;
const LONGEST: u64 = 1 << 22;

/// A dive has memory for this many successors of each state, so a few huge steps cannot make it as dear as the search.
const FAN_OUT: usize = 64;

impl<'a> Session<'a> {
    /// Each open linear property, and `None` for all the open safety properties. Threads that would be idle get the
    /// same again.
    pub(super) fn targets(&self) -> Vec<(Option<usize>, u32)> {
        let mut targets: Vec<Option<usize>> = self.open(is_linear).into_iter().map(Some).collect();
        targets.extend((!self.open(Question::is_safety).is_empty()).then_some(None));
        let count = targets.len().max(self.settings.threads);
        targets.into_iter().cycle().zip(self.dives * count as u32..).take(count).collect()
    }

    pub(super) fn dive(&mut self, effort: u64) -> Result<(), Outgrown> {
        let Ok(explorer) = &self.explorer else { return Ok(()) };
        let targets = self.targets();
        let expansions = (effort / targets.len().max(1) as u64).clamp(SHORTEST, LONGEST) as usize;
        let state_bytes = 8 * explorer.machine.layout().words() + 32;
        let mut budget = self.budget.share(explorer.space.bytes(), 2 * self.settings.threads);
        budget.memory = budget.memory.min(expansions * FAN_OUT * state_bytes);
        let found =
            in_parallel(self.settings.threads, targets, |target| self.dive_for(explorer, target, expansions, budget));
        self.dives += 1;
        for refuted in found {
            for (property, verdict) in refuted? {
                (self.verdicts[property], self.is_provisional[property]) = (Some(verdict), true);
            }
        }
        Ok(())
    }

    /// The properties that one dive refutes: the `linear` one, or with `None` any of the safety ones.
    fn dive_for(
        &self,
        explorer: &Explorer<'a>,
        (linear, seed): (Option<usize>, u32),
        expansions: usize,
        budget: Budget<'_>,
    ) -> Result<Vec<(usize, Verdict)>, Outgrown> {
        let (machine, recording) = (&explorer.machine, Recording { edges: true, ..explorer.recording });
        let Ok(mut space) = Space::new(machine, &explorer.packed_initial, recording, 1, budget) else {
            return Ok(Vec::new());
        };
        let initial = space.initial.clone();
        let (witness, findings) = {
            let mut product = self.product(explorer, space.expander(machine, budget), linear, seed);
            // A dive that runs into a limit has merely found nothing.
            (product.search(&initial, budget, expansions).ok().flatten(), product.paths.into_findings())
        };
        space.findings.merge(findings);
        if !space.findings.outgrown.is_empty() {
            return Err(explorer.lacking(&space.findings, &space.view()));
        }
        let view = space.view();
        if let Some(property) = linear {
            return Ok(Vec::from_iter(
                witness.map(|run| (property, self.linear_verdict(explorer, property, &run, &view))),
            ));
        }
        let nearest =
            |id| Witness::shortest(System::new(space.view(), machine.layout(), DeadEnds::Repeat), &initial, id);
        let refuted = |property| {
            self.is_wanted(property).then_some(())?;
            let verdict = self.safety_verdict(explorer, property, &space.findings, &view, nearest)?;
            Some((property, self.announced(property, verdict, false)))
        };
        Ok(self.open(Question::is_safety).into_iter().filter_map(refuted).collect())
    }
}
