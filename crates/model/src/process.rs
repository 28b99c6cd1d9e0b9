//! Processes: automata whose edges test and change the variables.

use std::sync::Arc;

use kripke_source::Span;

use crate::{ActionId, ChannelId, Effect, ExprId, Instruction, VariableId, index_type};

index_type!(ProcessId, Process, processes);

pub type LocationId = u32;

/// A process starts at location 0. One that is created later is absent there, until an [`Instruction::Start`].
#[derive(Clone, Debug)]
pub struct Process {
    /// The variable that holds its location.
    pub location: VariableId,
    pub locations: Vec<Location>,
    /// A condition on every one of its edges.
    pub gate: ExprId,
    /// A watcher is no part of the system: it reads the states of a run, for [`crate::Question::Never`].
    pub watches: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// The user's name for the process while it is here; empty where it is absent.
    pub owner: Arc<str>,
    pub span: Option<Span>,
    pub edges: Vec<Edge>,
    /// Whether it is no deadlock for the process to stay here for ever.
    pub valid_end: bool,
    /// For a watcher: a run that comes here again and again is a violation.
    pub accepting: bool,
    /// If not empty, how likely a random run is to take each edge. Every edge is then always open.
    pub odds: Vec<f64>,
    /// Set by [`crate::passes`].
    pub independence: Option<Independence>,
}

/// While `condition` holds, the process can move, and its steps commute with all that the others can do first.
#[derive(Clone, Copy, Debug)]
pub struct Independence {
    pub condition: ExprId,
    /// A step that arrives here goes straight on.
    pub merged: bool,
    /// Independent steps can lead back here, so a search must see to it that the others get their turn.
    pub recurrent: bool,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub guard: ExprId,
    /// The edge is disabled if one of this many first edges of its location can be taken. A receive yields only to
    /// receives of the same message, and holds back nothing else.
    pub yields_to: u32,
    pub sync: Sync,
    pub effect: Effect,
    pub target: LocationId,
    /// The process goes on alone, within the same step, until it blocks or takes an edge without this mark.
    pub keeps_control: bool,
    /// The edge makes the process absent. Its guard must be false while a process with a higher number is present.
    pub leaves: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sync {
    Alone,
    /// Taken together with a receive of another process. The sender's effect runs first, and the receiver has control.
    Send(ChannelId, Vec<ExprId>),
    Receive(ChannelId),
    /// Taken together with one such edge of each of the action's participants. All effects read the state before.
    Joint(ActionId),
}

/// What the user wrote for an edge.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub span: Span,
    /// Empty for an edge that only the lowering needs.
    pub text: Arc<str>,
}

impl Edge {
    pub fn new(guard: ExprId, effect: Effect, target: LocationId) -> Self {
        let origin = Origin::default();
        Self { guard, yields_to: 0, sync: Sync::Alone, effect, target, keeps_control: false, leaves: false, origin }
    }

    /// False for an edge that the passes have emptied.
    pub fn is_live(&self) -> bool {
        self.guard != ExprId::FALSE
    }

    pub fn is_receive(&self) -> bool {
        matches!(self.sync, Sync::Receive(_))
    }

    /// The guard and any values sent: what is evaluated before the effect.
    pub fn leading_expressions(&self) -> impl Iterator<Item = ExprId> {
        let sent = if let Sync::Send(_, values) = &self.sync { values.as_slice() } else { &[] };
        std::iter::once(self.guard).chain(sent.iter().copied())
    }

    pub fn expressions(&self) -> impl Iterator<Item = ExprId> {
        self.leading_expressions().chain(self.effect.iter().flat_map(Instruction::expressions))
    }
}

impl Location {
    /// Whether some edge can be taken whatever the state, the process's gate aside.
    pub fn never_blocks(&self) -> bool {
        self.edges.iter().any(|edge| edge.guard == ExprId::TRUE && edge.sync == Sync::Alone)
    }
}

impl Process {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.locations.iter().flat_map(|location| &location.edges)
    }

    /// For each location, whether an edge that keeps control leads there.
    pub fn entered_in_control(&self) -> Vec<bool> {
        let mut entered = vec![false; self.locations.len()];
        for edge in self.edges().filter(|edge| edge.keeps_control && !matches!(edge.sync, Sync::Send(..))) {
            entered[edge.target as usize] = true;
        }
        entered
    }

    /// For each location, where the edges that pass `test` lead.
    pub fn successors(&self, test: impl Fn(&Edge) -> bool) -> Vec<Vec<usize>> {
        let targets =
            |at: &Location| at.edges.iter().filter(|edge| test(edge)).map(|edge| edge.target as usize).collect();
        self.locations.iter().map(targets).collect()
    }
}
