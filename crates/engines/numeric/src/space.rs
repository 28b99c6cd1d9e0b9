//! A model that has been built: its graph, its weights, and where its conditions hold.

use kripke_explicit::{Failure, Moves, Settings, States};
use kripke_model::{
    Budget, Chance, Change, Dynamics, Edge, ExprId, FaultId, Interpreter, Model, Number, ProcessId, Query, Real,
    Replay, Run, Stop,
};
use kripke_source::Span;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Set, set_of};
use crate::{Flaw, Outcome, Trouble};

pub struct Space<'m> {
    pub model: &'m Model,
    pub chance: &'m Chance,
    pub states: States,
    pub graph: Graph,
    pub weights: Vec<Number>,
    /// The moves as they were before a chain's were merged: each state's first, and each one's first edge.
    merged: Option<[Vec<u32>; 2]>,
    /// By move.
    first_commands: Vec<u32>,
    commands: Vec<(ProcessId, &'m Edge)>,
    /// The states where each is true, and those where it is an error.
    conditions: FxHashMap<ExprId, [Set; 2]>,
    pub initial: Set,
}

impl<'m> Space<'m> {
    /// Ready for these queries. A limit comes with the number of states that were found.
    pub fn build(
        model: &'m Model,
        queries: &[&Query],
        settings: Settings,
        budget: &Budget,
    ) -> Result<Self, (Trouble, u64)> {
        let chance = model.chance.as_ref().expect("the model is probabilistic");
        let asked = queries.iter().flat_map(|query| query.conditions());
        let mut conditions: Vec<ExprId> =
            asked.chain(chance.rewards.iter().flat_map(|rewards| &rewards.items).map(|item| item.guard)).collect();
        conditions.sort_unstable();
        conditions.dedup();
        let (states, moves) =
            kripke_explicit::unfold(model, conditions.clone(), settings, budget).map_err(|failure| match failure {
                Failure::Limit(stop, states) => (stop.into(), states),
                Failure::Error(run) => (Flaw::at_end_of(model, run).into(), 0),
                Failure::TooManyStarts => (Flaw::general("there are too many initial states to list").into(), 0),
            })?;
        if states.initial.is_empty() {
            return Err((Flaw::general("the model has no initial state, since nothing satisfies `init`").into(), 0));
        }
        let Moves { starts, commands: first_commands, edge_starts, targets, weights } = moves;
        let (graph, merged) = if chance.dynamics == Dynamics::Decisions {
            (Graph::new(starts, edge_starts, targets, weights), None)
        } else {
            let rows = starts.iter().map(|&first| edge_starts[first as usize]).collect();
            (Graph::new((0..starts.len() as u32).collect(), rows, targets, weights), Some([starts, edge_starts]))
        };
        let space = Self {
            model,
            chance,
            weights: states.machine.weights.all(),
            conditions: conditions.into_iter().zip(states.observe(settings)).collect(),
            initial: set_of(states.count(), states.initial.iter().map(|&state| state as usize)),
            commands: model.actors().flat_map(|(id, process)| process.edges().map(move |edge| (id, edge))).collect(),
            states,
            graph,
            merged,
            first_commands,
        };
        match chance.tick.and_then(|_| space.deadlocks().minimum()) {
            Some(state) => Err((
                space.flaw(state, None, "time cannot pass in this state, and no command is enabled (a timelock)"),
                0,
            )),
            None => Ok(space),
        }
    }

    pub fn count(&self) -> usize {
        self.graph.state_count()
    }

    pub fn is_continuous(&self) -> bool {
        self.chance.dynamics == Dynamics::ContinuousChain
    }

    pub fn moves(&self, state: usize) -> std::ops::Range<usize> {
        self.merged
            .as_ref()
            .map_or_else(|| self.graph.choices(state), |[starts, _]| starts[state] as usize..starts[state + 1] as usize)
    }

