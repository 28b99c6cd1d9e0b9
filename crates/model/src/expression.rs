//! Expressions: a shared graph of pure operations on 64-bit integers. Zero is false and anything else is true.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{FaultId, Model, ProcessId, QueueId, Range, VariableId, index_type};

index_type!(ExprId, Expr, expressions.nodes);

impl ExprId {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
    pub const FALSE: Self = Self::ZERO;
    pub const TRUE: Self = Self::ONE;
}

/// No operator fails. A language states its own overflow with [`Expr::Wrap`] and its own errors with [`Expr::Fail`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Rounds toward zero. Dividing by zero gives zero.
    Divide,
    /// Has the dividend's sign. Dividing by zero gives zero.
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    /// Keeps the sign.
    ShiftRight,
    Equal,
    Unequal,
    Less,
    AtMost,
}

impl Operator {
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide | Self::Remainder if b == 0 => 0,
            Self::Divide => a.wrapping_div(b),
            Self::Remainder => a.wrapping_rem(b),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b as u32),
            Self::ShiftRight => a.wrapping_shr(b as u32),
            Self::Equal => (a == b).into(),
            Self::Unequal => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::AtMost => (a <= b).into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(i64),
    /// An element of a variable. The index must be in bounds: see [`Expr::Within`].
    Read(VariableId, ExprId),
    /// Whether the process is at one of these locations.
    At(ProcessId, Range),
    Binary(Operator, ExprId, ExprId),
    Not(ExprId),
    /// Evaluates its right side only if the left is true.
    And(ExprId, ExprId),
    /// Evaluates its right side only if the left is false.
    Or(ExprId, ExprId),
    If(ExprId, ExprId, ExprId),
    /// The value's low bits, as a signed or unsigned word.
    Wrap {
        value: ExprId,
        bits: u8,
        signed: bool,
    },
    /// The value if it lies in the range, and otherwise a fault.
    Within(ExprId, Range, FaultId),
    Fail(FaultId),
    /// True only in a state where nothing could move while it was false.
    Stalled,
    /// For the guard of the edge that appends to the queue, and only as a condition for it. Other tests read the
    /// queue's variables, which tells reduction that they can see the order of sends and receives.
    HasRoom(QueueId),
    /// As [`Expr::HasRoom`], for the edge that removes the first message.
    HasMessage(QueueId),
    /// A field of the first message, for the edge that removes it.
    Head(QueueId, u32),
}

impl Expr {
    pub fn map(self, mut convert: impl FnMut(ExprId) -> ExprId) -> Self {
        match self {
            Self::Read(variable, index) => Self::Read(variable, convert(index)),
            Self::Binary(operator, a, b) => Self::Binary(operator, convert(a), convert(b)),
            Self::Not(a) => Self::Not(convert(a)),
            Self::And(a, b) => Self::And(convert(a), convert(b)),
            Self::Or(a, b) => Self::Or(convert(a), convert(b)),
            Self::If(test, a, b) => Self::If(convert(test), convert(a), convert(b)),
            Self::Wrap { value, bits, signed } => Self::Wrap { value: convert(value), bits, signed },
            Self::Within(value, range, fault) => Self::Within(convert(value), range, fault),
            leaf => leaf,
        }
    }

    pub fn for_each_operand(self, mut visit: impl FnMut(ExprId)) {
        self.map(|operand| {
            visit(operand);
            operand
        });
    }

    /// A range for the value, given ranges for the operands and the variables.
    pub(crate) fn range(
        self,
        model: &Model,
        of: impl Fn(ExprId) -> Range,
        held: impl Fn(VariableId) -> Range,
    ) -> Range {
        match self {
            Self::Constant(value) => Range::only(value),
            Self::Read(variable, _) => held(variable),
            Self::Head(queue, field) => held(model[queue].fields[field as usize]),
            Self::Binary(operator, a, b) => Range::apply(operator, of(a), of(b)),
            Self::Not(a) => Range::of_truth(of(a).truth().map(|truth| !truth)),
            Self::And(a, b) | Self::Or(a, b) => {
                let (decisive, truths) = (matches!(self, Self::Or(..)), [of(a).truth(), of(b).truth()]);
                Range::of_truth(if truths.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    truths[0].and(truths[1])
                })
            }
            Self::If(test, a, b) => match (of(test).truth(), model[a], model[b]) {
                (Some(true), ..) | (None, _, Self::Fail(_)) => of(a),
                (Some(false), ..) | (None, Self::Fail(_), _) => of(b),
                _ => of(a).join(of(b)),
            },
            Self::Wrap { value, bits, signed } => {
                let (word, range) = (Range::of_word(bits, signed), of(value));
                let wrapped = range.single().map_or(word, |value| Range::only(wrap(value, bits, signed)));
                if word.covers(range) { range } else { wrapped }
            }
            Self::Within(value, range, _) => of(value).meet(range).unwrap_or(Range::only(range.low)),
            Self::Fail(_) => Range::only(0),
            Self::At(..) | Self::Stalled | Self::HasRoom(_) | Self::HasMessage(_) => Range::BOOLEAN,
        }
    }
}

