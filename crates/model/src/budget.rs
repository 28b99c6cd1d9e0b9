//! What a search may spend, and how it tells of its progress.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Shared with the thread that shows it.
#[derive(Debug, Default)]
pub struct Progress {
    pub states: AtomicU64,
    pub bytes: AtomicU64,
    /// Properties that have no verdict yet.
    pub open: AtomicU64,
    /// Set this to end the search with the answers so far.
    pub interrupted: AtomicBool,
    /// While this is set, the search leaves the processor to others.
    pub paused: AtomicBool,
    /// Whether it has done so. It may be deep in one long operation.
    pub is_resting: AtomicBool,
}

impl Progress {
    #[cold]
    fn rest(&self) {
        self.is_resting.store(true, Relaxed);
        while self.paused.load(Relaxed) && !self.interrupted.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.is_resting.store(false, Relaxed);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Budget<'a> {
    pub deadline: Option<Instant>,
    /// In bytes, for the states, the graph and the searches over it.
    pub memory: usize,
    pub progress: &'a Progress,
}

/// Why a search ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    OutOfTime,
    OutOfMemory,
    TooManyStates,
    LongStep,
    TooManyChoices,
    LargeFormula,
    UnevaluableFormula,
}

impl<'a> Budget<'a> {
    pub fn unlimited(progress: &'a Progress) -> Self {
        Self { deadline: None, memory: usize::MAX, progress }
    }

    #[inline]
    pub fn check(&self) -> Result<(), Stop> {
        if self.progress.paused.load(Relaxed) {
            self.progress.rest();
        }
        if self.progress.interrupted.load(Relaxed) {
            return Err(Stop::Interrupted);
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) { Err(Stop::OutOfTime) } else { Ok(()) }
    }

    /// As [`Budget::check`], for work that needs so many bytes.
    pub fn afford(&self, bytes: usize) -> Result<(), Stop> {
        if bytes > self.memory { Err(Stop::OutOfMemory) } else { self.check() }
    }

    pub fn for_at_most(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.into_iter().chain(Instant::now().checked_add(time)).min(), ..*self }
    }

    /// What each of `sharers` may have, once `used` bytes are taken.
    pub fn share(&self, used: usize, sharers: usize) -> Self {
        Self { memory: self.memory.saturating_sub(used) / sharers.max(1), ..*self }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Interrupted => "the search was interrupted",
            Self::OutOfTime => "the time ran out",
            Self::OutOfMemory => "the memory ran out",
            Self::TooManyStates => "there are more than the 4 billion states that can be numbered",
            Self::LongStep => "one indivisible step is too long to follow within the limits, and may never end",
            Self::TooManyChoices => "a state has too many successors to list them",
            Self::LargeFormula => "the formula has more than 64 eventualities, or too many ways to be met",
            Self::UnevaluableFormula => "evaluating the formula is itself a run-time error in some state",
        })
    }
}
