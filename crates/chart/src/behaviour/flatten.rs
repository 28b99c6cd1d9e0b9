//! A behaviour as a chart of plain states.

use kripke_model::{Numbering, Stimulus, Vertex};
use kripke_source::Span;
use rustc_hash::FxHashSet;

use super::Behaviour;
use crate::{Chart, Kind, Label, State, Transition};

impl Behaviour<'_> {
    /// A different name for each state of the graph.
    pub fn names(&self) -> Vec<String> {
        let mut taken = FxHashSet::default();
        let unique =
            |vertex: &Vertex| kripke_source::free_name(&vertex.to_string(), " #", |name| taken.insert(name.clone()));
        self.graph.states.iter().map(unique).collect()
    }

    /// A chart with this behaviour and nothing but plain states.
    pub fn flattened(&self) -> Chart {
        let (graph, old) = (&self.graph, self.chart());
        let mut chart = Chart {
            title: old.title.clone(),
            is_strategy: old.is_strategy,
            weighing: old.weighing,
            ..Chart::default()
        };
        for (vertex, name) in graph.states.iter().zip(self.names()) {
            let is_end = vertex.name == "[*]" && vertex.arcs.is_empty();
            let state = State {
                name: name.replace(" & ", " + ").replace("[*]", "end"),
                is_final: vertex.is_final,
                ..State::default()
            };
            chart.add_state(if is_end { State { kind: Kind::End, ..State::default() } } else { state });
        }
        let start = chart.add_state(State { kind: Kind::Start, ..State::default() });
        let sources =
            graph.states.iter().enumerate().flat_map(|(state, vertex)| vertex.arcs.clone().map(move |_| state + 1));
        let sources = graph.starts.iter().map(|_| start).chain(sources);
        let mut labels = Numbering::default();
        labels.number(Label::default());
        for (place, (source, arc)) in sources.zip(graph.starts.iter().chain(&graph.arcs)).enumerate() {
            let Stimulus { trigger, precondition } = graph.inputs[arc.input as usize].clone();
            let first = self
                .behind(place)
                .next()
                .filter(|_| source != start)
                .map(|id| old.label(id).clone())
                .unwrap_or_default();
            let trigger = if first.input() == trigger { first.trigger.clone() } else { trigger };
            let (usage, guard) =
                if first.usage == precondition { (precondition, String::new()) } else { (String::new(), precondition) };
            let label = Label { trigger, usage, guard, action: graph.outputs[arc.output as usize].clone(), ..first };
            chart.transitions.push(Transition::new(
                source,
                Some(arc.target as usize + 1),
                labels.number(label) as usize,
                Span::default(),
            ));
        }
        Chart { labels: labels.items, ..chart }
    }
}