pub(crate) fn wrap(value: i64, bits: u8, signed: bool) -> i64 {
    let spare = 64 - bits;
    if signed { value << spare >> spare } else { ((value as u64) << spare >> spare) as i64 }
}

/// Each distinct expression once, operands before their users.
#[derive(Clone, Debug)]
pub(crate) struct Expressions {
    pub nodes: Vec<Expr>,
    pub ranges: Vec<Range>,
    pub may_fail: Vec<bool>,
    /// The operations in each, if shared parts were written out; at most `u8::MAX`.
    sizes: Vec<u8>,
    ids: FxHashMap<Expr, ExprId>,
}

impl Default for Expressions {
    fn default() -> Self {
        let mut expressions =
            Self { nodes: vec![], ranges: vec![], may_fail: vec![], sizes: vec![], ids: FxHashMap::default() };
        for value in [0, 1] {
            expressions.intern(Expr::Constant(value), Range::only(value), false);
        }
        expressions
    }
}

impl Expressions {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn intern(&mut self, node: Expr, range: Range, may_fail: bool) -> ExprId {
        *self.ids.entry(node).or_insert_with(|| {
            let mut size = 1u8;
            node.for_each_operand(|operand| size = size.saturating_add(self.sizes[operand.index()]));
            self.sizes.push(size);
            self.nodes.push(node);
            self.ranges.push(range);
            self.may_fail.push(may_fail);
            ExprId(self.nodes.len() as u32 - 1)
        })
    }
}

impl Model {
    /// A range that holds the expression's value whenever it has one.
    pub fn range(&self, expression: ExprId) -> Range {
        self.expressions.ranges[expression.index()]
    }

    pub fn may_fail(&self, expression: ExprId) -> bool {
        self.expressions.may_fail[expression.index()]
    }

    /// Whether it is large enough that its value should be remembered, in case it is shared.
    pub fn is_large(&self, expression: ExprId) -> bool {
        self.expressions.sizes[expression.index()] >= 48
    }

    pub fn as_constant(&self, expression: ExprId) -> Option<i64> {
        if let Expr::Constant(value) = self[expression] { Some(value) } else { None }
    }

    /// The distinct parts of the expressions, operands first, without looking into those that are not `wanted`.
    pub fn parts(&self, roots: impl IntoIterator<Item = ExprId>, wanted: impl Fn(ExprId) -> bool) -> Vec<ExprId> {
        let (mut parts, mut seen) = (Vec::new(), FxHashSet::default());
        let mut waiting: Vec<ExprId> = roots.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if wanted(id) && seen.insert(id) {
                parts.push(id);
                self[id].for_each_operand(|operand| waiting.push(operand));
            }
        }
        parts.sort_unstable();
        parts
    }

    /// Visits each distinct part of the expressions once, but for constants.
    pub fn walk(&self, roots: impl IntoIterator<Item = ExprId>, visit: impl FnMut(Expr)) {
        self.parts(roots, |id| self.as_constant(id).is_none()).into_iter().map(|id| self[id]).for_each(visit);
    }

    /// Extends a list of every expression's depth to those that were added since, and gives the greatest of them.
    pub fn deepest_new_expression(&self, depths: &mut Vec<u32>) -> u32 {
        let known = depths.len();
        for node in &self.expressions.nodes[known..] {
            let mut depth = 0;
            node.for_each_operand(|operand| depth = u32::max(depth, 1 + depths[operand.index()]));
            depths.push(depth);
        }
        depths[known..].iter().copied().max().unwrap_or(0)
    }

    /// The variable that this part of an expression looks at by itself.
    pub fn variable_in(&self, node: Expr) -> Option<VariableId> {
        match node {
            Expr::Read(variable, _) => Some(variable),
            Expr::At(process, _) => Some(self[process].location),
            Expr::HasRoom(queue) | Expr::HasMessage(queue) => Some(self[queue].length),
            Expr::Head(queue, field) => Some(self[queue].fields[field as usize]),
            _ => None,
        }
    }

    /// The variables that the expressions read, some more than once.
    pub fn variables_in(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<VariableId> {
        let mut variables = Vec::new();
        self.walk(roots, |node| variables.extend(self.variable_in(node)));
        variables
    }
}
