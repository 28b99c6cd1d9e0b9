//! What an edge does to the state.

use crate::{ExprId, FaultId, LocationId, NamesId, ProcessId, QueueId, Real, VariableId};

/// Instructions that run in order, as one indivisible change.
pub type Effect = Vec<Instruction>;

/// The value must lie in the variable's range, and the index in its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub variable: VariableId,
    pub index: ExprId,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Decimal,
    Unsigned,
    Hexadecimal,
    Octal,
    Character,
    Named(NamesId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// Padded on the left to `width` characters, or on the right if `width` is negative.
    Value {
        value: ExprId,
        style: Style,
        width: i16,
        zero_padded: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Evaluates every index and value, then stores them all.
    Assign(Vec<Assignment>),
    /// Sets every element to zero.
    Clear(VariableId),
    /// Puts a message in a queue that has room: last, or before the one at `place`.
    Append {
        queue: QueueId,
        place: Option<ExprId>,
        values: Vec<ExprId>,
    },
    /// Takes a message from a queue that has one: the first, or the one at `place`.
    Remove {
        queue: QueueId,
        place: Option<ExprId>,
    },
    /// Reports the fault if the condition is false, and goes on.
    Assert(ExprId, FaultId),
    /// Evaluates for the sake of any fault.
    Evaluate(Vec<ExprId>),
    Print(Vec<Piece>),
    /// Goes to the instruction with this number unless the condition holds. One past the last ends the effect.
    JumpUnless(ExprId, usize),
    /// Puts an absent process at a location, then runs `setup` (assignments and clears) for its variables.
    Start {
        process: ProcessId,
        location: LocationId,
        setup: Effect,
    },
    /// The model has no room for what happens here. The values tell its language what to add before trying again.
    Outgrow(Vec<ExprId>),
    /// Goes on once with each value from `target.value` to `last`.
    Choose {
        target: Assignment,
        last: ExprId,
    },
    /// Drops this way of taking the edge unless the condition holds.
    Assume(ExprId),
    /// Goes on at one of these instructions, by chance. It is the fault if the weights are not proper.
    Draw(Vec<(Real, usize)>, FaultId),
}

impl Instruction {
    pub const NOTHING: Self = Self::Assign(Vec::new());

    pub fn set(variable: VariableId, value: ExprId) -> Self {
        Self::Assign(vec![Assignment { variable, index: ExprId::ZERO, value }])
    }

    pub fn jump(target: usize) -> Self {
        Self::JumpUnless(ExprId::FALSE, target)
    }

    /// Whether the instruction after it may be passed over.
    pub fn branches(&self) -> bool {
        matches!(self, Self::JumpUnless(..) | Self::Draw(..))
    }

    /// Whether it can give an effect more results than one, or none.
    pub fn forks(&self) -> bool {
        matches!(self, Self::Choose { .. } | Self::Assume(_) | Self::Draw(..))
    }

    pub fn expressions(&self) -> Vec<ExprId> {
        let mut found = Vec::new();
        self.clone().for_each_expression(&mut |expression| found.push(*expression));
        found
    }

    pub(crate) fn for_each_expression(&mut self, visit: &mut dyn FnMut(&mut ExprId)) {
        match self {
            Self::Assign(group) => group.iter_mut().flat_map(|one| [&mut one.index, &mut one.value]).for_each(visit),
            Self::Clear(_) => {}
            Self::Append { place, values, .. } => place.iter_mut().chain(values).for_each(visit),
            Self::Remove { place, .. } => place.iter_mut().for_each(visit),
            Self::Assert(condition, _) | Self::JumpUnless(condition, _) | Self::Assume(condition) => visit(condition),
            Self::Evaluate(values) | Self::Outgrow(values) => values.iter_mut().for_each(visit),
            Self::Print(pieces) => pieces.iter_mut().for_each(|piece| {
                if let Piece::Value { value, .. } = piece {
                    visit(value);
                }
            }),
            Self::Start { setup, .. } => setup.iter_mut().for_each(|inner| inner.for_each_expression(visit)),
            Self::Choose { target, last } => [&mut target.index, &mut target.value, last].into_iter().for_each(visit),
            Self::Draw(branches, _) => branches.iter_mut().for_each(|(weight, _)| weight.for_each_expression(visit)),
        }
    }

    /// This instruction and those nested in it.
    pub fn with_nested(&self) -> impl Iterator<Item = &Self> {
        let nested = if let Self::Start { setup, .. } = self { setup.as_slice() } else { &[] };
        std::iter::once(self).chain(nested)
    }
}
