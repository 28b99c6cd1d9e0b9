//! Instants, durations and timestamps as linear forms over the current time, and their operators.
//!
//! Real time never stands still, so a comparison with the current time has no ties: `>` and `>=` are the same.

use std::rc::Rc;

use kripke_home::time::{self, DAY, HOUR, MINUTE, Millis, Moment, SECOND};
use kripke_home::{EntityId, Expr, Function, Types, Value};

use super::Symbol;
use super::expressions::wrap_test;
use crate::Lowering;

pub(super) const UNMODELLED_TIME: &str = "dates or times";
/// A lower bound of the current timestamp and of those in states: the start of 2020.
const MIN_TIMESTAMP: f64 = 1_577_836_800.0;
/// The number of days for which the `seconds` of an age are exact.
const EXACT_DAY_COUNT: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TimeKind {
    /// A datetime in the local time zone, or else in UTC.
    Instant {
        is_local: bool,
    },
    Duration,
    /// A number of units of so many seconds. If it is rounded down, `rounding` is the part of a unit that is added first.
    Number {
        unit: f64,
        rounding: Option<f64>,
    },
    /// The `seconds` of a duration, which restart every day.
    SecondsWithinDay,
    /// Python's `time`.
    TimeOfDay,
    /// The current time as `HH:MM` or `HH:MM:SS`, for a resolution of a minute or a second.
    ClockText(Millis),
}

pub(super) const SECONDS: TimeKind = TimeKind::Number { unit: 1.0, rounding: None };

/// In seconds, the sum of `offset` and of multiples of the current time, of today's start and of a last change.
#[derive(Clone, Debug, PartialEq)]
pub struct Time {
    pub(super) kind: TimeKind,
    pub(super) now_factor: i32,
    pub(super) midnight_factor: i32,
    change_factor: i32,
    /// The last change is the latest of those of these entities.
    changed_entities: Vec<EntityId>,
    pub(super) offset: Expr,
}

pub(super) fn calculate(function: Function, a: Expr, b: impl Into<Expr>) -> Expr {
    let b = b.into();
    match function {
        Function::Add | Function::Subtract if b == 0.into() => a,
        Function::Add if a == 0.into() => b,
        Function::Multiply if b == 1.into() => a,
        _ => Expr::apply(function, [a, b]),
    }
}

pub(super) fn pad_two_digits(integer: Expr) -> Expr {
    let is_single_digit = Expr::apply(Function::Within, [integer.clone(), (-1).into(), 10.into()]);
    Expr::apply(Function::Concat, [Expr::either(is_single_digit, "0".into(), "".into()), integer])
}

fn test_past(time_of_day: Millis) -> Expr {
    match time_of_day {
        ..=0 => true.into(),
        DAY.. => false.into(),
        _ => Expr::Past(Moment::Clock(time_of_day)),
    }
}

impl Time {
    pub(super) fn constant(kind: TimeKind, offset: Expr) -> Self {
        Self { kind, now_factor: 0, midnight_factor: 0, change_factor: 0, changed_entities: Vec::new(), offset }
    }

    pub(super) fn last_change(changed_entities: Vec<EntityId>) -> Self {
        Self { change_factor: 1, changed_entities, ..Self::constant(TimeKind::Instant { is_local: false }, 0.into()) }
    }

    pub(super) fn with_kind(&self, kind: TimeKind) -> Self {
        Self { kind, ..self.clone() }
    }

    pub(super) fn get_factors(&self) -> [i32; 3] {
        [self.now_factor, self.midnight_factor, self.change_factor]
    }

    pub(super) fn into_symbol(self) -> Symbol {
        match self.kind {
            SECONDS if self.get_factors() == [0; 3] => Expr::apply(Function::Float, [self.offset]).into(),
            _ => Symbol::Time(Rc::new(self)),
        }
    }

