//! Sets of zones, for CTL. They say nothing of time, so they are exact only where no timer runs.

use fixedbitset::FixedBitSet;
use kripke_home::Expr;
use kripke_logic::ctl::Sets;
use kripke_logic::graph::{components_of, reversed};
use kripke_model::{Budget, Stop};

use crate::zone_graph::ZoneGraph;

pub struct Branching<'z, 'a, 'h> {
    zones: &'z ZoneGraph<'a, 'h>,
    predecessors: Vec<Vec<usize>>,
    budget: &'z Budget<'z>,
}

impl<'z, 'a, 'h> Branching<'z, 'a, 'h> {
    pub fn new(zones: &'z ZoneGraph<'a, 'h>, budget: &'z Budget<'z>) -> Self {
        let targets = |arcs: &Vec<(_, usize)>| arcs.iter().map(|arc| arc.1).collect();
        let predecessors = reversed(&zones.arcs.iter().map(targets).collect::<Vec<_>>());
        Self { zones, predecessors, budget }
    }

    fn set(&self, members: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.predecessors.len());
        set.extend(members);
        set
    }
}

impl Sets for Branching<'_, '_, '_> {
    type Atom = Expr;
    type Set = FixedBitSet;
    type Stop = Stop;

    fn all(&self) -> FixedBitSet {
        self.set(0..self.predecessors.len())
    }

    fn initial(&self) -> FixedBitSet {
        self.set(self.zones.starts.iter().map(|start| start.1))
    }

    fn fair(&mut self) -> Result<FixedBitSet, Stop> {
        Ok(self.all())
    }

    fn atom(&mut self, atom: &Expr) -> Result<FixedBitSet, Stop> {
        Ok(self.set((0..self.predecessors.len()).filter(|&node| self.zones.value(node, atom).is_true())))
    }

    fn is_empty(&self, set: &FixedBitSet) -> bool {
        set.is_clear()
    }

    fn not(&mut self, set: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        Ok(self.set(set.zeroes()))
    }

    fn and(&mut self, a: &FixedBitSet, b: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        Ok(a & b)
    }

    fn or(&mut self, a: &FixedBitSet, b: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        Ok(a | b)
    }

    fn some_next(&mut self, goal: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        self.budget.check().map(|()| self.set(goal.ones().flat_map(|node| &self.predecessors[node]).copied()))
    }

    fn some_until(&mut self, meanwhile: &FixedBitSet, goal: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let (mut holds, mut waiting) = (goal.clone(), Vec::from_iter(goal.ones()));
        while let Some(node) = waiting.pop() {
            waiting.extend(self.predecessors[node].iter().filter(|&&source| meanwhile[source] && !holds.put(source)));
        }
        self.budget.check().map(|()| holds)
    }

    fn some_always(&mut self, within: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        // With no arc into the nodes outside, none of them is on a cycle.
        let kept = |sources: &Vec<usize>| sources.iter().copied().filter(|&source| within[source]).collect();
        let components = components_of(&self.predecessors.iter().map(kept).collect::<Vec<_>>());
        let on_cycles = components.into_iter().filter(|(_, has_cycle)| *has_cycle).flat_map(|(nodes, _)| nodes);
        self.some_until(within, &self.set(on_cycles))
    }
}
