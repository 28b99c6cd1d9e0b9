//! The built-in functions.

use dashu_int::IBig;
use kripke_model::{ExprId, Operator, Word};
use kripke_source::{Diagnostic, Result};

use super::Lowering;
use super::value::{Term, Value};
use super::words::Bits;
use crate::hierarchy::Scope;
use crate::syntax::{Binary, Function, Node};

impl Lowering<'_> {
    pub(super) fn call(&mut self, scope: Scope, node: Node, function: Function, arguments: &[Node]) -> Result<Term> {
        let terms = self.terms(scope, arguments)?;
        let (first, span) = (&terms[0].value, self.program[node].span);
        let value = match (function, first) {
            (Function::Abs, &Value::Integer(number)) => {
                let is_negative = self.model.binary(Operator::Less, number, ExprId::ZERO);
                let negated = self.arithmetic(Operator::Subtract, ExprId::ZERO, number);
                Value::choice(&mut self.model, is_negative, &negated, first).expect("both are integers")
            }
            (Function::Max | Function::Min, _) => {
                let order = if function == Function::Max { Binary::Greater } else { Binary::Less };
                let wins = self.operation(order, &terms[0], &terms[1], [arguments[0], arguments[1]])?;
                let Value::Boolean(wins) = wins.value else { unreachable!("a comparison is a boolean") };
                Value::choice(&mut self.model, wins, first, &terms[1].value).expect("they could be compared")
            }
            (Function::Count, _) => {
                let truth = |(term, &node): (&Term, &Node)| match term.value {
                    Value::Boolean(truth) => Ok(truth),
                    _ => Err(self.mistyped(node, "a boolean", &term.value)),
                };
                let truths: Vec<ExprId> = terms.iter().zip(arguments).map(truth).collect::<Result<_>>()?;
                Value::Integer(self.model.count(&truths))
            }
            (Function::Bool, &Value::Integer(number) | &Value::Boolean(number)) => {
                Value::Boolean(self.model.truth_of(number))
            }
            (Function::Bool, Value::Word(bits)) if bits.word.bits == 1 => Value::Boolean(bits.pieces[0]),
            (Function::ToInt, &Value::Boolean(number) | &Value::Integer(number)) => Value::Integer(number),
            (Function::ToInt, Value::Word(bits)) => Value::Integer(match self.as_constant(scope, arguments[0])? {
                Some(number) => self.model.constant(number),
                None if bits.word.bits - u32::from(bits.word.signed) < 32 => bits.top(&mut self.model),
                None => return Err(Diagnostic::at(span, format!("{} does not fit in an integer", first.describe()))),
            }),
            (Function::Word1, &Value::Boolean(truth)) => {
                Value::Word(Bits { word: Word { bits: 1, signed: false }, pieces: vec![truth] })
            }
            (Function::Signed | Function::Unsigned, Value::Word(bits)) => {
                if bits.word.signed == (function == Function::Signed) {
                    return Err(Diagnostic::at(span, format!("this converts what is already {}", first.describe())));
                }
                Value::Word(bits.with_sign(function == Function::Signed))
            }
            (Function::SizeOf, Value::Word(bits)) => {
                return Ok(Value::Integer(self.model.constant(bits.word.bits.into())).into());
            }
            (Function::Extend | Function::Resize, Value::Word(bits)) => {
                let amount = self.constant(scope, arguments[1])?;
                let width = if function == Function::Extend && amount >= 0 {
                    amount + i64::from(bits.word.bits)
                } else {
                    amount
                };
                let width = self.checked_width(width, arguments[1])?;
                Value::Word(bits.resized(&mut self.model, width))
            }
            (Function::WordConstant { signed }, _) => {
                let (number, bits) =
                    (IBig::from(self.constant(scope, arguments[0])?), self.width(scope, arguments[1])?);
                let word = Word { bits, signed };
                // NuSMV also takes a negative number for its bits, and any number for a lone sign.
                let fits = |signed| Word { bits, signed }.join(&word.split(&number)) == number;
                if !(fits(signed) || fits(true) || signed && bits == 1) {
                    return Err(Diagnostic::at(span, format!("{number} does not fit in this word")));
                }
                Value::Word(Bits::constant(&mut self.model, word, &number))
            }
            (Function::Abs, _) => return Err(self.mistyped(arguments[0], "an integer", first)),
            (Function::Bool, _) => return Err(self.mistyped(arguments[0], "an integer or a word[1]", first)),
            (Function::ToInt, _) => return Err(self.mistyped(arguments[0], "a boolean, an integer or a word", first)),
            (Function::Word1, _) => return Err(self.mistyped(arguments[0], "a boolean", first)),
            _ => return Err(self.mistyped(arguments[0], "a word", first)),
        };
        Ok(self.derived(value, &terms))
    }
}
