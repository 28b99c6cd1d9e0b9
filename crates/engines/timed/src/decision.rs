//! The result for one property of a home.

use kripke_home::{EffectId, Home, Line, RuleId, Timeline};
use kripke_model::Stop;
use kripke_source::Span;

use crate::Proof;

pub enum Decision {
    Holds(Proof),
    Violated(Violation),
    Undecided(UndecidedReason),
}

pub struct Violation {
    pub timeline: Timeline,
    pub lines: Vec<Line>,
    pub conclusion: String,
    /// The rules that act in it.
    pub rules: Vec<RuleId>,
    /// Whether the times of sunrise and sunset have a part in it.
    pub follows_sun: bool,
}

/// Why a move of a proof search may be impossible in the real home, however much the slice tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    /// The test, duration or value here is unknown.
    Value(Span),
    /// Listeners or tasks run in an order that Home Assistant does not fix.
    Order,
    Effect(EffectId),
    /// An attribute that is not modelled changes.
    Attribute,
}

#[derive(Clone, Copy, Debug)]
pub enum UndecidedReason {
    Stopped(Stop),
    /// The only counterexamples that were found depend on this.
    Guessed(Guess),
    /// The proof search has a counterexample that no simulation confirmed.
    Unconfirmed,
    Diverged,
    Branching,
}

impl UndecidedReason {
    /// `locate` gives the file and line of a span.
    pub fn describe(self, home: &Home, locate: impl Fn(Span) -> String) -> String {
        match self {
            Self::Stopped(stop) => stop.to_string(),
            Self::Guessed(Guess::Value(span)) => {
                let is_within = |inner: Span| inner.file == span.file && span.start <= inner.start && inner.end <= span.end;
                match home.abstractions.iter().find(|abstraction| is_within(abstraction.span)) {
                    Some(abstraction) => format!(
                        "it depends on something that is not modelled: {} ({})",
                        abstraction.what,
                        locate(abstraction.span)
                    ),
                    None => format!("it depends on a value that is not modelled exactly ({})", locate(span)),
                }
            }
            Self::Guessed(Guess::Effect(effect)) => format!("no violation was found, but {}; `assume no unmodelled writes` sets that aside", home[effect].description),
            Self::Guessed(Guess::Order) => {
                "it depends on the order of two automations, which Home Assistant does not fix".to_owned()
            }
            Self::Guessed(Guess::Attribute) => {
                "it depends on a state trigger with no `to` or `from`, which any attribute can fire".to_owned()
            }
            Self::Unconfirmed => {
                "it may depend on exact timing or values, but no simulation confirmed a violation".to_owned()
            }
            Self::Diverged => "some rules can fire each other without end".to_owned(),
            Self::Branching => {
                "where rules wait or are not modelled in full, only the CTL that says the same as an LTL formula is decided"
                    .to_owned()
            }
        }
    }
}
