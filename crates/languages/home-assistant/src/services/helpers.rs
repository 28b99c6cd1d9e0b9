//! Commands to entities that hold a number, a text, an option or a time, and to timers.

use kripke_home::time::{self, DAY};
use kripke_home::{AssignmentKind, Countdown, Exit, Expr, Function, Op, Value};

use super::Call;
use super::fields::{test_membership, test_range};
use super::table::Command;
use crate::Lowering;
use crate::entities::domain_of;
use crate::templates::mapped;
use crate::yaml::Node;

/// How a run ends when an entity of `domain` rejects a value.
pub fn get_rejection_exit(domain: &str) -> Exit {
    if domain == "input_select" { Exit::Failed } else { Exit::Invalid }
}

impl Lowering<'_, '_> {
    /// A numeric option of a declared helper, which is unknown if it is a secret.
    pub fn get_helper_number(&self, name: &str, key: &str) -> Option<Expr> {
        let number = self.helpers.get(name)?.get(key)?.value().and_then(Value::to_number);
        Some(number.map_or_else(|| Expr::unknown("a secret"), |number| Value::number(number).into()))
    }

    /// The condition under which the entity `name` accepts `value`. One that is not declared accepts any.
    pub(super) fn test_helper_value(&mut self, name: &str, value: &Expr) -> Expr {
        let (id, helper) = (self.entity(name), self.helpers.get(name).cloned());
        let Some(helper) = helper else { return true.into() };
        let entity = &self.home[id];
        let has_secret =
            |keys: &[&str]| keys.iter().any(|key| helper.get(key).is_some_and(|node| node.value().is_none()));
        match domain_of(name) {
            _ if has_secret(&["min", "max", "minimum", "maximum", "step", "pattern"]) => Expr::unknown("a secret"),
            "input_select" if !entity.has_finite_domain => Expr::unknown("options that an action replaces"),
            "input_select" => {
                self.test_value(value, |value| test_membership(mapped(Function::Concat, value), entity.values.clone()))
            }
            "input_text" => {
                let [minimum, maximum] = [("min", 0.0), ("max", 100.0)].map(|(key, default)| {
                    helper.get(key).and_then(Node::value).and_then(Value::to_number).unwrap_or(default)
                });
                self.test_value(value, |value| {
                    let text = mapped(Function::Concat, value);
                    let pattern = helper.word("pattern").map(|pattern| format!("^(?:{pattern})"));
                    let is_match =
                        pattern.map(|pattern| Expr::apply(Function::Search, [text.clone(), pattern.as_str().into()]));
                    let minimum = if minimum > 0.0 { minimum } else { f64::NEG_INFINITY };
                    Expr::all(
                        [test_range(mapped(Function::Length, text), minimum, maximum)].into_iter().chain(is_match),
                    )
                })
            }
            domain => {
                let (minimum, maximum) = entity.bounds.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
                let step = self.get_helper_number(name, "step").filter(|step| domain == "counter" && *step != 1.into());
                self.test_value(value, |value| {
                    let value = if domain == "counter" {
                        Expr::apply(Function::Int, [value, Value::None.into()])
                    } else {
                        value
                    };
                    let is_multiple =
                        step.clone().map(|step| Expr::apply(Function::Remainder, [value.clone(), step]).equals(0));
                    Expr::all([test_range(value, minimum, maximum)].into_iter().chain(is_multiple))
                })
            }
        }
    }

    /// Converts `value` to the type that the entity `name` holds.
    pub(super) fn convert_helper_value(name: &str, value: Expr) -> Expr {
        match domain_of(name) {
            "counter" => mapped(Function::Int, value),
            "input_number" | "number" => mapped(Function::Float, value),
            _ => value,
        }
    }

    fn lower_assignment(&mut self, name: &str, key: &str, call: &Call) {
        let Some(value) = self.get_field(call, key) else { return };
        let (is_accepted, span) = (self.test_helper_value(name, &value), call.span);
        let value = Self::convert_helper_value(name, value);
        let exit = get_rejection_exit(domain_of(name));
        // An `input_text` ignores a value that it does not accept.
        if call.defers_failure || domain_of(name) == "input_text" {
            self.branch(is_accepted, span, |this| this.emit_state(name, value, AssignmentKind::Plain, span), |_| {});
        } else if is_accepted.truth() == Some(false) {
            self.emit_failure(&call.format_name(), &format!("{name} does not accept its `{key}`"), exit, span);
        } else {
            self.emit_assertion(is_accepted, exit, span);
            self.emit_state(name, value, AssignmentKind::Plain, span);
        }
    }

