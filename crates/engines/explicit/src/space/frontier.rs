//! The states that are waiting to be expanded, shared among threads with no barrier between levels.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard};

use super::StateId;

/// Fewer states than this are not worth waking another thread for.
const WORTH_SHARING: usize = 48;

#[derive(Default)]
struct Waiting {
    ranges: VecDeque<Range<StateId>>,
    threads: usize,
    idle_threads: usize,
}

#[derive(Default)]
pub struct Frontier {
    waiting: Mutex<Waiting>,
    changed: Condvar,
    is_paused: AtomicBool,
}

impl Frontier {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("nothing panics under the lock")
    }

    pub fn is_empty(&self) -> bool {
        self.lock().ranges.is_empty()
    }

    pub fn push(&self, range: Range<StateId>) {
        let mut waiting = self.lock();
        waiting.ranges.extend((!range.is_empty()).then_some(range));
        if waiting.idle_threads > 0 {
            self.changed.notify_one();
        }
    }

    pub fn put_back(&self, range: Range<StateId>) {
        if !range.is_empty() {
            self.lock().ranges.push_front(range);
        }
    }

    /// The oldest states, or else the caller's `own` newest. `None` once paused, or when every thread has run dry.
    pub fn take(&self, own: &mut Range<StateId>) -> Option<Range<StateId>> {
        let mut waiting = self.lock();
        while !self.is_paused() {
            if let Some(oldest) = waiting.ranges.pop_front() {
                return Some(oldest);
            }
            if own.start < own.end {
                let mut mine = std::mem::replace(&mut own.start, own.end)..own.end;
                if waiting.idle_threads > 0 && mine.len() >= WORTH_SHARING {
                    let middle = mine.start + mine.len() as StateId / 2;
                    waiting.ranges.push_back(middle..std::mem::replace(&mut mine.end, middle));
                    self.changed.notify_one();
                }
                return Some(mine);
            }
            if waiting.idle_threads + 1 == waiting.threads {
                drop(waiting);
                self.pause();
                break;
            }
            waiting.idle_threads += 1;
            waiting = self.changed.wait(waiting).expect("nothing panics under the lock");
            waiting.idle_threads -= 1;
        }
        None
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub fn pause(&self) {
        let _waiting = self.lock();
        self.is_paused.store(true, Relaxed);
        self.changed.notify_all();
    }

    /// Counts the caller among the threads that take states.
    pub fn join(&self) {
        self.lock().threads += 1;
    }

    pub fn resume(&self) {
        self.lock().threads = 0;
        self.is_paused.store(false, Relaxed);
    }
}
