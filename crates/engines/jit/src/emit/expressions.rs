//! Expressions. Small tests that cannot fail are computed without branching, which a search would mispredict.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};
use kripke_model::{Expr, ExprId, Operator, Range};

use super::Emitter;
use super::fields::Operand;
use crate::Troubles;
use crate::protocol::context;

/// The most operations that are done needlessly rather than branched round.
const SPECULATION: usize = 12;
/// What both sides of a branch share is written out for each, which can double at every level.
const MOST_COPIES: u32 = 2048;

fn comparison(operator: Operator) -> Option<IntCC> {
    Some(match operator {
        Operator::Equal => IntCC::Equal,
        Operator::Unequal => IntCC::NotEqual,
        Operator::Less => IntCC::SignedLessThan,
        Operator::AtMost => IntCC::SignedLessThanOrEqual,
        _ => return None,
    })
}

impl Emitter<'_> {
    fn is_cheap(&self, expression: ExprId) -> bool {
        if self.model.is_synchronous() {
            return true;
        }
        let (mut waiting, mut operations) = (vec![expression], 0);
        while let Some(node) = waiting.pop().filter(|_| operations <= SPECULATION) {
            operations += match self.model[node] {
                Expr::Constant(_) => 0,
                Expr::Binary(Operator::Divide | Operator::Remainder, ..) => 4,
                _ => 1,
            };
            self.model[node].for_each_operand(|operand| waiting.push(operand));
        }
        operations <= SPECULATION && !self.model.may_fail(expression)
    }

    /// A synchronous step remembers every value. Elsewhere the state may change from one expression to the next, so
    /// the large parts of one are remembered until its end.
    fn once(&mut self, expression: ExprId, kind: Type, emit: fn(&mut Self, ExprId) -> Value) -> Value {
        let is_lasting = self.model.is_synchronous();
        if self.model.as_constant(expression).is_some() || !is_lasting && !self.model.is_large(expression) {
            return emit(self, expression);
        } else if let Some(&known) = self.known.expressions.get(&(expression, kind)) {
            return known;
        } else if !is_lasting && self.overgrows(expression) {
            return self.builder.ins().iconst(kind, 0);
        }
        self.known.open += 1;
        let value = emit(self, expression);
        self.known.open -= 1;
        self.known.expressions.insert((expression, kind), value);
        if self.known.open == 0 && !is_lasting {
            self.known.expressions.clear();
        }
        value
    }

    /// Counts another copy. Once it says yes, the function will be thrown away.
    fn overgrows(&mut self, expression: ExprId) -> bool {
        let copies = self.known.copies.entry(expression).or_default();
        *copies += 1;
        self.known.is_overgrown |= *copies > MOST_COPIES;
        self.known.is_overgrown
    }

    /// For code that may be jumped over: nothing later can use its values.
    fn perhaps<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.known.expressions.clone();
        let result = emit(self);
        self.known.expressions = before;
        result
    }

    pub(super) fn operand(&mut self, expression: ExprId) -> Operand {
        self.model.as_constant(expression).map_or_else(|| Operand::Computed(self.value(expression)), Operand::Known)
    }

    pub(super) fn value(&mut self, expression: ExprId) -> Value {
        self.once(expression, I64, Self::fresh_value)
    }

    fn fresh_value(&mut self, expression: ExprId) -> Value {
        match self.model[expression] {
            Expr::Constant(value) => self.number(value),
            Expr::Read(variable, index) if self.model[variable].role.is_transient() => self.transient(variable, index),
            Expr::Read(variable, index) => {
                let index = self.operand(index);
                self.read(variable, index)
            }
            Expr::Head(queue, field) => self.read(self.model[queue].fields[field as usize], Operand::Known(0)),
            Expr::Stalled => self.load(self.context, context::STALLED),
            Expr::Binary(operator, a, b) if comparison(operator).is_none() => self.arithmetic(operator, a, b),
            Expr::If(test, a, b) if self.is_cheap(a) && self.is_cheap(b) => {
                let (test, a, b) = (self.flag(test), self.value(a), self.value(b));
                self.builder.ins().select(test, a, b)
            }
            Expr::If(test, a, b) => {
                self.merge(I64, test, |emitter, is_true| emitter.value(if is_true { a } else { b }))
            }
            Expr::Wrap { value, bits, signed } => {
                let value = self.value(value);
                self.low_bits(value, bits.into(), signed)
            }
            Expr::Within(value, range, _) => {
                let value = self.value(value);
                let (is_within, target) = (self.is_within(value, range), self.fault_target(Troubles::ERROR));
                self.require(is_within, target);
                value
            }
            Expr::Fail(_) => {
                self.fail(Troubles::ERROR);
                self.number(0)
            }
            _ => {
                let flag = self.flag(expression);
                self.builder.ins().uextend(I64, flag)
            }
        }
    }

    /// The expression's truth, as one byte.
    pub(super) fn flag(&mut self, expression: ExprId) -> Value {
        self.once(expression, I8, Self::fresh_flag)
    }

    fn fresh_flag(&mut self, expression: ExprId) -> Value {
        let (condition, value, limit) = match self.model[expression] {
            Expr::Binary(operator, a, b) if let Some(condition) = comparison(operator) => {
                let (a, b) = (self.value(a), self.value(b));
                return self.builder.ins().icmp(condition, a, b);
            }
            Expr::At(process, locations) => {
                let location = self.location_of(process);
                return self.is_within(location, locations);
            }
            node @ (Expr::And(a, b) | Expr::Or(a, b)) if self.is_cheap(b) => {
                let (a, b) = (self.flag(a), self.flag(b));
                return if matches!(node, Expr::And(..)) {
                    self.builder.ins().band(a, b)
                } else {
                    self.builder.ins().bor(a, b)
                };
            }
            Expr::And(..) | Expr::Or(..) => {
                return self
                    .merge(I8, expression, |emitter, is_true| emitter.builder.ins().iconst(I8, i64::from(is_true)));
            }
            Expr::Not(a) => (IntCC::Equal, self.value(a), 0),
            Expr::HasRoom(queue) => (
                IntCC::SignedLessThan,
                self.read(self.model[queue].length, Operand::Known(0)),
                self.model[queue].capacity,
            ),
            Expr::HasMessage(queue) => (IntCC::NotEqual, self.read(self.model[queue].length, Operand::Known(0)), 0),
            _ => (IntCC::NotEqual, self.value(expression), 0),
        };
        self.builder.ins().icmp_imm_s(condition, value, i64::from(limit))
    }

    pub(super) fn test(&mut self, expression: ExprId, then: Block, otherwise: Block) {
        match self.model[expression] {
            Expr::Constant(value) => self.jump(if value != 0 { then } else { otherwise }),
            Expr::Not(a) => self.test(a, otherwise, then),
            _ if self.model.is_large(expression) && self.overgrows(expression) => self.jump(otherwise),
            node @ (Expr::And(a, b) | Expr::Or(a, b)) if !self.is_cheap(expression) => {
                let middle = self.block();
                if matches!(node, Expr::And(..)) {
                    self.test(a, middle, otherwise)
                } else {
                    self.test(a, then, middle)
                }
                self.enter(middle);
                self.perhaps(|emitter| emitter.test(b, then, otherwise));
            }
            _ => {
                let flag = self.flag(expression);
                self.branch(flag, then, otherwise);
            }
        }
    }

    /// Goes on here if the condition holds, and at `otherwise` if not.
    pub(super) fn demand(&mut self, condition: ExprId, otherwise: Block) {
        if condition != ExprId::TRUE {
            let then = self.block();
            self.test(condition, then, otherwise);
            self.enter(then);
        }
    }

    fn merge(&mut self, kind: Type, test: ExprId, mut side: impl FnMut(&mut Self, bool) -> Value) -> Value {
        let (then, otherwise, after) = (self.block(), self.block(), self.block());
        let result = self.builder.append_block_param(after, kind);
        self.test(test, then, otherwise);
        for (block, is_true) in [(then, true), (otherwise, false)] {
            self.enter(block);
            let value = self.perhaps(|emitter| side(emitter, is_true));
            self.builder.ins().jump(after, &[value.into()]);
        }
        self.enter(after);
        result
    }

    fn is_within(&mut self, value: Value, range: Range) -> Value {
        let offset =
            if range.low == 0 { value } else { self.builder.ins().iadd_imm_s(value, range.low.wrapping_neg()) };
        self.builder.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, offset, range.high.wrapping_sub(range.low))
    }

    fn arithmetic(&mut self, operator: Operator, left: ExprId, right: ExprId) -> Value {
        let (a, b) = (self.value(left), self.value(right));
        let emit = self.builder.ins();
        match operator {
            Operator::Add => emit.iadd(a, b),
            Operator::Subtract => emit.isub(a, b),
            Operator::Multiply => emit.imul(a, b),
            Operator::BitAnd => emit.band(a, b),
            Operator::BitOr => emit.bor(a, b),
            Operator::BitXor => emit.bxor(a, b),
            Operator::ShiftLeft => emit.ishl(a, b),
            Operator::ShiftRight => emit.sshr(a, b),
            _ => self.division(
                operator == Operator::Divide,
                (a, self.model.range(left)),
                (b, self.model.as_constant(right)),
            ),
        }
    }

    fn division(
        &mut self,
        wants_quotient: bool,
        (a, dividends): (Value, Range),
        (b, divisor): (Value, Option<i64>),
    ) -> Value {
        if let Some(divisor) = divisor.filter(|&divisor| (1..=i64::from(u32::MAX)).contains(&divisor))
            && Range::of_word(32, false).covers(dividends)
        {
            let emit = &mut self.builder;
            if divisor.count_ones() == 1 {
                return if wants_quotient {
                    emit.ins().ushr_imm_s(a, i64::from(divisor.ilog2()))
                } else {
                    emit.ins().band_imm_s(a, divisor - 1)
                };
            }
            let (a, b) = (emit.ins().ireduce(I32, a), emit.ins().ireduce(I32, b));
            let result = if wants_quotient { emit.ins().udiv(a, b) } else { emit.ins().urem(a, b) };
            return emit.ins().uextend(I64, result);
        }
        // The processor traps on 0, and on -1 for the least integer. Dividing by 1 and multiplying gives both right.
        let one = self.number(1);
        let emit = &mut self.builder;
        let above = emit.ins().iadd(b, one);
        let is_awkward = emit.ins().icmp(IntCC::UnsignedLessThanOrEqual, above, one);
        let safe = emit.ins().select(is_awkward, one, b);
        if !wants_quotient {
            return emit.ins().srem(a, safe);
        }
        let (quotient, factor) = (emit.ins().sdiv(a, safe), emit.ins().select(is_awkward, b, one));
        emit.ins().imul(quotient, factor)
    }
}
