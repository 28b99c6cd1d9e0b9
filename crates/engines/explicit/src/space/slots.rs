//! A lock-free table that finds the number of a key. The keys themselves are kept by its owner.
//!
//! A slot holds a number and 32 bits of its key's hash. Those bits spare almost every needless comparison, and they say
//! where the slot goes in a larger table, so growing is one sequential pass that never looks at the keys.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use kripke_model::threads::in_parallel;

use super::region::{Region, prefetch};
use crate::Stop;

/// While a table grows, the old one is given back in pieces of so many slots.
const PIECE: usize = 1 << 18;

pub struct Slots(Region<AtomicU64>);

#[inline(always)]
pub fn fingerprint(key: &[u64]) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    // Each pair is mixed on its own with its position, so the multiplications overlap.
    let (pairs, rest) = key.as_chunks::<2>();
    let (mut sum, mut salt) = (0u64, 0x9e37_79b9_7f4a_7c15u64);
    for &[a, b] in pairs {
        sum = sum.wrapping_add(fold(a ^ salt, b ^ salt.rotate_left(29) ^ 0xd6e8_feb8_6659_fd93));
        salt = salt.wrapping_add(0xa076_1d64_78bd_642f);
    }
    let last = rest.first().map_or(0, |&last| fold(last ^ salt, 0xe703_7ed1_a0b4_28db));
    (sum ^ last).wrapping_mul(0x8ebc_6af0_9c88_c6e3)
}

#[inline(always)]
pub fn hash(key: &[u64]) -> u32 {
    (fingerprint(key) >> 32) as u32
}

fn home(hash: u32, slots: usize) -> usize {
    ((u64::from(hash) * slots as u64) >> 32) as usize
}

/// The most keys that keep a table of this size quick.
pub fn usual_load(slots: usize) -> usize {
    slots / 8 * 5
}

impl Slots {
    /// The size is a multiple of 8.
    pub fn new(size: usize) -> Result<Self, Stop> {
        Region::new(size).map(Self)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn prefetch(&self, hash: u32) {
        prefetch(&self.0[home(hash, self.size())]);
    }

    /// The number that `hash` most likely leads to, or 0.
    #[inline]
    pub fn guess(&self, hash: u32) -> u32 {
        let home = home(hash, self.size());
        let [first, second] = [home, home ^ (home ^ (home + 1)) & 7].map(|index| self.0[index].load(Relaxed));
        let candidate = |slot: u64, otherwise: u32| {
            std::hint::select_unpredictable((slot >> 32) as u32 == hash, slot as u32, otherwise)
        };
        candidate(first, candidate(second, 0))
    }

    /// The number that `is_key`, or else the one under which `store` has put the key, if it can. Numbers start at 1.
    #[inline(always)]
    pub fn find_or_add(
        &self,
        hash: u32,
        is_key: impl Fn(u32) -> bool,
        mut store: impl FnMut() -> Option<u32>,
    ) -> Option<u32> {
        let slots = &*self.0;
        let mut index = home(hash, slots.len());
        loop {
            let mut slot = slots[index].load(Acquire);
            if slot == 0 {
                let fresh = store()?;
                match slots[index].compare_exchange(0, u64::from(hash) << 32 | u64::from(fresh), AcqRel, Acquire) {
                    Ok(_) => return Some(fresh),
                    Err(winner) => slot = winner,
                }
            }
            if (slot >> 32) as u32 == hash && is_key(slot as u32) {
                return Some(slot as u32);
            }
            index = if index + 1 == slots.len() { 0 } else { index + 1 };
        }
    }

    /// What growing to `size` takes beyond the present table, at its peak.
    pub fn bytes_to_grow(&self, size: usize) -> usize {
        8 * (size - if Region::<AtomicU64>::GIVES_BACK { self.size() } else { 0 })
    }

    pub fn grow(&mut self, size: usize, threads: usize) -> Result<(), Stop> {
        let (old, new) = (&self.0, Region::<AtomicU64>::new(size)?);
        let scaled = |index: usize| (index as u128 * size as u128 / old.len() as u128) as usize;
        // Each piece fills its own stretch of the new table. The few slots that belong elsewhere are placed afterwards.
        let place = |slot: u64, stretch: &Range<usize>| {
            let home = home((slot >> 32) as u32, size);
            let free = new
                .get(home..stretch.end)
                .filter(|_| home >= stretch.start)
                .and_then(|rest| rest.iter().find(|cell| cell.load(Relaxed) == 0));
            free.map(|cell| cell.store(slot, Relaxed)).is_some()
        };
        let strays = in_parallel(threads, (0..old.len()).step_by(PIECE).collect(), |start| {
            let piece = start..old.len().min(start + PIECE);
            let (stretch, mut strays) = (scaled(piece.start)..scaled(piece.end), Vec::new());
            for chunk in old[piece.clone()].chunks(64) {
                // Gathering the filled slots first avoids a branch that cannot be predicted.
                let (mut filled, mut count) = ([0; 65], 0);
                for slot in chunk.iter().map(|cell| cell.load(Relaxed)) {
                    filled[count] = slot;
                    count += usize::from(slot != 0);
                }
                strays.extend(filled[..count].iter().filter(|&&slot| !place(slot, &stretch)));
            }
            old.give_back(piece);
            strays
        });
        for slot in strays.into_iter().flatten().filter(|&slot: &u64| !place(slot, &(0..size))) {
            new.iter().find(|cell| cell.load(Relaxed) == 0).expect("the table is never full").store(slot, Relaxed);
        }
        self.0 = new;
        Ok(())
    }
}
