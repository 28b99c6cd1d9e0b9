//! Numbers, ranges and words.

use std::ops::RangeInclusive;

use dashu_int::{IBig, UBig, ops::BitTest};
use kripke_model::Word;
use kripke_source::{Diagnostic, Result, Token, TokenKind};

use super::Parser;
use crate::lower::MAX_WORD_BITS;
use crate::syntax::Kind;

fn is_word_constant(token: &Token) -> bool {
    token.text.starts_with('0') && token.text.contains('_')
}

impl Parser {
    /// With any sign.
    pub(super) fn integer(&mut self) -> Result<i64> {
        let sign = if !self.cursor.eat("+") && self.cursor.eat("-") { -1 } else { 1 };
        let token = self.cursor.peek();
        if token.kind != TokenKind::Number {
            return Err(self.cursor.expected("an integer"));
        }
        let value: i32 = token.text.parse().map_err(|_| {
            let problem = match () {
                _ if token.text.bytes().all(|byte| byte.is_ascii_digit()) => "is too large: integers have 32 bits",
                _ if token.text.contains('.') => "is not an integer, and SMV has no other numbers",
                _ => "is not a number",
            };
            Diagnostic::at(token.span, format!("`{}` {problem}", token.text))
        })?;
        self.cursor.advance();
        Ok(sign * i64::from(value))
    }

    /// Whether an integer comes next, and `..` after it.
    pub(super) fn at_range(&self) -> bool {
        let sign = usize::from(self.cursor.at("-") || self.cursor.at("+"));
        self.cursor.peek_at(sign).kind == TokenKind::Number && self.cursor.peek_at(sign + 1).is("..")
    }

    /// Two integers in rising order, with `separator` between them.
    pub(super) fn interval(&mut self, separator: &str) -> Result<RangeInclusive<i64>> {
        let (start, low) = (self.cursor.peek().span, self.integer()?);
        self.cursor.expect(separator)?;
        let high = self.integer().map_err(|error| error.hint("both ends must be written as numbers here"))?;
        if low > high {
            return Err(Diagnostic::at(start.to(self.cursor.previous().span), "this range is empty"));
        }
        Ok(low..=high)
    }

    pub(super) fn window(&mut self, separator: &str) -> Result<RangeInclusive<u32>> {
        let (start, steps) = (self.cursor.peek().span, self.interval(separator)?);
        let first = u32::try_from(*steps.start()).map_err(|_| Diagnostic::at(start, "a bound cannot be negative"))?;
        Ok(first..=*steps.end() as u32)
    }

    pub(super) fn number(&mut self) -> Result<Kind> {
        if !is_word_constant(self.cursor.peek()) {
            return self.integer().map(Kind::Integer);
        }
        let token = self.cursor.advance();
        word_constant(&token.text).map_err(|problem| {
            Diagnostic::at(token.span, format!("the word `{}` {problem}", token.text))
                .hint("a word is written as in `0ud8_200`, `0sb4_1010` or `0uh16_ff00`")
        })
    }
}

fn word_constant(text: &str) -> std::result::Result<Kind, &'static str> {
    let (head, digits) = text[1..].split_once('_').ok_or("has no `_`")?;
    let (signed, head) = (head.starts_with('s'), head.strip_prefix(['s', 'u']).unwrap_or(head));
    let radix: u32 = match head.bytes().next().map(|base| base.to_ascii_lowercase()) {
        Some(b'b') => 2,
        Some(b'o') => 8,
        Some(b'd') => 10,
        Some(b'h') => 16,
        _ => return Err("has no base"),
    };
    let digits = digits.replace('_', "");
    let bits = match &head[1..] {
        "" if radix == 10 => return Err("is decimal, and so needs a width"),
        "" => (digits.len() as u32).saturating_mul(radix.ilog2()),
        width => width.parse().map_err(|_| "has no proper width")?,
    };
    if !(1..=MAX_WORD_BITS).contains(&bits) || digits.len() > MAX_WORD_BITS as usize {
        return Err("must have from 1 to 4096 bits");
    }
    let value = UBig::from_str_radix(&digits, radix).map_err(|_| "has a digit that its base lacks")?;
    // The magnitude of the least signed value is allowed, so that it can be written with a minus.
    if value.bit_len() > bits as usize || signed && radix == 10 && value > UBig::ONE << (bits as usize - 1) {
        return Err("does not fit in its width");
    }
    Ok(Kind::Word(Word { bits, signed }, IBig::from(value)))
}
