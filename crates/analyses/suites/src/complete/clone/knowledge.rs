//! What the tests so far prove about the extra state.

use fixedbitset::FixedBitSet;

use crate::complete::mealy::{Mealy, Word};

/// In the place of a node of the identifiers' tree: nothing more is known, or all is known.
const LOST: u32 = u32::MAX;
const SURE: u32 = u32::MAX - 1;

/// The transition that is supposed to enter the clone, and the input that follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub entry: usize,
    pub input: u32,
}

/// A wrong state to which the clone might go, followed through the inputs since.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rival {
    /// The state. The right state's number stands for the clone itself.
    pub name: u32,
    pub place: u32,
    /// How far the inputs follow an identifier of the state, to which its answers have been seen.
    own: u32,
    /// The same for the original, from where the rival may have entered the clone.
    doubt: u32,
}

pub enum Fate {
    Refuted,
    /// The inputs that follow can no longer refute it.
    Escaped,
    Goes(Rival),
}

pub struct Knowledge<'a> {
    pub machine: &'a Mealy,
    /// By transition. Those of lower rank into a state are proved first, and those of rank 0 need no proof.
    pub ranks: Vec<u32>,
    /// The identifiers as trees, each node with its inputs and children. A state's root has its number.
    trees: Vec<Vec<(u32, u32)>>,
    /// By question: whether the clone's output has been seen, and how many rivals are left.
    is_seen: FixedBitSet,
    left: Vec<u32>,
    /// By question and rival.
    refuted: FixedBitSet,
    /// By transition, its questions that have rivals or whose output has not been seen.
    pub open: Vec<u32>,
}

impl<'a> Knowledge<'a> {
    pub fn new(machine: &'a Mealy, identifiers: &[Vec<Word>], ranks: Vec<u32>) -> Self {
        let mut trees: Vec<Vec<(u32, u32)>> = vec![Vec::new(); machine.states];
        for (state, word) in
            identifiers.iter().enumerate().flat_map(|(state, words)| words.iter().map(move |word| (state, word)))
        {
            word.iter().fold(state, |node, &input| {
                let known = trees[node].iter().find(|&&(own, _)| own == input).map(|&(_, child)| child as usize);
                known.unwrap_or_else(|| {
                    let child = trees.len();
                    trees[node].push((input, child as u32));
                    trees.push(Vec::new());
                    child
                })
            });
        }
        let questions = ranks.len() * machine.inputs;
        let (mut left, mut open) = (vec![0; questions], vec![0; ranks.len()]);
        for entry in (0..ranks.len()).filter(|&entry| ranks[entry] > 0) {
            let original = machine.target(entry);
            for (input, target) in machine.moves(original) {
                left[entry * machine.inputs + input as usize] = machine.states as u32 - u32::from(target == original);
                open[entry] += 1;
            }
        }
        let (is_seen, refuted) =
            (FixedBitSet::with_capacity(questions), FixedBitSet::with_capacity(questions * machine.states));
        Self { machine, ranks, trees, is_seen, left, refuted, open }
    }

    #[inline]
    fn number(&self, question: Question) -> usize {
        question.entry * self.machine.inputs + question.input as usize
    }

    #[inline]
    pub fn is_settled(&self, question: Question) -> bool {
        self.left[self.number(question)] == 0 && self.is_seen[self.number(question)]
    }

    pub fn left(&self, question: Question) -> usize {
        self.left[self.number(question)] as usize
    }

    /// Where the clone should go.
    pub fn answer(&self, question: Question) -> u32 {
        self.machine.target(self.machine.transition(self.machine.target(question.entry), question.input))
    }

    pub fn see(&mut self, question: Question) {
        let was_seen = self.is_seen.put(self.number(question));
        self.open[question.entry] -= u32::from(!was_seen && self.is_settled(question));
    }

    /// For a question whose output has been seen.
    pub fn refute(&mut self, question: Question, rival: u32) {
        let number = self.number(question);
        if !self.refuted.put(number * self.machine.states + rival as usize) {
            self.left[number] -= 1;
            self.open[question.entry] -= u32::from(self.left[number] == 0);
        }
    }

    pub fn rivals(&self, question: Question) -> Vec<Rival> {
        let (original, answer, first) =
            (self.machine.target(question.entry), self.answer(question), self.number(question) * self.machine.states);
        let standing = (0..self.machine.states as u32).filter(|&name| !self.refuted[first + name as usize]);
        let rival = |name: u32| match name == answer {
            true => (answer != original).then_some(Rival { name, place: original, own: original, doubt: original }),
            false => Some(Rival { name, place: name, own: name, doubt: SURE }),
        };
        standing.filter_map(rival).collect()
    }

    #[inline]
    fn child(&self, node: u32, input: u32) -> u32 {
        self.trees
            .get(node as usize)
            .and_then(|children| children.iter().find(|&&(own, _)| own == input))
            .map_or(LOST, |&(_, child)| child)
    }

    /// What becomes of a rival when a test that should be in `state` goes on with the input.
    #[inline]
    pub fn fate(&self, entry: usize, rival: Rival, state: u32, input: u32) -> Fate {
        let (machine, original) = (self.machine, self.machine.target(entry));
        let (Some(right), Some(wrong)) = (machine.react(state, input), machine.react(rival.place, input)) else {
            return Fate::Escaped;
        };
        let (own, question, may_be_clone) =
            (self.child(rival.own, input), Question { entry, input }, rival.doubt == original);
        let doubt = match rival.doubt {
            SURE if wrong.target == original
                && self.ranks[machine.transition(rival.place, input)] >= self.ranks[entry] =>
            {
                original
            }
            SURE => SURE,
            _ if may_be_clone && self.is_settled(question) => {
                if wrong.target == original {
                    original
                } else {
                    SURE
                }
            }
            node => self.child(node, input),
        };
        let is_followed = own != LOST || doubt != LOST;
        match right.output == wrong.output {
            false if is_followed || may_be_clone && self.is_seen[self.number(question)] => Fate::Refuted,
            true if is_followed && right.target != wrong.target => {
                Fate::Goes(Rival { place: wrong.target, own, doubt, ..rival })
            }
            _ => Fate::Escaped,
        }
    }
}
