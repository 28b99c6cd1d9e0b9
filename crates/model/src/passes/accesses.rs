//! Which parts of the state an edge touches, and when two touches can interfere.

use crate::{Edge, Expr, ExprId, Instruction, LocationId, Model, ProcessId, QueueId, Range, Role, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    /// Reads these elements.
    Read(Range),
    Write(Range),
    /// Tests whether a process is at one of these locations.
    Locate(Range),
    /// Moves a process between two locations.
    Relocate(LocationId, LocationId),
    /// Appends to a queue, and learns nothing by being blocked.
    Put(QueueId),
    /// Removes a queue's first message, and learns nothing by being blocked.
    Take(QueueId),
}

impl Touch {
    pub fn interferes_with(self, other: Self) -> bool {
        use Touch::*;
        match (self, other) {
            (Read(_) | Locate(_), Read(_) | Locate(_)) | (Put(_), Take(_)) | (Take(_), Put(_)) => false,
            (Read(a) | Write(a), Read(b) | Write(b)) => a.meet(b).is_some(),
            (Locate(tested), Relocate(from, to)) | (Relocate(from, to), Locate(tested)) => {
                tested.contains(from.into()) != tested.contains(to.into())
            }
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub variable: VariableId,
    pub touch: Touch,
    /// The access sets up this process, which is absent and so cannot be racing with it.
    pub starting: Option<ProcessId>,
}

/// What the expressions read. The queue operation named by `transfer` is left to the caller.
pub fn reads(model: &Model, roots: impl IntoIterator<Item = ExprId>, transfer: Option<Touch>) -> Vec<Access> {
    let mut accesses = Vec::new();
    model.walk(roots, |node| {
        let touch = match node {
            Expr::HasRoom(queue) if transfer == Some(Touch::Put(queue)) => return,
            Expr::HasMessage(queue) | Expr::Head(queue, _) if transfer == Some(Touch::Take(queue)) => return,
            Expr::Read(_, index) => Touch::Read(model.range(index)),
            Expr::At(_, locations) => Touch::Locate(locations),
            _ => Touch::Read(Range::ALL),
        };
        let variable = model.variable_in(node).filter(|&variable| model[variable].role != Role::Message);
        accesses.extend(variable.map(|variable| Access { variable, touch, starting: None }));
    });
    accesses
}

/// The edge's queue operation, if it has just one, of the plain kind.
pub fn transfer(edge: &Edge) -> Option<Touch> {
    let mut operations = edge.effect.iter().filter_map(|instruction| match instruction {
        Instruction::Append { queue, place, .. } => Some(place.is_none().then_some(Touch::Put(*queue))),
        Instruction::Remove { queue, place } => Some(place.is_none().then_some(Touch::Take(*queue))),
        _ => instruction.branches().then_some(None),
    });
    operations.next()?.filter(|_| operations.next().is_none())
}

/// Everything that an edge from `source` touches. With no `transfer`, queue operations count as plain writes.
pub fn of_edge(
    model: &Model,
    process: ProcessId,
    source: LocationId,
    edge: &Edge,
    transfer: Option<Touch>,
) -> Vec<Access> {
    let mut accesses = reads(model, edge.leading_expressions(), transfer);
    accesses.extend(reads(model, [model[process].gate], None));
    accesses.push(Access {
        variable: model[process].location,
        touch: Touch::Relocate(source, edge.target),
        starting: None,
    });
    edge.effect.iter().for_each(|instruction| of_instruction(model, instruction, transfer, &mut accesses));
    accesses
}

fn of_instruction(model: &Model, instruction: &Instruction, transfer: Option<Touch>, accesses: &mut Vec<Access>) {
    let access = |variable, touch| Access { variable, touch, starting: None };
    match instruction {
        Instruction::Start { process, location, setup } => {
            let first = accesses.len();
            accesses.push(access(model[*process].location, Touch::Relocate(0, *location)));
            setup.iter().for_each(|inner| of_instruction(model, inner, None, accesses));
            accesses[first..].iter_mut().for_each(|access| access.starting = Some(*process));
            return;
        }
        Instruction::Assign(group) => {
            accesses.extend(group.iter().map(|one| access(one.variable, Touch::Write(model.range(one.index)))));
        }
        Instruction::Clear(variable) => accesses.push(access(*variable, Touch::Write(Range::ALL))),
        Instruction::Append { queue, .. } | Instruction::Remove { queue, .. } => {
            let parts = model[*queue].fields.iter().chain([&model[*queue].length]);
            accesses.extend(parts.map(|&part| access(part, transfer.unwrap_or(Touch::Write(Range::ALL)))));
        }
        _ => {}
    }
    accesses.extend(reads(model, instruction.expressions(), transfer));
}
