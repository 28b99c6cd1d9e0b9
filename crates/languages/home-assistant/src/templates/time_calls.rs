//! The functions, methods and attributes of dates and times.

use kripke_home::time::{DAY, HOUR, MINUTE, Millis, SECOND};
use kripke_home::{Calendar, Expr, Function, Types, Value};

use super::Symbol;
use super::signatures::Arguments;
use super::times::{SECONDS, Time, TimeKind, UNMODELLED_TIME, calculate, pad_two_digits, read_clock_part};
use crate::Lowering;

const LOCAL: TimeKind = TimeKind::Instant { is_local: true };
const UTC: TimeKind = TimeKind::Instant { is_local: false };
/// The seconds of each parameter of `timedelta`, in order.
const TIMEDELTA_UNITS: [f64; 7] = [86_400.0, 1.0, 1e-6, 1e-3, 60.0, 3600.0, 604_800.0];
/// The parameters of `replace`, each with its exclusive limit and its length.
const CLOCK_PARTS: [(&str, i64, Millis); 4] =
    [("hour", 24, HOUR), ("minute", 60, MINUTE), ("second", 60, SECOND), ("microsecond", 1_000_000, 0)];
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
const MONTHS: &str = "January February March April May June July August September October November December";

fn opaque_time(types: Types) -> Symbol {
    Symbol::opaque(types, UNMODELLED_TIME)
}

/// Whether a constant number of seconds may overflow Python's range of dates.
fn exceeds_calendar(seconds: &Expr) -> bool {
    seconds.constant().and_then(Value::to_number).is_some_and(|seconds| seconds.abs() > 1e10)
}

impl Time {
    /// The hour, minute or second of an instant. Returns `None` if it depends on the time zone or on a last change.
    fn get_clock_part(&self, unit: Millis) -> Option<Expr> {
        let seconds = match (self.kind, self.get_factors()) {
            (LOCAL, [1, 0, 0]) if self.offset.truth() == Some(false) => return Some(read_clock_part(unit)),
            (LOCAL, [1, 0, 0]) => {
                let is_whole_minutes =
                    self.offset.constant().and_then(Value::as_number).is_some_and(|offset| offset % 60.0 == 0.0);
                let resolution = if is_whole_minutes && unit > SECOND { MINUTE } else { SECOND };
                calculate(
                    Function::Add,
                    calculate(Function::Multiply, Expr::Clock(resolution), resolution / SECOND),
                    self.offset.clone(),
                )
            }
            (LOCAL, [0, 1, 0]) | (UTC, [0, 0, 0]) => self.offset.clone(),
            _ => return None,
        };
        let count = Expr::apply(Function::Int, [calculate(Function::FloorDivide, seconds, unit / SECOND)]);
        Some(calculate(Function::Remainder, count, if unit == HOUR { 24 } else { 60 }))
    }

    /// The number of days from today, if it is constant.
    fn get_day_offset(&self) -> Option<i64> {
        let days = self.offset.constant()?.as_number()? / (DAY / SECOND) as f64;
        match (self.kind, self.get_factors()) {
            (LOCAL, [1, 0, 0]) if days.fract() == 0.0 => Some(days as i64),
            (LOCAL, [0, 1, 0]) => Some(days.floor() as i64),
            _ => None,
        }
    }
}

impl Lowering<'_, '_> {
    fn get_date_part(&mut self, time: &Time, part: Calendar) -> Option<Expr> {
        match time.get_day_offset()? {
            0 => Some(self.calendar(part)),
            days if part == Calendar::Weekday => {
                Some(calculate(Function::Remainder, calculate(Function::Add, self.calendar(part), days), 7))
            }
            _ => None,
        }
    }

    /// Returns `None` unless `object` is a datetime or a duration that has the attribute `name`.
    pub(super) fn get_time_member(&mut self, object: &Symbol, name: &str) -> Option<Symbol> {
        let time = match object {
            Symbol::Time(time) => Some(&**time),
            Symbol::Opaque(..) => None,
            _ => return None,
        };
        let value = match (self.infer_types(object), name) {
            (Types::DATETIME, "hour") => time.and_then(|time| time.get_clock_part(HOUR)),
            (Types::DATETIME, "minute") => time.and_then(|time| time.get_clock_part(MINUTE)),
            (Types::DATETIME, "second") => time.and_then(|time| time.get_clock_part(SECOND)),
            (Types::DATETIME, "day") => time.and_then(|time| self.get_date_part(time, Calendar::Day)),
            (Types::DATETIME, "month") => time.and_then(|time| self.get_date_part(time, Calendar::Month)),
            (Types::TIMEDELTA, "seconds" | "days")
                if let Some(age) = time.filter(|time| time.get_factors() == [1, 0, -1] && time.offset == 0.into()) =>
            {
                let days = TimeKind::Number { unit: (DAY / SECOND) as f64, rounding: Some(0.0) };
                return Some(
                    age.with_kind(if name == "days" { days } else { TimeKind::SecondsWithinDay }).into_symbol(),
                );
            }
            (Types::DATETIME, "year" | "microsecond") | (Types::TIMEDELTA, "seconds" | "days" | "microseconds") => None,
            _ => return None,
        };
        Some(value.map_or(opaque_time(Types::INT), Symbol::from))
    }

