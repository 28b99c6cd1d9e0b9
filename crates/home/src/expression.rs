//! Expressions over entities, variables and the time of day. Their constructors fold constants.

use std::sync::Arc;

use crate::time::{Millis, Moment, SunTimes};
use crate::{EntityId, Function, Operand, Text, Types, Value};

/// A variable of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Constant(Value),
    Entity(EntityId),
    Local(Slot),
    /// The entity's value before the change that is being handled.
    Before(EntityId),
    /// Whether the entity has not changed for this long.
    Settled(EntityId, Millis),
    /// Whether it is this time of day or later.
    Past(Moment),
    /// The number of whole units since midnight, for a unit of a second, a minute or an hour.
    Clock(Millis),
    /// Something that is not modelled, by name.
    Unknown(Text),
    Not(Arc<Expr>),
    /// The first operand that is false, or else the last.
    And(Arc<[Expr]>),
    /// The first operand that is true, or else the last.
    Or(Arc<[Expr]>),
    If(Arc<[Expr; 3]>),
    Apply(Function, Arc<[Expr]>),
}

/// Gives the leaves of an expression their values.
pub trait Context {
    fn leaf(&mut self, leaf: &Expr) -> Value;

    /// The value of a comparison that the values of its operands leave unknown.
    fn decide_comparison(&mut self, _comparison: &Expr) -> Value {
        Value::Unknown
    }
}

impl<F: FnMut(&Expr) -> Value> Context for F {
    fn leaf(&mut self, leaf: &Expr) -> Value {
        self(leaf)
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Self {
        Self::Constant(value)
    }
}

impl From<bool> for Expr {
    fn from(truth: bool) -> Self {
        Self::Constant(Value::Bool(truth))
    }
}

impl From<i64> for Expr {
    fn from(number: i64) -> Self {
        Self::Constant(Value::Int(number))
    }
}

impl From<&str> for Expr {
    fn from(text: &str) -> Self {
        Self::Constant(Value::text(text))
    }
}

impl Expr {
    pub fn unknown(what: &str) -> Self {
        Self::Unknown(what.into())
    }

    pub fn constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Its truth, if that is the same everywhere.
    pub fn truth(&self) -> Option<bool> {
        self.constant().filter(|value| value.is_definite()).map(Value::is_true)
    }

    pub fn apply(function: Function, arguments: impl IntoIterator<Item = Expr>) -> Self {
        let arguments: Vec<Expr> = arguments.into_iter().collect();
        let is_indefinite = |argument: &&Expr| matches!(argument, Self::Unknown(_) | Self::Constant(Value::Error));
        if let Some(indefinite) = arguments.iter().find(is_indefinite) {
            return indefinite.clone();
        }
        match arguments.iter().map(|argument| argument.constant().cloned()).collect::<Option<Vec<_>>>() {
            Some(values) => match function.apply(&values) {
                Value::Unknown => Self::unknown("an operation on text or lists"),
                value => value.into(),
            },
            None => Self::Apply(function, arguments.into()),
        }
    }

    pub fn equals(self, other: impl Into<Expr>) -> Self {
        Self::apply(Function::Equal, [self, other.into()])
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Unknown(_) | Self::Constant(Value::Error) => self,
            Self::Constant(value) => (!value.is_true()).into(),
            other => Self::Not(Arc::new(other)),
        }
    }

    pub fn all(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::chain(operands, false, Self::And)
    }

    pub fn any(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::chain(operands, true, Self::Or)
    }

    fn chain(operands: impl IntoIterator<Item = Expr>, decisive: bool, build: fn(Arc<[Expr]>) -> Self) -> Self {
        let mut kept: Vec<Expr> = Vec::new();
        for operand in operands {
            kept.pop_if(|last| last.truth() == Some(!decisive));
            if operand.truth() == Some(decisive) {
                if kept.iter().all(Self::is_boolean) && operand.is_boolean() {
                    return operand;
                }
                kept.push(operand);
                break;
            }
            kept.push(operand);
        }
        if kept.len() > 1 && kept.iter().all(Self::is_boolean) {
            kept.pop_if(|last| last.truth() == Some(!decisive));
        }
        if kept.len() > 1 { build(kept.into()) } else { kept.pop().unwrap_or((!decisive).into()) }
    }

    pub fn either(test: Expr, then: Expr, otherwise: Expr) -> Self {
        match test.truth() {
            Some(true) => then,
            Some(false) => otherwise,
            None if then == otherwise => then,
            None if test == Self::Constant(Value::Error) => test,
            None => Self::If(Arc::new([test, then, otherwise])),
        }
    }

    /// From one time of day up to another, across midnight if the second is the earlier.
    pub fn between(from: Moment, to: Moment) -> Self {
        let ends = [Self::Past(from), Self::Past(to).negated()];
        if SunTimes::DEFAULT.time_of(from) < SunTimes::DEFAULT.time_of(to) { Self::all(ends) } else { Self::any(ends) }
    }

    pub fn is_boolean(&self) -> bool {
        match self {
            Self::Constant(value) => matches!(value, Value::Bool(_)),
            Self::Settled(..) | Self::Past(_) | Self::Not(_) => true,
            Self::And(operands) | Self::Or(operands) => operands.iter().all(Self::is_boolean),
            Self::If(parts) => parts[1..].iter().all(Self::is_boolean),
            Self::Apply(function, _) => function.is_test(),
            _ => false,
        }
    }

