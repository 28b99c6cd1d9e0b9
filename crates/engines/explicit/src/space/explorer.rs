//! Explores a model in stages of growing size: the first interpreted, the rest compiled and on all threads.

use kripke_jit::{Goal, Machine, Troubles};
use kripke_model::{Firing, Halt, Interpreter, Outgrown};

use super::{Findings, Recording, Space, Stored};
use crate::monitor::Monitor;
use crate::{Backend, Budget, Settings, Stop};

const FIRST_COMPILED_STAGE: u64 = 1 << 16;
const GROWTH: u64 = 8;

/// Rough costs in nanoseconds, which settle when compiling pays.
const COMPILING_START: usize = 400_000;
const COMPILING_AN_EDGE: usize = 10_000;
const INTERPRETING_A_STATE: usize = 4_000;
const INTERPRETING_A_CELL: usize = 15;

pub struct Explorer<'a> {
    pub machine: Machine,
    pub space: Space,
    /// The results of the model's setup.
    pub setups: Vec<Firing>,
    pub packed_initial: Vec<Vec<u64>>,
    pub recording: Recording,
    settings: Settings,
    budget: Budget<'a>,
    is_warm: bool,
    /// The number of states at which the present stage ends.
    limit: u64,
}

impl<'a> Explorer<'a> {
    pub fn new(
        mut machine: Machine,
        recording: Recording,
        settings: Settings,
        budget: &Budget<'a>,
    ) -> Result<Self, Stop> {
        machine.is_impatient = settings.backend == Backend::Automatic;
        let (model, layout) = (machine.model(), machine.layout());
        let mut setups = Interpreter::new(model).within(budget.memory / 2).initial();
        if model.is_synchronous() && setups.iter().any(|setup| setup.halt.is_some()) {
            return Err(Stop::TooManyChoices);
        }
        let starts = setups.iter().filter(|setup| setup.halt.is_none());
        let packed_initial: Vec<Vec<u64>> = starts.map(|setup| layout.packed(model, &setup.state)).collect();
        setups.truncate(if model.is_synchronous() { 1 } else { usize::MAX });
        let working_bytes = machine.working_bytes(settings.threads);
        if working_bytes > budget.memory {
            return Err(Stop::OutOfMemory);
        }
        let budget = &budget.share(working_bytes, 1);
        let edges: usize = model.actors().map(|(_, process)| process.edges().count()).sum();
        let affordable = (COMPILING_START + COMPILING_AN_EDGE * edges)
            / (INTERPRETING_A_STATE + INTERPRETING_A_CELL * model.cell_count());
        let compiles_at_once = settings.backend == Backend::Compiled || model.is_synchronous();
        let limit = if compiles_at_once { 0 } else { affordable as u64 };
        let space =
            Space::new(&machine, &packed_initial, Recording { is_main: true, ..recording }, settings.threads, *budget)?;
        Ok(Self { machine, space, setups, packed_initial, recording, settings, budget: *budget, is_warm: false, limit })
    }

    pub fn warm_up(&mut self) {
        if !std::mem::replace(&mut self.is_warm, true) && self.settings.backend != Backend::Interpreter {
            self.machine.compile(self.settings.threads, || self.budget.check().is_ok());
        }
        self.machine.is_impatient = false;
    }

    /// Explores on until the stage ends or something new is found. Says whether a compiled stage has just ended.
    pub fn advance(&mut self) -> Result<Result<bool, Stop>, Outgrown> {
        if self.space.states() >= self.limit {
            self.warm_up();
            self.limit = FIRST_COMPILED_STAGE.max(GROWTH * self.limit);
        }
        let threads = if self.is_warm { self.settings.threads } else { 1 };
        let outcome = self.space.explore(&self.machine, threads, self.limit, self.budget);
        let model = self.machine.model();
        if (model.is_synchronous() || model.chance.is_some()) && self.space.findings.limit.is_some() {
            return Ok(Err(Stop::TooManyChoices));
        }
        if self.machine.is_impatient && self.space.findings.limit.is_some() {
            self.limit = 0;
            return Ok(self.release().map(|()| false));
        }
        if !self.space.findings.outgrown.is_empty() {
            // All this work is about to be done again, so it is worth as much again to learn what else is missing.
            let limit = 2 * self.space.states();
            while self.space.states() < limit
                && !self.space.is_complete()
                && self.space.explore(&self.machine, threads, limit, self.budget).is_ok()
            {}
            return Err(self.lacking(&self.space.findings, &self.space.view()));
        }
        Ok(outcome.map(|()| self.is_warm && self.end_stage_if_due()))
    }

    /// Threads stop when the first has met its quota, so a stage may end somewhat short.
    fn end_stage_if_due(&mut self) -> bool {
        let is_due = self.space.states() >= self.limit - self.limit / 8;
        if is_due {
            self.limit = self.limit.min(self.space.states());
        }
        is_due
    }

    /// For a property by its number in the machine's model. With none, it lets a search go everywhere.
    pub fn monitor(&self, property: Option<usize>) -> Monitor<'_> {
        Monitor::new(&self.machine, property, &self.setups[0].state)
    }

    /// Forgets all but the initial states.
    pub fn release(&mut self) -> Result<(), Stop> {
        self.space = Space::new(
            &self.machine,
            &self.packed_initial,
            Recording { is_main: true, ..self.recording },
            self.settings.threads,
            self.budget,
        )?;
        Ok(())
    }

    /// What the model lacks, by the states at which a search outgrew it.
    pub fn lacking(&self, findings: &Findings, states: &impl Stored) -> Outgrown {
        let mut words = vec![0; self.machine.layout().words()];
        let steps = findings.outgrown.iter().flat_map(|&id| {
            states.load(id, &mut words);
            self.machine.steps_toward(&words, Goal::Trouble(Troubles::OUTGROWN))
        });
        let mut requests: Vec<Vec<i64>> = steps
            .filter_map(|step| if let Some(Halt::Outgrown(request)) = step.halt { Some(request) } else { None })
            .collect();
        requests.sort();
        requests.dedup();
        Outgrown(requests)
    }
}
