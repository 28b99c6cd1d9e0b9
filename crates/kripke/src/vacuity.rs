//! Finds the properties that hold only because nothing puts them to the test. Each reason is a question of its own,
//! a probe, which the engines answer along with the properties.

use kripke_logic::Formula;
use kripke_model::{Answer, DeadEnds, ExprId, Finding, Probe, Property, Question, Severity, Verdict};

enum Reason {
    NoInitialState,
    /// For the linear-time properties, or for the branching ones, which know no compassion.
    NoFairRun {
        is_linear: bool,
    },
    Premise(usize, String),
}

/// One for each probe.
pub struct Suspicions(Vec<Reason>);

/// `None` if fairness has no say in it.
fn is_linear(question: &Question) -> Option<bool> {
    question.dead_ends().map(|_| matches!(question, Question::Linear(..)))
}

impl Suspicions {
    /// Adds the probes after the properties.
    pub fn raise(properties: &mut Vec<Property>) -> Self {
        let first = |wanted: &dyn Fn(&Question) -> bool| {
            properties
                .iter()
                .position(|property| !matches!(property.question, Question::Refused(_)) && wanted(&property.question))
        };
        let mut probes = vec![(Reason::NoInitialState, Question::Invariant(ExprId::FALSE), first(&|_| true))];
        for (linear, kind) in [(true, Question::Linear as fn(_, _) -> _), (false, Question::Branching)] {
            if let serves @ Some(_) = first(&|question| is_linear(question) == Some(linear)) {
                probes.push((
                    Reason::NoFairRun { is_linear: linear },
                    kind(Formula::Atom(ExprId::FALSE), DeadEnds::Discard),
                    serves,
                ));
            }
        }
        for (number, property) in properties.iter_mut().enumerate() {
            probes.extend(
                property
                    .premises
                    .drain(..)
                    .map(|premise| (Reason::Premise(number, premise.text), premise.never, Some(number))),
            );
        }
        let mut add = |(reason, question, serves)| {
            properties.push(Property { probe: Some(Probe { serves }), ..Property::new("", "", None, question) });
            reason
        };
        Self(probes.into_iter().map(&mut add).collect())
    }

    /// `questions` and `answers` are the properties', and `verdicts` the probes'.
    pub fn findings(&self, questions: &[Property], answers: &[Answer], verdicts: &[Verdict]) -> Vec<Finding> {
        let (mut findings, mut unsettled) = (Vec::<Finding>::new(), Vec::new());
        let mut is_candidate: Vec<bool> =
            answers.iter().map(|answer| matches!(answer.verdict, Verdict::Holds | Verdict::Distance(_))).collect();
        // Without a run that is fair to CTL, there is none for LTL, which compassion binds as well.
        let is_wholly_unfair = self
            .0
            .iter()
            .zip(verdicts)
            .any(|probe| matches!(probe, (Reason::NoFairRun { is_linear: false }, Verdict::Holds)));
        for (reason, verdict) in self.0.iter().zip(verdicts) {
            let concerns = |&number: &usize| match reason {
                Reason::NoInitialState => true,
                Reason::NoFairRun { is_linear: linear } => is_linear(&questions[number].question) == Some(*linear),
                Reason::Premise(own, _) => *own == number,
            };
            let concerned: Vec<usize> = (0..answers.len()).filter(concerns).collect();
            let subjects: Vec<usize> = concerned.iter().copied().filter(|&number| is_candidate[number]).collect();
            let is_refuted = concerned.iter().any(|&number| matches!(answers[number].verdict, Verdict::Violated(_)));
            let ids = subjects.iter().map(|&number| answers[number].id.clone());
            let (message, span) = match (verdict, reason) {
                (Verdict::Holds, Reason::NoInitialState) => {
                    ("the model has no initial state, so everything holds".to_owned(), None)
                }
                _ if subjects.is_empty() || is_refuted => continue,
                (Verdict::Holds, Reason::NoFairRun { .. }) => {
                    let formulas = if is_wholly_unfair { "formula about runs" } else { "LTL formula" };
                    (format!("no run goes on for ever and is fair, so every {formulas} holds"), None)
                }
                (Verdict::Holds, Reason::Premise(own, text)) => (
                    format!("{} has a premise that is never true where it counts: `{text}`", answers[*own].id),
                    answers[*own].span,
                ),
                (Verdict::Undecided(_), _) => {
                    unsettled.extend(subjects);
                    continue;
                }
                _ => continue,
            };
            match findings.last_mut().filter(|last| last.message == message) {
                Some(same) => same.subjects.extend(ids.filter(|_| span.is_none())),
                None => findings
                    .push(Finding { span, ..Finding::new("vacuous", Severity::Warning, ids.collect(), message) }),
            }
            subjects.iter().filter(|_| span.is_none()).for_each(|&number| is_candidate[number] = false);
        }
        unsettled.sort_unstable();
        unsettled.dedup();
        let subjects: Vec<String> = unsettled.into_iter().map(|number| answers[number].id.clone()).collect();
        let message = format!("it was not settled whether these hold only vacuously: {}", subjects.join(", "));
        findings.extend((!subjects.is_empty()).then(|| Finding::new("vacuous", Severity::Note, subjects, message)));
        findings
    }
}
