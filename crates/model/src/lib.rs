//! The form that every language lowers to and every engine reads: a network of automata over bounded integers.
//!
//! [`Interpreter`] defines what a [`Model`] means. The [`passes`] give a smaller model with the same answers and the
//! same edges, so a [`Run`] found in one replays in the other.

mod budget;
mod chance;
mod effect;
mod evidence;
mod explanation;
mod expression;
mod finding;
mod fold;
mod interpreter;
mod model;
mod notation;
mod numbering;
mod outcome;
pub mod passes;
mod process;
mod property;
mod query;
mod range;
mod real;
mod recording;
mod run;
mod state_graph;
pub mod threads;
mod trace;
mod truths;
mod variable;

pub use budget::{Budget, Progress, Stop};
pub use chance::{Chance, Dynamics, Reward, Rewards};
pub use effect::{Assignment, Effect, Instruction, Piece, Style};
pub use evidence::{Counterexample, Lasso};
pub use expression::{Expr, ExprId, Operator};
pub use finding::{Finding, Moment, Place, Severity, Shift};
pub use interpreter::{
    Event, Firing, Guide, Halt, Interior, Interpreter, LOOP_LIMIT, Move, Part, State, Step, WAY_LIMIT,
};
pub use model::{Action, ActionId, Fault, FaultId, Model};
pub use notation::Word;
pub use numbering::Numbering;
pub use outcome::{Answer, Estimate, Outgrown, Row, Sample, Table, Verdict};
pub use process::{Edge, Independence, Location, LocationId, Origin, Process, ProcessId, Sync};
pub use property::{DeadEnds, Premise, Probe, Property, Question};
pub use query::{Accrual, Fold, Measure, Optimum, Path, Query, Relation};
pub use range::Range;
pub use real::{Function, Number, Real};
pub use recording::{Message, Recording, Signal};
pub use run::{Replay, Run};
pub use state_graph::{Arc, StateGraph, Stimulus, Unlisted, Vertex};
pub use trace::{Change, Standing, Statement, Trace, TraceStep};
pub use truths::Truth;
pub use variable::{Channel, ChannelId, Lifetime, NamesId, Queue, QueueId, Role, Variable, VariableId};

/// Declares a typed index into one of the model's lists.
macro_rules! index_type {
    ($name:ident, $item:ty, $($list:ident).+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$name> for crate::Model {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$($list).+[id.index()]
            }
        }
    };
}
pub(crate) use index_type;
