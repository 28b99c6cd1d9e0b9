//! Integers and truth values that come from real arithmetic. The engines compute with integers alone, so these are
//! worked out beforehand, exactly, for every value of the integers that they depend on.

use kripke_model::{Expr, ExprId, Number, Operator, Range, Real};
use kripke_source::{Diagnostic, Result, Span};

use super::Lowering;
use super::expressions::INTEGERS;

const MAX_ENTRIES: u64 = 1 << 20;

struct Table<'a> {
    operands: &'a [Real; 2],
    entry: &'a dyn Fn(&Number, &Number) -> Option<i64>,
    /// Each with the values that are still open.
    keys: Vec<(ExprId, Range)>,
    undefined: ExprId,
}

impl Lowering<'_> {
    /// `entry` of the two operands. Where it gives no integer of 32 bits, that is a run-time error.
    pub(super) fn tabulate(
        &mut self,
        operands: &[Real; 2],
        span: Span,
        entry: &dyn Fn(&Number, &Number) -> Option<i64>,
    ) -> Result<ExprId> {
        let mut keys: Vec<ExprId> = operands.iter().flat_map(Real::expressions).collect();
        keys.sort_unstable();
        keys.dedup();
        let keys: Vec<(ExprId, Range)> = keys.into_iter().map(|key| (key, self.model.range(key))).collect();
        if keys
            .iter()
            .fold(1u64, |count, (_, range)| count.saturating_mul(range.high.abs_diff(range.low).saturating_add(1)))
            > MAX_ENTRIES
        {
            return Err(Diagnostic::at(
                span,
                format!("this real arithmetic depends on more than {MAX_ENTRIES} combinations of values"),
            )
            .hint("write it with integers, as in `10 * x < y` for `x / y < 0.1`, or narrow the variables"));
        }
        let fault = self.model.add_fault(span, "this has no value that is an integer of 32 bits");
        let undefined = self.model.add_expression(Expr::Fail(fault));
        let table = self.search(&mut Table { operands, entry, keys, undefined });
        let [a, b] = operands.each_ref().map(|operand| self.evaluated(operand));
        let is_defined = self.model.and(a, b);
        Ok(self.model.choice(is_defined, table, undefined))
    }

    /// True, but fails where evaluating the number does. A table may have no need to read the part that fails.
    fn evaluated(&mut self, real: &Real) -> ExprId {
        match real {
            &Real::Integer(value) if self.model.may_fail(value) => self.model.binary(Operator::Equal, value, value),
            Real::Constant(_) | Real::Integer(_) => ExprId::TRUE,
            Real::Apply(_, parts) | Real::If(_, parts) => {
                let [a, b] = parts.each_ref().map(|part| self.evaluated(part));
                if let &Real::If(test, _) = real { self.model.choice(test, a, b) } else { self.model.and(a, b) }
            }
        }
    }

    /// Halves the first key that evaluation asks for, if it has several values. Equal halves fold into one.
    fn search(&mut self, table: &mut Table<'_>) -> ExprId {
        let value_of = |key| {
            let at = table.keys.iter().position(|(known, _)| *known == key).expect("every key is listed");
            table.keys[at].1.single().ok_or(at)
        };
        let [first, second] = table.operands;
        let open = match first.value(&value_of).and_then(|a| Ok((a, second.value(&value_of)?))) {
            Ok((a, b)) => {
                let entry = (table.entry)(&a, &b).filter(|&value| INTEGERS.contains(value));
                return entry.map_or(table.undefined, |value| self.model.constant(value));
            }
            Err(open) => open,
        };
        let (key, range) = table.keys[open];
        let middle = range.low + (range.high - range.low) / 2;
        let [low, high] = [Range::new(range.low, middle), Range::new(middle + 1, range.high)].map(|half| {
            table.keys[open].1 = half;
            self.search(table)
        });
        table.keys[open].1 = range;
        if low == high {
            return low;
        }
        let is_low = self.model.with_constant(Operator::AtMost, key, middle);
        self.model.choice(is_low, low, high)
    }
}
