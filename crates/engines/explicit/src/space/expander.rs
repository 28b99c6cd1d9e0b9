//! One thread's work: expand states, and look their successors up in batches so that the cache misses overlap.

use std::ops::Range;
use std::sync::RwLockReadGuard;
use std::sync::atomic::Ordering::Relaxed;

use kripke_jit::{Batch, Machine};

use super::dictionary::Request;
use super::stepper::{Stepped, Stepper};
use super::store::Store;
use super::{Findings, Frontier, Lane, Paths, Shared, StateId, Stored, Successor, slots};
use crate::{Budget, Stop};

/// A batch ends at this many successors or words: enough to hide the memory's latency, and still within the cache.
const BATCH_SUCCESSORS: usize = 192;
const BATCH_WORDS: usize = 4096;

/// A state whose successors are in the batch.
#[derive(Clone, Copy)]
struct Source {
    id: StateId,
    /// Where its successors end.
    end: u32,
    stepped: Stepped,
}

pub struct Expander<'a> {
    shared: &'a Shared,
    lane: &'a mut Lane,
    stepper: Stepper<'a>,
    budget: Budget<'a>,
    state: Vec<u64>,
    key_words: usize,
    batch: Batch,
    sources: Vec<Source>,
    hashes: Vec<u32>,
    /// Only once states are compressed.
    codes: Vec<u64>,
    /// For each successor, its source; and once it is looked up, its own number.
    ids: Vec<StateId>,
    /// States to expand again, for every process.
    owed: Vec<StateId>,
    is_frozen: bool,
}

/// Calls `$method::<N>` with the state's width as `N` where that is small, and with 0 otherwise.
macro_rules! by_width {
    ($self:ident, $method:ident($($argument:expr),*)) => {
        match if $self.key_words == $self.state.len() { $self.state.len() } else { 0 } {
            1 => $self.$method::<1>($($argument),*),
            2 => $self.$method::<2>($($argument),*),
            3 => $self.$method::<3>($($argument),*),
            4 => $self.$method::<4>($($argument),*),
            5 => $self.$method::<5>($($argument),*),
            6 => $self.$method::<6>($($argument),*),
            _ => $self.$method::<0>($($argument),*),
        }
    };
}

