//! What a home's owner says must be so.

use kripke_logic::Formula;
use kripke_source::Span;

use crate::time::Millis;
use crate::{EntityId, Expr, SignalId};

#[derive(Clone, Debug)]
pub struct Property {
    pub id: String,
    pub text: String,
    pub span: Span,
    pub claim: PropertyKind,
}

#[derive(Clone, Debug)]
pub enum Event {
    Becomes(Expr),
    Changes(EntityId),
    Signal(SignalId),
}

#[derive(Clone, Debug)]
pub enum PropertyKind {
    /// The two are never true together once the rules have reacted, and no command brings `state` about in that case.
    Never {
        state: Expr,
        during: Expr,
    },
    /// The state is true whenever the rules have reacted.
    Settles(Expr),
    /// The two are never true together for longer than `limit`.
    AtMost {
        state: Expr,
        during: Expr,
        limit: Millis,
    },
    /// Once true, the state lasts at least this long.
    AtLeast(Expr, Millis),
    NeverHappens {
        event: Event,
        during: Expr,
    },
    /// Each `cause` is followed by `effect` within the time, or else none is.
    Follows {
        cause: Event,
        effect: Event,
        within: Millis,
        is_wanted: bool,
    },
    Temporal(Formula<Expr>),
}

impl Event {
    fn to_expression(&self) -> Option<Expr> {
        match self {
            Self::Becomes(test) => Some(test.clone()),
            Self::Changes(entity) => Some(Expr::Entity(*entity)),
            Self::Signal(_) => None,
        }
    }
}

impl PropertyKind {
    pub fn events(&self) -> Vec<&Event> {
        match self {
            Self::NeverHappens { event, .. } => vec![event],
            Self::Follows { cause, effect, .. } => vec![cause, effect],
            _ => Vec::new(),
        }
    }

    pub fn signals(&self) -> Vec<SignalId> {
        let signal = |event: &Event| if let Event::Signal(signal) = event { Some(*signal) } else { None };
        self.events().into_iter().filter_map(signal).collect()
    }

    /// The entities that it constrains, as opposed to those that only say when it applies.
    pub fn list_subjects(&self) -> Vec<EntityId> {
        match self {
            Self::Never { state, .. } | Self::AtMost { state, .. } => state.entities(),
            Self::NeverHappens { event, .. } | Self::Follows { effect: event, .. } => {
                event.to_expression().map(|expr| expr.entities()).unwrap_or_default()
            }
            _ => self.expressions().iter().flat_map(Expr::entities).collect(),
        }
    }

    /// Tests that must each be true at some time for it to be violated.
    pub fn list_required_tests(&self) -> Vec<Expr> {
        let required = match self {
            Self::Never { state, during } | Self::AtMost { state, during, .. } => vec![during, state],
            Self::NeverHappens { event: Event::Becomes(test), during } => vec![during, test],
            Self::Follows { cause: Event::Becomes(test), .. } | Self::AtLeast(test, _) => vec![test],
            _ => Vec::new(),
        };
        required
            .into_iter()
            .flat_map(|test| if let Expr::And(tests) = test { tests.to_vec() } else { vec![test.clone()] })
            .collect()
    }

    /// Everything that it looks at.
    pub fn expressions(&self) -> Vec<Expr> {
        let mut all = match self {
            Self::Never { state, during } | Self::AtMost { state, during, .. } => vec![state.clone(), during.clone()],
            Self::Settles(state) | Self::AtLeast(state, _) => vec![state.clone()],
            Self::NeverHappens { during, .. } => vec![during.clone()],
            Self::Follows { .. } => Vec::new(),
            Self::Temporal(formula) => formula.numbered().0,
        };
        all.extend(self.events().into_iter().filter_map(Event::to_expression));
        all
    }
}
