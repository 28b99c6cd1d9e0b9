//! What runs beside the system to recognise the runs that violate a property.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use kripke_jit::{Generator, Machine};
use kripke_logic::{Automaton, Formula, Prefix};
use kripke_model::{Question, State};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::watcher::Watcher;
use crate::{Stop, observations};

/// The answers are kept for this many different letters at most.
const MAX_REMEMBERED: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Reaction {
    /// Go to this state, through these acceptance sets.
    Follow(u32, u64),
    /// The run so far is a violation, however it goes on.
    Refute,
}

impl Reaction {
    /// The next state and the acceptance sets, unless it refutes.
    pub fn followed(&self) -> Option<(u32, u64)> {
        if let &Self::Follow(next, marks) = self { Some((next, marks)) } else { None }
    }
}

enum Kind<'a> {
    /// Accepts nothing, and so lets a search go everywhere.
    Idle,
    Formula {
        automaton: Automaton,
        observation: usize,
        is_any_prefix_a_run: bool,
    },
    /// With the bits of a state that the claim reads.
    Watcher(Watcher<'a>, Vec<u64>),
}

/// States that the monitor cannot tell apart have the same letter.
pub type Letter = u32;

#[derive(Default)]
pub struct Alphabet {
    /// What the monitor sees of each letter's states.
    sights: Vec<Box<[u64]>>,
    letters: HashTable<Letter>,
}

impl Alphabet {
    #[inline]
    fn letter(&mut self, seen: &[u64]) -> Letter {
        let (sights, hash) = (&mut self.sights, |words: &[u64]| FxBuildHasher.hash_one(words));
        if let Some(&known) = self.letters.find(hash(seen), |&letter| sights[letter as usize].iter().eq(seen)) {
            return known;
        }
        sights.push(seen.into());
        let fresh = sights.len() as Letter - 1;
        *self.letters.insert_unique(hash(seen), fresh, |&letter| hash(&sights[letter as usize])).get()
    }
}

pub struct Monitor<'a> {
    machine: &'a Machine,
    generator: Generator<'a>,
    kind: Kind<'a>,
    seen: Vec<u64>,
    alphabet: Alphabet,
    /// By the monitor's state and the letter.
    known: FxHashMap<(u32, Letter), Range<u32>>,
    reactions: Vec<Reaction>,
}

impl<'a> Monitor<'a> {
    pub const INITIAL: u32 = Automaton::INITIAL;

    pub fn new(machine: &'a Machine, property: Option<usize>, initial: &State) -> Self {
        let model = machine.model();
        let kind = match property.map(|index| (index, &model.properties[index].question)) {
            Some((index, Question::Linear(formula, dead_ends))) => Kind::Formula {
                automaton: Automaton::new(&Formula::prefix(Prefix::Not, formula.numbered().1)),
                observation: observations::atoms_of(index),
                is_any_prefix_a_run: *dead_ends == kripke_model::DeadEnds::Repeat,
            },
            Some((_, &Question::Never(process))) => {
                let read = model.variables_in(model[process].edges().flat_map(|edge| edge.expressions()));
                Kind::Watcher(Watcher::new(model, process, initial), machine.layout().mask_of(model, read))
            }
            _ => Kind::Idle,
        };
        let (seen, alphabet, known, reactions) = Default::default();
        Self { machine, generator: machine.generator(), kind, seen, alphabet, known, reactions }
    }

    /// Frees the letters if there are very many. No earlier letter may be used after this.
    pub fn tidy(&mut self) {
        if self.letter_count().max(self.known.len()) >= MAX_REMEMBERED {
            (self.alphabet, self.known, self.reactions) = Default::default();
        }
    }

    #[inline]
    pub fn letter(&mut self, state: &[u64]) -> Result<Letter, Stop> {
        let seen: &[u64] = match &self.kind {
            Kind::Idle => &[],
            Kind::Formula { observation, .. } => match self.generator.observe(*observation, state) {
                (truths, failed) if failed.iter().all(|&word| word == 0) => truths,
                _ => return Err(Stop::UnevaluableFormula),
            },
            Kind::Watcher(_, mask) => {
                self.seen.clear();
                self.seen.extend(state.iter().zip(mask).map(|(word, mask)| word & mask));
                &self.seen
            }
        };
        Ok(self.alphabet.letter(seen))
    }

    /// This monitor's letter for each of another's, which watches the same property.
    pub fn translate(&mut self, other: &Alphabet) -> Vec<Letter> {
        other.sights.iter().map(|seen| self.alphabet.letter(seen)).collect()
    }

    pub fn letter_count(&self) -> usize {
        self.alphabet.sights.len()
    }

    pub fn into_alphabet(self) -> Alphabet {
        self.alphabet
    }

    /// What the monitor, in its state `own`, makes of a state of the system.
    #[inline]
    pub fn react(&mut self, own: u32, letter: Letter) -> Result<&[Reaction], Stop> {
        let range = match self.known.get(&(own, letter)) {
            Some(range) => range.clone(),
            None => self.work_out(own, letter)?,
        };
        Ok(&self.reactions[range.start as usize..range.end as usize])
    }

    #[cold]
    fn work_out(&mut self, own: u32, letter: Letter) -> Result<Range<u32>, Stop> {
        let (start, seen) = (self.reactions.len() as u32, &self.alphabet.sights[letter as usize]);
        match &mut self.kind {
            Kind::Idle => self.reactions.push(Reaction::Follow(0, 0)),
            Kind::Formula { automaton, is_any_prefix_a_run, .. } => {
                for transition in automaton.step(own, seen).map_err(|_| Stop::LargeFormula)? {
                    let is_final = *is_any_prefix_a_run && automaton.accepts_everything(transition.target);
                    self.reactions.push(if is_final {
                        Reaction::Refute
                    } else {
                        Reaction::Follow(transition.target, transition.marks)
                    });
                }
            }
            Kind::Watcher(watcher, _) => {
                self.reactions.extend(watcher.react(own, self.machine.layout().unpack(self.machine.model(), seen))?)
            }
        }
        let range = start..self.reactions.len() as u32;
        self.known.insert((own, letter), range.clone());
        Ok(range)
    }
}
