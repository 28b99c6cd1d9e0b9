//! The value of an expression.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Interpreter, State};
use crate::expression::wrap;
use crate::{Expr, ExprId, FaultId, VariableId};

/// The values of large expressions in one state. Without them, shared parts could take exponential time.
pub(super) type Known = FxHashMap<ExprId, i64>;

impl Interpreter<'_> {
    pub fn evaluate(&self, state: &State, expression: ExprId) -> Result<i64, FaultId> {
        self.recall(state, expression, &mut Known::default())
    }

    #[inline]
    pub(super) fn recall(&self, state: &State, expression: ExprId, known: &mut Known) -> Result<i64, FaultId> {
        if !self.model.is_large(expression) {
            return self.compute(state, expression, known);
        }
        if let Some(&value) = known.get(&expression) {
            return Ok(value);
        }
        self.compute(state, expression, known).inspect(|&value| _ = known.insert(expression, value))
    }

    fn compute(&self, state: &State, expression: ExprId, known: &mut Known) -> Result<i64, FaultId> {
        let model = self.model;
        let mut value = |operand| self.recall(state, operand, known);
        Ok(match model[expression] {
            Expr::Constant(value) => value,
            Expr::Read(variable, index) => state.0[model[variable].cells()][value(index)? as usize],
            Expr::At(process, locations) => locations.contains(self.scalar(state, model[process].location)).into(),
            Expr::Binary(operator, a, b) => operator.apply(value(a)?, value(b)?),
            Expr::Not(a) => (value(a)? == 0).into(),
            Expr::And(a, b) => (value(a)? != 0 && value(b)? != 0).into(),
            Expr::Or(a, b) => (value(a)? != 0 || value(b)? != 0).into(),
            Expr::If(test, a, b) => {
                let chosen = if value(test)? != 0 { a } else { b };
                value(chosen)?
            }
            Expr::Wrap { value: a, bits, signed } => wrap(value(a)?, bits, signed),
            Expr::Within(a, range, fault) => Some(value(a)?).filter(|&a| range.contains(a)).ok_or(fault)?,
            Expr::Fail(fault) => return Err(fault),
            Expr::Stalled => self.stalled.into(),
            Expr::HasRoom(queue) => (self.scalar(state, model[queue].length) < model[queue].capacity.into()).into(),
            Expr::HasMessage(queue) => (self.scalar(state, model[queue].length) > 0).into(),
            Expr::Head(queue, field) => self.scalar(state, model[queue].fields[field as usize]),
        })
    }

    /// The variables that evaluating the expression looks at, in the order of their numbers.
    pub fn variables_deciding(&self, state: &State, expression: ExprId) -> Vec<VariableId> {
        let (mut variables, mut seen, mut known) = (Vec::new(), FxHashSet::default(), Known::default());
        let mut is_true = |part| self.recall(state, part, &mut known) != Ok(0);
        let mut waiting = vec![expression];
        while let Some(id) = waiting.pop() {
            match self.model[id] {
                _ if !seen.insert(id) => {}
                Expr::If(test, a, b) => waiting.extend([test, if is_true(test) { a } else { b }]),
                Expr::And(a, b) if !is_true(id) => waiting.push(if is_true(a) { b } else { a }),
                Expr::Or(a, b) if is_true(id) => waiting.push(if is_true(a) { a } else { b }),
                node => {
                    variables.extend(self.model.variable_in(node));
                    node.for_each_operand(|operand| waiting.push(operand));
                }
            }
        }
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    pub fn holds(&self, state: &State, condition: ExprId) -> Result<bool, FaultId> {
        Ok(self.evaluate(state, condition)? != 0)
    }

    pub(super) fn evaluate_all(&self, state: &State, expressions: &[ExprId]) -> Result<Vec<i64>, FaultId> {
        expressions.iter().map(|&expression| self.evaluate(state, expression)).collect()
    }
}
