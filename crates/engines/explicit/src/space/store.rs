//! The set of states, each under a number. They are stored whole until that gets dear, and compressed from then on.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use kripke_jit::Layout;
use kripke_model::threads::in_parallel;

use super::dictionary::{Dictionary, Request};
use super::region::{Region, prefetch};
use super::slots::{Slots, usual_load};
use crate::Stop;

/// States are numbered from 1.
pub type StateId = u32;

const FIRST_SLOTS: usize = 1 << 12;
/// Up to here the table grows fourfold, since memory is of no concern yet.
const SMALL_TABLE: usize = 1 << 19;
const BLOCK_BYTES: usize = 64 << 10;
const MAX_BLOCK: usize = 1024;
const COMPRESSED_AT_ONCE: usize = 128;

/// Compression can halve the speed, so it waits until whole states take one part in so many of the memory.
const WHOLE_SHARE: usize = 4;

pub struct Store {
    slots: Slots,
    states: Region<AtomicU64>,
    /// Once there is one, each state is stored as its code. Hashes stay those of the whole states.
    dictionary: Option<Dictionary>,
    /// Compression is tried when this many numbers are claimed.
    compress_at: usize,
    /// For each state, the one from which it was first reached; 0 for an initial state.
    parents: Region<AtomicU32>,
    /// For each state, where its edges are recorded; 0 if they are not.
    links: Option<Region<AtomicU64>>,
    /// Of a state as it is stored.
    words: usize,
    /// Numbers are handed to threads in blocks of this many, so that they do not contend for a counter.
    block: u32,
    claimed: AtomicU32,
    capacity: u32,
}

impl Store {
    pub fn new(layout: &Layout, keeps_links: bool, memory: usize) -> Result<Self, Stop> {
        let words = layout.words();
        let whole_bytes = memory / WHOLE_SHARE;
        Ok(Self {
            slots: Slots::new(FIRST_SLOTS)?,
            states: Region::new(0)?,
            dictionary: None,
            compress_at: if words > 1 && words == layout.key_words() { whole_bytes / (8 * words) } else { usize::MAX },
            parents: Region::new(0)?,
            links: keeps_links.then(|| Region::new(0)).transpose()?,
            words,
            block: (BLOCK_BYTES / (8 * words)).clamp(1, MAX_BLOCK) as u32,
            claimed: AtomicU32::new(1),
            capacity: 0,
        })
    }

    /// Every state's number is below this. Some numbers have no state.
    pub fn claimed(&self) -> u32 {
        self.claimed.load(Relaxed)
    }

    fn bytes_per_state(&self) -> usize {
        8 * self.words + if self.parents.is_empty() { 0 } else { 4 } + if self.links.is_some() { 8 } else { 0 }
    }

    pub fn bytes(&self) -> usize {
        8 * self.slots.size()
            + self.claimed() as usize * self.bytes_per_state()
            + self.dictionary.as_ref().map_or(0, Dictionary::bytes)
    }

    /// `None` if the store must grow first.
    pub fn claim_block(&self) -> Option<Range<StateId>> {
        let is_free = |first: u32, end: u32| end <= self.capacity && (first as usize) < self.compress_at.max(2);
        let next = |first: u32| first.checked_add(self.block).filter(|&end| is_free(first, end));
        self.claimed.try_update(Relaxed, Relaxed, next).ok().map(|first| first..first + self.block)
    }

    /// Makes room for another block. When memory is short, the table gets what the states will leave, and fills further.
    pub fn grow(&mut self, mut spare_bytes: usize, threads: usize) -> Result<(), Stop> {
        let claimed = self.claimed() as usize;
        if claimed >= self.compress_at.max(2) {
            let before = self.bytes();
            self.compress_at = if self.compress(spare_bytes, threads).is_ok() { usize::MAX } else { 4 * claimed };
            spare_bytes = spare_bytes.saturating_add(before).saturating_sub(self.bytes());
        }
        let needed = claimed + self.block as usize;
        if needed <= self.capacity as usize {
            return Ok(());
        }
        let (slots, per_state) = (self.slots.size(), self.bytes_per_state());
        let total = spare_bytes.saturating_add(8 * slots + claimed * per_state);
        let filling = total / (8 * 8 + 7 * per_state) * 8;
        let larger = filling.min(slots * if slots < SMALL_TABLE { 4 } else { 2 }).min(u32::MAX as usize & !7);
        if needed > usual_load(slots) && larger > slots + slots / 8 && self.slots.bytes_to_grow(larger) <= spare_bytes {
            self.slots.grow(larger, threads)?;
        }
        let slots = self.slots.size();
        let most = if needed <= usual_load(slots) { usual_load(slots) } else { slots / 16 * 15 };
        if needed > most {
            return Err(if most > 7 << 29 { Stop::TooManyStates } else { Stop::OutOfMemory });
        }
        let capacity = most.min(4 * needed);
        self.states.grow(capacity * self.words)?;
        self.parents.grow(capacity)?;
        self.links.as_mut().map_or(Ok(()), |links| links.grow(capacity))?;
        self.capacity = capacity as u32;
        Ok(())
    }

