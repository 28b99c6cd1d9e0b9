//! What compiled code and its caller agree on.

use kripke_model::{Halt, ProcessId, Step};

/// The kinds of trouble that the steps from a state ran into. The interpreter can say more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Troubles(pub(crate) u64);

impl Troubles {
    pub const NONE: Self = Self(0);
    pub const ASSERTION: Self = Self(1);
    pub const ERROR: Self = Self(2);
    pub const LIMIT: Self = Self(4);
    pub const OUTGROWN: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn of_step(step: &Step) -> Self {
        let halt = step.halt.as_ref().map_or(Self::NONE, |halt| match halt {
            Halt::Fault(_) | Halt::Endless => Self::ERROR,
            Halt::TooLong => Self::LIMIT,
            Halt::Outgrown(_) => Self::OUTGROWN,
        });
        Self(halt.0 | step.failed.map_or(0, |_| Self::ASSERTION.0))
    }
}

/// The words of the context that every compiled function is given.
pub mod context {
    /// The address at which the next successor is written.
    pub const OUTPUT: usize = 0;
    pub const TROUBLES: usize = 1;
    pub const STALLED: usize = 2;
    /// Not zero if a successor's step is unfinished.
    pub const UNFINISHED: usize = 3;
    /// The sender's share of the header of a handshake's successors.
    pub const SENDER_HEADER: usize = 4;
    /// The message, then the state as the sender's effect leaves it.
    pub const MESSAGE: usize = SENDER_HEADER + super::HEADER_WORDS;
}

/// Each successor is a [`Control`], a bit for each process that moved, and the packed state.
pub const HEADER_WORDS: usize = 2;

pub const MAX_PROCESSES: usize = (1 << 12) - 1;

/// What is left of a successor's step. Zero when nothing is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Control(pub u64);

impl Control {
    const MOVER: u64 = MAX_PROCESSES as u64;
    const IN_CONTROL: u64 = 1 << 12;
    const WAITING: u64 = Self::MOVER << 16;

    pub fn going_on(process: ProcessId, in_control: bool) -> Self {
        Self((u64::from(process.0) + 1) | if in_control { Self::IN_CONTROL } else { 0 })
    }

    pub fn waiting(sender: ProcessId) -> Self {
        Self((u64::from(sender.0) + 1) << 16)
    }

    pub fn mover(self) -> Option<usize> {
        ((self.0 & Self::MOVER) as usize).checked_sub(1)
    }

    pub fn is_in_control(self) -> bool {
        self.0 & Self::IN_CONTROL != 0
    }

    /// What is left once the mover has stopped: the waiting sender's turn, if there is one.
    pub fn after_mover(self) -> Self {
        Self((self.0 & Self::WAITING) >> 16)
    }

    /// Takes over the waiting sender of the successor that this one comes from, unless it has its own.
    pub fn inheriting(self, earlier: Self) -> Self {
        if self.0 & Self::WAITING == 0 { Self(self.0 | earlier.0 & Self::WAITING) } else { self }
    }
}

/// How far a process got when it went on in place.
pub mod advanced {
    pub const TO_THE_END: u64 = 0;
    /// It has several moves, or one that only the general code can make.
    pub const TO_A_CHOICE: u64 = 1;
    pub const INTO_TROUBLE: u64 = 2;
}
