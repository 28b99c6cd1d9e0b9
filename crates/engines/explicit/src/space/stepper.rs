//! Takes the steps from one state, and notes what is wrong there.

use kripke_jit::{Batch, Generator, Machine, Troubles};

use super::{Findings, Recording, StateId};
use crate::Budget;
use crate::observations::{INVARIANTS, JUSTICE, VALID_END};

pub struct Stepper<'a> {
    generator: Generator<'a>,
    recording: Recording,
    pub findings: Findings,
}

#[derive(Clone, Copy)]
pub struct Stepped {
    /// A bit for each process that cannot move.
    pub idle: u64,
    pub is_dead_end: bool,
    /// Only one process was expanded, and the others are still owed their turn if that may close a loop.
    pub on_probation: bool,
    /// They are owed it anyway: a process whose steps end in an error cannot stand in for those who might get further.
    pub is_owed: bool,
}

impl<'a> Stepper<'a> {
    /// One step may take a quarter of the budget's memory.
    pub fn new(machine: &'a Machine, recording: Recording, known: &Findings, budget: Budget<'a>) -> Self {
        let mut generator = machine.generator();
        generator.limit_steps(move |bytes| budget.check().is_ok() && bytes < budget.memory / 4);
        Self { generator, recording, findings: Findings { has_news: false, outgrown: Vec::new(), ..known.clone() } }
    }

    /// Adds the state's successors to the batch. Findings get `id` for the state.
    #[inline(always)]
    pub fn step(&mut self, id: StateId, state: &[u64], may_reduce: bool, batch: &mut Batch) -> Stepped {
        let recording = &self.recording;
        if !self.findings.violated.is_empty() {
            let (violated, unevaluable) = self.generator.observe(INVARIANTS, state);
            self.findings.note_invariants(violated, unevaluable, id);
        }
        let independent = may_reduce.then(|| self.generator.independent_process(state)).flatten();
        let expansion = self.generator.expand(state, independent.map(|(process, _)| process), batch);
        if expansion.troubles != Troubles::NONE {
            self.findings.note_troubles(expansion.troubles, id);
        }
        if expansion.is_dead_end && recording.checks && self.generator.observe(VALID_END, state).0[0] == 0 {
            self.findings.note_deadlock(id);
        }
        let is_cut_short = expansion.troubles != Troubles::NONE && expansion.troubles != Troubles::ASSERTION;
        Stepped {
            idle: match independent {
                _ if recording.justice => recording.absent | self.generator.observe(JUSTICE, state).0[0] << 1,
                Some(_) => recording.absent,
                None => !expansion.enabled,
            },
            is_dead_end: expansion.is_dead_end,
            on_probation: recording.proviso && independent.is_some_and(|(_, recurrent)| recurrent),
            is_owed: independent.is_some() && is_cut_short,
        }
    }
}
