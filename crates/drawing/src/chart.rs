//! The picture of a statechart or a strategy graph.

use kripke_chart::{Chart, Class, Kind, Label, ROOT, StateId, TransitionId};
use rustc_hash::FxHashMap;

use crate::picture::{Edge, Node, Shape};
use crate::{Picture, Tone, text};

/// What is to stand out.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// Each with the kind of its defect.
    pub states: Vec<(StateId, &'static str)>,
    pub transitions: Vec<TransitionId>,
    /// The transitions of each step of a counterexample.
    pub run: Vec<Vec<TransitionId>>,
}

/// The number of a state's node. The root has none.
pub fn node_of(state: StateId) -> usize {
    state - 1
}

impl Picture {
    pub fn of_chart(chart: &Chart, marks: &Marks) -> Self {
        let mut picture = Self { title: chart.title.clone(), ..Self::default() };
        picture.add_states(chart, marks);
        let (mut steps, mut is_defect) =
            (vec![Vec::new(); chart.transitions.len()], vec![false; chart.transitions.len()]);
        (1..).zip(&marks.run).for_each(|(step, ids)| ids.iter().for_each(|&id| steps[id].push(step)));
        marks.transitions.iter().for_each(|&id| is_defect[id] = true);
        let classes = chart.is_strategy.then(|| chart.classes());
        let (mut entries, mut junctions) = (FxHashMap::default(), FxHashMap::default());
        for (id, transition) in chart.transitions.iter().enumerate() {
            let (source, label) = (node_of(transition.source), chart.label(id));
            let tone = match () {
                _ if !steps[id].is_empty() => Tone::Run,
                _ if is_defect[id] => Tone::Defect,
                _ if transition.is_disabled || picture.nodes[source].tone == Tone::Faded => Tone::Faded,
                _ => Tone::Plain,
            };
            let weight = if label.weight.is_empty() { String::new() } else { format!(" ({})", label.weight) };
            let written = |label: &Label| text::numbered(&steps[id], format!("{label}{weight}").trim().to_owned());
            let (target, parent) = (transition.target.map_or(source, node_of), picture.nodes[source].parent);
            let is_copy = id > 0
                && transition.is_implied
                && chart.runs_to_completion
                && chart.transitions[id - 1].span == transition.span;
            let class = classes
                .as_ref()
                .map(|classes| classes[id])
                .filter(|_| chart.states[transition.source].kind != Kind::Start);
            let edge = |source: usize, target: usize, label: String| Edge {
                tone,
                class,
                ids: vec![id],
                ..Edge::new(source, target, label)
            };
            match class {
                // An event that only shares its start with the one that is written adds nothing.
                None if is_copy && tone != Tone::Run && is_covered(chart, id) => {}
                None if transition.target.is_none() && chart.states[transition.source].kind.is_lasting() => {
                    picture.nodes[source].details.extend(text::wrapped(&written(label)));
                }
                Some(class) if !label.trigger.is_empty() => {
                    let entry = *entries.entry((source, label.trigger.as_str())).or_insert_with(|| {
                        let entry = picture.add(entry_node(label, parent));
                        picture.edges.push(Edge {
                            tone: Tone::Plain,
                            class: None,
                            ..Edge::new(source, entry, String::new())
                        });
                        (entry, picture.edges.len() - 1)
                    });
                    if matches!(tone, Tone::Run | Tone::Faded) && !transition.is_disabled {
                        (picture.edges[entry.1].tone, picture.nodes[entry.0].tone) = (tone, tone);
                    }
                    let rest = Label { trigger: String::new(), ..label.clone() };
                    if class != Class::Merging {
                        picture.edges.push(edge(entry.0, target, written(&rest)));
                        continue;
                    }
                    let junction = *junctions.entry((target, label.action.as_str())).or_insert_with(|| {
                        let junction = picture.add(Node::new(Shape::Junction, "", picture.nodes[target].parent));
                        let action = Label { action: label.action.clone(), ..Label::default() };
                        picture.edges.push(Edge { tone: Tone::Plain, ..edge(junction, target, action.to_string()) });
                        (junction, picture.edges.len() - 1)
                    });
                    if tone == Tone::Run {
                        picture.edges[junction.1].tone = tone;
                    }
                    picture.edges.push(edge(entry.0, junction.0, written(&Label { action: String::new(), ..rest })));
                }
                _ => picture.edges.push(edge(source, target, written(label))),
            }
        }
        picture
    }

    fn add_states(&mut self, chart: &Chart, marks: &Marks) {
        for state in &chart.states[1..] {
            let name = if state.caption.is_empty() { &state.name } else { &state.caption };
            let (shape, name) = match state.kind {
                Kind::Plain | Kind::Parallel if state.name.is_empty() => (Shape::Region, ""),
                Kind::Plain | Kind::Parallel => (Shape::State { is_final: state.is_final }, name.as_str()),
                Kind::Start => (Shape::Start, ""),
                Kind::End => (Shape::End, ""),
                Kind::Choice => (Shape::Choice, ""),
                Kind::Fork | Kind::Join => (Shape::Bar, ""),
                Kind::Any => (Shape::Sign, "*"),
                Kind::History => (Shape::Sign, "H"),
                Kind::DeepHistory => (Shape::Sign, "H*"),
            };
            let actions =
                [("entry", &state.entry), ("exit", &state.exit)].into_iter().filter(|(_, action)| !action.is_empty());
            let actions = actions.map(|(word, action)| format!("{word} / {action}"));
            let own_name = Some(state.name.clone()).filter(|own| {
                !own.is_empty() && state.kind.is_lasting() && !name.contains(own.as_str()) && !own.contains(name)
            });
            let details = own_name
                .into_iter()
                .chain(state.notes.iter().cloned())
                .chain(actions)
                .flat_map(|line| text::wrapped(&line))
                .collect();
            let is_region = chart.states[state.parent].kind == Kind::Parallel && state.kind.is_lasting();
            let parent = (state.parent != ROOT).then(|| node_of(state.parent));
            self.add(Node { details, ..Node::new(if is_region { Shape::Region } else { shape }, name, parent) });
        }
        for &(state, kind) in marks.states.iter().filter(|&&(state, _)| state != ROOT) {
            let node = &mut self.nodes[node_of(state)];
            node.tone = node.tone.max(if kind == "unreachable" { Tone::Faded } else { Tone::Defect });
            node.flags.extend(Some(kind.to_owned()).filter(|flag| !node.flags.contains(flag)));
        }
    }
}

/// Whether an earlier copy of the transition has an event that this one's begins with.
fn is_covered(chart: &Chart, id: TransitionId) -> bool {
    let copies = (0..id).rev().take_while(|&other| chart.transitions[other].span == chart.transitions[id].span);
    copies
        .map(|other| &chart.label(other).trigger)
        .any(|own| own == "*" || chart.label(id).trigger.starts_with(&format!("{own}.")))
}

fn entry_node(label: &Label, parent: Option<usize>) -> Node {
    match &label.entries()[..] {
        [only] => Node::new(Shape::Entry(only.nature), only.name, parent),
        several => Node::new(
            Shape::Sequence(several.iter().map(|entry| (entry.name.to_owned(), entry.nature)).collect()),
            "",
            parent,
        ),
    }
}
