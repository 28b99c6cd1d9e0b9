//! Values as the user writes them.

use dashu_int::{IBig, UBig};

use crate::{Model, NamesId, Range, Variable, VariableId};

/// The elements of a variable are the pieces of one number, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub bits: u32,
    pub signed: bool,
}

impl Word {
    pub const PIECE_BITS: u32 = 32;

    pub fn pieces(self) -> usize {
        self.bits.div_ceil(Self::PIECE_BITS) as usize
    }

    /// The bits of the piece with this number.
    pub fn width_of(self, piece: usize) -> u32 {
        (self.bits - piece as u32 * Self::PIECE_BITS).min(Self::PIECE_BITS)
    }

    pub fn range_of(self, piece: usize) -> Range {
        Range::of_word(self.width_of(piece) as u8, false)
    }

    /// The pieces of a number's low bits, in two's complement.
    pub fn split(self, number: &IBig) -> Vec<i64> {
        let piece =
            |at: usize| (number >> (at * Self::PIECE_BITS as usize)) & IBig::from((1i64 << self.width_of(at)) - 1);
        (0..self.pieces()).map(|at| piece(at).try_into().expect("a piece is small")).collect()
    }

    pub fn join(self, pieces: &[i64]) -> IBig {
        let modulus = IBig::from(UBig::ONE << self.bits as usize);
        let number =
            pieces.iter().rev().fold(IBig::ZERO, |high, &low| (high << Self::PIECE_BITS as usize) + low) % &modulus;
        if self.signed && &number * 2 >= modulus { number - modulus } else { number }
    }
}

impl Model {
    pub fn value_name(&self, names: Option<NamesId>, value: i64) -> String {
        let name = names.and_then(|names| self[names].get(usize::try_from(value).ok()?));
        name.filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| value.to_string())
    }

    pub(crate) fn message(&self, fields: &[VariableId], values: &[i64]) -> String {
        let named = fields.iter().zip(values).map(|(&field, &value)| self.value_name(self[field].names, value));
        named.collect::<Vec<_>>().join(",")
    }

    /// The value of a scalar or a word, given its elements.
    pub fn written(&self, variable: &Variable, elements: &[i64]) -> String {
        variable
            .word
            .map_or_else(|| self.value_name(variable.names, elements[0]), |word| word.join(elements).to_string())
    }

    /// The reverse of [`Model::written`]. `None` if the variable has no such value.
    pub fn read_back(&self, variable: &Variable, text: &str) -> Option<Vec<i64>> {
        let elements = match (variable.word, variable.names) {
            (Some(word), _) => word.split(&text.parse().ok()?),
            (None, Some(names)) => vec![self[names].iter().position(|name| name == text)? as i64],
            (None, None) => vec![text.parse().ok().filter(|&value| variable.range.contains(value))?],
        };
        (self.written(variable, &elements) == text).then_some(elements)
    }
}
