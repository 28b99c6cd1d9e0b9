//! Conditions on the time of day, the weekday and the sun.

use kripke_home::time::{self, HOUR, MINUTE, Moment, SECOND};
use kripke_home::{Calendar, Expr, Function, Value};

use crate::Lowering;
use crate::entities::domain_of;
use crate::yaml::Node;

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

pub fn test_sun_up() -> Expr {
    Expr::all([Expr::Past(Moment::Sunrise(0)), Expr::Past(Moment::Sunset(0)).negated()])
}

/// Whether the time of day is at least `limit`, in milliseconds.
fn test_past(limit: &Expr) -> Expr {
    match limit.constant() {
        Some(&Value::Int(0)) => true.into(),
        Some(&Value::Int(time)) => Expr::Past(Moment::Clock(time)),
        _ => Expr::apply(
            Function::LessOrEqual,
            [limit.clone(), Expr::apply(Function::Multiply, [Expr::Clock(SECOND), SECOND.into()])],
        ),
    }
}

impl Lowering<'_, '_> {
    pub fn test_weekday(&mut self, node: &Node) -> Expr {
        let Some(days) = node.get("weekday") else { return true.into() };
        let get_index =
            |day: &Node| Some(Value::Int(WEEKDAYS.iter().position(|&name| day.text() == Some(name))? as i64));
        match days.items().iter().map(get_index).collect::<Option<Vec<Value>>>() {
            Some(indices) if (0..7).all(|index| indices.contains(&Value::Int(index))) => true.into(),
            Some(indices) => {
                Expr::apply(Function::In, [self.calendar(Calendar::Weekday), Value::List(indices.into()).into()])
            }
            None => Expr::unknown("a weekday that is not known"),
        }
    }

    /// The time of day in milliseconds that `after` or `before` gives, and the condition under which there is one.
    fn lower_time_limit(&mut self, limit: &Node) -> (Expr, Expr) {
        let Some(text) = limit.text() else { return (Expr::unknown("a time that is not known"), true.into()) };
        if let Some(time) = time::parse(text) {
            return (time.into(), true.into());
        }
        if !["input_datetime", "time"].contains(&domain_of(text)) {
            return (Expr::unknown("a time that a sensor holds"), true.into());
        }
        let time = Expr::apply(Function::TimeOfDay, [Expr::Entity(self.entity(text))]);
        let has_time = time.clone().equals(Value::None).negated();
        if self.holds_time_of_day(text) {
            return (time, has_time);
        }
        let parts =
            [("hour", HOUR, 23), ("minute", MINUTE, 59), ("second", SECOND, 59)].map(|(attribute, unit, default)| {
                let count = Expr::apply(Function::Int, [Expr::Entity(self.attribute(text, attribute)), default.into()]);
                Expr::apply(Function::Multiply, [count, unit.into()])
            });
        let sum = parts.into_iter().reduce(|sum, part| Expr::apply(Function::Add, [sum, part])).unwrap_or(0.into());
        (Expr::either(has_time, time, sum), true.into())
    }

    pub(super) fn lower_time_condition(&mut self, node: &Node) -> Expr {
        let [after, before] = ["after", "before"].map(|key| node.get(key).map(|limit| self.lower_time_limit(limit)));
        let mut tests: Vec<Expr> = after.iter().chain(&before).map(|(_, has_time)| has_time.clone()).collect();
        let after = after.map_or(0.into(), |(time, _)| time);
        tests.push(match before {
            Some((before, _)) => {
                let ends = [test_past(&after), test_past(&before).negated()];
                let is_within_day = Expr::apply(Function::Less, [after, before]);
                Expr::either(is_within_day, Expr::all(ends.clone()), Expr::any(ends))
            }
            None => test_past(&after),
        });
        tests.push(self.test_weekday(node));
        Expr::all(tests)
    }

    pub(super) fn lower_sun_condition(&mut self, node: &Node) -> Option<Expr> {
        let [after, before] = ["after", "before"].map(|key| {
            let offset = self.get_constant_duration(node.get(&format!("{key}_offset")))?;
            match node.get(key).map(Node::text) {
                None => Some(None),
                Some(Some("sunrise")) => Some(Some(Moment::Sunrise(offset))),
                Some(Some("sunset")) => Some(Some(Moment::Sunset(offset))),
                Some(_) => None,
            }
        });
        let (after, before) = (after?, before?);
        let ends = after.map(Expr::Past).into_iter().chain(before.map(|before| Expr::Past(before).negated()));
        let is_night = matches!((after, before), (Some(Moment::Sunset(_)), Some(Moment::Sunrise(_))));
        Some(if is_night { Expr::any(ends) } else { Expr::all(ends) })
    }
}
