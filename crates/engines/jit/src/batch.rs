//! Successors, side by side in one buffer.

use crate::Layout;
use crate::protocol::HEADER_WORDS;

pub struct Batch {
    pub(crate) words: Vec<u64>,
    pub(crate) stride: usize,
    /// In words.
    pub(crate) end: usize,
}

impl Batch {
    pub fn new(layout: &Layout) -> Self {
        Self { words: Vec::new(), stride: HEADER_WORDS + layout.words(), end: 0 }
    }

    pub fn clear(&mut self) {
        self.end = 0;
    }

    /// A mark for [`Batch::since`]. It grows with the number of words held.
    pub fn position(&self) -> usize {
        self.end
    }

    /// The successors added after `position`: a bit for each process that moved (modulo 64), and the state.
    #[inline]
    pub fn since(&self, mut position: usize) -> impl Iterator<Item = (u64, &[u64])> {
        std::iter::from_fn(move || {
            let entry = (position < self.end).then(|| &self.words[position..position + self.stride])?;
            position += self.stride;
            Some((entry[1], &entry[HEADER_WORDS..]))
        })
    }

    /// Adds a finished successor, and gives its state to be filled in.
    pub fn push(&mut self, movers: u64) -> &mut [u64] {
        self.reserve(1);
        let entry = &mut self.words[self.end..][..self.stride];
        self.end += self.stride;
        entry[..HEADER_WORDS].copy_from_slice(&[0, movers]);
        &mut entry[HEADER_WORDS..]
    }

    #[inline]
    pub(crate) fn reserve(&mut self, entries: usize) {
        let needed = self.end + entries * self.stride;
        if needed > self.words.len() {
            self.words.resize(needed + needed / 4, 0);
        }
    }

    /// Puts the last entry in the place of the one at `position`.
    pub(crate) fn remove(&mut self, position: usize) {
        self.end -= self.stride;
        self.words.copy_within(self.end..self.end + self.stride, position);
    }
}
