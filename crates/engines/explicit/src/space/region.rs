//! Large arrays of atomic integers: zeroed on first touch, on huge pages where the system has them, and growable.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};

use crate::Stop;

/// Below this, zeroing a huge page costs more than it saves.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 2 << 20;

/// # Safety
/// Zero must be a valid value, and the type must allow change through shared references.
pub unsafe trait Cell: Sync {}
// SAFETY: atomic integers are both.
unsafe impl Cell for AtomicU32 {}
// SAFETY: atomic integers are both.
unsafe impl Cell for AtomicU64 {}

pub struct Region<T> {
    map: MmapRaw,
    length: usize,
    cells: PhantomData<T>,
}

impl<T: Cell> Region<T> {
    pub const GIVES_BACK: bool = cfg!(target_os = "linux");

    pub fn new(length: usize) -> Result<Self, Stop> {
        let map = MmapOptions::new()
            .len(Self::bytes_for(length))
            .no_reserve_swap()
            .map_anon()
            .map_err(|_| Stop::OutOfMemory)?;
        let region = Self { map: map.into(), length, cells: PhantomData };
        region.ask_for_huge_pages();
        Ok(region)
    }

    /// Whole huge pages make the system align the region to them.
    fn bytes_for(length: usize) -> usize {
        let bytes = (length * size_of::<T>()).max(1);
        if bytes > 1 << 20 { bytes.next_multiple_of(2 << 20) } else { bytes }
    }

    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.map.len() >= HUGE_PAGES_FROM {
            // It is only advice, and a system without huge pages refuses it.
            let _ = self.map.advise(memmap2::Advice::HugePage);
        }
    }

    /// Lets the system have the memory of cells that will not be read again. They must begin at the start of a page.
    pub fn give_back(&self, cells: Range<usize>) {
        let _bytes = (cells.start * size_of::<T>(), size_of_val(&self[cells]));
        #[cfg(target_os = "linux")]
        // SAFETY: the cells become zero, which is a change that their type allows.
        let _ = unsafe { self.map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, _bytes.0, _bytes.1) };
    }

    /// Keeps the contents. The new cells are zero.
    pub fn grow(&mut self, length: usize) -> Result<(), Stop> {
        assert!(length >= self.length);
        #[cfg(target_os = "linux")]
        {
            // SAFETY: the mapping is anonymous, so all of its new length is backed, and `&mut self` rules out
            // references into it.
            unsafe { self.map.remap(Self::bytes_for(length), memmap2::RemapOptions::new().may_move(true)) }
                .map_err(|_| Stop::OutOfMemory)?;
            self.length = length;
            self.ask_for_huge_pages();
        }
        #[cfg(not(target_os = "linux"))]
        {
            let larger = Self::new(length)?;
            // SAFETY: the mappings are distinct, and both are at least this long.
            unsafe {
                std::ptr::copy_nonoverlapping(self.map.as_ptr(), larger.map.as_mut_ptr(), self.length * size_of::<T>())
            };
            *self = larger;
        }
        Ok(())
    }
}

impl Region<AtomicU64> {
    #[inline(always)]
    pub fn read(&self, start: usize, words: &mut [u64]) {
        let stored = &self[start..][..words.len()];
        words.iter_mut().zip(stored).for_each(|(word, stored)| *word = stored.load(Relaxed));
    }

    #[inline(always)]
    pub fn write(&self, start: usize, words: &[u64]) {
        self[start..][..words.len()].iter().zip(words).for_each(|(stored, &word)| stored.store(word, Relaxed));
    }

    #[inline(always)]
    pub fn holds(&self, start: usize, words: &[u64]) -> bool {
        let pairs = self[start..][..words.len()].iter().zip(words);
        pairs.fold(0, |differences, (stored, word)| differences | (stored.load(Relaxed) ^ word)) == 0
    }
}

impl<T: Cell> Deref for Region<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, long enough, and holds only valid cells.
        unsafe { std::slice::from_raw_parts(self.map.as_mut_ptr().cast(), self.length) }
    }
}

/// Starts to bring `cell` into the cache.
#[inline]
pub fn prefetch<T>(cell: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it changes nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::from_ref(cell).cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = cell;
}
