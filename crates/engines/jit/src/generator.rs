//! The successors of packed states, by whichever means is ready.

use kripke_model::{ExprId, Guide, Halt, Interpreter, Model, ProcessId, State, Step};

use rustc_hash::FxHashSet;

use crate::code::{Caller, Code};
use crate::compiled::Compiled;
use crate::emit::most_turns;
use crate::joiner::{Drawn, Joiner};
use crate::protocol::{HEADER_WORDS, MAX_PROCESSES};
use crate::{Batch, Layout, Purpose, Troubles, Weights};

/// What Cranelift needs for each expression of one large function.
const COMPILING_BYTES: usize = 1500;

pub struct Machine {
    model: Model,
    layout: Layout,
    /// Lists of conditions that are evaluated together.
    observations: Vec<Vec<ExprId>>,
    code: Option<Code>,
    pub weights: Weights,
    /// Whether the interpreter gives up quickly on a state with very many steps, since compiling is the better way.
    pub is_impatient: bool,
}

impl Machine {
    pub fn new(model: Model, purpose: Purpose, observations: Vec<Vec<ExprId>>) -> Self {
        Self {
            layout: Layout::of(&model, purpose),
            model,
            observations,
            code: None,
            weights: Weights::default(),
            is_impatient: false,
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn observation(&self, number: usize) -> &[ExprId] {
        &self.observations[number]
    }

    /// Roughly what it takes to compile a synchronous model's step, and for each thread to list the successors.
    pub fn working_bytes(&self, threads: usize) -> usize {
        if !self.model.is_synchronous() {
            return 0;
        }
        let step = self.model.processes[0].edges().flat_map(|edge| edge.expressions());
        let parts = self.model.parts(step.chain(self.observations.iter().flatten().copied()), |_| true).len();
        let successors = (1 + most_turns(&self.model)) * 8 * (HEADER_WORDS + self.layout.words());
        COMPILING_BYTES * parts + threads * (successors + successors / 4)
    }

    /// Switches to machine code, if the model and this processor allow it and `may_go_on` never says no.
    pub fn compile(&mut self, threads: usize, may_go_on: impl Fn() -> bool + Sync) {
        if self.code.is_none()
            && (self.model.is_asynchronous() || self.model.is_synchronous() || self.model.chance.is_some())
            && self.model.processes.len() <= MAX_PROCESSES
        {
            self.code = Code::compile(&self.model, &self.layout, &self.observations, threads, &may_go_on);
        }
    }

    /// The interpreter's steps from a state. Where there are very many, only some, but with any that reaches the goal.
    pub fn steps_toward(&self, packed: &[u64], goal: Goal<'_>) -> Vec<Step> {
        let (interpreter, state) = (Interpreter::new(&self.model), self.layout.unpack(&self.model, packed));
        let is_goal =
            |state: &State| !matches!(goal, Goal::State(wanted) if self.layout.packed(&self.model, state) != wanted);
        let steps = interpreter.seeking(&is_goal).steps(&state, None, Guide::BRIEF);
        if steps.iter().all(|step| step.halt != Some(Halt::TooLong)) {
            return steps;
        }
        let route = self.generator().compiled.and_then(|mut compiled| compiled.route(packed, goal));
        let route: Option<FxHashSet<Vec<u64>>> = route.map(FxHashSet::from_iter);
        let follows =
            |state: &State| route.as_ref().is_none_or(|route| route.contains(&self.layout.packed(&self.model, state)));
        interpreter.steps(
            &state,
            None,
            Guide { follows: &follows, effort: if route.is_some() { usize::MAX } else { Guide::THOROUGH.effort } },
        )
    }

    /// Each thread needs its own.
    pub fn generator(&self) -> Generator<'_> {
        let compiled = self.code.as_ref().map(|code| Compiled::new(code, &self.layout));
        let joiner =
            self.model.chance.as_ref().map(|_| Box::new(Joiner::new(self, self.code.as_ref().map(Caller::new))));
        Generator { machine: self, compiled, joiner, letter: Vec::new(), unpacked: (Vec::new(), State(Vec::new())) }
    }
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    State(&'a [u64]),
    Trouble(Troubles),
}

/// What came of taking the steps from a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expansion {
    pub troubles: Troubles,
    /// A bit for each process that can start a step, modulo 64.
    pub enabled: u64,
    /// Nothing can move, not even into trouble.
    pub is_dead_end: bool,
}

pub struct Generator<'a> {
    machine: &'a Machine,
    compiled: Option<Compiled<'a>>,
    /// For a probabilistic model.
    joiner: Option<Box<Joiner<'a>>>,
    letter: Vec<u64>,
    /// The last state that the interpreter was asked about.
    unpacked: (Vec<u64>, State),
}