impl<'a> Expander<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        shared: &'a Shared,
        lane: &'a mut Lane,
        known: &Findings,
        budget: Budget<'a>,
    ) -> Self {
        let (state, batch) = (vec![0; machine.layout().words()], Batch::new(machine.layout()));
        let (sources, hashes, codes, ids, owed) = Default::default();
        let stepper = Stepper::new(machine, shared.recording, known, budget.share(0, shared.threads));
        let (key_words, is_frozen) = (machine.layout().key_words(), false);
        Self { shared, lane, stepper, budget, state, key_words, batch, sources, hashes, codes, ids, owed, is_frozen }
    }

    pub fn into_findings(self) -> Findings {
        self.stepper.findings
    }

    pub(super) fn add_initial(&mut self, states: &[Vec<u64>]) -> Result<Vec<StateId>, Stop> {
        for state in states {
            self.batch.push(0).copy_from_slice(state);
            self.hashes.push(slots::hash(&state[..self.key_words]));
        }
        self.ids.resize(states.len(), 0);
        self.store_batch(self.shared.read()).map(|_| self.ids.clone())
    }

    /// Takes states from the frontier until it is paused or empty, or this thread has stored `quota` more.
    pub(super) fn work(&mut self, quota: u64) -> Result<(), Stop> {
        /// Lets the other threads go however this one ends.
        struct PauseOnExit<'a>(&'a Shared);
        impl Drop for PauseOnExit<'_> {
            fn drop(&mut self) {
                self.0.frontier.pause();
            }
        }
        let (_pause, frontier) = (PauseOnExit(self.shared), &self.shared.frontier);
        let limit = self.lane.states.saturating_add(quota);
        frontier.join();
        while let Some(mut range) = frontier.take(&mut self.lane.own) {
            while !range.is_empty() {
                let untouched = range.clone();
                let outcome = self.expand(&mut range).inspect_err(|_| range = untouched);
                if outcome.is_err()
                    || self.stepper.findings.has_news
                    || self.lane.states >= limit
                    || frontier.is_paused()
                {
                    frontier.put_back(range);
                    return outcome;
                }
            }
        }
        Ok(())
    }

    /// Expands a batch's worth of states from the front of `range`.
    fn expand(&mut self, range: &mut Range<StateId>) -> Result<(), Stop> {
        self.budget.check()?;
        self.process(range, true)?;
        while !self.owed.is_empty() {
            let mut owed = std::mem::take(&mut self.owed).into_iter();
            self.process(&mut owed, false)?;
            self.owed.extend(owed);
        }
        // A step may have been given up for lack of time.
        if self.stepper.findings.limit.is_some() { self.budget.check() } else { Ok(()) }
    }

    fn process(&mut self, ids: &mut impl Iterator<Item = StateId>, may_reduce: bool) -> Result<(), Stop> {
        self.batch.clear();
        self.sources.clear();
        self.hashes.clear();
        self.ids.clear();
        let store = self.shared.read();
        by_width!(self, generate(&store, ids, may_reduce));
        let store = self.store_batch(store)?;
        self.conclude(&store);
        Ok(())
    }

    #[inline]
    fn generate<const WORDS: usize>(
        &mut self,
        store: &Store,
        ids: &mut impl Iterator<Item = StateId>,
        may_reduce: bool,
    ) {
        let (words, key_words) = if WORDS == 0 { (self.state.len(), self.key_words) } else { (WORDS, WORDS) };
        let state = &mut self.state[..words];
        for id in ids {
            store.load(id, state);
            let start = self.batch.position();
            let stepped = self.stepper.step(id, state, may_reduce, &mut self.batch);
            for (_, successor) in self.batch.since(start) {
                let hash = slots::hash(&successor[..key_words]);
                store.prefetch_slot(hash);
                self.hashes.push(hash);
                self.ids.push(id);
            }
            if stepped.is_owed {
                self.owed.push(id);
            }
            self.sources.push(Source { id, end: self.ids.len() as u32, stepped });
            if self.ids.len() >= BATCH_SUCCESSORS
                || self.batch.position() >= BATCH_WORDS
                || self.sources.len() >= BATCH_SUCCESSORS
            {
                break;
            }
        }
    }

    /// Looks every successor up, and adds those that are new. The lock is let go of while the store must grow.
    fn store_batch(&mut self, mut store: RwLockReadGuard<'a, Store>) -> Result<RwLockReadGuard<'a, Store>, Stop> {
        if self.room() < self.ids.len() {
            drop(store);
            self.reserve(self.ids.len())?;
            store = self.shared.read();
        }
        self.codes.clear();
        while self.encode(&store).is_none() {
            drop(store);
            self.shared.grow(self.budget, Store::grow_dictionary)?;
            store = self.shared.read();
        }
        self.hashes.iter().for_each(|&hash| store.prefetch_candidate(hash));
        if store.dictionary().is_some() {
            let codes = self.codes.iter().map(std::slice::from_ref);
            self.lane.insert(&store, &self.shared.frontier, codes.zip(&self.hashes), 1, &mut self.ids);
        } else {
            by_width!(self, insert_whole(&store));
        }
        Ok(store)
    }

    /// Works out the successors' codes. `None` if the dictionary must grow first.
    fn encode(&mut self, store: &Store) -> Option<()> {
        let Some(dictionary) = store.dictionary() else { return Some(()) };
        let request = |(_, words)| Request { words, similar: &[], code: 0 };
        let mut requests: Vec<Request<'_>> = self.batch.since(0).map(request).collect();
        let (mut origins, mut start) = (vec![0; self.sources.len() * self.state.len()], 0);
        for (source, origin) in self.sources.iter().zip(origins.chunks_mut(self.state.len())) {
            store.load(source.id, origin);
            let (own, origin) = (std::mem::replace(&mut start, source.end as usize)..source.end as usize, &*origin);
            requests[own].iter_mut().for_each(|own| (own.similar, own.code) = (origin, store.code(source.id)));
        }
        dictionary.encode(&mut requests)?;
        self.codes.extend(requests.iter().map(|request| request.code));
        Some(())
    }

    #[inline]
    fn insert_whole<const WORDS: usize>(&mut self, store: &Store) {
        let (words, key_words) = if WORDS == 0 { (self.state.len(), self.key_words) } else { (WORDS, WORDS) };
        let states = self.batch.since(0).map(|(_, state)| &state[..words]);
        self.lane.insert(store, &self.shared.frontier, states.zip(&self.hashes), key_words, &mut self.ids);
    }

    /// Applies the proviso and records the edges. Every loop has an edge to a number no higher than its source's.
    #[inline]
    fn conclude(&mut self, store: &Store) {
        let recording = self.shared.recording;
        let (mut start, recorded_before, mut movers) =
            (0, self.lane.edge_bytes(), self.batch.since(0).map(|(movers, _)| movers));
        for source in &self.sources {
            let targets = &self.ids[std::mem::replace(&mut start, source.end as usize)..source.end as usize];
            if source.stepped.on_probation && targets.iter().any(|&target| target <= source.id) {
                self.owed.push(source.id);
            }
            if let Some(link) = store.link(source.id) {
                let successors =
                    targets.iter().zip(&mut movers).map(|(&target, movers)| (target, movers | source.stepped.idle));
                link.store(self.lane.record(successors, source.stepped.is_dead_end, recording.fairness), Relaxed);
            }
        }
        if recording.edges {
            self.shared.edge_bytes.fetch_add(self.lane.edge_bytes() - recorded_before, Relaxed);
        }
    }

    fn room(&self) -> usize {
        (self.lane.block_end - self.lane.own.end) as usize
            + self.lane.spare_blocks.front().map_or(0, |block| block.len() * self.lane.spare_blocks.len())
    }

    /// Claims numbers for this many new states. The store must not be locked by this thread.
    fn reserve(&mut self, states: usize) -> Result<(), Stop> {
        while self.room() < states {
            let store = self.shared.read();
            let (bytes, block) = (self.shared.bytes(&store), store.claim_block());
            self.budget.memory.checked_sub(bytes).ok_or(Stop::OutOfMemory)?;
            if self.shared.recording.is_main {
                self.budget.progress.states.store(store.claimed().into(), Relaxed);
                self.budget.progress.bytes.store(bytes as u64, Relaxed);
            }
            drop(store);
            match block {
                Some(block) => self.lane.spare_blocks.push_back(block),
                None => self.shared.grow(self.budget, Store::grow)?,
            }
        }
        Ok(())
    }
}

