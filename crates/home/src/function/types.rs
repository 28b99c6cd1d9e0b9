//! Static types of values, and what they imply about a function's result and about whether it can fail.

use std::ops::{BitAnd, BitOr};

use super::Function;
use super::strings::{compile_pattern, translate_replacement};
use crate::Value;

/// A set of Python types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Types(u16);

/// The public attributes and methods of Python's types.
const ATTRIBUTES: [(Types, &str); 4] = [
    (Types::MAP, "clear copy fromkeys get items keys pop popitem setdefault update values"),
    (Types::LIST, "copy count index"),
    (
        Types::NUMBER,
        "as_integer_ratio bit_count bit_length conjugate denominator from_bytes from_number fromhex hex imag is_integer \
         numerator real to_bytes",
    ),
    (
        Types::TEXT,
        "capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha \
         isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower \
         lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split \
         splitlines startswith strip swapcase title translate upper zfill",
    ),
];

impl Types {
    pub const EMPTY: Self = Self(0);
    pub const UNDEFINED: Self = Self(1);
    pub const NONE: Self = Self(1 << 1);
    pub const BOOL: Self = Self(1 << 2);
    pub const INT: Self = Self(1 << 3);
    pub const FLOAT: Self = Self(1 << 4);
    pub const TEXT: Self = Self(1 << 5);
    pub const LIST: Self = Self(1 << 6);
    pub const MAP: Self = Self(1 << 7);
    /// With a time zone.
    pub const DATETIME: Self = Self(1 << 8);
    pub const TIMEDELTA: Self = Self(1 << 9);
    /// An iterator that has no length.
    pub const GENERATOR: Self = Self(1 << 10);
    /// The state object of an entity.
    pub const STATE: Self = Self(1 << 11);
    pub const OTHER: Self = Self(1 << 12);
    pub const INTEGER: Self = Self::BOOL.union(Self::INT);
    pub const NUMBER: Self = Self::INTEGER.union(Self::FLOAT);
    pub const SIZED: Self = Self::UNDEFINED.union(Self::TEXT).union(Self::LIST).union(Self::MAP);
    pub const ITERABLE: Self = Self::SIZED.union(Self::GENERATOR);
    pub const JSON: Self = Self::NONE.union(Self::NUMBER).union(Self::TEXT).union(Self::LIST).union(Self::MAP);
    pub const ANY: Self = Self((1 << 13) - 1);
    pub const DEFINED: Self = Self::ANY.without(Self::UNDEFINED);

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        other.without(self) == Self::EMPTY
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::EMPTY
    }

    pub fn of_value(value: &Value) -> Self {
        match value {
            Value::Missing => Self::UNDEFINED,
            Value::None => Self::NONE,
            Value::Bool(_) => Self::BOOL,
            Value::Int(_) => Self::INT,
            Value::Float(_) => Self::FLOAT,
            Value::Text(_) => Self::TEXT,
            Value::List(_) => Self::LIST,
            Value::Map(_) => Self::MAP,
            Value::Error => Self::EMPTY,
            _ => Self::ANY,
        }
    }

    /// Whether one of the built-in types has a Python attribute or method called `name`.
    pub fn has_attribute(self, name: &str) -> bool {
        ATTRIBUTES.iter().any(|(types, names)| self.intersects(*types) && names.split(' ').any(|own| own == name))
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// What is statically known of an argument.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub types: Types,
    pub constant: Option<&'a Value>,
}

