//! Infix operators by precedence climbing. A language supplies its operands and its table.

use crate::{Cursor, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Left,
    Right,
}

pub trait Grammar {
    type Node;
    type Operator;

    fn cursor(&mut self) -> &mut Cursor;

    /// Parses an operand with its prefix operators.
    fn operand(&mut self) -> Result<Self::Node>;

    /// The next token as an infix operator, with its binding power. Higher binds tighter.
    fn infix(&self) -> Option<(Self::Operator, u8, Grouping)>;

    /// Parses what belongs to the operator after its first token, such as the middle of `?:`.
    fn rest_of(&mut self, operator: Self::Operator) -> Result<Self::Operator> {
        Ok(operator)
    }

    fn combine(&mut self, operator: Self::Operator, left: Self::Node, right: Self::Node) -> Result<Self::Node>;

    /// One item or more.
    fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor().eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// Parses operands joined by operators that bind at least as tightly as `least_power`.
pub fn parse_infix<G: Grammar>(grammar: &mut G, least_power: u8) -> Result<G::Node> {
    grammar.cursor().enter()?;
    let mut left = grammar.operand()?;
    while let Some((operator, power, grouping)) = grammar.infix().filter(|&(_, power, _)| power >= least_power) {
        grammar.cursor().advance();
        let operator = grammar.rest_of(operator)?;
        let right = parse_infix(grammar, power + u8::from(grouping == Grouping::Left))?;
        left = grammar.combine(operator, left, right)?;
    }
    grammar.cursor().leave();
    Ok(left)
}
