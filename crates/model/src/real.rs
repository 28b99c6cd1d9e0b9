//! Real numbers, for probabilities, rates and rewards. They stay exact wherever the operations allow.

use std::cmp::Ordering;
use std::fmt;

use dashu_float::round::mode::HalfEven;
use dashu_int::IBig;
use dashu_int::ops::BitTest;
use dashu_ratio::RBig;

use crate::{ExprId, FaultId, Interpreter, State};

/// A whole power with more bits than this keeps only the first [`CLOSE_BITS`].
const MAX_EXACT_BITS: usize = 1 << 16;
const CLOSE_BITS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Exact(RBig),
    /// A long power, or what is made of one. It has digits to spare, so that `1 - (1 - p)^n` comes out right.
    Close(RBig),
    /// The bits of an `f64`: a root, a logarithm, an infinity or no number.
    Rounded(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Power,
    /// To the base of the second argument.
    Log,
    /// Never negative.
    Modulo,
    Floor,
    Ceil,
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self::Exact(value.into())
    }
}

impl Number {
    pub const ZERO: Self = Self::Exact(RBig::ZERO);
    pub const ONE: Self = Self::Exact(RBig::ONE);
    pub const INFINITY: Self = Self::rounded(f64::INFINITY);

    pub const fn rounded(value: f64) -> Self {
        Self::Rounded(value.to_bits())
    }

    /// From digits with an optional sign, point and exponent.
    pub fn from_decimal(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: IBig = format!("{whole}{fraction}").parse().ok().filter(|_| !text.contains('_'))?;
        let scale = Self::from(10)
            .apply(Function::Power, &(i64::from(exponent.parse::<i16>().ok()?) - fraction.len() as i64).into());
        Some(Self::Exact(digits.into()).apply(Function::Multiply, &scale))
    }

    /// The nearest.
    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Exact(fraction) | Self::Close(fraction) => fraction.to_f64().value(),
            Self::Rounded(bits) => f64::from_bits(*bits),
        }
    }

    pub fn as_exact(&self) -> Option<&RBig> {
        if let Self::Exact(exact) = self { Some(exact) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        self.as_exact().filter(|exact| exact.is_int()).and_then(|exact| exact.numerator().try_into().ok())
    }

    pub fn is_zero(&self) -> bool {
        self.compare(&Self::ZERO) == Some(Ordering::Equal)
    }

    /// `None` if one of them is no number.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Exact(a) | Self::Close(a), Self::Exact(b) | Self::Close(b)) => Some(a.cmp(b)),
            _ => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }

    /// A function of one argument ignores `other`.
    pub fn apply(&self, function: Function, other: &Self) -> Self {
        use Function::*;
        match (function, self, other) {
            (Min | Max, ..) if let Some(order) = self.compare(other) => {
                if order.is_lt() == (function == Min) {
                    self.clone()
                } else {
                    other.clone()
                }
            }
            (Floor | Ceil, Self::Rounded(_), _) if let Ok(exact) = RBig::try_from(self.to_f64()) => {
                Self::Exact(exact).apply(function, other)
            }
            (Floor, Self::Exact(a) | Self::Close(a), _) => Self::Exact(a.floor().into()),
            (Ceil, Self::Exact(a) | Self::Close(a), _) => Self::Exact(a.ceil().into()),
            (_, Self::Close(a), _) => Self::Exact(a.clone()).apply(function, other).inexact(),
            (_, _, Self::Close(b)) => self.apply(function, &Self::Exact(b.clone())).inexact(),
            (Add, Self::Exact(a), Self::Exact(b)) => Self::Exact(a + b),
            (Subtract, Self::Exact(a), Self::Exact(b)) => Self::Exact(a - b),
            (Multiply, Self::Exact(a), Self::Exact(b)) => Self::Exact(a * b),
            (Divide, Self::Exact(a), Self::Exact(b)) if !b.is_zero() => Self::Exact(a / b),
            (Modulo, Self::Exact(a), Self::Exact(b)) if *b > RBig::ZERO => {
                Self::Exact(a - RBig::from((a / b).floor()) * b)
            }
            (Power, Self::Exact(a), _) if let Some(power) = other.as_integer().and_then(|times| power(a, times)) => {
                power
            }
            _ => Self::rounded(function.on_floats(self.to_f64(), other.to_f64())),
        }
    }

    fn inexact(self) -> Self {
        if let Self::Exact(fraction) = self { Self::Close(fraction) } else { self }
    }
}

