//! Searches the product of the system and a monitor for a fair, accepting cycle.

use std::ops::ControlFlow;

use kripke_jit::Layout;
use kripke_logic::graph::{self, Arc, Component, Event, Graph, Marks, Node};
use kripke_model::DeadEnds;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Witness;
use crate::monitor::{Monitor, Reaction};
use crate::space::{Paths, StateId, Stored, Successor, View};
use crate::{Budget, Stop};

/// No state has number 0, so this node is free to stand for "refuted already". It has an accepting loop.
pub const REFUTED: Node = 0;

/// How many of the nodes nearest to the start are searched for a shorter counterexample, attempt by attempt.
const NEIGHBOURHOODS: [usize; 3] = [64, 512, 4096];

pub fn node(own: u32, state: StateId) -> Node {
    Node::from(own) << 32 | Node::from(state)
}

/// The monitor's state and the system's.
#[inline]
pub fn halves(node: Node) -> (u32, StateId) {
    ((node >> 32) as u32, node as StateId)
}

/// An arc's marks are the monitor's acceptance sets, then a set for each process, to which the arc is fair.
pub fn marks(accepting: u64, fair_to: u64) -> Marks {
    Marks::from(fair_to) << 64 | Marks::from(accepting)
}

/// Turns a state's successors, so that searches with different seeds go different ways. Seed 0 leaves them.
#[inline]
pub fn vary(successors: &mut [Successor], id: StateId, seed: u32) {
    if seed != 0 && successors.len() > 1 {
        successors.rotate_left(((id ^ seed).wrapping_mul(0x9e37_79b1) >> 16) as usize % successors.len());
    }
}

/// The system on its own. The marks ask only for fairness. A step that may go on for ever is a loop, since it can also
/// still end.
pub struct System<'a> {
    pub view: View<'a>,
    layout: &'a Layout,
    dead_ends: DeadEnds,
    state: Vec<u64>,
    successors: Vec<Successor>,
}

impl<'a> System<'a> {
    pub fn new(view: View<'a>, layout: &'a Layout, dead_ends: DeadEnds) -> Self {
        Self { view, layout, dead_ends, state: vec![0; layout.words()], successors: Vec::new() }
    }

    /// False for a number that has no state, and for the copy of a state from which a step never ends.
    pub fn is_node(&mut self, id: StateId) -> bool {
        self.view.is_expanded(id) && {
            self.view.load(id, &mut self.state);
            !self.layout.has_diverged(&self.state)
        }
    }
}

impl Graph for System<'_> {
    type Stop = Stop;

    fn arcs(&mut self, from: Node, arcs: &mut Vec<Arc>) -> Result<(), Stop> {
        if self.view.successors(from as StateId, &mut self.successors)? && self.dead_ends == DeadEnds::Repeat {
            self.successors.push((from as StateId, u64::MAX));
        }
        for (target, _) in
            self.successors.iter_mut().filter(|&&mut (_, fair_to)| fair_to == u64::MAX && self.layout.may_diverge())
        {
            self.view.load(*target, &mut self.state);
            if self.layout.has_diverged(&self.state) {
                *target = from as StateId;
            }
        }
        arcs.extend(
            self.successors
                .iter()
                .map(|&(target, fair_to)| Arc { target: target.into(), marks: marks(u64::MAX, fair_to) }),
        );
        Ok(())
    }
}

pub struct Product<'a, P> {
    pub paths: P,
    monitor: Monitor<'a>,
    dead_ends: DeadEnds,
    seed: u32,
    state: Vec<u64>,
    successors: Vec<Successor>,
}

impl<P: Paths> Graph for Product<'_, P> {
    type Stop = Stop;

    #[inline]
    fn arcs(&mut self, from: Node, arcs: &mut Vec<Arc>) -> Result<(), Stop> {
        let (own, id) = halves(from);
        if from == REFUTED {
            arcs.push(Arc { target: REFUTED, marks: Marks::MAX });
            return Ok(());
        }
        self.monitor.tidy();
        self.paths.load(id, &mut self.state);
        let letter = self.monitor.letter(&self.state)?;
        let reactions = self.monitor.react(own, letter)?;
        let followed = reactions.iter().filter_map(Reaction::followed);
        if reactions.iter().any(|reaction| matches!(reaction, Reaction::Refute)) {
            arcs.push(Arc { target: REFUTED, marks: Marks::MAX });
        } else if followed.clone().next().is_some() {
            if self.paths.successors(id, &mut self.successors)? && self.dead_ends == DeadEnds::Repeat {
                self.successors.push((id, u64::MAX));
            }
            vary(&mut self.successors, id, self.seed);
            for (next, accepting) in followed {
                arcs.extend(
                    self.successors
                        .iter()
                        .map(|&(target, fair_to)| Arc { target: node(next, target), marks: marks(accepting, fair_to) }),
                );
            }
        }
        Ok(())
    }
}

impl<'a, P: Paths> Product<'a, P> {
    pub fn new(paths: P, monitor: Monitor<'a>, dead_ends: DeadEnds, words: usize, seed: u32) -> Self {
        Self { paths, monitor, dead_ends, seed, state: vec![0; words], successors: Vec::new() }
    }

    /// A violating run, if there is one among the first `visits` nodes.
    pub fn search(&mut self, initial: &[StateId], budget: Budget<'_>, visits: usize) -> Result<Option<Witness>, Stop> {
        let starts: Vec<Node> = initial.iter().map(|&state| node(Monitor::INITIAL, state)).collect();
        let mut visits_left = visits;
        let may_go_on = |bytes: usize| {
            visits_left = visits_left.saturating_sub(graph::PROGRESS_INTERVAL);
            budget.afford(2 * bytes).map(|()| visits_left > 0)
        };
        let Some(found) = graph::accepting_component(self, &starts, may_go_on)? else { return Ok(None) };
        let mut component_of = self.nearby_components(&starts)?;
        if component_of.is_empty() {
            component_of.extend(found.into_iter().map(|node| (node, 0)));
        }
        self.paths.freeze();
        let (stem, cycle) = graph::lasso(self, &starts, |node| component_of.get(&node))?;
        let mut witness = Witness::starting_at(stem.start as StateId);
        witness.follow(stem.arcs.iter().filter(|arc| arc.target != REFUTED));
        if stem.end() != REFUTED {
            witness.begin_loop();
            witness.follow(&cycle);
            witness.tighten();
        }
        Ok(Some(witness))
    }

    /// The accepting components close to the start, each under a number. Depth-first search finds far longer runs.
    fn nearby_components(&mut self, starts: &[Node]) -> Result<FxHashMap<Node, Node>, Stop> {
        let mut component_of = FxHashMap::default();
        for size in NEIGHBOURHOODS {
            let mut near: FxHashSet<Node> = starts.iter().copied().collect();
            let is_cut_off =
                graph::shortest_path(self, starts, |_| true, |arc| near.insert(arc.target) && near.len() >= size)?
                    .is_some();
            let mut within =
                |from: Node, arcs: &mut Vec<Arc>| if near.contains(&from) { self.arcs(from, arcs) } else { Ok(()) };
            graph::components::<_, ()>(&mut within, starts.iter().copied(), |event| {
                if let Event::Component(Component { nodes, marks: Some(Marks::MAX), finished: true }) = event {
                    component_of.extend(nodes.iter().map(|&node| (node, nodes[0])));
                }
                ControlFlow::Continue(())
            })?;
            if !component_of.is_empty() || !is_cut_off {
                break;
            }
        }
        Ok(component_of)
    }
}
