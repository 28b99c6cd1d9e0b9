//! Sets of values, and the functions of expressions on them.
//!
//! A result contains every value that the function can give for any members of its arguments. Where no rule below
//! applies, the result is [`Value::Unknown`], so a proof is sound however coarsely an entity's values are partitioned.

use std::fmt;
use std::sync::Arc;

use crate::{Function, Types, Value};

/// The floats from one bound to another, both included. An open bound is the next float inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Interval([u64; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Form {
    Number(Interval),
    /// Text that spells a number in the interval.
    NumericText(Interval),
    /// Text that spells no number.
    NonNumericText,
    /// Any value that neither is nor spells a number.
    NonNumeric,
    Text,
    Any,
}

/// Every value of a form, except those in `excluded`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AbstractValue {
    pub form: Form,
    pub excluded: Arc<[Value]>,
}

impl Interval {
    pub fn new(low: f64, high: f64) -> Self {
        Self([low, high].map(|bound| (bound + 0.0).to_bits()))
    }

    pub fn low(self) -> f64 {
        f64::from_bits(self.0[0])
    }

    pub fn high(self) -> f64 {
        f64::from_bits(self.0[1])
    }

    pub fn intersects(self, other: Self) -> bool {
        self.low() <= other.high() && other.low() <= self.high()
    }

    fn is_point(self) -> bool {
        self.0[0] == self.0[1]
    }

    /// The range of a function that is monotonic in each argument.
    pub(crate) fn combine(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let corners = [self.low(), self.high()].map(|a| [other.low(), other.high()].map(|b| function(a, b)));
        let corners = corners.as_flattened().iter().copied();
        Self::new(corners.clone().fold(f64::INFINITY, f64::min), corners.fold(f64::NEG_INFINITY, f64::max))
    }

    fn map(self, increasing_function: impl Fn(f64) -> f64) -> Self {
        Self::new(increasing_function(self.low()), increasing_function(self.high()))
    }

    /// Whether every member is less than every member of `other`, or none is. `None` if that depends on the members.
    pub(crate) fn compare(self, other: Self, is_strict: bool) -> Option<bool> {
        let is_less = |a: f64, b: f64| if is_strict { a < b } else { a <= b };
        let is_always = is_less(self.high(), other.low());
        (is_always || !is_less(self.low(), other.high())).then_some(is_always)
    }
}

impl From<f64> for Interval {
    fn from(number: f64) -> Self {
        Self::new(number, number)
    }
}

impl From<Interval> for Value {
    fn from(interval: Interval) -> Self {
        let is_finite = interval.low().is_finite() && interval.high().is_finite();
        if is_finite { Self::from_form(Form::Number(interval), [].into()) } else { Self::Unknown }
    }
}

impl Value {
    pub(crate) fn from_form(form: Form, excluded: Arc<[Value]>) -> Self {
        Self::Abstract(Arc::new(AbstractValue { form, excluded }))
    }

    fn form(&self) -> Option<Form> {
        if let Self::Abstract(set) = self { Some(set.form) } else { None }
    }

    /// The numbers that it can be, if it is certainly a number.
    pub fn as_interval(&self) -> Option<Interval> {
        match self.form() {
            Some(Form::Number(interval)) => Some(interval),
            _ => self.as_number().map(Interval::from),
        }
    }

    /// The numbers that it can be or spell, if it certainly is or spells a number.
    pub fn to_interval(&self) -> Option<Interval> {
        match self.form() {
            Some(Form::Number(interval) | Form::NumericText(interval)) => Some(interval),
            _ => self.to_number().map(Interval::from),
        }
    }

    /// Whether it is or spells a number. `None` if that depends on the member.
    fn is_numeric(&self) -> Option<bool> {
        match self.form() {
            _ if *self == Self::Unknown => None,
            Some(Form::Text | Form::Any) => None,
            _ => Some(self.to_interval().is_some()),
        }
    }

    fn is_text(&self) -> Option<bool> {
        match self.form() {
            None => self.is_definite().then(|| self.as_text().is_some()),
            Some(Form::Number(_)) => Some(false),
            Some(Form::NumericText(_) | Form::NonNumericText | Form::Text) => Some(true),
            Some(Form::NonNumeric | Form::Any) => None,
        }
    }

