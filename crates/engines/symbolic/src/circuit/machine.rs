//! A transition system over gates, and the part of one that some wires depend on.

use super::gates::{Gate, Gates, Wire};

/// Two leaves: a bit of the state before a step, and after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latch {
    pub now: Wire,
    pub next: Wire,
}

/// A rule reads only the state and the leaves of earlier rules. Only `Require` can leave it without a way to go on.
#[derive(Clone, Debug)]
pub enum Rule {
    Define(Wire, Wire),
    /// The leaves take any values that make the wire true. Some always do.
    Choose(Vec<Wire>, Wire),
    Require(Wire),
}

impl Rule {
    pub fn leaves(&self) -> &[Wire] {
        match self {
            Self::Define(leaf, _) => std::slice::from_ref(leaf),
            Self::Choose(leaves, _) => leaves,
            Self::Require(_) => &[],
        }
    }

    pub fn wire(&self) -> Wire {
        let (Self::Define(_, wire) | Self::Choose(_, wire) | Self::Require(wire)) = self;
        *wire
    }

    pub fn is_requirement(&self) -> bool {
        matches!(self, Self::Require(_))
    }
}

#[derive(Clone, Default)]
pub struct Machine {
    pub latches: Vec<Latch>,
    /// These give the latches their `now`.
    pub start: Vec<Rule>,
    /// These give the latches their `next`.
    pub step: Vec<Rule>,
    /// A fair run has endlessly many steps on which each is true.
    pub justice: Vec<Wire>,
}

impl Machine {
    /// Whether a fair run starts from every state, as its form alone shows.
    pub fn always_goes_on(&self) -> bool {
        self.justice.is_empty() && !self.step.iter().any(Rule::is_requirement)
    }

    /// Both in step. The other may read this one's state.
    pub fn with(&self, other: &Self) -> Self {
        Self {
            latches: [&*self.latches, &other.latches].concat(),
            start: [&*self.start, &other.start].concat(),
            step: [&*self.step, &other.step].concat(),
            justice: [&*self.justice, &other.justice].concat(),
        }
    }
}

/// Cuts a machine down to what can affect some wires.
///
/// What is left out can always follow along, whatever the rest does, since every requirement stays. So no answer changes.
pub struct Slicer<'a> {
    gates: &'a Gates,
    whole: &'a Machine,
    /// By gate: the latch of a leaf, and the rules that give it its value.
    latch_of: Vec<Option<usize>>,
    start_rule: Vec<Option<usize>>,
    step_rule: Vec<Option<usize>>,
}

impl<'a> Slicer<'a> {
    pub fn new(gates: &'a Gates, whole: &'a Machine) -> Self {
        let mut latch_of = vec![None; gates.all.len()];
        for (number, latch) in whole.latches.iter().enumerate() {
            (latch_of[latch.now.gate()], latch_of[latch.next.gate()]) = (Some(number), Some(number));
        }
        let [start_rule, step_rule] = [&whole.start, &whole.step].map(|rules| {
            let mut rule_of = vec![None; gates.all.len()];
            for (number, rule) in rules.iter().enumerate() {
                rule.leaves().iter().for_each(|leaf| rule_of[leaf.gate()] = Some(number));
            }
            rule_of
        });
        Self { gates, whole, latch_of, start_rule, step_rule }
    }

    /// With `is_fair`, the conditions of justice stay.
    pub fn cone(&self, roots: impl IntoIterator<Item = Wire>, is_fair: bool) -> Machine {
        let justice = if is_fair { self.whole.justice.clone() } else { Vec::new() };
        let mut is_kept = vec![false; self.whole.latches.len()];
        let step =
            self.close(&self.whole.step, &self.step_rule, roots.into_iter().chain(justice.iter().copied()), |leaf| {
                self.latch_of[leaf].inspect(|&latch| is_kept[latch] = true).map(|latch| self.whole.latches[latch].next)
            });
        let latches: Vec<Latch> =
            self.whole.latches.iter().zip(is_kept).filter(|&(_, is_kept)| is_kept).map(|(latch, _)| *latch).collect();
        // A latch that matters only at the start is a mere choice there.
        let start = self.close(&self.whole.start, &self.start_rule, latches.iter().map(|latch| latch.now), |_| None);
        Machine { latches, start, step, justice }
    }

    /// The requirements, and the rules that they or the roots need. A leaf may bring another wire with it.
    fn close(
        &self,
        rules: &[Rule],
        rule_of: &[Option<usize>],
        roots: impl Iterator<Item = Wire>,
        mut companion: impl FnMut(usize) -> Option<Wire>,
    ) -> Vec<Rule> {
        let mut is_kept: Vec<bool> = rules.iter().map(Rule::is_requirement).collect();
        let mut waiting: Vec<Wire> =
            rules.iter().filter(|rule| rule.is_requirement()).map(Rule::wire).chain(roots).collect();
        let mut seen = vec![false; self.gates.all.len()];
        while let Some(gate) = waiting.pop().map(Wire::gate) {
            if std::mem::replace(&mut seen[gate], true) {
                continue;
            }
            waiting.extend(self.gates.all[gate].operands());
            if self.gates.all[gate] == Gate::Leaf {
                waiting.extend(companion(gate));
                if let Some(rule) = rule_of[gate].filter(|&rule| !std::mem::replace(&mut is_kept[rule], true)) {
                    waiting.extend(rules[rule].leaves().iter().copied().chain([rules[rule].wire()]));
                }
            }
        }
        rules.iter().zip(is_kept).filter(|&(_, is_kept)| is_kept).map(|(rule, _)| rule.clone()).collect()
    }
}
