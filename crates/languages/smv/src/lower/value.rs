//! What an expression comes to, with its type.

use std::rc::Rc;

use kripke_model::{ExprId, Model};
use kripke_source::{Diagnostic, Result, Span};

use super::sets::Set;
use super::symbols::Symbolic;
use super::words::Bits;

#[derive(Clone)]
pub enum Value {
    Boolean(ExprId),
    Integer(ExprId),
    Symbol(Symbolic),
    /// The symbol if the condition holds, and otherwise the integer.
    Mixed(ExprId, Symbolic, ExprId),
    Word(Bits),
    Set(Rc<Set>, Sort),
    /// With the first index.
    Array(i64, Rc<[Value]>),
}

/// The types that a set can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Boolean,
    Integer,
    Symbol,
    Mixed,
}

impl Sort {
    /// The least sort that holds both.
    pub fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self),
            (Self::Boolean, _) | (_, Self::Boolean) => None,
            _ => Some(Self::Mixed),
        }
    }

    /// Whether one of them holds the other.
    pub fn is_comparable(self, other: Self) -> bool {
        self.join(other).is_some_and(|both| both == self || both == other)
    }
}

impl Value {
    pub fn sort(&self) -> Option<Sort> {
        Some(match self {
            Self::Boolean(_) => Sort::Boolean,
            Self::Integer(_) => Sort::Integer,
            Self::Symbol(_) => Sort::Symbol,
            Self::Mixed(..) => Sort::Mixed,
            Self::Set(_, sort) => *sort,
            Self::Word(_) | Self::Array(..) => return None,
        })
    }

    /// Its type, in words.
    pub fn describe(&self) -> String {
        let plural = |sort| match sort {
            Sort::Boolean => "booleans",
            Sort::Integer => "integers",
            Sort::Symbol => "symbols",
            Sort::Mixed => "integers and symbols",
        };
        match self {
            Self::Boolean(_) => "a boolean".to_owned(),
            Self::Integer(_) => "an integer".to_owned(),
            Self::Symbol(_) => "a symbol".to_owned(),
            Self::Mixed(..) => "an integer or symbol".to_owned(),
            Self::Word(Bits { word, .. }) => {
                format!("{} word[{}]", if word.signed { "a signed" } else { "an unsigned" }, word.bits)
            }
            Self::Set(_, sort) => format!("a set of {}", plural(*sort)),
            Self::Array(low, elements) => format!("an array {low}..{}", low + elements.len() as i64 - 1),
        }
    }

    /// Whether it is a symbol, the symbol, and the integer, for a value of an enumeration or range.
    pub fn parts(&self) -> Option<(ExprId, Option<&Symbolic>, Option<ExprId>)> {
        match self {
            Self::Integer(number) => Some((ExprId::FALSE, None, Some(*number))),
            Self::Symbol(symbol) => Some((ExprId::TRUE, Some(symbol), None)),
            Self::Mixed(is_symbol, symbol, number) => Some((*is_symbol, Some(symbol), Some(*number))),
            _ => None,
        }
    }

    pub fn map(&self, convert: &mut dyn FnMut(ExprId) -> ExprId) -> Self {
        match self {
            Self::Boolean(truth) => Self::Boolean(convert(*truth)),
            Self::Integer(number) => Self::Integer(convert(*number)),
            Self::Symbol(symbol) => Self::Symbol(symbol.at(convert(symbol.index))),
            Self::Mixed(is_symbol, symbol, number) => {
                Self::Mixed(convert(*is_symbol), symbol.at(convert(symbol.index)), convert(*number))
            }
            Self::Word(bits) => {
                Self::Word(Bits { word: bits.word, pieces: bits.pieces.iter().map(|&piece| convert(piece)).collect() })
            }
            Self::Set(set, sort) => Self::Set(Rc::new(set.map(convert)), *sort),
            Self::Array(low, elements) => {
                Self::Array(*low, elements.iter().map(|element| element.map(convert)).collect())
            }
        }
    }

