//! From the instances to the common model.
//!
//! Each variable of the state has a transient twin for its next value. The step fills the twins, and then copies them.

mod assignments;
mod errors;
mod expressions;
mod formulas;
mod functions;
mod names;
mod operators;
mod schedule;
mod sets;
mod specifications;
mod symbols;
mod value;
mod variables;
mod words;

use kripke_model::{Assignment, ExprId, Instruction, Model, Range, Role, Variable, VariableId};
use kripke_source::Result;
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::hierarchy::{Hierarchy, Scope};
use crate::syntax::{Constraint, Item, Node, Program};
use errors::{Excuse, Hazard, Obligation};
use schedule::Schedule;
use value::{Place, Term};
use variables::{Slot, Storage};

pub const MAX_WORD_BITS: u32 = 4096;

/// Something that is worked out when it is first needed.
#[derive(Clone, Default)]
enum Lazy<T> {
    #[default]
    Waiting,
    InProgress,
    Ready(T),
}

struct Lowering<'p> {
    program: &'p Program,
    hierarchy: Hierarchy<'p>,
    model: Model,
    /// By declaration.
    storage: Vec<Lazy<Storage>>,
    slots: Vec<Slot<'p>>,
    /// By definition.
    terms: Vec<Lazy<Term>>,
    twins: FxHashMap<VariableId, VariableId>,
    /// Expressions, and the same over the twins.
    shifted: FxHashMap<ExprId, ExprId>,
    /// Which process runs, where there are several.
    running: ExprId,
    hazards: Vec<Hazard>,
    obligations: Vec<Obligation>,
    /// For each excuse, what the values must meet to be without it.
    allowed: FxHashMap<Excuse, Vec<ExprId>>,
    setup: Schedule,
    step: Schedule,
    /// For a condition on a step, the variable that says whether the last step met it.
    records: FxHashMap<ExprId, ExprId>,
    /// What the step's last instruction assigns.
    results: Vec<Assignment>,
    depth: usize,
    /// By expression.
    written_depths: Vec<u32>,
}

pub fn lower<'p>(program: &'p Program, hierarchy: Hierarchy<'p>, solver: Solver<'_>) -> Result<Model> {
    let mut lowering = Lowering {
        program,
        storage: vec![Lazy::Waiting; hierarchy.declarations.len()],
        hierarchy,
        model: Model::default(),
        slots: Vec::new(),
        terms: Vec::new(),
        twins: FxHashMap::default(),
        shifted: FxHashMap::default(),
        running: ExprId::ZERO,
        hazards: Vec::new(),
        obligations: Vec::new(),
        allowed: FxHashMap::default(),
        setup: Schedule::default(),
        step: Schedule::default(),
        records: FxHashMap::default(),
        results: Vec::new(),
        depth: 0,
        written_depths: Vec::new(),
    };
    lowering.add_process_choice();
    lowering.add_foreign_definitions()?;
    (0..lowering.storage.len()).try_for_each(|declaration| lowering.storage(declaration).map(drop))?;
    for definition in 0..lowering.terms.len() {
        if !lowering.hierarchy.definitions[definition].is_parameter {
            lowering.check_definition(definition)?;
        }
    }
    for (scope, item) in lowering.hierarchy.items.clone() {
        lowering.item(scope, item)?;
    }
    lowering.add_rules()?;
    lowering.add_properties()?;
    lowering.finish(solver)
}

impl<'p> Lowering<'p> {
    fn add_process_choice(&mut self) {
        let processes = &self.hierarchy.processes;
        if processes.len() > 1 {
            let name = |&scope: &Scope| self.hierarchy.name_of(scope).to_owned();
            let range = Range::new(0, processes.len() as i64 - 1);
            let mut choice = Variable::new("process", &[], range, Role::Input);
            choice.names = Some(self.model.add_names(processes.iter().map(name).collect()));
            let choice = self.model.add_variable(choice);
            self.step.leave_free(choice, range);
            self.running = self.model.read(choice);
        }
    }

    fn item(&mut self, scope: Scope, item: &'p Item) -> Result<()> {
        match *item {
            Item::Assignment(ref assignment) => self.assignment(scope, assignment)?,
            Item::Constraint(Constraint::Initial, condition) => {
                let condition = self.restriction(scope, condition, Place::state("`INIT`"), Excuse::NotInitial)?;
                self.setup.constraints.push(condition);
            }
            Item::Constraint(Constraint::Invariant, condition) => {
                let condition = self.restriction(scope, condition, Place::state("`INVAR`"), Excuse::NotInvariant)?;
                let afterwards = self.shift(condition);
                self.setup.constraints.push(condition);
                self.step.constraints.push(afterwards);
            }
            Item::Constraint(Constraint::Transition, condition) => {
                let condition = self.condition(scope, condition, Place::STEP)?.0;
                self.step.constraints.push(condition);
            }
            Item::Constraint(Constraint::Justice, condition) => {
                let condition = self.recurring(scope, condition)?;
                self.model.justice.push(condition);
            }
            Item::Compassion(wish, grant) => {
                let pair = (self.recurring(scope, wish)?, self.recurring(scope, grant)?);
                self.model.compassion.push(pair);
            }
            _ => {}
        }
        Ok(())
    }

    /// A condition on states that is true again and again just when the user's is.
    fn recurring(&mut self, scope: Scope, node: Node) -> Result<ExprId> {
        let place = Place { name: "a fairness constraint", allows_inputs: true, allows_next: false };
        let (condition, is_on_steps) = self.condition(scope, node, place)?;
        Ok(if is_on_steps { self.record(condition) } else { condition })
    }

    /// Whether the step that led to the present state met the condition.
    fn record(&mut self, condition: ExprId) -> ExprId {
        *self.records.entry(condition).or_insert_with(|| {
            let mut record = Variable::new("", &[], Range::BOOLEAN, Role::Internal);
            record.uncounted = true;
            let variable = self.model.add_variable(record);
            self.results.push(Assignment { variable, index: ExprId::ZERO, value: condition });
            self.model.read(variable)
        })
    }

    fn finish(mut self, solver: Solver<'_>) -> Result<Model> {
        self.model.setup = std::mem::take(&mut self.setup).effect(&mut self.model)?;
        let mut step = std::mem::take(&mut self.step).effect(&mut self.model)?;
        self.discharge(solver)?;
        step.push(Instruction::Assign(self.results));
        self.model.set_step(step);
        Ok(self.model)
    }
}