    pub fn get_types(&self) -> Types {
        match self.kind {
            TimeKind::Instant { .. } => Types::DATETIME,
            TimeKind::Duration => Types::TIMEDELTA,
            TimeKind::Number { .. } => Types::INT | Types::FLOAT,
            TimeKind::SecondsWithinDay => Types::INT,
            TimeKind::TimeOfDay => Types::OTHER,
            TimeKind::ClockText(_) => Types::TEXT,
        }
    }

    pub fn to_expr(&self) -> Expr {
        let TimeKind::ClockText(resolution) = self.kind else { return Expr::unknown(UNMODELLED_TIME) };
        let units = [HOUR, MINUTE, SECOND].into_iter().filter(|&unit| unit >= resolution);
        let parts = units.flat_map(|unit| [":".into(), pad_two_digits(read_clock_part(unit))]);
        Expr::apply(Function::Concat, parts.skip(1))
    }

    /// `self + sign * other`. Returns `None` if they refer to the changes of different entities.
    fn add(&self, other: &Self, sign: i32, kind: TimeKind) -> Option<Self> {
        let is_compatible =
            self.change_factor * other.change_factor == 0 || self.changed_entities == other.changed_entities;
        is_compatible
            .then(|| Self {
                kind,
                now_factor: self.now_factor.saturating_add(sign * other.now_factor),
                midnight_factor: self.midnight_factor.saturating_add(sign * other.midnight_factor),
                change_factor: self.change_factor + sign * other.change_factor,
                changed_entities: if self.change_factor == 0 { other } else { self }.changed_entities.clone(),
                offset: calculate(
                    if sign < 0 { Function::Subtract } else { Function::Add },
                    self.offset.clone(),
                    other.offset.clone(),
                ),
            })
            .filter(|sum| sum.get_factors().iter().all(|factor| factor.abs() <= 2))
    }

    fn test_age(&self, min_age: Millis) -> Expr {
        Expr::all(self.changed_entities.iter().filter(|_| min_age > 0).map(|&entity| Expr::Settled(entity, min_age)))
    }
}

/// The current hour, minute or second.
pub(super) fn read_clock_part(unit: Millis) -> Expr {
    if unit == HOUR { Expr::Clock(HOUR) } else { Expr::apply(Function::Remainder, [Expr::Clock(unit), 60.into()]) }
}

impl Lowering<'_, '_> {
    /// Whether the number of seconds in `time` is positive.
    fn test_positive(&mut self, time: &Time) -> Expr {
        let constant_offset = time.offset.constant().and_then(Value::as_number);
        match (time.get_factors(), constant_offset) {
            ([1, -1, 0], Some(offset)) => test_past(time::from_seconds(-offset)),
            ([1, -1, 0], None) => {
                let threshold = Expr::apply(Function::Subtract, [0.into(), time.offset.clone()]);
                Expr::apply(Function::LessOrEqual, [threshold, Expr::Clock(SECOND)])
            }
            ([1, 0, -1], _) => {
                let test = self.map_values(&time.offset.clone().into(), |_, offset| match offset.as_number() {
                    Some(0.0) => time.test_age(1).into(),
                    offset => time.test_age(time::from_seconds(-offset.unwrap_or_default())).into(),
                });
                test.map_or(Expr::unknown("an age that is compared with a changing limit"), |test| self.expr(&test))
            }
            ([1, 0, 0] | [0, 1, 0] | [0, 0, 1], Some(offset)) if MIN_TIMESTAMP + offset > 0.0 => true.into(),
            ([-1, 1, 0] | [-1, 0, 1] | [-1, 0, 0] | [0, -1, 0] | [0, 0, -1], _) => {
                let negated = Time::constant(time.kind, 0.into()).add(time, -1, time.kind);
                negated.map_or(Expr::unknown(UNMODELLED_TIME), |negated| self.test_positive(&negated).negated())
            }
            _ => Expr::unknown(UNMODELLED_TIME),
        }
    }

