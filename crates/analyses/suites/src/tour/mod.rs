//! The cheapest walks that meet every goal, with a reset between two of them.
//!
//! Where each goal has just one edge and those hang together, this is the Chinese postman's problem, which a flow
//! solves exactly. Otherwise it is hard: a few goals are searched exactly, and for more a greedy walk picks the edges.

mod flow;
mod postman;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use kripke_model::{Budget, Stop};
use rustc_hash::FxHashMap;

/// Every walk begins at this node, by one of its edges.
pub const HUB: u32 = 0;
pub const NO_GOAL: u32 = u32::MAX;

/// Stands in a route for the reset that leads to the hub.
const RESET: u32 = u32::MAX;

/// The exact search gives up after so many pairs of a node and the goals met.
const MOST_SEARCHED: usize = 300_000;

#[derive(Clone, Copy)]
pub struct Edge {
    pub target: u32,
    pub cost: u32,
    pub goal: u32,
    /// What it stands for.
    pub label: u32,
}

/// The hub reaches all its nodes.
pub struct Net {
    pub edges: Vec<Edge>,
    /// By node, where its edges end.
    pub ends: Vec<u32>,
    pub goals: usize,
    pub reset: u32,
}

pub struct Tour {
    /// The labels of each walk's edges.
    pub walks: Vec<Vec<u32>>,
    pub is_cheapest: bool,
}

impl Net {
    fn leaving(&self, node: u32) -> Range<usize> {
        node.checked_sub(1).map_or(0, |before| self.ends[before as usize] as usize)..self.ends[node as usize] as usize
    }

    /// Each edge's number, with its source.
    fn numbered(&self) -> impl Iterator<Item = (u32, usize)> {
        (0..self.ends.len() as u32).flat_map(|node| self.leaving(node).map(move |edge| (node, edge)))
    }

    /// Its edges and the reset, each with its number.
    fn options(&self, node: u32) -> impl Iterator<Item = (u32, Edge)> {
        let reset = (RESET, Edge { target: HUB, cost: self.reset, goal: NO_GOAL, label: 0 });
        self.leaving(node).map(|edge| (edge as u32, self.edges[edge])).chain([reset])
    }

    fn cost(&self, route: &[u32]) -> u64 {
        route.iter().map(|&edge| u64::from(self.edges.get(edge as usize).map_or(self.reset, |edge| edge.cost))).sum()
    }

    pub fn tour(&self, budget: &Budget<'_>) -> Result<Tour, Stop> {
        let mut counts = vec![0u32; self.goals];
        self.edges.iter().filter(|edge| edge.goal != NO_GOAL).for_each(|edge| counts[edge.goal as usize] += 1);
        let forced: Vec<bool> = self.edges.iter().map(|edge| counts.get(edge.goal as usize) == Some(&1)).collect();
        let (least, exact) = self.route_over(forced, budget)?;
        let meets_all = |route: &Vec<u32>| {
            let met: FixedBitSet = route
                .iter()
                .filter_map(|&edge| self.edges.get(edge as usize))
                .filter(|edge| edge.goal != NO_GOAL)
                .map(|edge| edge.goal as usize)
                .collect();
            met.count_ones(..) == self.goals
        };
        let (route, is_cheapest) = match exact.filter(meets_all) {
            Some(route) => (route, true),
            None => {
                let (greedy, useful) = self.greedy(budget)?;
                let routes = self
                    .route_over(self.joined(useful.clone()), budget)?
                    .1
                    .into_iter()
                    .chain(self.route_over(useful, budget)?.1);
                let best = routes.chain([greedy]).min_by_key(|route| self.cost(route)).expect("the greedy walk is one");
                if self.cost(&best) == least { (best, true) } else { self.search(best, budget)? }
            }
        };
        let walks = route.split(|&edge| edge == RESET).filter(|walk| !walk.is_empty());
        Ok(Tour {
            walks: walks.map(|walk| walk.iter().map(|&edge| self.edges[edge as usize].label).collect()).collect(),
            is_cheapest,
        })
    }

    /// Always goes to the nearest goal that is not met. Gives the route, and the edges by which it met each first.
    fn greedy(&self, budget: &Budget<'_>) -> Result<(Vec<u32>, Vec<bool>), Stop> {
        let (mut is_met, mut useful, mut route, mut here) =
            (vec![false; self.goals], vec![false; self.edges.len()], Vec::new(), HUB);
        for _ in 0..self.goals {
            budget.check()?;
            let (mut queue, mut arrivals) =
                (BinaryHeap::from([Reverse((0u64, here, here, RESET))]), FxHashMap::default());
            let (mut node, last) = loop {
                let Reverse((distance, node, from, edge)) = queue.pop().expect("every goal can be reached");
                if arrivals.contains_key(&node) {
                    continue;
                }
                arrivals.insert(node, (from, edge));
                if let Some(edge) = self
                    .leaving(node)
                    .filter(|&edge| is_met.get(self.edges[edge].goal as usize) == Some(&false))
                    .min_by_key(|&edge| self.edges[edge].target != node)
                {
                    break (node, edge);
                }
                let unseen = self.options(node).filter(|(_, edge)| !arrivals.contains_key(&edge.target));
                queue.extend(
                    unseen.map(|(number, edge)| Reverse((distance + u64::from(edge.cost), edge.target, node, number))),
                );
            };
            let start = route.len();
            route.push(last as u32);
            while node != here {
                route.push(arrivals[&node].1);
                node = arrivals[&node].0;
            }
            route[start..].reverse();
            (is_met[self.edges[last].goal as usize], useful[last], here) = (true, true, self.edges[last].target);
        }
        Ok((route, useful))
    }

    /// A* over the goals that are met. Gives the best route, and whether no other can be cheaper.
    fn search(&self, known: Vec<u32>, budget: &Budget<'_>) -> Result<(Vec<u32>, bool), Stop> {
        let mut least = vec![u64::MAX; self.goals];
        self.edges
            .iter()
            .filter(|edge| edge.goal != NO_GOAL)
            .for_each(|edge| least[edge.goal as usize] = least[edge.goal as usize].min(edge.cost.into()));
        let (limit, bound) = (self.cost(&known), least.iter().sum::<u64>());
        if self.goals > u128::BITS as usize || bound == limit {
            return Ok((known, bound == limit));
        }
        // Of equally promising routes, the one that has met more goes first.
        let (mut queue, mut arrivals) =
            (BinaryHeap::from([(Reverse(bound), 0, (HUB, 0u128), None)]), FxHashMap::default());
        while let Some((Reverse(estimate), count, point, arrival)) = queue.pop() {
            if arrivals.len() + queue.len() / 4 > MOST_SEARCHED {
                return Ok((known, false));
            } else if arrivals.contains_key(&point) {
                continue;
            }
            budget.check()?;
            arrivals.insert(point, arrival);
            if count == self.goals {
                let mut route: Vec<u32> =
                    std::iter::successors(arrival, |(before, _)| arrivals[before]).map(|(_, edge)| edge).collect();
                route.reverse();
                return Ok((route, true));
            }
            for (number, edge) in self.options(point.0) {
                let is_new = edge.goal != NO_GOAL && point.1 >> edge.goal & 1 == 0;
                let (gain, met) =
                    if is_new { (least[edge.goal as usize], point.1 | 1 << edge.goal) } else { (0, point.1) };
                let estimate = estimate + u64::from(edge.cost) - gain;
                queue.extend((estimate < limit).then_some((
                    Reverse(estimate),
                    count + usize::from(is_new),
                    (edge.target, met),
                    Some((point, number)),
                )));
            }
        }
        Ok((known, true))
    }
}