    /// Replaces every state by its code, unless the dictionary would take most of what that saves.
    fn compress(&mut self, spare_bytes: usize, threads: usize) -> Result<(), Stop> {
        let (claimed, words) = (self.claimed() as usize, self.words);
        let room = spare_bytes.saturating_sub(8 * claimed).min(6 * (words - 1) * claimed);
        let (mut dictionary, codes) = (Dictionary::new(words)?, Region::<AtomicU64>::new(self.capacity as usize)?);
        let mut shares: Vec<_> = (0..threads).map(|n| claimed * n / threads..claimed * (n + 1) / threads).collect();
        while !shares.is_empty() {
            dictionary.grow(&mut room.checked_sub(dictionary.bytes()).ok_or(Stop::OutOfMemory)?, threads)?;
            shares = in_parallel(threads, shares, |mut share| {
                let mut states = Vec::new();
                while !share.is_empty() {
                    states.resize(share.len().min(COMPRESSED_AT_ONCE) * words, 0);
                    self.states.read(share.start * words, &mut states);
                    let request = |words| Request { words, similar: &[], code: 0 };
                    let mut requests: Vec<_> = states.chunks(words).map(request).collect();
                    let Some(()) = dictionary.encode(&mut requests) else { break };
                    requests.iter().zip(&mut share).for_each(|(request, id)| codes[id].store(request.code, Relaxed));
                }
                share
            });
            shares.retain(|share| !share.is_empty());
        }
        (self.states, self.dictionary, self.words) = (codes, Some(dictionary), 1);
        Ok(())
    }

    pub fn dictionary(&self) -> Option<&Dictionary> {
        self.dictionary.as_ref()
    }

    pub fn grow_dictionary(&mut self, mut spare_bytes: usize, threads: usize) -> Result<(), Stop> {
        self.dictionary.as_mut().map_or(Ok(()), |dictionary| dictionary.grow(&mut spare_bytes, threads))
    }

    /// Frees what only a search needs. From now on states can be loaded, but not added or traced back.
    pub fn seal(&mut self) -> Result<(), Stop> {
        (self.slots, self.parents) = (Slots::new(0)?, Region::new(0)?);
        Ok(())
    }

    pub fn forget_states(&mut self) -> Result<(), Stop> {
        (self.states, self.dictionary, self.words) = (Region::new(0)?, None, 0);
        Ok(())
    }

    #[inline]
    pub fn load(&self, id: StateId, state: &mut [u64]) {
        match &self.dictionary {
            None => self.states.read(id as usize * state.len(), state),
            Some(dictionary) => dictionary.decode(self.code(id), state),
        }
    }

    /// Of a state that is compressed.
    pub fn code(&self, id: StateId) -> u64 {
        self.states[id as usize].load(Relaxed)
    }

    pub fn parent(&self, id: StateId) -> StateId {
        self.parents[id as usize].load(Relaxed)
    }

    #[inline]
    pub fn link(&self, id: StateId) -> Option<&AtomicU64> {
        Some(&self.links.as_ref()?[id as usize])
    }

    pub fn drop_links(&mut self) {
        self.links = None;
    }

    #[inline]
    pub fn prefetch_slot(&self, hash: u32) {
        self.slots.prefetch(hash);
    }

    /// Starts to fetch the stored state that `hash` most likely leads to. Its slot should be in the cache by now.
    #[inline]
    pub fn prefetch_candidate(&self, hash: u32) {
        prefetch(&self.states[self.slots.guess(hash) as usize * self.words]);
    }

    /// The number of a state, or of its code: `fresh` if it is new. `fresh` must be the caller's to give.
    #[inline(always)]
    pub fn insert(&self, hash: u32, state: &[u64], key_words: usize, parent: StateId, fresh: StateId) -> StateId {
        let store = || {
            self.states.write(fresh as usize * state.len(), state);
            self.parents[fresh as usize].store(parent, Relaxed);
            Some(fresh)
        };
        let is_same = |id: StateId| self.states.holds(id as usize * state.len(), &state[..key_words]);
        self.slots.find_or_add(hash, is_same, store).unwrap_or(fresh)
    }
}
