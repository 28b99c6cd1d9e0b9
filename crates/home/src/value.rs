//! What an entity, a variable or a template can hold.

use std::fmt;
use std::sync::Arc;

use crate::abstract_value::AbstractValue;

pub type Text = Arc<str>;

/// Floats are kept as their bits, so that states can be hashed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// An undefined variable, or a field that an event does not have.
    #[default]
    Missing,
    None,
    Bool(bool),
    Int(i64),
    Float(u64),
    Text(Text),
    List(Arc<[Value]>),
    Map(Arc<[(Value, Value)]>),
    /// The evaluation failed, as it would in the real home.
    Error,
    /// It has a value in the real home, but not one that is modelled.
    Unknown,
    /// In a proof, some member of a set of values.
    Abstract(Arc<AbstractValue>),
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn float(number: f64) -> Self {
        if number.is_finite() { Self::Float(number.to_bits()) } else { Self::Unknown }
    }

    /// An integer if the number is whole.
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < 1e15 { Self::Int(number as i64) } else { Self::float(number) }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.as_text() == Some(text)
    }

    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Bool(truth) => Some(f64::from(truth)),
            Self::Int(number) => Some(number as f64),
            Self::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Bool(truth) => Some(truth.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    /// The finite number that it is, or that its text parses as.
    pub fn to_number(&self) -> Option<f64> {
        self.as_number().or_else(|| parse_float(self.as_text()?).filter(|number| number.is_finite()))
    }

    pub fn is_definite(&self) -> bool {
        !matches!(self, Self::Error | Self::Unknown | Self::Abstract(_))
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            other => other.as_number().is_some_and(|number| number != 0.0),
        }
    }

    /// Equality under which 1 and 1.0 are the same.
    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(_), _) | (Self::Int(_), Self::Int(_)) => self == other,
            (Self::List(a), Self::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b)),
            (Self::Map(a), Self::Map(b)) => {
                let is_in_b =
                    |(key, value): &(Self, Self)| b.iter().any(|own| own.0.equals(key) && own.1.equals(value));
                a.len() == b.len() && a.iter().all(is_in_b)
            }
            _ => self == other || self.as_number().is_some_and(|number| Some(number) == other.as_number()),
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Float(bits) => f64::from_bits(*bits).into(),
            Self::Text(text) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.to_string(), value.to_json())).collect(),
            Self::Missing | Self::None | Self::Error | Self::Unknown | Self::Abstract(_) => serde_json::Value::Null,
        }
    }

    pub fn from_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::None,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| Self::float(number.as_f64().unwrap_or_default()), Self::Int)
            }
            Json::String(text) => Self::text(text),
            Json::Array(items) => Self::List(items.iter().map(Self::from_json).collect()),
            Json::Object(entries) => {
                Self::Map(entries.iter().map(|(key, value)| (Self::text(key), Self::from_json(value))).collect())
            }
        }
    }

    /// Python's `repr`.
    fn format_repr(&self) -> String {
        match self {
            Self::Missing => "Undefined".to_owned(),
            Self::Text(text) => {
                let escaped = text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
                match text.contains('\'') && !text.contains('"') {
                    true => format!("\"{escaped}\""),
                    false => format!("'{}'", escaped.replace('\'', r"\'")),
                }
            }
            other => other.to_string(),
        }
    }
}

/// Python's `float` of a text. An underscore is allowed between two digits.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim();
    if !text.contains('_') {
        return text.parse().ok();
    }
    let is_digit = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let is_valid = text.match_indices('_').all(|(index, _)| is_digit(index.wrapping_sub(1)) && is_digit(index + 1));
    text.replace('_', "").parse().ok().filter(|_| is_valid)
}

/// Python's `repr` of a float, whose exponent has a sign and at least two digits.
fn format_float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?))) {
        Some((mantissa, exponent)) => format!("{mantissa}e{exponent:+03}"),
        None => text,
    }
}

/// As a template renders it.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => Ok(()),
            Self::None => out.write_str("None"),
            Self::Bool(truth) => out.write_str(if *truth { "True" } else { "False" }),
            Self::Int(number) => write!(out, "{number}"),
            Self::Float(bits) => out.write_str(&format_float(f64::from_bits(*bits))),
            Self::Text(text) => out.write_str(text),
            Self::List(items) => {
                write!(out, "[{}]", items.iter().map(Self::format_repr).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| format!("{}: {}", key.format_repr(), value.format_repr()));
                write!(out, "{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Self::Abstract(set) => set.fmt(out),
            Self::Error => out.write_str("an error"),
            Self::Unknown => out.write_str("a value that is not modelled"),
        }
    }
}
