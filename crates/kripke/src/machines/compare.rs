//! A design beside its requirement.

use kripke_chart::listed;
use kripke_equivalence::Relation;
use kripke_model::StateGraph;
use kripke_model::threads::with_deep_stack;
use kripke_report::numbers::aligned;
use kripke_report::text::{self, counted, inert};
use serde::Serialize;

use super::stopped;
use crate::{Diagnostic, Error, Search, Status, System};

/// The most states of a model that is no diagram or table.
const MOST_STATES: usize = 1_000_000;

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// They allow the same sequences of inputs and outputs.
    pub equivalent: bool,
    /// They are the same but for the names of their states.
    pub one_to_one: bool,
    /// The design does nothing that the requirement does not allow. `None` if that was not asked, and does not follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refines: Option<bool>,
    /// The states that some run is in at the same time.
    pub mapping: Vec<Match>,
    /// A shortest run whose last step tells them apart.
    pub difference: Vec<Step>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Match {
    pub requirement: String,
    pub design: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub input: String,
    pub requirement: Reaction,
    pub design: Reaction,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reaction {
    /// The states that it may be in before the step.
    pub states: Vec<String>,
    /// None if it does not take the input.
    pub outcomes: Vec<Outcomes>,
}

/// An output, and the states that it may lead to.
#[derive(Clone, Debug, Serialize)]
pub struct Outcomes {
    pub output: String,
    pub next: Vec<String>,
}

/// A warning for machines of which little can be seen.
pub(super) fn silence(graphs: &[&StateGraph]) -> Option<String> {
    let is_silent = graphs.iter().all(|graph| graph.outputs.iter().all(String::is_empty));
    is_silent.then(|| "with no actions or outputs, states differ only in the triggers that they take".to_owned())
}

impl System {
    /// Its graph, what was assumed for it, and whether that is exact.
    fn compared(&mut self, search: &Search) -> Result<(StateGraph, Vec<String>, bool), Error> {
        let Some(machine) = self.state_machine() else {
            return Ok((self.state_graph(MOST_STATES, search)?, Vec::new(), true));
        };
        let behaviour = with_deep_stack(|| machine.behaviour(&search.budget())).map_err(stopped)?;
        let (mut is_active, mut assumptions) =
            (vec![false; behaviour.machine.tree.kinds.len()], behaviour.assumptions());
        (0..behaviour.graph.states.len() as u32)
            .flat_map(|number| behaviour.active(number))
            .for_each(|&state| is_active[state] = true);
        let lost = listed(
            machine
                .chart
                .named()
                .filter(|&(id, state)| state.kind.is_lasting() && !is_active[id])
                .map(|(_, state)| &state.name),
        );
        assumptions.extend((!lost.is_empty()).then(|| format!("what no run reaches does not count: {lost}")));
        assumptions.extend(machine.chart.weighing.map(|_| "probabilities and rates do not count".to_owned()));
        let is_exact = !behaviour.is_blurred();
        Ok((behaviour.graph, assumptions, is_exact))
    }

    /// Compares this requirement with a design. With `may_do_less`, what only the requirement can do is no difference.
    pub fn compare(&mut self, design: &mut Self, may_do_less: bool, search: &Search) -> Result<Comparison, Error> {
        let ((ours, own, is_exact), (theirs, other, is_other_exact)) =
            (self.compared(search)?, design.compared(search)?);
        let found = kripke_equivalence::compare(&ours, &theirs, may_do_less, &search.budget()).map_err(stopped)?;
        if !(is_exact && is_other_exact) && found.relation != Relation::OneToOne {
            return Err(Error::from(Diagnostic::general(
                "the answer may depend on values that are not followed exactly",
            ))
            .at_limit());
        }
        let graphs = [&ours, &theirs];
        let names = |side: usize, states: &mut dyn Iterator<Item = u32>| {
            states.map(|state| graphs[side].states[state as usize].to_string()).collect()
        };
        let reaction = |side: usize, own: &kripke_equivalence::Reaction| {
            let outcomes = |same: &[(String, u32)]| Outcomes {
                output: same[0].0.clone(),
                next: names(side, &mut same.iter().map(|&(_, next)| next)),
            };
            Reaction {
                states: names(side, &mut own.states.iter().copied()),
                outcomes: own.outcomes.chunk_by(|a, b| a.0 == b.0).map(outcomes).collect(),
            }
        };
        let step = |step: &kripke_equivalence::Step| Step {
            input: step.input.clone(),
            requirement: reaction(0, &step.reactions[0]),
            design: reaction(1, &step.reactions[1]),
        };
        let pair = |&(a, b): &(u32, u32)| Match {
            requirement: ours.states[a as usize].to_string(),
            design: theirs.states[b as usize].to_string(),
        };
        let told = |whose: &str, own: &[String], other: &[String]| {
            own.iter().filter(|one| !other.contains(one)).map(|one| format!("{whose}: {one}")).collect::<Vec<_>>()
        };
        let shared = own.iter().filter(|one| other.contains(one)).cloned().collect();
        let (equivalent, differs) =
            (matches!(found.relation, Relation::OneToOne | Relation::Equivalent), found.relation == Relation::Differs);
        Ok(Comparison {
            equivalent,
            one_to_one: found.relation == Relation::OneToOne,
            refines: (may_do_less || equivalent).then_some(!differs),
            mapping: found.mapping.iter().map(pair).collect(),
            difference: found.difference.iter().map(step).collect(),
            assumptions: [
                told("requirement", &own, &other),
                told("design", &other, &own),
                shared,
                Vec::from_iter(silence(&graphs)),
            ]
            .concat(),
        })
    }
}

impl Reaction {
    pub(crate) fn text(&self) -> String {
        let outcome = |Outcomes { output, next }: &Outcomes| match output.as_str() {
            "" => format!("-> {}", next.join(" or ")),
            _ => format!("-> {} / {output}", next.join(" or ")),
        };
        let outcomes: Vec<String> = self.outcomes.iter().map(outcome).collect();
        let rest = if outcomes.is_empty() { "does not take it".to_owned() } else { outcomes.join(", or ") };
        inert(format!("{} {rest}", self.states.join(" or ")).trim_start())
    }
}

impl Comparison {
    pub fn status(&self) -> Status {
        if self.difference.is_empty() { Status::Fine } else { Status::Violated }
    }

    pub(crate) fn verdict(&self) -> String {
        let steps = counted(self.difference.len(), "step");
        match (self.one_to_one, self.equivalent, self.refines) {
            (true, ..) => "equivalent, and the states match one to one".to_owned(),
            (_, true, _) => "equivalent, but not one to one".to_owned(),
            (.., Some(true)) => "the design refines the requirement: it does less, and nothing else".to_owned(),
            (.., Some(false)) => format!("the design does what the requirement does not allow, in {steps}"),
            _ => format!("different: {steps} can tell them apart"),
        }
    }

    pub(crate) fn details(&self) -> String {
        self.difference_text().unwrap_or_else(|| self.mapping_text())
    }

    /// For a terminal, coloured with ANSI codes.
    pub fn text(&self) -> String {
        format!("{}{}\n{}", text::assumptions(&self.assumptions), self.verdict(), self.details())
    }

    fn mapping_text(&self) -> String {
        let row = |same: &[Match]| {
            let designs: Vec<&str> = same.iter().map(|pair| pair.design.as_str()).collect();
            vec![inert(&same[0].requirement), inert(&designs.join(", "))]
        };
        let rows = self.mapping.chunk_by(|a, b| a.requirement == b.requirement).map(row);
        aligned(
            "  ",
            &[vec!["requirement".to_owned(), "design".to_owned()]].into_iter().chain(rows).collect::<Vec<_>>(),
        )
    }

    /// The steps on which they agree, then what each does at the last.
    fn difference_text(&self) -> Option<String> {
        let (last, agreed) = self.difference.split_last()?;
        let line = |(number, step): (usize, &Step)| {
            let output = step
                .requirement
                .outcomes
                .iter()
                .filter(|one| !one.output.is_empty())
                .map(|one| format!(" / {}", one.output));
            format!("{number:5}  {}\n", inert(&(step.input.clone() + &output.collect::<String>())))
        };
        let sides = [("requirement", &last.requirement), ("design", &last.design)]
            .map(|(who, own)| vec![format!("{who}:"), own.text()]);
        let agreed: String = (1..).zip(agreed).map(line).collect();
        Some(format!("{agreed}{:5}  {}\n{}", self.difference.len(), inert(&last.input), aligned("         ", &sides)))
    }
}
