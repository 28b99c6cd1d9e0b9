//! A comparison as a part of a document. On a page, both machines take the steps that tell them apart.

use kripke_model::Recording;
use kripke_model::threads::with_deep_stack;
use kripke_report::json::Location;
use kripke_report::views::{Run, Scene, View};
use kripke_report::{Entry, Grade, Part};

use super::diagrams::{self, Diagram};
use crate::{Comparison, Reaction, Search, Span, Statement, Step, System, Trace, TraceStep};

const SIDES: [&str; 2] = ["requirement", "design"];

impl Step {
    fn side(&self, side: usize) -> &Reaction {
        [&self.requirement, &self.design][side]
    }
}

/// The pictured frames of one side, and for each step the place of its transition or else of its state.
fn followed(diagram: &Diagram<'_>, steps: &[Step], side: usize) -> Option<(Scene, Vec<Option<Span>>)> {
    let (behaviour, mut scene, mut places) = (diagram.behaviour.as_ref()?, Scene::default(), Vec::new());
    let graph = &behaviour.graph;
    let numbers: rustc_hash::FxHashMap<String, u32> = graph.states.iter().map(ToString::to_string).zip(0..).collect();
    let nodes = |states: &[u32]| states.iter().flat_map(|&state| diagrams::nodes(behaviour, state)).collect();
    for step in steps {
        let Reaction { states, outcomes } = step.side(side);
        let from: Vec<u32> = states.iter().filter_map(|name| numbers.get(name).copied()).collect();
        let is_taken = |&arc: &usize| {
            let arc = graph.arcs[arc];
            let is_outcome = |one: &crate::Outcomes| {
                one.output == graph.outputs[arc.output as usize]
                    && one.next.iter().any(|next| numbers.get(next) == Some(&arc.target))
            };
            graph.inputs[arc.input as usize].to_string() == step.input && outcomes.iter().any(is_outcome)
        };
        let arcs: Vec<usize> =
            from.iter().flat_map(|&state| graph.states[state as usize].arcs.clone()).filter(is_taken).collect();
        let (to, edges): (Vec<u32>, Vec<usize>) = (
            arcs.iter().map(|&arc| graph.arcs[arc].target).collect(),
            arcs.iter().flat_map(|&arc| behaviour.fired(arc)).collect(),
        );
        let state = || graph.states[*from.first()? as usize].span;
        places.push(edges.first().map(|&id| behaviour.chart().transitions[id].span).or_else(state));
        scene.frames.extend(scene.frames.is_empty().then(|| (nodes(&from), Vec::new())));
        scene.frames.push((nodes(if to.is_empty() { &from } else { &to }), edges));
    }
    Some((scene, places))
}

impl Comparison {
    /// With no views. It has the design's name.
    pub fn results(&self, requirement: &System, design: &System) -> Part {
        let (grade, verdict) =
            if self.difference.is_empty() { (Grade::Passed, "holds") } else { (Grade::Failed, "differs") };
        let mut part = design.blank_part();
        part.remarks.extend(self.assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
        part.entries.push(Entry {
            kind: "differs",
            details: self.details(),
            ..Entry::new(grade, verdict, format!("against {}", requirement.blank_part().name), self.verdict())
        });
        part
    }

    /// With the views for a page.
    pub fn illustrated(&self, requirement: &System, design: &System, search: &Search) -> Part {
        with_deep_stack(|| {
            let (systems, mut part) = ([requirement, design], self.results(requirement, design));
            let diagrams = systems.map(|system| Diagram::of(system, false, search, &mut part));
            let views = if self.difference.is_empty() {
                self.agreement(&diagrams)
            } else {
                vec![self.run(systems, &diagrams, &mut part)]
            };
            part.entries[0].views = views;
            part
        })
    }

    fn agreement(&self, diagrams: &[Option<Diagram<'_>>; 2]) -> Vec<View> {
        let pairs = self.mapping.iter().map(|pair| vec![pair.requirement.clone(), pair.design.clone()]);
        let rows = [SIDES.map(str::to_owned).into()].into_iter().chain(pairs).collect();
        let figures = diagrams.iter().zip(SIDES).filter_map(|(diagram, side)| {
            Some(View::Figure(kripke_report::views::Figure {
                title: format!("The {side}"),
                ..diagram.as_ref()?.figure()?
            }))
        });
        figures.chain([View::Table { title: "Matching states".to_owned(), rows, left_out: 0 }]).collect()
    }

    fn run(&self, systems: [&System; 2], diagrams: &[Option<Diagram<'_>>; 2], part: &mut Part) -> View {
        let (mut steps, mut recording, mut scenes) =
            (vec![TraceStep::default(); self.difference.len()], Recording::default(), Vec::new());
        for (side, (name, diagram)) in SIDES.into_iter().zip(diagrams).enumerate() {
            let (scene, places) =
                diagram.as_ref().and_then(|diagram| followed(diagram, &self.difference, side)).unwrap_or_default();
            let signal = format!("({name})");
            recording.set(0, &signal, &self.difference[0].side(side).states.join(" or "));
            for (index, (step, told)) in self.difference.iter().zip(&mut steps).enumerate() {
                let (own, place) = (step.side(side), places.get(index).copied().flatten());
                let next: Vec<&str> = own.outcomes.iter().flat_map(|one| &one.next).map(String::as_str).collect();
                recording.set(
                    index + 1,
                    &signal,
                    &if next.is_empty() { own.states.join(" or ") } else { next.join(" or ") },
                );
                let text = format!("{}: {}", step.input, own.text());
                match place {
                    Some(span) => told.statements.push(Statement { process: name.to_owned(), span, text }),
                    None => told.events.push(format!("{name}: {text}")),
                }
                part.entries[0].place = place.map(|span| Location::of(systems[side].sources(), Some(span)));
            }
            let figure = diagram.as_ref().and_then(Diagram::figure).filter(|_| !scene.frames.is_empty());
            scenes.extend(figure.map(|figure| Scene {
                title: format!("The {name}"),
                picture: figure.picture,
                ..scene
            }));
        }
        let last = &self.difference[self.difference.len() - 1];
        let conclusion = format!(
            "on `{}`, the requirement has `{}`, but the design has `{}`",
            last.input,
            last.requirement.text(),
            last.design.text()
        );
        let sources = |process: &str| systems[usize::from(process == SIDES[1])].sources();
        let mut run = Run::of(sources, &Trace { steps, conclusion, ..Trace::default() }, recording, |sources, span| {
            part.quote(sources, span)
        });
        run.scenes = scenes;
        View::Run(Box::new(run))
    }
}
