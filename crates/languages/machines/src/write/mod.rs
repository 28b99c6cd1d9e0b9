//! From a chart to a file.

mod dot;
mod export;
mod table;
mod uml;

use std::path::Path;

use kripke_chart::{Chart, Kind, Label, ROOT, State, Transition};
use kripke_source::{Diagnostic, Result};

use crate::Notation;
pub use export::export;
pub(crate) use table::MATRIX_CORNER;
pub use table::write_rows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Dot,
    /// A row for each transition, in CSV
    #[value(alias = "csv")]
    Table,
    /// The same, with tabs
    Tsv,
    /// The same, in Markdown
    #[value(alias = "md")]
    Markdown,
    /// The same, in a workbook
    Xlsx,
    /// Sources down the side and targets along the top, in CSV
    Matrix,
    Mermaid,
    Plantuml,
    Promela,
    Smv,
    Prism,
}

pub struct Written {
    pub bytes: Vec<u8>,
    /// What the chart has and the file has not.
    pub losses: Vec<String>,
}

impl Target {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match (Notation::by_extension(path), path.extension()?.to_ascii_lowercase().to_str()?) {
            (_, "csv") => Self::Table,
            (_, "tsv") => Self::Tsv,
            (_, "xlsx") => Self::Xlsx,
            (_, "pml") => Self::Promela,
            (_, "smv") => Self::Smv,
            (_, "prism" | "pm" | "nm" | "sm") => Self::Prism,
            (Some(Notation::Dot), _) => Self::Dot,
            (Some(Notation::Markdown), _) => Self::Markdown,
            (Some(Notation::Mermaid), _) => Self::Mermaid,
            (Some(Notation::PlantUml), _) => Self::Plantuml,
            _ => return None,
        })
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Dot => "dot",
            Self::Table | Self::Matrix => "csv",
            Self::Tsv => "tsv",
            Self::Markdown => "md",
            Self::Xlsx => "xlsx",
            Self::Mermaid => "mmd",
            Self::Plantuml => "puml",
            Self::Promela => "pml",
            Self::Smv => "smv",
            Self::Prism => "prism",
        }
    }

    /// For the start of a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dot => "DOT",
            Self::Table | Self::Tsv | Self::Markdown | Self::Xlsx => "a table",
            Self::Matrix => "a matrix",
            Self::Mermaid => "Mermaid",
            Self::Plantuml => "PlantUML",
            Self::Promela => "Promela",
            Self::Smv => "SMV",
            Self::Prism => "PRISM",
        }
    }

    /// Whether it is a language for model checkers, which gets the behaviour by [`export`].
    pub fn is_export(self) -> bool {
        matches!(self, Self::Promela | Self::Smv | Self::Prism)
    }

    fn is_uml(self) -> bool {
        matches!(self, Self::Mermaid | Self::Plantuml)
    }

    fn is_list(self) -> bool {
        matches!(self, Self::Table | Self::Tsv | Self::Markdown | Self::Xlsx)
    }

    /// What the chart has that can be written only by flattening it.
    pub fn obstacles(self, chart: &Chart) -> Vec<&'static str> {
        let has = |test: &dyn Fn(&State) -> bool| chart.states.iter().any(test);
        let is_bar = |state: &State| matches!(state.kind, Kind::Fork | Kind::Join);
        let has_history = has(&|state| matches!(state.kind, Kind::History | Kind::DeepHistory));
        let is_table = !self.is_uml() && self != Self::Dot;
        let obstacles = [
            (chart.runs_to_completion, "SCXML's order of transitions and events"),
            (!self.is_uml() && !chart.is_flat(), "composite or parallel states"),
            (self != Self::Plantuml && has_history, "history"),
            (
                !chart.states[ROOT].entry.is_empty()
                    || !self.is_uml() && has(&|state| state.entry.len() + state.exit.len() > 0),
                "entry and exit actions",
            ),
            (is_table && has(&|state| state.kind == Kind::Choice), "choices"),
            (
                is_table && has(&|state| !state.name.is_empty() && is_bar(state)),
                "forks and joins with arrows of their own",
            ),
            (
                !self.is_uml() && has(&|state| !state.name.is_empty() && matches!(state.kind, Kind::Start | Kind::End)),
                "named start and end points",
            ),
        ];
        obstacles.into_iter().filter(|&(is_there, _)| is_there).map(|(_, what)| what).collect()
    }
}

