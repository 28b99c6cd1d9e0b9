//! Boolean gates, each made once, with operands before their users.

use std::ops::Not;

use rustc_hash::FxHashMap;

/// A gate's output, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wire(u32);

impl Wire {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn of_gate(gate: usize) -> Self {
        Self(2 * gate as u32)
    }

    pub fn constant(truth: bool) -> Self {
        Self(truth.into())
    }

    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    /// The wire that is true when this one has the value.
    pub fn is(self, value: bool) -> Self {
        Self(self.0 ^ u32::from(!value))
    }

    pub fn as_constant(self) -> Option<bool> {
        (self.gate() == 0).then_some(self.is_negated())
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        self.is(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    False,
    /// Its value comes from outside.
    Leaf,
    And(Wire, Wire),
    Xor(Wire, Wire),
    If(Wire, Wire, Wire),
}

impl Gate {
    pub fn operands(self) -> impl Iterator<Item = Wire> {
        let (operands, count) = match self {
            Self::False | Self::Leaf => ([Wire::FALSE; 3], 0),
            Self::And(a, b) | Self::Xor(a, b) => ([a, b, b], 2),
            Self::If(test, a, b) => ([test, a, b], 3),
        };
        operands.into_iter().take(count)
    }
}

#[derive(Clone)]
pub struct Gates {
    pub all: Vec<Gate>,
    known: FxHashMap<Gate, Wire>,
}

impl Default for Gates {
    fn default() -> Self {
        Self { all: vec![Gate::False], known: FxHashMap::default() }
    }
}

impl Gates {
    /// With the tables by gate that an engine keeps beside them.
    pub fn bytes(&self) -> usize {
        128 * self.all.len()
    }

    pub fn leaf(&mut self) -> Wire {
        self.all.push(Gate::Leaf);
        Wire::of_gate(self.all.len() - 1)
    }

    fn add(&mut self, gate: Gate) -> Wire {
        *self.known.entry(gate).or_insert_with(|| {
            self.all.push(gate);
            Wire::of_gate(self.all.len() - 1)
        })
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (Wire::FALSE, _) => Wire::FALSE,
            (Wire::TRUE, other) => other,
            _ if a == b => a,
            _ if a == !b => Wire::FALSE,
            (a, b) => self.add(Gate::And(a, b)),
        }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let plain = match (Wire::of_gate(a.gate().min(b.gate())), Wire::of_gate(a.gate().max(b.gate()))) {
            (Wire::FALSE, other) => other,
            (a, b) if a == b => Wire::FALSE,
            (a, b) => self.add(Gate::Xor(a, b)),
        };
        plain.is(a.is_negated() == b.is_negated())
    }

    pub fn choice(&mut self, test: Wire, then: Wire, otherwise: Wire) -> Wire {
        match () {
            _ if test.is_negated() => self.choice(!test, otherwise, then),
            _ if test == Wire::FALSE || then == otherwise => otherwise,
            _ if then == Wire::TRUE || then == test => self.or(test, otherwise),
            _ if then == Wire::FALSE || then == !test => self.and(!test, otherwise),
            _ if otherwise == Wire::TRUE || otherwise == !test => self.or(!test, then),
            _ if otherwise == Wire::FALSE || otherwise == test => self.and(test, then),
            _ if then == !otherwise => self.xor(test, otherwise),
            _ if then.is_negated() => !self.add(Gate::If(test, !then, !otherwise)),
            _ => self.add(Gate::If(test, then, otherwise)),
        }
    }

    pub fn all_of(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        wires.into_iter().fold(Wire::TRUE, |all, wire| self.and(all, wire))
    }

    pub fn any_of(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        !self.all_of(wires.into_iter().map(Not::not))
    }

    /// The gates under the wires, operands first. `is_new` is asked of each gate, and must say yes at most once.
    pub fn under(&self, roots: impl IntoIterator<Item = Wire>, mut is_new: impl FnMut(usize) -> bool) -> Vec<usize> {
        let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(roots));
        while let Some(wire) = waiting.pop() {
            if is_new(wire.gate()) {
                found.push(wire.gate());
                waiting.extend(self.all[wire.gate()].operands());
            }
        }
        found.sort_unstable();
        found
    }

    /// Gives each gate its value, from those of the leaves.
    pub fn propagate(&self, values: &mut [bool]) {
        for (number, &gate) in self.all.iter().enumerate().filter(|&(_, &gate)| gate != Gate::Leaf) {
            let truth = |wire: Wire| values[wire.gate()] != wire.is_negated();
            values[number] = match gate {
                Gate::False | Gate::Leaf => false,
                Gate::And(a, b) => truth(a) && truth(b),
                Gate::Xor(a, b) => truth(a) != truth(b),
                Gate::If(test, a, b) => truth(if truth(test) { a } else { b }),
            };
        }
    }

    /// Wires that are all true just when this one is.
    pub fn conjuncts(&self, wire: Wire) -> Vec<Wire> {
        let (mut found, mut waiting, mut seen) = (Vec::new(), vec![wire], rustc_hash::FxHashSet::default());
        while let Some(wire) = waiting.pop() {
            match self.all[wire.gate()] {
                _ if wire == Wire::TRUE || !seen.insert(wire) => {}
                Gate::And(a, b) if !wire.is_negated() => waiting.extend([b, a]),
                _ => found.push(wire),
            }
        }
        found
    }
}

/// Copies gates, with other wires in the place of their leaves.
pub struct Copier<'a> {
    source: &'a Gates,
    copies: Vec<Option<Wire>>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Gates) -> Self {
        Self { source, copies: vec![None; source.all.len()] }
    }

    pub fn replace(&mut self, leaf: Wire, by: Wire) {
        self.copies[leaf.gate()] = Some(by);
    }

    /// A leaf with no replacement becomes a new leaf.
    pub fn copy(&mut self, target: &mut Gates, wire: Wire) -> Wire {
        let copies = &mut self.copies;
        let is_new = |gate: usize| copies[gate].is_none() && copies[gate].replace(Wire::FALSE).is_none();
        for gate in self.source.under([wire], is_new) {
            self.copies[gate] = Some(match self.source.all[gate] {
                Gate::False => Wire::FALSE,
                Gate::Leaf => target.leaf(),
                Gate::And(a, b) => target.and(self.copied(a), self.copied(b)),
                Gate::Xor(a, b) => target.xor(self.copied(a), self.copied(b)),
                Gate::If(test, a, b) => target.choice(self.copied(test), self.copied(a), self.copied(b)),
            });
        }
        self.copied(wire)
    }

    fn copied(&self, wire: Wire) -> Wire {
        self.copies[wire.gate()].expect("operands come first").is(!wire.is_negated())
    }
}
