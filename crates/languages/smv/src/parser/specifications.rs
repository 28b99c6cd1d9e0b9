//! Specifications, in the file or given beside it.

use kripke_source::{Diagnostic, Result, Token};

use super::Parser;
use crate::syntax::{Demand, Kind, Specification};

const KEYWORDS: [&str; 6] = ["SPEC", "CTLSPEC", "LTLSPEC", "INVARSPEC", "PSLSPEC", "COMPUTE"];

impl Parser {
    pub(super) fn specification(&mut self, keyword: &Token) -> Result<Specification> {
        let name = self.cursor.eat("NAME").then(|| self.label()).transpose()?;
        name.is_some().then(|| self.cursor.expect(":=")).transpose()?;
        let start = self.cursor.peek().span;
        let demand = match &*keyword.text {
            "LTLSPEC" => Demand::Ltl(self.expression()?),
            "INVARSPEC" => Demand::Invariant(self.expression()?),
            "COMPUTE" => self.computation()?,
            "PSLSPEC" => {
                while !self.at_section_end() {
                    self.cursor.advance();
                }
                Demand::Psl
            }
            _ => Demand::Ctl(self.expression()?),
        };
        let span = start.to(self.cursor.previous().span);
        let context = self.cursor.eat("IN").then(|| self.path("an instance")).transpose()?;
        Ok(Specification { name, demand, context, span })
    }

    /// A specification's name, which may have dots and indices.
    fn label(&mut self) -> Result<Token> {
        let first = self.cursor.peek().clone();
        let path = self.path("the specification's name")?;
        let span = self.program[path].span;
        Ok(if span == first.span {
            first
        } else {
            Token { text: self.program.text(span).replace(' ', "").into(), span, ..first }
        })
    }

    fn computation(&mut self) -> Result<Demand> {
        let longest = self.cursor.eat("MAX");
        if !longest && !self.cursor.eat("MIN") {
            return Err(self.cursor.expected("`MIN` or `MAX`"));
        }
        self.pair("[", "]").map(|(from, to)| Demand::Compute { from, to, longest })
    }

    /// A whole input. Without a keyword in front, its operators say what it is.
    pub(super) fn given_specification(&mut self) -> Result<Specification> {
        let mut keyword = self.cursor.peek().clone();
        let (first_node, is_stated) = (self.program.expressions.len(), KEYWORDS.contains(&&*keyword.text));
        if is_stated {
            self.cursor.advance();
        } else {
            keyword.text = if keyword.is("MIN") || keyword.is("MAX") { "COMPUTE" } else { "LTLSPEC" }.into();
        }
        let mut specification = self.specification(&keyword)?;
        self.cursor.eat(";");
        if !self.cursor.at_end() {
            return Err(self.cursor.expected("the end of the formula"));
        }
        if let (Demand::Ltl(formula), false) = (specification.demand, is_stated) {
            let mut parts = self.program.expressions[first_node..].iter();
            match parts.find_map(|part| if let Kind::Temporal(operator) = &part.kind { Some(operator) } else { None }) {
                Some(operator) if operator.quantifier.is_some() => specification.demand = Demand::Ctl(formula),
                Some(_) => {}
                None => {
                    return Err(Diagnostic::at(specification.span, "this does not say when it should be true")
                        .hint("put `INVARSPEC` in front for every reachable state, or `SPEC` for the initial ones"));
                }
            }
        }
        Ok(specification)
    }
}
