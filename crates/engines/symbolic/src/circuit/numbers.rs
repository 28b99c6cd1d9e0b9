//! Integers as wires, and the model's operators on them.

use kripke_model::{Operator, Range};

use super::gates::{Gates, Wire};

/// In two's complement, the lowest bit first. Past the end, every bit is `sign`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    bits: Vec<Wire>,
    sign: Wire,
}

/// The bits that tell a range's values apart: each value is stored as that many of its lowest.
pub fn width_of(range: Range) -> usize {
    64 - range.high.abs_diff(range.low).leading_zeros() as usize
}

impl Number {
    pub fn constant(value: i64) -> Self {
        Self::from_fn(Range::only(value), |bit| Wire::constant(value >> bit & 1 == 1))
    }

    pub fn boolean(truth: Wire) -> Self {
        Self { bits: vec![truth], sign: Wire::FALSE }
    }

    pub fn unsigned(bits: Vec<Wire>) -> Self {
        Self { bits, sign: Wire::FALSE }
    }

    /// A number in the range, given as many of its low bits as that needs.
    pub fn from_fn(range: Range, bit: impl FnMut(usize) -> Wire) -> Self {
        let bits: Vec<Wire> = (0..range.bits() as usize).map(bit).collect();
        Self { sign: if range.low < 0 { bits[bits.len() - 1] } else { Wire::FALSE }, bits }
    }

    /// The value in the range that is stored in these wires.
    pub fn stored(gates: &mut Gates, range: Range, wires: &[Wire]) -> Self {
        let upper = |value: i64, bit: usize| Wire::constant(value >> bit & 1 == 1);
        let low_end = Self::unsigned((0..wires.len()).map(|bit| upper(range.low, bit)).collect());
        // The range may cross a multiple of two to the width.
        let has_crossed = Self::unsigned(wires.to_vec()).less(gates, &low_end);
        Self::from_fn(range, |bit| match wires.get(bit) {
            Some(&wire) => wire,
            None => gates.choice(has_crossed, upper(range.high, bit), upper(range.low, bit)),
        })
    }

    pub fn bit(&self, position: usize) -> Wire {
        self.bits.get(position).copied().unwrap_or(self.sign)
    }

    pub fn wires(&self) -> impl Iterator<Item = Wire> {
        self.bits.iter().copied()
    }

    pub fn value(&self, mut truth: impl FnMut(Wire) -> bool) -> i64 {
        let sign = -i64::from(truth(self.sign));
        self.bits.iter().rev().fold(sign, |high, &bit| high << 1 | i64::from(truth(bit)))
    }

    pub fn truth(&self, gates: &mut Gates) -> Wire {
        gates.any_of(self.bits.iter().copied())
    }

    pub fn choice(gates: &mut Gates, test: Wire, a: &Self, b: &Self) -> Self {
        let bits = (0..a.bits.len().max(b.bits.len())).map(|bit| gates.choice(test, a.bit(bit), b.bit(bit))).collect();
        Self { bits, sign: gates.choice(test, a.sign, b.sign) }
    }

    pub fn equal(&self, gates: &mut Gates, other: &Self) -> Wire {
        (0..=self.bits.len().max(other.bits.len())).fold(Wire::TRUE, |so_far, bit| {
            let differs = gates.xor(self.bit(bit), other.bit(bit));
            gates.and(so_far, !differs)
        })
    }

    pub fn less(&self, gates: &mut Gates, other: &Self) -> Wire {
        let pairs = (0..self.bits.len().max(other.bits.len())).map(|bit| (self.bit(bit), other.bit(bit)));
        pairs.chain([(other.sign, self.sign)]).fold(Wire::FALSE, |lower, (a, b)| majority(gates, !a, b, lower))
    }

    pub fn is_between(&self, gates: &mut Gates, first: &Self, last: &Self) -> Wire {
        let (is_below, is_above) = (self.less(gates, first), last.less(gates, self));
        gates.and(!is_below, !is_above)
    }

    /// `a operator b`, which is known to lie in the range.
    pub fn apply(gates: &mut Gates, operator: Operator, a: &Self, b: &Self, range: Range) -> Self {
        let width = range.bits() as usize;
        let bits = match operator {
            Operator::Equal => return Self::boolean(a.equal(gates, b)),
            Operator::Unequal => return Self::boolean(!a.equal(gates, b)),
            Operator::Less => return Self::boolean(a.less(gates, b)),
            Operator::AtMost => return Self::boolean(!b.less(gates, a)),
            Operator::BitAnd => return Self::from_fn(range, |bit| gates.and(a.bit(bit), b.bit(bit))),
            Operator::BitOr => return Self::from_fn(range, |bit| gates.or(a.bit(bit), b.bit(bit))),
            Operator::BitXor => return Self::from_fn(range, |bit| gates.xor(a.bit(bit), b.bit(bit))),
            Operator::Add => sum(gates, width, |bit| (a.bit(bit), b.bit(bit)), Wire::FALSE),
            Operator::Subtract => sum(gates, width, |bit| (a.bit(bit), !b.bit(bit)), Wire::TRUE),
            Operator::Multiply => a.product(gates, b, width),
            Operator::Divide | Operator::Remainder => a.division(gates, b, operator == Operator::Divide, width),
            Operator::ShiftLeft | Operator::ShiftRight => a.shifted(gates, b, operator == Operator::ShiftLeft, width),
        };
        Self::from_fn(range, |bit| bits.bit(bit))
    }

