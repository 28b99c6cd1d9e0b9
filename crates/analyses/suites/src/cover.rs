//! What each kind of coverage asks for.

use kripke_model::{Budget, Numbering};

use crate::tour::{Edge, NO_GOAL, Net};
use crate::{Costs, Refusal, Specification, Test};

const MOST_PAIRS: usize = 20_000_000;
pub const MOST_PATHS: usize = 100_000;

pub struct Covered {
    pub tests: Vec<Test>,
    /// How many things there were to cover.
    pub goals: usize,
    pub is_cheapest: bool,
}

impl Specification {
    fn cost(&self, arc: usize, costs: Costs) -> u32 {
        if self.detail(arc).is_manual { costs.manual } else { costs.step }
    }

    fn toured(net: &Net, budget: &Budget<'_>) -> Result<Covered, Refusal> {
        let tour = net.tour(budget)?;
        let tests = tour.walks.into_iter().map(|walk| Test { start: walk[0], arcs: walk[1..].to_vec() });
        Ok(Covered { tests: tests.collect(), goals: net.goals, is_cheapest: tour.is_cheapest })
    }

    /// Meets each goal that `goal` gives to an arc, or with no arc to a start. It is also told where that leads.
    pub(crate) fn cover<Goal: Clone + Eq + std::hash::Hash>(
        &self,
        goal: impl Fn(Option<usize>, u32) -> Option<Goal>,
        costs: Costs,
        budget: &Budget<'_>,
    ) -> Result<Covered, Refusal> {
        let (graph, mut goals) = (&self.graph, Numbering::default());
        let mut edge = |arc: Option<usize>, label: usize, target: u32| {
            let goal = goal(arc, target).map_or(NO_GOAL, |goal| goals.number(goal));
            Edge { target: target + 1, cost: arc.map_or(0, |arc| self.cost(arc, costs)), goal, label: label as u32 }
        };
        let mut edges: Vec<Edge> =
            graph.starts.iter().enumerate().map(|(number, start)| edge(None, number, start.target)).collect();
        edges.extend(graph.arcs.iter().enumerate().map(|(number, arc)| edge(Some(number), number, arc.target)));
        let ends = std::iter::once(0)
            .chain(graph.states.iter().map(|state| state.arcs.end))
            .map(|end| (end + graph.starts.len()) as u32);
        Self::toured(&Net { edges, ends: ends.collect(), goals: goals.items.len(), reset: costs.reset }, budget)
    }

    /// A tour of the graph whose nodes are the starts and the arcs.
    pub(crate) fn cover_pairs(&self, costs: Costs, budget: &Budget<'_>) -> Result<Covered, Refusal> {
        let (graph, mut goals, first_arc) = (&self.graph, Numbering::default(), 1 + self.graph.starts.len());
        let pairs = graph.arcs.iter().map(|arc| graph.arcs_from(arc.target).len()).sum::<usize>();
        if pairs > MOST_PAIRS {
            return Err(Refusal::TooLong(pairs as f64));
        }
        let edges = (0..graph.starts.len() as u32)
            .map(|start| Edge { target: start + 1, cost: 0, goal: NO_GOAL, label: start })
            .collect();
        let mut net = Net { edges, ends: vec![graph.starts.len() as u32], goals: 0, reset: costs.reset };
        for (node, arrival) in (1..).zip(graph.starts.iter().chain(&graph.arcs)) {
            let before = usize::checked_sub(node, first_arc).map(|arc| self.transition(arc));
            for arc in graph.states[arrival.target as usize].arcs.clone() {
                // A transition from the start to a dead end is in no pair, and is wanted all the same.
                let is_wanted = before.is_some() || graph.arcs_from(graph.arcs[arc].target).is_empty();
                let goal = if is_wanted { goals.number((before, self.transition(arc))) } else { NO_GOAL };
                net.edges.push(Edge {
                    target: (first_arc + arc) as u32,
                    cost: self.cost(arc, costs),
                    goal,
                    label: arc as u32,
                });
            }
            net.ends.push(net.edges.len() as u32);
        }
        let pairs = goals.items.iter().filter(|(before, _)| before.is_some()).count();
        Ok(Covered { goals: pairs, ..Self::toured(&Net { goals: goals.items.len(), ..net }, budget)? })
    }

    /// A path ends where nothing can follow, or with the step that comes to a state for the time `loops` + 2.
    pub(crate) fn paths(&self, loops: usize, budget: &Budget<'_>) -> Result<Vec<Test>, Refusal> {
        let (graph, mut visits, mut tests, mut steps) = (&self.graph, vec![0; self.graph.states.len()], Vec::new(), 0);
        for (start, first) in (0..).zip(&graph.starts) {
            let (mut arcs, mut open, mut entered) = (Vec::new(), Vec::new(), Some(first.target));
            loop {
                if let Some(state) = entered.take() {
                    visits[state as usize] += 1;
                    let onward = if visits[state as usize] > loops + 1 {
                        0..0
                    } else {
                        graph.states[state as usize].arcs.clone()
                    };
                    if onward.is_empty() {
                        budget.check()?;
                        steps += arcs.len();
                        tests.push(Test { start, arcs: arcs.clone() });
                    }
                    open.push((state, onward));
                }
                if tests.len() > MOST_PATHS || steps + arcs.len() > MOST_PAIRS {
                    return Err(Refusal::TooManyPaths);
                }
                let Some((state, onward)) = open.last_mut() else { break };
                if let Some(arc) = onward.next() {
                    arcs.push(arc as u32);
                    entered = Some(graph.arcs[arc].target);
                } else {
                    visits[*state as usize] -= 1;
                    arcs.pop();
                    open.pop();
                }
            }
        }
        Ok(tests)
    }
}
