//! A suite as JSON. Users keep these, so fields may only be added.

use std::io::{self, Write};
use std::path::Path;

use kripke_report::json::Location;
use kripke_source::{Diagnostic, Sources};
use kripke_suites::{Specification, Suite, Test};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{described, opening, target};
use crate::Error;
use crate::stored::Stored;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Step {
    input: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    precondition: String,
    output: String,
    /// After the step.
    #[serde(default)]
    state: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    manual: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    destructive: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    refusal: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<String>,
}

#[derive(Deserialize)]
struct SavedTest {
    #[serde(default)]
    start: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Saved {
    kripke_suite: u32,
    guarantee: String,
    #[serde(default)]
    may_be_cut: bool,
    tests: Vec<SavedTest>,
}

/// A suite may have millions of steps, so each gets one line and is written as it comes.
pub fn write(suite: &Suite, sources: &Sources, out: &mut dyn Write) -> io::Result<()> {
    let specification = &suite.specification;
    let step = described(suite, |arc| {
        let (input, detail) = (specification.input(arc), specification.detail(arc));
        let step = Step {
            input: input.trigger.clone(),
            precondition: input.precondition.clone(),
            output: specification.output(arc).to_owned(),
            state: target(specification, arc),
            manual: detail.is_manual,
            destructive: detail.is_destructive,
            refusal: detail.is_refusal,
            requirements: detail.requirements.clone(),
        };
        json!(step).to_string()
    });
    let untestable = specification.untestable.iter().map(|one| {
        let mut entry = json!(Location::of(sources, Some(one.span)));
        (entry["transition"], entry["reason"]) = (json!(one.transition), json!(one.reason));
        entry
    });
    let head = json!({
        "kripke_suite": FORMAT,
        "guarantee": suite.guarantee,
        "may_be_cut": suite.may_be_cut,
        "size": suite.size(),
        "assumptions": specification.assumptions,
        "untestable": untestable.collect::<Vec<_>>(),
    });
    write!(out, "{},\n  \"tests\": [", format!("{head:#}").trim_end_matches('}').trim_end())?;
    for (number, test) in suite.tests.iter().enumerate() {
        let (state, precondition) = opening(suite, test);
        let precondition =
            if precondition.is_empty() { precondition } else { format!(", \"precondition\": {}", json!(precondition)) };
        write!(
            out,
            "{}\n    {{\"start\": {}{precondition}, \"steps\": [",
            if number == 0 { "" } else { "," },
            json!(state)
        )?;
        for (position, &arc) in test.arcs.iter().enumerate() {
            out.write_all(if position == 0 { b"\n      " } else { b",\n      " })?;
            out.write_all(step(arc).as_bytes())?;
        }
        out.write_all(b"\n    ]}")?;
    }
    out.write_all(b"\n  ]\n}\n")
}

impl Stored for Saved {
    const NOUN: &str = "suite";
    const ORIGIN: &str = "a suite is written by `kripke tests -o FILE.json`";
    const LATEST_FORMAT: u32 = FORMAT;

    fn format(&self) -> u32 {
        self.kripke_suite
    }
}

/// States may have been renamed since, but each step must still have its input and its output.
pub fn read(path: &Path, specification: Specification) -> Result<Suite, Error> {
    let (saved, failure) = (Saved::open(path)?, |cause: String| Saved::failure(path, cause));
    let has_refusals = saved.tests.iter().flat_map(|test| &test.steps).any(|step| step.refusal);
    let specification = if has_refusals { specification.with_refusals() } else { specification };
    let (own, graph) = (&specification, &specification.graph);
    let names: Vec<String> = graph.states.iter().map(ToString::to_string).collect();
    let follow = |(test, number): (&SavedTest, usize)| {
        let start = graph.starts.iter().position(|start| names[start.target as usize] == test.start).unwrap_or(0);
        let mut state =
            graph.starts.get(start).ok_or_else(|| failure("the model has no initial state".to_owned()))?.target;
        let arcs = test.steps.iter().zip(1..).map(|(step, position)| {
            let fits = |&arc: &usize| {
                own.input(arc).trigger == step.input
                    && own.input(arc).precondition == step.precondition
                    && own.output(arc) == step.output
            };
            let is_elsewhere = |&arc: &usize| names[graph.arcs[arc].target as usize] != step.state;
            let arc =
                graph.states[state as usize].arcs.clone().filter(fits).min_by_key(is_elsewhere).ok_or_else(|| {
                    let problem = format!(
                        "in step {position} of test {number}, `{}` no longer answers `{}` with `{}`",
                        names[state as usize], step.input, step.output
                    );
                    failure(problem).hint("the model has changed; make the suite again")
                })?;
            state = graph.arcs[arc].target;
            Ok(arc as u32)
        });
        Ok(Test { start: start as u32, arcs: arcs.collect::<Result<_, Diagnostic>>()? })
    };
    let tests = saved.tests.iter().zip(1..).map(follow).collect::<Result<_, Diagnostic>>()?;
    let guarantee = format!("For the model as it was when the suite was saved: {}", saved.guarantee);
    Ok(Suite { specification, tests, guarantee, may_be_cut: saved.may_be_cut })
}
