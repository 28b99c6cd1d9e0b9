//! Binary operators.

use kripke_model::{ExprId, Operator, Range};
use kripke_source::{Diagnostic, Result};

use super::Lowering;
use super::errors::Problem;
use super::sets::{Set, within};
use super::value::{Term, Value};
use super::words::Bits;
use crate::hierarchy::Scope;
use crate::syntax::{Binary, Kind, Node};

/// Long division grows with the square of the width.
const MAX_DIVISION_BITS: u32 = 1024;

/// An operand of `&`, `|` or `->`.
#[derive(Clone, Copy)]
pub struct Side {
    pub failure: ExprId,
    /// Where it is defined, and has the value that decides the result.
    pub decides: ExprId,
}

impl Lowering<'_> {
    /// A row of one operator, without recursion along it: generated ones have many thousands.
    pub(super) fn chain(&mut self, scope: Scope, node: Node) -> Result<Term> {
        let Kind::Binary(operator, ..) = self.program[node].kind else { unreachable!("it is an operation") };
        let operands = self.row(node, operator, |_| true);
        if operator == Binary::Union {
            return self.set(scope, &operands);
        }
        let mut terms: Vec<(Term, Node)> = self.terms(scope, &operands)?.into_iter().zip(operands).collect();
        let is_associative = matches!(operator, Binary::And | Binary::Or | Binary::Xor | Binary::Add);
        let group = if is_associative { 2 } else { terms.len() };
        while terms.len() > 1 {
            let mut combined = Vec::new();
            for part in terms.chunks(group) {
                let all = part[1..].iter().try_fold(part[0].0.clone(), |left, (right, node)| {
                    self.operation(operator, &left, right, [part[0].1, *node])
                })?;
                combined.push((all, part[0].1));
            }
            terms = combined;
        }
        Ok(terms.remove(0).0)
    }

    /// The operands of a row of one operator, which is followed to the left through the nodes that `splits` names.
    pub(super) fn row(&self, mut node: Node, operator: Binary, splits: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut operands = Vec::new();
        while let Kind::Binary(same, left, right) = self.program[node].kind
            && same == operator
            && splits(node)
        {
            operands.push(right);
            node = left;
        }
        operands.push(node);
        operands.reverse();
        operands
    }

    pub(super) fn operation(&mut self, operator: Binary, left: &Term, right: &Term, nodes: [Node; 2]) -> Result<Term> {
        if let (Value::Word(a), Value::Word(b), Binary::Concatenate) = (&left.value, &right.value, operator) {
            self.checked_width((a.word.bits + b.word.bits).into(), nodes[1])?;
        }
        if let (Value::Word(a), Value::Word(b), Binary::Divide | Binary::Remainder) =
            (&left.value, &right.value, operator)
            && a.unknown_bits(&self.model).min(b.unknown_bits(&self.model)) > MAX_DIVISION_BITS
        {
            let span = self.program[nodes[0]].span.to(self.program[nodes[1]].span);
            return Err(Diagnostic::at(span, format!("a division of words is limited to {MAX_DIVISION_BITS} bits")));
        }
        let Some(value) = self.apply(operator, &left.value, &right.value) else {
            return Err(self.mismatch(operator, &left.value, &right.value, nodes));
        };
        let (term, span) = (self.derived(value, [left, right]), self.program[nodes[1]].span);
        Ok(match (operator, &left.value, &right.value) {
            (Binary::Divide | Binary::Remainder, _, divisor) => {
                let is_not_zero = match divisor {
                    Value::Word(bits) => self.model.any(&bits.pieces),
                    other => self.number(other).map_or(ExprId::TRUE, |number| self.model.truth_of(number)),
                };
                self.provided(term, is_not_zero, span, Problem::Division)
            }
            (Binary::ShiftLeft | Binary::ShiftRight, Value::Word(bits), amount) => {
                let amount = self.number(amount).expect("the shift has a value");
                let is_small = within(&mut self.model, amount, Range::new(0, bits.word.bits.into()));
                self.provided(term, is_small, span, Problem::Shift(bits.word.bits))
            }
            (Binary::And | Binary::Or | Binary::Implies, &Value::Boolean(a), &Value::Boolean(b))
                if term.failure != ExprId::ZERO =>
            {
                let sides = [(a, left.failure, operator == Binary::Or), (b, right.failure, operator != Binary::And)];
                let sides = sides
                    .map(|(truth, failure, decisive)| Side { failure, decides: self.surely(truth, failure, decisive) });
                Term { failure: self.unsaved_failure(sides), ..term }
            }
            _ => term,
        })
    }

    /// Where a condition is defined and has the value.
    pub(super) fn surely(&mut self, truth: ExprId, failure: ExprId, value: bool) -> ExprId {
        let has_value = if value { truth } else { self.model.not(truth) };
        self.model.choice(failure, ExprId::FALSE, has_value)
    }

    /// An operand that decides the matter saves the other, on whichever side it is.
    pub(super) fn unsaved_failure(&mut self, [a, b]: [Side; 2]) -> ExprId {
        let [a, b] = [(a, b), (b, a)].map(|(own, other)| self.model.choice(other.decides, ExprId::ZERO, own.failure));
        self.first_failure(a, b)
    }

    /// An integer, or an unsigned word as one.
    fn number(&mut self, value: &Value) -> Option<ExprId> {
        match value {
            Value::Integer(number) => Some(*number),
            Value::Word(bits) if !bits.word.signed => Some(bits.small_number(&mut self.model)),
            _ => None,
        }
    }

    /// `None` if the types do not allow it.
    fn apply(&mut self, operator: Binary, left: &Value, right: &Value) -> Option<Value> {
        use Binary::*;
        let model = &mut self.model;
        let is_comparable = left.sort().zip(right.sort()).is_none_or(|(a, b)| a.is_comparable(b));
        Some(match (operator, left, right) {
            (Unequal | Xor | AtLeast | AtMost, ..) if !matches!((operator, left), (Xor, Value::Word(_))) => {
                let opposite = [(Unequal, Equal), (Xor, Equivalent), (AtLeast, Less), (AtMost, Greater)];
                let (_, opposite) = opposite.into_iter().find(|&(own, _)| own == operator)?;
                let Value::Boolean(truth) = self.apply(opposite, left, right)? else { return None };
                Value::Boolean(self.model.not(truth))
            }
            (Greater, ..) => self.apply(Less, right, left)?,
            (Equal, ..) | (Equivalent, Value::Boolean(_), _) if is_comparable => {
                Value::Boolean(Value::equal(model, left, right)?)
            }
            (In, ..) if left.sort()?.is_comparable(right.sort()?) => {
                Value::Boolean(Set::of(left).is_subset(model, &Set::of(right))?)
            }
            (And, &Value::Boolean(a), &Value::Boolean(b)) => Value::Boolean(model.and(a, b)),
            (Or | Implies, &Value::Boolean(a), &Value::Boolean(b)) => {
                let a = if operator == Implies { model.not(a) } else { a };
                Value::Boolean(model.or(a, b))
            }
            (Less, &Value::Integer(a), &Value::Integer(b)) => Value::Boolean(model.binary(Operator::Less, a, b)),
            (_, &Value::Integer(a), &Value::Integer(b)) => self.arithmetic(arithmetic(operator)?, a, b),
            (ShiftLeft | ShiftRight, Value::Word(bits), amount) => {
                let amount = self.number(amount)?;
                Value::Word(bits.shifted(&mut self.model, amount, if operator == ShiftLeft { -1 } else { 1 }))
            }
            (Concatenate, Value::Word(a), Value::Word(b)) => Value::Word(a.followed_by(model, b)),
            (Less, Value::Word(a), Value::Word(b)) if a.word == b.word => Value::Boolean(a.less(model, b)),
            (_, Value::Word(a), Value::Word(b)) if a.word == b.word => Value::Word(self.on_words(operator, a, b)?),
            _ => return None,
        })
    }

    fn on_words(&mut self, operator: Binary, a: &Bits, b: &Bits) -> Option<Bits> {
        let model = &mut self.model;
        Some(match operator {
            Binary::And => a.bitwise(model, Operator::BitAnd, b),
            Binary::Or => a.bitwise(model, Operator::BitOr, b),
            Binary::Xor => a.bitwise(model, Operator::BitXor, b),
            Binary::Implies => a.inverted(model).bitwise(model, Operator::BitOr, b),
            Binary::Equivalent => a.inverted(model).bitwise(model, Operator::BitXor, b),
            Binary::Multiply => a.product(model, b),
            Binary::Add | Binary::Subtract => a.sum(model, arithmetic(operator)?, b),
            _ => a.division(model, arithmetic(operator)?, b),
        })
    }

    fn mismatch(&self, operator: Binary, left: &Value, right: &Value, nodes: [Node; 2]) -> Diagnostic {
        use Binary::*;
        let verb = match operator {
            In if left.sort().zip(right.sort()).is_some_and(|(a, b)| a.is_comparable(b)) => "too large to compare",
            Equal | Unequal | In => "that cannot be compared",
            Less | AtMost | Greater | AtLeast => "that cannot be put in order",
            _ if operator.is_connective() => "that logical operators cannot join",
            _ => "that this operator cannot combine",
        };
        let span = self.program[nodes[0]].span.to(self.program[nodes[1]].span);
        let error =
            Diagnostic::at(span, format!("these are {} and {}, types {verb}", left.describe(), right.describe()));
        let either = |test: fn(&Value) -> bool| test(left) || test(right);
        match operator {
            Equal | Unequal if either(|side| matches!(side, Value::Set(..))) => {
                error.hint("membership is written `in`")
            }
            _ if !either(|side| matches!(side, Value::Integer(_))) => error,
            _ if either(|side| matches!(side, Value::Boolean(_))) => {
                error.hint("write `TRUE` and `FALSE`, not 1 and 0; `toint(b)` converts")
            }
            _ if either(|side| matches!(side, Value::Word(_))) => {
                error.hint("write a word as in `0ud8_1`; `toint(w)` converts")
            }
            _ => error,
        }
    }
}

fn arithmetic(operator: Binary) -> Option<Operator> {
    Some(match operator {
        Binary::Add => Operator::Add,
        Binary::Subtract => Operator::Subtract,
        Binary::Multiply => Operator::Multiply,
        Binary::Divide => Operator::Divide,
        Binary::Remainder => Operator::Remainder,
        _ => return None,
    })
}
