//! Finds out whether a failure comes again, and how short a run still shows it.

use std::collections::HashSet;

use kripke_suites::Test;

use crate::Lost;
use crate::plan::Doing;
use crate::session::{Deviation, Ending, Session};

/// A device's time is dear.
const MOST_TRIES: usize = 100;

/// Of a longer run, only stretches near the end and at doubling distances are cut.
const SHORT: usize = 24;

impl Session<'_> {
    /// Nobody is asked to do a step again, and nothing is destroyed twice.
    fn is_repeatable(&self, arc: usize) -> bool {
        self.plan.doing(arc).is_some_and(|doing| !doing.is_destructive && !doing.is_manual())
    }

    pub fn can_repeat(&self, test: &Test) -> bool {
        let is_harmless = |opening: Doing| !opening.is_manual() && !opening.is_destructive;
        let is_automatic = self.link.is_some() && self.plan.opening(test.start).is_ok_and(is_harmless);
        is_automatic && test.arcs.iter().all(|&arc| self.is_repeatable(arc as usize))
    }

    pub fn again(&mut self, test: &Test, go_on: &dyn Fn() -> Result<(), Lost>) -> Result<Ending, Lost> {
        self.run(test, true, &mut || go_on())
    }

    /// The runs that have a shortest way in the place of one stretch, the shortest first.
    fn shortcuts(&self, test: &Test) -> Vec<Test> {
        let (specification, count) = (&self.plan.suite.specification, test.arcs.len());
        let is_cut_at = |&at: &usize| {
            count <= SHORT
                || at == 0
                || count - at <= SHORT / 2
                || (count - at).is_power_of_two()
                || at.is_multiple_of(count / 8)
        };
        let (cuts, source): (Vec<usize>, _) =
            ((0..count).filter(is_cut_at).collect(), |at: usize| specification.source(test.arcs[at] as usize));
        let stretches =
            cuts.iter().flat_map(|&from| cuts.iter().filter(move |&&to| to > from).map(move |&to| (from, to)));
        let shortened = stretches.filter_map(|(from, to)| {
            let way = specification
                .way(source(from), source(to), |arc| self.is_repeatable(arc))
                .filter(|way| way.len() < to - from)?;
            Some(Test { start: test.start, arcs: [&test.arcs[..from], &way, &test.arcs[to..]].concat() })
        });
        let mut tests: Vec<Test> = shortened.filter(|test| self.can_repeat(test)).collect();
        tests.sort_by_key(|test| test.arcs.len());
        tests
    }

    pub fn shrink(&mut self, mut failure: Deviation, go_on: &dyn Fn() -> Result<(), Lost>) -> Result<Deviation, Lost> {
        let mut tried = HashSet::new();
        'shorter: while tried.len() < MOST_TRIES {
            for test in self.shortcuts(&failure.test) {
                if tried.len() < MOST_TRIES
                    && tried.insert(test.arcs.clone())
                    && let Ending::Failed(shorter) = self.again(&test, go_on)?
                    && shorter.test.arcs.len() < failure.test.arcs.len()
                {
                    failure = shorter;
                    continue 'shorter;
                }
            }
            break;
        }
        Ok(failure)
    }
}
