//! A deterministic machine as a table, with a shortest way to each state.

use rustc_hash::FxHashMap;

pub type Word = Vec<u32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reaction {
    pub output: u32,
    pub target: u32,
}

/// It starts in state 0, and its states are numbered breadth first. A transition is a state times `inputs`, plus an input.
pub struct Mealy {
    pub states: usize,
    pub inputs: usize,
    table: Vec<Option<Reaction>>,
    /// By state, the last transition of its shortest way.
    arrivals: Vec<usize>,
    pub depths: Vec<u32>,
}

impl Mealy {
    pub fn new(inputs: usize, table: Vec<Option<Reaction>>) -> Self {
        let states = table.len() / inputs;
        let (mut arrivals, mut depths) = (vec![usize::MAX; states], vec![0; states]);
        for (transition, target) in
            table.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.as_ref()?.target as usize)))
        {
            if target != 0 && arrivals[target] == usize::MAX {
                (arrivals[target], depths[target]) = (transition, depths[transition / inputs] + 1);
            }
        }
        Self { states, inputs, table, arrivals, depths }
    }

    #[inline]
    pub fn transition(&self, state: u32, input: u32) -> usize {
        state as usize * self.inputs + input as usize
    }

    /// Its state and its input.
    pub fn parts(&self, transition: usize) -> (u32, u32) {
        ((transition / self.inputs) as u32, (transition % self.inputs) as u32)
    }

    #[inline]
    pub fn react(&self, state: u32, input: u32) -> Option<Reaction> {
        self.table[self.transition(state, input)]
    }

    #[inline]
    pub fn target(&self, transition: usize) -> u32 {
        self.table[transition].expect("the transition exists").target
    }

    /// The inputs that the state takes, each with where it leads.
    pub fn moves(&self, state: u32) -> impl Iterator<Item = (u32, u32)> + Clone {
        (0..self.inputs as u32).filter_map(move |input| Some((input, self.react(state, input)?.target)))
    }

    /// Whether the transition exists, and is on no state's shortest way.
    pub fn needs_proof(&self, transition: usize) -> bool {
        self.table[transition].is_some_and(|reaction| self.arrivals[reaction.target as usize] != transition)
    }

    pub fn way_to(&self, state: u32) -> Word {
        let back = std::iter::successors(Some((state, 0)), |&(state, _)| {
            (state != 0).then(|| self.parts(self.arrivals[state as usize]))
        });
        let mut word: Word = back.skip(1).map(|(_, input)| input).collect();
        word.reverse();
        word
    }

    /// The transitions that the word takes from the state.
    pub fn along<'a>(&'a self, mut state: u32, word: &'a [u32]) -> impl Iterator<Item = usize> + 'a {
        word.iter().map(move |&input| {
            let transition = self.transition(state, input);
            state = self.target(transition);
            transition
        })
    }

    /// The words of this length that the state takes, each with where it leads.
    pub fn words(&self, state: u32, length: usize) -> Vec<(Word, u32)> {
        let longer = |(word, state): (Word, u32)| {
            self.moves(state).map(move |(input, target)| ([&word[..], &[input]].concat(), target))
        };
        (0..length).fold(vec![(Word::new(), state)], |words, _| words.into_iter().flat_map(longer).collect())
    }

    /// A shortest word that both take, to whose last input they answer differently.
    pub fn separator(&self, a: u32, b: u32) -> Option<Word> {
        let (mut queue, mut arrivals) =
            (std::collections::VecDeque::from([(a, b)]), FxHashMap::from_iter([((a, b), None)]));
        while let Some(pair) = queue.pop_front() {
            for input in 0..self.inputs as u32 {
                let Some((a, b)) = self.react(pair.0, input).zip(self.react(pair.1, input)) else { continue };
                if a.output != b.output {
                    let mut word: Word = std::iter::successors(Some((pair, input)), |(before, _)| arrivals[before])
                        .map(|(_, input)| input)
                        .collect();
                    word.reverse();
                    return Some(word);
                }
                if a.target != b.target {
                    arrivals.entry((a.target, b.target)).or_insert_with_key(|&next| {
                        queue.push_back(next);
                        Some((pair, input))
                    });
                }
            }
        }
        None
    }
}

/// Inputs, and resets between the words.
pub fn size(words: &[Word]) -> usize {
    words.iter().map(|word| word.len() + 1).sum::<usize>().saturating_sub(1)
}

/// Without those that another begins with.
pub fn longest(mut words: Vec<Word>) -> Vec<Word> {
    words.sort_unstable_by(|a, b| b.cmp(a));
    words.dedup_by(|shorter, longer| longer.starts_with(shorter));
    words.reverse();
    words
}
