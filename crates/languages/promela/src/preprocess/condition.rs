//! The value of an `#if`.

use kripke_model::Operator;
use kripke_source::{Cursor, Diagnostic, Grammar, Grouping, Result, Sources, Span, Token, TokenKind, parse_infix};

use super::macro_name;
use super::macros::Macros;
use crate::lexer;
use crate::syntax::Binary;

pub fn evaluate(macros: &mut Macros, sources: &Sources, line: &[Token], directive: Span) -> Result<bool> {
    let mut tokens = Vec::new();
    let mut rest = line;
    while let [token, after @ ..] = rest {
        rest = after;
        if token.is("defined") {
            let brackets = usize::from(after.first().is_some_and(|next| next.is("(")));
            let is_defined = macros.is_defined(&macro_name(&after[brackets..], token.span)?.text);
            tokens.push(Token {
                kind: TokenKind::Number,
                text: u8::from(is_defined).to_string().into(),
                ..token.clone()
            });
            rest = after.get(1 + 2 * brackets..).unwrap_or_default();
        } else {
            tokens.push(token.clone());
        }
    }
    let mut parser =
        Condition(Cursor::new(macros.expand(tokens, sources)?, line.last().map_or(directive, |last| last.span)));
    let value = parser.conditional()?;
    if !parser.0.at_end() {
        return Err(parser.0.expected("an operator").hint("`#if` takes a C expression over numbers and macros"));
    }
    Ok(value != 0)
}

struct Condition(Cursor);

impl Condition {
    fn conditional(&mut self) -> Result<i64> {
        let test = parse_infix(self, 0)?;
        if !self.0.eat("?") {
            return Ok(test);
        }
        self.0.enter()?;
        let (then, _, otherwise) = (self.conditional()?, self.0.expect(":")?, self.conditional()?);
        self.0.leave();
        Ok(if test != 0 { then } else { otherwise })
    }
}

impl Grammar for Condition {
    type Node = i64;
    type Operator = Binary;

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.0
    }

    fn operand(&mut self) -> Result<i64> {
        let unexpected = self.0.expected("a number or a macro");
        let token = self.0.advance();
        Ok(match (token.kind, &*token.text) {
            (TokenKind::Word, _) => 0,
            (TokenKind::Character, _) => {
                lexer::unquoted(&token).chars().next().map_or(0, |only| u32::from(only).into())
            }
            (TokenKind::Number, digits) => {
                let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']).to_lowercase();
                let radix = if digits.starts_with('0') { 8 } else { 10 };
                let (digits, radix) = digits.strip_prefix("0x").map_or((digits.as_str(), radix), |digits| (digits, 16));
                i64::from_str_radix(digits, radix)
                    .map_err(|_| Diagnostic::at(token.span, "this is not a valid number"))?
            }
            (_, "(") => (self.conditional()?, self.0.expect(")")?).0,
            (_, "+") => parse_infix(self, u8::MAX)?,
            (_, "-") => parse_infix(self, u8::MAX)?.wrapping_neg(),
            (_, "~") => !parse_infix(self, u8::MAX)?,
            (_, "!" | "!!") => ((parse_infix(self, u8::MAX)? == 0) == token.is("!")).into(),
            _ => return Err(unexpected.hint("a macro that is defined as nothing has no value: use `#ifdef`")),
        })
    }

    fn infix(&self) -> Option<(Binary, u8, Grouping)> {
        Binary::spelled(&self.0.peek().text).map(|(operator, power)| (operator, power, Grouping::Left))
    }

    fn combine(&mut self, operator: Binary, left: i64, right: i64) -> Result<i64> {
        Ok(match operator {
            Binary::And => (left != 0 && right != 0).into(),
            Binary::Or => (left != 0 || right != 0).into(),
            Binary::Plain(operator) => Operator::apply(operator, left, right),
            Binary::Mirrored(operator) => Operator::apply(operator, right, left),
        })
    }
}
