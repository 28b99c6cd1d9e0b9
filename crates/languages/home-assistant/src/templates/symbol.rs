//! The symbolic values of templates, and the variables that hold them.

use std::rc::Rc;

use kripke_home::{Expr, SignalId, Slot, Text, TriggerId, Types, Value};
use rustc_hash::FxHashMap;

use super::times::Time;
use crate::failures::Failure;
use crate::triggers::Origin;

/// Items that are each present only if their guard is true.
pub type Items = Vec<(Expr, Symbol)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol {
    Expr(Expr),
    /// An unknown value of one of these types, with the reason why it is unknown.
    Opaque(Types, Text),
    /// Each item is present only if its guard is true.
    List(Rc<[(Expr, Symbol)]>),
    /// A list of an unknown number of items, each of which this symbol describes.
    Repeated(Rc<Symbol>),
    /// The items of a list as a tuple, a range or a view of a mapping.
    Sequence(SequenceKind, Rc<Symbol>),
    /// The items of a list, with the failures that are deferred until it is consumed.
    Generator(Rc<Symbol>, Rc<[Failure]>),
    Map(Rc<[(String, Symbol)]>),
    /// A test, and the values for true and for false.
    Choice(Expr, Rc<[Symbol; 2]>),
    /// An index into the namespaces of the template.
    Namespace(usize),
    States,
    Domain(String),
    State(String),
    /// The variable `this`: a copy of a rule's state from before its run. It is `true` while that is the current state.
    This(String, bool),
    Attributes(String),
    /// The value of `state_attr` in a place where a missing attribute is undefined instead of `None`.
    Attribute(Expr),
    /// A path into `trigger`, or with `true` into `wait.trigger`.
    Trigger(bool, Vec<String>),
    Wait,
    Time(Rc<Time>),
    /// The template that defines it, and its name there.
    Macro(Rc<str>, String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SequenceKind {
    Tuple,
    Range,
    Keys,
    /// The values or the items of a mapping.
    View,
}

impl SequenceKind {
    pub fn is_indexable(self) -> bool {
        matches!(self, Self::Tuple | Self::Range)
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: FxHashMap<String, Symbol>,
    /// The variables that a nested block assigns, which are therefore stored in one slot.
    pub shared: FxHashMap<String, Slot>,
    /// The variables that a parallel branch may assign at any time.
    pub contested_names: Vec<String>,
    pub has_passed_variables: bool,
    /// Whether the caller passed variables whose names are not known.
    pub is_open: bool,
    /// For a script that a person runs, the event whose fields are the variables.
    pub manual_start: Option<(TriggerId, SignalId)>,
    pub trigger: Option<Rc<Origin>>,
    /// The triggers of the waits so far.
    pub waits: Vec<Rc<Origin>>,
    /// Whether the most recent wait may be one that `waits` does not describe.
    pub has_unlisted_wait: bool,
    /// The slot that says whether the most recent wait completed.
    pub completed: Option<Slot>,
}

impl<T: Into<Expr>> From<T> for Symbol {
    fn from(expr: T) -> Self {
        Self::Expr(expr.into())
    }
}

impl Symbol {
    pub fn unknown(reason: &str) -> Self {
        Expr::unknown(reason).into()
    }

    pub fn opaque(types: Types, reason: &str) -> Self {
        Self::Opaque(types, reason.into())
    }

    pub fn list(items: impl IntoIterator<Item = Symbol>) -> Self {
        Self::List(items.into_iter().map(|item| (true.into(), item)).collect())
    }

    pub fn tuple(items: impl IntoIterator<Item = Symbol>) -> Self {
        Self::Sequence(SequenceKind::Tuple, Rc::new(Self::list(items)))
    }

    /// Converts `value`, with its lists and its mappings from text as symbols of their own.
    pub fn from_value(value: &Value) -> Self {
        match value {
            Value::List(items) => Self::list(items.iter().map(Self::from_value)),
            Value::Map(entries) if entries.iter().all(|(key, _)| key.as_text().is_some()) => {
                Self::Map(entries.iter().map(|(key, value)| (key.to_string(), Self::from_value(value))).collect())
            }
            Value::Unknown => Self::unknown("a whole object"),
            scalar => scalar.clone().into(),
        }
    }

    /// Whether it has no part that is unknown, or that depends on the trigger.
    pub fn is_definite(&self) -> bool {
        let is_known = |expr: &Expr| !expr.has(|part| matches!(part, Expr::Unknown(_)));
        match self {
            Self::Expr(expr) => is_known(expr),
            Self::List(items) => items.iter().all(|(guard, item)| is_known(guard) && item.is_definite()),
            Self::Map(entries) => entries.iter().all(|(_, value)| value.is_definite()),
            Self::Choice(test, alternatives) => is_known(test) && alternatives.iter().all(Self::is_definite),
            _ => false,
        }
    }

    pub fn constant(&self) -> Option<&Value> {
        match self {
            Self::Expr(expr) => expr.constant(),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        self.constant()?.as_text()
    }

    /// The items, if it is known what they can be.
    pub fn items(&self) -> Option<Items> {
        match self {
            Self::List(items) => Some(items.to_vec()),
            Self::Sequence(_, list) => list.items(),
            Self::Map(entries) => Some(entries.iter().map(|(key, _)| (true.into(), key.as_str().into())).collect()),
            Self::Expr(Expr::Constant(list @ Value::List(_))) => Self::from_value(list).items(),
            Self::Expr(Expr::Constant(Value::Missing)) => Some(Vec::new()),
            _ => None,
        }
    }

    /// The items, if all of them are always present.
    pub fn get_fixed_items(&self) -> Option<Vec<Symbol>> {
        self.items()?.into_iter().map(|(guard, item)| guard.truth()?.then_some(item)).collect()
    }

    /// The values in it at any depth, other than lists, mappings and choices.
    pub fn leaves(&self) -> Vec<Symbol> {
        match self {
            Self::Map(entries) => entries.iter().flat_map(|(_, value)| value.leaves()).collect(),
            Self::Choice(_, alternatives) => alternatives.iter().flat_map(Self::leaves).collect(),
            _ if let Some(items) = self.items() => items.iter().flat_map(|(_, item)| item.leaves()).collect(),
            leaf => vec![leaf.clone()],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Symbol> {
        let Self::Map(entries) = self else { return None };
        entries.iter().rev().find(|(known, _)| known == key).map(|(_, value)| value)
    }

    /// Whether it has more than `budget` parts. Shared parts count each time, but the answer comes in bounded time.
    pub fn exceeds(&self, budget: &mut usize) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return true };
        *budget = rest;
        match self {
            Self::Expr(expr) => expr.exceeds(budget),
            Self::List(items) => items.iter().any(|(guard, item)| guard.exceeds(budget) || item.exceeds(budget)),
            Self::Map(entries) => entries.iter().any(|(_, value)| value.exceeds(budget)),
            Self::Choice(test, both) => test.exceeds(budget) || both.iter().any(|one| one.exceeds(budget)),
            Self::Repeated(inner) | Self::Sequence(_, inner) | Self::Generator(inner, _) => inner.exceeds(budget),
            Self::Time(time) => time.offset.exceeds(budget),
            _ => false,
        }
    }

    pub fn count_alternatives(&self) -> usize {
        match self {
            Self::Choice(_, alternatives) => alternatives.iter().map(Self::count_alternatives).sum(),
            _ => 1,
        }
    }
}

/// Sets `key` in an ordered mapping. An existing key keeps its position.
pub fn set_entry(entries: &mut Vec<(String, Symbol)>, key: &str, value: Symbol) {
    match entries.iter_mut().find(|(known, _)| known == key) {
        Some(entry) => entry.1 = value,
        None => entries.push((key.to_owned(), value)),
    }
}
