//! `printf` formats.

use kripke_model::{Effect, Instruction, Piece, Style};
use kripke_source::Result;

use super::Lowering;
use crate::syntax::{Expr, ExprKind, Type};

impl Lowering<'_> {
    /// A conversion that is unknown, or has no value, is printed as it stands.
    pub(super) fn print(&mut self, format: &str, values: &[Expr]) -> Result<Effect> {
        let (mut pieces, mut values, mut rest) = (Vec::new(), values.iter().peekable(), format);
        while let Some((before, after)) = rest.split_once('%') {
            pieces.push(Piece::Text(before.to_owned()));
            let conversion = after.trim_start_matches(|flag: char| flag.is_ascii_digit() || flag == '-');
            let flags = &after[..after.len() - conversion.len()];
            let style = values.peek().and_then(|value| match conversion.chars().next()? {
                'd' | 'i' => Some(Style::Decimal),
                'u' => Some(Style::Unsigned),
                'x' => Some(Style::Hexadecimal),
                'o' => Some(Style::Octal),
                'c' => Some(Style::Character),
                'e' => Some(Style::Named(self.symbol_names[self.symbol_set_of(value)])),
                _ => None,
            });
            match style.and_then(|style| Some((style, values.next()?))) {
                Some((style, value)) => {
                    let (width, zero_padded) = (flags.parse().unwrap_or(0), flags.starts_with('0'));
                    pieces.push(Piece::Value { value: self.value(value)?, style, width, zero_padded });
                    rest = &conversion[1..];
                }
                None => {
                    pieces.push(Piece::Text("%".to_owned()));
                    rest = after.strip_prefix('%').unwrap_or(after);
                }
            }
        }
        pieces.push(Piece::Text(rest.to_owned()));
        let unprinted = values.map(|value| self.value(value)).collect::<Result<_>>()?;
        Ok(vec![Instruction::Print(pieces), Instruction::Evaluate(unprinted)])
    }

    fn symbol_set_of(&self, value: &Expr) -> usize {
        match &value.kind {
            ExprKind::Symbol(_, set) => *set,
            ExprKind::Variable(place) if let Type::Mtype(set) = self.program.variables[place.variable].kind => set,
            _ => 0,
        }
    }
}
