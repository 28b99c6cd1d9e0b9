//! Every situation that a machine can reach.

mod flatten;

use kripke_model::{Arc, Budget, Change, Numbering, StateGraph, Statement, Stimulus, Stop, Trace, TraceStep, Vertex};
use kripke_source::Span;
use rustc_hash::FxHashSet;

use crate::step::{Situation, Step};
use crate::{Chart, Kind, Machine, ROOT, State, StateId, Transition, TransitionId};

/// Past this many situations, the variable with the most values is no longer followed, if it has more than a few.
const CROWDED: usize = 300_000;
const FEW_VALUES: usize = 16;
/// Roughly what a situation and an arc take.
const SITUATION_BYTES: usize = 600;
const ARC_BYTES: usize = 40;

/// The graph's states are the machine's situations: its active states, its variables and its histories.
pub struct Behaviour<'a> {
    pub machine: Machine<'a>,
    pub graph: StateGraph,
    /// The places, as in `ends`, of the arcs whose guard was left open only because a counter had run past its bound.
    blurred: Vec<usize>,
    pub(crate) situations: Vec<Situation>,
    /// The transitions behind the starts and then behind the arcs, and where those of each end.
    fired: Vec<u32>,
    ends: Vec<u32>,
}

#[derive(Default)]
struct Search {
    situations: Numbering<Situation>,
    inputs: Numbering<Stimulus>,
    outputs: Numbering<String>,
    graph: StateGraph,
    fired: Vec<u32>,
    ends: Vec<u32>,
    blurred: Vec<usize>,
    /// For the shortcut: the input and output of each label, and the number of each state, once they are known.
    letters: Vec<Option<(u32, u32)>>,
    numbers: Vec<Option<u32>>,
}

impl Search {
    fn arc(&mut self, machine: &Machine<'_>, step: Step<'_>) -> Arc {
        let trigger = machine.triggers.items[step.trigger as usize].clone();
        let input = self.inputs.number(Stimulus { trigger, precondition: step.preconditions.join(" && ") });
        let output = match &step.outputs[..] {
            [only] => (*only).to_owned(),
            several => several.iter().map(|output| output.trim_end_matches(';')).collect::<Vec<_>>().join("; "),
        };
        self.fired.extend(step.fired.iter().map(|&id| id as u32));
        self.blurred.extend(step.is_blurred.then_some(self.ends.len()));
        self.ends.push(self.fired.len() as u32);
        Arc { input, output: self.outputs.number(output), target: self.situations.number(step.situation) }
    }

    /// The arcs of a state of a [simple](Machine::is_simple) machine, some twenty times as fast as by its steps.
    fn shortcut(&mut self, machine: &Machine<'_>, state: StateId) {
        let mut offers = machine.offers[state].clone();
        offers.sort_by_key(|&id| machine.trigger_of(id));
        for id in offers {
            let Transition { label, target, .. } = machine.chart.transitions[id];
            let (input, output) = *self.letters[label].get_or_insert_with(|| {
                let rule = machine.rule(id);
                let trigger = machine.triggers.items[rule.trigger as usize].clone();
                (
                    self.inputs.number(Stimulus { trigger, ..Stimulus::default() }),
                    self.outputs.number(rule.action.output.clone()),
                )
            });
            let target = target.unwrap_or(state);
            let target = *self.numbers[target].get_or_insert_with(|| self.situations.number(Situation::only(target)));
            self.graph.arcs.push(Arc { input, output, target });
            self.fired.push(id as u32);
            self.ends.push(self.fired.len() as u32);
        }
    }
}

impl<'a> Machine<'a> {
    /// Whether each transition is a step by itself, whatever the others are.
    fn is_simple(&self) -> bool {
        let is_plain = |kind: &Kind| matches!(kind, Kind::Plain | Kind::Start | Kind::End);
        self.chart.is_flat()
            && !self.chart.runs_to_completion
            && self.tree.kinds.iter().all(is_plain)
            && self.doings.is_empty()
            && self.data.variables.is_empty()
            && self.rules.iter().all(|rule| rule.guard.text.is_empty() && !rule.guard.is_else)
    }

