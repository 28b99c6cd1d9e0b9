//! `assume` statements, which change the environment of proofs.

use kripke_home::time::{Millis, Moment};
use kripke_home::{Disturbance, DisturbanceStatement, Text};
use kripke_source::{Diagnostic, Result};

use crate::Parser;

/// Each disturbance with its words, and whether it can be limited to some entities or events.
const DISTURBANCES: [(&str, Disturbance, bool); 8] = [
    ("restarts", Disturbance::Restart, false),
    ("outages", Disturbance::Outage, true),
    ("manual changes", Disturbance::ManualChange, true),
    ("manual runs", Disturbance::ManualRun, true),
    ("outside events", Disturbance::OutsideEvent, true),
    ("lost commands", Disturbance::LostCommand, true),
    ("unmodelled writes", Disturbance::UnmodelledWrite, true),
    ("unmodelled errors", Disturbance::UnmodelledError, false),
];

impl Parser<'_> {
    pub fn parse_assumption(&mut self) -> Result<()> {
        self.cursor.advance();
        if self.phrase("latency up to") {
            self.home.assume_statements.max_latency = self.duration()?;
        } else if self.phrase("travel up to") {
            self.home.assume_statements.max_travel = self.duration()?;
        } else if self.phrase("sunrise between") {
            self.home.sun_range.sunrise = self.parse_time_range()?;
        } else if self.phrase("sunset between") {
            self.home.sun_range.sunset = self.parse_time_range()?;
        } else {
            let statement = self.parse_disturbance()?;
            self.home.assume_statements.disturbances.push(statement);
        }
        Ok(())
    }

    /// `[no] DISTURBANCE [of NAME, NAME]`
    fn parse_disturbance(&mut self) -> Result<DisturbanceStatement> {
        let is_possible = !self.cursor.eat("no");
        let Some((_, disturbance, has_subjects)) = DISTURBANCES.into_iter().find(|(words, ..)| self.phrase(words))
        else {
            let known = DISTURBANCES.map(|(words, ..)| format!("`{words}`")).join(", ");
            return Err(self.cursor.expected("what to assume").hint(format!(
                "write {known}, each with or without `no`, or `latency up to`, `travel up to`, `sunrise between` or `sunset between`"
            )));
        };
        let mut subjects: Vec<Text> = Vec::new();
        while has_subjects && self.cursor.eat(if subjects.is_empty() { "of" } else { "," }) {
            subjects.push(match disturbance {
                Disturbance::OutsideEvent | Disturbance::ManualRun => self.parse_signal_name()?,
                _ => self.entity().map(|entity| self.home[entity].name.clone())?,
            });
        }
        Ok(DisturbanceStatement { disturbance, is_possible, subjects })
    }

    fn parse_signal_name(&mut self) -> Result<Text> {
        let name = self.name("an event or a script")?;
        if self.home.signal_named(&name.text).is_none() && self.home.rules.iter().all(|rule| !name.is(&rule.id)) {
            let known = self.home.signals.iter().map(|signal| &*signal.name);
            let error = Diagnostic::at(name.span, format!("there is no event or script `{}`", name.text));
            return Err(error.suggest(&name.text, known, "name an event type that a trigger waits for, or a script"));
        }
        Ok((*name.text).into())
    }

    /// `TIME and TIME`
    fn parse_time_range(&mut self) -> Result<[Millis; 2]> {
        let start = self.cursor.peek().span;
        match (self.time_of_day()?, self.cursor.expect("and")?, self.time_of_day()?) {
            (Moment::Clock(earliest), _, Moment::Clock(latest)) if earliest <= latest => Ok([earliest, latest]),
            _ => Err(Diagnostic::at(
                self.since(start),
                "expected two clock times with the earlier first, as in `05:00 and 09:00`",
            )),
        }
    }
}
