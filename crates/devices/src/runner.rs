//! A whole suite, test by test.

use std::time::{Duration, Instant};

use kripke_model::Budget;
use kripke_source::{Diagnostic, Result, Span};
use kripke_suites::Test;

use crate::session::{Deviation, Ending, Session};
use crate::{Failure, Journal, Lost, Person, Plan, Results, TestResult, Verdict};

/// How often the journal hears how far a long test has come.
const BETWEEN_NOTES: Duration = Duration::from_secs(1);

/// How far a run has come, in steps.
#[derive(Clone, Copy, Debug)]
pub struct Advance {
    pub done: usize,
    pub all: usize,
}

pub struct Runner<'a> {
    pub plan: &'a Plan<'a>,
    /// Consent to the destructive steps.
    pub may_destroy: bool,
    pub budget: Budget<'a>,
    /// Says where in the model a span is.
    pub place: &'a dyn Fn(Span) -> String,
    pub watcher: &'a dyn Fn(Advance),
}

impl Runner<'_> {
    /// It is an error only if the run cannot be set up. A lost connection is among the results.
    pub fn run(&self, journal: &mut Journal, person: &mut dyn Person) -> Result<Results> {
        let (plan, suite, access) = (self.plan, self.plan.suite, self.plan.adapter.access()?);
        let starts: std::collections::BTreeSet<u32> = suite.tests.iter().map(|test| test.start).collect();
        let openings = starts.into_iter().map(|start| plan.opening(start)).collect::<Result<Vec<_>>>()?;
        if !self.may_destroy && plan.probe.iter().chain(&openings).any(|doing| doing.is_destructive) {
            return Err(Diagnostic::general("the reset, the probe or a precondition of the start is destructive")
                .hint("consent with `--allow-destructive`"));
        }
        let untried = |number: usize| TestResult {
            test: number,
            verdict: Verdict::Unfinished,
            passed: 0,
            steps: suite.tests[number - 1].arcs.len(),
            seconds: 0.0,
            failure: None,
            reason: None,
        };
        let mut session = Session {
            plan,
            link: None,
            person,
            secret: access.secret.clone(),
            may_destroy: self.may_destroy,
            replies: Default::default(),
        };
        let mut advance = Advance { done: 0, all: suite.tests.iter().map(|test| test.arcs.len()).sum() };
        let mut is_connected = false;
        for (test, number) in suite.tests.iter().zip(1..) {
            let mut result = journal.results.get(&number).cloned().unwrap_or_else(|| untried(number));
            if !result.verdict.is_final() {
                let connection = if std::mem::replace(&mut is_connected, true) {
                    Ok(())
                } else {
                    plan.adapter.connect(&access).map(|link| session.link = link)
                };
                let (began, before) = (Instant::now(), result.seconds);
                let outcome = connection.and_then(|()| self.test(&mut session, test, &mut result, journal, advance));
                result.seconds = before + began.elapsed().as_secs_f64();
                if let Err(Lost(reason)) = &outcome {
                    let stop = self.budget.check().err();
                    result.verdict = if stop.is_some() { Verdict::Unfinished } else { Verdict::ConnectionLost };
                    result.reason = Some(stop.map_or_else(
                        || session.without_secret(reason),
                        |stop| stop.to_string().replace("search", "run"),
                    ));
                }
                if let Err(Lost(reason)) = journal.record(result) {
                    journal.results.entry(number).and_modify(|result| result.reason = Some(reason));
                    break;
                } else if outcome.is_err() {
                    break;
                }
            }
            advance.done += test.arcs.len();
        }
        let tests = (1..=suite.tests.len())
            .map(|number| journal.results.get(&number).cloned().unwrap_or_else(|| untried(number)));
        Ok(Results { tests: tests.collect(), guarantee: suite.guarantee.clone() })
    }

    /// The rest of a test of which so many steps have passed, and how many of its steps only lead there. Where the
    /// guarantee needs the whole test, that is the whole test.
    fn rest(&self, session: &Session<'_>, test: &Test, passed: usize) -> Option<(Test, usize)> {
        let specification = &self.plan.suite.specification;
        let next = *test.arcs.get(passed).filter(|_| self.plan.suite.may_be_cut)?;
        let way = specification.way(
            specification.graph.starts[test.start as usize].target,
            specification.source(next as usize),
            |arc| session.is_harmless(arc),
        )?;
        Some((Test { start: test.start, arcs: [&way, &test.arcs[passed..]].concat() }, way.len()))
    }

    fn test(
        &self,
        session: &mut Session<'_>,
        test: &Test,
        result: &mut TestResult,
        journal: &mut Journal,
        advance: Advance,
    ) -> std::result::Result<(), Lost> {
        let go_on = || self.budget.check().map_err(|stop| Lost(stop.to_string()));
        let (rest, mut approach) = self.rest(session, test, result.passed).unwrap_or_else(|| {
            result.passed = 0;
            (test.clone(), 0)
        });
        (result.verdict, result.reason, result.failure) = (Verdict::Unfinished, None, None);
        let mut noted = Instant::now();
        let ending = session.run(&rest, false, &mut || {
            if approach > 0 {
                approach -= 1
            } else {
                result.passed += 1
            }
            (self.watcher)(Advance { done: advance.done + result.passed, ..advance });
            if noted.elapsed() >= BETWEEN_NOTES {
                noted = Instant::now();
                journal.record(result.clone())?;
            }
            go_on()
        })?;
        let next = || self.plan.suite.specification.input(test.arcs[result.passed] as usize);
        (result.verdict, result.reason) = match ending {
            Ending::Passed => (Verdict::Passed, None),
            Ending::Withheld => {
                (Verdict::Withheld, Some(format!("step {} is `{}`, which is destructive", result.passed + 1, next())))
            }
            Ending::Diverted => (
                Verdict::Diverted,
                Some(format!("the device chose a way on which step {} cannot be taken", result.passed + 1)),
            ),
            Ending::Failed(deviation) => {
                let first = result.failure.insert(self.told(&deviation));
                let is_same =
                    |known: &&Failure| (&known.transition, &known.observed) == (&first.transition, &first.observed);
                let known = journal
                    .results
                    .values()
                    .filter(|other| other.verdict == Verdict::Failed)
                    .filter_map(|other| other.failure.as_ref())
                    .find(is_same);
                let (verdict, failure) = known.map_or_else(
                    || self.examine(session, deviation, &go_on),
                    |known| Ok((Verdict::Failed, known.clone())),
                )?;
                result.failure = Some(failure);
                (verdict, None)
            }
        };
        Ok(())
    }

    /// Trying again also shows whether it was the connection that failed.
    fn examine(
        &self,
        session: &mut Session<'_>,
        mut deviation: Deviation,
        go_on: &dyn Fn() -> std::result::Result<(), Lost>,
    ) -> std::result::Result<(Verdict, Failure), Lost> {
        deviation = session.shrink(deviation, go_on)?;
        for _ in 0..if session.can_repeat(&deviation.test) { self.plan.adapter.retries } else { 0 } {
            match session.again(&deviation.test, go_on)? {
                Ending::Failed(again) => deviation = again,
                Ending::Passed if self.plan.suite.specification.ambiguity().is_none() => {
                    return Ok((Verdict::Flaky, self.told(&deviation)));
                }
                _ => {}
            }
        }
        Ok((Verdict::Failed, self.told(&deviation)))
    }

    fn told(&self, deviation: &Deviation) -> Failure {
        let (specification, last) =
            (&self.plan.suite.specification, deviation.test.arcs.last().map(|&arc| arc as usize));
        Failure {
            transition: last.map_or("the reset".to_owned(), |arc| specification.describe(arc)),
            place: last.and_then(|arc| specification.span(arc)).map(self.place),
            steps: deviation.test.arcs.iter().map(|&arc| specification.describe(arc as usize)).collect(),
            expected: deviation.expected.clone(),
            observed: deviation.observed.clone(),
        }
    }
}
