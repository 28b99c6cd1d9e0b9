//! A circuit's wires as diagrams.

use kripke_model::{Model, Stop};
use rustc_hash::FxHashMap;

use super::Style;
use super::diagrams::{Bdd, Diagrams, Slot, Var};
use super::order::first_order;
use crate::circuit::{Circuit, Gate, Latch, Rule, Wire};

pub struct Context<'a> {
    pub circuit: &'a Circuit,
    pub diagrams: Diagrams<'a>,
    pub slots: usize,
    /// By the leaf's gate.
    variables: FxHashMap<usize, Var>,
}

impl<'a> Context<'a> {
    /// The `testers` are latches that are no part of the model. They come first in the order.
    pub fn new(
        model: &Model,
        circuit: &'a Circuit,
        testers: &[Latch],
        style: Style,
        memory: usize,
        may_go_on: &'a dyn Fn(usize) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let leaves: Vec<Wire> =
            testers.iter().map(|latch| latch.now).chain(first_order(model, circuit, style)).collect();
        let mut variables: FxHashMap<usize, Var> =
            leaves.iter().zip(0..).map(|(leaf, slot)| (leaf.gate(), Var { slot, is_next: false })).collect();
        for latch in testers.iter().chain(&circuit.whole.latches) {
            variables.insert(latch.next.gate(), Var { is_next: true, ..variables[&latch.now.gate()] });
        }
        Ok(Self {
            circuit,
            diagrams: Diagrams::new(
                (0..leaves.len() as Slot).collect(),
                if style == Style::Usual { 0.7 } else { 2.0 },
                memory.saturating_sub(circuit.gates.bytes()),
                may_go_on,
            )?,
            slots: leaves.len(),
            variables,
        })
    }

    pub fn variable(&self, leaf: Wire) -> Var {
        self.variables[&leaf.gate()]
    }

    pub fn wire(&self, wire: Wire) -> Result<Bdd, Stop> {
        self.wires(&[wire]).map(|mut one| one.remove(0))
    }

    /// Each gate's diagram is dropped once its last user has been built.
    pub fn wires(&self, wires: &[Wire]) -> Result<Vec<Bdd>, Stop> {
        let (gates, diagrams) = (&self.circuit.gates, &self.diagrams);
        let mut users: FxHashMap<usize, u32> = FxHashMap::default();
        let needed = gates
            .under(wires.iter().copied(), |gate| *users.entry(gate).and_modify(|users| *users += 1).or_insert(1) == 1);
        let mut built: FxHashMap<usize, Bdd> = FxHashMap::default();
        let mut take = |built: &mut FxHashMap<usize, Bdd>, wire: Wire| {
            let left = users.get_mut(&wire.gate()).expect("it was counted");
            *left -= 1;
            let plain = if *left == 0 { built.remove(&wire.gate()) } else { built.get(&wire.gate()).cloned() };
            plain
                .map(|plain| if wire.is_negated() { diagrams.not(&plain) } else { plain })
                .expect("operands come first")
        };
        for gate in needed {
            let bdd = match gates.all[gate] {
                Gate::False => diagrams.constant(false),
                Gate::Leaf => diagrams.cube([(self.variables[&gate], true)].into_iter())?,
                Gate::And(a, b) => diagrams.and(&take(&mut built, a), &take(&mut built, b))?,
                Gate::Xor(a, b) => diagrams.xor(&take(&mut built, a), &take(&mut built, b))?,
                Gate::If(test, a, b) => {
                    diagrams.choice(&take(&mut built, test), &take(&mut built, a), &take(&mut built, b))?
                }
            };
            built.insert(gate, bdd);
        }
        Ok(wires.iter().map(|&wire| take(&mut built, wire)).collect())
    }

    /// What each rule says.
    pub fn rules(&self, rules: &[Rule]) -> Result<Vec<Bdd>, Stop> {
        let wires = self.wires(&rules.iter().map(Rule::wire).collect::<Vec<_>>())?;
        let said = rules.iter().zip(wires).map(|(rule, bdd)| match *rule {
            Rule::Define(leaf, _) => {
                self.diagrams.xor(&bdd, &self.diagrams.cube([(self.variable(leaf), false)].into_iter())?)
            }
            _ => Ok(bdd),
        });
        said.collect()
    }

    /// The states that the rules allow at the start, over these variables.
    pub fn initial(&self, rules: &[Rule], state: &[Var]) -> Result<Bdd, Stop> {
        let (diagrams, state) = (&self.diagrams, rustc_hash::FxHashSet::from_iter(state));
        let mut parts: Vec<(u32, Bdd)> = rules
            .iter()
            .zip(self.rules(rules)?)
            .map(|(rule, part)| {
                (rule.leaves().first().map_or(0, |&leaf| 1 + diagrams.position(self.variable(leaf).slot)), part)
            })
            .collect();
        // From the bottom up, each conjunction is short. The requirements come last.
        parts.sort_by_key(|&(position, _)| std::cmp::Reverse(position));
        let all = parts.into_iter().try_fold(diagrams.constant(true), |all, (_, part)| diagrams.and(&all, &part))?;
        let others = rules
            .iter()
            .flat_map(Rule::leaves)
            .map(|&leaf| self.variable(leaf))
            .filter(|variable| !state.contains(variable));
        diagrams.exists(&all, &diagrams.set_of(others.collect())?)
    }
}
