//! Sends, receives and polls.

use kripke_source::{Diagnostic, Grammar, Result, parse_infix};

use super::Parser;
use super::names::Meaning;
use crate::syntax::{Basic, Expr, Field, Initial, Place, Receive, Type};

impl Parser<'_> {
    pub(super) fn channel(&mut self) -> Result<Place> {
        let place = self.place()?;
        self.check_message(&place, 0)?;
        Ok(place)
    }

    /// Too few fields show only at run time, as they do in SPIN.
    fn check_message(&self, channel: &Place, fields: usize) -> Result<()> {
        let declared = &self.program.variables[channel.variable];
        let error = |message: String| Diagnostic::at(channel.span, message);
        match &declared.initial {
            _ if declared.kind != Type::Channel => {
                Err(error(format!("`{}` is not a channel", declared.name))
                    .hint("declare it as `chan c = [1] of { byte }`"))
            }
            Initial::Channel(kind) if fields > kind.fields.len() => {
                let message =
                    format!("this message has {fields} fields, but the channel carries {}", kind.fields.len());
                Err(error(message)
                    .hint(format!("it is declared on line {}", self.sources.position(declared.span).line)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn send(&mut self, channel: Place) -> Result<Basic> {
        let sorts = self.cursor.advance().is("!!");
        let mut values = self.values()?;
        if self.continues_with("(") {
            values.extend(self.bracketed(Self::values)?);
        }
        self.check_message(&channel, values.len())?;
        Ok(Basic::Send { channel, values, sorts })
    }

    /// Reads from the `?` or `??` on. A poll is a receive in square brackets.
    pub(super) fn receive(&mut self, channel: Place) -> Result<Receive> {
        let searches = self.cursor.advance().is("??");
        let polls = self.cursor.eat("[");
        let copies = !polls && self.cursor.eat("<");
        let fields = self.fields()?;
        if polls || copies {
            self.cursor.expect(if polls { "]" } else { ">" })?;
        }
        self.check_message(&channel, fields.len())?;
        let mut stored: Vec<usize> = Vec::new();
        for field in fields.iter().filter(|_| !polls) {
            let Field::Store(place) = field else { continue };
            self.program.variables[place.variable].is_assigned = true;
            if place.indices.is_empty() && stored.contains(&place.variable) {
                return Err(Diagnostic::at(place.span, "this variable takes two fields of one message")
                    .hint("use `_` for a field that is not wanted"));
            }
            stored.push(place.variable);
        }
        Ok(Receive { channel, fields, searches, copies })
    }

    fn fields(&mut self) -> Result<Vec<Field>> {
        self.cursor.enter()?;
        let mut fields = self.separated(",", Self::field)?.concat();
        if self.continues_with("(") {
            fields.extend(self.bracketed(Self::fields)?);
        }
        self.cursor.leave();
        Ok(fields)
    }

    fn field(&mut self) -> Result<Vec<Field>> {
        if self.cursor.at("(") {
            return self.bracketed(Self::fields);
        }
        if self.cursor.eat("_") {
            return Ok(vec![Field::Ignore]);
        }
        if self.cursor.eat("eval") {
            return Ok(self.bracketed(Self::values)?.into_iter().map(Field::Match).collect());
        }
        if let Some(Meaning::Variable(_)) = self.names.get(&self.cursor.peek().text) {
            let target = self.reference()?;
            return Ok(self.scalars_of(target)?.into_iter().map(Field::Store).collect());
        }
        let value: Expr = parse_infix(self, u8::MAX)?;
        if value.constant().is_none() {
            let error = Diagnostic::at(value.span, "a receive takes variables and constants");
            return Err(error.hint("to match a computed value, write `eval(...)`"));
        }
        Ok(vec![Field::Match(value)])
    }
}
