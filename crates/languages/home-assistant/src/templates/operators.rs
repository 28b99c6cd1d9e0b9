//! A template's binary operators.

use std::rc::Rc;

use kripke_home::{Expr, Function, Types, Value};
use minijinja::machinery::ast::BinOpKind;

use super::expressions::wrap_test;
use super::symbol::SequenceKind;
use super::{MAX_EXPRESSION, Symbol};
use crate::Lowering;

/// Replaces an attribute by its value where undefined and `None` give the same result.
fn ignore_undefined(symbol: Symbol) -> Symbol {
    if let Symbol::Attribute(value) = symbol { value.into() } else { symbol }
}

impl Lowering<'_, '_> {
    pub(super) fn apply_operator(&mut self, operator: BinOpKind, left: Symbol, right: Symbol) -> Symbol {
        let left = self.resolve_trigger(&left);
        let right = if matches!(operator, BinOpKind::In) { right } else { self.resolve_trigger(&right) };
        self.map_choices(left, &mut |this, left| {
            this.map_choices(right.clone(), &mut |this, right| this.apply_to_operands(operator, left.clone(), right))
        })
    }

    fn apply_to_operands(&mut self, operator: BinOpKind, left: Symbol, right: Symbol) -> Symbol {
        use BinOpKind::*;
        let function = match operator {
            _ if !self.take_step() => return Symbol::unknown("too long a loop"),
            Eq => return wrap_test(self.test_equal(&left, &right)),
            Ne => return wrap_test(self.test_equal(&left, &right).negated()),
            In => return self.test_membership(left, right),
            Gt => return self.apply_to_operands(Lt, right, left),
            Gte => return self.apply_to_operands(Lte, right, left),
            Concat => return self.concatenate(&[left, right]),
            Lt => Function::Less,
            Lte => Function::LessOrEqual,
            Add => Function::Add,
            Sub => Function::Subtract,
            Mul => Function::Multiply,
            Div => Function::Divide,
            FloorDiv => Function::FloorDivide,
            Rem if self.infer_types(&left) == Types::TEXT => {
                let values = if let Symbol::Sequence(SequenceKind::Tuple, list) = &right {
                    list.get_fixed_items()
                } else {
                    None
                };
                return self.format_printf(&left, &values.unwrap_or(vec![right]));
            }
            Rem => Function::Remainder,
            // Jinja emits a negative constant without parentheses, so Python negates the power instead of the base.
            Pow if left.constant().and_then(Value::as_number).is_some_and(f64::is_sign_negative) => {
                return self.give_up(Types::DEFINED, "a power of a negative constant");
            }
            Pow => Function::Power,
            ScAnd | ScOr => unreachable!("`and` and `or` evaluate their operands lazily"),
        };
        if let Some(result) = self.apply_time_operator(function, &left, &right) {
            return result;
        }
        match (function, &left, &right) {
            (Function::Add, Symbol::List(a), Symbol::List(b)) if a.len() + b.len() <= MAX_EXPRESSION => {
                Symbol::List(a.iter().chain(b.iter()).cloned().collect())
            }
            (Function::Add, Symbol::List(_) | Symbol::Repeated(_), Symbol::List(_) | Symbol::Repeated(_)) => {
                let item_types = self.infer_item_types(&left) | self.infer_item_types(&right);
                let reason = self.find_unknown_reason(&[left, right], "too long a list");
                Symbol::Repeated(Rc::new(Symbol::opaque(item_types, &reason)))
            }
            (Function::Remainder, ..) => self.apply(function, &[left, right]),
            _ => self.apply(function, &[ignore_undefined(left), ignore_undefined(right)]),
        }
    }

    /// Joins the texts of `parts`. A constant prefix is kept even if the rest is unknown.
    pub(super) fn concatenate(&mut self, parts: &[Symbol]) -> Symbol {
        let texts: Vec<Symbol> = parts.iter().map(|part| self.prepare_text(part)).collect();
        match (self.apply(Function::Concat, &texts), texts.first()) {
            (Symbol::Opaque(_, reason), Some(Symbol::Expr(prefix))) if !matches!(prefix, Expr::Unknown(_)) => {
                Expr::Apply(Function::Concat, [prefix.clone(), Expr::Unknown(reason)].into()).into()
            }
            (result, _) => result,
        }
    }

