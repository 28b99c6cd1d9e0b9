//! Numbers that are known exactly or within bounds, and arithmetic that keeps the bounds true.

use std::cmp::Ordering;

use dashu_ratio::RBig;
use kripke_model::{Estimate, Function, Number, Relation};

use crate::scalar::{Arithmetic, Cell, NEGLIGIBLE};

#[derive(Clone, Debug)]
pub enum Value {
    Known(Number),
    Near { value: f64, low: f64, high: f64 },
}

impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.estimate(false, 6).fmt(out)
    }
}

impl Value {
    pub const ZERO: Self = Self::Known(Number::ZERO);

    /// The cell's true value, which is at most `limit`.
    pub fn of<S: Arithmetic>(cell: &Cell<S>, limit: f64) -> Self {
        match cell.error {
            f64::INFINITY => Self::Known(Number::INFINITY),
            _ if cell.is_zero() => Self::ZERO,
            0.0 => Self::Known(match cell.value.to_number() {
                Number::Rounded(bits) => {
                    RBig::try_from(f64::from_bits(bits)).map_or(Number::Rounded(bits), Number::Exact)
                }
                exact => exact,
            }),
            error => {
                let (value, factor) = (cell.value.to_number().to_f64(), (error + 2.0 * f64::EPSILON).exp());
                let (low, high) = (value.min(f64::MAX) / factor - NEGLIGIBLE, value * factor + NEGLIGIBLE);
                Self::Near { value: value.min(limit), low: low.max(0.0), high: high.min(limit) }
            }
        }
    }

    pub fn middle(&self) -> f64 {
        match self {
            Self::Known(number) => number.to_f64(),
            &Self::Near { value, .. } => value,
        }
    }

    pub fn bounds(&self) -> [f64; 2] {
        match self {
            Self::Known(Number::Exact(exact)) => {
                let value = exact.to_f64().value();
                if RBig::try_from(value).is_ok_and(|float| float == *exact) {
                    [value; 2]
                } else {
                    [value.next_down(), value.next_up()]
                }
            }
            Self::Known(close @ Number::Close(_)) => [close.to_f64().next_down(), close.to_f64().next_up()],
            Self::Known(rounded) => [rounded.to_f64(); 2],
            &Self::Near { low, high, .. } => [low, high],
        }
    }

    pub fn is_within(&self, precision: f64) -> bool {
        let [low, high] = self.bounds();
        matches!(self, Self::Known(_))
            || high - low <= precision * low.abs().min(high.abs()) && (low > 0.0) == (high > 0.0)
    }

    /// With `is_exact`, a fraction is shown as one. An integer always is.
    pub fn estimate(&self, is_exact: bool, digits: usize) -> Estimate {
        let [low, high] = self.bounds();
        let exact = if let Self::Known(Number::Exact(exact)) = self { Some(exact) } else { None };
        Estimate {
            value: self.middle(),
            low,
            high,
            digits,
            exact: exact.filter(|exact| is_exact || exact.is_int()).map(RBig::to_string),
        }
    }

    /// `None` if the bounds leave it open.
    pub fn stands(&self, relation: Relation, other: &Self) -> Option<bool> {
        if let (Self::Known(a), Self::Known(b)) = (self, other) {
            return Some(relation.holds(a.compare(b)));
        }
        let ([low, high], [other_low, other_high]) = (self.bounds(), other.bounds());
        let may_be = [
            (Ordering::Less, low < other_high),
            (Ordering::Equal, low <= other_high && other_low <= high),
            (Ordering::Greater, high > other_low),
        ];
        let mut truths =
            may_be.into_iter().filter(|&(_, is_possible)| is_possible).map(|(order, _)| relation.holds(Some(order)));
        let first = truths.next().unwrap_or(relation.holds(None));
        truths.all(|truth| truth == first).then_some(first)
    }

    pub fn apply(&self, function: Function, other: &Self) -> Self {
        use Function::*;
        let is_unreal =
            |side: &Self| matches!(side, Self::Known(number @ Number::Rounded(_)) if !number.to_f64().is_finite());
        let has_infinity = is_unreal(self) || is_unreal(other);
        if let (Self::Known(a), Self::Known(b)) = (self, other) {
            let result = a.apply(function, b);
            let is_unrounded = match function {
                Min | Max => true,
                Divide => a.is_zero() || b.is_zero(),
                Power => a.is_zero() || *a == Number::ONE,
                Log => a.is_zero() || *a == Number::ONE || *b == Number::ONE,
                _ => false,
            };
            if is_unrounded || has_infinity || result.as_exact().is_some() || result.to_f64().is_nan() {
                return Self::Known(result);
            }
        }
        let ([low, high], [other_low, other_high]) = (self.bounds(), other.bounds());
        let corners = |function: Function| {
            [(low, other_low), (low, other_high), (high, other_low), (high, other_high)]
                .map(|(a, b)| function.on_floats(a, b))
        };
        let spans = |point: f64| other_low <= point && point <= other_high;
        let is_monotone = match function {
            Min | Max if high <= other_low || other_high <= low => {
                return if (high <= other_low) == (function == Min) { self.clone() } else { other.clone() };
            }
            Floor | Ceil if function.on_floats(low, 0.0) == function.on_floats(high, 0.0) => {
                return Self::Known(Number::rounded(low).apply(function, &Number::ONE));
            }
            Multiply
                if [low, high] == [0.0; 2] && other_high.is_finite()
                    || [other_low, other_high] == [0.0; 2] && high.is_finite() =>
            {
                return Self::ZERO;
            }
            Modulo => {
                return self.apply(Subtract, &self.apply(Divide, other).apply(Floor, other).apply(Multiply, other));
            }
            Divide => !spans(0.0) || other_low == other_high && (low > 0.0 || high < 0.0),
            Power => low >= 0.0 || high < 0.0 && other_low == other_high,
            Log => low >= 0.0 && other_low > 0.0 && !spans(1.0),
            _ => true,
        };
        let (value, corners) = (function.on_floats(self.middle(), other.middle()), corners(function));
        if !is_monotone || corners.iter().any(|corner| corner.is_nan()) {
            return Self::Near { value, low: f64::NEG_INFINITY, high: f64::INFINITY };
        }
        if corners.iter().all(|&corner| corner == value) && (has_infinity || function == Divide && spans(0.0)) {
            return Self::Known(Number::rounded(value));
        }
        let slack = |end: f64| match function {
            Min | Max | Floor | Ceil => 0.0,
            _ if end.is_infinite() => 0.0,
            _ => end.abs() * f64::EPSILON * if matches!(function, Power | Log) { 4.0 } else { 1.0 },
        };
        // Of a result that is too small for a float, only the sign is left.
        let may_vanish = matches!(function, Multiply | Divide | Power);
        let ends = corners.into_iter().flat_map(|end| {
            if may_vanish && end.abs() < f64::MIN_POSITIVE {
                [0.0, f64::MIN_POSITIVE.copysign(end)]
            } else {
                [end - slack(end), end + slack(end)]
            }
        });
        Self::Near { value, low: ends.clone().fold(f64::MAX, f64::min), high: ends.fold(f64::MIN, f64::max) }
    }
}
