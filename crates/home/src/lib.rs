//! The form that Home Assistant configurations and `.rules` files lower to: entities, and timed rules over them.
//!
//! The [`Interpreter`] defines what a [`Home`] means, one move at a time, and knows which timers run but not how far they
//! are. A [`Simulation`] gives the timers deadlines, and the timed engine gives them zones. Both work on a [`Slice`].

mod abstract_value;
mod assumptions;
mod code;
mod condition;
mod dependencies;
pub mod edit;
mod effect;
mod expression;
mod function;
mod home;
mod idle_values;
mod interpreter;
mod property;
mod samples;
mod simulation;
mod slice;
pub mod time;
mod timeline;
mod timeline_builder;
mod value;

pub use abstract_value::Interval;
pub use assumptions::{AssumeStatements, Disturbance, DisturbanceStatement};
pub use code::{AssignmentKind, Countdown, Exit, Instruction, Op, Pc, Wait};
pub use condition::{Condition, Test};
pub use dependencies::{AccessSet, DependencyIndex};
pub use effect::{EffectScope, UnmodelledEffect};
pub use expression::{Context, Expr, Slot};
pub use function::{Function, Operand, Types};
pub use home::{
    Abstraction, Calendar, EffectId, Entity, EntityId, Flaw, Handler, HandlerId, Home, Kind, Match, Mode, Rule, RuleId,
    RuleKind, Signal, SignalId, Trigger, TriggerId, TriggerKind, Waiver,
};
pub use interpreter::{
    Command, Data, Environment, Interpreter, Listener, Monitor, Move, MoveResult, Run, RunId, State, Status, Timer,
    TimerKind, TraceEvent,
};
pub use property::{Event, Property, PropertyKind};
pub use simulation::{Guesses, Simulation};
pub use slice::{
    Approximation, Coverage, Detail, EnvironmentParameters, Precision, Role, Schedule, Slice, SliceCriterion,
    SunWindow, View,
};
pub use timeline::{Input, TIMELINE_FORMAT, Timeline};
pub use timeline_builder::{History, Line, TimelineBuilder};
pub use value::{Text, Value};
