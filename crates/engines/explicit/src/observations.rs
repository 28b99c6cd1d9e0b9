//! The conditions that a search evaluates in states, grouped for the machine.

use kripke_model::{ExprId, LocationId, Model, ProcessId, Question};

/// One condition for each invariant, true where it is violated.
pub const INVARIANTS: usize = 0;
/// One condition, true where stopping is no deadlock.
pub const VALID_END: usize = 1;

/// The model's conditions of justice.
pub const JUSTICE: usize = 2;

/// The atoms of a temporal property, in the order of [`kripke_logic::Formula::numbered`].
pub fn atoms_of(property: usize) -> usize {
    3 + property
}

/// The properties that have a condition in [`INVARIANTS`], in its order.
pub fn invariants(model: &Model) -> impl Iterator<Item = (usize, ExprId)> {
    let numbered = model.properties.iter().enumerate();
    numbered.filter_map(|(index, property)| {
        if let Question::Invariant(condition) = property.question { Some((index, condition)) } else { None }
    })
}

pub fn for_properties(model: &mut Model) -> Vec<Vec<ExprId>> {
    let violations =
        invariants(model).collect::<Vec<_>>().into_iter().map(|(_, condition)| model.not(condition)).collect();
    let valid_ends = |(id, process): (ProcessId, &kripke_model::Process)| {
        (id, (0..).zip(&process.locations).filter(|(_, location)| location.valid_end).map(|(at, _)| at).collect())
    };
    let ends: Vec<(ProcessId, Vec<LocationId>)> = model.actors().map(valid_ends).collect();
    let ends: Vec<ExprId> = ends.into_iter().map(|(process, locations)| model.at_any(process, &locations)).collect();
    let mut observations = vec![violations, vec![model.all(&ends)], model.justice.clone()];
    observations.extend(
        model
            .properties
            .iter()
            .map(|property| if property.question.is_safety() { Vec::new() } else { property.question.atoms() }),
    );
    observations
}
