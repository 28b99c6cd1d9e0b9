//! Partitions the values of each entity into classes that the slice's expressions treat alike.
//!
//! The classes of an entity always cover all of its values. Where they are too coarse for an expression, its value is
//! unknown, so what this module finds affects only the precision of a proof.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::abstract_value::Form;
use crate::{Entity, EntityId, Expr, Function, Home, Interval, Kind, Value};

/// No number that an entity holds has a larger magnitude.
pub(super) const MAX_MAGNITUDE: f64 = 1e100;
/// The most subexpressions that one comparison is followed through.
const MAX_PROPAGATION_STEPS: usize = 400;
/// The length of the longest chain of copies between entities that passes comparisons back.
const COPY_ROUNDS: usize = 3;

/// What an expression's value is compared with.
#[derive(Clone, Debug, Default)]
struct Comparands {
    values: Vec<Value>,
    thresholds: Vec<f64>,
    is_numeric: bool,
    /// Whether it meets another input, or a calculation that gives no thresholds.
    is_unresolved: bool,
}

#[derive(Default)]
pub(super) struct Partitions {
    comparands: FxHashMap<EntityId, Comparands>,
}

impl Comparands {
    fn merge(&mut self, other: &Self) {
        self.values.extend(other.values.iter().cloned());
        self.values.sort();
        self.values.dedup();
        self.thresholds.extend(other.thresholds.iter().filter(|threshold| threshold.abs() < MAX_MAGNITUDE));
        self.thresholds.sort_by(f64::total_cmp);
        self.thresholds.dedup();
        self.is_numeric |= other.is_numeric;
        self.is_unresolved |= other.is_unresolved;
    }

    /// For the operand of a numeric function. `invert` gives the operand's thresholds for one of the result.
    fn map_thresholds<const N: usize>(&self, invert: impl Fn(f64) -> [f64; N]) -> Self {
        let numbers = self.thresholds.iter().copied().chain(self.values.iter().filter_map(Value::to_number));
        let thresholds = numbers.flat_map(invert).filter(|threshold| threshold.is_finite()).collect();
        Self { values: Vec::new(), thresholds, is_numeric: true, is_unresolved: self.is_unresolved }
    }
}

/// Splits a range at the thresholds, which are in order. Each threshold is an interval of its own.
pub(super) fn split_range([low, high]: [f64; 2], thresholds: &[f64]) -> Vec<Interval> {
    let (mut intervals, mut start) = (Vec::new(), low);
    for &threshold in thresholds.iter().filter(|threshold| (low..=high).contains(*threshold)) {
        intervals.extend((start < threshold).then(|| Interval::new(start, threshold.next_down())));
        intervals.push(threshold.into());
        start = threshold.next_up();
    }
    intervals.extend((start <= high).then(|| Interval::new(start, high)));
    intervals
}

/// A round member.
fn pick_number(interval: Interval) -> f64 {
    let (low, high) = (interval.low(), interval.high());
    let middle = match (low > -1e9, high < 1e9) {
        (true, true) => low.midpoint(high),
        (true, false) => low + (low.abs() / 10.0).max(1.0),
        (false, true) => high - (high.abs() / 10.0).max(1.0),
        (false, false) => 1.0,
    };
    let rounded = [1.0, 10.0, 1000.0].map(|scale| (middle * scale).round() / scale);
    rounded.into_iter().find(|number| (low..=high).contains(number)).unwrap_or(middle.clamp(low, high))
}

impl Partitions {
    pub fn add_values(&mut self, home: &Home, entity: EntityId, values: &[Value]) {
        self.propagate(home, &Expr::Entity(entity), &Comparands { values: values.to_vec(), ..Comparands::default() });
    }