impl Lane {
    /// Replaces the source of each state in `ids` by its own number.
    #[inline(always)]
    fn insert<'s>(
        &mut self,
        store: &Store,
        frontier: &Frontier,
        states: impl Iterator<Item = (&'s [u64], &'s u32)>,
        key_words: usize,
        ids: &mut [StateId],
    ) {
        let (mut fresh, mut stored) = (self.own.end, 0);
        for ((state, &hash), id) in states.zip(&mut *ids) {
            if fresh == self.block_end {
                let block = self.spare_blocks.pop_front().expect("room was reserved");
                frontier.push(self.own.start..fresh);
                (self.own.start, fresh, self.block_end) = (block.start, block.start, block.end);
            }
            *id = store.insert(hash, state, key_words, *id, fresh);
            stored += u64::from(*id == fresh);
            fresh += u32::from(*id == fresh);
        }
        self.own.end = fresh;
        self.states += stored;
        self.transitions += ids.len() as u64;
    }
}

impl Stored for Expander<'_> {
    fn load(&self, id: StateId, state: &mut [u64]) {
        self.shared.read().load(id, state);
    }
}

impl Paths for Expander<'_> {
    fn successors(&mut self, id: StateId, successors: &mut Vec<Successor>) -> Result<bool, Stop> {
        let link = |expander: &Self| expander.shared.read().link(id).map_or(0, |link| link.load(Relaxed));
        if !self.is_frozen && link(self) == 0 {
            self.expand(&mut (id..id + 1))?;
        }
        Ok(self.lane.recorded(link(self), self.shared.recording.fairness, successors))
    }

    fn freeze(&mut self) {
        self.is_frozen = true;
    }
}
