//! Findings as text and as JSON.

use std::fmt::Write;
use std::time::Duration;

use kripke_model::{Finding, Moment, Place, Severity};
use kripke_source::Sources;
use serde::Serialize;

use crate::json::{Location, Trace};
use crate::text::{self, BAD, FAINT, STRONG, WARNING, inert, place, place_in_file};

/// The finding in one line.
pub(crate) fn headline(sources: &Sources, finding: &Finding) -> String {
    let style = match finding.severity {
        Severity::Error => BAD,
        Severity::Warning => WARNING,
        Severity::Note => STRONG,
    };
    let grade = if finding.waiver.is_some() { "waived" } else { finding.severity.name() };
    let at = place_in_file(sources, finding.span).map_or_else(String::new, |at| format!(" ({at})"));
    let reason = finding.waiver.as_ref().map_or_else(String::new, |waiver| format!(": {}", inert(&waiver.text)));
    format!("{style}{grade:9}{style:#}  {}: {}{at}{reason}\n", finding.kind, inert(&finding.message))
}

/// What goes below the headline. A waived finding has nothing there.
pub(crate) fn details(sources: &Sources, finding: &Finding, whole_trace: bool) -> String {
    let mut out = String::new();
    if finding.waiver.is_some() {
        return out;
    }
    for Place { span, text } in &finding.places {
        let _ = writeln!(out, "       {FAINT}{}{FAINT:#}  {}", place(sources, *span), inert(text));
    }
    if finding.timeline.is_empty() {
        out.extend(finding.trace.iter().map(|trace| text::trace(sources, trace, whole_trace)));
    }
    out += &(timeline(sources, &finding.timeline) + &text::lanes(&finding.timeline, finding.gap));
    out.extend(finding.assumptions.iter().map(|assumption| format!("  assumes: {}\n", inert(assumption))));
    out.extend(finding.hint.iter().map(|hint| format!("  help: {}\n", inert(hint))));
    out
}

/// `0:05`, `1:02:03` or `0:00.2`.
pub(crate) fn clock(time: Duration) -> String {
    let (seconds, fraction) = (time.as_secs(), format!(".{:03}", time.subsec_millis()));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    match seconds / 3600 {
        0 => format!("{}:{:02}{fraction}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}{fraction}", seconds / 60 % 60, seconds % 60),
    }
}

/// One line for each moment. A time is written only where it changes.
pub fn timeline(sources: &Sources, moments: &[Moment]) -> String {
    let width = moments.iter().map(|moment| clock(moment.time).len()).max().unwrap_or(0) + 2;
    let (mut out, mut last) = (String::new(), None);
    for Moment { time, actor, text, span, .. } in moments {
        let time = if last.replace(time) == Some(time) { String::new() } else { clock(*time) };
        let actor = if actor.is_empty() { String::new() } else { format!("{STRONG}{}{STRONG:#}: ", inert(actor)) };
        let at = place_in_file(sources, *span).map_or_else(String::new, |at| format!("  {FAINT}{at}{FAINT:#}"));
        let _ = writeln!(out, "{time:>width$}  {actor}{}{at}", inert(text));
    }
    out
}

#[derive(Serialize)]
struct Remark<'a> {
    text: &'a str,
    #[serde(flatten)]
    location: Location,
}

#[derive(Serialize)]
struct Event<'a> {
    seconds: f64,
    #[serde(skip_serializing_if = "str::is_empty")]
    actor: &'a str,
    #[serde(flatten)]
    remark: Remark<'a>,
}

pub(crate) fn events<'a>(sources: &Sources, moments: &'a [Moment]) -> Vec<impl Serialize + use<'a>> {
    moments.iter().map(|moment| Event::of(sources, moment)).collect()
}

impl<'a> Event<'a> {
    fn of(sources: &Sources, moment: &'a Moment) -> Self {
        let remark = Remark { text: &moment.text, location: Location::of(sources, moment.span) };
        Self { seconds: moment.time.as_secs_f64(), actor: &moment.actor, remark }
    }
}

#[derive(Serialize)]
pub(crate) struct Json<'a> {
    kind: &'static str,
    severity: &'static str,
    subjects: &'a [String],
    message: &'a str,
    #[serde(flatten)]
    location: Location,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    places: Vec<Remark<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<Trace>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    timeline: Vec<Event<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    assumptions: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiver: Option<Remark<'a>>,
}

impl<'a> Json<'a> {
    pub fn of(sources: &Sources, finding: &'a Finding) -> Self {
        let remark = |text: &'a str, span| Remark { text, location: Location::of(sources, span) };
        let placed = |place: &'a Place| remark(&place.text, Some(place.span));
        Self {
            kind: finding.kind,
            severity: finding.severity.name(),
            subjects: &finding.subjects,
            message: &finding.message,
            location: Location::of(sources, finding.span),
            places: finding.places.iter().map(placed).collect(),
            trace: finding.trace.as_ref().map(|trace| Trace::of(sources, trace)),
            timeline: finding.timeline.iter().map(|moment| Event::of(sources, moment)).collect(),
            gap: finding.gap.map(|ends| ends.map(|end| end.as_secs_f64())),
            assumptions: &finding.assumptions,
            hint: finding.hint.as_deref(),
            waiver: finding.waiver.as_ref().map(placed),
        }
    }
}