    /// Records the comparisons anywhere in the expression.
    pub fn add_expression(&mut self, home: &Home, expr: &Expr) {
        expr.visit(&mut |part| match part {
            Expr::Apply(function, operands) if function.compares() || *function == Function::Item => {
                let is_ordered = matches!(
                    function,
                    Function::Less | Function::LessOrEqual | Function::Within | Function::NumericState
                );
                for (index, operand) in operands.iter().enumerate().filter(|(_, one)| one.constant().is_none()) {
                    let mut comparands = Comparands { is_numeric: is_ordered, ..Comparands::default() };
                    for other in operands[..index].iter().chain(&operands[index + 1..]) {
                        collect_constants(home, other, is_ordered, &mut comparands);
                    }
                    self.propagate(home, operand, &comparands);
                }
            }
            Expr::Apply(function, operands) if !operands.is_empty() => {
                let mut comparands = Comparands::default();
                match function {
                    Function::Affirms | Function::Bool => {
                        (comparands.values, comparands.thresholds) = (vec!["on".into()], vec![0.0])
                    }
                    Function::TimeOfDay => {
                        comparands.values = ["00:00:00", "12:00:00", "23:59:59"].map(Value::text).into()
                    }
                    Function::Float | Function::Int | Function::IsNumber | Function::Duration => {
                        comparands.is_numeric = true;
                    }
                    Function::Divide | Function::FloorDivide | Function::Remainder => {
                        comparands.thresholds.push(0.0);
                        return operands[1..].iter().for_each(|divisor| self.propagate(home, divisor, &comparands));
                    }
                    _ if part.is_number() => comparands.is_numeric = true,
                    _ => return,
                }
                self.propagate(home, &operands[0], &comparands);
            }
            _ => {}
        });
    }

    /// Passes what each target is compared with back to the value that is assigned to it.
    pub fn add_assignments(&mut self, home: &Home, assignments: &[(EntityId, &Expr)]) {
        for &(target, value) in assignments {
            self.add_values(
                home,
                target,
                Vec::from_iter(value.constant().map(|one| home[target].holding(one.clone()))).as_slice(),
            );
        }
        for _ in 0..COPY_ROUNDS {
            // A count that depends on itself would get new thresholds in every round.
            let copies = assignments
                .iter()
                .filter(|(target, value)| value.constant().is_none() && !value.entities().contains(target));
            for (target, value) in copies {
                let comparands = self.comparands.get(target).cloned().unwrap_or_default();
                self.propagate(home, value, &comparands);
            }
        }
    }

    /// Finds what the entities in `expr` must be compared with, so that its comparison with `comparands` is decided.
    fn propagate(&mut self, home: &Home, expr: &Expr, comparands: &Comparands) {
        use Function::*;
        let mut pending = vec![(expr, comparands.clone())];
        for _ in 0..MAX_PROPAGATION_STEPS {
            let Some((expr, comparands)) = pending.pop() else { return };
            let get_number = |index: usize| expr.operands().get(index)?.constant()?.as_number();
            let (operands, next): (&[Expr], _) = match (expr, get_number(0), get_number(1)) {
                (Expr::Entity(entity) | Expr::Before(entity), ..) => {
                    self.comparands.entry(*entity).or_default().merge(&comparands);
                    let Kind::Derived(definition) = &home[*entity].kind else { continue };
                    (std::slice::from_ref(definition), comparands)
                }
                (Expr::Local(slot), ..) => (&home.slots[slot.0 as usize], comparands),
                (Expr::If(parts), ..) => (&parts[1..], comparands),
                _ if expr.is_boolean() => continue,
                (Expr::Apply(Float, operands), ..) => (operands, comparands.map_thresholds(|c| [c])),
                (Expr::Apply(Int, operands), ..) => {
                    let invert = |c: f64| {
                        if c > 0.0 {
                            [c.ceil(), c.floor() + 1.0]
                        } else {
                            [c.ceil() - 1.0, c.floor() + f64::from(c == 0.0)]
                        }
                    };
                    (operands, comparands.map_thresholds(invert))
                }
                (Expr::Apply(Round, operands), _, digits) => {
                    let half = 0.5 / 10f64.powf(digits.unwrap_or_default());
                    (&operands[..1], comparands.map_thresholds(|c| [c - half, c + half]))
                }
                (Expr::Apply(Abs, operands), ..) => (operands, comparands.map_thresholds(|c| [c, -c])),
                (Expr::Apply(Add, operands), Some(k), _) | (Expr::Apply(Add, operands), _, Some(k)) => {
                    (operands, comparands.map_thresholds(|c| [c - k]))
                }
                (Expr::Apply(Subtract, operands), Some(k), _) => (operands, comparands.map_thresholds(|c| [k - c])),
                (Expr::Apply(Subtract, operands), _, Some(k)) => (operands, comparands.map_thresholds(|c| [c + k])),
                (Expr::Apply(Multiply, operands), Some(k), _) | (Expr::Apply(Multiply, operands), _, Some(k)) => {
                    (operands, comparands.map_thresholds(|c| [c / k]))
                }
                (Expr::Apply(Divide, operands), _, Some(k)) => (operands, comparands.map_thresholds(|c| [c * k])),
                (Expr::Apply(Native, operands), ..) => {
                    let numbers = comparands.values.iter().filter_map(Value::as_number);
                    let thresholds = comparands.thresholds.iter().copied().chain(numbers).collect();
                    (operands, Comparands { thresholds, ..comparands })
                }
                _ => (expr.operands(), Comparands { is_unresolved: true, ..comparands }),
            };
            pending.extend(operands.iter().filter(|one| one.constant().is_none()).map(|one| (one, next.clone())));
        }
    }

