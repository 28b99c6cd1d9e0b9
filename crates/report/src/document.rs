//! The results of any command in one form, from which the page, JUnit and SARIF are written.

use std::collections::BTreeMap;

use kripke_model::{Answer, Finding, Moment, Severity, Trace, Verdict};
use kripke_source::{Diagnostic, Sources, Span};
use serde::Serialize;

use crate::json::Location;
use crate::views::View;
use crate::{findings, numbers, text};

/// A page quotes so many lines on each side of a place, and so much of each.
const CONTEXT: usize = 12;
const LONGEST_LINE: usize = 400;
/// A longer run is traced in other tools by its last steps.
const LONGEST_FLOW: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Document {
    /// One for each model.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Part {
    /// The model's path.
    pub name: String,
    /// What was assumed or left out.
    pub remarks: Vec<String>,
    pub entries: Vec<Entry>,
    /// SVG, which views name by its number.
    pub(crate) pictures: Vec<String>,
    /// The lines around each quoted place, by file, or by `file!sheet`.
    pub(crate) excerpts: BTreeMap<String, BTreeMap<usize, String>>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// The input was bad, or the device was lost.
    Broken,
    Failed,
    Warning,
    Undecided,
    Computed,
    Note,
    Passed,
    /// It is no result, and only a page shows it.
    Overview,
}

/// A property's answer, a finding or a test.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub grade: Grade,
    /// In a word or a number.
    pub verdict: String,
    pub name: String,
    /// The kind of finding, or a like word for other results.
    pub kind: &'static str,
    pub text: String,
    pub place: Option<Location>,
    pub places: Vec<Remark>,
    pub remarks: Vec<String>,
    /// What this kind of finding means.
    pub meaning: Option<String>,
    pub hint: Option<String>,
    pub waiver: Option<String>,
    pub views: Vec<View>,
    /// What a terminal shows below the headline.
    #[serde(skip)]
    pub details: String,
    /// The places that the run to it passes.
    #[serde(skip)]
    pub flow: Vec<Remark>,
    #[serde(skip)]
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub text: String,
    pub place: Location,
}

/// A formula from the command line has no place.
pub(crate) fn located(sources: &Sources, span: Option<Span>) -> Option<Location> {
    text::place_in_file(sources, span).map(|_| Location::of(sources, span))
}

fn flow(sources: &Sources, trace: &Trace) -> Vec<Remark> {
    let statements =
        trace.steps[trace.steps.len().saturating_sub(LONGEST_FLOW)..].iter().flat_map(|step| &step.statements);
    let remark = |one: &kripke_model::Statement| Remark {
        text: format!("{}: {}", one.process, one.text),
        place: Location::of(sources, Some(one.span)),
    };
    statements.map(remark).chain(story(sources, &trace.timeline)).collect()
}

fn story(sources: &Sources, moments: &[Moment]) -> Vec<Remark> {
    let remark = |one: &Moment| {
        Some(Remark { text: format!("{}: {}", one.actor, one.text), place: located(sources, one.span)? })
    };
    moments[moments.len().saturating_sub(LONGEST_FLOW)..].iter().filter_map(remark).collect()
}

impl Entry {
    pub fn new(grade: Grade, verdict: &str, name: impl Into<String>, text: impl Into<String>) -> Self {
        let (place, places, remarks, meaning, hint, waiver, views, details, flow, seconds) = Default::default();
        let (verdict, name, kind, text) = (verdict.to_owned(), name.into(), "", text.into());
        Self {
            grade,
            verdict,
            name,
            kind,
            text,
            place,
            places,
            remarks,
            meaning,
            hint,
            waiver,
            views,
            details,
            flow,
            seconds,
        }
    }

