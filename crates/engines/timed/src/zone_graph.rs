//! The whole graph of a slice's zones, with none standing in for another.

use std::convert::Infallible;

use kripke_home::{Expr, Monitor, Slice, State, TraceEvent, Value};
use kripke_logic::graph::{Marks, Node};
use kripke_model::{Budget, Stop};
use rustc_hash::FxHashMap;

use crate::SearchBounds;
use crate::inputs::Inputs;
use crate::space::Space;
use crate::zone::Zone;

/// Marks an arc on which the oldest timer ends. A loop without one would have to stop time.
pub const PROGRESS: Marks = 1 << 64;

pub struct NullMonitor;

impl Monitor for NullMonitor {
    type State = ();
    type Fault = Infallible;

    fn observe(&self, _: &Slice, (): &mut (), _: &mut State, _: &TraceEvent) -> Option<Infallible> {
        None
    }
}

pub struct ZoneGraph<'a, 'h> {
    space: Space<'a, 'h, NullMonitor>,
    /// Each node's state.
    pub states: Vec<usize>,
    /// Each an edge and a node.
    pub starts: Vec<(usize, usize)>,
    /// With no edge where nothing happens, which can go on for ever if no timer runs.
    pub arcs: Vec<Vec<(Option<usize>, usize)>>,
}

impl<'a, 'h> ZoneGraph<'a, 'h> {
    pub fn explore(slice: &'a Slice<'h>, inputs: Inputs, budget: &'a Budget<'a>) -> Result<Self, Stop> {
        let mut space = Space::new(slice, &NullMonitor, inputs, SearchBounds::with_max_zones(usize::MAX), budget);
        let (mut nodes, mut numbers) = (Vec::<(usize, Zone)>::new(), FxHashMap::<(usize, Zone), usize>::default());
        let mut number = |space: &mut Space<NullMonitor>, nodes: &mut Vec<_>, (edge, zone): (usize, Zone)| {
            let node = *numbers.entry((space.edges[edge].target, zone)).or_insert_with_key(|node| {
                space.bytes += 2 * node.1.bytes() + 200;
                nodes.push(node.clone());
                nodes.len() - 1
            });
            space.bytes += 24;
            (edge, node)
        };
        let starts =
            space.list_initial_zones()?.into_iter().map(|start| number(&mut space, &mut nodes, start)).collect();
        let mut arcs = Vec::new();
        while let Some((state, zone)) = nodes.get(arcs.len()).cloned() {
            budget.check()?;
            if space.bytes > budget.memory {
                return Err(Stop::OutOfMemory);
            }
            let idle = space.state(state).timers.is_empty().then_some((None, arcs.len()));
            let next =
                space.list_successors(state, &zone)?.into_iter().map(|next| number(&mut space, &mut nodes, next));
            arcs.push(idle.into_iter().chain(next.map(|(edge, node)| (Some(edge), node))).collect());
        }
        Ok(Self { space, states: nodes.into_iter().map(|(state, _)| state).collect(), starts, arcs })
    }

    pub fn space(&self) -> &Space<'a, 'h, NullMonitor> {
        &self.space
    }

    pub fn value(&self, node: usize, atom: &Expr) -> Value {
        self.space.slice.evaluate(self.space.state(self.states[node]), atom)
    }

    pub fn progress(&self, edge: Option<usize>) -> Marks {
        if edge.is_none_or(|edge| self.space.edges[edge].origins.first() != Some(&Some(0))) { PROGRESS } else { 0 }
    }

    /// The edges along some nodes.
    pub fn edges(&self, first: usize, steps: impl IntoIterator<Item = (usize, Marks)>) -> Vec<usize> {
        let (mut node, mut edges) =
            (first, Vec::from_iter(self.starts.iter().find(|start| start.1 == first).map(|start| start.0)));
        for (next, marks) in steps {
            edges.extend(
                self.arcs[node]
                    .iter()
                    .find(|arc| arc.1 == next && self.progress(arc.0) >= marks & PROGRESS)
                    .and_then(|arc| arc.0),
            );
            node = next;
        }
        edges
    }

    pub fn first_nodes(&self) -> Vec<Node> {
        self.starts.iter().map(|start| start.1 as Node).collect()
    }
}