impl Function {
    /// The types of the result, if there is one. `get_operand_types` returns `EMPTY` for an index past the last operand.
    pub fn infer_result_types(self, get_operand_types: impl Fn(usize) -> Types) -> Types {
        use Function::*;
        match self {
            _ if self.is_test() => Types::BOOL,
            Bool => Types::BOOL | get_operand_types(1),
            Float => Types::FLOAT | get_operand_types(1),
            Int => Types::INT | get_operand_types(1),
            Abs | Round | Sum => Types::INT | Types::FLOAT,
            Length | Duration => Types::INT,
            TimeOfDay => Types::INT | Types::NONE,
            Concat | Lower | Upper | Title | Capitalize | Trim | TrimStart | TrimEnd | Replace | ReplaceMatches
            | Join | ToJson => Types::TEXT,
            FindMatches | Split | List | Iterate => Types::LIST,
            Map | MapFromKeys => Types::MAP,
            FromJson => Types::JSON,
            Slice => get_operand_types(0),
            Native => match get_operand_types(0) {
                types if (Types::NUMBER | Types::NONE).contains(types) && !types.intersects(Types::FLOAT) => types,
                types if Types::NUMBER.contains(types) => types | Types::TEXT,
                _ => Types::JSON | Types::OTHER,
            },
            Add | Subtract | Multiply | Divide | FloorDivide | Remainder | Power | BitwiseAnd | BitwiseOr => {
                let (a, b) = (get_operand_types(0), get_operand_types(1));
                let is_integer = self != Divide && self != Power && Types::INTEGER.contains(a | b);
                let numbers = if is_integer { Types::INTEGER } else { Types::NUMBER };
                let sequences = Types::TEXT | Types::LIST;
                let objects = (a | b).without(Types::JSON | Types::UNDEFINED);
                match self {
                    Add if Types::TEXT.contains(a) || Types::TEXT.contains(b) => Types::TEXT,
                    Add if Types::LIST.contains(a) || Types::LIST.contains(b) => Types::LIST,
                    Add | Subtract if Types::NUMBER.contains(a) || Types::NUMBER.contains(b) => numbers,
                    _ if objects != Types::EMPTY => Types::DEFINED,
                    Subtract | Divide | FloorDivide | Power => numbers,
                    _ => numbers | ((a | b) & (sequences | Types::MAP)),
                }
            }
            _ => Types::ANY,
        }
    }

    /// Whether the function can raise an exception although no operand does. Overflow to infinity is not considered.
    pub fn can_fail(self, operands: &[Operand]) -> bool {
        use Function::*;
        let is = |index: usize, types: Types| operands.get(index).is_none_or(|operand| types.contains(operand.types));
        let are_all = |types: Types| (0..operands.len()).all(|index| is(index, types));
        let get_constant = |index: usize| operands.get(index)?.constant;
        let compile_operand = || compile_pattern(get_constant(1)?.as_text()?);
        let is_total = match self {
            Equal | Within | IsText | HasType(_) | Affirms | Succeeds | Native | TimeOfDay | Concat | Lower | Upper
            | Title | Capitalize | Replace | List => true,
            NumericState => is(0, Types::NUMBER | Types::NONE),
            Less | LessOrEqual => are_all(Types::NUMBER) || are_all(Types::TEXT),
            In => {
                let is_hashable = is(0, Types::NUMBER | Types::TEXT | Types::NONE | Types::UNDEFINED);
                is(1, Types::LIST | Types::UNDEFINED | Types::GENERATOR)
                    || is(0, Types::TEXT) && is(1, Types::ITERABLE)
                    || is_hashable && is(1, Types::MAP)
            }
            StartsWith | EndsWith => are_all(Types::TEXT),
            Search | FindMatches => compile_operand().is_some(),
            ReplaceMatches => {
                compile_operand().and_then(|regex| translate_replacement(get_constant(2)?.as_text()?, &regex)).is_some()
            }
            IsNumber | Item => is(0, Types::DEFINED),
            Bool => operands.len() > 1 || is(0, Types::NUMBER),
            Float | Int => is(0, if operands.len() > 1 { Types::DEFINED } else { Types::NUMBER }),
            Add => are_all(Types::NUMBER) || are_all(Types::TEXT) || are_all(Types::LIST),
            Subtract | Multiply | Abs | Duration => are_all(Types::NUMBER),
            Divide | FloorDivide | Remainder => are_all(Types::NUMBER) && get_constant(1).is_some_and(Value::is_true),
            Power => is(0, Types::NUMBER) && matches!(get_constant(1), Some(Value::Int(0..=8))),
            BitwiseAnd | BitwiseOr => are_all(Types::INTEGER),
            Round => is(0, Types::NUMBER) && is(1, Types::INTEGER),
            Trim | TrimStart | TrimEnd => is(1, Types::TEXT | Types::NONE),
            Split => {
                let has_valid_separator = is(1, Types::NONE) || get_constant(1).is_some_and(Value::is_true);
                is(0, Types::TEXT) && is(1, Types::TEXT | Types::NONE) && has_valid_separator && is(2, Types::INTEGER)
            }
            Join | Iterate => is(0, Types::ITERABLE),
            Length => is(0, Types::SIZED),
            Slice => is(0, Types::TEXT | Types::LIST) && [1, 2].iter().all(|&at| is(at, Types::INTEGER | Types::NONE)),
            Map => (0..operands.len()).step_by(2).all(|index| is(index, Types::TEXT | Types::NUMBER)),
            ToJson => is(0, Types::NUMBER | Types::TEXT | Types::NONE),
            FromJson | MapFromKeys | Min | Max | Sum => false,
        };
        !is_total
    }
}
