//! The answers to a home's properties, and the findings that qualify them.

use kripke_home::{DependencyIndex, Home, Property, Timeline, time};
use kripke_model::{Answer, Budget, Finding, Severity, Trace, Verdict};
use kripke_source::Sources;
use kripke_timed::{Decision, Proof, ProofEnvironment, Violation};

use super::{actor, create_replayable_trace, moments};
use crate::Change;

pub struct PropertyResult {
    pub answer: Answer,
    pub proof: Option<Proof>,
    pub findings: Vec<Finding>,
    pub zone_count: usize,
}

fn create_trace(home: &Home, violation: &Violation) -> Trace {
    let last = violation.lines.iter().rev().find_map(|line| line.rule);
    let others = violation.rules.iter().filter(|&&rule| Some(rule) != last);
    let others: Vec<String> = others.map(|&rule| actor(home, rule)).collect();
    let blame = match last.map(|last| actor(home, last)) {
        None => "no rule acts".to_owned(),
        Some(last) if others.is_empty() => format!("only {last} acts"),
        Some(last) => format!("{last} acts last, after {}", others.join(", ")),
    };
    let timeline = &violation.timeline;
    let values = timeline.initial.iter().map(|(entity, value)| (&*home[*entity].name, value.to_string()));
    let sun = [("sunrise", timeline.sun_times.sunrise), ("sunset", timeline.sun_times.sunset)];
    let times = (timeline.start != Timeline::DEFAULT_START).then_some(("time", timeline.start)).into_iter();
    let times = times.chain(sun.into_iter().filter(|_| violation.follows_sun));
    let initial = values.chain(times.map(|(name, time)| (name, time::on_the_clock(time))));
    Trace {
        initial: initial.map(|(name, value)| Change { name: name.to_owned(), value }).collect(),
        timeline: moments(home, &violation.lines),
        ..create_replayable_trace(home, timeline, &[], format!("{}; {blame}", violation.conclusion))
    }
}

/// What the owner should know of a property that holds.
fn qualify_proof(dependencies: &DependencyIndex, property: &Property, proof: &Proof, budget: &Budget) -> Vec<Finding> {
    let (home, id) = (dependencies.home, &property.id);
    let create_finding = |kind, severity, message| Finding {
        span: Some(property.span),
        ..Finding::new(kind, severity, vec![id.clone()], message)
    };
    let vacuous = kripke_timed::find_impossible_premise(dependencies, &property.claim, budget).map(|entity| Finding {
        hint: Some("check the property's values, or allow more with an `assume` statement".to_owned()),
        ..create_finding(
            "vacuous",
            Severity::Warning,
            format!("`{id}` never applies: under its assumptions, its test of {} is never true", home[entity].name),
        )
    });
    let restart = kripke_timed::find_restart_violation(dependencies, &property.claim, proof, budget).map(|violation| {
        let (message, trace) =
            (format!("`{id}` holds only if Home Assistant does not restart"), create_trace(home, &violation));
        Finding {
            timeline: trace.timeline.clone(),
            trace: Some(Trace { timeline: Vec::new(), ..trace }),
            hint: Some("use a timer with `restore: true`, or add a trigger on Home Assistant's start".to_owned()),
            ..create_finding("restart-sensitive", Severity::Note, message)
        }
    });
    vacuous.into_iter().chain(restart).collect()
}

pub fn check_property(
    dependencies: &DependencyIndex,
    property: &Property,
    sources: &Sources,
    budget: &Budget,
) -> PropertyResult {
    let home = dependencies.home;
    let (decision, zone_count) =
        kripke_timed::decide(dependencies, &property.claim, &ProofEnvironment::default(), budget);
    let (verdict, proof) = match decision {
        Decision::Holds(proof) => (Verdict::Holds, Some(proof)),
        Decision::Violated(violation) => (Verdict::Violated(create_trace(home, &violation)), None),
        Decision::Undecided(reason) => (Verdict::Undecided(reason.describe(home, |span| sources.place(span))), None),
    };
    let answer = Answer {
        id: property.id.clone(),
        name: None,
        table: None,
        text: property.text.clone(),
        span: Some(property.span),
        assumptions: proof.iter().flat_map(|proof| kripke_timed::describe_assumptions(proof.assumptions())).collect(),
        verdict,
    };
    let findings = proof.iter().flat_map(|proof| qualify_proof(dependencies, property, proof, budget)).collect();
    PropertyResult { answer, proof, findings, zone_count }
}
