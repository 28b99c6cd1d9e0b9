//! The limits of a search.

use kripke_home::time::Millis;

/// A search that reaches `max_zones` or `max_moves` stops. Every other bound leaves runs out, and so rules out a
/// [`crate::Proof`].
#[derive(Clone, Copy, Debug)]
pub struct SearchBounds {
    /// An outside event comes at least this long after the move before it, and half as long before the next timer.
    pub min_event_interval: Millis,
    /// On samples, whether what only rules change in ordinary use may be changed from outside.
    pub allows_manual_control: bool,
    /// On samples, whether sensors may be unavailable and the hub may restart.
    pub allows_unavailability: bool,
    /// Whether attributes may change alone, any event may come from outside, and unusual runs get the full effort.
    pub allows_any_input: bool,
    /// The most runs of one rule at once.
    pub max_runs: usize,
    pub max_zones: usize,
    pub max_moves: usize,
    /// The most choices other than the first in one move, once that has been tried in 64 ways.
    pub max_non_idle_reads: usize,
    /// How often within one move an unknown test goes either way.
    pub max_repeated_guesses: usize,
    /// The most zones to explore with one state. A loop that counts through the day has one for each round.
    pub max_zones_per_state: usize,
}

impl SearchBounds {
    pub const NONE: Self = Self {
        min_event_interval: 0,
        allows_manual_control: false,
        allows_unavailability: false,
        allows_any_input: false,
        max_runs: usize::MAX,
        max_zones: usize::MAX,
        max_moves: usize::MAX,
        max_non_idle_reads: usize::MAX,
        max_repeated_guesses: 8,
        max_zones_per_state: usize::MAX,
    };

    /// No bounds but on the effort, for a slice with a precision.
    pub const fn with_max_zones(max_zones: usize) -> Self {
        Self { allows_any_input: true, max_zones, max_moves: max_zones.saturating_mul(20), ..Self::NONE }
    }
}