    /// Whether two values or sets are equal. `None` if that depends on the members, or if one is unknown.
    pub fn compare_equal(&self, other: &Self) -> Option<bool> {
        if self.is_definite() && other.is_definite() {
            return Some(self.equals(other));
        }
        let differs = |a: Option<bool>, b: Option<bool>| a.zip(b).is_some_and(|(a, b)| a != b);
        let excludes = |set: &Self, value: &Self| matches!(set, Self::Abstract(set) if value.is_definite() && set.excluded.iter().any(|one| one.equals(value)));
        // The text `True` spells no number, and is rendered as a Boolean.
        let has_boolean = [self, other].iter().any(|value| matches!(value, Self::Bool(_)));
        let intervals = self.to_interval().zip(other.to_interval());
        if differs(self.is_text(), other.is_text())
            || !has_boolean && differs(self.is_numeric(), other.is_numeric())
            || intervals.is_some_and(|(a, b)| !a.intersects(b))
            || excludes(self, other)
            || excludes(other, self)
        {
            return Some(false);
        }
        self.as_interval().zip(other.as_interval()).is_some_and(|(a, b)| a == b && a.is_point()).then_some(true)
    }

    /// Whether an entity that is given one of the two may then hold the other, perhaps as text.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        match self.to_interval().zip(other.to_interval()) {
            Some((a, b)) => a.intersects(b),
            None => self.compare_equal(other) != Some(false),
        }
    }

    /// The value as an operand of `not`, `and`, `or` or `if`. A set is unknown there, as the result may be the operand.
    pub(crate) fn into_truth_operand(self) -> Self {
        if matches!(self, Self::Abstract(_)) { Self::Unknown } else { self }
    }
}

/// Three-valued conjunction.
pub(crate) fn conjoin(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for truth in truths {
        match truth {
            Some(false) => return truth,
            None => result = None,
            Some(true) => {}
        }
    }
    result
}

/// Applies a function to arguments of which at least one is a set.
pub(crate) fn apply(function: Function, arguments: &[Value]) -> Value {
    match arguments.contains(&Value::Error) {
        true => Value::Error,
        false => apply_to_sets(function, arguments).unwrap_or(Value::Unknown),
    }
}

fn apply_to_sets(function: Function, arguments: &[Value]) -> Option<Value> {
    use Function::*;
    Some(match (function, arguments) {
        (Equal, [a, b]) => Value::Bool(a.compare_equal(b)?),
        (In, [a, Value::List(items)]) => {
            Value::Bool(!conjoin(items.iter().map(|item| a.compare_equal(item).map(|is_equal| !is_equal)))?)
        }
        (Less | LessOrEqual, [a, b]) => Value::Bool(a.as_interval()?.compare(b.as_interval()?, function == Less)?),
        (NumericState, [value, ..]) if value.is_definite() && crate::function::is_malformed_number(value) => {
            Value::Error
        }
        // A set of texts that are no numbers counts as an outage, which a proof lists as an assumption.
        (Within | NumericState, [value, above, below]) => {
            let is_less = |limit: &Value, a: &Value, b: &Value| match limit.is_numeric()? {
                false => limit.compare_equal(&Value::None),
                true => a.to_interval()?.compare(b.to_interval()?, true),
            };
            Value::Bool(conjoin([value.is_numeric(), is_less(above, above, value), is_less(below, value, below)])?)
        }
        (Succeeds, _) if !arguments.contains(&Value::Unknown) => Value::Bool(true),
        (HasType(types), [a]) => {
            let possible_types = match a.form()? {
                Form::Number(_) => Types::NUMBER,
                Form::NumericText(_) | Form::NonNumericText | Form::Text => Types::TEXT,
                Form::NonNumeric => Types::ANY.without(Types::NUMBER),
                Form::Any => Types::ANY,
            };
            (types.contains(possible_types) || !types.intersects(possible_types)).then_some(())?;
            Value::Bool(types.contains(possible_types))
        }
        (IsNumber, [a]) => Value::Bool(a.is_numeric()?),
        (IsText, [a]) => Value::Bool(a.is_text()?),
        (Affirms, [a]) => Value::Bool(!a.as_interval().map(Value::from)?.compare_equal(&Value::Int(0))?),
        (Float | Int, [a, default @ ..]) if default.len() <= 1 => match a.is_numeric()? {
            true if function == Int => a.to_interval()?.map(f64::trunc).into(),
            true => a.to_interval()?.into(),
            false => default.first().cloned().unwrap_or(Value::Error),
        },
        (Round, [a, Value::Int(0)]) => a.to_interval()?.map(f64::round_ties_even).into(),
        (Round, [a, digits @ Value::Int(1..=6)]) => {
            let round = |number| Round.apply(&[Value::float(number), digits.clone()]).as_number().unwrap_or(number);
            a.to_interval()?.map(round).into()
        }
        (Abs, [a]) => {
            let (low, high) = (a.as_interval()?.low(), a.as_interval()?.high());
            Interval::new(low.max(-high).max(0.0), high.max(-low)).into()
        }
        (Add | Subtract | Multiply | Divide, [a, b]) => {
            let (a, b) = (a.as_interval()?, b.as_interval()?);
            match function {
                Add => a.combine(b, |a, b| a + b),
                Subtract => a.combine(b, |a, b| a - b),
                Multiply => a.combine(b, |a, b| a * b),
                _ if b.intersects(0.0.into()) => return None,
                _ => a.combine(b, |a, b| a / b),
            }
            .into()
        }
        (Duration, [a]) => a.to_interval()?.map(|seconds| crate::time::from_seconds(seconds) as f64).into(),
        (Native, [Value::Abstract(set)]) => {
            // Rendered text can become a value of any type, but text only where it was that text.
            let excluded = set.excluded.iter().filter(|value| value.as_text().is_some()).cloned().collect();
            match set.form {
                Form::Number(interval) | Form::NumericText(interval) => interval.into(),
                Form::NonNumericText | Form::NonNumeric => Value::from_form(Form::NonNumeric, excluded),
                Form::Text | Form::Any => Value::from_form(Form::Any, excluded),
            }
        }
        _ => return None,
    })
}

