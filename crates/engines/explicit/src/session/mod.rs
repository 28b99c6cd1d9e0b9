//! Answers a group of properties from one exploration.

mod conclusion;
mod dives;
mod swarm;

use std::sync::atomic::Ordering::Relaxed;

use kripke_jit::{Machine, Purpose, Troubles};
use kripke_model::{DeadEnds, Model, Outgrown, Property, Question, Verdict, passes};

use crate::evidence::{Judge, Witness};
use crate::product::Product;
use crate::space::{Explorer, Findings, Paths, Recording, StateId, Stored};
use crate::{Budget, Listener, Settings, Stop, observations};

/// With several sessions, each gets this far before any is finished.
const FIRST_LOOK: u64 = 1 << 18;

const MAX_FAIR_PROCESSES: usize = 64;

pub struct Session<'a> {
    original: &'a Model,
    asked: &'a [Property],
    /// The group's numbers among those asked. Everywhere else they are numbered within the group.
    group: Vec<usize>,
    verdicts: Vec<Option<Verdict>>,
    /// Whether the verdict came from a dive, so that a shorter counterexample may yet turn up.
    is_provisional: Vec<bool>,
    explorer: Result<Explorer<'a>, Stop>,
    settings: Settings,
    budget: Budget<'a>,
    listener: &'a dyn Listener,
    dives: u32,
}

fn is_linear(question: &Question) -> bool {
    matches!(question, Question::Linear(..) | Question::Never(_))
}

impl<'a> Session<'a> {
    pub fn new(
        original: &'a Model,
        asked: &'a [Property],
        group: Vec<usize>,
        settings: Settings,
        budget: &Budget<'a>,
        listener: &'a dyn Listener,
    ) -> Self {
        let properties = group.iter().map(|&index| asked[index].clone()).collect();
        let mut model = passes::prepare(original, properties);
        if settings.reduce {
            passes::reduce(&mut model, settings.fair);
        }
        let processes = model.actors().count();
        let verdict_beforehand = |question: &Question| match question {
            Question::NoFault if model.is_free_of_faults() && !settings.is_swarm => Some(Verdict::Holds),
            _ if settings.fair && !question.is_safety() && processes > MAX_FAIR_PROCESSES => {
                Some(Verdict::Undecided(format!("fairness is limited to {MAX_FAIR_PROCESSES} processes")))
            }
            _ => None,
        };
        let verdicts: Vec<_> = model.properties.iter().map(|property| verdict_beforehand(&property.question)).collect();
        let open = || {
            model
                .properties
                .iter()
                .zip(&verdicts)
                .filter(|(_, verdict)| verdict.is_none())
                .map(|(property, _)| &property.question)
        };
        let edges = open().any(|question| !question.is_safety());
        let justice = edges && !model.justice.is_empty();
        let fairness_bits = processes + if justice { model.justice.len() } else { 0 };
        let recording = Recording {
            checks: true,
            edges,
            fairness: edges && settings.fair || justice,
            justice,
            proviso: open().any(|question| !matches!(question, Question::NoDeadlock)) || !model.is_free_of_faults(),
            absent: u64::MAX.checked_shl(fairness_bits as u32).unwrap_or(0),
            is_main: false,
        };
        let observations = observations::for_properties(&mut model);
        let explorer = Explorer::new(Machine::new(model, Purpose::Checking, observations), recording, settings, budget);
        Self {
            original,
            asked,
            is_provisional: vec![false; group.len()],
            group,
            verdicts,
            explorer,
            settings,
            budget: *budget,
            listener,
            dives: 0,
        }
    }

    pub fn take_a_first_look(&mut self) -> Result<(), Outgrown> {
        self.explore(FIRST_LOOK).map(drop)
    }

    /// The verdicts, each with its property's number among those asked, and the number of states stored.
    pub fn finish(mut self) -> Result<(Vec<(usize, Verdict)>, u64), Outgrown> {
        let outcome = self.explore(u64::MAX)?;
        let (states, bytes) =
            self.explorer.as_ref().map_or((0, 0), |explorer| (explorer.space.states(), explorer.space.bytes()));
        let rest = match outcome {
            Ok(()) => self.conclude(),
            Err(stop) => {
                if let (Stop::OutOfMemory, Ok(explorer)) = (stop, &mut self.explorer)
                    && explorer.release().is_ok()
                {
                    // The system may have given out before the budget did.
                    self.budget.memory = self.budget.memory.min(bytes);
                    self.dive(states / 4)?;
                }
                Verdict::Undecided(format!("{stop} after {states} states"))
            }
        };
        Ok((self.verdicts_or(&rest), states))
    }

