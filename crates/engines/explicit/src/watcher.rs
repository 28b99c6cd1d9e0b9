//! Runs a never claim beside the system, by the interpreter.

use kripke_model::{FaultId, Guide, Halt, Interpreter, Model, Numbering, ProcessId, Role, State};

use crate::Stop;
use crate::monitor::Reaction;

/// A never claim, whose states are the values of its location and its own variables.
pub struct Watcher<'a> {
    model: &'a Model,
    process: ProcessId,
    cells: Vec<usize>,
    states: Numbering<Vec<i64>>,
    /// The latest failure.
    pub fault: Option<FaultId>,
}

impl<'a> Watcher<'a> {
    pub fn new(model: &'a Model, process: ProcessId, initial: &State) -> Self {
        let own = model.variables().filter(|(_, variable)| variable.role == Role::Watcher);
        let cells = own.flat_map(|(_, variable)| variable.cells()).collect();
        let mut watcher = Self { model, process, cells, states: Numbering::default(), fault: None };
        watcher.number(initial);
        watcher
    }

    fn number(&mut self, state: &State) -> u32 {
        self.states.number(self.cells.iter().map(|&cell| state.0[cell]).collect())
    }

    pub fn react(&mut self, own: u32, mut seen: State) -> Result<Vec<Reaction>, Stop> {
        self.cells.iter().zip(&self.states.items[own as usize]).for_each(|(&cell, &value)| seen.0[cell] = value);
        let interpreter = Interpreter::new(self.model);
        let marks = if interpreter.location(&seen, self.process).accepting { u64::MAX } else { !1 };
        let steps = interpreter
            .steps(&seen, Some(self.process), Guide::THOROUGH)
            .into_iter()
            .filter(|step| !step.diverges || step.failed.is_some());
        let react = |step: kripke_model::Step| match (step.failed, step.halt) {
            (Some((fault, _)), _) | (_, Some(Halt::Fault(fault))) => {
                self.fault = Some(fault);
                Ok(Reaction::Refute)
            }
            (_, Some(_)) => Err(Stop::LongStep),
            _ => Ok(Reaction::Follow(self.number(&step.state), marks)),
        };
        steps.map(react).collect()
    }
}
