//! The classes of a strategy graph's transitions.

use rustc_hash::FxHashMap;

use crate::{Chart, Kind, StateId, Transition, TransitionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Sequential,
    /// It forks into states that are active together, or joins them.
    Concurrent,
    /// Its state, entry and usage have another outcome too.
    Conflicting,
    /// Another state or entry leads to the same action and target.
    Merging,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Sequential, Self::Concurrent, Self::Conflicting, Self::Merging];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::Concurrent => "concurrent",
            Self::Conflicting => "conflicting",
            Self::Merging => "merging",
        }
    }
}

impl Chart {
    /// The sets of transitions that have one source, trigger and condition, but not one outcome. Those that say nothing
    /// of when they are taken are no conflict, nor are those among which chance or their order decides.
    pub fn conflicts(&self) -> Vec<Vec<TransitionId>> {
        let mut causes = kripke_model::Numbering::default();
        let cause_of: Vec<u32> =
            self.labels.iter().map(|label| causes.number((label.input(), label.condition()))).collect();
        let may_conflict = |&id: &TransitionId| {
            let (transition, label) = (&self.transitions[id], self.label(id));
            !transition.is_disabled
                && !label.is_unconditional()
                && (label.weight.is_empty() || self.weighing.is_none())
                && self.states[transition.source].kind != Kind::Fork
        };
        let mut ids: Vec<TransitionId> =
            (0..self.transitions.len()).filter(may_conflict).filter(|_| !self.runs_to_completion).collect();
        // Each row of a table has a join of its own.
        let mut joined = FxHashMap::default();
        let is_join = |state: &crate::State| state.kind == Kind::Join;
        let mut sources: Vec<usize> = (0..self.states.len()).collect();
        for (join, _) in self.states.iter().enumerate().filter(|(_, state)| is_join(state)) {
            sources[join] = *joined.entry(sorted(self.ends(join, true))).or_insert(join);
        }
        let key = |&id: &TransitionId| (sources[self.transitions[id].source], cause_of[self.transitions[id].label]);
        ids.sort_by_key(key);
        let differs = |group: &&[TransitionId]| group[1..].iter().any(|&id| self.outcome(id) != self.outcome(group[0]));
        ids.chunk_by(|a, b| key(a) == key(b)).filter(differs).map(<[_]>::to_vec).collect()
    }

    /// What a transition does, and where it leads.
    pub fn outcome(&self, id: TransitionId) -> (&str, Vec<StateId>) {
        let Transition { source, target, .. } = self.transitions[id];
        (&self.label(id).action, sorted(self.ends(target.unwrap_or(source), false)))
    }

    /// The class of each transition. Where several apply, the first of conflicting, concurrent and merging.
    pub fn classes(&self) -> Vec<Class> {
        let mut ways_in = FxHashMap::<_, Vec<TransitionId>>::default();
        let moves = |one: &Transition| {
            one.target.is_some_and(|target| target != one.source) && self.states[one.source].kind != Kind::Start
        };
        for id in
            (0..self.transitions.len()).filter(|&id| moves(&self.transitions[id]) && !self.transitions[id].is_implied)
        {
            ways_in.entry(self.outcome(id)).or_default().push(id);
        }
        let mut classes = vec![Class::Sequential; self.transitions.len()];
        let way = |id: TransitionId| (self.transitions[id].source, self.label(id).input(), self.label(id).condition());
        let merging = ways_in.values().filter(|ids| ids.iter().any(|&id| way(id) != way(ids[0])));
        merging.flatten().for_each(|&id| classes[id] = Class::Merging);
        for (class, transition) in classes.iter_mut().zip(&self.transitions) {
            let mut ends = transition.target.into_iter().chain([transition.source]);
            if ends.any(|end| matches!(self.states[end].kind, Kind::Fork | Kind::Join)) {
                *class = Class::Concurrent;
            }
        }
        self.conflicts().into_iter().flatten().for_each(|id| classes[id] = Class::Conflicting);
        classes
    }
}

fn sorted(mut states: Vec<StateId>) -> Vec<StateId> {
    states.sort_unstable();
    states
}
