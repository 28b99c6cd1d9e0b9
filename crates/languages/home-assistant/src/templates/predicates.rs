//! The tests that follow `is`, or that `select` and `reject` name.

use kripke_home::{Expr, Types, Value};
use minijinja::machinery::ast::BinOpKind;

use super::Symbol;
use super::expressions::wrap_test;
use crate::Lowering;

impl Lowering<'_, '_> {
    pub(super) fn call_test(&mut self, name: &str, arguments: &[Symbol]) -> Option<Symbol> {
        let operator = match name {
            "eq" | "==" | "equalto" => BinOpKind::Eq,
            "ne" | "!=" => BinOpKind::Ne,
            "lt" | "<" | "lessthan" => BinOpKind::Lt,
            "le" | "<=" => BinOpKind::Lte,
            "gt" | ">" | "greaterthan" => BinOpKind::Gt,
            "ge" | ">=" => BinOpKind::Gte,
            "in" => BinOpKind::In,
            "contains" | "match" | "search" => return self.call_text_function(name, arguments),
            "is_number" | "is_hidden_entity" => return self.call_scalar_function(name, arguments),
            "is_state" | "is_state_attr" | "has_value" => return self.call_state_function(name, arguments),
            "odd" | "even" | "divisibleby" => {
                let divisor = arguments.get(1).cloned().unwrap_or(2.into());
                let remainder = self.apply_operator(BinOpKind::Rem, arguments[0].clone(), divisor);
                return Some(self.apply_operator(BinOpKind::Eq, remainder, i64::from(name == "odd").into()));
            }
            _ => return self.test_value_type(name, arguments).map(wrap_test),
        };
        Some(self.apply_operator(operator, arguments[0].clone(), arguments[1].clone()))
    }

    fn test_value_type(&mut self, name: &str, arguments: &[Symbol]) -> Option<Expr> {
        let value = &arguments[0];
        let types = match (name, arguments.get(1).and_then(Symbol::constant)) {
            ("true" | "false", _) => return Some(self.test_same_boolean(value, name == "true")),
            ("sameas", Some(&Value::Bool(expected))) => return Some(self.test_same_boolean(value, expected)),
            ("none", _) | ("sameas", Some(Value::None)) => Types::NONE,
            ("defined", _) => Types::DEFINED,
            ("undefined", _) => return Some(self.test_types(value, Types::DEFINED).negated()),
            ("boolean", _) => Types::BOOL,
            ("integer", _) => Types::INT,
            ("float", _) => Types::FLOAT,
            ("number", _) => Types::NUMBER,
            ("string", _) => Types::TEXT,
            ("mapping", _) => Types::MAP,
            ("list", _) => Types::LIST,
            ("datetime", _) => Types::DATETIME,
            ("iterable" | "sequence", _) => match value {
                Symbol::Sequence(kind, _) => return Some((name == "iterable" || kind.is_indexable()).into()),
                Symbol::Expr(_) | Symbol::Attribute(_) | Symbol::List(_) | Symbol::Map(_) | Symbol::Generator(..) => {
                    if name == "iterable" {
                        Types::ITERABLE
                    } else {
                        Types::SIZED
                    }
                }
                _ => return Some(Expr::unknown(&format!("the test `{name}`"))),
            },
            _ => return None,
        };
        Some(self.test_types(value, types))
    }

    fn test_same_boolean(&mut self, value: &Symbol, expected: bool) -> Expr {
        Expr::all([self.test_equal(value, &expected.into()), self.test_types(value, Types::BOOL)])
    }
}
