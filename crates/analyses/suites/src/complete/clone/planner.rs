//! Chooses the inputs that refute a question's rivals, by a beam search.

use rustc_hash::FxHashMap;

use super::Style;
use super::knowledge::{Fate, Knowledge, Question, Rival};
use crate::complete::mealy::{Mealy, Word};

const FAR: u16 = 1000;

#[derive(Clone)]
pub struct Plan {
    pub word: Word,
    /// How many of the rivals it leaves standing.
    pub escaped: usize,
    pub cost: f32,
}

pub struct Distances {
    states: usize,
    /// By pair: the length of a shortest word that tells them apart, and of one that leads from the first to the second.
    apart: Vec<u16>,
    onward: Vec<u16>,
}

impl Distances {
    pub fn of(machine: &Mealy) -> Self {
        let states = machine.states;
        let mut distances = Self { states, apart: vec![FAR; states * states], onward: vec![FAR; states * states] };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (a, b) in (0..states as u32).rev().flat_map(|a| (0..states as u32).rev().map(move |b| (a, b))) {
                let reactions =
                    (0..machine.inputs as u32).filter_map(|input| machine.react(a, input).zip(machine.react(b, input)));
                let apart = reactions
                    .map(|(a, b)| if a.output == b.output { distances.apart(a.target, b.target) + 1 } else { 1 })
                    .fold(FAR, u16::min);
                let by_reset = machine.depths[b as usize].min(FAR.into()) as u16 + 1;
                let onward = machine
                    .moves(a)
                    .map(|(_, next)| distances.onward(next, b) + 1)
                    .fold(if a == b { 0 } else { by_reset }, u16::min);
                let at = a as usize * states + b as usize;
                has_changed |= (
                    std::mem::replace(&mut distances.apart[at], apart),
                    std::mem::replace(&mut distances.onward[at], onward),
                ) != (apart, onward);
            }
        }
        distances
    }

    #[inline]
    fn apart(&self, a: u32, b: u32) -> u16 {
        self.apart[a as usize * self.states + b as usize]
    }

    /// A reset counts as a step.
    #[inline]
    pub fn onward(&self, a: u32, b: u32) -> u16 {
        self.onward[a as usize * self.states + b as usize]
    }
}

pub struct Planner<'a> {
    distances: &'a Distances,
    identifiers: &'a [Vec<Word>],
    style: Style,
    /// By state, the steps to one with an open transition.
    pub to_work: Vec<u16>,
    /// By the original, the state, and a hash of the rivals' places.
    known: FxHashMap<(u32, u32, u64), Plan>,
}

#[derive(Clone)]
struct Attempt {
    word: Word,
    state: u32,
    rivals: Vec<Rival>,
    escaped: usize,
    /// The last transition, and how many open questions the word has begun on its way.
    last: Option<usize>,
    begun: u8,
}

impl<'a> Planner<'a> {
    pub fn new(distances: &'a Distances, identifiers: &'a [Vec<Word>], style: Style) -> Self {
        Self { distances, identifiers, style, to_work: vec![0; distances.states], known: FxHashMap::default() }
    }

    fn step(knowledge: &Knowledge<'_>, entry: usize, from: &Attempt, input: u32) -> Option<Attempt> {
        let mut next = Attempt {
            word: [&from.word[..], &[input]].concat(),
            state: knowledge.machine.react(from.state, input)?.target,
            rivals: Vec::new(),
            escaped: from.escaped,
            last: Some(knowledge.machine.transition(from.state, input)),
            begun: from.begun.saturating_add(
                from.last
                    .is_some_and(|entry| knowledge.open[entry] > 0 && !knowledge.is_settled(Question { entry, input }))
                    .into(),
            ),
        };
        for &rival in &from.rivals {
            match knowledge.fate(entry, rival, from.state, input) {
                Fate::Refuted => {}
                Fate::Escaped => next.escaped += 1,
                Fate::Goes(rival) => next.rivals.push(rival),
            }
        }
        Some(next)
    }

