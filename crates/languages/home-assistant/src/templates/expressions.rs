//! Evaluates the syntax tree of a template's expression.

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, UnaryOpKind};

use super::Symbol;
use super::signatures::{Arguments, CallKind, is_builtin_global};
use super::symbol::set_entry;
use crate::Lowering;

impl Lowering<'_, '_> {
    pub(super) fn evaluate_test(&mut self, tree: &ast::Expr) -> Expr {
        let symbol = self.evaluate(tree);
        self.test_truth(&symbol)
    }

    /// Returns `None` if unpacked arguments are not known.
    fn evaluate_arguments(&mut self, subject: Option<&ast::Expr>, rest: &[CallArg]) -> Option<Arguments> {
        let mut arguments = Arguments::from_iter(subject.map(|subject| self.evaluate(subject)));
        for argument in rest {
            match argument {
                CallArg::Pos(value) => arguments.positional.push(self.evaluate(value)),
                CallArg::Kwarg(name, value) => arguments.named.push(((*name).to_owned(), self.evaluate(value))),
                CallArg::PosSplat(list) => arguments.positional.extend(self.evaluate(list).get_fixed_items()?),
                CallArg::KwargSplat(map) => {
                    let Symbol::Map(entries) = self.evaluate(map) else { return None };
                    entries.iter().for_each(|(name, value)| set_entry(&mut arguments.named, name, value.clone()));
                }
            }
        }
        Some(arguments)
    }

    /// The value of the variable `name`, if the template or its script defines one.
    pub(super) fn look_up_variable(&mut self, name: &str) -> Option<Symbol> {
        let renderer = &mut self.templates.renderer;
        match renderer.frames.iter_mut().rev().flatten().find(|(known, _)| known == name) {
            // A generator yields its items only once.
            Some((_, value @ Symbol::Generator(..))) => {
                Some(std::mem::replace(value, Symbol::opaque(Types::GENERATOR, "an iterator that is used twice")))
            }
            Some((_, value)) => Some(value.clone()),
            // An imported template does not see the variables of the script.
            None if renderer.sources.first() != renderer.sources.last() => None,
            None => self.scope.variables.get(name).cloned(),
        }
    }

    pub(super) fn read_variable(&mut self, name: &str) -> Symbol {
        self.look_up_variable(name).unwrap_or_else(|| match name {
            "states" => Symbol::States,
            "pi" => Value::float(std::f64::consts::PI).into(),
            "tau" => Value::float(std::f64::consts::TAU).into(),
            "e" => Value::float(std::f64::consts::E).into(),
            _ if is_builtin_global(name) => Symbol::opaque(Types::DEFINED, &format!("`{name}` as a value")),
            _ => self.read_passed_variable(name),
        })
    }

