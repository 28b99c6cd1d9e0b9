//! Questions about a probabilistic model. Each has a truth value or a number in every state.

use std::cmp::Ordering;

use kripke_logic::{Formula, Infix};

use crate::{ExprId, Function, Number, Real};

#[derive(Clone, Debug)]
pub enum Query {
    Condition(ExprId),
    Number(Real),
    Initial,
    /// The states that have no move of their own.
    Deadlock,
    Not(Box<Query>),
    Logic(Infix, Box<[Query; 2]>),
    Compare(Relation, Box<[Query; 2]>),
    Apply(Function, Box<[Query; 2]>),
    /// Of two numbers.
    If(Box<[Query; 3]>),
    /// With decisions, the best or the worst that they can make of it.
    Measure(Optimum, Box<Measure>),
    /// Whether some run that the graph allows goes this way.
    SomePath(Box<Path>),
    /// One value for all states: the first query's, over the states where the second is true.
    Filter(Fold, Box<[Query; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Relation {
    /// With the two sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Greater => Self::Less,
            same => same,
        }
    }

    pub fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(
            self == Self::Unequal,
            match self {
                Self::Less => Ordering::is_lt,
                Self::AtMost => Ordering::is_le,
                Self::Equal => Ordering::is_eq,
                Self::Unequal => Ordering::is_ne,
                Self::AtLeast => Ordering::is_ge,
                Self::Greater => Ordering::is_gt,
            },
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimum {
    Least,
    Most,
}

impl Optimum {
    pub fn reversed_if(self, test: bool) -> Self {
        if (self == Self::Least) != test { Self::Least } else { Self::Most }
    }
}

#[derive(Clone, Debug)]
pub enum Measure {
    Probability(Path),
    /// The share of the time, in the long run.
    Share(Query),
    /// Of the model's rewards with this number.
    Reward(usize, Accrual),
}

#[derive(Clone, Debug)]
pub enum Accrual {
    Until(Query),
    /// Until a finite run has settled the formula.
    UntilSettled(Formula<usize>, Vec<Query>),
    Within(Number),
    At(Number),
    Total,
    LongRun,
}

#[derive(Clone, Debug)]
pub enum Path {
    Next(Query),
    /// The goal is met from time `first` to time `last`. Steps and ticks are whole numbers.
    Until {
        meanwhile: Query,
        goal: Query,
        first: Number,
        last: Option<Number>,
        is_negated: bool,
    },
    /// With its atoms.
    Formula(Formula<usize>, Vec<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Min,
    Max,
    Sum,
    Mean,
    /// From the least to the greatest.
    Range,
    Count,
    All,
    Any,
    /// In the order of the variables' values.
    First,
    /// There must be exactly one state.
    Only,
    /// The query as it is, with a table of its values.
    Print,
}

impl Path {
    pub fn operands(&self) -> Vec<&Query> {
        match self {
            Self::Next(operand) => vec![operand],
            Self::Until { meanwhile, goal, .. } => vec![meanwhile, goal],
            Self::Formula(_, atoms) => atoms.iter().collect(),
        }
    }
}

impl Query {
    pub const TRUE: Self = Self::Condition(ExprId::TRUE);

    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(Box::new(self)) }
    }

    pub fn is_boolean(&self) -> bool {
        match self {
            Self::Number(_) | Self::Apply(..) | Self::If(_) | Self::Measure(..) => false,
            Self::Filter(Fold::First | Fold::Only | Fold::Print, parts) => parts[0].is_boolean(),
            Self::Filter(fold, _) => matches!(fold, Fold::All | Fold::Any),
            _ => true,
        }
    }

    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Condition(_) | Self::Number(_) | Self::Initial | Self::Deadlock => Vec::new(),
            Self::Not(operand) => vec![operand],
            Self::Logic(_, parts) | Self::Compare(_, parts) | Self::Apply(_, parts) | Self::Filter(_, parts) => {
                parts.iter().collect()
            }
            Self::If(parts) => parts.iter().collect(),
            Self::SomePath(path) => path.operands(),
            Self::Measure(_, measure) => match &**measure {
                Measure::Probability(path) => path.operands(),
                Measure::Share(operand) | Measure::Reward(_, Accrual::Until(operand)) => vec![operand],
                Measure::Reward(_, Accrual::UntilSettled(_, atoms)) => atoms.iter().collect(),
                Measure::Reward(..) => Vec::new(),
            },
        }
    }

    /// Those of all its parts.
    pub fn conditions(&self) -> Vec<ExprId> {
        self.parts()
            .into_iter()
            .filter_map(|part| if let &Self::Condition(condition) = part { Some(condition) } else { None })
            .collect()
    }

    /// It and all the queries in it.
    pub fn parts(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.operands().into_iter().flat_map(Self::parts)).collect()
    }
}