/// `None` if it is far beyond what a float can tell from zero or infinity.
fn power(base: &RBig, times: i64) -> Option<Number> {
    let (bits, count) = (base.numerator().bit_len() + base.denominator().bit_len(), times.unsigned_abs() as usize);
    if bits.saturating_mul(count) <= MAX_EXACT_BITS {
        let power = Number::Exact(RBig::from_parts(base.numerator().pow(count), base.denominator().pow(count)));
        return Some(if times < 0 { Number::ONE.apply(Function::Divide, &power) } else { power });
    }
    let magnitude = base.to_f64().value().abs().log2().abs() * count as f64;
    (magnitude <= MAX_EXACT_BITS as f64).then_some(())?;
    RBig::try_from(base.to_float::<HalfEven, 2>(CLOSE_BITS).value().powi(times.into())).ok().map(Number::Close)
}

impl Function {
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Min | Self::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Power => a.powf(b),
            Self::Log => a.ln() / b.ln(),
            Self::Modulo if b > 0.0 => a.rem_euclid(b),
            Self::Modulo => f64::NAN,
            Self::Floor => a.floor(),
            Self::Ceil => a.ceil(),
        }
    }
}

/// As a short decimal.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_f64();
        if value == 0.0 || (1e-5..1e15).contains(&value.abs()) {
            write!(out, "{value}")
        } else {
            write!(out, "{value:e}")
        }
    }
}

/// A real number that depends on the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Real {
    Constant(Number),
    Integer(ExprId),
    Apply(Function, Box<[Real; 2]>),
    If(ExprId, Box<[Real; 2]>),
}

impl Real {
    pub const ONE: Self = Self::Constant(Number::ONE);

    pub fn apply(self, function: Function, other: Self) -> Self {
        match (&self, &other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a.apply(function, b)),
            _ => Self::Apply(function, Box::new([self, other])),
        }
    }

    pub fn size(&self) -> usize {
        if let Self::Apply(_, parts) | Self::If(_, parts) = self { 1 + parts[0].size() + parts[1].size() } else { 1 }
    }

    pub fn for_each_expression(&mut self, visit: &mut dyn FnMut(&mut ExprId)) {
        if let Self::Integer(expression) | Self::If(expression, _) = self {
            visit(expression);
        }
        if let Self::Apply(_, parts) | Self::If(_, parts) = self {
            parts.iter_mut().for_each(|part| part.for_each_expression(visit));
        }
    }

    pub fn expressions(&self) -> Vec<ExprId> {
        let mut found = Vec::new();
        self.clone().for_each_expression(&mut |expression| found.push(*expression));
        found
    }

    /// Given the values of its integer expressions.
    pub fn value<E>(&self, of: &impl Fn(ExprId) -> Result<i64, E>) -> Result<Number, E> {
        Ok(match self {
            Self::Constant(number) => number.clone(),
            Self::Integer(expression) => of(*expression)?.into(),
            Self::Apply(function, parts) => parts[0].value(of)?.apply(*function, &parts[1].value(of)?),
            Self::If(test, parts) => parts[usize::from(of(*test)? == 0)].value(of)?,
        })
    }
}

impl Interpreter<'_> {
    pub fn real(&self, state: &State, real: &Real) -> Result<Number, FaultId> {
        real.value(&|expression| self.evaluate(state, expression))
    }
}