    pub fn behaviour(self, budget: &Budget<'_>) -> Result<Behaviour<'a>, Stop> {
        let (letters, numbers) = (vec![None; self.rules.len()], vec![None; self.tree.kinds.len()]);
        let (mut search, is_simple) = (Search { letters, numbers, ..Search::default() }, self.is_simple());
        for step in self.first_steps()? {
            let start = search.arc(&self, step);
            search.graph.starts.push(start);
        }
        let mut next_review = CROWDED;
        while let Some(now) = search.situations.items.get(search.graph.states.len()).cloned() {
            budget.check()?;
            let (found, first) = (search.situations.items.len(), search.graph.arcs.len());
            budget.progress.states.store(found as u64, std::sync::atomic::Ordering::Relaxed);
            if found * SITUATION_BYTES + first * ARC_BYTES > budget.memory {
                return Err(Stop::OutOfMemory);
            } else if search.fired.len() > u32::MAX as usize / 2 {
                return Err(Stop::TooManyStates);
            } else if found > next_review {
                next_review *= 2;
                if let Some(name) = self.busiest_variable(&search.situations.items) {
                    drop(search);
                    return Self::freeing(self.chart, self.claims, [self.freed, vec![name]].concat()).behaviour(budget);
                }
            }
            match now.active[..] {
                [ROOT, state] if is_simple => search.shortcut(&self, state),
                _ => {
                    for step in self.steps(&now)? {
                        let arc = search.arc(&self, step);
                        search.graph.arcs.push(arc);
                    }
                }
            }
            search.graph.states.push(Vertex { arcs: first..search.graph.arcs.len(), ..self.vertex(&now) });
        }
        let Search { situations, inputs, outputs, graph, fired, ends, blurred, .. } = search;
        let graph = StateGraph { inputs: inputs.items, outputs: outputs.items, ..graph };
        Ok(Behaviour { machine: self, graph, blurred, situations: situations.items, fired, ends })
    }

    fn busiest_variable(&self, situations: &[Situation]) -> Option<String> {
        let count = |variable: usize| situations.iter().map(|one| one.values[variable]).collect::<FxHashSet<_>>().len();
        let (most, variable) = (0..self.data.variables.len()).map(|variable| (count(variable), variable)).max()?;
        (most > FEW_VALUES).then(|| self.data.variables[variable].name.clone())
    }

    /// The active states that have no active child.
    pub(crate) fn leaves<'s>(&'s self, now: &'s Situation) -> impl Iterator<Item = StateId> + 's {
        let has_active_child =
            |state| now.active.iter().any(|&child| child != ROOT && self.tree.parents[child] == state);
        now.active.iter().copied().filter(move |&state| !has_active_child(state))
    }

    /// The chart's state that stands for this one: for a branch that waits at a join, the join.
    pub fn written_state(&self, state: StateId) -> StateId {
        let waits_here = |(_, ready): &(&TransitionId, &StateId)| **ready == state;
        let join = || self.chart.transitions[*self.waits.iter().find(waits_here)?.0].target;
        if state < self.chart.states.len() { state } else { join().unwrap_or(ROOT) }
    }

    /// Whether a run may end with this as the innermost active state of its region.
    pub fn may_end_in(&self, leaf: StateId) -> bool {
        let mut lineage = self.tree.lineage(leaf).filter_map(|state| self.chart.states.get(state));
        lineage.any(|state| state.is_final || state.kind == Kind::End)
    }

    fn vertex(&self, now: &Situation) -> Vertex {
        let states = &self.chart.states;
        let name = |leaf: StateId| match &states[self.written_state(leaf)] {
            State { kind: Kind::End, parent, .. } if !states[*parent].name.is_empty() => {
                format!("{} ended", states[*parent].name)
            }
            State { kind: Kind::End, parent, .. } if *parent != ROOT => "(ended)".to_owned(),
            state => state.sign().to_owned(),
        };
        let value = |(number, &value): (usize, _)| Change {
            name: self.data.variables[number].name.clone(),
            value: self.data.written(number, value),
        };
        Vertex {
            name: self.leaves(now).map(name).collect::<Vec<_>>().join(" & "),
            values: now.values.iter().enumerate().map(value).collect(),
            is_final: self.leaves(now).all(|leaf| self.may_end_in(leaf)),
            span: self.leaves(now).next().map(|leaf| states[self.written_state(leaf)].span),
            arcs: 0..0,
        }
    }
}

impl Behaviour<'_> {
    pub fn chart(&self) -> &Chart {
        self.machine.chart
    }

    /// Whether some variable is not followed exactly, so that the graph may have runs that the chart has not.
    pub fn is_blurred(&self) -> bool {
        !self.blurred.is_empty() || !self.machine.freed.is_empty()
    }

    /// Whether the chart surely has this arc too.
    pub fn is_exact(&self, arc: usize) -> bool {
        let is_unguarded = || self.graph.inputs[self.graph.arcs[arc].input as usize].precondition.is_empty();
        self.blurred.binary_search(&(self.graph.starts.len() + arc)).is_err()
            && (self.machine.freed.is_empty() || is_unguarded())
    }

