//! Enumerates the nondeterministic choices of one move.

use std::cell::Cell;
use std::hash::{Hash, Hasher};

use kripke_home::time::Millis;
use kripke_home::{EntityId, Environment, Value};
use kripke_source::Span;
use rustc_hash::FxHashMap;

use crate::inputs::Inputs;

/// Until a move has been executed so often, repeating work is cheaper than comparing configurations.
const MIN_EXECUTIONS_TO_COMPARE: usize = 6;

/// Collects what is hashed, as a key that has no collisions.
#[derive(Default)]
struct KeyWriter(Vec<u8>);

impl Hasher for KeyWriter {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are the key")
    }
}

/// The configurations that the executions of one move have passed through.
#[derive(Default)]
pub struct Configurations {
    /// Each with the execution that reached it first.
    visited: FxHashMap<Vec<u8>, usize>,
    pub execution_index: usize,
}

/// Gives one combination of answers to one execution of a move.
pub struct ChoiceEnumerator<'a> {
    pub inputs: &'a Inputs,
    /// Each choice so far, and the number of its alternatives.
    pub choices: &'a mut Vec<(usize, usize)>,
    pub used_count: usize,
    /// How many choices this execution is given. Before the last of them, it repeats an earlier execution.
    pub given_count: usize,
    pub configurations: &'a mut Configurations,
    pub write_monitor_state: &'a dyn Fn(&mut dyn Hasher),
    pub is_abandoned: bool,
    /// Whether the monitor has seen a fault, so that no later choice matters.
    pub has_fault: &'a Cell<bool>,
    pub reads: Vec<(EntityId, Value)>,
    pub guesses: Vec<(Span, bool)>,
    pub max_repeated_guesses: usize,
    pub has_forced_a_guess: bool,
    pub cost: u32,
}

impl Environment for ChoiceEnumerator<'_> {
    fn read(&mut self, entity: EntityId) -> Value {
        let Some(values) = self.inputs.values.get(&entity).filter(|values| !values.is_empty()) else {
            return Value::Missing;
        };
        let (value, cost) = values[self.choose(values.len())].clone();
        self.cost += cost;
        self.reads.push((entity, value.clone()));
        value
    }

    fn guess(&mut self, span: Span) -> bool {
        let earlier = self.guesses.iter().filter(|(location, _)| *location == span);
        let outcome = match earlier.skip(self.max_repeated_guesses - 1).last() {
            // The opposite outcome ends a loop on the test.
            Some(&(_, last)) => {
                self.has_forced_a_guess = true;
                !last
            }
            None => self.choose(2) == 0,
        };
        self.guesses.push((span, outcome));
        outcome
    }

    fn choose(&mut self, count: usize) -> usize {
        if self.used_count == self.choices.len() {
            self.choices.push((0, if self.has_fault.get() || self.is_abandoned { 1 } else { count }));
        }
        self.used_count += 1;
        self.choices[self.used_count - 1].0
    }

    fn is_duplicate(&mut self, shared_choice_count: usize, write_key: &dyn Fn(&mut dyn Hasher)) -> bool {
        let execution_index = self.configurations.execution_index;
        if execution_index >= MIN_EXECUTIONS_TO_COMPARE && self.used_count >= self.given_count && !self.has_fault.get()
        {
            let mut key = KeyWriter::default();
            self.choices[..shared_choice_count].hash(&mut key);
            (self.write_monitor_state)(&mut key);
            write_key(&mut key);
            self.is_abandoned |=
                *self.configurations.visited.entry(key.0).or_insert(execution_index) != execution_index;
        }
        self.is_abandoned
    }

    fn get_choice_count(&self) -> usize {
        self.used_count
    }

    fn get_remaining_time(&self, _: usize) -> Option<Millis> {
        None
    }

    fn get_time_of_day(&self) -> Option<Millis> {
        None
    }
}
