//! Stops storing values that can affect no guard, fault or property.

use kripke_logic::graph::reachable;

use crate::{Assignment, ExprId, Instruction, Model, Sync, VariableId};

pub fn slice(model: &mut Model) {
    let matters = variables_that_matter(model);
    let may_fail = model.expressions.may_fail.clone();
    let may_fail = |expression: ExprId| may_fail[expression.index()];
    let fields: Vec<Vec<VariableId>> = model.queues.iter().map(|queue| queue.fields.clone()).collect();
    let slice_one = |instruction: &mut Instruction| match instruction {
        Instruction::Assign(group) if group.iter().all(|one| !matters[one.variable.index()]) => {
            *instruction =
                Instruction::Evaluate(instruction.expressions().into_iter().filter(|&part| may_fail(part)).collect());
        }
        Instruction::Assign(group) => {
            group.retain(|one| matters[one.variable.index()] || may_fail(one.index) || may_fail(one.value));
        }
        Instruction::Evaluate(values) => values.retain(|&value| may_fail(value)),
        Instruction::Append { queue, values, .. } => {
            let unread = values.iter_mut().zip(&fields[queue.index()]).filter(|(_, field)| !matters[field.index()]);
            unread.filter(|(value, _)| !may_fail(**value)).for_each(|(value, _)| *value = ExprId::ZERO);
        }
        _ => {}
    };
    for instruction in model.effects_mut().flatten() {
        match instruction {
            Instruction::Start { setup, .. } => setup.iter_mut().for_each(slice_one),
            _ => slice_one(instruction),
        }
    }
    for (variable, _) in model.variables.iter_mut().zip(&matters).filter(|(_, matters)| !**matters) {
        let resting = if variable.range.contains(0) { 0 } else { variable.range.low };
        variable.initial.fill(resting);
    }
}

fn variables_that_matter(model: &Model) -> Vec<bool> {
    let mut roots: Vec<ExprId> = model.properties.iter().flat_map(|property| property.question.atoms()).collect();
    let mut sources: Vec<Vec<usize>> = vec![Vec::new(); model.variables.len()];
    let mut flows = |target: VariableId, parts: &[ExprId], roots: &mut Vec<ExprId>| {
        sources[target.index()].extend(model.variables_in(parts.iter().copied()).into_iter().map(VariableId::index));
        roots.extend(parts.iter().filter(|&&part| model.may_fail(part)));
    };
    for instruction in model.instructions() {
        match instruction {
            Instruction::Assign(group) => {
                group
                    .iter()
                    .for_each(|&Assignment { variable, index, value }| flows(variable, &[index, value], &mut roots));
            }
            Instruction::Append { queue, place, values } => {
                roots.extend(place);
                model[*queue].fields.iter().zip(values).for_each(|(&field, &value)| flows(field, &[value], &mut roots));
            }
            Instruction::Evaluate(values) => roots.extend(values.iter().filter(|&&value| model.may_fail(value))),
            Instruction::Start { .. } => {}
            other => roots.extend(other.expressions()),
        }
    }
    for process in &model.processes {
        roots.push(process.gate);
        for edge in process.edges() {
            roots.push(edge.guard);
            if let Sync::Send(channel, values) = &edge.sync {
                model[*channel]
                    .fields
                    .iter()
                    .zip(values)
                    .for_each(|(&field, &value)| flows(field, &[value], &mut roots));
            }
        }
    }
    let locations = model.processes.iter().map(|process| process.location);
    reachable(&sources, model.variables_in(roots).into_iter().chain(locations).map(VariableId::index))
}
