//! The variables of a chart: which ones it controls, and their values.
//!
//! A value is a range, so that one rule covers numbers, counters that have run past every limit that the chart tests,
//! and what is not known at all. A guard that the values do not settle is a precondition.

use std::collections::{BTreeMap, BTreeSet};

use kripke_logic::{Infix, Prefix};
use kripke_model::{Numbering, Operator, Range};

use crate::syntax::{self, Shape, Term};
use crate::{Chart, Kind, StateId};

/// Stands for "without end" in a range, with room to calculate.
const FAR: i64 = 1 << 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Number(Range),
    /// A quoted text, or a name in capitals.
    Symbol(u32),
}

impl Value {
    pub const ZERO: Self = Self::Number(Range::only(0));
    pub const UNKNOWN: Self = Self::Number(Range::ALL);

    pub fn truth(self) -> Option<bool> {
        if let Self::Number(range) = self { range.truth() } else { None }
    }

    fn of_truth(truth: Option<bool>) -> Self {
        Self::Number(Range::of_truth(truth))
    }

    /// Whether it is a counter that is no longer followed exactly.
    pub fn is_blurred(self) -> bool {
        matches!(self, Self::Number(range) if (range.low == -FAR || range.high == FAR))
    }
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(Value),
    Variable(usize),
    In(StateId),
    Not(Box<Self>),
    /// `And` or `Or`.
    Logic(Infix, Box<[Self; 2]>),
    Binary(Operator, Box<[Self; 2]>),
}

impl Expression {
    /// `active` is in rising order.
    pub fn value(&self, values: &[Value], active: &[StateId]) -> Value {
        let of = |operand: &Self| operand.value(values, active);
        match self {
            Self::Constant(value) => *value,
            Self::Variable(variable) => values[*variable],
            Self::In(state) => Value::of_truth(Some(active.binary_search(state).is_ok())),
            Self::Not(operand) => Value::of_truth(of(operand).truth().map(|truth| !truth)),
            Self::Logic(operator, operands) => {
                let (decisive, [a, b]) = (Some(*operator == Infix::Or), operands.each_ref().map(|one| of(one).truth()));
                Value::of_truth(if a == decisive || b == decisive { decisive } else { a.and(b) })
            }
            Self::Binary(operator, operands) => match (*operator, of(&operands[0]), of(&operands[1])) {
                (Operator::Equal | Operator::Unequal, Value::Symbol(a), Value::Symbol(b)) => {
                    Value::of_truth(Some((a == b) == (*operator == Operator::Equal)))
                }
                // Some scripts divide exactly and others round, so only what they agree on is known.
                (Operator::Divide, Value::Number(a), Value::Number(b))
                    if Range::apply(Operator::Remainder, a, b) != Range::only(0) || b.contains(0) =>
                {
                    Value::UNKNOWN
                }
                (Operator::Remainder, _, Value::Number(b)) if b.contains(0) => Value::UNKNOWN,
                (_, Value::Number(a), Value::Number(b)) => Value::Number(Range::apply(*operator, a, b)),
                _ => Value::UNKNOWN,
            },
        }
    }

    /// Whether it, or a part of it, passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Not(operand) => operand.any(test),
                Self::Logic(_, operands) | Self::Binary(_, operands) => operands.iter().any(|one| one.any(test)),
                _ => false,
            }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// Values of a greater size are not told apart.
    pub bound: i64,
    pub is_boolean: bool,
    /// Whether the machine gives it a value as it starts.
    pub is_initialised: bool,
}