    /// A value with the same text as `symbol`.
    pub(super) fn prepare_text(&mut self, symbol: &Symbol) -> Symbol {
        match symbol {
            Symbol::Time(time) => self.format_time_default(time),
            other => other.clone(),
        }
    }

    /// Python's `==`, which never fails.
    pub(super) fn test_equal(&mut self, left: &Symbol, right: &Symbol) -> Expr {
        let widen = |types: Types| if types.intersects(Types::NUMBER) { types | Types::NUMBER } else { types };
        let (left_types, right_types) = (self.infer_types(left), self.infer_types(right));
        let is_present = |types: Types| !types.intersects(Types::NONE | Types::UNDEFINED);
        match (left, right) {
            _ if !widen(left_types).intersects(right_types) && !(left_types | right_types).intersects(Types::OTHER) => {
                false.into()
            }
            (Symbol::Attribute(value), other) if is_present(right_types) => {
                self.test_equal(&value.clone().into(), other)
            }
            (other, Symbol::Attribute(value)) if is_present(left_types) => {
                self.test_equal(other, &value.clone().into())
            }
            (Symbol::Sequence(..), _) if !right_types.intersects(Types::OTHER) => false.into(),
            (_, Symbol::Sequence(..)) if !left_types.intersects(Types::OTHER) => false.into(),
            (Symbol::State(a), Symbol::State(b)) => (a == b).into(),
            (Symbol::Sequence(SequenceKind::Tuple, a), Symbol::Sequence(SequenceKind::Tuple, b)) => {
                self.test_equal(a, b)
            }
            (list @ (Symbol::List(_) | Symbol::Repeated(_)), Symbol::List(empty))
            | (Symbol::List(empty), list @ (Symbol::List(_) | Symbol::Repeated(_)))
                if empty.is_empty() =>
            {
                self.test_truth(list).negated()
            }
            _ if let Some(test) = self.test_equal_times(left, right) => test,
            _ => self.expr(left).equals(self.expr(right)),
        }
    }

    fn test_membership(&mut self, part: Symbol, whole: Symbol) -> Symbol {
        let is_object = match &whole {
            Symbol::Trigger(_, path) => super::members::is_mapping_path(path),
            other => matches!(other, Symbol::Attributes(_)),
        };
        match &whole {
            _ if is_object && part.text().is_some() => {
                let member = self.get_item(whole, part);
                wrap_test(self.test_types(&member, Types::DEFINED))
            }
            Symbol::Trigger(..) => {
                let whole = self.resolve_trigger(&whole);
                self.map_choices(whole, &mut |this, whole| this.test_membership(part.clone(), whole))
            }
            Symbol::Generator(list, failures) => {
                // The search stops at the first match, so a later item's failure may not occur.
                self.under(&Expr::unknown("an iterator that is partly used"), |this| this.record_deferred(failures));
                self.test_membership(part, (**list).clone())
            }
            Symbol::List(_) | Symbol::Sequence(..) | Symbol::Map(_) if let Some(items) = whole.items() => {
                if matches!(whole, Symbol::Map(_) | Symbol::Sequence(SequenceKind::Keys, _)) {
                    self.require_types(&part, Types::ANY.without(Types::LIST | Types::MAP));
                }
                let constants: Option<Vec<Value>> = items
                    .iter()
                    .map(|(guard, item)| item.constant().filter(|_| guard.truth() == Some(true)).cloned())
                    .collect();
                match (constants, &part) {
                    (Some(constants), Symbol::Expr(value)) if constants.len() > 1 => {
                        wrap_test(Expr::apply(Function::In, [value.clone(), Value::List(constants.into()).into()]))
                    }
                    _ => {
                        let tests = items.into_iter().map(|(guard, item)| {
                            let is_equal = self.apply_operator(BinOpKind::Eq, part.clone(), item);
                            Expr::all([guard, self.expr(&is_equal)])
                        });
                        wrap_test(Expr::any(tests.collect::<Vec<_>>()))
                    }
                }
            }
            _ => self.apply(Function::In, &[part, whole]),
        }
    }
}