    /// The values that stand for themselves, and the intervals of the numbers if those are told apart.
    fn split(&self, id: EntityId, entity: &Entity) -> (Vec<Value>, Option<Vec<Interval>>) {
        let mut comparands = self.comparands.get(&id).cloned().unwrap_or_default();
        let has_only_numbers = entity.bounds.is_some();
        let is_possible = |value: &&Value| match value.as_text() {
            _ if has_only_numbers => {
                value.to_number().zip(entity.bounds).is_some_and(|(number, (low, high))| (low..=high).contains(&number))
                    && value.as_text().is_some() == entity.is_textual
            }
            _ if entity.is_integer && !entity.is_textual => **value == Value::None || value.as_number().is_some(),
            _ if **value == Value::Missing => matches!(entity.kind, Kind::Field(_)),
            Some(text) => !has_outage_states(entity) || !["unavailable", "unknown"].contains(&text),
            None => !entity.is_textual,
        };
        let absent = [if matches!(entity.kind, Kind::Field(_)) { Value::Missing } else { Value::None }];
        let mut values: Vec<Value> = Vec::new();
        for value in entity.values.iter().chain(&absent).chain(&comparands.values).filter(is_possible) {
            values.extend((!values.contains(value)).then(|| value.clone()));
        }
        if (has_only_numbers || entity.is_integer) && !entity.is_textual {
            comparands.merge(&comparands.map_thresholds(|c| [c]));
        }
        let range = entity.bounds.map_or([-MAX_MAGNITUDE, MAX_MAGNITUDE], <[f64; 2]>::from);
        let is_numeric =
            has_only_numbers || entity.is_integer || comparands.is_numeric || !comparands.thresholds.is_empty();
        let intervals =
            split_range(range, &comparands.thresholds).into_iter().filter_map(|interval| match entity.is_integer {
                true => Some(Interval::new(interval.low().ceil(), interval.high().floor()))
                    .filter(|one| one.low() <= one.high()),
                false => Some(interval),
            });
        (values, is_numeric.then(|| intervals.collect()))
    }

