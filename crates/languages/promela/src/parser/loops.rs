//! `for` and `select`, which stand for plainer statements. They expand as in SPIN, so that states count the same.

use kripke_model::Operator;
use kripke_source::{Diagnostic, Result, Span, TokenKind};

use super::Parser;
use super::names::{Kind, Reference};
use crate::syntax::{
    Basic, Binary, Expr, ExprKind, Field, Initial, Place, Probe, Receive, Statement, StatementKind, Type, Variable,
};

/// A `select` over at most this many literal values is a single step.
const WIDEST_DIRECT_SELECT: i64 = 33;

/// A counter, and what the user calls it.
struct Counter {
    place: Place,
    name: String,
}

impl Counter {
    fn step(&self, basic: Basic, text: String) -> Statement {
        Statement { kind: StatementKind::Basic(basic), labels: Vec::new(), span: self.place.span, text: text.into() }
    }

    fn set(&self, value: Expr, text: &str) -> Statement {
        self.step(Basic::Assign(self.place.clone(), value), format!("{} = {text}", self.name))
    }

    fn compare(&self, operator: Operator, limit: Expr, text: &str) -> Statement {
        let test = Expr::binary(Binary::Plain(operator), Expr::of(self.place.clone()), limit);
        self.step(
            Basic::Condition(test),
            format!("{} {} {text}", self.name, if operator == Operator::Less { "<" } else { "<=" }),
        )
    }

    fn increment(&self) -> Statement {
        let next =
            Expr::binary(Binary::Plain(Operator::Add), Expr::of(self.place.clone()), Expr::number(1, self.place.span));
        self.step(Basic::Assign(self.place.clone(), next), format!("{}++", self.name))
    }

    fn exit(&self, text: &str) -> Statement {
        Statement { kind: StatementKind::Break, labels: Vec::new(), span: self.place.span, text: text.into() }
    }
}