    /// `None` if the two have no type in common.
    pub fn choice(model: &mut Model, test: ExprId, then: &Self, otherwise: &Self) -> Option<Self> {
        Some(match (then, otherwise) {
            (Self::Boolean(a), Self::Boolean(b)) => Self::Boolean(model.choice(test, *a, *b)),
            (Self::Word(a), Self::Word(b)) if a.word == b.word => Self::Word(Bits::choice(model, test, a, b)),
            (Self::Array(low, a), Self::Array(other, b)) if low == other && a.len() == b.len() => Self::Array(
                *low,
                a.iter().zip(b.iter()).map(|(a, b)| Self::choice(model, test, a, b)).collect::<Option<_>>()?,
            ),
            (Self::Set(..), _) | (_, Self::Set(..)) => {
                let sort = then.sort()?.join(otherwise.sort()?)?;
                Self::Set(Set::choice(model, test, Set::of(then), Set::of(otherwise)), sort)
            }
            _ => {
                let (a, b) = (then.parts()?, otherwise.parts()?);
                let symbol = match (a.1, b.1) {
                    (Some(a), Some(b)) => Some(Symbolic::choice(model, test, a, b)),
                    (a, b) => a.or(b).cloned(),
                };
                match (symbol, a.2.zip(b.2).map(|(a, b)| model.choice(test, a, b)).or(a.2).or(b.2)) {
                    (Some(symbol), Some(number)) => Self::Mixed(model.choice(test, a.0, b.0), symbol, number),
                    (symbol, number) => symbol.map(Self::Symbol).or(number.map(Self::Integer))?,
                }
            }
        })
    }

    /// `None` if the two cannot be compared.
    pub fn equal(model: &mut Model, a: &Self, b: &Self) -> Option<ExprId> {
        use kripke_model::Operator::Equal;
        Some(match (a, b) {
            (Self::Boolean(a), Self::Boolean(b)) => match (*a, *b) {
                (ExprId::TRUE, other) | (other, ExprId::TRUE) => other,
                (ExprId::FALSE, other) | (other, ExprId::FALSE) => model.not(other),
                (a, b) => model.binary(Equal, a, b),
            },
            (Self::Word(a), Self::Word(b)) if a.word == b.word => a.equal(model, b),
            _ => {
                let (a, b) = (a.parts()?, b.parts()?);
                let (both_symbols, any_symbol) = (model.and(a.0, b.0), model.or(a.0, b.0));
                let symbols = a.1.zip(b.1).map_or(ExprId::FALSE, |(a, b)| a.equal(model, b));
                let numbers = a.2.zip(b.2).map_or(ExprId::FALSE, |(a, b)| model.binary(Equal, a, b));
                let symbols = model.and(both_symbols, symbols);
                model.choice(any_symbol, symbols, numbers)
            }
        })
    }
}

/// Where an expression mentions what only a step has.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub input: Option<Span>,
    pub next: Option<Span>,
}

#[derive(Clone)]
pub struct Term {
    pub value: Value,
    /// Zero where the value is defined, and otherwise one more than the number of a hazard.
    pub failure: ExprId,
    pub uses: Uses,
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self { value, failure: ExprId::ZERO, uses: Uses::default() }
    }
}

/// Where an expression stands, which decides what it may mention.
#[derive(Clone, Copy)]
pub struct Place {
    pub name: &'static str,
    pub allows_inputs: bool,
    pub allows_next: bool,
}

impl Place {
    pub const STEP: Self = Self { name: "", allows_inputs: true, allows_next: true };

    pub const fn state(name: &'static str) -> Self {
        Self { name, allows_inputs: false, allows_next: false }
    }
}

impl Uses {
    pub fn and(self, other: Self) -> Self {
        Self { input: self.input.or(other.input), next: self.next.or(other.next) }
    }

    /// The same, blamed on a name whose definition it is.
    pub fn through(self, name: Span) -> Self {
        Self { input: self.input.and(Some(name)), next: self.next.and(Some(name)) }
    }

    pub fn is_on_steps(self) -> bool {
        self.input.or(self.next).is_some()
    }

    pub fn check(self, place: Place) -> Result<()> {
        if let Some(span) = self.input.filter(|_| !place.allows_inputs) {
            return Err(Diagnostic::at(span, format!("an input cannot be used in {}", place.name)).hint(
                "inputs and `running` belong to a step: use them in `TRANS`, `next(x) :=`, `FAIRNESS`, `LTLSPEC` or `INVARSPEC`",
            ));
        }
        match self.next.filter(|_| !place.allows_next) {
            Some(span) => Err(Diagnostic::at(span, format!("`next` cannot be used in {}", place.name))),
            None => Ok(()),
        }
    }
}
