//! Words of any width, as unsigned pieces that the model's integers can hold.

use dashu_int::IBig;
use kripke_model::{Expr, ExprId, Model, Operator, Word};

const PIECE: i64 = Word::PIECE_BITS as i64;

/// The lowest piece comes first.
#[derive(Clone)]
pub struct Bits {
    pub word: Word,
    pub pieces: Vec<ExprId>,
}

pub fn wrap(model: &mut Model, value: ExprId, bits: u32, signed: bool) -> ExprId {
    model.add_expression(Expr::Wrap { value, bits: bits as u8, signed })
}

impl Bits {
    /// Of each value, only as many bits count as its piece has.
    pub fn new(model: &mut Model, word: Word, mut piece: impl FnMut(&mut Model, usize) -> ExprId) -> Self {
        let wrapped = |at| {
            let value = piece(model, at);
            wrap(model, value, word.width_of(at), false)
        };
        Self { word, pieces: (0..word.pieces()).map(wrapped).collect() }
    }

    pub fn constant(model: &mut Model, word: Word, value: &IBig) -> Self {
        Self { word, pieces: word.split(value).into_iter().map(|piece| model.constant(piece)).collect() }
    }

    pub fn as_constant(&self, model: &Model) -> Option<IBig> {
        let pieces: Vec<i64> = self.pieces.iter().map(|&piece| model.as_constant(piece)).collect::<Option<_>>()?;
        Some(self.word.join(&pieces))
    }

    /// The width of the pieces that are not constant.
    pub fn unknown_bits(&self, model: &Model) -> u32 {
        let unknown = (0..self.pieces.len()).filter(|&at| model.as_constant(self.pieces[at]).is_none());
        unknown.map(|at| self.word.width_of(at)).sum()
    }

    pub fn zero(&self) -> Self {
        Self { word: self.word, pieces: vec![ExprId::ZERO; self.pieces.len()] }
    }

    pub fn choice(model: &mut Model, test: ExprId, a: &Self, b: &Self) -> Self {
        Self::new(model, a.word, |model, at| model.choice(test, a.pieces[at], b.pieces[at]))
    }

    pub fn bitwise(&self, model: &mut Model, operator: Operator, other: &Self) -> Self {
        Self::new(model, self.word, |model, at| model.binary(operator, self.pieces[at], other.pieces[at]))
    }

    pub fn inverted(&self, model: &mut Model) -> Self {
        let ones = Self::constant(model, self.word, &IBig::NEG_ONE);
        self.bitwise(model, Operator::BitXor, &ones)
    }

    /// The highest piece, with the word's sign.
    pub fn top(&self, model: &mut Model) -> ExprId {
        let last = self.pieces.len() - 1;
        wrap(model, self.pieces[last], self.word.width_of(last), self.word.signed)
    }

    /// Its value, or for a word of several pieces -1 where the lowest piece is not all of it.
    pub fn small_number(&self, model: &mut Model) -> ExprId {
        if self.pieces.len() == 1 {
            return self.top(model);
        }
        let (is_large, none) = (model.any(&self.pieces[1..]), model.constant(-1));
        model.choice(is_large, none, self.pieces[0])
    }

    /// A word of the bits from `start` on. Below the lowest there are zeros, and above the highest the sign.
    pub fn window(&self, model: &mut Model, start: i64, word: Word) -> Self {
        let (top, last) = (self.top(model), self.pieces.len() as i64 - 1);
        let piece = |model: &mut Model, at: i64| match at {
            ..0 => ExprId::ZERO,
            _ if at < last => self.pieces[at as usize],
            _ => {
                let rest = model.with_constant(Operator::ShiftRight, top, (PIECE * (at - last)).min(63));
                wrap(model, rest, Word::PIECE_BITS, false)
            }
        };
        let (first, offset) = (start.div_euclid(PIECE), start.rem_euclid(PIECE));
        Self::new(model, word, |model, at| {
            let (low, high) = (piece(model, first + at as i64), piece(model, first + at as i64 + 1));
            let low = model.with_constant(Operator::ShiftRight, low, offset);
            if offset + i64::from(word.width_of(at)) <= PIECE {
                return low;
            }
            let high = model.with_constant(Operator::ShiftLeft, high, PIECE - offset);
            model.binary(Operator::BitOr, low, high)
        })
    }

    pub fn with_sign(&self, signed: bool) -> Self {
        Self { word: Word { signed, ..self.word }, pieces: self.pieces.clone() }
    }

    pub fn slice(&self, model: &mut Model, low: u32, bits: u32) -> Self {
        self.with_sign(false).window(model, low.into(), Word { bits, signed: false })
    }

    pub fn followed_by(&self, model: &mut Model, low: &Self) -> Self {
        let word = Word { bits: self.word.bits + low.word.bits, signed: false };
        let high = self.with_sign(false).window(model, -i64::from(low.word.bits), word);
        low.slice(model, 0, word.bits).bitwise(model, Operator::BitOr, &high)
    }