impl Parser<'_> {
    /// The loop. The statement that sets its counter goes to `before`.
    pub(super) fn for_loop(&mut self, before: &mut Vec<Statement>) -> Result<StatementKind> {
        self.cursor.advance();
        let (counter, mut body) = self.bracketed(|parser| {
            let start = parser.position();
            let (variable, name) = (parser.reference()?, parser.text_since(start));
            if parser.cursor.eat("in") {
                return parser.for_each(variable, name, before);
            }
            let counter = parser.counter(variable, name)?;
            let [(first, first_text), (last, last_text)] = parser.bounds()?;
            before.push(counter.set(first, &first_text));
            let test = counter.compare(Operator::AtMost, last, &last_text);
            Ok((counter, vec![test]))
        })?;
        self.cursor.eat(";");
        body.extend(self.braced_sequence()?);
        body.push(counter.increment());
        let done = vec![counter.step(Basic::Else, "end of the for loop".to_owned()), counter.exit("break")];
        Ok(StatementKind::Do(vec![body, done]))
    }

    fn for_each(
        &mut self,
        variable: Reference,
        name: String,
        before: &mut Vec<Statement>,
    ) -> Result<(Counter, Vec<Statement>)> {
        let start = self.position();
        let (collection, collection_name) = (self.reference()?, self.text_since(start));
        let span = collection.place.span;
        if let Some(length) = collection.unindexed {
            let counter = self.counter(variable, name)?;
            before.push(counter.set(Expr::number(0, span), "0"));
            let test =
                counter.compare(Operator::AtMost, Expr::number(i64::from(length) - 1, span), &(length - 1).to_string());
            return Ok((counter, vec![test]));
        }
        if collection.kind != Kind::Scalar(Type::Channel) || !matches!(variable.kind, Kind::Structure(_)) {
            let error =
                Diagnostic::at(span, "`for (x in ...)` needs an array, or a channel whose messages are structures");
            return Err(error.hint("to count, write `for (i : 1 .. 10)`"));
        }
        // Each message is taken and put back, so the channel turns round once.
        let (channel, places) = (collection.place, self.scalars_of(variable)?);
        places.iter().for_each(|place| self.program.variables[place.variable].is_assigned = true);
        let counter = self.message_counter(span);
        before.push(counter.set(Expr::number(0, span), "0"));
        let length = Expr::new(ExprKind::Probe(Probe::Length, channel.clone()), span);
        let fields = places.iter().cloned().map(Field::Store).collect();
        let take = Basic::Receive(Receive { channel: channel.clone(), fields, searches: false, copies: false });
        let put_back = Basic::Send { channel, values: places.into_iter().map(Expr::of).collect(), sorts: false };
        let opening = vec![
            counter.compare(Operator::Less, length, &format!("len({collection_name})")),
            counter.step(take, format!("{collection_name}?{name}")),
            counter.step(put_back, format!("{collection_name}!{name}")),
        ];
        Ok((counter, opening))
    }

    /// The loops over channels in one scope share a counter.
    fn message_counter(&mut self, span: Span) -> Counter {
        let name = format!("_message{}", self.names.scope.last().expect("a loop is in a body"));
        let variables = &mut self.program.variables;
        let variable = variables.iter().rposition(|known| known.name == name).unwrap_or_else(|| {
            let (name, shape, kind, initial) = (name.clone(), Vec::new(), Type::Unsigned(16), Initial::Zero);
            variables.push(Variable {
                name,
                shape,
                kind,
                initial,
                is_local: true,
                is_hidden: false,
                is_assigned: true,
                is_used_by_system: false,
                span,
            });
            variables.len() - 1
        });
        Counter { place: Place { variable, indices: Vec::new(), span }, name }
    }

    fn counter(&mut self, variable: Reference, name: String) -> Result<Counter> {
        let place = self.scalar(variable)?;
        self.program.variables[place.variable].is_assigned = true;
        Ok(Counter { place, name })
    }

    /// Reads `: first .. last`.
    fn bounds(&mut self) -> Result<[(Expr, String); 2]> {
        let mut bound = |before: &str| {
            self.cursor.expect(before).map_err(|error| error.hint("write `(i : 1 .. 10)`"))?;
            let start = self.position();
            Ok((self.expression()?, self.text_since(start)))
        };
        let (first, last) = (bound(":")?, bound("..")?);
        if let (ExprKind::Number(low), ExprKind::Number(high)) = (&first.0.kind, &last.0.kind)
            && low > high
        {
            return Err(
                Diagnostic::at(first.0.span.to(last.0.span), "this range is empty").hint("put the lower bound first")
            );
        }
        Ok([first, last])
    }

    pub(super) fn select(&mut self, before: &mut Vec<Statement>) -> Result<StatementKind> {
        self.cursor.advance();
        let ahead = |distance| self.cursor.peek_at(distance);
        let is_literal = self.inline_calls.is_empty()
            && !ahead(1).text.contains('_')
            && [3, 5].iter().all(|&bound| ahead(bound).kind == TokenKind::Number)
            && [(2, ":"), (4, ".."), (6, ")")].iter().all(|&(distance, text)| ahead(distance).is(text));
        let (counter, [(first, first_text), (last, last_text)]) = self.bracketed(|parser| {
            let start = parser.position();
            let (variable, name) = (parser.reference()?, parser.text_since(start));
            Ok((parser.counter(variable, name)?, parser.bounds()?))
        })?;
        if let (true, Some(low), Some(high)) = (is_literal, first.constant(), last.constant())
            && high - low < WIDEST_DIRECT_SELECT
        {
            let option = |value: i64| vec![counter.set(Expr::number(value, first.span), &value.to_string())];
            return Ok(StatementKind::If((low..=high).map(option).collect()));
        }
        before.push(counter.set(first, &first_text));
        let go_on = vec![counter.compare(Operator::Less, last, &last_text), counter.increment()];
        Ok(StatementKind::Do(vec![vec![counter.exit(&format!("select {}", counter.name))], go_on]))
    }
}
