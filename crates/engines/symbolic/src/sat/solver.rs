//! CaDiCaL, asked about wires. A gate gets its clauses when it is first mentioned.

use cadical_sys::{CaDiCal, Status};
use kripke_model::{Budget, Stop};

use crate::circuit::{Gate, Gates, Rule, Wire};

/// A gate's share of the memory, with its clauses.
pub const GATE_BYTES: usize = 500;

/// The budget is looked at after this many, or in proportion fewer for more gates than [`GATES_AT_A_TIME`].
const CONFLICTS_AT_A_TIME: i32 = 2000;
const GATES_AT_A_TIME: usize = 1 << 16;

pub struct Solver {
    cadical: CaDiCal,
    /// By gate. Zero until it is mentioned.
    variables: Vec<i32>,
    count: i32,
}

impl Solver {
    pub fn for_hard_calls() -> Self {
        Self { cadical: CaDiCal::new(), variables: Vec::new(), count: 0 }
    }

    /// Without the simplifications that each call would have to undo.
    pub fn for_many_calls() -> Self {
        let mut solver = Self::for_hard_calls();
        for (option, value) in [("lucky", 0), ("inprocessing", 0), ("walk", 0), ("phase", 0), ("ilb", 1)] {
            solver.cadical.set(option, value);
        }
        solver
    }

    pub fn size(&self) -> usize {
        self.count as usize
    }

    fn known(&self, wire: Wire) -> i32 {
        let variable = self.variables.get(wire.gate()).copied().unwrap_or(0);
        if wire.is_negated() { -variable } else { variable }
    }

    pub fn literal(&mut self, gates: &Gates, wire: Wire) -> i32 {
        if self.known(wire) == 0 {
            self.number(gates, [wire]).into_iter().for_each(|gate| self.define(gates, gate));
        }
        self.known(wire)
    }

    /// Mentions the wires, as far as the budget allows.
    pub fn load(
        &mut self,
        gates: &Gates,
        wires: impl IntoIterator<Item = Wire>,
        budget: Budget<'_>,
    ) -> Result<(), Stop> {
        let new = self.number(gates, wires);
        for (done, &gate) in new.iter().enumerate() {
            if done % GATES_AT_A_TIME == 0
                && let Err(stop) = budget.afford(self.size() * GATE_BYTES)
            {
                new[done..].iter().for_each(|&gate| self.variables[gate] = 0);
                return Err(stop);
            }
            self.define(gates, gate);
        }
        Ok(())
    }

    /// Gives a variable to each gate under the wires that has none, and lists them, operands first.
    fn number(&mut self, gates: &Gates, wires: impl IntoIterator<Item = Wire>) -> Vec<usize> {
        self.variables.resize(gates.all.len(), 0);
        gates.under(wires, |gate| {
            let is_new = self.variables[gate] == 0;
            if is_new {
                self.count += 1;
                self.variables[gate] = self.count;
            }
            is_new
        })
    }

    fn define(&mut self, gates: &Gates, gate: usize) {
        let own = self.variables[gate];
        match gates.all[gate] {
            Gate::False => self.cadical.clause1(-own),
            Gate::Leaf => self.cadical.freeze(own),
            Gate::And(a, b) => {
                let (a, b) = (self.known(a), self.known(b));
                self.cadical.clause2(-own, a);
                self.cadical.clause2(-own, b);
                self.cadical.clause3(own, -a, -b);
            }
            Gate::Xor(a, b) => self.add_choice(own, [a, !b, b]),
            Gate::If(test, a, b) => self.add_choice(own, [test, a, b]),
        }
    }

    fn add_choice(&mut self, own: i32, operands: [Wire; 3]) {
        let [test, a, b] = operands.map(|operand| self.known(operand));
        for (test, value) in [(test, a), (-test, b)] {
            self.cadical.clause3(-test, -value, own);
            self.cadical.clause3(-test, value, -own);
        }
    }

    fn literals(&mut self, gates: &Gates, wires: &[Wire]) -> Vec<i32> {
        wires.iter().map(|&wire| self.literal(gates, wire)).collect()
    }

    pub fn add_clause(&mut self, gates: &Gates, wires: &[Wire]) {
        self.literals(gates, wires).into_iter().chain([0]).for_each(|literal| self.cadical.add(literal));
    }

    pub fn add_rule(&mut self, gates: &Gates, rule: &Rule) {
        match *rule {
            Rule::Define(leaf, value) => {
                self.add_clause(gates, &[leaf, !value]);
                self.add_clause(gates, &[!leaf, value]);
            }
            Rule::Choose(_, condition) | Rule::Require(condition) => self.add_clause(gates, &[condition]),
        }
    }

    /// Whether all the wires can be true.
    pub fn solve(&mut self, gates: &Gates, wires: &[Wire], budget: Budget<'_>) -> Result<bool, Stop> {
        self.solve_with(gates, wires, None, budget)
    }

    /// As [`Solver::solve`], with one more clause for this call alone.
    pub fn solve_with(
        &mut self,
        gates: &Gates,
        wires: &[Wire],
        clause: Option<&[Wire]>,
        budget: Budget<'_>,
    ) -> Result<bool, Stop> {
        for &wire in wires.iter().chain(clause.into_iter().flatten()) {
            if self.known(wire) == 0 {
                self.load(gates, [wire], budget)?;
            }
        }
        let conflicts = CONFLICTS_AT_A_TIME / (1 + self.size() / GATES_AT_A_TIME).min(20) as i32;
        let (assumptions, clause) = (self.literals(gates, wires), clause.map(|clause| self.literals(gates, clause)));
        loop {
            budget.check()?;
            assumptions.iter().for_each(|&literal| self.cadical.assume(literal));
            clause
                .iter()
                .flat_map(|clause| clause.iter().chain(&[0]))
                .for_each(|&literal| self.cadical.constrain(literal));
            self.cadical.limit("conflicts", conflicts);
            match self.cadical.solve() {
                Status::SATISFIABLE => return Ok(true),
                Status::UNSATISFIABLE => return Ok(false),
                Status::UNKNOWN => {}
            }
        }
    }

    /// After a yes. A leaf that was never mentioned is false.
    pub fn value(&mut self, wire: Wire) -> bool {
        match self.known(Wire::of_gate(wire.gate())) {
            0 => wire.is_negated(),
            variable => (self.cadical.val(variable) > 0) != wire.is_negated(),
        }
    }

    /// After a no: whether this wire of the question was needed for it.
    pub fn is_in_core(&mut self, wire: Wire) -> bool {
        self.cadical.failed(self.known(wire))
    }
}
