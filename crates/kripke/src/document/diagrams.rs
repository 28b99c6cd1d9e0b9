//! The state diagram of a page, and how a run moves over it.

use std::time::Duration;

use kripke_chart::{Behaviour, ROOT};
use kripke_drawing::{MOST_NODES, Marks, Picture, node_of};
use kripke_model::{Recording, StateGraph};
use kripke_report::Part;
use kripke_report::views::{Figure, Scene};

use crate::{Search, System, Trace};

/// A model that is no diagram or table has each of its states drawn if there are so few, and they are found so soon.
const MOST_LISTED_STATES: usize = 30;
const LONGEST_LISTING: Duration = Duration::from_millis(500);

pub(super) struct Diagram<'a> {
    system: &'a System,
    /// For a state diagram or table.
    pub behaviour: Option<Behaviour<'a>>,
    /// `None` if it is too large to draw.
    picture: Option<usize>,
}

/// A search that was interrupted still gets its report.
pub(super) fn afresh(search: &Search) -> Search {
    Search { progress: Default::default(), ..search.clone() }
}

fn listed(system: &System, trace: Option<&Trace>) -> Option<(StateGraph, Vec<usize>)> {
    let search = Search { timeout: Some(LONGEST_LISTING), ..Search::default() };
    StateGraph::of(system.model(), MOST_LISTED_STATES, trace, &search.budget()).ok()
}

/// The states of the graph that the arcs of a trace pass, from its start.
fn visited<'g>(graph: &'g StateGraph, trace: &Trace, arcs: &'g [usize]) -> impl Iterator<Item = u32> + use<'g> {
    [graph.starts[trace.start as usize].target].into_iter().chain(arcs.iter().map(|&arc| graph.arcs[arc].target))
}

pub(super) fn recording(behaviour: &Behaviour<'_>, trace: &Trace) -> Recording {
    let (mut recording, arcs) = (Recording::default(), behaviour.arcs_of(trace));
    for (position, state) in visited(&behaviour.graph, trace, &arcs).enumerate() {
        let vertex = &behaviour.graph.states[state as usize];
        recording.set(position, "(state)", &vertex.name);
        recording.set_all(position, &vertex.values);
    }
    recording.go_on(trace, arcs.len());
    recording
}

/// The nodes of the chart's picture that are active in a state of its graph.
pub(super) fn nodes(behaviour: &Behaviour<'_>, state: u32) -> Vec<usize> {
    let written = behaviour.leaves(state).map(|leaf| behaviour.machine.written_state(leaf));
    written.filter(|&state| state != ROOT).map(node_of).collect()
}

impl<'a> Diagram<'a> {
    /// Adds the picture to the part, or else the reason why a machine has none.
    pub fn of(system: &'a System, shows_defects: bool, search: &Search, part: &mut Part) -> Option<Self> {
        let Some(machine) = system.state_machine() else {
            let (graph, _) = system.subject().is_none().then(|| listed(system, None))??;
            let svg = Picture::of_graph(&graph, &[]).svg().ok()?;
            return Some(Self { system, behaviour: None, picture: Some(part.add_picture(svg)) });
        };
        let behaviour = machine.behaviour(&afresh(search).budget()).ok()?;
        let (chart, mut marks) = (behaviour.chart(), Marks::default());
        if shows_defects && chart.states.len() <= MOST_NODES + 2 {
            crate::machines::mark_defects(&behaviour, &mut marks);
        }
        let svg = Picture::of_chart(chart, &marks).svg();
        part.remarks.extend(svg.as_ref().err().map(|error| format!("not drawn: {}", error.message)));
        Some(Self { system, picture: svg.ok().map(|svg| part.add_picture(svg)), behaviour: Some(behaviour) })
    }

    pub fn figure(&self) -> Option<Figure> {
        Some(Figure { title: "Diagram".to_owned(), picture: self.picture?, ..Figure::default() })
    }

    /// With the states that have these ids picked out. `None` if there are none.
    pub fn about(&self, subjects: &[String]) -> Option<Figure> {
        let named =
            self.behaviour.as_ref()?.chart().named().filter(|(_, state)| subjects.iter().any(|id| id == state.id()));
        Some(Figure { nodes: named.map(|(state, _)| node_of(state)).collect(), ..self.figure()? })
            .filter(|figure| !figure.nodes.is_empty())
    }

    pub fn recording(&self, trace: &Trace) -> Recording {
        self.behaviour
            .as_ref()
            .map_or_else(|| Recording::of(self.system.model(), trace), |behaviour| recording(behaviour, trace))
    }

    pub fn scene(&self, trace: &Trace) -> Option<Scene> {
        let frames = match &self.behaviour {
            Some(behaviour) => {
                let arcs = behaviour.arcs_of(trace);
                let edges = [Vec::new()].into_iter().chain(arcs.iter().map(|&arc| behaviour.fired(arc).collect()));
                visited(&behaviour.graph, trace, &arcs).map(|state| nodes(behaviour, state)).zip(edges).collect()
            }
            None => {
                // Inside an atomic sequence, a step ends in no state of the graph.
                let (graph, arcs) =
                    listed(self.system, Some(trace)).filter(|(_, arcs)| arcs.len() == trace.steps.len())?;
                let first =
                    graph.states.iter().position(|state| arcs.first().is_some_and(|arc| state.arcs.contains(arc)))?;
                let later = arcs.iter().map(|&arc| (vec![graph.arcs[arc].target as usize], vec![arc]));
                [(vec![first], Vec::new())].into_iter().chain(later).collect()
            }
        };
        Some(Scene { title: "Diagram".to_owned(), picture: self.picture?, frames })
    }
}