impl<'a> Generator<'a> {
    /// Gives up on a very long step when `may_go_on`, told the bytes that the step has taken, says no.
    pub fn limit_steps(&mut self, may_go_on: impl Fn(usize) -> bool + 'a) {
        if let Some(joiner) = &mut self.joiner {
            joiner.may_go_on = Box::new(may_go_on);
        } else if let Some(compiled) = &mut self.compiled {
            compiled.may_go_on = Box::new(may_go_on);
        }
    }

    /// For a chain: changes `next` from a copy of `state` to a successor, given `random` numbers below one. `None` if
    /// some step is an error.
    pub fn draw(&mut self, state: &[u64], next: &mut [u64], random: impl FnMut() -> f64) -> Option<Drawn> {
        self.joiner.as_mut().expect("the model is probabilistic").draw(state, next, random)
    }

    /// Adds the successors of `state` to `batch`: everybody's, or `only` those of one process.
    #[inline]
    pub fn expand(&mut self, state: &[u64], only: Option<ProcessId>, batch: &mut Batch) -> Expansion {
        if let Some(joiner) = &mut self.joiner {
            let (start, troubles) = (batch.end, joiner.expand(state, batch));
            return Expansion { troubles, enabled: u64::MAX, is_dead_end: batch.end == start };
        }
        if self.machine.layout.has_diverged(state) {
            batch.push(u64::MAX).copy_from_slice(state);
            return Expansion::default();
        }
        match &mut self.compiled {
            Some(compiled) => compiled.expand(state, only, batch),
            None => self.interpret(state, only, batch),
        }
    }

    fn interpret(&mut self, packed: &[u64], only: Option<ProcessId>, batch: &mut Batch) -> Expansion {
        let Machine { model, layout, .. } = self.machine;
        let guide = if self.machine.is_impatient { Guide::BRIEF } else { Guide::THOROUGH };
        let (interpreter, state) = self.unpack(packed);
        let steps = interpreter.steps(state, only, guide);
        let mut expansion = Expansion { is_dead_end: steps.is_empty(), ..Expansion::default() };
        for step in steps {
            expansion.troubles.0 |= Troubles::of_step(&step).0;
            expansion.enabled |= step.moves[0].parts.first().map_or(0, |first| 1 << (first.process.0 % 64));
            if step.halt.is_none() {
                let successor = batch.push(if step.diverges { u64::MAX } else { step.movers });
                layout.pack(model, &step.state, successor);
                if step.diverges {
                    layout.mark_diverged(successor);
                }
            }
        }
        expansion
    }

    fn unpack(&mut self, packed: &[u64]) -> (Interpreter<'a>, &State) {
        if self.unpacked.0 != packed {
            self.unpacked = (packed.to_vec(), self.machine.layout.unpack(&self.machine.model, packed));
        }
        (Interpreter::new(&self.machine.model), &self.unpacked.1)
    }

    /// A process whose steps may stand for everybody's, and whether its location is recurrent. One that is not comes
    /// first.
    #[inline]
    pub fn independent_process(&mut self, state: &[u64]) -> Option<(ProcessId, bool)> {
        if let Some(compiled) = &mut self.compiled {
            return compiled.independent_process(state);
        }
        let actors = self.machine.model.actors();
        let (interpreter, state) = self.unpack(state);
        let independent =
            actors.filter_map(|(process, _)| Some((process, interpreter.independence(state, process)?.recurrent)));
        independent.min_by_key(|&(_, recurrent)| recurrent)
    }

    /// A bit for each condition of an observation that is true, and a bit for each that cannot be evaluated.
    #[inline]
    pub fn observe(&mut self, observation: usize, state: &[u64]) -> (&[u64], &[u64]) {
        let conditions = &self.machine.observations[observation];
        let words = conditions.len().div_ceil(64);
        self.letter.resize(2 * words, 0);
        if let Some(compiled) = &mut self.compiled {
            compiled.observe(observation, state, &mut self.letter);
        } else {
            self.letter.fill(0);
            for (index, &condition) in conditions.iter().enumerate() {
                let (interpreter, state) = self.unpack(state);
                let truth = interpreter.holds(state, condition);
                self.letter[index / 64 + if truth.is_err() { words } else { 0 }] |=
                    u64::from(truth != Ok(false)) << (index % 64);
            }
        }
        self.letter.split_at(words)
    }
}