    /// Whether `time` is greater than `limit`, or with `is_strict` false at least `limit`.
    fn test_exceeds(&mut self, time: &Time, limit: &Symbol, is_strict: bool) -> Option<Expr> {
        let round_limit = |limit: f64| if is_strict { limit.floor() + 1.0 } else { limit.ceil() };
        let difference = match (time.kind, limit) {
            (TimeKind::ClockText(resolution), _) => {
                let text = limit.text()?;
                let limit = Function::TimeOfDay.apply(&[Value::text(text)]).as_integer()?;
                let is_padded =
                    text.split(':').all(|part| part.len() == 2 && part.bytes().all(|byte| byte.is_ascii_digit()));
                // `22:00:00` sorts after `22:00`.
                let has_seconds = (is_padded && text.len() <= 8).then_some(text.len() == 8)?;
                let excludes_limit = if (resolution == SECOND) == has_seconds { is_strict } else { has_seconds };
                return Some(test_past(if excludes_limit { limit - limit % resolution + resolution } else { limit }));
            }
            (TimeKind::SecondsWithinDay, _) => {
                let limit = time::from_seconds(round_limit(limit.constant()?.as_number()?));
                if limit <= 0 || limit >= DAY {
                    return Some((limit <= 0).into());
                }
                let days = (0..EXACT_DAY_COUNT).rev().map(|index| index * DAY);
                return Some(
                    days.fold(Expr::unknown("the `seconds` of an age of more than two days"), |later, day| {
                        Expr::either(time.test_age(day + DAY), later, time.test_age(day + limit))
                    }),
                );
            }
            (TimeKind::Number { unit, rounding: Some(added) }, _) => {
                // Truncation equals rounding down only for a limit above zero.
                let limit = Some(round_limit(limit.constant()?.as_number()?)).filter(|&limit| limit > 0.0)?;
                time.add(&Time::constant(SECONDS, Value::float((limit - added) * unit).into()), -1, SECONDS)?
            }
            (_, _) => time.add(&self.convert_operand(limit, time.kind)?, -1, SECONDS)?,
        };
        Some(match difference.get_factors() {
            [0, 0, 0] => Expr::apply(
                if is_strict { Function::Less } else { Function::LessOrEqual },
                [0.into(), difference.offset],
            ),
            _ => self.test_positive(&difference),
        })
    }

    /// `operand` as a time that can be compared with one of `kind`.
    fn convert_operand(&mut self, operand: &Symbol, kind: TimeKind) -> Option<Time> {
        match (operand, kind) {
            (Symbol::Time(time), TimeKind::Instant { .. }) if matches!(time.kind, TimeKind::Instant { .. }) => {
                Some((**time).clone())
            }
            (
                Symbol::Time(time),
                TimeKind::Duration | TimeKind::TimeOfDay | TimeKind::Number { rounding: None, .. },
            ) => (time.kind == kind).then(|| (**time).clone()),
            (Symbol::Expr(number) | Symbol::Attribute(number), TimeKind::Number { unit, rounding: None })
                if !self.infer_expr_types(number).intersects(Types::DATETIME)
                    || !matches!(number, Expr::Unknown(_)) =>
            {
                self.require_types(operand, Types::NUMBER);
                Some(Time::constant(kind, calculate(Function::Multiply, number.clone(), Value::number(unit))))
            }
            _ => None,
        }
    }

    pub(super) fn test_equal_times(&mut self, left: &Symbol, right: &Symbol) -> Option<Expr> {
        match (left, right) {
            (Symbol::Time(time), other) | (other, Symbol::Time(time))
                if other.constant().is_some() && !matches!(time.kind, TimeKind::Number { rounding: None, .. }) =>
            {
                let is_at_least = self.test_exceeds(time, other, false)?;
                Some(Expr::all([is_at_least, self.test_exceeds(time, other, true)?.negated()]))
            }
            _ => None,
        }
    }