    fn product(&self, gates: &mut Gates, other: &Self, width: usize) -> Self {
        (0..width).filter(|&row| other.bit(row) != Wire::FALSE).fold(Self::constant(0), |total, row| {
            let addend = (0..width)
                .map(|bit| bit.checked_sub(row).map_or(Wire::FALSE, |own| gates.and(self.bit(own), other.bit(row))));
            let addend: Vec<Wire> = addend.collect();
            sum(gates, width, |bit| (total.bit(bit), addend[bit]), Wire::FALSE)
        })
    }

    fn negated_if(&self, gates: &mut Gates, test: Wire, width: usize) -> Self {
        let flipped: Vec<Wire> = (0..width).map(|bit| gates.xor(self.bit(bit), test)).collect();
        sum(gates, width, |bit| (flipped[bit], Wire::FALSE), test)
    }

    fn division(&self, gates: &mut Gates, other: &Self, wants_quotient: bool, width: usize) -> Self {
        let [dividend, divisor] = [self, other].map(|number| number.negated_if(gates, number.sign, number.bits.len()));
        let (mut quotient, mut remainder) = (dividend.clone(), Self::constant(0));
        let is_power_of_two = divisor
            .bits
            .split_last()
            .is_some_and(|(&top, rest)| top == Wire::TRUE && rest.iter().all(|&bit| bit == Wire::FALSE));
        if is_power_of_two {
            remainder.bits = quotient.bits.drain(..dividend.bits.len().min(divisor.bits.len() - 1)).collect();
        }
        for bit in (0..dividend.bits.len()).rev().filter(|_| !is_power_of_two) {
            remainder.bits.insert(0, dividend.bits[bit]);
            quotient.bits[bit] = !remainder.less(gates, &divisor);
            let reduced = sum(gates, remainder.bits.len(), |bit| (remainder.bit(bit), !divisor.bit(bit)), Wire::TRUE);
            remainder = Self::choice(gates, quotient.bits[bit], &reduced, &remainder);
            remainder.bits.truncate(divisor.bits.len());
        }
        let (magnitude, sign) =
            if wants_quotient { (quotient, gates.xor(self.sign, other.sign)) } else { (remainder, self.sign) };
        let (result, is_defined) = (magnitude.negated_if(gates, sign, width), other.truth(gates));
        Self::choice(gates, is_defined, &result, &Self::constant(0))
    }

    /// Only the amount's six lowest bits count.
    fn shifted(&self, gates: &mut Gates, amount: &Self, is_left: bool, width: usize) -> Self {
        (0..6).filter(|&stage| amount.bit(stage) != Wire::FALSE).fold(self.clone(), |so_far, stage| {
            let bits = match is_left {
                true => (0..width)
                    .map(|bit| bit.checked_sub(1 << stage).map_or(Wire::FALSE, |from| so_far.bit(from)))
                    .collect(),
                false => (0..so_far.bits.len()).map(|bit| so_far.bit(bit + (1 << stage))).collect(),
            };
            Self::choice(gates, amount.bit(stage), &Self { bits, sign: so_far.sign }, &so_far)
        })
    }
}

fn majority(gates: &mut Gates, a: Wire, b: Wire, c: Wire) -> Wire {
    let (differ, surer) = (gates.xor(a, b), a.min(b));
    match surer.as_constant() {
        Some(true) => gates.or(a.max(b), c),
        Some(false) => gates.and(a.max(b), c),
        None => gates.choice(differ, c, a),
    }
}

/// The low bits of a sum, as an unsigned number.
fn sum(gates: &mut Gates, width: usize, addends: impl Fn(usize) -> (Wire, Wire), mut carry: Wire) -> Number {
    let digit = |bit| {
        let (a, b) = addends(bit);
        let half = gates.xor(a, b);
        let digit = gates.xor(half, carry);
        carry = majority(gates, a, b, carry);
        digit
    };
    Number::unsigned((0..width).map(digit).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(number: &Number) -> i64 {
        number.value(|wire| wire.as_constant().unwrap())
    }

    #[test]
    fn operators_agree_with_the_models() {
        use Operator::*;
        let samples =
            [i64::MIN, -1 << 40, -70, -9, -8, -1, 0, 1, 2, 3, 4, 7, 8, 63, 64, 1000, u32::MAX.into(), i64::MAX];
        let operators = [Add, Subtract, Multiply, Divide, Remainder, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight];
        for operator in operators.into_iter().chain([Equal, Unequal, Less, AtMost]) {
            for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
                let expected = operator.apply(a, b);
                for range in [Range::ALL, Range::only(expected)] {
                    let result = Number::apply(
                        &mut Gates::default(),
                        operator,
                        &Number::constant(a),
                        &Number::constant(b),
                        range,
                    );
                    assert_eq!(value(&result), expected, "{a} {operator:?} {b}");
                }
            }
        }
    }

    #[test]
    fn a_value_is_told_by_its_low_bits() {
        for range in (-9..9).flat_map(|low| (low..12).map(move |high| Range::new(low, high))) {
            for stored in range.low..=range.high {
                let wires: Vec<Wire> = (0..width_of(range)).map(|bit| Wire::constant(stored >> bit & 1 == 1)).collect();
                assert_eq!(value(&Number::stored(&mut Gates::default(), range, &wires)), stored, "{range:?}");
            }
        }
    }
}
