//! Enumerates the values that an expression can have.

use kripke_home::time::{DAY, HOUR};
use kripke_home::{EntityId, Expr, Kind, Value};

use super::{MAX_EXPRESSION, MAX_POSSIBLE, Symbol};
use crate::Lowering;

impl Lowering<'_, '_> {
    /// The first thing in the expression that is not modelled.
    pub fn unknown_in(&self, expr: &Expr) -> Option<String> {
        let mut found = None;
        self.home.trace(expr, &mut |part| {
            if let (Expr::Unknown(reason), None) = (part, &found) {
                found = Some(reason.to_string());
            }
        });
        found
    }

    /// Every value but an error that the expression can have, if there are at most [`MAX_POSSIBLE`].
    pub fn possible(&self, expr: &Expr) -> Option<Vec<Value>> {
        self.enumerate_values(expr, &mut { MAX_EXPRESSION / 8 })
    }

    fn enumerate_states(&self, id: EntityId) -> Option<Vec<Value>> {
        let entity = &self.home[id];
        let absent_states = match (&entity.kind, entity.bounds) {
            (Kind::Calendar(_), Some((low, high))) => {
                return Some((low as i64..=high as i64).map(Value::Int).collect());
            }
            _ if !entity.has_finite_domain => return None,
            (Kind::Sensor | Kind::Device | Kind::Derived(_), _) => &["unavailable", "unknown"][..],
            _ => &[],
        };
        Some(entity.values.iter().cloned().chain(absent_states.iter().map(|state| Value::text(state))).collect())
    }

    fn enumerate_values(&self, expr: &Expr, remaining_steps: &mut usize) -> Option<Vec<Value>> {
        *remaining_steps = remaining_steps.checked_sub(1)?;
        let mut enumerate_union = |parts: &[Expr]| {
            let sets = parts.iter().map(|part| self.enumerate_values(part, remaining_steps));
            Some(sets.collect::<Option<Vec<_>>>()?.concat())
        };
        let mut values = match expr {
            Expr::Constant(value) => vec![value.clone()],
            _ if expr.is_boolean() => vec![Value::Bool(false), Value::Bool(true)],
            Expr::Entity(entity) | Expr::Before(entity) => self.enumerate_states(*entity)?,
            Expr::Clock(HOUR) => (0..DAY / HOUR).map(Value::Int).collect(),
            Expr::Local(slot) => enumerate_union(&self.home.slots[slot.0 as usize])?,
            Expr::If(parts) => enumerate_union(&parts[1..])?,
            Expr::And(parts) | Expr::Or(parts) => enumerate_union(parts)?,
            Expr::Apply(function, operands) => {
                let mut rows = vec![Vec::new()];
                for operand in operands.iter() {
                    let values = self.enumerate_values(operand, remaining_steps)?;
                    (values.len() * rows.len() <= MAX_POSSIBLE).then_some(())?;
                    rows = rows
                        .iter()
                        .flat_map(|row| values.iter().map(|value| [&row[..], std::slice::from_ref(value)].concat()))
                        .collect();
                }
                rows.iter().map(|row| function.apply(row)).collect()
            }
            _ => return None,
        };
        values.sort();
        values.dedup();
        values.retain(|value| *value != Value::Error);
        (values.len() <= MAX_POSSIBLE && !values.contains(&Value::Unknown)).then_some(values)
    }

    /// Each value that the symbol can have, with the test for it.
    pub fn cases(&mut self, symbol: &Symbol) -> Result<Vec<(Expr, Value)>, String> {
        let expr = self.expr(symbol);
        match self.possible(&expr) {
            Some(values) if values.len() == 1 => Ok(vec![(true.into(), values[0].clone())]),
            Some(values) => Ok(values.into_iter().map(|value| (expr.clone().equals(value.clone()), value)).collect()),
            None => Err(self.unknown_in(&expr).unwrap_or_else(|| "a name that only the running home knows".to_owned())),
        }
    }

    /// Applies `operation` to each value that `symbol` can have. Returns the reason if they cannot be enumerated.
    pub fn map_values(
        &mut self,
        symbol: &Symbol,
        mut operation: impl FnMut(&mut Self, &Value) -> Symbol,
    ) -> Result<Symbol, String> {
        let mut merged = None;
        for (test, value) in self.cases(symbol)?.into_iter().rev() {
            let result = self.under(&test, |this| operation(this, &value));
            merged = Some(match merged {
                Some(otherwise) => self.either(&test, result, otherwise),
                None => result,
            });
        }
        Ok(merged.unwrap_or(Value::Error.into()))
    }
}