/// The chart must have no [obstacles](Target::obstacles).
pub fn write(chart: &Chart, target: Target) -> Result<Written> {
    let bytes = match target {
        Target::Dot => dot::write(chart).into_bytes(),
        Target::Mermaid | Target::Plantuml => uml::write(chart, target == Target::Mermaid).into_bytes(),
        _ => table::write(chart, target)
            .map_err(|cause| Diagnostic::general(format!("cannot write the table: {cause}")))?,
    };
    let has =
        |test: &dyn Fn(&Label) -> bool| transitions(chart).any(|transition| test(&chart.labels[transition.label]));
    let is_bare = !target.is_list() && target != Target::Dot;
    let losses = [
        (!target.is_list() && has(&|label| !label.usage.is_empty()), "usages, which are written as guards"),
        (is_bare && has(&|label| !label.weight.is_empty()), "probabilities and rates"),
        (is_bare && has(&|label| !label.requirement.is_empty()), "requirements"),
        (is_bare && has(&|label| !label.mode.is_empty()), "modes"),
        (!target.is_list() && has(&|label| !label.notes.is_empty()), "the other columns"),
        (
            !target.is_uml()
                && target != Target::Dot
                && chart.states.iter().any(|state| state.caption.len() + state.notes.len() > 0),
            "the captions of states",
        ),
        (chart.transitions.iter().any(|transition| transition.is_disabled), "transitions that are blocked or dropped"),
    ];
    Ok(Written {
        bytes,
        losses: losses.into_iter().filter(|&(is_lost, _)| is_lost).map(|(_, what)| what.to_owned()).collect(),
    })
}

fn transitions(chart: &Chart) -> impl Iterator<Item = &Transition> + Clone {
    chart.transitions.iter().filter(|transition| !transition.is_disabled)
}

fn one_line(text: &str) -> String {
    text.replace(|one: char| one.is_control(), " ")
}

/// The text with each character that `is_special` as `escape` writes its code. That is told what follows it too.
fn escaped(text: &str, is_special: impl Fn(char, &str) -> bool, escape: impl Fn(u32) -> String) -> String {
    let piece = |(at, one): (usize, char)| {
        let rest = &text[at + one.len_utf8()..];
        let is_entity = one == '&'
            && rest
                .split_once(';')
                .is_some_and(|(name, _)| name.chars().all(|one| one == '#' || one.is_alphanumeric()));
        if is_entity || one.is_control() || is_special(one, rest) { escape(one.into()) } else { one.to_string() }
    };
    text.char_indices().map(piece).collect()
}

/// A label that reads back as it is. `is_special` is for the notation's own signs.
fn label_text(label: &Label, is_special: impl Fn(char, &str) -> bool, escape: impl Fn(u32) -> String) -> String {
    label.written(|part, text| {
        let is_balanced = text.matches(['(', '[', '{']).count() == text.matches([')', ']', '}']).count();
        let is_numbered = part == 0 && text.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
        let is_part_sign = |one: char| {
            part == 0 && "/[]".contains(one)
                || part < 2 && !is_balanced && "()[]{}".contains(one)
                || is_numbered && one == '.'
        };
        escaped(text, |one, rest| is_part_sign(one) || is_special(one, rest), &escape)
    })
}

/// The directives for what the notation has no place for, without their comment signs. `name` spells a state.
fn directives(chart: &Chart, with_kinds: bool, name: impl Fn(usize) -> String) -> Vec<String> {
    let mut kinds = std::collections::BTreeMap::<&str, Vec<String>>::new();
    for label in transitions(chart)
        .map(|transition| &chart.labels[transition.label])
        .filter(|label| with_kinds && !label.kinds.is_empty())
    {
        let trigger = Some(label.input()).filter(|trigger| !trigger.contains(',') && !trigger.is_empty());
        for kind in &label.kinds {
            let known = kinds.entry(kind).or_default();
            known.extend(trigger.clone().filter(|trigger| !known.contains(trigger)));
        }
    }
    let kinds = kinds.iter().map(|(kind, triggers)| format!("kind {kind}: {}", triggers.join(", ")));
    let waivers = chart.waivers.iter().filter_map(|waiver| {
        let states: Vec<String> = waiver
            .states
            .iter()
            .filter_map(|state| chart.find(state))
            .map(|state| format!(" {}", name(state)))
            .collect();
        (states.is_empty() == waiver.states.is_empty())
            .then(|| format!("waive {}{}: {}", waiver.kind, states.join(","), waiver.reason.text))
    });
    kinds.chain(waivers).map(|line| format!("kripke: {}", one_line(&line))).collect()
}
