//! The model as a whole.

use kripke_source::Span;

use crate::expression::Expressions;
use crate::{
    Channel, Edge, Effect, Expr, ExprId, Instruction, Location, LocationId, NamesId, Process, ProcessId, Property,
    Queue, Range, Role, State, Sync, Variable, VariableId, index_type,
};

index_type!(FaultId, Fault, faults);
index_type!(ActionId, Action, actions);

/// A failed assertion, after which the run goes on, or a run-time error, after which nothing is defined.
#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    pub span: Span,
}

/// Something that several processes do together.
#[derive(Clone, Debug)]
pub struct Action {
    pub name: String,
    pub participants: Vec<ProcessId>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub(crate) variables: Vec<Variable>,
    pub(crate) expressions: Expressions,
    /// Watchers come last.
    pub processes: Vec<Process>,
    pub queues: Vec<Queue>,
    pub channels: Vec<Channel>,
    pub actions: Vec<Action>,
    /// Tables of names for values, indexed by value. An empty name means none.
    pub names: Vec<Vec<String>>,
    pub faults: Vec<Fault>,
    /// Leads from the variables' initial values to the initial states.
    pub setup: Effect,
    pub properties: Vec<Property>,
    /// Temporal properties are asked only of the runs on which each of these is true again and again.
    pub justice: Vec<ExprId>,
    /// Linear-time properties are asked only of the runs on which, if the first is true again and again, so is the second.
    pub compassion: Vec<(ExprId, ExprId)>,
    pub chance: Option<crate::Chance>,
    pub(crate) is_synchronous: bool,
}

impl Model {
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &Variable)> {
        (0..).map(VariableId).zip(&self.variables)
    }

    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub fn cell_count(&self) -> usize {
        self.variables.last().map_or(0, |last| last.cells().end)
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(Variable { first_cell: self.cell_count(), ..variable });
        VariableId(self.variables.len() as u32 - 1)
    }

    /// Gives an element another initial value, which must lie in the variable's range.
    pub fn set_initial(&mut self, variable: VariableId, element: usize, value: i64) {
        self.variables[variable.index()].initial[element] = value;
    }

    /// Adds a process with this many locations, as yet without edges.
    pub fn add_process(&mut self, locations: usize, watches: bool) -> ProcessId {
        let role = if watches { Role::Watcher } else { Role::Internal };
        let location = self.add_variable(Variable::new("", &[], Range::new(0, locations as i64 - 1), role));
        let locations = vec![Location::default(); locations];
        self.processes.push(Process { location, locations, gate: ExprId::TRUE, watches });
        ProcessId(self.processes.len() as u32 - 1)
    }

    pub fn add_fault(&mut self, span: Span, message: impl Into<String>) -> FaultId {
        self.faults.push(Fault { message: message.into(), span });
        FaultId(self.faults.len() as u32 - 1)
    }

    pub fn add_names(&mut self, names: Vec<String>) -> NamesId {
        self.names.push(names);
        NamesId(self.names.len() as u32 - 1)
    }

    /// Makes the model synchronous: its only step is this effect, in which all its parts change together.
    ///
    /// The effect writes transient variables and makes assumptions, and only its last instruction assigns the state.
    /// The setup is of the same kind, but writes each variable of the state directly. Neither can fail.
    pub fn set_step(&mut self, effect: Effect) {
        let process = self.add_process(1, false);
        self.processes[process.index()].locations[0].edges.push(Edge::new(ExprId::TRUE, effect, 0));
        self.is_synchronous = true;
    }

    /// `None` unless the model is probabilistic.
    pub fn dynamics(&self) -> Option<crate::Dynamics> {
        self.chance.as_ref().map(|chance| chance.dynamics)
    }

    /// Roughly what a copy takes, with the tables of an engine that works on it.
    pub fn bytes(&self) -> usize {
        512 * self.variables.len() + 128 * self.expressions.len()
    }

    pub fn is_synchronous(&self) -> bool {
        self.is_synchronous
    }

    /// Whether the variables that the user declared have the same values in both states.
    pub fn look_alike(&self, a: &State, b: &State) -> bool {
        let mut declared = self.variables.iter().filter(|variable| variable.role == Role::Declared);
        declared.all(|variable| a.0[variable.cells()] == b.0[variable.cells()])
    }

    /// The processes of the system, without the watchers.
    pub fn actors(&self) -> impl Iterator<Item = (ProcessId, &Process)> {
        (0..).map(ProcessId).zip(&self.processes).filter(|(_, process)| !process.watches)
    }

    /// Whether the process is at one of the locations, which must be in rising order.
    pub fn at_any(&mut self, process: ProcessId, locations: &[LocationId]) -> ExprId {
        let at = |run: &[LocationId]| Expr::At(process, Range::new(run[0].into(), run[run.len() - 1].into()));
        let tests: Vec<ExprId> =
            locations.chunk_by(|a, b| a + 1 == *b).map(|run| self.add_expression(at(run))).collect();
        self.any(&tests)
    }

    /// Every instruction of the setup and of the edges, nested ones included.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let effects = self.processes.iter().flat_map(Process::edges).flat_map(|edge| &edge.effect);
        self.setup.iter().chain(effects).flat_map(Instruction::with_nested)
    }

    pub(crate) fn effects_mut(&mut self) -> impl Iterator<Item = &mut Effect> {
        let edges = self.processes.iter_mut().flat_map(|process| &mut process.locations).flat_map(|at| &mut at.edges);
        std::iter::once(&mut self.setup).chain(edges.map(|edge| &mut edge.effect))
    }

    pub(crate) fn for_each_expression(&mut self, visit: &mut dyn FnMut(&mut ExprId)) {
        self.effects_mut().flatten().for_each(|instruction| instruction.for_each_expression(visit));
        self.properties.iter_mut().for_each(|property| property.question.for_each_expression(visit));
        self.justice.iter_mut().for_each(&mut *visit);
        self.compassion.iter_mut().flat_map(|(wish, grant)| [wish, grant]).for_each(&mut *visit);
        for process in &mut self.processes {
            visit(&mut process.gate);
            for location in &mut process.locations {
                location.independence.iter_mut().for_each(|independence| visit(&mut independence.condition));
                for edge in &mut location.edges {
                    visit(&mut edge.guard);
                    if let Sync::Send(_, values) = &mut edge.sync {
                        values.iter_mut().for_each(&mut *visit);
                    }
                }
            }
        }
    }

    /// Whether processes only interleave and shake hands, each edge with one result: no joint actions, and no
    /// choices within an effect.
    pub fn is_asynchronous(&self) -> bool {
        let mut edges = self.processes.iter().flat_map(Process::edges);
        !self.is_synchronous
            && self.chance.is_none()
            && self.actions.is_empty()
            && !edges.any(|edge| edge.effect.iter().any(Instruction::forks))
    }
}