    /// Whether it is a number, unless it is an error.
    pub fn is_number(&self) -> bool {
        use Function::*;
        match self {
            Self::Apply(Add, operands) => operands.iter().any(Self::is_number),
            Self::Apply(
                Float | Int | Round | Abs | Length | Subtract | Multiply | Divide | FloorDivide | Remainder | Power,
                _,
            ) => true,
            Self::If(parts) => parts[1..].iter().all(Self::is_number),
            Self::Constant(value) => value.as_number().is_some(),
            other => matches!(other, Self::Clock(_)),
        }
    }

    /// The operands that must be numbers, or spell one.
    pub fn numeric_operands(&self) -> &[Expr] {
        use Function::*;
        match self {
            Self::Apply(Float | Int, operands) if operands.len() > 1 => &[],
            Self::Apply(Less | LessOrEqual, operands) if operands.iter().any(Self::is_number) => operands,
            Self::Apply(function, operands) if *function != Length && self.is_number() => operands,
            _ => &[],
        }
    }

    /// The types of its value, unless that is an error. `get_leaf_types` gives those of entities and variables.
    pub fn infer_types(&self, get_leaf_types: &impl Fn(&Expr) -> Types) -> Types {
        let infer_union =
            |parts: &[Expr]| parts.iter().fold(Types::EMPTY, |all, part| all | part.infer_types(get_leaf_types));
        match self {
            Self::Constant(value) => Types::of_value(value),
            Self::Settled(..) | Self::Past(_) | Self::Not(_) => Types::BOOL,
            Self::Clock(_) => Types::INT,
            Self::Unknown(_) => Types::ANY,
            Self::And(operands) | Self::Or(operands) => infer_union(operands),
            Self::If(parts) => infer_union(&parts[1..]),
            Self::Apply(function, operands) => function.infer_result_types(|index| {
                operands.get(index).map_or(Types::EMPTY, |operand| operand.infer_types(get_leaf_types))
            }),
            leaf => get_leaf_types(leaf),
        }
    }

    /// Whether it can be an error although no operand is, if entities and variables can have any type.
    pub fn is_fallible(&self) -> bool {
        match self {
            Self::Apply(function, operands) => {
                let operands = operands.iter().map(|operand| Operand {
                    types: operand.infer_types(&|_| Types::ANY),
                    constant: operand.constant(),
                });
                function.can_fail(&operands.collect::<Vec<_>>())
            }
            other => matches!(other, Self::Unknown(_) | Self::Constant(Value::Error)),
        }
    }

    /// Whether it, or any part of it, passes the test.
    pub fn has(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.visit(&mut |part| found = found || test(part));
        found
    }

    pub fn operands(&self) -> &[Expr] {
        match self {
            Self::Not(operand) => std::slice::from_ref(operand),
            Self::And(operands) | Self::Or(operands) | Self::Apply(_, operands) => operands,
            Self::If(parts) => &parts[..],
            _ => &[],
        }
    }

    /// Visits the expression and all its parts.
    pub fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Expr)) {
        see(self);
        self.operands().iter().for_each(|operand| operand.visit(see));
    }

    /// Whether it has more than `budget` parts. Shared parts count each time, but the answer comes in bounded time.
    pub fn exceeds(&self, budget: &mut usize) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return true };
        *budget = rest;
        self.operands().iter().any(|operand| operand.exceeds(budget))
    }

    /// The entities that it names.
    pub fn entities(&self) -> Vec<EntityId> {
        let mut entities = Vec::new();
        self.visit(&mut |part| match part {
            Self::Entity(entity) | Self::Settled(entity, _) if !entities.contains(entity) => entities.push(*entity),
            _ => {}
        });
        entities
    }

    pub fn evaluate(&self, context: &mut impl Context) -> Value {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Unknown(_) => Value::Unknown,
            Self::Not(operand) => match operand.evaluate(context).into_truth_operand() {
                value if value.is_definite() => Value::Bool(!value.is_true()),
                odd => odd,
            },
            Self::And(operands) | Self::Or(operands) => {
                let mut result = Value::Missing;
                for operand in operands.iter() {
                    let value = operand.evaluate(context).into_truth_operand();
                    if value.is_definite() && value.is_true() == matches!(self, Self::Or(_)) {
                        return value;
                    }
                    // An unknown operand may be the decisive one, so it takes precedence over an error.
                    if result.is_definite() || value == Value::Unknown {
                        result = value;
                    }
                }
                result
            }
            Self::If(parts) => match parts[0].evaluate(context).into_truth_operand() {
                test if test.is_definite() => parts[if test.is_true() { 1 } else { 2 }].evaluate(context),
                odd => odd,
            },
            Self::Apply(function, operands) => {
                let value = match &operands[..] {
                    [a] => function.apply(&[a.evaluate(context)]),
                    [a, b] => function.apply(&[a.evaluate(context), b.evaluate(context)]),
                    _ => function.apply(&operands.iter().map(|operand| operand.evaluate(context)).collect::<Vec<_>>()),
                };
                if value == Value::Unknown && function.compares() { context.decide_comparison(self) } else { value }
            }
            leaf => context.leaf(leaf),
        }
    }
}
