//! Intervals of integers, and what each operator makes of them.

use crate::Operator;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const BOOLEAN: Self = Self::new(0, 1);
    pub const ALL: Self = Self::new(i64::MIN, i64::MAX);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub const fn only(value: i64) -> Self {
        Self::new(value, value)
    }

    /// The values of a word of 1 to 63 bits.
    pub const fn of_word(bits: u8, signed: bool) -> Self {
        if signed { Self::new(-1 << (bits - 1), !(-1 << (bits - 1))) } else { Self::new(0, !(-1 << bits)) }
    }

    pub fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, value: i64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.max(other.low), self.high.min(other.high))).filter(|met| met.low <= met.high)
    }

    /// The bits needed for every value, in two's complement if one is negative.
    pub fn bits(self) -> u32 {
        let magnitude = if self.low < 0 { self.high.max(!self.low) } else { self.high };
        64 - magnitude.leading_zeros() + u32::from(self.low < 0)
    }

    /// Whether all values are non-zero, or all zero.
    pub fn truth(self) -> Option<bool> {
        if self.contains(0) { (self == Self::only(0)).then_some(false) } else { Some(true) }
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::BOOLEAN, |truth| Self::only(truth.into()))
    }

    /// A range that holds `a operator b` for every pair of values.
    pub fn apply(operator: Operator, a: Self, b: Self) -> Self {
        if let (Some(a), Some(b)) = (a.single(), b.single()) {
            return Self::only(operator.apply(a, b));
        }
        let corners = |combine: fn(i128, i128) -> i128| {
            let pairs = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
            let values = pairs.map(|(a, b)| i64::try_from(combine(a.into(), b.into())).map_or(Self::ALL, Self::only));
            values.into_iter().fold(values[0], Self::join)
        };
        let decided = |surely: bool, never: bool| Self::of_truth((surely || never).then_some(surely));
        let both = a.join(b);
        let magnitude = |range: Self| range.high.max(range.low.saturating_neg());
        match operator {
            Operator::Add => corners(|a, b| a + b),
            Operator::Subtract => corners(|a, b| a - b),
            Operator::Multiply => corners(|a, b| a * b),
            Operator::Divide if !b.contains(0) => corners(|a, b| a / b),
            Operator::Divide if both.low >= 0 => Self::new(0, a.high),
            Operator::Divide if a.low > i64::MIN => Self::new(-magnitude(a), magnitude(a)),
            Operator::Remainder if b.low > i64::MIN => {
                let most = (magnitude(b) - 1).max(0);
                Self::new(a.low.clamp(-most, 0), a.high.clamp(0, most))
            }
            Operator::BitAnd if a.low >= 0 || b.low >= 0 => Self::new(
                0,
                [a, b].iter().filter(|side| side.low >= 0).fold(i64::MAX, |most, side| most.min(side.high)),
            ),
            Operator::BitAnd | Operator::BitOr | Operator::BitXor if both.bits() < 64 => {
                Self::of_word(both.bits() as u8, both.low < 0)
            }
            Operator::ShiftLeft if Self::new(0, 63).covers(b) => corners(|a, b| a << b),
            Operator::ShiftRight if Self::new(0, 63).covers(b) => corners(|a, b| a >> b),
            Operator::Equal => decided(false, a.meet(b).is_none()),
            Operator::Unequal => decided(a.meet(b).is_none(), false),
            Operator::Less => decided(a.high < b.low, a.low >= b.high),
            Operator::AtMost => decided(a.high <= b.low, a.low > b.high),
            _ => Self::ALL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_its_range() {
        use Operator::*;
        let ends = [i64::MIN, -9, -4, -1, 0, 1, 3, 8, 70, i64::MAX];
        let ranges =
            || ends.iter().flat_map(|&low| ends.iter().filter_map(move |&high| Range::ALL.meet(Range::new(low, high))));
        let samples = |range: Range| ends.into_iter().chain(-5..6).filter(move |&value| range.contains(value));
        let operators = [Add, Subtract, Multiply, Divide, Remainder, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight];
        for operator in operators.into_iter().chain([Equal, Unequal, Less, AtMost]) {
            for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
                let range = Range::apply(operator, a, b);
                for (x, y) in samples(a).flat_map(|x| samples(b).map(move |y| (x, y))) {
                    assert!(range.contains(operator.apply(x, y)), "{x} {operator:?} {y} is outside {range:?}");
                }
            }
        }
    }
}