    pub(super) fn evaluate(&mut self, tree: &ast::Expr) -> Symbol {
        if !self.take_step() {
            return Symbol::unknown("too long a loop");
        }
        match tree {
            ast::Expr::Const(constant) => match (&constant.value, constant.value.to_string()) {
                (value, text) if value.as_str().is_some() => text.as_str().into(),
                (value, _) if value.is_none() => Value::None.into(),
                (value, text) if value.is_integer() => {
                    text.parse::<i64>().map_or(Symbol::opaque(Types::INT, "too large an integer"), Symbol::from)
                }
                (value, text) if value.is_number() => self.apply(Function::Float, &[text.as_str().into()]),
                (value, _) => value.is_true().into(),
            },
            ast::Expr::Var(variable) => self.read_variable(variable.id),
            ast::Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => wrap_test(self.evaluate_test(&unary.expr).negated()),
                UnaryOpKind::Neg => {
                    let operand = self.evaluate(&unary.expr);
                    self.require_types(&operand, Types::NUMBER | Types::TIMEDELTA);
                    self.apply_operator(BinOpKind::Mul, operand, (-1).into())
                }
            },
            ast::Expr::BinOp(binary) if let is_and @ (BinOpKind::ScAnd | BinOpKind::ScOr) = binary.op => self
                .evaluate_short_circuit(
                    matches!(is_and, BinOpKind::ScAnd),
                    |this| this.evaluate(&binary.left),
                    |this| this.evaluate(&binary.right),
                ),
            ast::Expr::BinOp(binary) => {
                let (left, right) = (self.evaluate(&binary.left), self.evaluate(&binary.right));
                self.apply_operator(binary.op, left, right)
            }
            ast::Expr::Compare(chain) => {
                let first = self.evaluate(&chain.expr);
                self.evaluate_comparisons(first, &chain.ops)
            }
            ast::Expr::IfExpr(choice) => {
                let test = self.evaluate_test(&choice.test_expr);
                self.choose_lazily(&test, |this, truth| match (truth, &choice.false_expr) {
                    (true, _) => this.evaluate(&choice.true_expr),
                    (false, Some(otherwise)) => this.evaluate(otherwise),
                    (false, None) => Value::Missing.into(),
                })
            }
            ast::Expr::Filter(filter) => {
                self.evaluate_call(CallKind::Filter, filter.name, filter.expr.as_ref(), &filter.args)
            }
            ast::Expr::Test(test) => self.evaluate_call(CallKind::Test, test.name, Some(&test.expr), &test.args),
            ast::Expr::Call(call) => match &call.expr {
                ast::Expr::Var(function) => self.evaluate_call(CallKind::Global, function.id, None, &call.args),
                ast::Expr::GetAttr(method) if matches!(&method.expr, ast::Expr::Var(class) if class.id == "dict" && self.look_up_variable("dict").is_none()) => {
                    self.evaluate_call(CallKind::Global, &format!("dict.{}", method.name), None, &call.args)
                }
                ast::Expr::GetAttr(method) => {
                    self.evaluate_call(CallKind::Method, method.name, Some(&method.expr), &call.args)
                }
                _ => self.give_up(Types::ANY, "a computed call"),
            },
            ast::Expr::GetAttr(field) => {
                let object = self.evaluate(&field.expr);
                self.get_attribute(object, field.name)
            }
            ast::Expr::GetItem(item) => {
                let (object, key) = (self.evaluate(&item.expr), self.evaluate(&item.subscript_expr));
                self.get_item(object, key)
            }
            ast::Expr::List(list) => Symbol::list(self.evaluate_items(&list.items)),
            ast::Expr::Tuple(tuple) => Symbol::tuple(self.evaluate_items(&tuple.items)),
            ast::Expr::Map(map) => {
                let (keys, values) = (self.evaluate_items(&map.keys), self.evaluate_items(&map.values));
                self.build_map(keys.into_iter().zip(values).collect())
            }
            ast::Expr::Slice(slice) if slice.step.is_none() => {
                let whole = self.evaluate(&slice.expr);
                let [from, to] = [&slice.start, &slice.stop]
                    .map(|limit| limit.as_ref().map_or(Value::None.into(), |limit| self.evaluate(limit)));
                self.apply(Function::Slice, &[whole, from, to])
            }
            ast::Expr::Slice(_) => self.give_up(Types::ANY, "a slice with a step"),
        }
    }

    fn evaluate_items(&mut self, trees: &[ast::Expr]) -> Vec<Symbol> {
        let items = trees.iter().map(|tree| {
            let item = self.evaluate(tree);
            self.force_trigger_path(item)
        });
        items.collect()
    }

    fn evaluate_call(&mut self, kind: CallKind, name: &str, subject: Option<&ast::Expr>, rest: &[CallArg]) -> Symbol {
        let Some(arguments) = self.evaluate_arguments(subject, rest) else {
            return self.give_up(Types::ANY, "unpacked arguments");
        };
        match (kind == CallKind::Global).then(|| self.look_up_variable(name)).flatten() {
            Some(Symbol::Macro(source, name)) => self.expand_macro(&source, &name, &arguments),
            Some(callee) => {
                let reason = self
                    .find_unknown_reason(std::slice::from_ref(&callee), &format!("a call of the variable `{name}`"));
                if arguments
                    .positional
                    .iter()
                    .chain(arguments.named.iter().map(|(_, value)| value))
                    .any(|one| matches!(one, Symbol::Namespace(_)))
                {
                    self.forget_namespaces(&reason);
                }
                self.give_up(Types::ANY, &reason)
            }
            None => self.call_builtin(kind, name, arguments),
        }
    }

    /// Python's `and` or `or`, whose result is one of the operands.
    fn evaluate_short_circuit(
        &mut self,
        is_and: bool,
        evaluate_left: impl FnOnce(&mut Self) -> Symbol,
        evaluate_right: impl FnOnce(&mut Self) -> Symbol,
    ) -> Symbol {
        let failure_count = self.templates.failures.len();
        let left = evaluate_left(self);
        let test = self.test_truth(&left);
        let can_left_fail = self.templates.failures.len() > failure_count;
        if test.truth() == Some(!is_and) {
            return left;
        }
        let right = self.under(&if is_and { test.clone() } else { test.clone().negated() }, evaluate_right);
        let is_left_boolean = self.infer_types(&left) == Types::BOOL;
        if is_left_boolean && !can_left_fail && self.infer_types(&right) == Types::BOOL {
            let operands = [test, self.expr(&right)];
            return wrap_test(if is_and { Expr::all(operands) } else { Expr::any(operands) });
        }
        let left = match left {
            _ if is_left_boolean => (!is_and).into(),
            Symbol::Attribute(value) if !is_and => value.into(),
            other => other,
        };
        if is_and { self.either(&test, right, left) } else { self.either(&test, left, right) }
    }

    fn evaluate_comparisons(&mut self, left: Symbol, links: &[ast::CompareOp]) -> Symbol {
        let Some((link, rest)) = links.split_first() else { return true.into() };
        let right = self.evaluate(&link.expr);
        let compare = |this: &mut Self| {
            let operator = match link.op {
                CompareOpKind::Eq => BinOpKind::Eq,
                CompareOpKind::Ne => BinOpKind::Ne,
                CompareOpKind::Lt => BinOpKind::Lt,
                CompareOpKind::Lte => BinOpKind::Lte,
                CompareOpKind::Gt => BinOpKind::Gt,
                CompareOpKind::Gte => BinOpKind::Gte,
                CompareOpKind::In | CompareOpKind::NotIn => BinOpKind::In,
            };
            let result = this.apply_operator(operator, left, right.clone());
            if matches!(link.op, CompareOpKind::NotIn) { this.negate(&result) } else { result }
        };
        if rest.is_empty() {
            return compare(self);
        }
        self.evaluate_short_circuit(true, compare, |this| this.evaluate_comparisons(right.clone(), rest))
    }

    pub(super) fn negate(&mut self, symbol: &Symbol) -> Symbol {
        wrap_test(self.test_truth(symbol).negated())
    }
}

/// A test as a symbol that is known to be a boolean.
pub(super) fn wrap_test(test: Expr) -> Symbol {
    match test {
        Expr::Unknown(reason) => Symbol::Opaque(Types::BOOL, reason),
        test => test.into(),
    }
}