    /// Returns `None` unless an operand is a time, and the types show that the operation cannot fail.
    pub(super) fn apply_time_operator(&mut self, function: Function, left: &Symbol, right: &Symbol) -> Option<Symbol> {
        use Function::*;
        let is_time =
            |symbol: &Symbol| matches!(symbol, Symbol::Time(_) | Symbol::Opaque(Types::DATETIME | Types::TIMEDELTA, _));
        (is_time(left) || is_time(right)).then_some(())?;
        if let Some(result) = self.apply_linear_operator(function, left, right) {
            return Some(result);
        }
        let is_number = |types: Types| Types::NUMBER.contains(types);
        let types = match (function, self.infer_types(left), self.infer_types(right)) {
            (Less | LessOrEqual, a @ (Types::DATETIME | Types::TIMEDELTA), b) if a == b => Types::BOOL,
            (Subtract, Types::DATETIME, Types::DATETIME) | (Add | Subtract, Types::TIMEDELTA, Types::TIMEDELTA) => {
                Types::TIMEDELTA
            }
            (Add | Subtract, Types::DATETIME, Types::TIMEDELTA) | (Add, Types::TIMEDELTA, Types::DATETIME) => {
                Types::DATETIME
            }
            (Multiply, Types::TIMEDELTA, factor) | (Multiply, factor, Types::TIMEDELTA) if is_number(factor) => {
                Types::TIMEDELTA
            }
            // No operator combines a datetime with a value from JSON.
            (Less | LessOrEqual | Add | Subtract, Types::DATETIME, other)
            | (Less | LessOrEqual | Add | Subtract, other, Types::DATETIME)
                if left.constant().or(right.constant()).is_some()
                    && Types::JSON.union(Types::UNDEFINED).contains(other) =>
            {
                return Some(self.fail());
            }
            _ => return None,
        };
        Some(Symbol::opaque(types, UNMODELLED_TIME))
    }

    fn apply_linear_operator(&mut self, function: Function, left: &Symbol, right: &Symbol) -> Option<Symbol> {
        use Function::{Add, Divide, FloorDivide, Less, LessOrEqual, Multiply, Subtract};
        use TimeKind::{Duration, Instant, Number};
        let sign = if function == Subtract { -1 } else { 1 };
        let sum = match (function, left, right) {
            (Less | LessOrEqual, _, Symbol::Time(time)) => {
                return self.test_exceeds(time, left, function == Less).map(wrap_test);
            }
            (Less | LessOrEqual, Symbol::Time(time), _) => {
                return self.test_exceeds(time, right, function != Less).map(|test| wrap_test(test.negated()));
            }
            (Add | Subtract, Symbol::Time(a), Symbol::Time(b)) => match (a.kind, b.kind) {
                (Instant { .. }, Instant { .. }) if function == Subtract => a.add(b, sign, Duration),
                (Instant { .. } | Duration, Duration) => a.add(b, sign, a.kind),
                (Duration, Instant { .. }) if function == Add => a.add(b, sign, b.kind),
                (SECONDS, SECONDS) => a.add(b, sign, SECONDS),
                _ => None,
            },
            (Add | Subtract, Symbol::Time(a), _) if matches!(a.kind, Number { .. }) => {
                a.add(&self.convert_operand(right, a.kind)?, sign, a.kind)
            }
            (Add | Subtract, _, Symbol::Time(b)) if matches!(b.kind, Number { .. }) => {
                self.convert_operand(left, b.kind)?.add(b, sign, b.kind)
            }
            (Multiply | Divide | FloorDivide, Symbol::Time(time), factor)
                if let Number { unit, rounding: None } = time.kind =>
            {
                let factor = factor.constant()?.as_number().filter(|&factor| factor > 0.0)?;
                let unit = if function == Multiply { unit / factor } else { unit * factor };
                Some(time.with_kind(Number { unit, rounding: (function == FloorDivide).then_some(0.0) }))
            }
            _ => None,
        };
        sum.map(Time::into_symbol)
    }
}
