//! The verdicts that need the complete space.

use kripke_jit::Troubles;
use kripke_logic::ctl::Labeller;
use kripke_model::threads::in_parallel;
use kripke_model::{DeadEnds, Question, Run, Verdict};

use super::{Session, is_linear};
use crate::branching::Graph;
use crate::evidence::Witness;
use crate::space::{Explorer, WORTH_THREADS};
use crate::{Budget, Stop, emptiness, observations};

const AFTER_AN_ERROR: &str = "some runs end at a run-time error, and what would follow it is undefined";

/// Properties that are violated or undecided for a reason of their own.
type Exceptions = Vec<(usize, Verdict)>;

fn undecided(stop: Stop) -> Verdict {
    Verdict::Undecided(stop.to_string())
}

impl<'a> Session<'a> {
    /// Settles the open properties that are exceptions, and gives the verdict of all the others.
    pub(super) fn conclude(&mut self) -> Verdict {
        let Ok(explorer) = &mut self.explorer else { unreachable!("the space was explored") };
        if let Err(stop) = explorer.space.seal() {
            return undecided(stop);
        }
        let Ok(explorer) = &self.explorer else { unreachable!("the space was explored") };
        let findings = &explorer.space.findings;
        let others = if findings.error.is_some() || explorer.setups.iter().any(|setup| setup.halt.is_some()) {
            Verdict::Undecided(AFTER_AN_ERROR.to_owned())
        } else {
            findings.limit.map_or(Verdict::Holds, |_| undecided(Stop::LongStep))
        };
        let mut exceptions = self.failed_setup(explorer);
        let invariants = observations::invariants(explorer.machine.model()).zip(&findings.unevaluable);
        let unevaluable = invariants.filter(|(_, state)| state.is_some());
        exceptions.extend(unevaluable.map(|((property, _), _)| (property, undecided(Stop::UnevaluableFormula))));
        for property in self.open(Question::is_safety) {
            if exceptions.iter().all(|&(exception, _)| exception != property) {
                self.listener.hear(self.group[property], &others, true);
            }
        }
        exceptions.extend(self.decide_linear(explorer, &others));
        // On a graph with missing parts, not even a violation of a CTL formula is certain.
        if matches!(others, Verdict::Holds) {
            exceptions.extend(self.decide_branching(explorer));
        }
        for (property, verdict) in exceptions {
            self.verdicts[property].get_or_insert(verdict);
        }
        others
    }

    pub(super) fn failed_setup(&self, explorer: &Explorer<'a>) -> Exceptions {
        let Some(setup) = explorer.setups.iter().find(|setup| setup.halt.is_some()) else { return Vec::new() };
        let run = || Run { initial: setup.taken.picks.clone(), ..Run::default() };
        let refuted =
            |property| (property, Verdict::refuted(self.judge(explorer).run_to_fault(run(), Troubles::ERROR)));
        self.open(|question| matches!(question, Question::NoFault)).into_iter().map(refuted).collect()
    }

    fn decide_linear(&self, explorer: &Explorer<'a>, unrefuted: &Verdict) -> Exceptions {
        let space = &explorer.space;
        let mut open = if space.initial.is_empty() { Vec::new() } else { self.open(is_linear) };
        let threads = if space.states() < WORTH_THREADS { 1 } else { self.settings.threads };
        // Threads share least when each has a property of its own. Those that are left over get several.
        let rest = open.split_off(open.len() - open.len() % threads);
        let decide_all = |properties: Vec<usize>| {
            let at_once = threads.min(properties.len()).max(1);
            let budget = self.budget.share(space.bytes(), at_once);
            let decide = |property| {
                self.is_wanted(property).then_some(())?;
                let verdict = match self.violating_run(explorer, property, threads / at_once, budget) {
                    Ok(Some(witness)) => self.linear_verdict(explorer, property, &witness, &space.view()),
                    Ok(None) => self.announced(property, unrefuted.clone(), true),
                    Err(stop) => undecided(stop),
                };
                Some((property, verdict))
            };
            in_parallel(at_once, properties, decide)
        };
        [open, rest].into_iter().flat_map(decide_all).flatten().collect()
    }

    fn violating_run(
        &self,
        explorer: &Explorer<'a>,
        property: usize,
        threads: usize,
        budget: Budget<'_>,
    ) -> Result<Option<Witness>, Stop> {
        let (space, monitor) = (&explorer.space, || explorer.monitor(Some(property)));
        let shape = (self.dead_ends(Some(property)), explorer.machine.layout().words());
        if emptiness::is_shown((&space.view(), &space.initial), monitor, shape, threads, budget)? {
            return Ok(None);
        }
        self.product(explorer, space.view(), Some(property), 0).search(&space.initial, budget, usize::MAX)
    }

    fn decide_branching(&self, explorer: &Explorer<'a>) -> Exceptions {
        let mut open = self.open(|question| matches!(question, Question::Branching(..)));
        // A distance takes a pass over the graph for each step, so it must not hold up the others.
        open.extend(self.open(|question| matches!(question, Question::Distance { .. })));
        let Some(&first) = open.first() else { return Vec::new() };
        let dead_ends = self.question(first).dead_ends().unwrap_or(DeadEnds::Repeat);
        let mut graph = Graph::new(explorer, dead_ends, self.budget.share(explorer.space.bytes(), 1));
        let mut decide = |number: usize| {
            let (graph, property) = (graph.as_mut().map_err(|stop| *stop)?, self.property(number));
            graph.observe(number, &property.question)?;
            let mut labeller = Labeller::new(graph);
            Ok(match &property.question {
                Question::Distance { from, to, longest } => Verdict::Distance(labeller.distance(from, to, *longest)?),
                Question::Branching(formula, _) => {
                    labeller.refute(formula)?.map_or(Verdict::Holds, |(witness, why)| {
                        Verdict::refuted(self.judge(explorer).violation(
                            property,
                            &witness,
                            &explorer.space.view(),
                            Some(why),
                        ))
                    })
                }
                _ => unreachable!("only these were listed"),
            })
        };
        let decided = |property| (property, self.announced(property, decide(property).unwrap_or_else(undecided), true));
        open.into_iter().filter(|&property| self.is_wanted(property)).map(decided).collect()
    }
}