    fn get_relative_option(&mut self, name: &str, options: &[Value], offset: i64, call: &Call) -> Expr {
        let current = Expr::Entity(self.entity(name));
        let cycles = self.get_field(call, "cycle").map_or(true.into(), |cycle| mapped(Function::Affirms, cycle));
        options.iter().zip(0..).fold(current.clone(), |otherwise, (option, index)| {
            let wrapped_index = (index + offset).rem_euclid(options.len() as i64);
            let next = Expr::from(options[wrapped_index as usize].clone());
            let next = if wrapped_index == index + offset {
                next
            } else {
                Expr::either(cycles.clone(), next, option.clone().into())
            };
            Expr::either(current.clone().equals(option.clone()), next, otherwise)
        })
    }

    /// The state of an `input_datetime` after `set_datetime`. Only a constant time of day is followed.
    fn get_datetime_state(&mut self, name: &str, call: &Call) -> Option<Expr> {
        let times = self.get_field(call, "time").filter(|_| self.holds_time_of_day(name))?;
        let format_time = |value: &Value| {
            let time = value
                .as_text()
                .filter(|text| text.contains(':'))
                .and_then(time::parse)
                .filter(|time| (0..DAY).contains(time))?;
            Some(Expr::from(time::on_the_clock(time).as_str()))
        };
        let mut cases = self.cases(&times.into()).ok()?.into_iter();
        let last = format_time(&cases.next_back()?.1)?;
        cases.try_fold(last, |otherwise, (test, value)| Some(Expr::either(test, format_time(&value)?, otherwise)))
    }

    pub(super) fn lower_value_command(&mut self, name: &str, command: Command, call: &Call) {
        let (id, span) = (self.entity(name), call.span);
        let options = self.home[id].has_finite_domain.then(|| self.home[id].values.clone());
        let get_option = |key: &str, default: i64| match self.helpers.contains_key(name) {
            true => self.get_helper_number(name, key).unwrap_or(default.into()),
            false => Expr::unknown("a helper that is not in the files"),
        };
        let (value, assignment) = match (command, &options) {
            (Command::SetValue, _) => return self.lower_assignment(name, "value", call),
            (Command::SelectOption, _) => return self.lower_assignment(name, "option", call),
            (Command::SetOptions, _) => {
                self.facts.changing_options.insert(name.to_owned());
                return self.emit_entity_havoc(name, call);
            }
            (Command::Increment(step_count), _) => {
                let number_type = if domain_of(name) == "counter" { Function::Int } else { Function::Float };
                let operator = if step_count > 0 { Function::Add } else { Function::Subtract };
                let current = Expr::apply(number_type, [Expr::Entity(id), 0.into()]);
                (Expr::apply(operator, [current, get_option("step", 1)]), AssignmentKind::Relative)
            }
            (Command::Reset, _) => (get_option("initial", 0), AssignmentKind::Plain),
            (Command::SelectFirst, Some(options)) => (options[0].clone().into(), AssignmentKind::Plain),
            (Command::SelectLast, Some(options)) => (options[options.len() - 1].clone().into(), AssignmentKind::Plain),
            (Command::SelectRelative(offset), Some(options)) => {
                (self.get_relative_option(name, options, offset, call), AssignmentKind::Relative)
            }
            (Command::SelectRelative(_), None) => {
                (Expr::unknown("options that are not in the files"), AssignmentKind::Relative)
            }
            (Command::SetDateTime, _) => {
                let state = self.get_datetime_state(name, call).unwrap_or_else(|| Expr::unknown("dates or times"));
                if state.constant().is_none() {
                    self.emit_assertion(Expr::unknown("dates or times"), Exit::Invalid, span);
                }
                (state, AssignmentKind::Plain)
            }
            _ => (Expr::unknown("options that are not in the files"), AssignmentKind::Plain),
        };
        self.emit_state(name, value, assignment, span);
    }

    pub(super) fn lower_timer_command(&mut self, name: &str, command: Command, call: &Call) {
        let (timer, span) = (self.entity(name), call.span);
        let action = match command {
            Command::PauseTimer => Countdown::Pause,
            Command::CancelTimer => Countdown::Cancel,
            Command::FinishTimer => Countdown::Finish,
            Command::ChangeTimer => {
                self.emit_assertion(Expr::Entity(timer).equals("active"), Exit::Failed, span);
                self.emit_assertion(Expr::unknown("a timer's remaining time"), Exit::Failed, span);
                self.emit_entity_havoc(name, call);
                Countdown::Start(Some(self.steering(Expr::unknown("`timer.change`"), "a duration", span)))
            }
            _ => {
                let has_known_duration = self
                    .helpers
                    .get(name)
                    .cloned()
                    .is_some_and(|helper| self.get_constant_duration(helper.get("duration")).is_some());
                let duration = match call.data.entry("duration") {
                    Some(duration) => Some(self.duration(duration)),
                    None if call.has_unknown_fields => Some(Expr::unknown("computed data")),
                    None => (!has_known_duration)
                        .then(|| Expr::unknown(&format!("the duration of {name}, which is not in the files"))),
                };
                Countdown::Start(duration.map(|duration| self.steering(duration, "a duration", span)))
            }
        };
        self.home.emit(Op::Countdown(timer, action), span);
    }
}
