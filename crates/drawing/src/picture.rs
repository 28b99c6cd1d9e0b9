//! What is to be drawn, with no places yet.

use kripke_chart::{Class, Nature};
use kripke_model::StateGraph;
use kripke_source::{Diagnostic, Result};

use crate::{layout, svg, text};

/// Beyond these, laying out takes long and nobody can read the result.
pub const MOST_NODES: usize = 300;
const MOST_EDGES: usize = 900;
/// An edge shows this many of its labels, and the rest when it is pointed at.
const MOST_LABELS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It may hold others.
    State {
        is_final: bool,
    },
    Region,
    Start,
    End,
    Choice,
    /// A fork or a join.
    Bar,
    /// `H`, `H*` or `*` in a circle.
    Sign,
    /// Where merging transitions meet.
    Junction,
    Entry(Nature),
    /// Entries that are used in this order, each with a lifeline.
    Sequence(Vec<(String, Nature)>),
}

/// Why something stands out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tone {
    #[default]
    Plain,
    /// It is never reached, or never taken.
    Faded,
    Defect,
    /// It is on a counterexample.
    Run,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub shape: Shape,
    /// Its name, on as many lines as that needs.
    pub title: Vec<String>,
    pub details: Vec<String>,
    /// What is wrong with it.
    pub flags: Vec<String>,
    pub parent: Option<usize>,
    pub tone: Tone,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub labels: Vec<String>,
    pub tone: Tone,
    pub class: Option<Class>,
    /// The transitions or arcs that it stands for, by which a page finds it.
    pub ids: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub title: String,
    /// Lines below it that explain what stands out.
    pub captions: Vec<(Tone, String)>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

impl Node {
    pub fn new(shape: Shape, name: &str, parent: Option<usize>) -> Self {
        Self { shape, title: text::wrapped(name), details: Vec::new(), flags: Vec::new(), parent, tone: Tone::Plain }
    }
}

impl Edge {
    pub fn new(source: usize, target: usize, label: String) -> Self {
        let labels = Vec::from_iter(Some(label).filter(|label| !label.is_empty()));
        Self { source, target, labels, tone: Tone::Plain, class: None, ids: Vec::new() }
    }

    pub fn lines(&self) -> Vec<String> {
        let shown = if self.labels.len() > MOST_LABELS { MOST_LABELS - 1 } else { self.labels.len() };
        let more = (shown < self.labels.len()).then(|| format!("and {} more", self.labels.len() - shown));
        // Where one of several labels takes more than a line, a mark shows where each begins.
        let needs_marks = shown > 1 && self.labels[..shown].iter().any(|label| text::wrapped(label).len() > 1);
        let lines = |label: &String| text::wrapped(&format!("{}{label}", if needs_marks { "• " } else { "" }));
        self.labels[..shown].iter().flat_map(lines).chain(more).collect()
    }
}

impl Picture {
    pub(crate) fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The states of any model. `run` is the numbers of a counterexample's arcs.
    pub fn of_graph(graph: &StateGraph, run: &[usize]) -> Self {
        let mut picture = Self::default();
        for (number, vertex) in graph.states.iter().enumerate() {
            let name = if vertex.name.is_empty() { number.to_string() } else { vertex.name.clone() };
            let details =
                vertex.values.iter().flat_map(|one| text::wrapped(&format!("{} = {}", one.name, one.value))).collect();
            let mut node = Node { details, ..Node::new(Shape::State { is_final: vertex.is_final }, &name, None) };
            if vertex.arcs.is_empty() && !vertex.is_final {
                (node.tone, node.flags) = (Tone::Defect, vec!["dead-end".to_owned()]);
            }
            picture.add(node);
            for arc in vertex.arcs.clone() {
                let steps: Vec<usize> = (1..).zip(run).filter(|&(_, &own)| own == arc).map(|(step, _)| step).collect();
                let edge = Edge::new(
                    number,
                    graph.arcs[arc].target as usize,
                    text::numbered(&steps, graph.label(&graph.arcs[arc])),
                );
                picture.edges.push(Edge {
                    tone: if steps.is_empty() { Tone::Plain } else { Tone::Run },
                    ids: vec![arc],
                    ..edge
                });
            }
        }
        let start = picture.add(Node::new(Shape::Start, "", None));
        picture.edges.extend(graph.starts.iter().map(|arc| Edge::new(start, arc.target as usize, graph.label(arc))));
        picture
    }

    /// Edges that differ only in their labels are drawn as one.
    fn bundle(&mut self) {
        let mut places = rustc_hash::FxHashMap::default();
        for edge in std::mem::take(&mut self.edges) {
            // A state has room for one loop.
            let look = (edge.source != edge.target).then_some((edge.tone, edge.class));
            match *places.entry((edge.source, edge.target, look)).or_insert(self.edges.len()) {
                new if new == self.edges.len() => self.edges.push(edge),
                earlier => {
                    let earlier = &mut self.edges[earlier];
                    let at = if edge.tone > earlier.tone { 0 } else { earlier.labels.len() };
                    earlier.tone =
                        if earlier.tone.min(edge.tone) == Tone::Plain && earlier.tone.max(edge.tone) == Tone::Faded {
                            Tone::Plain
                        } else {
                            earlier.tone.max(edge.tone)
                        };
                    earlier.labels.splice(at..at, edge.labels);
                    earlier.ids.extend(edge.ids);
                }
            }
        }
    }

    pub fn svg(mut self) -> Result<String> {
        self.bundle();
        let (nodes, edges) = (self.nodes.len(), self.edges.len());
        if nodes > MOST_NODES + 1 || edges > MOST_EDGES {
            let message = format!(
                "the picture would have {nodes} nodes and {edges} arrows, and the limits are {MOST_NODES} and {MOST_EDGES}"
            );
            return Err(Diagnostic::general(message)
                .hint("`simplify` may shrink the machine, and `convert` writes it for Graphviz"));
        }
        Ok(svg::write(&self, &layout::lay_out(&self)))
    }
}