    fn verdicts_or(self, rest: &Verdict) -> Vec<(usize, Verdict)> {
        let unsettled = |property| match self.listener.wants(property) {
            true => rest.clone(),
            false => Verdict::Undecided("its verdict was no longer wanted".to_owned()),
        };
        let verdicts = self.verdicts.into_iter().zip(&self.group);
        verdicts.map(|(verdict, &property)| (property, verdict.unwrap_or_else(|| unsettled(property)))).collect()
    }

    fn property(&self, property: usize) -> &'a Property {
        &self.asked[self.group[property]]
    }

    fn question(&self, property: usize) -> &'a Question {
        &self.property(property).question
    }

    fn open(&self, wanted: impl Fn(&Question) -> bool) -> Vec<usize> {
        (0..self.group.len())
            .filter(|&property| self.verdicts[property].is_none() && wanted(self.question(property)))
            .filter(|&property| self.is_wanted(property))
            .collect()
    }

    fn is_wanted(&self, property: usize) -> bool {
        self.listener.wants(self.group[property])
    }

    fn announced(&self, property: usize, verdict: Verdict, is_final: bool) -> Verdict {
        self.listener.hear(self.group[property], &verdict, is_final);
        verdict
    }

    fn judge<'e>(&self, explorer: &'e Explorer<'a>) -> Judge<'e> {
        Judge { original: self.original, machine: &explorer.machine, fair: self.settings.fair }
    }

    /// Explores until every property has a verdict, the space is complete, or `limit` states are known.
    fn explore(&mut self, limit: u64) -> Result<Result<(), Stop>, Outgrown> {
        loop {
            let (open, needs_edges) =
                (self.open(|_| true).len(), !self.open(|question| !question.is_safety()).is_empty());
            self.budget.progress.open.store(open as u64, Relaxed);
            let explorer = match &mut self.explorer {
                Ok(explorer) if open > 0 && !explorer.space.is_complete() && explorer.space.states() < limit => {
                    explorer
                }
                other => return Ok(other.as_ref().map(drop).map_err(|&stop| stop)),
            };
            if !needs_edges {
                explorer.space.stop_recording_edges();
            }
            let outcome = explorer.advance()?;
            let (states, is_complete) = (explorer.space.states(), explorer.space.is_complete());
            self.listener.count(states);
            self.harvest();
            match outcome {
                Ok(true) if !is_complete => self.dive(states / dives::SHARE)?,
                Ok(_) => {}
                Err(stop) => return Ok(Err(stop)),
            }
        }
    }

    /// Gives verdicts to the safety properties that the exploration has refuted.
    fn harvest(&mut self) {
        let Ok(explorer) = &self.explorer else { return };
        let view = explorer.space.view();
        for property in 0..self.group.len() {
            if (self.verdicts[property].is_none() || self.is_provisional[property])
                && self.is_wanted(property)
                && let Some(verdict) = self.safety_verdict(explorer, property, &explorer.space.findings, &view, |id| {
                    Witness::through(view.history(id))
                })
            {
                self.verdicts[property] = Some(self.announced(property, verdict, true));
                self.is_provisional[property] = false;
            }
        }
    }

    fn safety_verdict(
        &self,
        explorer: &Explorer<'a>,
        property: usize,
        findings: &Findings,
        paths: &impl Stored,
        witness_to: impl Fn(StateId) -> Witness,
    ) -> Option<Verdict> {
        let judge = self.judge(explorer);
        Some(Verdict::refuted(match self.question(property) {
            Question::NoFault => {
                let faults = [(findings.assertion, Troubles::ASSERTION), (findings.error, Troubles::ERROR)];
                let (id, trouble) =
                    faults.into_iter().filter_map(|(id, trouble)| Some((id?, trouble))).min_by_key(|&(id, _)| id)?;
                judge.fault(&witness_to(id), paths, trouble)
            }
            Question::NoDeadlock => judge.deadlock(&witness_to(findings.deadlock?), paths),
            Question::Invariant(_) => {
                let index =
                    observations::invariants(explorer.machine.model()).position(|(known, _)| known == property)?;
                judge.violation(self.property(property), &witness_to(findings.violated[index]?), paths, None)
            }
            _ => return None,
        }))
    }

    fn product<'e, P: Paths>(
        &self,
        explorer: &'e Explorer<'a>,
        paths: P,
        property: Option<usize>,
        seed: u32,
    ) -> Product<'e, P> {
        Product::new(
            paths,
            explorer.monitor(property),
            self.dead_ends(property),
            explorer.machine.layout().words(),
            seed,
        )
    }

    fn dead_ends(&self, property: Option<usize>) -> DeadEnds {
        property.and_then(|property| self.question(property).dead_ends()).unwrap_or(DeadEnds::Repeat)
    }

    fn linear_verdict(
        &self,
        explorer: &Explorer<'a>,
        property: usize,
        witness: &Witness,
        paths: &impl Stored,
    ) -> Verdict {
        let trace = self.judge(explorer).violation(self.property(property), witness, paths, None);
        self.announced(property, Verdict::refuted(trace), true)
    }
}