    /// A guess at the steps that the question will have cost in the end.
    fn cost(&self, knowledge: &Knowledge<'_>, entry: usize, attempt: &Attempt, escaped: usize) -> f32 {
        let source = knowledge.machine.parts(entry).0;
        let back = f32::from(self.distances.onward(attempt.state, source))
            .min(f32::from(self.to_work[attempt.state as usize]) + self.style.loyalty);
        let again = 3.0 + self.style.repetition * (1.0 + knowledge.machine.depths[source as usize] as f32);
        let repetition = if escaped == 0 { 0.0 } else { again * (1.0 + 0.3 * (escaped as f32).log2()) };
        attempt.word.len() as f32 + repetition + self.style.homing * back
            - self.style.overlap * f32::from(attempt.begun)
    }

    fn ended(&self, knowledge: &Knowledge<'_>, entry: usize, attempt: &Attempt) -> Plan {
        let escaped = attempt.escaped + attempt.rivals.len();
        Plan { word: attempt.word.clone(), escaped, cost: self.cost(knowledge, entry, attempt, escaped) }
    }

    fn tried(&self, knowledge: &Knowledge<'_>, entry: usize, start: &Attempt, word: &[u32]) -> Plan {
        let onward = |attempt: Attempt, &input: &u32| match attempt.rivals.is_empty() {
            true => attempt,
            false => Self::step(knowledge, entry, &attempt, input).expect("the state takes the word"),
        };
        self.ended(knowledge, entry, &word.iter().fold(start.clone(), onward))
    }

    /// For rivals of a test that should be in `state`. If they have just set out, it refutes at least one
    /// unless that would cost more than the `limit`. The test came there by the transition `last`.
    pub fn plan(
        &mut self,
        knowledge: &Knowledge<'_>,
        question: Question,
        state: u32,
        rivals: Vec<Rival>,
        last: usize,
        limit: f32,
    ) -> Plan {
        let (entry, count) = (question.entry, rivals.len());
        let places = rivals.iter().fold(0u64, |hash, rival| {
            (hash.rotate_left(23) ^ u64::from(rival.place)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let (key, start) = (
            (knowledge.machine.target(entry), state, places),
            Attempt { word: Word::new(), state, rivals, escaped: 0, last: Some(last), begun: 0 },
        );
        let known =
            self.known.get(&key).map(|known| (self.tried(knowledge, entry, &start, &known.word), known.escaped));
        match known {
            Some((plan, promised)) if self.style.reuses_plans && plan.escaped <= promised && plan.escaped < count => {
                return plan;
            }
            _ => {}
        }
        let usual = self.identifiers[state as usize]
            .iter()
            .map(|word| self.tried(knowledge, entry, &start, word))
            .chain(known.map(|(plan, _)| plan));
        let nothing = Plan { word: Word::new(), escaped: count, cost: if count == 0 { 0.0 } else { limit } };
        let mut best = usual
            .filter(|plan| plan.escaped < count)
            .fold(nothing, |best, plan| if plan.cost < best.cost { plan } else { best });
        let mut beam = vec![start];
        while !beam.is_empty() {
            let mut next = Vec::new();
            for (from, input) in
                beam.iter().flat_map(|from| (0..knowledge.machine.inputs as u32).map(move |input| (from, input)))
            {
                let Some(attempt) = Self::step(knowledge, entry, from, input) else { continue };
                let plan = self.ended(knowledge, entry, &attempt);
                best = if plan.escaped < count && plan.cost < best.cost { plan } else { best };
                let gaps =
                    attempt.rivals.iter().map(|rival| f32::from(self.distances.apart(attempt.state, rival.place)));
                let (widest, sum) = gaps.fold((0f32, 0.0), |(widest, sum), gap| (widest.max(gap), sum + gap));
                let promise = self.cost(knowledge, entry, &attempt, attempt.escaped) + widest;
                let has_moved = attempt.state != from.state || attempt.rivals != from.rivals;
                if !attempt.rivals.is_empty() && has_moved && promise - self.style.homing * widest < best.cost {
                    next.push((promise + sum.ln_1p(), attempt));
                }
            }
            next.sort_by(|a, b| a.0.total_cmp(&b.0));
            next.dedup_by(|a, b| a.1.state == b.1.state && a.1.rivals == b.1.rivals);
            beam = next.into_iter().take(self.style.beam).map(|(_, attempt)| attempt).collect();
        }
        if best.escaped < count {
            self.known.insert(key, best.clone());
        }
        best
    }
}
