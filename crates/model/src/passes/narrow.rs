//! Narrows each variable to the values that can ever be stored in it, and folds the expressions again.

use crate::{Expr, ExprId, Instruction, Model, Range, Sync, VariableId};

/// Ranges may grow exactly for this many rounds, which finds constants. Then they grow to whole bits.
const EXACT_ROUNDS: usize = 3;
/// From this round on, a range that still grows takes its declared extent.
const PATIENCE: usize = 24;
const MAX_ROUNDS: usize = 80;

pub fn narrow(model: &mut Model) {
    let (stores, is_written) = stores(model);
    if let Some(ranges) = fixed_point(model, &stores) {
        model.variables.iter_mut().zip(ranges).for_each(|(variable, range)| variable.range = range);
    }
    refold(model, &is_written);
}

/// What may be stored in which variable, where `None` is any of its values; and which variables are stored in at all.
fn stores(model: &Model) -> (Vec<(VariableId, Option<ExprId>)>, Vec<bool>) {
    let mut stores = Vec::new();
    for instruction in model.instructions() {
        match instruction {
            Instruction::Assign(group) => stores.extend(group.iter().map(|one| (one.variable, Some(one.value)))),
            Instruction::Clear(variable) => stores.push((*variable, Some(ExprId::ZERO))),
            Instruction::Append { queue, values, .. } => {
                stores.extend(model[*queue].fields.iter().copied().zip(values.iter().copied().map(Some)));
                stores.push((model[*queue].length, None));
            }
            Instruction::Choose { target, .. } => stores.push((target.variable, None)),
            _ => {}
        }
    }
    for process in &model.processes {
        stores.push((process.location, None));
        for edge in process.edges() {
            if let Sync::Send(channel, values) = &edge.sync {
                stores.extend(model[*channel].fields.iter().copied().zip(values.iter().copied().map(Some)));
            }
        }
    }
    stores.sort_unstable();
    stores.dedup();
    let mut is_written = vec![false; model.variables.len()];
    stores.iter().for_each(|(variable, _)| is_written[variable.index()] = true);
    (stores, is_written)
}

fn fixed_point(model: &Model, stores: &[(VariableId, Option<ExprId>)]) -> Option<Vec<Range>> {
    let initial =
        model.variables.iter().map(|variable| variable.initial.iter().copied().map(Range::only).reduce(Range::join));
    let initial: Vec<Range> = initial.collect::<Option<_>>()?;
    let stored = |held: &[Range]| {
        let mut ranges: Vec<Range> = Vec::with_capacity(model.expressions.nodes.len());
        for node in &model.expressions.nodes {
            ranges.push(node.range(model, |operand| ranges[operand.index()], |variable| held[variable.index()]));
        }
        let mut stored = initial.clone();
        for &(variable, value) in stores {
            let declared = model[variable].range;
            if let Some(range) = value.map_or(declared, |value| ranges[value.index()]).meet(declared) {
                stored[variable.index()] = stored[variable.index()].join(range);
            }
        }
        stored
    };
    let mut held = initial.clone();
    for round in 0..MAX_ROUNDS {
        let next = stored(&held);
        if held.iter().zip(&next).all(|(held, next)| held.covers(*next)) {
            return Some(next);
        }
        for ((held, next), variable) in
            held.iter_mut().zip(next).zip(&model.variables).filter(|((held, next), _)| !held.covers(*next))
        {
            let joined = held.join(next);
            *held = match round {
                0..EXACT_ROUNDS => joined,
                EXACT_ROUNDS..PATIENCE if joined.bits() <= 16 => {
                    Range::of_word(joined.bits() as u8, joined.low < 0).meet(variable.range)?
                }
                _ => variable.range,
            };
        }
    }
    None
}

fn refold(model: &mut Model, is_written: &[bool]) {
    let old = std::mem::take(&mut model.expressions);
    let mut renumbered: Vec<Option<ExprId>> = vec![None; old.nodes.len()];
    let mut is_used = vec![false; old.nodes.len()];
    model.for_each_expression(&mut |root| is_used[root.index()] = true);
    for (index, node) in old.nodes.iter().enumerate().rev() {
        if is_used[index] {
            node.for_each_operand(|operand| is_used[operand.index()] = true);
        }
    }
    for (index, node) in old.nodes.iter().enumerate().filter(|&(index, _)| is_used[index]) {
        let mut node = node.map(|operand| renumbered[operand.index()].expect("operands come first"));
        if let Expr::Read(variable, element) = node
            && !is_written[variable.index()]
            && let Some(&value) = model.as_constant(element).and_then(|at| model[variable].initial.get(at as usize))
        {
            node = Expr::Constant(value);
        }
        renumbered[index] = Some(model.add_expression(node));
    }
    model.for_each_expression(&mut |root| *root = renumbered[root.index()].expect("roots are used"));
}
