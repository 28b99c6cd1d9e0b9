//! Expressions, in C's 32-bit arithmetic.

use kripke_logic::Infix;
use kripke_model::{Assignment, ExprId, Instruction, Operator, Range};
use kripke_source::{Diagnostic, Result, Span};

use super::{Binding, Lowering};
use crate::syntax::{Binary, Expr, ExprKind, Place, Type};

impl Lowering<'_> {
    pub(super) fn value(&mut self, expression: &Expr) -> Result<ExprId> {
        let span = expression.span;
        Ok(match &expression.kind {
            ExprKind::Number(value) | ExprKind::Symbol(value, _) => self.model.constant(*value),
            ExprKind::Variable(place) => self.read(place)?,
            ExprKind::Not(operand) => {
                let operand = self.value(operand)?;
                self.model.not(operand)
            }
            ExprKind::Binary(operator, left, right) => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                match *operator {
                    Binary::And => self.model.and(a, b),
                    Binary::Or => self.model.or(a, b),
                    Binary::Plain(operator) => self.arithmetic(operator, a, b, span),
                    Binary::Mirrored(operator) => self.model.binary(operator, b, a),
                }
            }
            ExprKind::Conditional(parts) => {
                let (test, then, otherwise) = (self.value(&parts[0])?, self.value(&parts[1])?, self.value(&parts[2])?);
                self.model.choice(test, then, otherwise)
            }
            ExprKind::Infix(operator, left, right) if operator.is_boolean() => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                let (not_a, not_b) = (self.model.not(a), self.model.not(b));
                match operator {
                    Infix::And => self.model.and(a, b),
                    Infix::Or => self.model.or(a, b),
                    Infix::Implies => self.model.or(not_a, b),
                    _ => self.model.binary(Operator::Equal, not_a, not_b),
                }
            }
            ExprKind::Prefix(..) | ExprKind::Infix(..) => {
                let error = Diagnostic::at(span, "a temporal formula has no numeric value");
                return Err(error.hint("combine formulas with `&&`, `||`, `->` or `<->`"));
            }
            ExprKind::Probe(probe, channel) => self.probe(*probe, channel)?,
            ExprKind::Poll(receive) => self.poll(receive)?,
            ExprKind::Timeout if self.current.is_none_or(|resident| self.is_claim(resident)) => {
                self.nobody_can_move(span)?
            }
            ExprKind::Timeout => self.model.add_expression(kripke_model::Expr::Stalled),
            ExprKind::NonProgress => {
                let progress = self.anybody_at(|marks| marks.progress);
                self.model.not(progress)
            }
            ExprKind::Pid => {
                let outside = || {
                    Diagnostic::at(span, "`_pid` has a meaning only in a process").hint("name a process as `P[pid]`")
                };
                let resident = self.current.filter(|&resident| !self.is_claim(resident)).ok_or_else(outside)?;
                self.model.constant(self.residents[resident].instance.pid.into())
            }
            ExprKind::ProcessCount => self.model.read(self.process_count),
            ExprKind::LastMover => self.model.read(self.last_mover),
            ExprKind::Query(query, pid) => self.query(*query, pid)?,
            ExprKind::RemoteLabel(remote) => self.remote_label(remote, span)?,
            ExprKind::RemoteVariable(remote, indices) => self.remote_variable(remote, indices, span)?,
            ExprKind::Run(_) => {
                let error = Diagnostic::at(span, "`run` cannot be part of a larger expression");
                return Err(error.hint("write it alone, or as `p = run P()`"));
            }
        })
    }

    pub(super) fn value_as(&mut self, expression: &Expr, kind: Type) -> Result<ExprId> {
        let value = self.value(expression)?;
        Ok(self.truncated(value, kind))
    }

    pub(super) fn truncated(&mut self, value: ExprId, kind: Type) -> ExprId {
        let (bits, signed) = kind.word();
        self.model.add_expression(kripke_model::Expr::Wrap { value, bits, signed })
    }

    fn arithmetic(&mut self, operator: Operator, a: ExprId, mut b: ExprId, span: Span) -> ExprId {
        match operator {
            Operator::Divide | Operator::Remainder if self.model.range(b).contains(0) => {
                let failure = self.failure(span, "division by zero");
                b = self.model.choice(b, b, failure);
            }
            // What the processors that SPIN runs on make of a count that C leaves undefined.
            Operator::ShiftLeft | Operator::ShiftRight => b = self.truncated(b, Type::Unsigned(5)),
            _ => {}
        }
        let result = self.model.binary(operator, a, b);
        self.truncated(result, Type::INT)
    }

    fn binding(&self, variable: usize) -> Binding {
        let local = |resident: usize| {
            let resident = &self.residents[resident];
            resident.bindings[variable - self.program.proctypes[resident.instance.proctype].locals.start]
        };
        self.globals
            .get(&variable)
            .copied()
            .unwrap_or_else(|| local(self.current.expect("only its own code names a local")))
    }

    /// The number of the element, with each index checked against its own bound.
    pub(super) fn element(&mut self, variable: usize, indices: &[Expr]) -> Result<ExprId> {
        let declared = &self.program.variables[variable];
        let mut element = ExprId::ZERO;
        for (dimension, (index, &length)) in indices.iter().zip(&declared.shape).enumerate() {
            let (mut value, bounds) = (self.value(index)?, Range::new(0, i64::from(length) - 1));
            if !bounds.covers(self.model.range(value)) {
                let array = declared.name.split("[]").take(dimension + 1).collect::<Vec<_>>().join("[]");
                let fault = self.fault(index.span, format!("the index of `{array}` is outside 0..{}", bounds.high));
                value = self.model.add_expression(kripke_model::Expr::Within(value, bounds, fault));
            }
            let rows = self.model.with_constant(Operator::Multiply, element, length.into());
            element = self.model.binary(Operator::Add, rows, value);
        }
        Ok(element)
    }

    pub(super) fn read(&mut self, place: &Place) -> Result<ExprId> {
        let element = self.element(place.variable, &place.indices)?;
        Ok(self.read_element(self.binding(place.variable), element))
    }

    pub(super) fn read_element(&mut self, binding: Binding, element: ExprId) -> ExprId {
        match binding {
            Binding::Stored(variable) => self.model.add_expression(kripke_model::Expr::Read(variable, element)),
            Binding::Counting(first) => self.model.with_constant(Operator::Add, element, first),
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: ExprId) -> Result<Instruction> {
        let Binding::Stored(variable) = self.binding(place.variable) else {
            unreachable!("an assigned variable is stored")
        };
        let (index, value) = (
            self.element(place.variable, &place.indices)?,
            self.truncated(value, self.program.variables[place.variable].kind),
        );
        Ok(Instruction::Assign(vec![Assignment { variable, index, value }]))
    }
}
