//! A model as latches and gates.

mod gates;
mod interleaving;
mod machine;
mod numbers;
mod synchronous;
mod tester;
mod values;

use kripke_model::{
    Budget, DeadEnds, Expr, ExprId, Instruction, Model, Part, Question, Range, Role, State, Stop, Sync,
};
use rustc_hash::FxHashMap;

pub use gates::{Copier, Gate, Gates, Wire};
pub use machine::{Latch, Machine, Rule, Slicer};
pub use numbers::Number;
pub use tester::Tester;
pub use values::Values;

/// Where one cell of the state is stored. A transient one has only `next`, and only if it is chosen.
#[derive(Clone, Default)]
pub struct Field {
    pub now: Vec<Wire>,
    pub next: Vec<Wire>,
}

/// One choice of an effect.
pub struct Pick {
    pub leaves: Vec<Wire>,
    pub range: Range,
    /// The cell of the state that takes the value, if one does.
    pub cell: Option<usize>,
}

impl Pick {
    /// The value whose lowest bits these are.
    pub fn value(&self, bits: impl DoubleEndedIterator<Item = bool>) -> i64 {
        let stored = bits.rev().fold(0i64, |high, bit| high << 1 | i64::from(bit));
        let mask = u64::MAX.unbounded_shr(64 - self.leaves.len() as u32) as i64;
        self.range.low.wrapping_add(stored.wrapping_sub(self.range.low) & mask)
    }
}

pub struct Circuit {
    pub gates: Gates,
    pub whole: Machine,
    /// By cell.
    pub fields: Vec<Field>,
    pub start_picks: Vec<Pick>,
    pub step_picks: Vec<Pick>,
    /// Where processes interleave, the step's only pick is a position in this list. Past its end, nothing can move.
    pub edges: Vec<Part>,
    pub atoms: FxHashMap<ExprId, Wire>,
    pub compassion: Vec<(Wire, Wire)>,
}

/// What a model's circuit does at a dead end.
pub fn dead_ends(model: &Model) -> DeadEnds {
    if model.is_synchronous() { DeadEnds::Discard } else { DeadEnds::Repeat }
}

/// Whether the model and the atoms can be made into a circuit. Queues, handshakes, atomic sequences, loops within a step
/// and run-time errors cannot.
pub fn accepts(model: &Model, mut expressions: Vec<ExprId>) -> bool {
    if model.is_synchronous() {
        return true;
    }
    let is_plain = |(at, instruction): (usize, &Instruction)| match instruction {
        Instruction::JumpUnless(_, target) => *target > at,
        Instruction::Append { .. } | Instruction::Remove { .. } | Instruction::Outgrow(_) => false,
        other => !other.forks(),
    };
    let edges = || model.actors().flat_map(|(_, process)| process.edges());
    expressions
        .extend(edges().flat_map(|edge| edge.expressions()).chain(model.actors().map(|(_, process)| process.gate)));
    expressions.extend(model.setup.iter().flat_map(Instruction::expressions));
    let mut is_pure = expressions.iter().all(|&expression| !model.may_fail(expression));
    model.walk(expressions, |node| {
        is_pure &= !matches!(node, Expr::Stalled | Expr::HasRoom(_) | Expr::HasMessage(_) | Expr::Head(..))
    });
    is_pure
        && model.is_asynchronous()
        && model.setup.iter().enumerate().all(is_plain)
        && edges()
            .all(|edge| edge.sync == Sync::Alone && !edge.keeps_control && edge.effect.iter().enumerate().all(is_plain))
}

/// Fresh leaves for a value of one element, and that value.
pub fn fresh_cell(gates: &mut Gates, variable: &kripke_model::Variable, element: usize) -> (Vec<Wire>, Number) {
    let range = variable.range_of(element);
    let wires: Vec<Wire> = (0..numbers::width_of(range)).map(|_| gates.leaf()).collect();
    let number = Number::stored(gates, range, &wires);
    (wires, number)
}

/// The wires, each negated unless the value has its bit.
pub fn spelling(wires: &[Wire], value: i64) -> impl Iterator<Item = Wire> {
    wires.iter().enumerate().map(move |(bit, wire)| wire.is(value >> bit & 1 == 1))
}

impl Circuit {
    pub fn new(model: &Model, atoms: impl IntoIterator<Item = ExprId>, budget: Budget<'_>) -> Result<Self, Stop> {
        let (gates, whole, fields, start_picks, step_picks, edges, known, compassion) = Default::default();
        let mut circuit = Self { gates, whole, fields, start_picks, step_picks, edges, atoms: known, compassion };
        let mut present = Vec::new();
        for (_, variable) in model.variables() {
            budget.afford(circuit.gates.bytes())?;
            for element in 0..variable.elements() {
                let (mut field, mut number) = (Field::default(), Number::constant(variable.initial[element]));
                if !variable.role.is_transient() && !matches!(variable.role, Role::Watcher | Role::Message) {
                    (field.now, number) = fresh_cell(&mut circuit.gates, variable, element);
                    field.next = field.now.iter().map(|_| circuit.gates.leaf()).collect();
                    circuit
                        .whole
                        .latches
                        .extend(field.now.iter().zip(&field.next).map(|(&now, &next)| Latch { now, next }));
                }
                circuit.fields.push(field);
                present.push(number);
            }
        }
        let mut values = Values::new(model, &present, budget);
        if model.is_synchronous() {
            circuit.add_synchronous(model, &mut values, budget)?;
        } else {
            circuit.add_interleaving(model, &present, budget)?;
        }
        for atom in atoms {
            circuit.atoms.insert(atom, values.truth(&mut circuit.gates, atom)?);
        }
        for &(wish, grant) in &model.compassion {
            circuit
                .compassion
                .push((values.truth(&mut circuit.gates, wish)?, values.truth(&mut circuit.gates, grant)?));
        }
        Ok(circuit)
    }

    /// The wires that the question looks at.
    pub fn roots(&self, question: &Question) -> impl Iterator<Item = Wire> {
        let compassion = if matches!(question, Question::Linear(..)) { self.compassion.as_slice() } else { &[] };
        question
            .atoms()
            .into_iter()
            .map(|atom| self.atoms[&atom])
            .chain(compassion.iter().flat_map(|&(wish, grant)| [wish, grant]))
    }

    /// Wires that are all true just in this state.
    pub fn spell(&self, state: &State) -> impl Iterator<Item = Wire> {
        self.fields.iter().zip(&state.0).flat_map(|(field, &value)| spelling(&field.now, value))
    }
}

fn definitions(leaves: &[Wire], value: &Number) -> impl Iterator<Item = Rule> {
    leaves.iter().enumerate().map(|(bit, &leaf)| Rule::Define(leaf, value.bit(bit)))
}
