//! A machine that runs beside the system, and has a fair run just where an LTL formula fails.
//!
//! Each part of the negated formula gets a wire that may be true only if the part is. What it needs of the future is a
//! debt: a latch that the tester sets when it likes, and must then honour.

use kripke_logic::Formula;
use kripke_logic::normal::{self, Node, NodeId, Nodes};
use kripke_model::ExprId;
use rustc_hash::FxHashMap;

use super::{Circuit, Latch, Machine, Rule, Wire};

pub struct Tester {
    pub machine: Machine,
    /// Nothing is owed, so the formula has failed however the run goes on. The step into such a state was not needed.
    pub is_done: Wire,
    /// Whether every failure comes to such a state.
    pub always_ends: bool,
    /// Whether it is to be started in any reachable state, and not only in an initial one.
    pub starts_anywhere: bool,
    /// If the state where it starts decides the matter: the states in which the formula fails.
    pub fails_at_once: Option<Wire>,
}

struct Builder<'a> {
    circuit: &'a mut Circuit,
    nodes: Nodes,
    atoms: Vec<ExprId>,
    /// By node.
    wires: Vec<Option<Wire>>,
    machine: Machine,
    /// They come after the rules that choose the debts.
    later_rules: Vec<Rule>,
    debts: Vec<Wire>,
    /// By node.
    debt_of: FxHashMap<NodeId, Latch>,
    always_ends: bool,
}

impl Tester {
    /// With `may_start_anywhere`, a formula that must hold always is tested without the wait for its failure.
    pub fn new(
        circuit: &mut Circuit,
        formula: &Formula<ExprId>,
        is_compassionate: bool,
        may_start_anywhere: bool,
    ) -> Self {
        let ((atoms, numbered), mut nodes) = (formula.numbered(), Nodes::default());
        let (mut root, mut starts_anywhere) = (normal::negation(nodes.add(&numbered)), false);
        if let Node::Until(normal::TRUE, failure) = nodes.all[root as usize]
            && may_start_anywhere
            && !formula.looks_back()
        {
            (root, starts_anywhere) = (failure, true);
        }
        let (wires, (machine, later_rules, debts, debt_of)) = (vec![None; nodes.all.len()], Default::default());
        let mut builder =
            Builder { circuit, nodes, atoms, wires, machine, later_rules, debts, debt_of, always_ends: true };
        let (first, failure) = (builder.latch(true), builder.wire(root));
        builder.machine.step.push(Rule::Define(first.next, Wire::FALSE));
        builder.owe(first, failure);
        builder.forbid_needless_debts(root, first.now);
        let mut is_done = builder.circuit.gates.all_of(builder.debts.iter().map(|&debt| !debt));
        for (wish, grant) in builder.circuit.compassion.clone().into_iter().filter(|_| is_compassionate) {
            builder.add_compassion(wish, grant);
            (is_done, builder.always_ends) = (Wire::FALSE, false);
        }
        builder.machine.step.append(&mut builder.later_rules);
        let fails_at_once = (builder.machine.latches.len() == 1).then_some(failure);
        Self { fails_at_once, machine: builder.machine, is_done, always_ends: builder.always_ends, starts_anywhere }
    }
}