    /// The text of one directive of `strftime`, such as `H` or `-d`.
    fn format_directive(&mut self, time: &Time, directive: &str) -> Option<Expr> {
        let select_name = |index: Expr, names: &str, first_index: i64, is_short: bool| {
            let names = names.split(' ').map(|name| Expr::from(if is_short { &name[..3] } else { name }));
            let mut cases = names.zip(first_index..);
            let (first, _) = cases.next()?;
            Some(cases.fold(first, |otherwise, (name, own)| Expr::either(index.clone().equals(own), name, otherwise)))
        };
        let number = match directive.trim_start_matches('-') {
            "H" => time.get_clock_part(HOUR)?,
            "M" => time.get_clock_part(MINUTE)?,
            "S" => time.get_clock_part(SECOND)?,
            "I" => {
                let hour = calculate(Function::Add, time.get_clock_part(HOUR)?, 11);
                calculate(Function::Add, calculate(Function::Remainder, hour, 12), 1)
            }
            "d" => self.get_date_part(time, Calendar::Day)?,
            "m" => self.get_date_part(time, Calendar::Month)?,
            "u" => return Some(calculate(Function::Add, self.get_date_part(time, Calendar::Weekday)?, 1)),
            "w" => return Some(calculate(Function::Remainder, self.format_directive(time, "u")?, 7)),
            "p" => {
                return Some(Expr::either(
                    calculate(Function::Less, time.get_clock_part(HOUR)?, 12),
                    "AM".into(),
                    "PM".into(),
                ));
            }
            name @ ("A" | "a") => {
                return select_name(self.get_date_part(time, Calendar::Weekday)?, WEEKDAYS, 0, name == "a");
            }
            name @ ("B" | "b") => {
                return select_name(self.get_date_part(time, Calendar::Month)?, MONTHS, 1, name == "b");
            }
            _ => return None,
        };
        Some(if directive.starts_with('-') { number } else { pad_two_digits(number) })
    }

    fn format_time(&mut self, time: &Time, format: &Symbol) -> Option<Symbol> {
        let format = format.text()?.replace("%T", "%H:%M:%S").replace("%R", "%H:%M");
        let is_now = time.kind == LOCAL && time.get_factors() == [1, 0, 0] && time.offset == 0.into();
        if is_now && ["%H:%M", "%H:%M:%S"].contains(&format.as_str()) {
            return Some(
                time.with_kind(TimeKind::ClockText(if format == "%H:%M" { MINUTE } else { SECOND })).into_symbol(),
            );
        }
        let mut pieces = format.split('%');
        let mut parts = Vec::from_iter(pieces.next().map(Expr::from));
        for piece in pieces {
            let (directive, literal) = piece.split_at_checked(1 + usize::from(piece.starts_with('-')))?;
            parts.extend([self.format_directive(time, directive)?, literal.into()]);
        }
        parts.retain(|part| *part != "".into());
        Some(match <[Expr; 1]>::try_from(parts) {
            Ok([only]) => super::mapped(Function::Concat, only).into(),
            Err(parts) => Expr::apply(Function::Concat, parts).into(),
        })
    }

