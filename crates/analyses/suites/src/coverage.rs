//! How much of a specification the steps that were carried out have covered.

use std::collections::BTreeMap;

use crate::Specification;

/// The later ones prevail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    #[default]
    Untested,
    Passed,
    Failed,
}

impl Mark {
    pub fn name(self) -> &'static str {
        match self {
            Self::Untested => "untested",
            Self::Passed => "passed",
            Self::Failed => "failed",
        }
    }
}

/// Of transitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub untested: usize,
}

impl Tally {
    fn add(&mut self, mark: Mark) {
        *match mark {
            Mark::Untested => &mut self.untested,
            Mark::Passed => &mut self.passed,
            Mark::Failed => &mut self.failed,
        } += 1;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub transitions: Vec<(String, Mark)>,
    pub total: Tally,
    pub entries: BTreeMap<String, Tally>,
    pub requirements: BTreeMap<String, Tally>,
}

impl Specification {
    /// From the marks that arcs were given. Refusals count only if some were tried.
    pub fn coverage(&self, marked: &[(usize, Mark)]) -> Coverage {
        let (mut marks, mut coverage) = (vec![Mark::Untested; self.transitions], Coverage::default());
        marked.iter().for_each(|&(arc, mark)| marks[self.transition(arc)] = mark.max(marks[self.transition(arc)]));
        let (has_refusals, mut is_listed) =
            (marked.iter().any(|&(arc, _)| self.detail(arc).is_refusal), vec![false; self.transitions]);
        let arcs = (0..self.graph.arcs.len()).filter(|&arc| {
            (has_refusals || !self.detail(arc).is_refusal)
                && !std::mem::replace(&mut is_listed[self.transition(arc)], true)
        });
        let testable = arcs.map(|arc| {
            (self.describe(arc), marks[self.transition(arc)], &self.detail(arc).entries, &self.detail(arc).requirements)
        });
        let others =
            self.untestable.iter().map(|one| (one.transition.clone(), Mark::Untested, &one.entries, &one.requirements));
        for (text, mark, entries, requirements) in testable.chain(others) {
            entries.iter().for_each(|entry| coverage.entries.entry(entry.clone()).or_default().add(mark));
            requirements
                .iter()
                .for_each(|requirement| coverage.requirements.entry(requirement.clone()).or_default().add(mark));
            coverage.total.add(mark);
            coverage.transitions.push((text, mark));
        }
        coverage
    }
}
