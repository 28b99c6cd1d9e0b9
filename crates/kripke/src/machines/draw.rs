//! The picture of a machine or of a small model, with its defects and a counterexample.

use kripke_chart::Behaviour;
use kripke_defects::Defect;
use kripke_drawing::{MOST_NODES, Marks, Picture, Tone};
use kripke_model::threads::with_deep_stack;

use super::stopped;
use crate::{Answer, Error, Outcome, Search, System, Trace, Verdict};

/// Below a picture, further findings are only counted.
const MOST_CAPTIONS: usize = 12;

fn first_violated(outcome: &Outcome) -> Option<(&Answer, &Trace)> {
    outcome
        .answers
        .iter()
        .find_map(|answer| if let Verdict::Violated(trace) = &answer.verdict { Some((answer, trace)) } else { None })
}

fn run_caption((answer, trace): (&Answer, &Trace)) -> (Tone, String) {
    let turn = trace
        .loop_start
        .filter(|&start| start < trace.steps.len())
        .map(|start| format!(" (it loops back to step {})", start + 1));
    (Tone::Run, format!("{} is violated by the numbered steps{}: {}", answer.id, turn.unwrap_or_default(), answer.text))
}

/// Gives a caption for each.
pub fn mark_defects(behaviour: &Behaviour<'_>, marks: &mut Marks) -> Vec<(Tone, String)> {
    let mark = |defect: Defect| {
        let kind = defect.finding.kind;
        marks.states.extend(defect.states.iter().filter(|_| kind != "dead-transition").map(|&state| (state, kind)));
        marks.transitions.extend(&defect.transitions);
        (if kind == "unreachable" { Tone::Faded } else { Tone::Defect }, format!("{kind}: {}", defect.finding.message))
    };
    kripke_defects::defects(behaviour).into_iter().filter(|defect| defect.finding.is_raised()).map(mark).collect()
}

impl System {
    /// An SVG. With `marked`, it shows the defects, and the counterexample of the first property that is violated.
    pub fn draw(&mut self, marked: bool, search: &Search) -> Result<String, Error> {
        let Some(machine) = self.state_machine() else {
            // A model that is too large is refused before any time goes into checking it.
            self.listed(MOST_NODES, None, search)?;
            let outcome = if marked { self.check(search)? } else { Outcome::default() };
            let (graph, run) = self.listed(MOST_NODES, first_violated(&outcome).map(|(_, trace)| trace), search)?;
            let mut picture = Picture::of_graph(&graph, &run);
            picture.captions.extend(first_violated(&outcome).map(run_caption));
            return Ok(with_deep_stack(|| picture.svg())?);
        };
        with_deep_stack(|| {
            let (mut marks, mut captions, budget) = (Marks::default(), Vec::new(), search.budget());
            if marked && machine.chart.states.len() <= MOST_NODES + 2 {
                let (mut behaviour, mut outcome) = (machine.behaviour(&budget).map_err(stopped)?, Outcome::default());
                if !machine.claims.is_empty() {
                    machine
                        .answer(&mut behaviour, search, budget, &mut outcome)
                        .map_err(|error| Error::new(self.sources(), error))?;
                }
                let arcs = first_violated(&outcome).into_iter().flat_map(|(_, trace)| behaviour.arcs_of(trace));
                marks.run = arcs.map(|arc| behaviour.fired(arc).collect()).collect();
                captions.extend(first_violated(&outcome).map(run_caption));
                captions.extend(mark_defects(&behaviour, &mut marks));
            }
            let more = captions.split_off(captions.len().min(MOST_CAPTIONS)).len();
            captions.extend((more > 0).then(|| (Tone::Defect, format!("and {more} more"))));
            let mut picture = Picture::of_chart(&machine.chart, &marks);
            picture.captions = captions;
            Ok(picture.svg()?)
        })
    }
}
