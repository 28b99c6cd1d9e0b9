//! Every question for SAT is put as one: can a circuit with one initial state reach a bad one?
//!
//! A fair loop becomes such a state by guessing where the loop starts, and keeping a copy of the state there.

use crate::circuit::{Copier, Gate, Gates, Machine, Rule, Wire};
use crate::path::{Frame, Path};

const MOST_ROUNDS: usize = 12;

pub struct Register {
    pub now: Wire,
    pub next: Wire,
    pub initial: bool,
}

/// For each step, and for the bad state, the value of each input.
pub type Inputs = Vec<Vec<bool>>;

pub struct Safety {
    pub gates: Gates,
    pub registers: Vec<Register>,
    pub inputs: Vec<Wire>,
    /// True on every step.
    pub constraint: Wire,
    pub bad: Wire,
    /// The machine's latches and conditions of justice, as they are here.
    state: Vec<Wire>,
    justice: Vec<Wire>,
    /// The machine's own bad state, and whether the loop has begun.
    is_target: Wire,
    is_looping: Wire,
}

/// The rules' conditions, with their definitions put in the place of the leaves.
fn conditions(copier: &mut Copier<'_>, gates: &mut Gates, rules: &[Rule]) -> Wire {
    rules.iter().fold(Wire::TRUE, |all, rule| {
        let wire = copier.copy(gates, rule.wire());
        if let &Rule::Define(leaf, _) = rule {
            copier.replace(leaf, wire);
            return all;
        }
        gates.and(all, wire)
    })
}

/// For each latch, the value that it never leaves, if folding constants shows that. IC3 is slow to learn it bit by bit.
fn stuck_values(source: &Gates, machine: &Machine, first: &[Wire]) -> Vec<Option<bool>> {
    let mut stuck: Vec<Option<bool>> = first.iter().map(|wire| wire.as_constant()).collect();
    for _ in 0..MOST_ROUNDS {
        let (mut gates, mut step, before) = (Gates::default(), Copier::new(source), stuck.clone());
        let assumed =
            machine.latches.iter().zip(&before).filter_map(|(latch, &value)| Some((latch.now, Wire::constant(value?))));
        assumed.for_each(|(leaf, value)| step.replace(leaf, value));
        conditions(&mut step, &mut gates, &machine.step);
        for (latch, value) in machine.latches.iter().zip(&mut stuck) {
            *value = value.filter(|&value| step.copy(&mut gates, latch.next) == Wire::constant(value));
        }
        if stuck == before || stuck.iter().all(Option::is_none) {
            return stuck;
        }
    }
    vec![None; stuck.len()]
}

impl Safety {
    /// The bad states are those where `target` is true, and with `seeks_loop` those that close a fair loop.
    pub fn new(source: &Gates, machine: &Machine, target: Wire, seeks_loop: bool) -> Self {
        let (mut gates, mut start, mut step) = (Gates::default(), Copier::new(source), Copier::new(source));
        let has_begun = gates.leaf();
        let mut registers = vec![Register { now: has_begun, next: Wire::TRUE, initial: false }];
        let may_start = conditions(&mut start, &mut gates, &machine.start);
        let mut state = Vec::new();
        let firsts: Vec<Wire> = machine.latches.iter().map(|latch| start.copy(&mut gates, latch.now)).collect();
        for ((latch, &first), stuck) in machine.latches.iter().zip(&firsts).zip(stuck_values(source, machine, &firsts))
        {
            let now = gates.leaf();
            registers.push(Register { now, next: now, initial: first == Wire::TRUE });
            // A latch whose first value is open reads it from the inputs.
            state.push(match (stuck, first.as_constant()) {
                (Some(_), _) => first,
                (None, Some(_)) => now,
                (None, None) => gates.choice(has_begun, now, first),
            });
            step.replace(latch.now, state[state.len() - 1]);
        }
        let may_step = conditions(&mut step, &mut gates, &machine.step);
        registers[1..]
            .iter_mut()
            .zip(&machine.latches)
            .for_each(|(register, latch)| register.next = step.copy(&mut gates, latch.next));
        let justice = machine.justice.iter().map(|&condition| step.copy(&mut gates, condition)).collect();
        let (is_target, exists) = (step.copy(&mut gates, target), gates.or(has_begun, may_start));
        let constraint = gates.and(exists, may_step);
        let mut safety = Self {
            gates,
            registers,
            inputs: Vec::new(),
            constraint,
            bad: is_target,
            state,
            justice,
            is_target,
            is_looping: Wire::FALSE,
        };
        let closes = if seeks_loop { safety.add_loop() } else { Wire::FALSE };
        let bad = safety.gates.or(is_target, closes);
        safety.bad = safety.gates.and(exists, bad);
        let mut is_input: Vec<bool> = safety.gates.all.iter().map(|&gate| gate == Gate::Leaf).collect();
        safety.registers.iter().for_each(|register| is_input[register.now.gate()] = false);
        safety.inputs = (0..is_input.len()).filter(|&gate| is_input[gate]).map(Wire::of_gate).collect();
        safety
    }

    fn add_loop(&mut self) -> Wire {
        let gates = &mut self.gates;
        let (begins, was_looping) = (gates.leaf(), gates.leaf());
        self.is_looping = gates.or(begins, was_looping);
        let mut register = |now, next| self.registers.push(Register { now, next, initial: false });
        register(was_looping, self.is_looping);
        let mut closes = vec![was_looping];
        for &bit in &self.state {
            let copy = gates.leaf();
            register(copy, gates.choice(was_looping, copy, bit));
            closes.push(!gates.xor(copy, bit));
        }
        for &condition in &self.justice {
            let (was_met, is_met) = (gates.leaf(), gates.and(self.is_looping, condition));
            register(was_met, gates.or(was_met, is_met));
            closes.push(was_met);
        }
        gates.all_of(closes)
    }

    /// The path of `system`, which is the first part of the machine, under these inputs.
    pub fn path(&self, system: &Machine, inputs: &Inputs) -> Path {
        let mut path = Path { latches: system.latches.clone(), frames: Vec::new(), loop_start: None };
        let (mut values, mut demands) = (vec![false; self.gates.all.len()], Vec::new());
        let mut registers: Vec<bool> = self.registers.iter().map(|register| register.initial).collect();
        let mut unmet = Vec::new();
        for given in inputs {
            let leaves = self
                .registers
                .iter()
                .map(|register| register.now)
                .zip(&registers)
                .chain(self.inputs.iter().copied().zip(given));
            leaves.for_each(|(leaf, &value)| values[leaf.gate()] = value);
            self.gates.propagate(&mut values);
            let truth = |wire: &Wire| values[wire.gate()] != wire.is_negated();
            path.frames.push(Frame { values: self.state[..system.latches.len()].iter().map(truth).collect(), demands });
            if truth(&self.is_target) {
                path.loop_start = None;
                break;
            }
            if path.loop_start.is_none() && truth(&self.is_looping) {
                (path.loop_start, unmet) =
                    (Some(path.frames.len() - 1), system.justice.iter().zip(&self.justice).collect());
            }
            demands = unmet.extract_if(.., |(_, here)| truth(here)).map(|(&condition, _)| condition).collect();
            registers = self.registers.iter().map(|register| truth(&register.next)).collect();
        }
        path
    }
}
