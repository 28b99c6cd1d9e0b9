//! The JSON forms. A [`Trace`] is also what `--save-traces` writes and `--replay` reads, so fields may only be added.

use kripke_logic::ctl::Distance;
use kripke_model::{Answer, Change, Finding, Verdict};
use kripke_source::{Diagnostic, Sources, Span};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{findings, numbers};

/// Variables by name.
pub type Values = Map<String, Value>;

pub const TRACE_FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// In a workbook, as in `Sheet1!B4`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<String>,
}

impl Location {
    pub fn of(sources: &Sources, span: Option<Span>) -> Self {
        let position = span.map(|span| sources.position(span));
        Self {
            file: position.map(|at| at.path.display().to_string()),
            line: position.map(|at| at.line),
            cell: span.and_then(|span| sources.cell(span)),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let within = self.cell.clone().or(self.line.map(|line| line.to_string()));
        write!(out, "{}:{}", self.file.as_deref().unwrap_or_default(), within.unwrap_or_default())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement {
    pub process: String,
    #[serde(flatten)]
    pub location: Location,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub choices: Vec<u32>,
    pub statements: Vec<Statement>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub inputs: Values,
    #[serde(default)]
    pub changes: Values,
    #[serde(default)]
    pub events: Vec<String>,
    #[serde(default)]
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub process: String,
    #[serde(flatten)]
    pub location: Location,
    pub next: Vec<String>,
    pub valid_end: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    pub start: u32,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub initial: Values,
    pub steps: Vec<Step>,
    pub loop_start: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOut>,
    pub conclusion: String,
    #[serde(flatten)]
    pub location: Location,
    #[serde(default)]
    pub values: Values,
    #[serde(default)]
    pub standing: Vec<Standing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
}

/// The middle of a very long trace: so many steps, which came before the step with this index.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub steps: usize,
    pub before: usize,
}

/// A trace with what is needed to read its model in the same way again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedTrace {
    pub kripke_trace: u32,
    pub defines: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<String>,
    pub properties: Vec<String>,
    #[serde(flatten)]
    pub trace: Trace,
}

/// Truth values and numbers of up to 64 bits stay so, and everything else is a string.
pub(crate) fn values(changes: &[Change]) -> Values {
    let value = |text: &str| match text {
        "TRUE" | "FALSE" => (text == "TRUE").into(),
        _ => text
            .parse()
            .ok()
            .filter(|value: &Value| value.is_boolean() || value.is_i64() || value.is_u64())
            .unwrap_or_else(|| text.into()),
    };
    changes.iter().map(|change| (change.name.clone(), value(&change.value))).collect()
}

/// The texts that a variable's value may have been made from.
pub fn spellings(value: &Value) -> [String; 2] {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    [text.clone(), if value.is_boolean() { text.to_uppercase() } else { text }]
}

impl Trace {
    pub fn of(sources: &Sources, trace: &kripke_model::Trace) -> Self {
        let statement = |one: &kripke_model::Statement| Statement {
            process: one.process.clone(),
            location: Location::of(sources, Some(one.span)),
            text: one.text.clone(),
        };
        let step = |step: &kripke_model::TraceStep| Step {
            choices: step.choices.clone(),
            statements: step.statements.iter().map(statement).collect(),
            inputs: values(&step.inputs),
            changes: values(&step.changes),
            events: step.events.clone(),
            output: step.output.clone(),
        };
        let standing = |one: &kripke_model::Standing| Standing {
            process: one.process.clone(),
            location: Location::of(sources, one.span),
            next: one.next.clone(),
            valid_end: one.valid_end,
        };
        Self {
            start: trace.start,
            initial: values(&trace.initial),
            steps: trace.steps.iter().map(step).collect(),
            loop_start: trace.loop_start,
            left_out: trace.left_out.map(|(steps, before)| LeftOut { steps, before }),
            conclusion: trace.conclusion.clone(),
            location: Location::of(sources, trace.span),
            values: values(&trace.values),
            standing: trace.standing.iter().map(standing).collect(),
            timeline: (!trace.timeline.is_empty()).then(|| json!(findings::events(sources, &trace.timeline))),
            replay: trace.replay.as_deref().and_then(|replay| serde_json::from_str(replay).ok()),
        }
    }
}

#[derive(Serialize)]
struct Outcome<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'static str>,
    #[serde(flatten)]
    number: Option<Value>,
    property: &'a str,
    #[serde(flatten)]
    location: Location,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Trace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<Value>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    assumptions: &'a [String],
}

#[derive(Serialize)]
pub struct Report<'a> {
    results: Vec<Outcome<'a>>,
    findings: Vec<findings::Json<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub assumptions: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub account: &'a [String],
    states_stored: u64,
    /// What went wrong after the search, such as a trace that could not be saved.
    #[serde(flatten)]
    pub errors: Option<Value>,
}

pub fn answers<'a>(
    sources: &Sources,
    answers: &'a [Answer],
    findings: &'a [Finding],
    states_stored: u64,
) -> Report<'a> {
    let results = answers.iter().map(|answer| Outcome {
        id: &answer.id,
        name: answer.name.as_deref(),
        verdict: Some(answer.verdict.name()).filter(|&name| name != "computed"),
        number: match &answer.verdict {
            &Verdict::Distance(Distance::Steps(steps)) => Some(json!({ "value": steps, "bounds": [steps, steps] })),
            Verdict::Distance(Distance::Infinite) => Some(json!({ "value": "inf" })),
            Verdict::Distance(Distance::Undefined) => Some(json!({ "value": "undefined" })),
            Verdict::Value(estimate) => Some(numbers::estimate(estimate)),
            Verdict::Between(least, most) => {
                Some(json!({ "least": numbers::estimate(least), "most": numbers::estimate(most) }))
            }
            _ => None,
        },
        table: answer.table.as_ref().map(numbers::table_json),
        assumptions: &answer.assumptions,
        property: &answer.text,
        location: Location::of(sources, answer.span),
        reason: if let Verdict::Undecided(reason) = &answer.verdict { Some(reason) } else { None },
        trace: if let Verdict::Violated(trace) = &answer.verdict { Some(Trace::of(sources, trace)) } else { None },
    });
    let findings = findings.iter().map(|finding| findings::Json::of(sources, finding));
    Report {
        results: results.collect(),
        findings: findings.collect(),
        assumptions: &[],
        account: &[],
        states_stored,
        errors: None,
    }
}

pub fn error(sources: &Sources, diagnostic: &Diagnostic) -> Value {
    let (Location { file, line, cell }, column) =
        (Location::of(sources, diagnostic.span), diagnostic.span.map(|span| sources.position(span).column));
    let Diagnostic { message, hint, .. } = diagnostic;
    let mut error = json!({ "file": file, "line": line, "column": column, "message": message, "hint": hint });
    cell.into_iter().for_each(|cell| error["cell"] = cell.into());
    json!({ "errors": [error] })
}
