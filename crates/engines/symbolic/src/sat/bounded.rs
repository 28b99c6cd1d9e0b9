//! Bounded model checking: unrolls the circuit until a bad state comes within reach. It never proves anything.

use kripke_model::{Budget, Stop};

use super::safety::{Inputs, Safety};
use super::solver::{GATE_BYTES, Solver};
use crate::circuit::{Copier, Gates, Wire};

/// The inputs of a shortest run to a bad state.
pub fn refute(safety: &Safety, budget: Budget<'_>) -> Result<Inputs, Stop> {
    let (mut gates, mut solver, mut inputs) = (Gates::default(), Solver::for_hard_calls(), Vec::new());
    let mut state: Vec<Wire> = safety.registers.iter().map(|register| Wire::constant(register.initial)).collect();
    while (gates.all.len() + solver.size() + inputs.len()) * GATE_BYTES / 2 < budget.memory {
        let mut frame = Copier::new(&safety.gates);
        safety.registers.iter().zip(&state).for_each(|(register, &value)| frame.replace(register.now, value));
        inputs.push(safety.inputs.iter().map(|&input| frame.copy(&mut gates, input)).collect::<Vec<_>>());
        let bad = frame.copy(&mut gates, safety.bad);
        if solver.solve(&gates, &[bad], budget)? {
            return Ok(inputs.iter().map(|frame| frame.iter().map(|&input| solver.value(input)).collect()).collect());
        }
        let constraint = frame.copy(&mut gates, safety.constraint);
        gates.conjuncts(constraint).into_iter().for_each(|conjunct| solver.add_clause(&gates, &[conjunct]));
        state = safety.registers.iter().map(|register| frame.copy(&mut gates, register.next)).collect();
    }
    Err(Stop::OutOfMemory)
}
