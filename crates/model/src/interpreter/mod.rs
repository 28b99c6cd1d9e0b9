//! The reference semantics. It is written to be plainly right; every engine is compared with it.
//!
//! A *move* takes one edge, or several that synchronise. A *step* is a move and the further moves of whoever then has
//! control. Properties see only the states between steps.

mod choices;
mod evaluate;
mod execute;
mod interior;
mod moves;
mod steps;

pub use interior::Interior;
pub use steps::{Guide, Step};

use crate::{ChannelId, FaultId, Location, Model, Number, ProcessId, QueueId, Range, VariableId};

/// How many backward jumps one effect may take.
pub const LOOP_LIMIT: u64 = 1 << 24;

/// Between how many values one effect of a synchronous model may choose in all, and one of any other.
pub const WAY_LIMIT: u64 = 1 << 14;
const GENEROUS_WAY_LIMIT: u64 = 1 << 23;

/// A value for each element of each variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State(pub Vec<i64>);

/// One process's share of a move: an edge of the location that it is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub process: ProcessId,
    pub edge: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Move {
    /// The initiator comes first.
    pub parts: Vec<Part>,
    /// The values that the effects chose and the branches that they drew, in order.
    pub picks: Vec<i64>,
}

/// Why a run cannot go past a move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Fault(FaultId),
    Outgrown(Vec<i64>),
    /// From here the process can never give up control.
    Endless,
    /// The step is longer than can be followed.
    TooLong,
}

/// Something that a move does besides changing variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Printed(String),
    Appended(QueueId, Vec<i64>),
    Removed(QueueId, Vec<i64>),
    Passed(ChannelId, Vec<i64>),
    Started(ProcessId),
    Input(VariableId, Vec<i64>),
    AssertionFailed(FaultId),
}

/// A move and what came of it.
#[derive(Clone, Debug)]
pub struct Firing {
    pub taken: Move,
    /// As far as the move got, if it halted.
    pub state: State,
    pub events: Vec<Event>,
    pub halt: Option<Halt>,
    /// The process that goes on alone.
    pub holder: Option<ProcessId>,
    /// The product of the weights drawn.
    pub weight: Number,
}

/// The state, with no move made.
impl From<State> for Firing {
    fn from(state: State) -> Self {
        Self { taken: Move::default(), state, events: Vec::new(), halt: None, holder: None, weight: Number::ONE }
    }
}

impl Firing {
    pub fn failed_assertion(&self) -> Option<FaultId> {
        self.events.iter().find_map(|event| if let Event::AssertionFailed(fault) = event { Some(*fault) } else { None })
    }
}

#[derive(Clone, Copy)]
pub struct Interpreter<'a> {
    model: &'a Model,
    stalled: bool,
    picker: Option<Picker<'a>>,
    goal: Option<&'a dyn Fn(&State) -> bool>,
    room: usize,
}

/// Given how many picks were made so far and the values open, names the one to go on with.
type Picker<'a> = &'a dyn Fn(usize, Range) -> Option<i64>;

impl<'a> Interpreter<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, stalled: false, picker: None, goal: None, room: usize::MAX }
    }

    pub(crate) fn model(&self) -> &'a Model {
        self.model
    }

    /// Follows only the picker's values, where an effect could go on with several.
    pub fn picking(self, picker: Picker<'a>) -> Self {
        Self { picker: Some(picker), ..self }
    }

    /// In a synchronous model, gives only the first result whose state is a goal.
    pub fn seeking(self, goal: &'a dyn Fn(&State) -> bool) -> Self {
        Self { goal: Some(goal), ..self }
    }

    /// Halts with [`Halt::TooLong`] where the results would take more than so many bytes.
    pub fn within(self, room: usize) -> Self {
        Self { room, ..self }
    }

    /// The results of the model's setup. One that halted gives no initial state.
    pub fn initial(&self) -> Vec<Firing> {
        let values = self.model.variables.iter().flat_map(|variable| variable.initial.iter().copied());
        self.execute(&self.model.setup, Firing::from(State(values.collect())))
    }

    /// The value of a scalar.
    pub fn scalar(&self, state: &State, variable: VariableId) -> i64 {
        state.0[self.model[variable].first_cell]
    }

    pub fn location(&self, state: &State, process: ProcessId) -> &'a Location {
        let process = &self.model[process];
        &process.locations[self.scalar(state, process.location) as usize]
    }

    pub fn at_valid_end(&self, state: &State) -> bool {
        self.model.actors().all(|(process, _)| self.location(state, process).valid_end)
    }
}
