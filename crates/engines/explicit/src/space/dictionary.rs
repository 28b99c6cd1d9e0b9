//! Lossless compression of a state to one word: the numbers of its two halves, each of which is stored once, and is
//! compressed likewise if it is wide (Laarman, van de Pol and Weber). A successor shares most parts with its source.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::region::{Region, prefetch};
use super::slots::{self, Slots};
use crate::Stop;

/// Each level costs a look-up for every part that a step changes.
const LEVELS: u32 = 4;
/// A narrower half is stored as it is.
const WORTH_SPLITTING: usize = 3;
const FIRST_SLOTS: usize = 64;

/// Words that are to be encoded.
pub struct Request<'a> {
    pub words: &'a [u64],
    /// Others that are much the same, or none. They only make it quicker.
    pub similar: &'a [u64],
    /// At first that of the similar words, and in the end their own.
    pub code: u64,
}

pub struct Dictionary {
    middle: usize,
    halves: [Half; 2],
}

/// The values that one half has had, numbered from 1.
struct Half {
    inner: Option<Box<Dictionary>>,
    slots: Slots,
    keys: Region<AtomicU64>,
    key_words: usize,
    claimed: AtomicU32,
}

impl Dictionary {
    /// For states of at least two words.
    pub fn new(words: usize) -> Result<Self, Stop> {
        Self::with_levels(words, LEVELS)
    }

    fn with_levels(words: usize, levels: u32) -> Result<Self, Stop> {
        let half = |words: usize| {
            let splits = words >= WORTH_SPLITTING && levels > 1;
            let inner = splits.then(|| Self::with_levels(words, levels - 1).map(Box::new)).transpose()?;
            let key_words = if splits { 1 } else { words };
            let keys = Region::new(slots::usual_load(FIRST_SLOTS) * key_words)?;
            Ok(Half { inner, slots: Slots::new(FIRST_SLOTS)?, keys, key_words, claimed: AtomicU32::new(1) })
        };
        Ok(Self { middle: words / 2, halves: [half(words / 2)?, half(words - words / 2)?] })
    }

    /// Takes many at once, so that their cache misses overlap. `None` if it must [grow](Self::grow) first.
    pub fn encode(&self, requests: &mut [Request<'_>]) -> Option<()> {
        for (half, shift) in self.halves.iter().zip([32, 0]) {
            let (mut changed, mut parts) = (Vec::with_capacity(requests.len()), Vec::with_capacity(requests.len()));
            for request in &mut *requests {
                let own = if shift == 0 { self.middle..request.words.len() } else { 0..self.middle };
                let (words, similar) = (&request.words[own.clone()], request.similar.get(own).unwrap_or_default());
                if similar.is_empty() || similar.iter().zip(words).fold(0, |all, (a, b)| all | (a ^ b)) != 0 {
                    parts.push(Request { words, similar, code: u64::from((request.code >> shift) as u32) });
                    changed.push(&mut request.code);
                }
            }
            half.number(&mut parts)?;
            for (code, part) in changed.into_iter().zip(parts) {
                *code = *code & !(u64::from(u32::MAX) << shift) | part.code << shift;
            }
        }
        Some(())
    }

    pub fn decode(&self, code: u64, words: &mut [u64]) {
        let (left, right) = words.split_at_mut(self.middle);
        for (half, number, words) in [(&self.halves[0], code >> 32, left), (&self.halves[1], code, right)] {
            match &half.inner {
                Some(inner) => inner.decode(half.keys[number as u32 as usize].load(Relaxed), words),
                None => half.keys.read(number as u32 as usize * words.len(), words),
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let own = |half: &Half| 8 * (half.slots.size() + half.claimed.load(Relaxed) as usize * half.key_words);
        self.halves.iter().map(|half| own(half) + half.inner.as_deref().map_or(0, Self::bytes)).sum()
    }

    /// Makes room in each part that is nearly full, and takes it from `spare_bytes`.
    pub fn grow(&mut self, spare_bytes: &mut usize, threads: usize) -> Result<(), Stop> {
        for half in &mut self.halves {
            half.inner.as_mut().map_or(Ok(()), |inner| inner.grow(spare_bytes, threads))?;
            if *half.claimed.get_mut() as usize > half.slots.size() / 2 {
                let size = half.slots.size() * if half.slots.size() < 1 << 12 { 4 } else { 2 };
                u32::try_from(size - 1).map_err(|_| Stop::TooManyStates)?;
                *spare_bytes = spare_bytes.checked_sub(half.slots.bytes_to_grow(size)).ok_or(Stop::OutOfMemory)?;
                half.keys.grow(slots::usual_load(size) * half.key_words)?;
                half.slots.grow(size, threads)?;
            }
        }
        Ok(())
    }
}

impl Half {
    /// As [`Dictionary::encode`], with numbers for codes.
    fn number(&self, parts: &mut [Request<'_>]) -> Option<()> {
        if let Some(inner) = self.inner.as_ref().filter(|_| !parts.is_empty()) {
            parts.iter_mut().for_each(|part| part.code = self.keys[part.code as usize].load(Relaxed));
            inner.encode(parts)?;
        }
        let hashes = parts.iter().map(|part| slots::hash(self.key(part))).inspect(|&hash| self.slots.prefetch(hash));
        let hashes: Vec<u32> = hashes.collect();
        hashes.iter().for_each(|&hash| prefetch(&self.keys[self.slots.guess(hash) as usize * self.key_words]));
        for (part, hash) in parts.iter_mut().zip(hashes) {
            part.code = self.intern(hash, self.key(part))?.into();
        }
        Some(())
    }

    #[inline(always)]
    fn key<'a>(&self, part: &'a Request<'_>) -> &'a [u64] {
        if self.inner.is_some() { std::slice::from_ref(&part.code) } else { part.words }
    }

    #[inline(always)]
    fn intern(&self, hash: u32, key: &[u64]) -> Option<u32> {
        let store = || {
            let next = |count: u32| ((count as usize) < slots::usual_load(self.slots.size())).then(|| count + 1);
            let fresh = self.claimed.try_update(Relaxed, Relaxed, next).ok()?;
            self.keys.write(fresh as usize * key.len(), key);
            Some(fresh)
        };
        self.slots.find_or_add(hash, |number| self.keys.holds(number as usize * key.len(), key), store)
    }
}

#[test]
fn equal_states_have_one_code_and_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for width in [2, 3, 7, 50] {
        let (mut dictionary, mut codes) = (Dictionary::new(width).unwrap(), std::collections::HashMap::new());
        let (mut state, mut decoded, mut last) = (vec![0; width], vec![0; width], None::<(Vec<u64>, u64)>);
        for _ in 0..20_000 {
            state[random.usize(..width)] = random.u64(..40) << 50;
            let known = last.as_ref().filter(|_| random.bool());
            let (similar, code) = known.map_or((&[][..], 0), |(words, code)| (words, *code));
            let code = loop {
                let mut requests = [Request { words: &state, similar, code }];
                match dictionary.encode(&mut requests) {
                    Some(()) => break requests[0].code,
                    None => dictionary.grow(&mut (1 << 30), 1).unwrap(),
                }
            };
            dictionary.decode(code, &mut decoded);
            assert_eq!((&decoded, *codes.entry(state.clone()).or_insert(code)), (&state, code));
            last = Some((state.clone(), code));
        }
    }
}
