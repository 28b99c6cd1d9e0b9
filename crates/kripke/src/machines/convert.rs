//! A machine in another notation, and a smaller one. Whatever is written is read back and compared first.

use kripke_chart::{Behaviour, Chart, Machine};
use kripke_equivalence::Relation;
use kripke_machines::{Notation, Reading, Target, Written};
use kripke_model::Budget;
use kripke_model::threads::with_deep_stack;
use kripke_report::text::{counted, inert};
use kripke_source::{Diagnostic, Sources};
use serde::Serialize;

use super::{StateMachine, stopped};
use crate::{Error, Search, System};

#[derive(Clone, Debug, Serialize)]
pub struct Converted {
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// What the notation cannot hold, and what was done about it, in a sentence each.
    pub notes: Vec<String>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Simplified {
    /// The states that became one, which has the name of the first.
    pub joined: Vec<Vec<String>>,
    /// The transitions that say what another does.
    pub dropped: Vec<String>,
    /// Before and after.
    pub states: [usize; 2],
    pub transitions: [usize; 2],
    pub assumptions: Vec<String>,
    #[serde(skip)]
    pub chart: Chart,
}

fn is_equivalent(original: &Behaviour<'_>, chart: &Chart, budget: &Budget<'_>) -> Result<bool, Error> {
    let other = Machine::new(chart, &[]).behaviour(budget).map_err(stopped)?;
    let comparison = kripke_equivalence::compare(&original.graph, &other.graph, false, budget).map_err(stopped)?;
    Ok(comparison.relation != Relation::Differs)
}

/// `None` if it cannot be read.
fn read_back(bytes: &[u8], target: Target) -> Result<Option<Chart>, Error> {
    let failure = |error: std::io::Error| Diagnostic::general(format!("cannot write a temporary file: {error}"));
    let (mut sources, name) = (Sources::default(), format!("machine.{}", target.extension()));
    let folder = (target == Target::Xlsx).then(tempfile::tempdir).transpose().map_err(failure)?;
    let file = match &folder {
        Some(folder) => std::fs::write(folder.path().join(&name), bytes)
            .map(|()| sources.add(folder.path().join(&name), ""))
            .map_err(failure)?,
        None => sources.add(&name, String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')),
    };
    let notation = Notation::by_extension(name.as_ref()).expect("each target has a reader");
    Ok(kripke_machines::read(&mut sources, &[(file, notation)], &Reading::default()).ok())
}

fn written(
    sources: &Sources,
    chart: &Chart,
    target: Target,
    uniform: bool,
    budget: &Budget<'_>,
) -> Result<Converted, Error> {
    let behaviour = Machine::new(chart, &[]).behaviour(budget).map_err(stopped)?;
    let done = |written: Written, flattening: Option<String>| {
        let losses = written.losses.iter().map(|loss| format!("{} cannot hold {loss}", target.name()));
        Converted {
            bytes: written.bytes,
            notes: flattening.into_iter().chain(losses).collect(),
            assumptions: behaviour.assumptions(),
        }
    };
    if target.is_export() {
        return Ok(done(
            kripke_machines::export(&behaviour, target, uniform).map_err(|error| Error::new(sources, error))?,
            None,
        ));
    }
    let faithful = |chart: &Chart| -> Result<Option<Written>, Error> {
        let written = kripke_machines::write(chart, target)?;
        let is_same =
            read_back(&written.bytes, target)?.map_or(Ok(false), |again| is_equivalent(&behaviour, &again, budget))?;
        Ok(is_same.then_some(written))
    };
    let obstacles = target.obstacles(chart);
    if obstacles.is_empty()
        && let Some(written) = faithful(chart)?
    {
        return Ok(done(written, None));
    }
    let cause = if obstacles.is_empty() { "this machine as it is written".to_owned() } else { obstacles.join(", ") };
    let note = format!(
        "{} cannot hold {cause}, so the machine is written flat: the {} that it can reach, and nothing else",
        target.name(),
        counted(behaviour.graph.states.len(), "state")
    );
    let refusal = || {
        Diagnostic::general(format!("{} would be read as another machine, so it was not written", target.name()))
            .hint("a name or a label has a sign with a meaning there; try another notation")
    };
    Ok(done(faithful(&behaviour.flattened())?.ok_or_else(refusal)?, Some(note)))
}

impl System {
    fn required_machine(&self, verb: &str) -> Result<&StateMachine, Error> {
        self.state_machine()
            .ok_or_else(|| Diagnostic::general(format!("only a state diagram or table can be {verb}")).into())
    }

    /// The machine in another notation. It behaves the same, or else there is an error.
    pub fn convert(&self, target: Target, search: &Search) -> Result<Converted, Error> {
        let machine = self.required_machine("converted")?;
        with_deep_stack(|| written(self.sources(), &machine.chart, target, machine.uniform, &search.budget()))
    }

    /// Joins the states that behave alike, and drops the transitions that are written twice.
    pub fn simplify(&self, search: &Search) -> Result<Simplified, Error> {
        let (chart, budget) = (&self.required_machine("simplified")?.chart, search.budget());
        with_deep_stack(|| {
            let behaviour = Machine::new(chart, &[]).behaviour(&budget).map_err(stopped)?;
            let flat = chart.runs_to_completion.then(|| behaviour.flattened());
            let (before, mut assumptions) = (flat.as_ref().unwrap_or(chart), behaviour.assumptions());
            assumptions
                .extend(flat.is_some().then(|| "SCXML is simplified as the flat machine that it runs as".to_owned()));
            assumptions.extend(super::compare::silence(&[&behaviour.graph]));
            let simple = kripke_equivalence::simplify(before);
            if !is_equivalent(&behaviour, &simple.chart, &budget)? {
                return Err(
                    Diagnostic::general("the simplified machine behaves otherwise, which is a bug in kripke").into()
                );
            }
            let names = |group: &Vec<usize>| group.iter().map(|&state| before.states[state].name.clone()).collect();
            Ok(Simplified {
                joined: simple.joined.iter().map(names).collect(),
                dropped: simple.dropped.iter().map(|&id| before.describe(id)).collect(),
                states: [before, &simple.chart].map(|chart| chart.named().count()),
                transitions: [before, &simple.chart].map(Chart::declared_transitions),
                assumptions,
                chart: simple.chart,
            })
        })
    }

    /// As [`System::convert`], for the machine that [`System::simplify`] gave.
    pub fn write(&self, simplified: &Simplified, target: Target, search: &Search) -> Result<Converted, Error> {
        let uniform = self.required_machine("simplified")?.uniform;
        with_deep_stack(|| written(self.sources(), &simplified.chart, target, uniform, &search.budget()))
    }
}

impl Simplified {
    /// For a terminal, coloured with ANSI codes.
    pub fn text(&self) -> String {
        let joined = self
            .joined
            .iter()
            .map(|group| format!("{:9}  {} <- {}\n", "joined", inert(&group[0]), inert(&group.join(", "))));
        let dropped = self.dropped.iter().map(|transition| format!("{:9}  {}\n", "dropped", inert(transition)));
        let sizes = |side: usize| {
            format!("{}, {}", counted(self.states[side], "state"), counted(self.transitions[side], "transition"))
        };
        let closing = match self.joined.len() + self.dropped.len() {
            0 => format!("{}: nothing to join\n", sizes(0)),
            _ => format!("{} become {}\n", sizes(0), sizes(1)),
        };
        [kripke_report::text::assumptions(&self.assumptions)]
            .into_iter()
            .chain(joined)
            .chain(dropped)
            .chain([closing])
            .collect()
    }
}