    /// A signed word that shrinks keeps its sign.
    pub fn resized(&self, model: &mut Model, bits: u32) -> Self {
        if bits >= self.word.bits || !self.word.signed {
            return self.window(model, 0, Word { bits, ..self.word });
        }
        let sign = self.slice(model, self.word.bits - 1, 1);
        let rest = (bits > 1).then(|| self.slice(model, 0, bits - 1));
        rest.map_or(sign.clone(), |rest| sign.followed_by(model, &rest)).with_sign(true)
    }

    /// By up to the word's width: to the right, or with a `direction` of -1 to the left.
    pub fn shifted(&self, model: &mut Model, amount: ExprId, direction: i64) -> Self {
        if let Some(amount) = model.as_constant(amount) {
            return self.window(model, direction * amount.clamp(0, self.word.bits.into()), self.word);
        }
        (0..=self.word.bits.ilog2()).fold(self.clone(), |so_far, bit| {
            let is_set = model.with_constant(Operator::BitAnd, amount, 1 << bit);
            let moved = so_far.window(model, direction << bit, self.word);
            Self::choice(model, is_set, &moved, &so_far)
        })
    }

    /// Adds or subtracts.
    pub fn sum(&self, model: &mut Model, operator: Operator, other: &Self) -> Self {
        let mut carry = ExprId::ZERO;
        Self::new(model, self.word, |model, at| {
            let partial = model.binary(operator, self.pieces[at], other.pieces[at]);
            let whole = model.binary(Operator::Add, partial, carry);
            carry = model.with_constant(Operator::ShiftRight, whole, PIECE);
            whole
        })
    }

    pub fn negated(&self, model: &mut Model) -> Self {
        self.zero().sum(model, Operator::Subtract, self)
    }

    pub fn product(&self, model: &mut Model, other: &Self) -> Self {
        let mut total = self.zero();
        // A product of two pieces has a low half and a high half.
        for (place, half) in (0..self.pieces.len()).flat_map(|place| [(place, 0), (place, 1)]) {
            let row = Self::new(model, self.word, |model, at| {
                let Some(own) = at.checked_sub(place + half) else { return ExprId::ZERO };
                let product = model.binary(Operator::Multiply, self.pieces[own], other.pieces[place]);
                model.with_constant(Operator::ShiftRight, product, PIECE * half as i64)
            });
            total = total.sum(model, Operator::Add, &row);
        }
        total
    }

    /// The quotient or the remainder, rounding toward zero.
    pub fn division(&self, model: &mut Model, operator: Operator, divisor: &Self) -> Self {
        let (a, b) = (self.top(model), divisor.top(model));
        if self.pieces.len() == 1 {
            return Self::new(model, self.word, |model, _| model.binary(operator, a, b));
        }
        let negated_if = |model: &mut Model, test, bits: &Self| {
            let negated = bits.negated(model);
            Self::choice(model, test, &negated, bits)
        };
        let [a, b] = [a, b].map(|top| model.binary(Operator::Less, top, ExprId::ZERO));
        let width = self.word.bits;
        let (dividend, divisor) =
            (negated_if(model, a, self), negated_if(model, b, divisor).slice(model, 0, width + 1));
        let (mut quotient, mut remainder) = (self.zero(), divisor.zero());
        for bit in (0..width).rev() {
            let next = dividend.slice(model, bit, 1);
            remainder = remainder.slice(model, 0, width).followed_by(model, &next);
            let (is_short, reduced) =
                (remainder.less(model, &divisor), remainder.sum(model, Operator::Subtract, &divisor));
            remainder = Self::choice(model, is_short, &remainder, &reduced);
            let digit =
                Self { word: next.word, pieces: vec![model.not(is_short)] }.window(model, -i64::from(bit), self.word);
            quotient = quotient.bitwise(model, Operator::BitOr, &digit);
        }
        let (is_negative, magnitude) = match operator {
            Operator::Divide => (model.binary(Operator::Unequal, a, b), quotient),
            _ => (a, remainder.window(model, 0, self.word)),
        };
        negated_if(model, is_negative, &magnitude)
    }

    pub fn equal(&self, model: &mut Model, other: &Self) -> ExprId {
        let pairs = self.pieces.iter().zip(&other.pieces);
        let equalities: Vec<ExprId> = pairs.map(|(&a, &b)| model.binary(Operator::Equal, a, b)).collect();
        model.all(&equalities)
    }

    pub fn less(&self, model: &mut Model, other: &Self) -> ExprId {
        let (tops, last) = ((self.top(model), other.top(model)), self.pieces.len() - 1);
        let pairs = (0..last).map(|at| (self.pieces[at], other.pieces[at])).chain([tops]);
        pairs
            .fold(None, |lower, (a, b)| {
                let (is_same, is_less) = (model.binary(Operator::Equal, a, b), model.binary(Operator::Less, a, b));
                Some(lower.map_or(is_less, |lower| model.choice(is_same, lower, is_less)))
            })
            .expect("a word has a piece")
    }
}
