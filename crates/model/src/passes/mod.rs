//! Passes that make a model cheaper to search. They keep the numbers of processes, locations and edges.

mod accesses;
mod dead_values;
mod hazards;
mod independence;
mod loops;
mod narrow;
mod prune;
mod slice;

use crate::{Instruction, Model, Property, Question};

/// A model with just these properties, and the same states and steps in fewer bits and fewer operations.
pub fn prepare(model: &Model, properties: Vec<Property>) -> Model {
    let mut model = Model { properties, ..model.clone() };
    for (process, id) in model.processes.iter_mut().zip(0..) {
        let asked = |property: &Property| matches!(property.question, Question::Never(watcher) if watcher.0 == id);
        if process.watches && !model.properties.iter().any(asked) {
            process.locations.iter_mut().for_each(|location| location.edges.clear());
        }
    }
    for instruction in model.effects_mut().flatten() {
        if let Instruction::Print(_) = instruction {
            *instruction = Instruction::Evaluate(instruction.expressions());
        }
    }
    // Each feeds the other: constants kill edges, and dead edges assign nothing.
    for _ in 0..2 {
        prune::prune(&mut model);
        narrow::narrow(&mut model);
    }
    prune::prune(&mut model);
    model
}

/// Gives a prepared model as few states as can be arranged while its properties keep their verdicts.
///
/// `fair` says that they are asked of weakly fair runs only.
pub fn reduce(model: &mut Model, fair: bool) {
    if model.is_asynchronous() {
        slice::slice(model);
        dead_values::reset(model);
        narrow::narrow(model);
        if !model.properties.iter().any(|property| property.question.needs_every_step()) {
            independence::mark(model, fair);
        }
    }
}

impl Model {
    /// For each process, the locations at which something starts it.
    fn start_locations(
        &self,
        instructions: impl Iterator<Item = impl std::borrow::Borrow<Instruction>>,
    ) -> Vec<Vec<usize>> {
        let mut starts = vec![Vec::new(); self.processes.len()];
        for instruction in instructions {
            if let Instruction::Start { process, location, .. } = instruction.borrow() {
                starts[process.index()].push(*location as usize);
            }
        }
        starts
    }
}
