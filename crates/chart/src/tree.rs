//! How states nest. Besides the chart's own, there are the regions that a fork implies: diagrams draw its branches
//! side by side, with no parallel state around them.

use std::collections::BTreeSet;

use crate::{Chart, Kind, ROOT, StateId, TransitionId};

/// Its first states are the chart's.
#[derive(Clone, Debug)]
pub struct Tree {
    pub kinds: Vec<Kind>,
    pub parents: Vec<StateId>,
    pub children: Vec<Vec<StateId>>,
    /// The child that is entered when no other is named.
    pub defaults: Vec<Option<StateId>>,
    /// The transitions from each state, the disabled ones too.
    pub leaving: Vec<Vec<TransitionId>>,
}

impl Tree {
    pub fn of(chart: &Chart) -> Self {
        let mut tree = Self { kinds: vec![], parents: vec![], children: vec![], defaults: vec![], leaving: vec![] };
        chart.states.iter().for_each(|state| _ = tree.add(state.kind, state.parent));
        (1..chart.states.len()).for_each(|state| tree.children[chart.states[state].parent].push(state));
        for (id, transition) in chart.transitions.iter().enumerate() {
            tree.leaving[transition.source].push(id);
        }
        for (state, children) in tree.children.iter().enumerate() {
            let first = |test: &dyn Fn(StateId) -> bool| children.iter().copied().find(|&child| test(child));
            let start = first(&|child| tree.kinds[child] == Kind::Start && !tree.leaving[child].is_empty());
            tree.defaults[state] = start.or_else(|| first(&|child| tree.kinds[child].is_lasting()));
        }
        for state in 1..chart.states.len() {
            let arrows = &tree.leaving[state];
            let is_bare = || arrows.iter().all(|&arrow| chart.label(arrow).is_unconditional());
            let may_fork = tree.kinds[state] == Kind::Start && chart.states[state].parent != ROOT && is_bare();
            if arrows.len() > 1 && (tree.kinds[state] == Kind::Fork || may_fork) && tree.separate(chart, state) {
                tree.kinds[state] = Kind::Fork;
            }
        }
        tree
    }

    /// The caller makes it its parent's child.
    pub(crate) fn add(&mut self, kind: Kind, parent: StateId) -> StateId {
        self.kinds.push(kind);
        self.parents.push(parent);
        self.children.push(Vec::new());
        self.defaults.push(None);
        self.leaving.push(Vec::new());
        self.kinds.len() - 1
    }

    /// The state, its parent, and so on to the root.
    pub fn lineage(&self, state: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(state), |&state| (state != ROOT).then(|| self.parents[state]))
    }

    pub fn is_within(&self, state: StateId, outer: StateId) -> bool {
        self.lineage(state).any(|own| own == outer)
    }

    /// The child of `outer` that is or holds the state.
    pub fn branch(&self, state: StateId, outer: StateId) -> Option<StateId> {
        self.lineage(state).find(|&own| own != ROOT && self.parents[own] == outer)
    }

    /// The innermost state that has all these strictly inside it.
    pub fn around(&self, states: &[StateId]) -> StateId {
        let holds_all = |&outer: &StateId| states.iter().all(|&state| self.branch(state, outer).is_some());
        self.lineage(states[0]).find(holds_all).unwrap_or(ROOT)
    }

    /// The innermost region that holds the state: a child of a parallel state, or else the root.
    pub fn region(&self, state: StateId) -> StateId {
        let is_region = |&own: &StateId| own != ROOT && self.kinds[self.parents[own]] == Kind::Parallel;
        self.lineage(state).find(is_region).unwrap_or(ROOT)
    }

    /// Gives each branch of the fork a region: the states that only this branch leads to. Says whether the branches
    /// run side by side, which the several starts of a composite do not if one leads to another.
    fn separate(&mut self, chart: &Chart, fork: StateId) -> bool {
        let targets: Vec<StateId> = self.leaving[fork].iter().filter_map(|&id| chart.transitions[id].target).collect();
        let scope = if targets.is_empty() { return false } else { self.around(&targets) };
        let heads: BTreeSet<StateId> = targets.iter().filter_map(|&target| self.branch(target, scope)).collect();
        if self.kinds[scope] == Kind::Parallel || heads.len() < 2 {
            return heads.len() > 1;
        }
        let mut successors = vec![Vec::new(); self.kinds.len()];
        let mut entrances = Vec::from_iter(self.defaults[scope]);
        for transition in chart.transitions.iter().filter(|transition| transition.source != fork) {
            let target = transition.target.and_then(|target| self.branch(target, scope));
            match self.branch(transition.source, scope).filter(|&source| self.kinds[source] != Kind::Any) {
                Some(source) => successors[source].extend(target),
                None => entrances.extend(target),
            }
        }
        // The states that can be reached short of any head, and whether another head is next to them.
        let reach = |starts: Vec<StateId>| {
            let (mut reached, mut waiting, mut meets_head) =
                (BTreeSet::from_iter(starts.clone()), starts.clone(), false);
            while let Some(state) = waiting.pop() {
                meets_head |= successors[state].iter().any(|next| heads.contains(next) && !starts.contains(next));
                waiting.extend(successors[state].iter().filter(|next| !heads.contains(next) && reached.insert(**next)));
            }
            (reached, meets_head)
        };
        let branches: Vec<_> = heads.iter().map(|&head| reach(vec![head])).collect();
        if self.kinds[fork] == Kind::Start && branches.iter().any(|&(_, meets_head)| meets_head) {
            return false;
        }
        entrances.retain(|entrance| !heads.contains(entrance));
        let (outside, _) = reach(entrances);
        let parallel = self.add(Kind::Parallel, scope);
        for (&head, (reached, _)) in heads.iter().zip(&branches) {
            let is_own = |state: &StateId| {
                let is_shared = branches.iter().filter(|(other, _)| other.contains(state)).count() > 1;
                !is_shared && !outside.contains(state) && *state != fork && self.kinds[*state] != Kind::End
            };
            let members: Vec<StateId> =
                reached.iter().copied().filter(|state| *state == head || is_own(state)).collect();
            let region = self.add(Kind::Plain, parallel);
            members.iter().for_each(|&member| self.parents[member] = region);
            (self.children[region], self.defaults[region]) = (members, Some(head));
            self.children[parallel].push(region);
        }
        self.children[scope].retain(|&child| self.parents[child] == scope);
        self.children[scope].push(parallel);
        true
    }
}
