//! Files of properties, and the operators that only properties have.

use kripke_model::{Fold, Optimum, Relation};
use kripke_source::{Diagnostic, Result, TokenKind};

use super::Parser;
use super::expressions::relation;
use crate::syntax::{Accrual, Kind, Node, Operator, Property, Subject};

impl Parser {
    pub(super) fn properties(&mut self) -> Result<()> {
        while !self.cursor.at_end() {
            if self.definition()? {
                continue;
            }
            let is_named = self.cursor.peek().kind == TokenKind::Text && self.cursor.peek_at(1).is(":");
            let name = is_named.then(|| [self.cursor.advance(), self.cursor.advance()][0].clone());
            let (position, value) = (self.cursor.consumed().len(), self.expression()?);
            let text = self.text_since(position);
            self.program.properties.push(Property { name, value, text });
            if !self.cursor.eat(";") && !self.cursor.peek().starts_line {
                return Err(self.cursor.expected("the end of the property"));
            }
        }
        Ok(())
    }

    fn optimum(&mut self) -> Option<Optimum> {
        [("min", Optimum::Least), ("max", Optimum::Most)]
            .into_iter()
            .find(|(word, _)| self.cursor.eat(word))
            .map(|(_, found)| found)
    }

    pub(super) fn operator(&mut self) -> Result<Node> {
        let head = self.cursor.advance();
        let rewards = (head.is("R") && self.cursor.eat("{")).then(|| self.before("}", Self::expression)).transpose()?;
        let attached =
            [("min", Optimum::Least), ("max", Optimum::Most)].into_iter().find(|(word, _)| head.text.ends_with(word));
        let optimum = attached.map(|(_, found)| found).or_else(|| self.optimum());
        let threshold = match relation(&self.cursor.peek().text) {
            Some(Relation::Equal) if self.cursor.peek_at(1).is("?") => {
                [self.cursor.advance(), self.cursor.advance()].first().and(None)
            }
            None | Some(Relation::Equal | Relation::Unequal) => {
                let hint = format!("`{0}` is a reserved word, as in `{0}=? [ ... ]`", head.text);
                return Err(self.cursor.expected("`=?` or a bound such as `>=0.9`").hint(hint));
            }
            Some(relation) => {
                self.cursor.advance();
                Some((relation, self.expression()?))
            }
        };
        self.cursor.expect("[")?;
        let subject = match &head.text[..1] {
            "P" => Subject::Probability(self.expression()?),
            "S" => Subject::Share(self.expression()?),
            _ => Subject::Reward(rewards, self.accrual()?),
        };
        // The old spelling of a filter.
        let (among, mut folds) =
            (self.cursor.eat("{").then(|| self.before("}", Self::expression)).transpose()?, Vec::new());
        while among.is_some() && self.cursor.eat("{") {
            folds.push(
                self.before("}", |parser| parser.optimum().ok_or_else(|| parser.cursor.expected("`min` or `max`")))?,
            );
        }
        self.cursor.expect("]")?;
        let operator = self.add(Kind::Operator(Operator { subject, optimum, threshold }), head.span);
        let fold = match folds[..] {
            _ if among.is_none() => return Ok(operator),
            _ if threshold.is_some() => Fold::All,
            [] => Fold::Only,
            [Optimum::Least] => Fold::Min,
            [Optimum::Most] => Fold::Max,
            _ => Fold::Range,
        };
        Ok(self.add(Kind::Filter(fold, operator, among), head.span))
    }

    fn accrual(&mut self) -> Result<Accrual> {
        Ok(match () {
            _ if self.cursor.eat("C") => {
                if self.cursor.eat("<=") {
                    Accrual::Within(self.expression()?)
                } else {
                    Accrual::Total
                }
            }
            _ if self.cursor.eat("I") => self.cursor.expect("=").and_then(|_| self.expression()).map(Accrual::At)?,
            _ if self.cursor.at("S") && relation(&self.cursor.peek_at(1).text).is_none() && self.cursor.eat("S") => {
                Accrual::LongRun
            }
            _ => Accrual::Path(self.expression()?),
        })
    }

    pub(super) fn filter(&mut self) -> Result<Kind> {
        self.cursor.expect("(")?;
        let word = self.cursor.advance();
        let fold = match &*word.text {
            "min" => Fold::Min,
            "max" => Fold::Max,
            "sum" | "+" => Fold::Sum,
            "avg" => Fold::Mean,
            "range" => Fold::Range,
            "count" => Fold::Count,
            "forall" | "&" => Fold::All,
            "exists" | "|" => Fold::Any,
            "first" => Fold::First,
            "state" => Fold::Only,
            "print" | "printall" => Fold::Print,
            other => {
                return Err(Diagnostic::at(word.span, format!("the filter `{other}` is not supported")).hint(
                    "there are min, max, sum, avg, range, count, forall, exists, first, state, print and printall",
                ));
            }
        };
        self.cursor.expect(",")?;
        let of = self.expression()?;
        Ok(Kind::Filter(
            fold,
            of,
            self.before(")", |parser| parser.cursor.eat(",").then(|| parser.expression()).transpose())?,
        ))
    }
}
