//! What rules do, as one flat list of instructions.
//!
//! The code of a called script is placed inside its caller's, with the caller's constants folded in. So all that a
//! trigger can lead to directly lies in one range, and every command names its entity.

use kripke_source::Span;

use crate::{EffectId, EntityId, Expr, RuleId, SignalId, Slot, Text, TriggerId};

/// A position in [`crate::Home::code`].
pub type Pc = usize;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The whole action or condition that it comes from.
    pub span: Span,
    /// Where the run goes on after [`Exit::Failed`] here.
    pub error_handler: Option<Pc>,
}

/// How a run ends. Of its branches' exits, the last in this order counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done,
    /// It ends the run that it is a branch of, but not a caller.
    Aborted,
    /// It ends callers too, unless one has a rescue.
    Failed,
    /// No rescue helps.
    Invalid,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Applies the rule's mode. What comes before it are the rule's conditions.
    Admit,
    Let(Slot, Expr),
    /// Ends the run if the value is an error. If the value is unknown, the run may end or go on.
    Check(Expr, Exit),
    /// Goes to `otherwise` if the test fails. Both ways meet again at `end`.
    Branch {
        test: Expr,
        otherwise: Pc,
        end: Pc,
    },
    /// A condition that ends its block if it fails.
    Gate {
        test: Expr,
        otherwise: Pc,
    },
    Jump(Pc),
    /// Lets the other listeners of the present event run first, as a call that awaits several entities does.
    Yield,
    /// Starts a loop's next iteration at `start`. If it `yields`, other runs go first.
    Repeat {
        start: Pc,
        yields: bool,
    },
    Set {
        entity: EntityId,
        value: Expr,
        assignment: AssignmentKind,
    },
    /// An action whose effect lies outside the model. Equal keys mean equal actions; with no key, that is not known.
    Emit {
        name: Text,
        key: Option<u64>,
        is_noticed: bool,
    },
    /// An action that may write any value to the entities in the effect's scope.
    Havoc(EffectId),
    /// Restarts Home Assistant.
    Restart,
    Fire {
        signal: SignalId,
        data: Vec<(EntityId, Expr)>,
    },
    Countdown(EntityId, Countdown),
    /// In milliseconds.
    Delay(Expr),
    Wait(Box<Wait>),
    /// Starts a run of another rule, with a copy of this run's variables. This run goes on at `next`.
    Call {
        rule: RuleId,
        entry: Pc,
        next: Pc,
        waits: bool,
    },
    /// Runs branches side by side, and goes on at `next` when all have ended.
    Fork {
        branches: Vec<Pc>,
        next: Pc,
    },
    /// Ends every run of a rule.
    Cancel(RuleId),
    /// Ends the run, from any of its branches.
    Stop,
    /// Ends the run or the branch.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AssignmentKind {
    Plain,
    /// Twice differs from once, as with a toggle or an increment.
    Relative,
    /// An attribute that is set along with its entity's state.
    Aside,
    /// A scene's. Home Assistant may send nothing if the entity already reports the value, although an opposite
    /// command is pending. A proof covers both cases, and a simulation follows `is_usually_skipped`.
    Scene {
        is_usually_skipped: bool,
    },
}

/// What can be done to a timer entity.
#[derive(Clone, Debug)]
pub enum Countdown {
    Start(Option<Expr>),
    Pause,
    Cancel,
    Finish,
}

#[derive(Clone, Debug)]
pub struct Wait {
    pub triggers: Vec<TriggerId>,
    /// If this is true there is no waiting.
    pub already: Option<Expr>,
    pub timeout: Option<Expr>,
    pub stops_on_timeout: bool,
    /// Gets whether the wait ended before its timeout.
    pub completed: Slot,
}

impl Op {
    /// The expressions that it evaluates, apart from those of triggers.
    pub fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, expr)
            | Self::Check(expr, _)
            | Self::Branch { test: expr, .. }
            | Self::Gate { test: expr, .. }
            | Self::Set { value: expr, .. }
            | Self::Countdown(_, Countdown::Start(Some(expr)))
            | Self::Delay(expr) => vec![expr],
            Self::Fire { data, .. } => data.iter().map(|(_, value)| value).collect(),
            Self::Wait(wait) => wait.already.iter().chain(&wait.timeout).collect(),
            _ => Vec::new(),
        }
    }

    /// Where the run, or one that it starts, may go from this instruction at `pc`.
    pub fn successors(&self, pc: Pc) -> Vec<Pc> {
        match self {
            Self::Branch { otherwise, .. } | Self::Gate { otherwise, .. } => vec![pc + 1, *otherwise],
            Self::Jump(target) | Self::Repeat { start: target, .. } => vec![*target],
            Self::Call { entry, next, .. } => vec![*entry, *next],
            Self::Fork { branches, next } => [&branches[..], &[*next]].concat(),
            Self::Stop | Self::End => Vec::new(),
            _ => vec![pc + 1],
        }
    }

    /// Whether it does something that shows outside the run.
    pub fn acts(&self) -> bool {
        matches!(
            self,
            Self::Set { .. }
                | Self::Emit { .. }
                | Self::Fire { .. }
                | Self::Countdown(..)
                | Self::Cancel(_)
                | Self::Havoc(_)
                | Self::Restart
        )
    }

    pub fn waits(&self) -> bool {
        matches!(self, Self::Delay(_) | Self::Wait(_))
    }

    /// Whether it may let other runs go first, with no time passing.
    pub fn yields(&self) -> bool {
        matches!(self, Self::Yield | Self::Fork { .. } | Self::Repeat { yields: true, .. })
    }
}
