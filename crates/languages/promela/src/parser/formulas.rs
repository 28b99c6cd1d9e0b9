//! The temporal operators of `ltl` blocks and of properties given from outside.

use kripke_logic::{Infix, Prefix};
use kripke_source::{Cursor, Diagnostic, Result, parse_infix};

use super::Parser;
use super::expressions::InfixOperator;
use crate::preprocess::Expanded;
use crate::syntax::{Binary, Expr, ExprKind, NamedFormula};

const IMPLIES_POWER: u8 = 1;
const UNTIL_POWER: u8 = 4;

impl Parser<'_> {
    pub(super) fn named_formula(&mut self, id: String, source: Expanded) -> Result<()> {
        (self.cursor, self.in_formula) = (Cursor::new(source.tokens, source.end), true);
        let formula = self.expression()?;
        let text = self.text_since(0);
        while self.cursor.eat(";") {}
        if !self.cursor.at_end() {
            let hint = if self.cursor.at("=") {
                "to compare, write `==`"
            } else {
                "join the parts with `&&`, `||`, `->` or `U`"
            };
            return Err(self.cursor.expected("an operator or the end of the formula").hint(hint));
        }
        if self.program.formulas.iter().any(|known| known.id == id) {
            return Err(
                Diagnostic::at(formula.span, format!("two formulas are named `{id}`")).hint("rename one of them")
            );
        }
        self.program.formulas.push(NamedFormula { id, text, formula });
        Ok(())
    }

    /// A formula that begins with a temporal operator, if one comes next. The model's own names win over operators.
    pub(super) fn temporal_operand(&mut self) -> Result<Option<Expr>> {
        use Prefix::*;
        let word = &self.cursor.peek().text;
        if !self.in_formula || self.names.get(word).is_some() || self.proctype_names.contains(word) {
            return Ok(None);
        }
        let Some(operators) = Prefix::named(if &**word == "next" { "X" } else { word }) else { return Ok(None) };
        let start = self.position();
        self.cursor.advance();
        let operand = match operators {
            [OnAllPaths | OnSomePath] if self.cursor.eat("[") => (self.expression()?, self.cursor.expect("]")?).0,
            _ => parse_infix(self, Binary::BIT_OR_POWER)?,
        };
        let apply =
            |operand, &operator| Expr::new(ExprKind::Prefix(operator, Box::new(operand)), self.span_since(start));
        Ok(Some(operators.iter().rev().fold(operand, apply)))
    }

    pub(super) fn temporal_infix(&self) -> Option<(InfixOperator, u8)> {
        let (operator, power) = match &*self.cursor.peek().text {
            _ if !self.in_formula => return None,
            "->" | "implies" => (Infix::Implies, IMPLIES_POWER),
            "<->" | "equivalent" => (Infix::Equivalent, IMPLIES_POWER),
            "\\/" => (Infix::Or, Binary::OR_POWER),
            "/\\" => (Infix::And, Binary::AND_POWER),
            "U" | "until" | "stronguntil" => (Infix::Until, UNTIL_POWER),
            "W" | "weakuntil" => (Infix::WeakUntil, UNTIL_POWER),
            "V" | "release" => (Infix::Release, UNTIL_POWER),
            "S" | "since" => (Infix::Since, UNTIL_POWER),
            "T" => (Infix::Triggered, UNTIL_POWER),
            _ => return None,
        };
        Some((InfixOperator::Formula(operator), power))
    }
}
