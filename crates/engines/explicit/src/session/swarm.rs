//! Looks for violations in a space that is too large to store, with many lossy searches that each go their own way.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use kripke_model::threads::in_parallel;
use kripke_model::{Outgrown, Question, Verdict};

use super::Session;
use crate::Budget;
use crate::flight::{Flight, Sighting};
use crate::space::Explorer;

/// The words in which the first flights remember states. Each round has twice as many.
const FIRST_WORDS: usize = 1 << 10;
const LEAST_DEPTH_BITS: u32 = 6;

const UNREFUTED: &str = "the swarm found no violation, and it proves nothing";

#[derive(Default)]
struct Landing {
    refuted: Vec<(usize, Verdict)>,
    visits: u64,
    /// It came to its own end with bits to spare.
    is_thorough: bool,
}

impl<'a> Session<'a> {
    /// As [`Session::finish`], but no property holds.
    pub fn swarm(mut self, time: Duration) -> Result<(Vec<(usize, Verdict)>, u64), Outgrown> {
        match &mut self.explorer {
            Ok(explorer) if explorer.setups.is_empty() => {
                return Ok((self.verdicts_or(&Verdict::Undecided("the model has no initial state".to_owned())), 0));
            }
            Ok(explorer) => explorer.warm_up(),
            &mut Err(stop) => return Ok((self.verdicts_or(&Verdict::Undecided(stop.to_string())), 0)),
        }
        let (threads, budget) = (self.settings.threads, self.budget.for_at_most(time).share(0, self.settings.threads));
        let (mut words, mut visits, mut earlier, mut is_thorough) = (FIRST_WORDS, 0, None, false);
        while let Ok(explorer) = &self.explorer
            && let targets = self.targets()
            && !(targets.is_empty() || is_thorough || budget.check().is_err())
        {
            let has_news = AtomicBool::new(false);
            let fly = |target| self.fly(explorer, target, words, &has_news, budget);
            let landings = in_parallel(threads, targets, fly).into_iter().collect::<Result<Vec<_>, _>>()?;
            let round = landings.iter().map(|landing| landing.visits).sum::<u64>();
            // One collision can end a flight along a line of states, so two rounds must agree.
            let whole = landings.iter().all(|landing| landing.is_thorough).then_some(round);
            is_thorough = whole.is_some() && whole == earlier;
            (visits, earlier) = (visits + round, whole.or(earlier));
            let refuted = landings.into_iter().flat_map(|landing| landing.refuted).chain(self.failed_setup(explorer));
            for (property, verdict) in Vec::from_iter(refuted) {
                self.verdicts[property].get_or_insert(verdict);
            }
            words = if has_news.into_inner() { words } else { (2 * words).min(budget.memory / 12).max(1) };
            self.dives += 1;
            self.budget.progress.open.store(self.open(|_| true).len() as u64, Relaxed);
        }
        for property in self.open(|question| !question.is_safety() && !super::is_linear(question)) {
            self.verdicts[property] = Some(Verdict::Undecided("a swarm cannot check CTL".to_owned()));
        }
        let advice = if is_thorough { "; the model is small enough for an exact search" } else { "" };
        Ok((self.verdicts_or(&Verdict::Undecided(format!("{UNREFUTED} ({visits} visits{advice})"))), 0))
    }

    /// Ends as soon as any flight of the round has refuted something.
    fn fly(
        &self,
        explorer: &Explorer<'a>,
        (linear, seed): (Option<usize>, u32),
        words: usize,
        has_news: &AtomicBool,
        budget: Budget<'_>,
    ) -> Result<Landing, Outgrown> {
        let (mut random, mut landing) = (Rng::with_seed(seed.into()), Landing::default());
        // Some flights go as deep as they can, and the others are wide and give short runs.
        let deepest = (8 * words).ilog2().max(LEAST_DEPTH_BITS);
        let depth = 1 << if random.bool() { deepest } else { random.u32(LEAST_DEPTH_BITS..=deepest) };
        let Ok(mut flight) = Flight::new(explorer, (linear, self.dead_ends(linear)), (words, depth), random, budget)
        else {
            return Ok(landing);
        };
        while !has_news.load(Relaxed) && budget.check().is_ok() {
            let before = flight.visits;
            match (flight.fly(), linear) {
                (Sighting::Trouble, _) if !flight.findings().outgrown.is_empty() => {
                    return Err(explorer.lacking(flight.findings(), &flight.trail));
                }
                (Sighting::Run(run), Some(property)) => {
                    landing.refuted.push((property, self.linear_verdict(explorer, property, &run, &flight.trail)));
                }
                (Sighting::End, _) => {
                    landing.is_thorough = !flight.is_cut_off && flight.visits < words as u64 / 8;
                    break;
                }
                (Sighting::Trouble, _) => {
                    for property in self.open(Question::is_safety) {
                        let way_to = |id| flight.way_to(explorer, id);
                        let verdict = self.safety_verdict(explorer, property, flight.findings(), &flight.trail, way_to);
                        landing.refuted.extend(verdict.map(|found| (property, self.announced(property, found, true))));
                    }
                }
                _ => _ = budget.progress.states.fetch_add(flight.visits - before, Relaxed),
            }
            has_news.fetch_or(!landing.refuted.is_empty() || self.targets().is_empty(), Relaxed);
        }
        Ok(Landing { visits: flight.visits, ..landing })
    }
}