impl Builder<'_> {
    fn latch(&mut self, initial: bool) -> Latch {
        let latch = Latch { now: self.circuit.gates.leaf(), next: self.circuit.gates.leaf() };
        self.machine.latches.push(latch);
        self.machine.start.push(Rule::Define(latch.now, Wire::constant(initial)));
        latch
    }

    fn free_latch(&mut self) -> Latch {
        let latch = self.latch(false);
        self.machine.step.push(Rule::Choose(vec![latch.next], Wire::TRUE));
        latch
    }

    fn owe(&mut self, debt: Latch, payment: Wire) {
        self.debts.push(debt.now);
        self.later_rules.push(Rule::Require(self.circuit.gates.or(!debt.now, payment)));
    }

    /// A debt is taken on only for a part that is needed now and cannot be met without it. That keeps the sets small.
    fn forbid_needless_debts(&mut self, root: NodeId, is_first: Wire) {
        let (gates, mut needs) = (&mut self.circuit.gates, vec![Wire::FALSE; self.wires.len()]);
        let wire = |id: NodeId| self.wires[id as usize].expect("the operands have wires");
        needs[root as usize] = is_first;
        // A node's operands have lower numbers than it and its negation.
        for id in (0..needs.len()).rev().filter(|&id| self.wires[id].is_some()) {
            let (need, debt) = (needs[id], self.debt_of.get(&(id as NodeId)));
            let (owed, operands) = match (self.nodes.all[id], debt) {
                (Node::And(a, b) | Node::Or(a, b), _) => (Wire::FALSE, vec![(a, need), (b, need)]),
                (Node::Next(a), Some(debt)) => (need, vec![(a, debt.now)]),
                (node @ (Node::Until(a, b) | Node::Release(a, b)), Some(debt)) => {
                    let (need, end) = (gates.or(need, debt.now), if matches!(node, Node::Until(..)) { b } else { a });
                    let has_ended =
                        if matches!(self.nodes.all[end as usize], Node::Atom(..)) { wire(end) } else { Wire::FALSE };
                    (gates.and(need, !has_ended), vec![(a, need), (b, need)])
                }
                (Node::Previous(a) | Node::WeakPrevious(a), _) => (Wire::FALSE, vec![(a, Wire::TRUE)]),
                (Node::Since(a, b) | Node::Triggered(a, b), _) => (Wire::FALSE, vec![(a, Wire::TRUE), (b, Wire::TRUE)]),
                _ => continue,
            };
            self.later_rules.extend(debt.map(|debt| Rule::Require(gates.or(!debt.next, owed))));
            operands
                .into_iter()
                .for_each(|(operand, need)| needs[operand as usize] = gates.or(needs[operand as usize], need));
        }
    }

    /// Either the grant comes again and again, or from some point on the wish never does.
    fn add_compassion(&mut self, wish: Wire, grant: Wire) {
        let has_stopped = self.free_latch();
        let stays_so = self.circuit.gates.and(has_stopped.next, !wish);
        self.owe(has_stopped, stays_so);
        self.machine.justice.push(self.circuit.gates.or(has_stopped.now, grant));
    }

    fn wire(&mut self, id: NodeId) -> Wire {
        if let Some(wire) = self.wires[id as usize] {
            return wire;
        }
        let node = self.nodes.all[id as usize];
        let wire = match node {
            Node::Constant(truth) => Wire::constant(truth),
            Node::Atom(atom, value) => self.circuit.atoms[&self.atoms[atom]].is(value),
            Node::And(a, b) | Node::Or(a, b) => {
                let (a, b) = (self.wire(a), self.wire(b));
                if matches!(node, Node::And(..)) { self.circuit.gates.and(a, b) } else { self.circuit.gates.or(a, b) }
            }
            Node::Next(a) => {
                let (payment, debt) = (self.wire(a), self.free_latch());
                self.owe(debt, payment);
                self.debt_of.insert(id, debt);
                debt.next
            }
            Node::Until(a, b) | Node::Release(a, b) => {
                let (a, b, debt, must_end) =
                    (self.wire(a), self.wire(b), self.free_latch(), matches!(node, Node::Until(..)));
                let wire = self.unfolded(must_end, a, b, debt.next);
                self.owe(debt, wire);
                self.debt_of.insert(id, debt);
                self.machine.justice.extend(must_end.then(|| self.circuit.gates.or(!debt.now, b)));
                self.always_ends &= must_end;
                wire
            }
            Node::Previous(a) | Node::WeakPrevious(a) => {
                let (a, memory) = (self.wire(a), self.latch(matches!(node, Node::WeakPrevious(_))));
                self.later_rules.push(Rule::Define(memory.next, a));
                memory.now
            }
            Node::Since(a, b) | Node::Triggered(a, b) => {
                let is_since = matches!(node, Node::Since(..));
                let (a, b, memory) = (self.wire(a), self.wire(b), self.latch(!is_since));
                let wire = self.unfolded(is_since, a, b, memory.now);
                self.later_rules.push(Rule::Define(memory.next, wire));
                wire
            }
        };
        *self.wires[id as usize].insert(wire)
    }

    /// `b | a & rest`, or its dual.
    fn unfolded(&mut self, is_plain: bool, a: Wire, b: Wire, rest: Wire) -> Wire {
        let goes_on = self.circuit.gates.and(a.is(is_plain), rest.is(is_plain));
        self.circuit.gates.or(b.is(is_plain), goes_on).is(is_plain)
    }
}
