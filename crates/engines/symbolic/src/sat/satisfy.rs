//! Whether conditions can be true at all, for the checks that are made while a model is loaded.

use kripke_model::{Budget, ExprId, Model, State, Stop};

use super::Solver;
use crate::circuit::{self, Gates, Number, Values, Wire};

/// The first of the conditions that some values of the variables make true, and such values; or else the one at which
/// the budget ran out. Every variable is free, whatever its role.
pub fn satisfy(model: &Model, conditions: &[ExprId], budget: Budget<'_>) -> Option<(usize, Result<State, Stop>)> {
    let (mut gates, mut is_typed) = (Gates::default(), Vec::new());
    let initial = model.variables().flat_map(|(_, variable)| &variable.initial);
    let mut cells: Vec<Number> = initial.map(|&value| Number::constant(value)).collect();
    let mut read = model.variables_in(conditions.iter().copied());
    read.sort_unstable();
    read.dedup();
    for variable in read.iter().map(|&id| &model[id]) {
        for (element, cell) in variable.cells().enumerate() {
            (_, cells[cell]) = circuit::fresh_cell(&mut gates, variable, element);
            let (low, high) = (Number::constant(variable.range.low), Number::constant(variable.range.high));
            is_typed.push(cells[cell].is_between(&mut gates, &low, &high));
        }
    }
    let (mut values, mut wires) = (Values::new(model, &cells, budget), Vec::new());
    for (number, &condition) in conditions.iter().enumerate() {
        match values.truth(&mut gates, condition) {
            Ok(wire) => wires.extend((wire != Wire::FALSE).then_some((number, wire))),
            Err(stop) => return Some((number, Err(stop))),
        }
    }
    wires.first()?;
    let (mut solver, budget) = (Solver::for_many_calls(), budget.share(gates.bytes(), 1));
    is_typed.iter().for_each(|&wire| solver.add_clause(&gates, &[wire]));
    cells.iter().flat_map(Number::wires).for_each(|wire| _ = solver.literal(&gates, wire));
    let (first, found) = wires
        .iter()
        .map(|&(number, wire)| (number, solver.solve(&gates, &[wire], budget)))
        .find(|one| one.1 != Ok(false))?;
    Some((first, found.map(|_| State(cells.iter().map(|cell| cell.value(|wire| solver.value(wire))).collect()))))
}
