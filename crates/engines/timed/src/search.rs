//! The cheapest run that shows a monitor's fault. A zone that lies within a visited one is not explored again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kripke_home::{DependencyIndex, Monitor, Slice};
use kripke_model::{Budget, Stop};

use crate::inputs::{EVENT_COST, Inputs, UNUSUAL_COST};
use crate::space::{Pruning, Space};
use crate::zone::Zone;
use crate::{SearchBounds, Witness};

pub enum Found<F> {
    /// `None` if the run is too long to be given times.
    Fault(F, Option<Witness>),
    Nothing,
    Stopped {
        reason: Stop,
        /// How far the search had come. It takes the shortest runs first, and ordinary use before any other.
        depth: Depth,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Start,
    /// The simplest runs with one event.
    OneEvent,
    /// The simplest runs with four.
    FewEvents,
    OrdinaryUse,
}

impl Depth {
    fn from_cost(cost: u32) -> Self {
        match cost {
            UNUSUAL_COST.. => Self::OrdinaryUse,
            _ if cost > 4 * EVENT_COST => Self::FewEvents,
            _ if cost > EVENT_COST => Self::OneEvent,
            _ => Self::Start,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SearchStatistics {
    pub zones: usize,
    pub moves: usize,
    /// Whether a bound has left some runs out.
    pub is_truncated: bool,
}

/// Searches a slice on sample inputs.
pub fn search<M: Monitor>(
    dependencies: &DependencyIndex,
    slice: &Slice,
    monitor: &M,
    bounds: SearchBounds,
    budget: &Budget,
) -> (Found<M::Fault>, SearchStatistics) {
    let mut space = Space::new(slice, monitor, Inputs::sample(dependencies, slice, &bounds), bounds, budget);
    let mut progress = Progress::default();
    let found = match explore(&mut space, &mut progress) {
        Ok(Exploration::Counterexample(fault, path)) => Found::Fault(fault, Witness::from_path(&space, &path)),
        Ok(Exploration::Exhausted(_)) => Found::Nothing,
        Err(reason) => Found::Stopped { reason, depth: Depth::from_cost(progress.cost) },
    };
    let is_truncated = space.pruning() == Some(Pruning::Bound);
    (found, SearchStatistics { zones: progress.zone_count, moves: space.move_count, is_truncated })
}

/// Says that every zone which a space can reach has been visited.
pub(crate) struct Exhaustion(());

pub(crate) enum Exploration<F> {
    /// With the edges that lead to it.
    Counterexample(F, Vec<usize>),
    Exhausted(Exhaustion),
}

#[derive(Default)]
pub(crate) struct Progress {
    pub zone_count: usize,
    /// The cost of the last run that was explored.
    pub cost: u32,
}

struct Node {
    edge: usize,
    parent: Option<usize>,
    zone: Option<Zone>,
}

pub(crate) fn explore<M: Monitor>(
    space: &mut Space<M>,
    progress: &mut Progress,
) -> Result<Exploration<M::Fault>, Stop> {
    let (mut nodes, mut frontier, mut visited, mut visit_counts): (
        Vec<Node>,
        BinaryHeap<_>,
        Vec<Vec<Zone>>,
        Vec<usize>,
    ) = Default::default();
    let (mut successors, mut parent, mut unusual_count) = (space.list_initial_zones()?, None, 0);
    loop {
        visited.resize_with(space.states.len(), Vec::new);
        visit_counts.resize(space.states.len(), 0);
        for (edge, zone) in successors.drain(..) {
            let step = &space.edges[edge];
            if step.fault.is_some() || !visited[step.target].iter().any(|known| known.includes(&zone)) {
                frontier.push(Reverse((progress.cost + step.cost, nodes.len())));
                space.bytes += zone.bytes() + 100;
                nodes.push(Node { edge, parent, zone: Some(zone) });
            }
        }
        let Some(Reverse((cost, node))) = frontier.pop() else { return Ok(Exploration::Exhausted(Exhaustion(()))) };
        (progress.cost, parent) = (cost, Some(node));
        let (edge, zone) = (&space.edges[nodes[node].edge], nodes[node].zone.take().expect("a node is queued once"));
        if let Some(fault) = edge.fault.clone() {
            let mut path: Vec<usize> =
                std::iter::successors(Some(node), |&node| nodes[node].parent).map(|node| nodes[node].edge).collect();
            path.reverse();
            return Ok(Exploration::Counterexample(fault, path));
        }
        let state = edge.target;
        if visited[state].iter().any(|known| known.includes(&zone)) {
            continue;
        }
        visit_counts[state] += 1;
        if visit_counts[state] > space.bounds.max_zones_per_state {
            space.prune(Pruning::Bound)?;
            continue;
        }
        progress.zone_count += 1;
        space.budget.check()?;
        if space.bytes > space.budget.memory {
            return Err(Stop::OutOfMemory);
        }
        // What lies beyond ordinary use gives no warning by itself, and gets less of the effort.
        if cost >= UNUSUAL_COST && !space.bounds.allows_any_input {
            unusual_count += 1;
            if unusual_count == 1 {
                space.bounds.max_moves = space.bounds.max_moves.min(space.move_count + space.bounds.max_moves / 20);
            }
        }
        if progress.zone_count > space.bounds.max_zones || unusual_count > space.bounds.max_zones / 20 {
            return Err(Stop::TooManyStates);
        }
        successors = space.list_successors(state, &zone)?;
        visited[state].retain(|known| !zone.includes(known));
        visited[state].push(zone);
    }
}