    /// Python's `str` of a time.
    pub(super) fn format_time_default(&mut self, time: &Time) -> Symbol {
        match time.kind {
            // A template parses this text as a duration again. From a day on, the text starts with the number of days.
            TimeKind::Duration
                if time.get_factors() == [0; 3]
                    && let Some(seconds @ 0.0..86_400.0) = time.offset.constant().and_then(Value::as_number)
                    && seconds.fract() == 0.0 =>
            {
                let seconds = seconds as i64;
                format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60).as_str().into()
            }
            TimeKind::ClockText(_) => time.to_expr().into(),
            _ => opaque_time(Types::TEXT),
        }
    }

    fn build_timedelta(&mut self, counts: &[Symbol]) -> Symbol {
        let mut offset = Expr::from(0);
        for (count, unit) in counts.iter().zip(TIMEDELTA_UNITS).filter(|(count, _)| **count != 0.into()) {
            self.require_types(count, Types::NUMBER);
            offset =
                calculate(Function::Add, offset, calculate(Function::Multiply, self.expr(count), Value::number(unit)));
        }
        // Python rounds a duration to microseconds.
        if self.infer_expr_types(&offset).intersects(Types::FLOAT) {
            let is_zero = offset.truth() == Some(false);
            offset = if is_zero { 0.into() } else { calculate(Function::Round, offset, 6) };
        }
        if exceeds_calendar(&offset) {
            return self.give_up(Types::TIMEDELTA, UNMODELLED_TIME);
        }
        Time::constant(TimeKind::Duration, offset).into_symbol()
    }

    fn build_today_at(&mut self, text: &Symbol) -> Symbol {
        let is_given = self.test_truth(text);
        let offset = self.choose_lazily(&is_given, |this, is_given| {
            if !is_given {
                return 0.into();
            }
            let milliseconds = this.apply(Function::TimeOfDay, std::slice::from_ref(text));
            this.apply(Function::FloorDivide, &[milliseconds, SECOND.into()])
        });
        let mut time = Time::constant(LOCAL, self.expr(&offset));
        time.midnight_factor = 1;
        time.into_symbol()
    }

    /// `now().replace(hour=..., minute=..., second=...)`. Returns `None` for any other call of `replace`.
    pub(super) fn replace_clock_parts(&mut self, arguments: &Arguments) -> Option<Symbol> {
        let [Symbol::Time(time)] = &arguments.positional[..] else { return None };
        let find_limit = |name: &str| CLOCK_PARTS.iter().find(|(known, ..)| *known == name).map(|(_, limit, _)| *limit);
        let limits: Vec<i64> = arguments.named.iter().map(|(name, _)| find_limit(name)).collect::<Option<_>>()?;
        (time.get_day_offset()? == 0).then_some(())?;
        let mut offset = Expr::from(0);
        for (name, _, unit) in &CLOCK_PARTS[..3] {
            let count = match arguments.named.iter().find(|(own, _)| own == name) {
                Some((_, count)) => self.expr(count),
                None => time.get_clock_part(*unit)?,
            };
            offset = calculate(Function::Add, offset, calculate(Function::Multiply, count, unit / SECOND));
        }
        // The fraction of a second is kept unless it is replaced too.
        let microsecond = arguments.named.iter().find(|(name, _)| name == "microsecond");
        let is_whole_second = microsecond.map_or(time.now_factor == 0, |(_, count)| *count == 0.into());
        for ((_, count), limit) in arguments.named.iter().zip(limits) {
            self.require_types(count, Types::INTEGER);
            let is_in_range = Expr::apply(Function::Within, [self.expr(count), (-1).into(), limit.into()]);
            self.record_failure(Expr::either(is_in_range, true.into(), Value::Error.into()));
        }
        let mut replaced = Time::constant(LOCAL, offset);
        replaced.midnight_factor = 1;
        Some(if is_whole_second { replaced.into_symbol() } else { opaque_time(Types::DATETIME) })
    }

    /// Returns `None` unless `name` is a function or method of times that is modelled for these arguments.
    pub(super) fn call_time_function(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        match (name, arguments) {
            ("now" | "utcnow", []) => {
                let mut time = Time::constant(if name == "now" { LOCAL } else { UTC }, 0.into());
                time.now_factor = 1;
                Some(time.into_symbol())
            }
            ("timedelta", _) => Some(self.build_timedelta(arguments)),
            ("today_at", [text]) => Some(self.build_today_at(text)),
            (_, [Symbol::Time(time), rest @ ..]) if let Some(result) = self.call_on_time(name, time, rest) => {
                Some(result)
            }
            (_, [value, rest @ ..]) => self.call_on_other_value(name, value, rest),
            _ => None,
        }
    }

    fn call_on_time(&mut self, name: &str, time: &Time, rest: &[Symbol]) -> Option<Symbol> {
        use TimeKind::*;
        let is_timestamp = time.get_factors().iter().sum::<i32>() != 0;
        let kind = match (name, time.kind) {
            ("as_timestamp" | "timestamp", Instant { .. }) | ("total_seconds", Duration) => SECONDS,
            ("as_local" | "astimezone", Instant { .. }) => LOCAL,
            ("as_datetime", Instant { .. }) | ("float", Number { .. } | SecondsWithinDay) => time.kind,
            ("as_datetime", SECONDS) => UTC,
            ("int", SecondsWithinDay | Number { rounding: Some(_), .. }) => time.kind,
            // The fraction of a second in a timestamp is below the resolution of the model.
            ("int", SECONDS) if is_timestamp => SECONDS,
            ("int", Number { unit, .. }) => Number { unit, rounding: Some(0.0) },
            ("abs", Number { .. }) if time.get_factors() == [1, 0, -1] && time.offset == 0.into() => time.kind,
            ("round", Number { unit, rounding: None }) if rest[0] == 0.into() => match rest[1].text()? {
                "common" => Number { unit, rounding: Some(0.5) },
                "floor" => Number { unit, rounding: Some(0.0) },
                "ceil" => Number { unit, rounding: Some(1.0) },
                _ => return None,
            },
            ("time", LOCAL) if time.get_day_offset() == Some(0) => {
                let mut time_of_day = time.with_kind(TimeOfDay);
                time_of_day.midnight_factor -= 1;
                return Some(time_of_day.into_symbol());
            }
            ("weekday", _) => return self.get_date_part(time, Calendar::Weekday).map(Symbol::from),
            ("isoweekday", _) => return self.format_directive(time, "u").map(Symbol::from),
            ("strftime", Instant { .. }) => return self.format_time(time, &rest[0]),
            ("timestamp_custom", SECONDS) => {
                return self
                    .format_time(&time.with_kind(Instant { is_local: rest[1].constant()?.is_true() }), &rest[0]);
            }
            _ => return None,
        };
        Some(time.with_kind(kind).into_symbol())
    }

    /// The unknown result of a call, with a possible failure unless the types rule it out.
    fn call_on_other_value(&mut self, name: &str, value: &Symbol, rest: &[Symbol]) -> Option<Symbol> {
        let (result_types, default) = match name {
            "as_timestamp" => (Types::FLOAT, rest.first()),
            "timestamp_local" | "timestamp_utc" => (Types::TEXT, rest.first()),
            "timestamp_custom" => (Types::TEXT, rest.get(2)),
            // Without a default, text that is no date gives `None`. The result may have no time zone.
            "as_datetime" => (Types::DATETIME | Types::OTHER | Types::NONE, rest.first()),
            "relative_time" | "time_since" | "time_until" => {
                return Some(opaque_time(self.infer_types(value) | Types::TEXT));
            }
            "as_local" | "astimezone" => (Types::DATETIME, None),
            "timestamp" | "total_seconds" => (Types::FLOAT, None),
            "weekday" | "isoweekday" => (Types::INT, None),
            "strftime" | "isoformat" => (Types::TEXT, None),
            "time" | "date" => (Types::OTHER, None),
            _ => return None,
        };
        let types = self.infer_types(value);
        let accepted_types = match name {
            "timestamp_local" | "timestamp_utc" | "timestamp_custom" => Types::NUMBER,
            "as_datetime" => Types::DATETIME | Types::NUMBER | Types::TEXT,
            "total_seconds" => Types::TIMEDELTA,
            _ => Types::DATETIME,
        };
        if ["strftime", "timestamp_custom"].contains(&name) && self.infer_types(&rest[0]) != Types::TEXT {
            return None;
        }
        let is_accepted = self.test_types(value, accepted_types);
        let may_parse = matches!(value, Symbol::Expr(seconds) if exceeds_calendar(seconds))
            || name == "as_timestamp" && types.intersects(Types::TEXT | Types::OTHER)
            || default.is_some() && name == "as_datetime" && types.intersects(Types::TEXT)
            || accepted_types == Types::DATETIME && types.intersects(Types::OTHER);
        let is_accepted = if may_parse { Expr::unknown(UNMODELLED_TIME) } else { is_accepted };
        if name == "as_datetime" {
            self.require_types(value, Types::DEFINED);
        }
        Some(self.choose_lazily(&is_accepted, |this, is_accepted| match (is_accepted, default, value) {
            (true, _, Symbol::Expr(timestamp))
                if name == "timestamp_custom" && rest[1].constant().is_some_and(|is_local| !is_local.is_true()) =>
            {
                this.format_time(&Time::constant(UTC, timestamp.clone()), &rest[0]).unwrap_or(opaque_time(result_types))
            }
            (true, ..) if name == "as_datetime" && !types.intersects(Types::TEXT) => opaque_time(Types::DATETIME),
            (true, ..) => opaque_time(result_types),
            (false, Some(default), _) => default.clone(),
            (false, None, _) => this.fail(),
        }))
    }
}
