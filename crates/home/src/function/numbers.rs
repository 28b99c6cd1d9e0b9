//! Python's arithmetic and numeric conversions. `None` stands for an exception. A result that does not fit an `i64` or
//! a finite `f64` is unknown.

use super::Function::{self, *};
use super::sequences::list_items;
use crate::Value;
use crate::value::parse_float;

/// Every integer of a smaller magnitude is exact as an `f64`.
const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

pub fn apply_operator(operator: Function, a: &Value, b: &Value) -> Option<Value> {
    match (operator, a, b) {
        (BitwiseAnd, Value::Bool(a), Value::Bool(b)) => return Some(Value::Bool(a & b)),
        (BitwiseOr, Value::Bool(a), Value::Bool(b)) => return Some(Value::Bool(a | b)),
        (BitwiseOr, Value::Map(_), Value::Map(_)) => return Some(Value::Unknown),
        _ => {}
    }
    let (x, y) = (a.as_number()?, b.as_number()?);
    if y == 0.0 && matches!(operator, Divide | FloorDivide | Remainder) || operator == Power && x == 0.0 && y < 0.0 {
        return None;
    }
    if let Some((a, b)) = a.as_integer().zip(b.as_integer()) {
        let floor_quotient = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
        let result = match operator {
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            FloorDivide => floor_quotient(),
            Remainder => floor_quotient().and_then(|quotient| a.checked_sub(quotient.checked_mul(b)?)),
            BitwiseAnd => Some(a & b),
            BitwiseOr => Some(a | b),
            Power if b >= 0 => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)),
            _ if x.abs().max(y.abs()) >= MAX_EXACT_INTEGER => None,
            _ => return apply_float_operator(operator, x, y),
        };
        return Some(result.map_or(Value::Unknown, Value::Int));
    }
    apply_float_operator(operator, x, y)
}

fn apply_float_operator(operator: Function, x: f64, y: f64) -> Option<Value> {
    let has_opposite_sign = || x % y != 0.0 && (x % y < 0.0) != (y < 0.0);
    Some(Value::float(match operator {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        Power => x.powf(y),
        Remainder if has_opposite_sign() => x % y + y,
        Remainder => (x % y).copysign(y),
        FloorDivide => match ((x - x % y) / y - f64::from(has_opposite_sign())).round() {
            0.0 => 0f64.copysign(x / y),
            quotient => quotient,
        },
        _ => return None,
    }))
}

fn truncate_to_integer(number: f64) -> Value {
    if number.abs() < MAX_EXACT_INTEGER { Value::Int(number as i64) } else { Value::Unknown }
}

/// Python's `float`, which also accepts `nan` and `inf`.
fn convert_to_float(value: &Value) -> Option<f64> {
    value.as_number().or_else(|| parse_float(value.as_text()?))
}

pub fn apply_function(function: Function, arguments: &[Value]) -> Option<Value> {
    Some(match (function, arguments) {
        (Sum, [items]) => sum_items(&list_items(items)?)?,
        // A default does not catch the error of an undefined value.
        (_, [Value::Missing, ..]) => return None,
        // Python also parses the digits of other scripts.
        (_, [Value::Text(text), ..]) if text.chars().any(|digit| digit.is_numeric() && !digit.is_ascii()) => {
            Value::Unknown
        }
        (IsNumber, [a]) => Value::Bool(a.to_number().is_some()),
        (Abs, [a]) if let Some(integer) = a.as_integer() => integer.checked_abs().map_or(Value::Unknown, Value::Int),
        (Abs, [a]) => Value::float(a.as_number()?.abs()),
        (Round, [a, digits]) => match (convert_to_float(a)?, digits.as_integer()?) {
            (number, 0) => truncate_to_integer(number.round_ties_even()),
            // Like Python, the formatter rounds the exact binary value.
            (number, digits @ 1..=30) => Value::float(format!("{number:.*}", digits as usize).parse().ok()?),
            _ => Value::Unknown,
        },
        (Float, [a, default @ ..]) => convert_to_float(a).map(Value::float).or_else(|| default.first().cloned())?,
        (Int, [a, ..]) if let Some(integer) = a.as_integer() => Value::Int(integer),
        (Int, [a, default @ ..]) => a.to_number().map(truncate_to_integer).or_else(|| default.first().cloned())?,
        _ => Value::Unknown,
    })
}

/// Python's `sum`, which adds floats by Neumaier's compensated summation.
fn sum_items(items: &[Value]) -> Option<Value> {
    let (mut sum, mut compensation) = (Value::Int(0), 0.0);
    for item in items {
        let next = apply_operator(Add, &sum, item)?;
        let Some(total) = next.as_number() else { return Some(Value::Unknown) };
        let (a, b) = (sum.as_number()?, item.as_number()?);
        if matches!(sum, Value::Float(_)) {
            compensation += if a.abs() >= b.abs() { (a - total) + b } else { (b - total) + a };
        }
        sum = next;
    }
    if compensation == 0.0 { Some(sum) } else { Some(Value::float(sum.as_number()? + compensation)) }
}
