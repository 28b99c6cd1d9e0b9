//! Validation of an action's data.

use kripke_home::{Exit, Expr, Function, Op, Value};
use kripke_source::Span;

use crate::Lowering;
use crate::targets::TARGET_KEYS;
use crate::templates::{Symbol, mapped};

#[derive(Clone, Copy)]
pub enum FieldType {
    Any,
    Text,
    Boolean,
    Number,
    /// The limits are inclusive.
    Range(i64, i64),
    /// The number is truncated before it is compared.
    IntegerRange(i64, i64),
    Choice(&'static [&'static str]),
    /// A list of numbers from 0 up to these limits.
    Tuple(&'static [i64]),
}

pub struct Field {
    pub key: &'static str,
    pub field_type: FieldType,
    pub is_required: bool,
    /// At most one field of a group may be given.
    pub exclusion_group: Option<&'static str>,
}

/// Applies `test` to each outcome of a choice, so that constant outcomes give a constant result.
pub fn test_outcomes(value: &Expr, test: &impl Fn(Expr) -> Expr) -> Expr {
    match value {
        Expr::If(parts) => {
            Expr::either(parts[0].clone(), test_outcomes(&parts[1], test), test_outcomes(&parts[2], test))
        }
        // The run has already ended at the template's own check.
        Expr::Constant(Value::Error) => true.into(),
        _ => test(value.clone()),
    }
}

pub fn test_number(value: Expr) -> Expr {
    if value.is_number() { true.into() } else { mapped(Function::IsNumber, value) }
}

/// Whether `value` is a number from `minimum` to `maximum`.
pub fn test_range(value: Expr, minimum: f64, maximum: f64) -> Expr {
    let test_outside =
        |above: Value, below: Value| Expr::apply(Function::Within, [value.clone(), above.into(), below.into()]);
    let is_below = minimum.is_finite().then(|| test_outside(Value::None, Value::number(minimum)));
    let is_above = maximum.is_finite().then(|| test_outside(Value::number(maximum), Value::None));
    Expr::all([test_number(value.clone())].into_iter().chain(is_below.into_iter().chain(is_above).map(Expr::negated)))
}

pub fn test_membership(value: Expr, values: impl IntoIterator<Item = impl Into<Value>>) -> Expr {
    match Vec::from_iter(values.into_iter().map(Into::into)).as_slice() {
        [] => false.into(),
        [only] => value.equals(only.clone()),
        values => Expr::apply(Function::In, [value, Value::List(values.into()).into()]),
    }
}

impl Lowering<'_, '_> {
    /// Applies `test` to `value`. The result is constant if all possible values agree.
    pub fn test_value(&self, value: &Expr, test: impl Fn(Expr) -> Expr) -> Expr {
        let result = test_outcomes(value, &test);
        let is_always_true =
            |values: Vec<Value>| values.into_iter().all(|value| test(value.into()).truth() == Some(true));
        if result.truth().is_none() && self.possible(value).is_some_and(is_always_true) { true.into() } else { result }
    }

    fn validate_field(&mut self, field_type: FieldType, symbol: &Symbol) -> Expr {
        let is_collection = matches!(symbol, Symbol::List(_) | Symbol::Map(_));
        match field_type {
            FieldType::Any => return true.into(),
            FieldType::Tuple(limits) => {
                let Some(items) =
                    symbol.items().filter(|items| items.iter().all(|(guard, _)| guard.truth() == Some(true)))
                else {
                    // Rendered text such as `1, 2, 3` becomes a tuple.
                    let is_scalar =
                        symbol.constant().is_some_and(|value| value.as_text().is_none_or(|text| !text.contains(',')));
                    return if is_scalar { false.into() } else { Expr::unknown("a computed colour") };
                };
                let tests = items.iter().zip(limits).map(|((_, item), &limit)| {
                    self.validate_field(
                        if limit == 255 { FieldType::IntegerRange(0, limit) } else { FieldType::Range(0, limit) },
                        item,
                    )
                });
                return Expr::all([(items.len() == limits.len()).into()].into_iter().chain(tests.collect::<Vec<_>>()));
            }
            // Home Assistant accepts a collection as text only if a template gave it.
            FieldType::Text if is_collection => return Expr::unknown("a collection as text"),
            _ if is_collection => return false.into(),
            _ => {}
        }
        let value = self.expr(symbol);
        self.test_value(&value, |value| match field_type {
            FieldType::Text if value.is_number() || value.is_boolean() => true.into(),
            FieldType::Text => value.equals(Value::None).negated(),
            FieldType::Boolean if value.is_boolean() || value.is_number() => true.into(),
            FieldType::Boolean => test_membership(
                mapped(Function::Lower, value),
                ["1", "true", "yes", "on", "enable", "0", "false", "no", "off", "disable"],
            ),
            FieldType::Range(minimum, maximum) => test_range(value, minimum as f64, maximum as f64),
            FieldType::IntegerRange(minimum, maximum) => {
                let above = if maximum == i64::MAX { Value::None } else { Value::Int(maximum + 1) };
                Expr::apply(Function::Within, [value, (minimum - 1).into(), above.into()])
            }
            FieldType::Choice(choices) => test_membership(value, choices.iter().copied()),
            _ => test_number(value),
        })
    }

    /// The condition under which `data` is valid, or why it never is.
    pub fn validate_data(&mut self, fields: &[Field], data: &Symbol) -> Result<Expr, String> {
        let Symbol::Map(entries) = data else { return Ok(Expr::unknown("computed data")) };
        let is_common_key = |key: &str| TARGET_KEYS.contains(&key) || ["exclude", "metadata"].contains(&key);
        if let Some((key, _)) =
            entries.iter().find(|(key, _)| !is_common_key(key) && fields.iter().all(|field| field.key != key))
        {
            return Err(format!("it has no field `{key}`"));
        }
        let (mut tests, mut used_groups) = (Vec::new(), Vec::new());
        for field in fields {
            let Some(value) = data.entry(field.key) else {
                if field.is_required {
                    return Err(format!("it requires the field `{}`", field.key));
                }
                continue;
            };
            if let Some(group) = field.exclusion_group.filter(|group| used_groups.contains(group)) {
                return Err(format!("it takes only one field for the {group}"));
            }
            used_groups.extend(field.exclusion_group);
            match self.validate_field(field.field_type, value) {
                test if test.truth() == Some(false) => return Err(format!("the value of `{}` is invalid", field.key)),
                test => tests.push(test),
            }
        }
        Ok(Expr::all(tests))
    }

    /// Ends the run with `exit` unless `is_valid` is true. Returns whether the run can go on.
    pub fn emit_assertion(&mut self, is_valid: Expr, exit: Exit, span: Span) -> bool {
        let truth = is_valid.truth();
        if truth != Some(true) {
            self.home.emit(Op::Check(Expr::either(is_valid, Value::None.into(), Value::Error.into()), exit), span);
        }
        truth != Some(false)
    }

    /// An action that always fails.
    pub fn emit_failure(&mut self, action: &str, reason: &str, exit: Exit, span: Span) {
        self.remark(format!("`{action}` always fails: {reason}"), span);
        self.home.emit(Op::Emit { name: action.into(), key: None, is_noticed: false }, span);
        self.emit_assertion(false.into(), exit, span);
    }

    /// An action that may take any time, and may fail.
    pub fn emit_unknown_completion(&mut self, span: Span) {
        self.home.emit(Op::Delay(Expr::unknown("the duration of an action")), span);
        self.home.emit(Op::Check(Expr::unknown("the result of an action"), Exit::Failed), span);
    }
}