    /// For a chain, the edges of a move.
    pub fn merged_edges(&self, number: usize) -> Option<std::ops::Range<usize>> {
        self.merged.as_ref().map(|[_, starts]| starts[number] as usize..starts[number + 1] as usize)
    }

    /// The first command of a move, unless that is the loop of a deadlock.
    pub fn command(&self, number: usize) -> Option<(ProcessId, &'m Edge)> {
        self.commands.get(self.first_commands[number] as usize).copied()
    }

    /// A test of whether a move has the action with this name, which may be empty.
    pub fn has_action(&self, name: &str) -> impl Fn(usize) -> bool + use<'_> {
        let fitting: Vec<bool> = self.commands.iter().map(|(_, edge)| self.model.action_name(edge) == name).collect();
        move |number| fitting.get(self.first_commands[number] as usize) == Some(&true)
    }

    pub fn deadlocks(&self) -> Set {
        self.graph.states_where(|state| self.first_commands[self.moves(state).start] == Moves::LOOP)
    }

    /// Where the condition is true. It must not be an error in a `wanted` state.
    pub fn truths(&self, condition: ExprId, wanted: &Set) -> Outcome<&Set> {
        let [truths, errors] = &self.conditions[&condition];
        match errors.intersection(wanted).next() {
            None => Ok(truths),
            Some(state) => Err(self.fault(
                state,
                Interpreter::new(self.model)
                    .evaluate(&self.states.state(state), condition)
                    .expect_err("it was observed to fail"),
            )),
        }
    }

    /// Calls `visit` with each of the states and what `convert` made of the number there. The number is worked out
    /// once for all the states that agree on its variables.
    pub fn tabulate<T: Copy>(
        &self,
        real: &Real,
        states: &Set,
        mut convert: impl FnMut(Number) -> T,
        mut visit: impl FnMut(usize, T),
    ) -> Outcome<()> {
        let mask = self.states.machine.layout().mask_of(self.model, self.model.variables_in(real.expressions()));
        let (mut known, mut key, mut last) = (FxHashMap::<Vec<u64>, T>::default(), vec![0; mask.len()], None);
        for state in states.ones() {
            for ((slot, word), mask) in key.iter_mut().zip(self.states.packed(state)).zip(&mask) {
                last = last.filter(|_| *slot == word & mask);
                *slot = word & mask;
            }
            let found = match last.or_else(|| known.get(&key).copied()) {
                Some(found) => found,
                None => {
                    let number = Interpreter::new(self.model)
                        .real(&self.states.state(state), real)
                        .map_err(|fault| self.fault(state, fault))?;
                    *known.entry(key.clone()).or_insert(convert(number))
                }
            };
            last = Some(found);
            visit(state, found);
        }
        Ok(())
    }

    pub fn values(&self, state: usize) -> Vec<Change> {
        Replay::at(self.model, self.states.state(state).into()).values()
    }

    /// A shortest run from an initial state.
    pub fn run_to(&self, state: usize) -> Run {
        let path = self.graph.shortest_path(&self.initial, &set_of(self.count(), [state]), &self.graph.all_states());
        self.states.run_through(&path.expect("every state is reachable"))
    }

    pub fn flaw(&self, state: usize, span: Option<Span>, message: &str) -> Trouble {
        Flaw { span, message: message.to_owned(), run: Some(self.run_to(state)) }.into()
    }

    fn fault(&self, state: usize, fault: FaultId) -> Trouble {
        Flaw::of(self.model, fault, self.run_to(state)).into()
    }

    /// What is left of the budget beside the graph, its reverse, and a value for each state.
    pub fn rest_of<'b>(&self, budget: &Budget<'b>, sharers: usize) -> Result<Budget<'b>, Stop> {
        let rest =
            budget.share(2 * self.graph.bytes() + 8 * self.states.machine.layout().words() * self.count(), sharers);
        Some(rest.share(32 * self.count(), 1)).filter(|rest| rest.memory > 0).ok_or(Stop::OutOfMemory)
    }
}