    pub fn of_answer(sources: &Sources, answer: &Answer) -> Self {
        let grade = match answer.verdict {
            Verdict::Holds => Grade::Passed,
            Verdict::Violated(_) => Grade::Failed,
            Verdict::Undecided(_) => Grade::Undecided,
            _ => Grade::Computed,
        };
        let name = answer.name.iter().fold(answer.id.clone(), |id, name| format!("{id} {name}"));
        let mut entry = Self::new(grade, &text::verdict(&answer.verdict), name, &answer.text);
        (entry.kind, entry.place) = (answer.verdict.name(), located(sources, answer.span));
        match &answer.verdict {
            Verdict::Violated(trace) => {
                (entry.details, entry.flow) = (text::trace(sources, trace, false), flow(sources, trace));
                entry.place = entry.place.or(located(sources, trace.span));
            }
            Verdict::Undecided(reason) => entry.remarks.push(reason.clone()),
            Verdict::Value(number) if number.low < number.high => {
                entry.remarks.push(format!("it is proved to lie between {:?} and {:?}", number.low, number.high));
            }
            _ => {}
        }
        entry.details.extend(answer.table.iter().map(|table| numbers::table_text(&answer.id, table, false)));
        entry
    }

    pub fn of_finding(sources: &Sources, finding: &Finding) -> Self {
        let grade = match finding.severity {
            Severity::Error => Grade::Failed,
            Severity::Warning => Grade::Warning,
            Severity::Note => Grade::Note,
        };
        let verdict = if finding.waiver.is_some() { "waived" } else { finding.severity.name() };
        let remark = |text: &str, span| Some(Remark { text: text.to_owned(), place: located(sources, span)? });
        Self {
            kind: finding.kind,
            place: located(sources, finding.span),
            places: finding.places.iter().filter_map(|place| remark(&place.text, Some(place.span))).collect(),
            remarks: finding.assumptions.iter().map(|assumption| format!("assumes: {assumption}")).collect(),
            hint: finding.hint.clone(),
            waiver: finding.waiver.as_ref().map(|waiver| waiver.text.clone()),
            details: findings::details(sources, finding, false),
            flow: finding
                .trace
                .iter()
                .flat_map(|trace| flow(sources, trace))
                .chain(story(sources, &finding.timeline))
                .collect(),
            ..Self::new(grade, verdict, finding.kind, &finding.message)
        }
    }

    pub fn of_error(sources: &Sources, error: &Diagnostic, is_at_limit: bool) -> Self {
        let (grade, verdict, kind) = match is_at_limit {
            true => (Grade::Undecided, "undecided", "undecided"),
            false => (Grade::Broken, "bad input", "bad-input"),
        };
        let (place, hint) = (located(sources, error.span), error.hint.clone());
        Self { kind, place, hint, ..Self::new(grade, verdict, "input", &error.message) }
    }

    pub fn with(mut self, views: impl IntoIterator<Item = View>) -> Self {
        self.views.extend(views);
        self
    }

    /// The text with the remarks, in one line.
    pub(crate) fn message(&self) -> String {
        self.remarks.iter().fold(self.text.clone(), |text, remark| format!("{text}; {remark}"))
    }
}

impl Part {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Gives its number. A page trusts it to have every text escaped.
    pub fn add_picture(&mut self, svg: String) -> usize {
        self.pictures.push(svg);
        self.pictures.len() - 1
    }

    /// Puts the lines around the span into the page.
    pub fn quote(&mut self, sources: &Sources, span: Span) {
        let place = located(sources, sources.may_quote(span.file).then_some(span));
        let Some(Location { file: Some(file), line: Some(line), cell }) = place else { return };
        let sheet = cell.as_ref().and_then(|cell| cell.rsplit_once('!')).map(|(sheet, _)| format!("!{sheet}"));
        let lines = self.excerpts.entry(file + &sheet.unwrap_or_default()).or_default();
        for number in line.saturating_sub(CONTEXT)..=line + CONTEXT {
            // Each formula of a list is a source of its own, with the other lines blank.
            if let Some(text) =
                sources.line(span.file, number).filter(|_| lines.get(&number).is_none_or(String::is_empty))
            {
                lines.insert(number, text::shortened(text, LONGEST_LINE));
            }
        }
    }
}

impl From<Part> for Document {
    fn from(part: Part) -> Self {
        Self { parts: vec![part] }
    }
}

/// Without colours.
pub(crate) fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