impl Variable {
    /// What is kept of a value.
    pub fn stored(&self, value: Value) -> Value {
        match value {
            Value::Number(Range { low, high }) if value != Value::UNKNOWN => {
                let low = if low < -self.bound { -FAR } else { low.min(self.bound + 1) };
                Value::Number(Range::new(low, if high > self.bound { FAR } else { high.max(-self.bound - 1) }))
            }
            other => other,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Those that the chart controls and that something reads.
    pub variables: Vec<Variable>,
    /// Those that guards read and the chart assigns, but that something else drives too.
    pub driven: Vec<String>,
    assigned: BTreeSet<String>,
    pub symbols: Numbering<String>,
}

/// One assignment, and whether it is made as the machine starts.
struct Setting {
    value: Term,
    is_at_start: bool,
    is_boolean: bool,
}

/// Whether the assignments only put the variable back, so that any other change must come from outside.
fn is_only_reset(settings: &[Setting]) -> bool {
    let number = |setting: &Setting| if let Shape::Number(number) = setting.value.shape { Some(number) } else { None };
    let Some(first) = number(&settings[0]) else { return false };
    let is_at_start = |setting: &Setting| setting.is_at_start;
    let is_constant = settings.iter().all(is_at_start) && !settings[0].is_boolean && first != 0;
    let is_flag = first == 1 && !settings.iter().any(is_at_start);
    settings.iter().all(|setting| number(setting) == Some(first)) && !is_constant && !is_flag
}

impl Data {
    /// `conditions` are the guards, and whatever else reads variables. Those named in `freed` are left to the outside.
    pub fn of(chart: &Chart, conditions: &[&Term], freed: &[String]) -> Self {
        if conditions.is_empty() {
            return Self::default();
        }
        let mut starts = vec![false; chart.labels.len()];
        chart.starts().for_each(|start| starts[start.label] = true);
        let actions = chart.labels.iter().zip(starts).map(|(label, starts)| (&label.action, starts));
        let of_states = chart.states.iter().enumerate().flat_map(|(id, state)| {
            [(&state.entry, id == crate::ROOT || state.kind == Kind::Start), (&state.exit, false)]
        });
        let (mut settings, mut obscure) = (BTreeMap::<String, Vec<Setting>>::new(), BTreeSet::new());
        for (action, is_at_start) in actions.chain(of_states) {
            for statement in syntax::statements(action) {
                let is_boolean = ["true", "false"].iter().any(|word| statement.to_lowercase().ends_with(word));
                match syntax::assignment(statement) {
                    Some((name, value)) => {
                        settings.entry(name).or_default().push(Setting { value, is_at_start, is_boolean })
                    }
                    None => obscure.extend(syntax::changed_by(statement)),
                }
            }
        }
        let captions = chart.states.iter().flat_map(|state| state.notes.iter().chain([&state.caption]));
        obscure.extend(
            captions.chain(chart.labels.iter().map(|label| &label.trigger)).flat_map(|text| syntax::changed_by(text)),
        );
        obscure.extend(freed.iter().cloned());

        let mut data = Self { assigned: settings.keys().chain(&obscure).cloned().collect(), ..Self::default() };
        let mut waiting: Vec<&str> = conditions.iter().flat_map(|condition| condition.names()).collect();
        let (mut seen, mut followed) = (BTreeSet::new(), BTreeMap::new());
        while let Some(name) = waiting.pop() {
            match settings.get(name).filter(|_| seen.insert(name)) {
                Some(own) if obscure.contains(name) || is_only_reset(own) => data.driven.push(name.to_owned()),
                Some(own) => {
                    waiting.extend(own.iter().flat_map(|setting| setting.value.names()));
                    followed.insert(name, own);
                }
                None => {}
            }
        }
        data.driven.sort_unstable();
        let bounds = bounds(conditions, &followed);
        let variables = followed.iter().map(|(&name, own)| Variable {
            name: name.to_owned(),
            bound: bounds[name].saturating_mul(2).saturating_add(2).min(FAR / 2),
            is_boolean: own.iter().any(|setting| setting.is_boolean),
            is_initialised: own.iter().any(|setting| setting.is_at_start),
        });
        Self { variables: variables.collect(), ..data }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.variables.binary_search_by(|variable| variable.name.as_str().cmp(name)).ok()
    }

    pub fn compile(&mut self, chart: &Chart, term: &Term) -> Expression {
        let mut both = |operands: &[Term; 2]| Box::new(operands.each_ref().map(|operand| self.compile(chart, operand)));
        let unknown = Expression::Constant(Value::UNKNOWN);
        match &term.shape {
            Shape::Binary(operator, operands) => Expression::Binary(*operator, both(operands)),
            Shape::Infix(operator, operands) => Expression::Logic(*operator, both(operands)),
            Shape::Prefix(Prefix::Not, operand) => Expression::Not(Box::new(self.compile(chart, operand))),
            Shape::Number(number) => Expression::Constant(Value::Number(Range::only(*number))),
            Shape::In(name) => chart.find(name).map_or(unknown, Expression::In),
            Shape::Name(name) if self.assigned.contains(name) => self.find(name).map_or(unknown, Expression::Variable),
            Shape::Name(name) if !name.starts_with(char::is_uppercase) || name.chars().any(char::is_lowercase) => {
                unknown
            }
            Shape::Name(name) | Shape::Quoted(name) => {
                Expression::Constant(Value::Symbol(self.symbols.number(name.clone())))
            }
            Shape::Prefix(..) | Shape::Opaque => unknown,
        }
    }

    /// The value as a person would write it.
    pub fn written(&self, variable: usize, value: Value) -> String {
        match value {
            Value::Symbol(symbol) => self.symbols.items[symbol as usize].clone(),
            Value::Number(Range { low, high }) => match (low <= -FAR, high >= FAR) {
                (true, true) => "unknown".to_owned(),
                (false, true) => format!("{low} or more"),
                (true, false) => format!("{high} or less"),
                _ if low != high => format!("{low} to {high}"),
                _ if self.variables[variable].is_boolean && Range::BOOLEAN.contains(low) => (low == 1).to_string(),
                _ => low.to_string(),
            },
        }
    }
}

/// For each variable, the largest number that it is compared with or made from, directly or through other variables.
fn bounds<'a>(conditions: &[&'a Term], followed: &BTreeMap<&'a str, &'a Vec<Setting>>) -> BTreeMap<&'a str, i64> {
    let comparisons = conditions.iter().flat_map(|condition| condition.parts());
    let comparisons = comparisons.filter(|part| matches!(part.shape, Shape::Binary(..))).map(|part| (None, part));
    let assignments = followed.iter().flat_map(|(&name, own)| own.iter().map(move |one| (Some(name), &one.value)));
    let size = |part: &&Term| if let Shape::Number(number) = part.shape { number.saturating_abs() } else { 0 };
    let ties = comparisons.chain(assignments).map(|(name, term)| {
        let names: Vec<&str> = term.names().chain(name).filter(|name| followed.contains_key(name)).collect();
        (names, term.parts().iter().map(size).max().unwrap_or(0))
    });
    let (ties, mut bounds): (Vec<_>, BTreeMap<&str, i64>) =
        (ties.collect(), followed.keys().map(|&name| (name, 0)).collect());
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (names, own) in &ties {
            let largest = names.iter().map(|name| bounds[name]).fold(*own, i64::max);
            names.iter().for_each(|name| has_grown |= bounds.insert(name, largest) != Some(largest));
        }
    }
    bounds
}
