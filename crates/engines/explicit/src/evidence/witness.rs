//! A path of stored states, and the moves that it stands for.

use kripke_jit::{Goal, Machine};
use kripke_logic::graph::{self, Arc, Node};
use kripke_model::{Interpreter, Run, State, Step};

use crate::product::System;
use crate::space::{StateId, Stored};

/// States in order, each with the processes that the step to it must be fair to.
#[derive(Clone, Debug)]
pub struct Witness {
    states: Vec<(StateId, u64)>,
    /// The last state is the same as the one here.
    loop_start: Option<usize>,
}

/// A run, and what it came to.
pub struct Retraced {
    pub run: Run,
    pub last_state: Vec<u64>,
    /// Where the moves of a step that never ends begin.
    pub divergence: Option<usize>,
}

impl Witness {
    pub fn starting_at(state: StateId) -> Self {
        Self::through(vec![state])
    }

    pub fn through(states: Vec<StateId>) -> Self {
        Self { states: states.into_iter().map(|state| (state, 0)).collect(), loop_start: None }
    }

    /// A shortest path to `goal` over the recorded edges.
    pub fn shortest(mut system: System<'_>, initial: &[StateId], goal: StateId) -> Self {
        let starts: Vec<Node> = initial.iter().map(|&start| start.into()).collect();
        match graph::path_to(&mut system, &starts, |node| node == goal.into()) {
            Ok(Some(path)) => Self::through(
                [path.start]
                    .into_iter()
                    .chain(path.arcs.iter().map(|arc| arc.target))
                    .map(|node| node as StateId)
                    .collect(),
            ),
            _ => Self::through(system.view.history(goal)),
        }
    }

    pub fn steps(&self) -> usize {
        self.states.len() - 1
    }

    pub fn end(&self) -> StateId {
        self.states[self.states.len() - 1].0
    }

    pub fn follow<'a>(&mut self, arcs: impl IntoIterator<Item = &'a Arc>) {
        self.states.extend(arcs.into_iter().map(|arc| (arc.target as StateId, (arc.marks >> 64) as u64)));
    }

    pub fn begin_loop(&mut self) {
        self.loop_start = Some(self.states.len() - 1);
    }

    /// The same infinite run, with the loop entered as early as possible and not written out twice.
    pub fn tighten(&mut self) {
        let Some(start) = &mut self.loop_start else { return };
        let cycle = &self.states[*start + 1..];
        let repeats =
            |period: &usize| cycle.len().is_multiple_of(*period) && cycle[*period..] == cycle[..cycle.len() - period];
        self.states.truncate(*start + 1 + (1..cycle.len()).find(repeats).unwrap_or(cycle.len()));
        let length = self.states.len() - 1 - *start;
        while *start > 0
            && self.states[*start] == self.states[*start + length]
            && self.states[*start - 1].0 == self.states[*start + length - 1].0
        {
            *start -= 1;
            self.states.pop();
        }
    }

    /// Has the interpreter find each step again. `None` if it knows no such step. A step that never ends leads to a
    /// marked copy of its state, but in the graph for CTL, which `is_branching`, to the state itself.
    pub fn retrace(&self, machine: &Machine, paths: &impl Stored, is_branching: bool) -> Option<Retraced> {
        let (model, layout) = (machine.model(), machine.layout());
        let interpreter = Interpreter::new(model);
        let (mut wanted, mut packed) = (vec![0; layout.words()], vec![0; layout.words()]);
        let mut is_wanted = |state: &State, diverges: bool, wanted: &[u64]| {
            layout.pack(model, state, &mut packed);
            if diverges && layout.may_diverge() && (!is_branching || layout.has_diverged(wanted)) {
                layout.mark_diverged(&mut packed);
            }
            packed == wanted
        };
        paths.load(self.states[0].0, &mut wanted);
        let start = wanted.clone();
        let is_start = |state: &State| layout.packed(model, state) == start;
        let first = interpreter
            .seeking(&is_start)
            .initial()
            .into_iter()
            .find(|setup| setup.halt.is_none() && is_wanted(&setup.state, false, &wanted))?;
        let mut retraced = Retraced {
            run: Run { initial: first.taken.picks, ..Run::default() },
            last_state: wanted.clone(),
            divergence: None,
        };
        for (position, &(id, fair_to)) in self.states[1..].iter().enumerate() {
            let run = &mut retraced.run;
            run.loop_start = run.loop_start.or((self.loop_start == Some(position)).then_some(run.moves.len()));
            if retraced.divergence.is_some() {
                continue;
            }
            paths.load(id, &mut wanted);
            let steps = machine.steps_toward(&retraced.last_state, Goal::State(&wanted));
            if steps.is_empty() {
                continue;
            }
            let enabled = steps
                .iter()
                .filter_map(|step| step.moves[0].parts.first())
                .fold(0, |all, first| all | 1u64 << (first.process.0 % 64));
            let fitting =
                steps.into_iter().filter(|step| step.halt.is_none() && is_wanted(&step.state, step.diverges, &wanted));
            let step: Step = fitting.min_by_key(|step| {
                (
                    (fair_to & enabled & !step.movers).count_ones() * u32::from(!step.diverges),
                    step.diverges,
                    step.moves.len(),
                )
            })?;
            retraced.divergence = step.diverges.then_some(run.moves.len());
            run.moves.extend(step.moves);
            retraced.last_state.clone_from(&wanted);
        }
        Some(retraced)
    }
}
