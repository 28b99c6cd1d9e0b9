//! The output of a template, and the result that Home Assistant parses from it.

use std::rc::Rc;

use kripke_home::{Expr, Function, Text, Types};

use super::members::is_mapping_path;
use super::symbol::SequenceKind;
use super::{Symbol, mapped};
use crate::Lowering;

#[derive(Clone)]
pub(super) enum Output {
    Value(Symbol),
    /// Whitespace of an unknown length, with the reason why it is unknown.
    UnknownWhitespace(Text),
    /// A test, and the outputs for true and for false.
    Branch(Expr, [Vec<Output>; 2]),
}

impl Output {
    pub fn is_whitespace(&self) -> bool {
        match self {
            Self::Value(value) => value.text().is_some_and(|text| text.trim().is_empty()),
            Self::UnknownWhitespace(_) => true,
            Self::Branch(_, both) => both.iter().flatten().all(Self::is_whitespace),
        }
    }
}

/// The constant text that `expr` starts with.
fn find_prefix(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Apply(Function::Concat, parts) => find_prefix(parts.first()?),
        other => other.constant()?.as_text(),
    }
}

/// Whether no Python literal starts with `prefix`, as it starts with a complete word that is no keyword.
fn is_prose(prefix: &str) -> bool {
    let prefix = prefix.trim_start();
    let word = &prefix[..prefix.find(|character: char| !character.is_alphabetic()).unwrap_or(prefix.len())];
    word.len() > 2 && !["True", "False", "None", "set"].iter().any(|keyword| keyword.starts_with(word))
}

impl Lowering<'_, '_> {
    /// The text of `outputs`.
    pub(super) fn join_output(&mut self, outputs: &[Output]) -> Symbol {
        let parts = outputs.iter().map(|output| match output {
            Output::Value(value) => value.clone(),
            Output::UnknownWhitespace(reason) => Symbol::Opaque(Types::TEXT, reason.clone()),
            Output::Branch(test, both) => {
                let [then, otherwise] = [0, 1].map(|index| self.join_output(&both[index]));
                self.either(test, then, otherwise)
            }
        });
        let parts: Vec<Symbol> = parts.collect();
        match &parts[..] {
            [only] if self.infer_types(only) == Types::TEXT => only.clone(),
            [Symbol::Expr(only)] => mapped(Function::Concat, only.clone()).into(),
            _ => self.concatenate(&parts),
        }
    }

    /// The result of a template. Unless `parses_result` is true, it is any value with the text of the output.
    pub(super) fn finish_output(&mut self, outputs: &[Output], parses_result: bool) -> Symbol {
        let start = outputs.iter().position(|output| !output.is_whitespace()).unwrap_or(outputs.len());
        let end = outputs.iter().rposition(|output| !output.is_whitespace()).map_or(start, |index| index + 1);
        let value = match &outputs[start..end] {
            [Output::Branch(test, both)] => {
                return self
                    .choose_lazily(test, |this, truth| this.finish_output(&both[usize::from(!truth)], parses_result));
            }
            [Output::Value(value)] => value.clone(),
            several => self.join_output(several),
        };
        if parses_result { self.map_choices(value, &mut Self::parse_result) } else { self.resolve_trigger(&value) }
    }

    fn parse_result(&mut self, value: Symbol) -> Symbol {
        let types = match &value {
            Symbol::Trigger(_, path)
                if !path.is_empty()
                    && is_mapping_path(path)
                    && path.last().is_some_and(|last| last != "attributes") =>
            {
                return value;
            }
            Symbol::Trigger(_, path)
                if path.is_empty()
                    || path.len() == 1 && ["event", "from_state", "to_state"].contains(&path[0].as_str()) =>
            {
                return Symbol::opaque(Types::JSON, "a trigger's data as text");
            }
            Symbol::Trigger(..) => {
                let resolved = self.resolve_trigger(&value);
                return self.parse_result(resolved);
            }
            Symbol::List(_) | Symbol::Repeated(_) | Symbol::Map(_) | Symbol::Sequence(SequenceKind::Tuple, _)
                if let Some(literal) = self.evaluate_literal(&value) =>
            {
                return literal;
            }
            Symbol::Time(time) if !Types::NUMBER.contains(time.get_types()) => return self.format_time_default(time),
            _ => self.infer_types(&value),
        };
        match self.expr(&value) {
            Expr::Unknown(reason) if Types::NUMBER.contains(types) => Symbol::Opaque(types, reason),
            Expr::Unknown(reason) if (Types::DATETIME | Types::TIMEDELTA | Types::STATE).contains(types) => {
                Symbol::Opaque(Types::TEXT, reason)
            }
            Expr::Unknown(reason) => Symbol::Opaque(Types::JSON | Types::OTHER, reason),
            expr if (Types::INTEGER | Types::NONE).contains(types) => expr.into(),
            expr if expr.constant().is_none() && find_prefix(&expr).is_some_and(is_prose) => {
                Expr::apply(Function::Trim, [expr]).into()
            }
            expr => match mapped(Function::Native, expr) {
                Expr::Constant(value) => Symbol::from_value(&value),
                expr => expr.into(),
            },
        }
    }

    /// `value` with its lazy parts evaluated, if its `repr` is a Python literal for the same value.
    fn evaluate_literal(&mut self, value: &Symbol) -> Option<Symbol> {
        Some(match value {
            Symbol::List(items) => Symbol::List(
                items
                    .iter()
                    .map(|(guard, item)| Some((guard.clone(), self.evaluate_literal(item)?)))
                    .collect::<Option<_>>()?,
            ),
            Symbol::Map(entries) => Symbol::Map(
                entries
                    .iter()
                    .map(|(key, value)| Some((key.clone(), self.evaluate_literal(value)?)))
                    .collect::<Option<_>>()?,
            ),
            Symbol::Repeated(item) => Symbol::Repeated(Rc::new(self.evaluate_literal(item)?)),
            Symbol::Sequence(SequenceKind::Tuple, list) => {
                Symbol::Sequence(SequenceKind::Tuple, Rc::new(self.evaluate_literal(list)?))
            }
            Symbol::Choice(test, both) => Symbol::Choice(
                test.clone(),
                Rc::new([self.evaluate_literal(&both[0])?, self.evaluate_literal(&both[1])?]),
            ),
            _ => match (self.infer_types(value), self.expr(value)) {
                (types, Expr::Unknown(reason)) if Types::JSON.contains(types) => Symbol::Opaque(types, reason),
                (_, Expr::Unknown(_)) => return None,
                (types, expr) if !types.intersects(Types::UNDEFINED) => expr.into(),
                _ => return None,
            },
        })
    }
}