    /// What the reader and the machine take for granted.
    pub fn assumptions(&self) -> Vec<String> {
        let is_blurred = |&(number, _): &(usize, _)| self.situations.iter().any(|now| now.values[number].is_blurred());
        let counters =
            self.machine.data.variables.iter().enumerate().filter(|_| !self.blurred.is_empty()).filter(is_blurred);
        let limits = counters
            .map(|(_, own)| format!("once `{}` has passed {}, its value is known only roughly", own.name, own.bound));
        self.machine.assumptions().into_iter().chain(limits).collect()
    }

    /// The states of the [`crate::Tree`] that are active in a state of the graph, in rising order.
    pub fn active(&self, state: u32) -> &[StateId] {
        &self.situations[state as usize].active
    }

    /// Of those, the innermost.
    pub fn leaves(&self, state: u32) -> impl Iterator<Item = StateId> {
        self.machine.leaves(&self.situations[state as usize])
    }

    fn behind(&self, place: usize) -> impl Iterator<Item = TransitionId> {
        let first = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.fired[first as usize..self.ends[place] as usize].iter().map(|&id| id as usize)
    }

    /// The transitions that the arc with this number takes, in their order.
    pub fn fired(&self, arc: usize) -> impl Iterator<Item = TransitionId> {
        self.behind(self.graph.starts.len() + arc)
    }

    /// For each transition of the chart, whether some run takes it.
    pub fn taken(&self) -> Vec<bool> {
        let mut taken = vec![false; self.chart().transitions.len()];
        self.fired.iter().for_each(|&id| taken[id as usize] = true);
        taken
    }

    /// How many different sets of named states can be active.
    pub fn configurations(&self) -> usize {
        let states = &self.chart().states;
        let is_named = |state: &&StateId| states.get(**state).is_some_and(|state| !state.name.is_empty());
        let sets = self.situations.iter().map(|now| now.active.iter().filter(is_named).collect::<Vec<_>>());
        sets.filter(|set| !set.is_empty()).collect::<FxHashSet<_>>().len()
    }

    /// An arc as a step of a trace tells it, and its place.
    pub(crate) fn told(&self, arc: usize) -> (String, Span) {
        let (graph, first) = (&self.graph, self.fired(arc).next());
        let target = &graph.states[graph.arcs[arc].target as usize];
        let text = format!("{} -> {}", graph.label(&graph.arcs[arc]), target.name).trim_start().to_owned();
        (text, first.map(|id| self.chart().transitions[id].span).or(target.span).unwrap_or_default())
    }

    /// A shortest run to the state, as the states and arcs that it leaves by. `arrivals` are the graph's.
    pub fn way_to(&self, state: u32, arrivals: &[Option<(u32, usize)>]) -> Vec<(u32, usize)> {
        let mut way: Vec<_> =
            std::iter::successors(arrivals[state as usize], |&(source, _)| arrivals[source as usize]).collect();
        way.reverse();
        way
    }

    /// That run as a trace, which the lowered model can replay.
    pub fn trace_to(&self, state: u32, arrivals: &[Option<(u32, usize)>], conclusion: String) -> Trace {
        let (graph, way) = (&self.graph, self.way_to(state, arrivals));
        let step = |&(source, arc): &(u32, usize)| {
            let (from, to) = (&graph.states[source as usize], &graph.states[graph.arcs[arc].target as usize]);
            let (text, span) = self.told(arc);
            TraceStep {
                choices: vec![(arc - from.arcs.start) as u32],
                statements: vec![Statement { process: from.name.clone(), span, text }],
                changes: to.values.iter().filter(|value| !from.values.contains(value)).cloned().collect(),
                ..TraceStep::default()
            }
        };
        let first = way.first().map_or(state, |&(source, _)| source);
        Trace {
            start: graph.starts.iter().position(|start| start.target == first).unwrap_or(0) as u32,
            steps: way.iter().map(step).collect(),
            conclusion,
            values: graph.states[state as usize].values.clone(),
            ..Trace::default()
        }
    }

    /// The arcs that a trace of the lowered model takes.
    pub fn arcs_of(&self, trace: &Trace) -> Vec<usize> {
        let mut state = self.graph.starts[trace.start as usize].target;
        let take = |&choice: &u32| {
            let arc = self.graph.states[state as usize].arcs.start + choice as usize;
            state = self.graph.arcs[arc].target;
            arc
        };
        let kept = trace.left_out.map_or(trace.steps.len(), |(_, before)| before);
        trace.steps[..kept].iter().flat_map(|step| &step.choices).map(take).collect()
    }
}
