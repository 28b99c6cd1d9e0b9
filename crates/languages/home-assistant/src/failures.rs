//! Templates that fail, and `continue_on_error`.

use std::sync::Arc;

use kripke_home::{Exit, Expr, Function, Op, Operand, Pc, Types, Value};
use kripke_source::Span;

use crate::Lowering;
use crate::templates::{MAX_EXPRESSION, Symbol};

/// An operation that may raise an exception.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The conditions under which it is evaluated.
    guards: Vec<Expr>,
    /// An error where the operation fails, and unknown where it may.
    result: Expr,
}

impl Failure {
    /// True where the operation succeeds or is not evaluated.
    fn into_test(self) -> Expr {
        let mut budget = MAX_EXPRESSION;
        if self.guards.iter().chain([&self.result]).any(|part| part.exceeds(&mut budget)) {
            return Expr::unknown("too large an expression");
        }
        if self.guards.is_empty() {
            return self.result;
        }
        let succeeds = Expr::apply(Function::Succeeds, [self.result]);
        Expr::any(self.guards.into_iter().map(Expr::negated).chain([succeeds]))
    }

    /// Whether `value` is an error wherever this operation fails.
    fn is_propagated_by(&self, value: &Expr) -> bool {
        let holds = |test: &Expr| self.guards.contains(test);
        let fails = |test: &Expr| holds(&test.clone().negated());
        *value == self.result
            || match value {
                Expr::Not(_) | Expr::Apply(..) => value.operands().iter().any(|one| self.is_propagated_by(one)),
                Expr::If(parts) => {
                    self.is_propagated_by(&parts[0])
                        || holds(&parts[0]) && self.is_propagated_by(&parts[1])
                        || fails(&parts[0]) && self.is_propagated_by(&parts[2])
                }
                Expr::And(parts) if let [first, last] = &parts[..] => holds(first) && self.is_propagated_by(last),
                Expr::Or(parts) if let [first, last] = &parts[..] => fails(first) && self.is_propagated_by(last),
                _ => false,
            }
    }
}

fn collect_tests(failures: impl IntoIterator<Item = Failure>) -> Vec<Expr> {
    let mut tests = Vec::new();
    for test in failures.into_iter().map(Failure::into_test) {
        let is_equivalent =
            |known: &Expr| *known == test || matches!((known, &test), (Expr::Unknown(_), Expr::Unknown(_)));
        if test.truth().is_none() && !tests.iter().any(is_equivalent) {
            tests.push(test);
        }
    }
    tests
}

impl Lowering<'_, '_> {
    /// Whether the types in `value` do not rule out that it is an error.
    pub fn may_fail(&self, value: &Expr) -> bool {
        value.has(|part| match part {
            Expr::Apply(function, operands) => {
                let typed =
                    operands.iter().map(|one| Operand { types: self.infer_expr_types(one), constant: one.constant() });
                function.can_fail(&typed.collect::<Vec<_>>())
            }
            leaf => leaf.is_fallible(),
        })
    }

    /// Evaluates what is reached only where `guard` is true.
    pub fn under<T>(&mut self, guard: &Expr, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let guard_count = self.templates.renderer.guards.len();
        self.templates.renderer.guards.extend((guard.truth() != Some(true)).then(|| guard.clone()));
        let result = evaluate(self);
        self.templates.renderer.guards.truncate(guard_count);
        result
    }

    /// Records that the template fails where `result` is an error.
    pub fn record_failure(&mut self, result: Expr) {
        if result.truth().is_none() {
            self.templates.failures.push(Failure { guards: self.templates.renderer.guards.clone(), result });
        }
    }

    /// Records `failures` again, under the current guards too.
    pub fn record_deferred(&mut self, failures: &[Failure]) {
        for Failure { guards, result } in failures {
            let mut all_guards = self.templates.renderer.guards.clone();
            all_guards.extend(guards.iter().filter(|guard| !self.templates.renderer.guards.contains(guard)).cloned());
            self.templates.failures.push(Failure { guards: all_guards, result: result.clone() });
        }
    }

    /// Records that the current operation always fails, and returns its result.
    pub fn fail(&mut self) -> Symbol {
        self.record_failure(Value::Error.into());
        Value::Error.into()
    }

    /// Records that the current operation is not modelled and may fail, and returns its unknown result.
    pub fn give_up(&mut self, types: Types, reason: &str) -> Symbol {
        self.record_failure(Expr::unknown(reason));
        Symbol::opaque(types, reason)
    }

    /// Returns the result of `evaluate` with the failures that it records, which are then no longer pending.
    pub fn capture_failures<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> (T, Vec<Failure>) {
        let outer = std::mem::take(&mut self.templates.failures);
        let outer_guards = std::mem::take(&mut self.templates.renderer.guards);
        let result = evaluate(self);
        self.templates.renderer.guards = outer_guards;
        (result, std::mem::replace(&mut self.templates.failures, outer))
    }

    /// True where none of `failures` occurs, and else an error.
    pub fn test_success(failures: impl IntoIterator<Item = Failure>) -> Expr {
        Expr::apply(Function::Succeeds, collect_tests(failures))
    }

    /// The expression that `evaluate` returns, as an error where a failure that it records occurs.
    pub fn fold_failures(&mut self, evaluate: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let (value, failures) = self.capture_failures(evaluate);
        match Self::test_success(failures.into_iter().filter(|failure| !failure.is_propagated_by(&value))) {
            test if test.truth().is_some() => value,
            test @ Expr::Constant(_) => test,
            _ if matches!(value, Expr::Unknown(_)) => value,
            test @ Expr::Unknown(_) => test,
            test => Expr::If(Arc::new([test, value.clone(), if value.is_boolean() { false.into() } else { value }])),
        }
    }

    /// Ends the run with `exit` where a template that was rendered since the last check fails.
    pub fn check(&mut self, exit: Exit, span: Span) {
        for test in collect_tests(std::mem::take(&mut self.templates.failures)) {
            self.home.emit(Op::Check(test, exit), span);
        }
    }

    /// Makes the run continue here if an action since `pc` fails. This does not apply within the runs that it starts.
    pub fn set_error_handler(&mut self, mut pc: Pc) {
        let end = self.here();
        while let Some(instruction) = self.home.code.get_mut(pc) {
            instruction.error_handler.get_or_insert(end);
            pc = if let Op::Call { next, .. } | Op::Fork { next, .. } = instruction.op { next } else { pc + 1 };
        }
    }
}
