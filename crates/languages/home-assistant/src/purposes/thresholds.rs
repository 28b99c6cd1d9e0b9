//! The `threshold` option of purpose-specific triggers and conditions.

use kripke_home::{Expr, Function, Value};

use super::Subject;
use super::table::Unit;
use crate::Lowering;
use crate::services::fields::test_number;
use crate::yaml::Node;

/// The quantity of `unit`, and the factor and the offset that convert a value to that quantity's base unit.
fn get_conversion(unit: &str) -> Option<(&'static str, f64, f64)> {
    Some(match unit {
        "°C" => ("temperature", 1.0, 0.0),
        "°F" => ("temperature", 5.0 / 9.0, -160.0 / 9.0),
        "K" => ("temperature", 1.0, -273.15),
        "W" => ("power", 1.0, 0.0),
        "kW" => ("power", 1e3, 0.0),
        _ => return None,
    })
}

fn convert_number(number: f64, from_unit: &str, to_unit: &str) -> Option<f64> {
    let (from, to) = (get_conversion(from_unit)?, get_conversion(to_unit)?);
    (from.0 == to.0).then(|| ((number * from.1 + from.2 - to.2) / to.1 * 1e9).round() / 1e9)
}

impl Lowering<'_, '_> {
    /// The unit in which `subject` holds its value, if the files give it.
    fn get_subject_unit(&self, subject: &Subject, unit: Unit) -> Option<String> {
        match subject.value == subject.owner {
            true => self.get_entity_option(&subject.name, "unit_of_measurement"),
            false => self
                .declarations
                .temperature_unit
                .clone()
                .filter(|_| unit == Unit::Convertible && !subject.name.starts_with("weather.")),
        }
    }

    /// A limit of `threshold`, in the unit of the value of `subject`. A unit that is not known is taken to fit.
    fn lower_limit(&mut self, limit: &Node, subject: &Subject, unit: Unit) -> Option<Expr> {
        let uses_entity = limit.word("active_choice").map_or(!limit.has("number"), |choice| choice == "entity");
        let subject_unit = self.get_subject_unit(subject, unit);
        let (value, limit_unit) = if uses_entity {
            let name = self.resolve_entity_id(limit.get("entity")?.text()?);
            // A declared helper without a unit has none.
            let limit_unit = self
                .get_entity_option(&name, "unit_of_measurement")
                .or(self.helpers.contains_key(&name).then(String::new));
            (Expr::Entity(self.entity(&name)), limit_unit)
        } else {
            let number = limit.get("number")?.value()?.to_number()?;
            (Value::number(number).into(), limit.word("unit_of_measurement").filter(|_| unit == Unit::Convertible))
        };
        let invalid_limit = Some(Expr::from("unavailable"));
        match (unit, limit_unit.as_deref(), subject_unit.as_deref()) {
            (Unit::Fixed(expected), Some(actual), _) if actual != expected => invalid_limit,
            (Unit::PercentOf(_), Some(actual), _) if actual != "%" => invalid_limit,
            (Unit::Convertible, Some(""), _) => invalid_limit,
            (Unit::PercentOf(maximum), ..) => {
                let product =
                    Expr::apply(Function::Multiply, [Expr::apply(Function::Float, [value.clone()]), maximum.into()]);
                Some(Expr::either(
                    test_number(value),
                    Expr::apply(Function::Divide, [product, 100.into()]),
                    invalid_limit?,
                ))
            }
            (Unit::Convertible, Some(from_unit), Some(to_unit)) if from_unit != to_unit => {
                Some(Value::number(convert_number(value.constant()?.as_number()?, from_unit, to_unit)?).into())
            }
            _ => Some(value),
        }
    }

    /// Whether `value`, a value of `subject`, satisfies the option `threshold` of `node`.
    pub(super) fn test_threshold(&mut self, value: Expr, subject: &Subject, unit: Unit, node: &Node) -> Option<Expr> {
        let threshold = node.get("threshold")?;
        if matches!((unit, self.get_subject_unit(subject, unit)), (Unit::Fixed(expected), Some(actual)) if actual != expected)
        {
            return Some(false.into());
        }
        let mut lower_limit = |key: &str| self.lower_limit(threshold.get(key)?, subject, unit);
        let test_above = |limit: Expr| Expr::apply(Function::Within, [value.clone(), limit, Value::None.into()]);
        let test_below = |limit: Expr| Expr::apply(Function::Within, [value.clone(), Value::None.into(), limit]);
        Some(match threshold.get("type")?.text()? {
            "any" => test_number(value),
            "above" => test_above(lower_limit("value")?),
            "below" => test_below(lower_limit("value")?),
            threshold_type @ ("between" | "outside") => {
                let (minimum, maximum) = (lower_limit("value_min")?, lower_limit("value_max")?);
                let are_numbers = [&value, &minimum, &maximum].map(|operand| test_number(operand.clone()));
                let is_outside = Expr::any([test_below(minimum), test_above(maximum)]);
                Expr::all(are_numbers.into_iter().chain([if threshold_type == "outside" {
                    is_outside
                } else {
                    is_outside.negated()
                }]))
            }
            _ => return None,
        })
    }
}
