//! Repairs as text and as JSON.

use std::fmt::Write;

use kripke_model::Moment;
use kripke_source::{Sources, Span};
use serde_json::{Value, json};

use crate::findings::{events, timeline};
use crate::json::Location;
use crate::text::{BAD, FAINT, GOOD, STRONG, WARNING, counted, inert, place_in_file};

/// Of what was tried in vain.
const MOST_SHOWN: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Repairs {
    pub cases: Vec<Case>,
    /// The properties and suspicions that could not be decided, and so were not repaired.
    pub undecided: Vec<String>,
    /// The limit that ended the search early.
    pub stop: Option<String>,
    /// Of all the chosen repairs together.
    pub diff: String,
}

/// A fault, and what can be done about it.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub number: usize,
    /// A kind of finding, or a property's id.
    pub name: String,
    pub message: String,
    pub span: Span,
    pub before: Vec<Moment>,
    /// In that story, when something should have run and did not.
    pub gap: Option<[std::time::Duration; 2]>,
    /// The best first.
    pub repairs: Vec<Repair>,
    pub chosen: usize,
    /// The label of another fault's repair that takes this one away too.
    pub mended_by: Option<String>,
    /// Each edit that was no repair, and why.
    pub refused: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Repair {
    pub label: String,
    /// Or else it only recovers.
    pub prevents: bool,
    /// What the proof of the guarantee assumes. `None` if the guarantee is not proved.
    pub proof_assumptions: Option<Vec<String>>,
    /// Each edit in words.
    pub steps: Vec<String>,
    pub owners: Vec<String>,
    /// From the files with the chosen repairs of the earlier faults.
    pub diff: String,
    pub after: Vec<Moment>,
}

impl Case {
    pub fn is_repaired(&self) -> bool {
        !self.repairs.is_empty() || self.mended_by.is_some()
    }
}

impl Repair {
    pub fn guarantee(&self) -> &'static str {
        if self.prevents { "prevents" } else { "recovers" }
    }

    /// States whether the guarantee is proved, and under which assumptions.
    pub fn describe_evidence(&self) -> String {
        match self.proof_assumptions.as_deref() {
            None => "Not proved: the bounded search of `check` no longer finds the fault.".to_owned(),
            Some([]) => "Proved.".to_owned(),
            Some(assumptions) => format!("Proved, assuming: {}.", assumptions.join("; ")),
        }
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// No line of it begins as a line of a diff does, so the chosen repairs' diff can follow it into `git apply`.
pub fn text(sources: &Sources, repairs: &Repairs) -> String {
    let mut out = String::new();
    let story = |title: &str, moments: &[Moment]| match moments {
        [] => String::new(),
        _ => format!("    {FAINT}{title}:{FAINT:#}\n{}", indented(&timeline(sources, moments))),
    };
    for case in &repairs.cases {
        let at = place_in_file(sources, Some(case.span)).map_or_else(String::new, |at| format!(" ({at})"));
        let _ = writeln!(out, "{BAD}fault {}{BAD:#}  {}: {}{at}", case.number, inert(&case.name), inert(&case.message));
        if let Some(label) = &case.mended_by {
            let _ = writeln!(out, "    {label} mends this too\n");
            continue;
        }
        out += &story("before", &case.before);
        for (number, repair) in case.repairs.iter().enumerate() {
            let (style, steps) =
                (if repair.prevents { GOOD } else { WARNING }, repair.steps.iter().map(|step| inert(step)));
            let head = format!("{} {}", repair.label, repair.guarantee());
            let _ = writeln!(
                out,
                "\n  {style}{head}{style:#}  {}",
                steps.collect::<Vec<_>>().join(&format!(",\n{}", " ".repeat(head.len() + 4)))
            );
            if !repair.prevents {
                out += "    The fault still happens, so `check` goes on reporting it. It is undone at once.\n";
            }
            let _ = writeln!(out, "    {FAINT}{}{FAINT:#}", inert(&repair.describe_evidence()));
            out += &story("after", &repair.after);
            out += &match number == case.chosen {
                true => "    It is chosen, and is in the diff below.\n".to_owned(),
                false => repair.diff.lines().map(|line| format!("    {FAINT}|{FAINT:#} {}\n", inert(line))).collect(),
            };
        }
        if case.repairs.is_empty() {
            let tried = if case.refused.is_empty() {
                "No edit applies to it."
            } else {
                "These were tried, alone and with further edits:"
            };
            let _ = writeln!(out, "\n  {WARNING}no repair{WARNING:#}  {tried}");
            out.extend(
                case.refused
                    .iter()
                    .take(MOST_SHOWN)
                    .map(|(edit, why)| format!("    {}: {}\n", inert(edit), inert(why))),
            );
            out.extend(
                case.refused
                    .len()
                    .checked_sub(MOST_SHOWN + 1)
                    .map(|more| format!("    and {} more, which the JSON lists\n", more + 1)),
            );
        }
        out.push('\n');
    }
    out.extend(
        repairs
            .undecided
            .iter()
            .map(|id| format!("{WARNING}undecided{WARNING:#}  {}: it was not repaired; `check` says why\n", inert(id))),
    );
    out.extend(repairs.stop.iter().map(|stop| format!("{WARNING}undecided{WARNING:#}  {stop}\n")));
    let repaired = repairs.cases.iter().filter(|case| case.is_repaired()).count();
    out + &match repairs.cases.len() {
        0 => format!("{STRONG}No fault was found.{STRONG:#}\n"),
        all => format!("{STRONG}{repaired} of {} can be repaired.{STRONG:#}\n", counted(all, "fault")),
    }
}

pub fn json(sources: &Sources, repairs: &Repairs) -> Value {
    let fault = |case: &Case| {
        let mut fault = json!(Location::of(sources, Some(case.span)));
        (fault["number"], fault["name"], fault["message"]) =
            (json!(case.number), json!(case.name), json!(case.message));
        fault
    };
    let tried = |case: &Case| {
        case.refused.iter().map(|(edit, why)| json!({ "edit": edit, "why_not": why })).collect::<Vec<_>>()
    };
    let offered = repairs.cases.iter().flat_map(|case| {
        case.repairs.iter().enumerate().map(move |(number, repair)| {
            let also = repairs.cases.iter().filter(|other| other.mended_by.as_ref() == Some(&repair.label));
            json!({
                "label": repair.label,
                "guarantee": repair.guarantee(),
                "proved": repair.proof_assumptions.is_some(),
                "assumptions": repair.proof_assumptions.as_deref().unwrap_or_default(),
                "chosen": number == case.chosen,
                "fault": fault(case),
                "also_mends": also.map(fault).collect::<Vec<_>>(),
                "steps": repair.steps,
                "owners": repair.owners,
                "diff": repair.diff,
                "before": events(sources, &case.before),
                "after": events(sources, &repair.after),
                "tried": (number == 0).then(|| tried(case)),
            })
        })
    });
    let unrepaired = repairs
        .cases
        .iter()
        .filter(|case| !case.is_repaired())
        .map(|case| json!({ "fault": fault(case), "tried": tried(case) }));
    json!({
        "repairs": offered.collect::<Vec<_>>(),
        "unrepaired": unrepaired.collect::<Vec<_>>(),
        "undecided": repairs.undecided.iter().chain(&repairs.stop).collect::<Vec<_>>(),
        "diff": repairs.diff,
    })
}
