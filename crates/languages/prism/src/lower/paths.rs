//! Path formulas. One temporal operator by itself may have bounds, and anything more is LTL.

use kripke_logic::{Formula, Infix, Prefix};
use kripke_model::{Accrual, Function, Number, Path, Query};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use crate::syntax::{Kind, ModelType, Node, Window};

impl Lowering<'_> {
    /// In steps, in ticks, or for a ctmc in time.
    pub(super) fn time(&mut self, node: Node) -> Result<Number> {
        let time = self.constant_number(node)?;
        let error = |problem: &str| Err(Diagnostic::at(self.program[node].span, format!("the bound {time} {problem}")));
        match (self.program.kind, time.as_integer()) {
            _ if !(0.0..f64::INFINITY).contains(&time.to_f64()) => error("is negative or not finite"),
            (ModelType::Ctmc, _) => Ok(time),
            (_, None) => error("is not a whole number"),
            (ModelType::Pta, Some(time)) => Ok(self.clocks.ticks(time).into()),
            _ => Ok(time),
        }
    }

    fn bounds(&mut self, window: Window, span: Span) -> Result<(Number, Option<Number>)> {
        let ends = [window.first, window.last];
        if self.program.kind == ModelType::Pta
            && (window.first.is_some() || window.last.is_some_and(|(_, is_strict)| is_strict))
        {
            return Err(Diagnostic::at(span, "whole units of time can give a wrong answer for this bound")
                .hint("a pta supports only `<=`"));
        }
        let mut times = [None, None];
        for ((end, time), inward) in ends.into_iter().zip(&mut times).zip([1, -1]) {
            let Some((node, is_strict)) = end else { continue };
            let nudge = Number::from(if is_strict && self.program.kind != ModelType::Ctmc { inward } else { 0 });
            *time = Some(self.time(node)?.apply(Function::Add, &nudge));
        }
        let [first, last] = times;
        let first = first.unwrap_or(Number::ZERO);
        let is_nothing = self.program.kind == ModelType::Ctmc && window.last.is_some_and(|(_, is_strict)| is_strict);
        match last.as_ref().and_then(|last| last.compare(&first)) {
            Some(order) if order.is_lt() || order.is_eq() && is_nothing => {
                Err(Diagnostic::at(span, "no time lies within these bounds"))
            }
            _ => Ok((first, last)),
        }
    }

    /// The formula, or with `is_negated` its negation.
    pub(super) fn path(&mut self, node: Node, is_negated: bool, may_have_bounds: bool) -> Result<Path> {
        let (program, span) = (self.program, self.program[node].span);
        let is_simple = |operand: Node| !program[operand].is_temporal;
        let (window, meanwhile, goal, is_dual) = match program[node].kind {
            Kind::Not(operand) if !is_simple(operand) => return self.path(operand, !is_negated, may_have_bounds),
            Kind::Prefix(Prefix::Next, window, operand) if is_simple(operand) && window == Window::default() => {
                return self.truth(operand).map(|truth| Path::Next(if is_negated { truth.negated() } else { truth }));
            }
            Kind::Prefix(Prefix::Eventually, window, goal) if is_simple(goal) => {
                (window, Query::TRUE, self.truth(goal)?, false)
            }
            Kind::Prefix(Prefix::Always, window, kept) if is_simple(kept) => {
                (window, Query::TRUE, self.truth(kept)?.negated(), true)
            }
            Kind::Infix(operator, window, a, b) if is_simple(a) && is_simple(b) => {
                match (operator, self.truth(a)?, self.truth(b)?) {
                    (Infix::Until, a, b) => (window, a, b, false),
                    (Infix::Release, a, b) => (window, a.negated(), b.negated(), true),
                    (_, a, b) => {
                        (window, b.clone().negated(), Query::Logic(Infix::Or, Box::new([a, b])).negated(), true)
                    }
                }
            }
            _ => {
                let mut atoms = Vec::new();
                let formula = self.formula(node, &mut atoms)?;
                return Ok(Path::Formula(
                    if is_negated { Formula::prefix(Prefix::Not, formula) } else { formula },
                    atoms,
                ));
            }
        };
        if !may_have_bounds && window != Window::default() {
            return Err(Diagnostic::at(span, "bounds are supported only under `P`"));
        }
        let (first, last) = self.bounds(window, span)?;
        Ok(Path::Until { meanwhile, goal, first, last, is_negated: is_negated != is_dual })
    }

    fn formula(&mut self, node: Node, atoms: &mut Vec<Query>) -> Result<Formula<usize>> {
        let expression = &self.program[node];
        self.deeper(expression.span, |this| {
            Ok(match expression.kind {
                Kind::Prefix(_, window, _) | Kind::Infix(_, window, ..) if window != Window::default() => {
                    return Err(Diagnostic::at(
                        expression.span,
                        "a bound is supported only on one temporal operator by itself, under `P`",
                    ));
                }
                Kind::Prefix(operator, _, operand) => Formula::prefix(operator, this.formula(operand, atoms)?),
                Kind::Not(operand) if expression.is_temporal => {
                    Formula::prefix(Prefix::Not, this.formula(operand, atoms)?)
                }
                Kind::Infix(operator, _, a, b) | Kind::Logic(operator, a, b) if expression.is_temporal => {
                    Formula::infix(operator, this.formula(a, atoms)?, this.formula(b, atoms)?)
                }
                _ => {
                    let atom = this.truth(node)?;
                    let is_same =
                        |known: &Query| matches!((known, &atom), (Query::Condition(a), Query::Condition(b)) if a == b);
                    Formula::Atom(atoms.iter().position(is_same).unwrap_or_else(|| {
                        atoms.push(atom);
                        atoms.len() - 1
                    }))
                }
            })
        })
    }

    pub(super) fn until_settled(&mut self, node: Node) -> Result<Accrual> {
        let mut atoms = Vec::new();
        match self.formula(node, &mut atoms)? {
            Formula::Prefix(Prefix::Eventually, goal) if matches!(*goal, Formula::Atom(_)) => {
                Ok(Accrual::Until(atoms.remove(0)))
            }
            formula if formula.is_settled_in_finite_time() => Ok(Accrual::UntilSettled(formula, atoms)),
            _ => Err(Diagnostic::at(
                self.program[node].span,
                "no finite run can settle this formula, so its reward has no end",
            )
            .hint("use only `X`, `F` and `U`, not under a negation")),
        }
    }
}
