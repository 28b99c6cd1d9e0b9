//! Transitions that disagree, that never fire, that fire by accident, or that are missing.

use std::collections::{BTreeMap, BTreeSet};

use kripke_chart::{Kind, StateId, TransitionId};
use kripke_model::Severity;

use crate::Inspection;

impl Inspection<'_> {
    pub(crate) fn conflicts(&mut self) {
        let chart = self.chart;
        let nearest = |group: &[TransitionId]| {
            let source = chart.transitions[group[0]].source;
            let is_taken = |arc: usize| self.behaviour.fired(arc).any(|id| group.contains(&id));
            let is_open = |&number: &usize| self.behaviour.graph.states[number].arcs.clone().any(is_taken);
            let first = self.nearest[source].unwrap_or(0) as usize;
            group.iter().any(|&id| self.taken[id]).then(|| (first..self.behaviour.graph.states.len()).find(is_open))?
        };
        let written = chart.conflicts().into_iter().map(|group| (nearest(&group).map(|number| number as u32), group));
        let overlapping = self.overlaps().into_iter().map(|(pair, number)| (Some(number), pair.to_vec()));
        for (number, group) in written.chain(overlapping).collect::<Vec<_>>() {
            let (source, label) = (chart.transitions[group[0]].source, chart.label(group[0]));
            let message = match group.iter().all(|&id| chart.label(id).condition() == label.condition()) {
                true => {
                    let cause = kripke_model::Stimulus { trigger: label.input(), precondition: label.condition() };
                    format!("in `{}`, `{cause}` has more than one outcome", self.name(source))
                }
                false => format!("in `{}`, two guards with different outcomes can be true together", self.name(source)),
            };
            let defect = self.report(("conflict", Severity::Error), message, vec![source], group);
            defect.witness = number.map(|number| (number, "here the machine may take either".to_owned()));
        }
    }

    /// Pairs of transitions of one state and trigger whose different guards are both known to hold, and where first.
    fn overlaps(&self) -> BTreeMap<[TransitionId; 2], u32> {
        let (behaviour, chart, mut found) = (self.behaviour, self.chart, BTreeMap::new());
        let has_guard =
            |&id: &TransitionId| !chart.label(id).condition().is_empty() && chart.label(id).weight.is_empty();
        let cause = |id: TransitionId| (chart.transitions[id].source, behaviour.machine.trigger_of(id));
        for (number, vertex) in (0..).zip(&behaviour.graph.states).filter(|_| behaviour.machine.variable_count() > 0) {
            let guarded = |arc: usize| {
                behaviour
                    .fired(arc)
                    .filter(has_guard)
                    .map(move |id| (behaviour.graph.arcs[arc].input, cause(id), id, arc))
            };
            let mut open: Vec<_> = vertex.arcs.clone().flat_map(guarded).collect();
            open.sort_unstable();
            for pair in open.windows(2).filter(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) {
                let ((.., a, first), (.., b, second)) = (pair[0], pair[1]);
                // One step may pass a choice twice, or take every branch of a fork.
                let are_rivals =
                    !behaviour.fired(first).any(|id| id == b) && !behaviour.fired(second).any(|id| id == a);
                if are_rivals
                    && chart.label(a).condition() != chart.label(b).condition()
                    && chart.outcome(a) != chart.outcome(b)
                {
                    found.entry([a, b]).or_insert(number);
                }
            }
        }
        found
    }

    pub(crate) fn wildcard_escapes(&mut self) {
        let (behaviour, chart) = (self.behaviour, self.chart);
        let is_wild = |id: TransitionId| chart.states[chart.transitions[id].source].kind == Kind::Any;
        if !chart.states.iter().any(|state| state.kind == Kind::Any) {
            return;
        }
        // For each state, the wildcards that lead out of it, or `None` if something else does.
        let mut exits = BTreeMap::<StateId, Option<BTreeSet<TransitionId>>>::new();
        for (number, vertex) in (0..).zip(&behaviour.graph.states) {
            for (leaf, arc) in behaviour.leaves(number).flat_map(|leaf| vertex.arcs.clone().map(move |arc| (leaf, arc)))
            {
                if !behaviour.active(behaviour.graph.arcs[arc].target).contains(&leaf) {
                    match (
                        exits.entry(leaf).or_insert(Some(BTreeSet::new())),
                        behaviour.fired(arc).find(|&id| is_wild(id)),
                    ) {
                        (Some(wildcards), Some(wildcard)) => _ = wildcards.insert(wildcard),
                        (own, _) => *own = None,
                    }
                }
            }
        }
        for (leaf, wildcards) in exits.into_iter().filter_map(|(leaf, wildcards)| Some((leaf, wildcards?))) {
            let (state, nearest) = (behaviour.machine.written_state(leaf), self.nearest[leaf]);
            let message = format!("only a `*` row leads out of `{}`", self.name(state));
            let defect = self.report(
                ("wildcard-escape", Severity::Warning),
                message,
                vec![state],
                wildcards.into_iter().collect(),
            );
            defect.witness = nearest.map(|number| (number, "this state has no way out of its own".to_owned()));
            defect.finding.hint = Some("give the state its own row for that trigger, to stay or to leave".to_owned());
        }
    }

    pub(crate) fn dead_transitions(&mut self) {
        let chart = self.chart;
        for (id, transition) in
            chart.transitions.iter().enumerate().filter(|&(id, _)| !self.taken[id]).collect::<Vec<_>>()
        {
            let is_copy = |&other: &TransitionId| {
                chart.transitions[other].is_implied && chart.transitions[other].span == transition.span
            };
            let follows_original = id > 0 && is_copy(&id) && chart.transitions[id - 1].span == transition.span;
            let (source, target) = (transition.source, transition.target.map(|target| chart.states[target].kind));
            let kind = chart.states[source].kind;
            let is_source_reached = match kind {
                Kind::Any => self.is_reached[chart.states[source].parent],
                Kind::Join => chart.ends(source, true).iter().all(|&end| self.is_reached[end]),
                Kind::History | Kind::DeepHistory | Kind::Fork => false,
                _ => self.is_reached[source],
            };
            let has_live_copy = (id + 1..chart.transitions.len()).take_while(is_copy).any(|copy| self.taken[copy]);
            if transition.is_disabled
                || !is_source_reached
                || has_live_copy
                || follows_original && transition.is_implied
                || target == Some(Kind::Join)
            {
                continue;
            }
            let (label, is_composite) = (chart.label(id), !self.behaviour.machine.tree.children[source].is_empty());
            let reason = match (kind, target) {
                (Kind::Join, _) => "its states are never active together",
                (Kind::Any, _) if label.condition().is_empty() => "every state has its own row for that trigger",
                _ if !label.condition().is_empty() && !is_composite && !chart.runs_to_completion => {
                    "its guard is never true there"
                }
                (_, Some(Kind::Choice)) => "no branch of the choice is ever open",
                _ if label.is_unconditional() && is_composite && !chart.runs_to_completion => {
                    "the state never comes to its end"
                }
                _ if label.condition().is_empty() => "another transition always takes its place",
                _ => "its guard is false there, or another transition takes its place",
            };
            let (message, nearest) = (format!("`{}` never fires: {reason}", chart.describe(id)), self.nearest[source]);
            let defect = self.report(("dead-transition", Severity::Warning), message, vec![source], vec![id]);
            defect.witness = nearest.map(|number| (number, "the transition starts here".to_owned()));
            defect.finding.places.clear();
        }
    }

    /// A trigger that most states answer may have been forgotten in the others, unless it leads to them.
    pub(crate) fn unhandled(&mut self) {
        let (behaviour, chart, tree) = (self.behaviour, self.chart, &self.behaviour.machine.tree);
        let (mut own, mut leading_in) = (vec![Vec::new(); tree.kinds.len()], vec![Vec::new(); tree.kinds.len()]);
        let mut examples = BTreeMap::new();
        for (id, transition) in chart.transitions.iter().enumerate().filter(|(_, transition)| !transition.is_disabled) {
            let (trigger, source) = (behaviour.machine.trigger_of(id), &chart.states[transition.source]);
            if trigger != 0 {
                examples.entry(trigger).or_insert(id);
                own[if source.kind == Kind::Any { source.parent } else { transition.source }].push(trigger);
                transition.target.into_iter().for_each(|target| leading_in[target].push(trigger));
            }
        }
        let of = |lists: &[Vec<u32>], state: StateId| {
            let mut triggers: Vec<u32> = tree.lineage(state).flat_map(|outer| &lists[outer]).copied().collect();
            triggers.sort_unstable();
            triggers.dedup();
            triggers
        };
        // A state that only moves on by itself, or not at all, waits for nothing.
        let waits = |&state: &StateId| {
            self.nearest[state].is_some() && tree.children[state].is_empty() && !chart.states[state].is_final
        };
        let waiting = (0..chart.states.len()).filter(waits).map(|state| (state, of(&own, state)));
        let waiting: Vec<(StateId, Vec<u32>)> = waiting.filter(|(_, triggers)| !triggers.is_empty()).collect();
        let mut counts = vec![0; examples.last_key_value().map_or(0, |(&last, _)| last as usize + 1)];
        waiting.iter().flat_map(|(_, triggers)| triggers).for_each(|&trigger| counts[trigger as usize] += 1);
        for (trigger, id) in examples {
            let count = counts[trigger as usize];
            let lacks = |(state, triggers): &&(StateId, Vec<u32>)| {
                triggers.binary_search(&trigger).is_err()
                    && tree.lineage(*state).all(|outer| !leading_in[outer].contains(&trigger))
            };
            let is_usual = count >= 3 && 3 * count >= 2 * waiting.len() && count < waiting.len();
            let states: Vec<StateId> =
                waiting.iter().take_while(|_| is_usual).filter(lacks).map(|&(state, _)| state).collect();
            if !states.is_empty() {
                let (trigger, names) = (chart.label(id).input(), self.names(&states));
                let message = format!("`{trigger}` does nothing in {names}, though {count} other states answer it");
                self.report(("unhandled", Severity::Note), message, states, Vec::new());
            }
        }
    }
}