impl fmt::Display for AbstractValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form {
            Form::Number(interval) | Form::NumericText(interval) => {
                write!(out, "a number from {:?} to {:?}", interval.low(), interval.high())
            }
            _ => out.write_str("another value"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A set and one of its members.
    fn generate_member(random: &mut fastrand::Rng) -> (Value, Value) {
        let low = f64::from(random.i32(-12..12)) / 4.0;
        let interval = Interval::new(low, low + f64::from(random.u8(0..8)) / 4.0);
        let number = Value::number(*random.choice(&[low, interval.high(), low.midpoint(interval.high())]).unwrap());
        let spelled = Value::text(&number.to_string());
        let (form, member) = match random.u8(0..8) {
            0 | 1 => (Form::Number(interval), number),
            2 => (Form::NumericText(interval), spelled),
            3 => (Form::NonNumericText, Value::text("idle")),
            4 => (Form::NonNumeric, random.choice([Value::None, Value::text("idle")]).unwrap()),
            5 => (Form::Text, random.choice([spelled, Value::text("idle")]).unwrap()),
            6 => (Form::Any, random.choice([number, spelled, Value::None]).unwrap()),
            _ => return random.choice([number, spelled, Value::text("on")]).map(|one| (one.clone(), one)).unwrap(),
        };
        (Value::from_form(form, [Value::text("on")].into()), member)
    }

    #[test]
    fn a_result_contains_the_result_for_every_member() {
        use Function::*;
        let unary = [IsNumber, IsText, Affirms, Float, Int, Abs, Native].map(|function| (function, 1));
        let binary = [Equal, Less, LessOrEqual, Float, Int, Round, Add, Subtract, Multiply, Divide]
            .map(|function| (function, 2));
        let (mut random, mut decided_count) = (fastrand::Rng::with_seed(1), 0);
        for (function, arity) in [&unary[..], &binary, &[(Within, 3)]].concat().repeat(2000) {
            let (sets, members): (Vec<_>, Vec<_>) = (0..arity).map(|_| generate_member(&mut random)).unzip();
            let (result, expected) = (function.apply(&sets), function.apply(&members));
            decided_count += usize::from(result != Value::Unknown);
            let is_contained = match &result {
                Value::Unknown => true,
                Value::Abstract(_) => expected != Value::Error && result.compare_equal(&expected) != Some(false),
                _ => result.equals(&expected),
            };
            assert!(is_contained, "{function:?}{sets:?} gives {result:?}, but {members:?} gives {expected:?}");
        }
        assert!(decided_count > 10_000);
    }
}
