//! The pure functions of expressions. They follow Python, since templates do.

mod literals;
mod numbers;
mod sequences;
mod strings;
mod types;

pub use types::{Operand, Types};

use crate::Value;

/// A longer text or list is unknown, so that no input can make values grow without bound.
const MAX_LENGTH: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Equal,
    Less,
    LessOrEqual,
    In,
    /// Whether a value parses as a number strictly between two others, each of which may be `None`.
    Within,
    /// [`Self::Within`], but an error for what is neither a number nor `None`, `unavailable` or `unknown`.
    NumericState,
    StartsWith,
    EndsWith,
    /// Whether a regular expression is found in a text.
    Search,
    IsNumber,
    IsText,
    /// Whether the value has one of these types.
    HasType(Types),
    /// Whether it is `true`, `on`, `yes`, `enable`, `1` or a number other than 0.
    Affirms,
    /// True for any arguments. Like every function, it propagates an error among them.
    Succeeds,
    /// Home Assistant's `bool`, with an optional default.
    Bool,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    BitwiseAnd,
    BitwiseOr,
    Abs,
    /// To a number of decimal digits. With 0 digits the result is an integer.
    Round,
    /// With an optional default.
    Float,
    /// With an optional default.
    Int,
    /// The result of a template that outputs the value: the Python literal that its text is, or else the text.
    Native,
    /// The milliseconds of a number of seconds, of `HH:MM:SS`, or of a mapping from units to counts.
    Duration,
    /// The milliseconds since midnight of `HH:MM` or `HH:MM:SS`, or `None` for any other value.
    TimeOfDay,
    Concat,
    Lower,
    Upper,
    Title,
    Capitalize,
    /// Each of these three has an optional text of the characters to remove.
    Trim,
    TrimStart,
    TrimEnd,
    Replace,
    /// The arguments are the text, the pattern and the replacement.
    ReplaceMatches,
    /// The matches of a pattern with at most one group.
    FindMatches,
    Split,
    Join,
    FromJson,
    ToJson,
    List,
    /// The arguments are alternately keys and values.
    Map,
    /// A mapping from each item of a list to `None`.
    MapFromKeys,
    /// The list of the items that iterating over the value yields.
    Iterate,
    Item,
    /// From one index up to another, either of which may be `None`.
    Slice,
    Length,
    Min,
    Max,
    Sum,
}

pub(crate) fn is_malformed_number(value: &Value) -> bool {
    let is_absent = matches!(value, Value::None | Value::Missing) || value.is("unavailable") || value.is("unknown");
    !is_absent && value.to_number().is_none()
}

impl Function {
    pub fn compares(self) -> bool {
        use Function::*;
        matches!(self, Equal | Less | LessOrEqual | In | Within | NumericState | StartsWith | EndsWith | Search)
    }

    pub fn is_test(self) -> bool {
        self.compares()
            || matches!(self, Self::IsNumber | Self::IsText | Self::HasType(_) | Self::Affirms | Self::Succeeds)
    }

    pub fn apply(self, arguments: &[Value]) -> Value {
        if arguments.iter().any(|argument| matches!(argument, Value::Abstract(_))) {
            return crate::abstract_value::apply(self, arguments);
        }
        if let Some(odd) = arguments.iter().filter(|argument| !argument.is_definite()).min() {
            return odd.clone();
        }
        match self.of_definite(arguments) {
            Some(Value::Text(text)) if text.len() > MAX_LENGTH => Value::Unknown,
            Some(Value::List(items)) if items.len() > MAX_LENGTH => Value::Unknown,
            result => result.unwrap_or(Value::Error),
        }
    }

    /// Returns `None` where Python raises an exception.
    fn of_definite(self, arguments: &[Value]) -> Option<Value> {
        use Function::*;
        Some(match (self, arguments) {
            (Equal, [a, b]) => Value::Bool(a.equals(b)),
            (Less, [a, b]) => Value::Bool(sequences::compare_values(a, b)?.is_lt()),
            (LessOrEqual, [a, b]) => Value::Bool(sequences::compare_values(a, b)?.is_le()),
            (NumericState, [value, ..]) if is_malformed_number(value) => return None,
            (Within | NumericState, [value, above, below]) => Value::Bool(value.to_number().is_some_and(|number| {
                (*above == Value::None || above.to_number().is_some_and(|above| number > above))
                    && (*below == Value::None || below.to_number().is_some_and(|below| number < below))
            })),
            (IsText, [a]) => Value::Bool(a.as_text().is_some()),
            (HasType(types), [a]) => Value::Bool(types.contains(Types::of_value(a))),
            (Affirms, [a]) => Value::Bool(literals::parse_boolean(a) == Some(true)),
            (Succeeds, _) => Value::Bool(true),
            (Bool, [a, default @ ..]) => literals::parse_boolean(a).map(Value::Bool).or(default.first().cloned())?,
            (Native, [a]) => literals::parse_result(a),
            (Duration, [a]) => Value::Int(literals::parse_duration(a)?),
            (TimeOfDay, [a]) => a.as_text().and_then(literals::parse_time_of_day).map_or(Value::None, Value::Int),
            (FromJson, [a]) => literals::parse_json(a.as_text()?)?,
            (ToJson, [a]) => literals::format_json(a)?,
            (Add, [Value::Text(a), Value::Text(b)]) => Value::text(&format!("{a}{b}")),
            (Add, [Value::List(a), Value::List(b)]) => Value::List(a.iter().chain(b.iter()).cloned().collect()),
            (Remainder, [Value::Text(_), _]) => Value::Unknown,
            (Multiply, [sequence @ (Value::Text(_) | Value::List(_)), count])
            | (Multiply, [count, sequence @ (Value::Text(_) | Value::List(_))]) => {
                sequences::repeat_items(sequence, count.as_integer()?)
            }
            (Add | Subtract | Multiply | Divide | FloorDivide | Remainder | Power | BitwiseAnd | BitwiseOr, [a, b]) => {
                numbers::apply_operator(self, a, b)?
            }
            (IsNumber | Abs | Round | Float | Int | Sum, _) => numbers::apply_function(self, arguments)?,
            (In | List | Map | MapFromKeys | Iterate | Item | Slice | Length | Min | Max, _) => {
                sequences::apply_function(self, arguments)?
            }
            _ => strings::apply_function(self, arguments)?,
        })
    }
}