    /// Sets of values that cover every value of the entity, except `unavailable` and `unknown` as states.
    pub fn get_classes(&self, id: EntityId, entity: &Entity) -> Vec<Value> {
        if entity.has_finite_domain {
            return entity.values.clone();
        }
        let ((mut classes, intervals), has_only_numbers) =
            (self.split(id, entity), entity.bounds.is_some() || entity.is_integer && !entity.is_textual);
        let outages = ["unavailable", "unknown"].into_iter().filter(|_| has_outage_states(entity)).map(Value::text);
        let excluded: Arc<[Value]> = classes.iter().cloned().chain(outages).chain([Value::Missing]).collect();
        let mut forms = match (&intervals, entity.is_textual) {
            _ if has_only_numbers => Vec::new(),
            (None, true) => vec![Form::Text],
            (None, false) => vec![Form::Any],
            (Some(_), true) => vec![Form::NonNumericText],
            (Some(_), false) => vec![Form::NonNumeric],
        };
        for interval in intervals.into_iter().flatten() {
            if entity.is_integer && interval.low() == interval.high() {
                let value = entity.holding(Value::number(interval.low()));
                classes.extend((!classes.contains(&value)).then_some(value));
                continue;
            }
            forms.extend((!entity.is_textual).then_some(Form::Number(interval)));
            forms.extend((entity.is_textual || !has_only_numbers).then_some(Form::NumericText(interval)));
        }
        classes.extend(forms.into_iter().map(|form| Value::from_form(form, excluded.clone())));
        classes
    }

    /// Concrete values from every class, the idle one first, and some more where the classes may be too coarse.
    pub fn get_representatives(&self, id: EntityId, entity: &Entity, has_any_change_trigger: bool) -> Vec<Value> {
        let mut values = vec![entity.idle_value.clone()];
        if entity.has_finite_domain {
            values.extend(entity.values.iter().cloned());
        } else {
            let (own, intervals) = self.split(id, entity);
            values.extend(own.into_iter().filter(|value| *value != Value::None || entity.owner.is_some()));
            let is_unresolved = self.comparands.get(&id).is_some_and(|comparands| comparands.is_unresolved);
            match intervals {
                None => values
                    .extend(["other", "another"].into_iter().take(1 + usize::from(values.len() < 3)).map(Value::text)),
                Some(intervals) => {
                    let (low, high) = entity.bounds.unwrap_or((f64::MIN, f64::MAX));
                    let extremes =
                        [20f64, 20.5, 1e5].into_iter().filter(|_| is_unresolved || intervals.len() == 1).chain([0.0]);
                    let numbers: Vec<f64> = intervals.iter().copied().map(pick_number).collect();
                    // A change within one class needs two members of it.
                    let neighbours =
                        intervals.iter().zip(&numbers).filter(|_| has_any_change_trigger).map(|(interval, number)| {
                            pick_number(Interval::new(number.next_up().min(interval.high()), interval.high()))
                        });
                    let numbers =
                        numbers.iter().copied().chain(neighbours).chain(extremes.map(|one| one.clamp(low, high)));
                    values.extend(numbers.map(|number| {
                        entity.holding(Value::number(if entity.is_integer { number.round() } else { number }))
                    }));
                }
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|value| seen.insert(value.clone()));
        values
    }
}

/// Whether `unavailable` and `unknown` stand apart from the entity's classes. A helper may hold them as any other text.
fn has_outage_states(entity: &Entity) -> bool {
    entity.is_textual && entity.kind != Kind::Helper
}

fn collect_constants(home: &Home, expr: &Expr, is_ordered: bool, comparands: &mut Comparands) {
    let mut constants = Vec::new();
    home.trace(expr, &mut |part| match part {
        Expr::Constant(Value::List(items)) => constants.extend(items.iter()),
        Expr::Constant(Value::Map(entries)) => constants.extend(entries.iter().map(|(key, _)| key)),
        Expr::Constant(value) if value.is_definite() => constants.push(value),
        Expr::Entity(entity) | Expr::Before(entity) => {
            comparands.is_unresolved = true;
            constants.extend(home[*entity].values.iter().filter(|_| !is_ordered));
        }
        _ => {}
    });
    match is_ordered {
        // The constants of a calculation on another input are no thresholds.
        true if comparands.is_unresolved => {}
        true => comparands.thresholds.extend(constants.into_iter().filter_map(Value::to_number)),
        false => comparands.values.extend(constants.into_iter().cloned()),
    }
}
