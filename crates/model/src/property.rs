//! The questions that can be asked of a model.

use kripke_logic::{Formula, Infix, Prefix};
use kripke_source::Span;
use rustc_hash::FxHashMap;

use crate::{ExprId, Model, ProcessId};

#[derive(Clone, Debug)]
pub struct Property {
    pub id: String,
    /// The user's name for it, if that is not its id.
    pub name: Option<String>,
    /// The property in the user's words, or in ours if the language implies it.
    pub text: String,
    pub span: Option<Span>,
    pub question: Question,
    /// For an invariant: the user's condition is about a step, and the question's is a record of it in the state after.
    pub is_about_steps: bool,
    /// The user's words for the parts of a formula, with which a failure is explained.
    pub phrases: FxHashMap<Formula<ExprId>, String>,
    pub premises: Vec<Premise>,
    pub probe: Option<Probe>,
}

/// Marks a question that kripke asks for its own sake. A violation needs no counterexample.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The number of a property whose violation makes the answer needless. It looks at no less than the probe does.
    pub serves: Option<usize>,
}

/// The left side of an implication in a property.
#[derive(Clone, Debug)]
pub struct Premise {
    pub text: String,
    /// Holds if the premise is never true where the property looks at it.
    pub never: Question,
}

impl Property {
    pub fn new(id: impl Into<String>, text: impl Into<String>, span: Option<Span>, question: Question) -> Self {
        let (id, text, (phrases, premises)) = (id.into(), text.into(), Default::default());
        Self { id, name: None, text, span, question, is_about_steps: false, phrases, premises, probe: None }
    }

    /// What the user may call it.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        [self.id.as_str()].into_iter().chain(self.name.as_deref())
    }
}

/// What becomes of a run that cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnds {
    /// Its last state repeats for ever.
    Repeat,
    /// It is no run.
    Discard,
}

#[derive(Clone, Debug)]
pub enum Question {
    /// No assertion fails and no run-time error happens.
    NoFault,
    /// Wherever nothing can move, every process is at a valid end.
    NoDeadlock,
    Invariant(ExprId),
    /// Every run satisfies the formula.
    Linear(Formula<ExprId>, DeadEnds),
    /// Every initial state from which a run starts satisfies the CTL formula.
    Branching(Formula<ExprId>, DeadEnds),
    /// The fewest or the most steps from a state that satisfies one CTL formula to a state that satisfies another.
    /// Dead ends are discarded.
    Distance {
        from: Formula<ExprId>,
        to: Formula<ExprId>,
        longest: bool,
    },
    /// On no run does this watcher fail or accept. It takes one step on each state, and dead ends repeat.
    Never(ProcessId),
    /// For a probabilistic model: a truth in all initial states, or a number there.
    Query(crate::Query),
    /// The language could not put the question, for this reason. No engine is asked.
    Refused(String),
}

impl Question {
    /// The atoms from left to right, as often as they occur.
    pub fn leaves(&self) -> Vec<ExprId> {
        let mut leaves = Vec::new();
        self.clone().for_each_expression(&mut |atom| leaves.push(*atom));
        leaves
    }

    /// Each atom once, in the order of [`Formula::numbered`].
    pub fn atoms(&self) -> Vec<ExprId> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.leaves().into_iter().filter(|&atom| seen.insert(atom)).collect()
    }

    /// `None` if they make no difference.
    pub fn dead_ends(&self) -> Option<DeadEnds> {
        match self {
            Self::Linear(_, dead_ends) | Self::Branching(_, dead_ends) => Some(*dead_ends),
            Self::Distance { .. } => Some(DeadEnds::Discard),
            Self::Never(_) => Some(DeadEnds::Repeat),
            Self::NoFault | Self::NoDeadlock | Self::Invariant(_) | Self::Query(_) | Self::Refused(_) => None,
        }
    }

    /// Whether the answer may depend on steps that change none of the atoms.
    pub fn needs_every_step(&self) -> bool {
        match self {
            Self::Linear(formula, _) => formula.counts_steps(),
            Self::Branching(..) | Self::Distance { .. } | Self::Never(_) => true,
            Self::NoFault | Self::NoDeadlock | Self::Invariant(_) | Self::Query(_) | Self::Refused(_) => false,
        }
    }

    /// Whether one state or one step can refute it.
    pub fn is_safety(&self) -> bool {
        matches!(self, Self::NoFault | Self::NoDeadlock | Self::Invariant(_))
    }

    pub(crate) fn for_each_expression(&mut self, visit: &mut dyn FnMut(&mut ExprId)) {
        let formulas = match self {
            Self::Invariant(condition) => return visit(condition),
            Self::Linear(formula, _) | Self::Branching(formula, _) => vec![formula],
            Self::Distance { from, to, .. } => vec![from, to],
            Self::NoFault | Self::NoDeadlock | Self::Never(_) | Self::Query(_) | Self::Refused(_) => Vec::new(),
        };
        for formula in formulas {
            *formula = formula.map(&mut |&(mut atom)| {
                visit(&mut atom);
                atom
            });
        }
    }
}

impl Model {
    /// The cheapest question that means `formula`, for a language whose dead ends repeat.
    pub fn question_for(&mut self, formula: Formula<ExprId>) -> Question {
        match self.as_invariant(&formula) {
            Some(condition) => Question::Invariant(condition),
            None if formula.has_path_quantifier() => Question::Branching(formula, DeadEnds::Repeat),
            None => Question::Linear(formula, DeadEnds::Repeat),
        }
    }

    fn as_invariant(&mut self, formula: &Formula<ExprId>) -> Option<ExprId> {
        match formula {
            Formula::Prefix(Prefix::OnAllPaths, path) => self.as_invariant(path),
            Formula::Prefix(Prefix::Always, operand) => match **operand {
                Formula::Atom(condition) => Some(condition),
                _ => self.as_invariant(operand),
            },
            Formula::Prefix(Prefix::Not, operand) => match &**operand {
                Formula::Prefix(Prefix::Eventually, goal) => match **goal {
                    Formula::Atom(condition) => Some(self.not(condition)),
                    _ => None,
                },
                _ => None,
            },
            Formula::Infix(Infix::And, left, right) => {
                let (left, right) = (self.as_invariant(left)?, self.as_invariant(right)?);
                Some(self.and(left, right))
            }
            _ => None,
        }
    }
}
