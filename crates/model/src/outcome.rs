//! What an engine gives back.

use std::fmt;

use kripke_logic::ctl::Distance;
use kripke_source::Span;

use crate::{Number, Property, Trace};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Proved.
    Holds,
    Violated(Trace),
    /// Neither proved nor refuted, for this reason.
    Undecided(String),
    /// The answer to a question that asks for a number of steps.
    Distance(Distance),
    /// The answer to one that asks for a real number.
    Value(Estimate),
    /// The least and the greatest, where that number is not the same in all the states asked about.
    Between(Estimate, Estimate),
    /// The answer's table is all there is to it.
    Tabulated,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Violated(_) => "violated",
            Self::Undecided(_) => "undecided",
            Self::Distance(_) | Self::Value(_) | Self::Between(..) | Self::Tabulated => "computed",
        }
    }
}

/// A property with its verdict. It refers to the sources, and no longer to the model.
#[derive(Clone, Debug)]
pub struct Answer {
    pub id: String,
    /// The user's name for it, if that is not its id.
    pub name: Option<String>,
    pub text: String,
    pub span: Option<Span>,
    pub verdict: Verdict,
    /// What this verdict rests on, beyond the model.
    pub assumptions: Vec<String>,
    /// Values state by state, or a strategy, where that was asked for.
    pub table: Option<Table>,
}

impl Answer {
    pub fn to(property: &Property, verdict: Verdict) -> Self {
        let Property { id, name, text, span, .. } = property;
        Self {
            id: id.clone(),
            name: name.clone(),
            text: text.clone(),
            span: *span,
            verdict,
            assumptions: Vec::new(),
            table: None,
        }
    }
}

/// A number that is proved to lie between two others.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// As a fraction or an integer, if that is known.
    pub exact: Option<String>,
    /// How many were asked for.
    pub digits: usize,
}

/// Only digits that both bounds round to.
impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded =
            |value: f64, digits: usize| Number::rounded(format!("{value:.0$e}", digits - 1).parse().unwrap_or(value));
        let mut counts = [self.digits, self.digits + 1].into_iter().chain((1..self.digits).rev());
        match (&self.exact, counts.find(|&digits| rounded(self.low, digits) == rounded(self.high, digits))) {
            (Some(exact), _) => out.write_str(exact),
            (_, Some(digits)) => rounded(self.low, digits).fmt(out),
            _ if self.low == 0.0 && self.high > 0.0 => write!(out, "below {}", rounded(self.high * 1.5, 1)),
            _ => write!(out, "{} to {}", Number::rounded(self.low), Number::rounded(self.high)),
        }
    }
}

/// The mean of random runs, with an interval that has the true value in 99 cases of 100.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
    pub runs: u64,
    /// Those that were cut off before they had a result. The interval allows for any.
    pub unfinished: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub title: String,
    pub rows: Vec<Row>,
    /// How many more rows there are.
    pub left_out: usize,
}

/// What goes with one state.
#[derive(Clone, Debug)]
pub struct Row {
    pub state: Vec<crate::Change>,
    pub value: Option<Estimate>,
    pub remark: String,
}

/// The values of the [`crate::Instruction::Outgrow`]s that a search ran into. Its language must make room for them.
#[derive(Clone, Debug, Default)]
pub struct Outgrown(pub Vec<Vec<i64>>);
