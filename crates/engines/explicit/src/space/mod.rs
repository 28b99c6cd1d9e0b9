//! The part of a state space that has been explored, with its edges if they are wanted.

mod dictionary;
mod expander;
mod explorer;
mod findings;
mod frontier;
mod region;
mod slots;
mod stepper;
mod store;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kripke_jit::Machine;
use kripke_model::Numbering;
use kripke_model::threads::in_parallel;

use crate::{Budget, Stop};
pub use expander::Expander;
pub use explorer::Explorer;
pub use findings::Findings;
use frontier::Frontier;
pub use region::{Region, prefetch};
pub use slots::fingerprint;
pub use stepper::Stepper;
pub use store::StateId;
use store::Store;

/// What an exploration looks at and keeps.
#[derive(Clone, Copy, Default)]
pub struct Recording {
    /// The machine has the observations of [`crate::observations`].
    pub checks: bool,
    pub edges: bool,
    /// Each edge says which processes it is fair to.
    pub fairness: bool,
    /// Those bits are for the conditions of justice instead, from the second on.
    pub justice: bool,
    /// No process may be put off for ever by reduction. A search for deadlocks alone can do without this.
    pub proviso: bool,
    /// The fairness bits that belong to no process.
    pub absent: u64,
    /// Its size is the progress that the user sees.
    pub is_main: bool,
}

/// An edge's target, and a bit for each process that moves on it or could not.
pub type Successor = (StateId, u64);

/// A smaller space is gone through before another thread could start.
pub const WORTH_THREADS: u64 = 2048;

const DEAD_END: u32 = 1 << 31;
const LANE_SHIFT: u32 = 48;
/// In a list and in a hash table.
const MARK_BYTES: usize = 40;

/// One thread's share of a space. Two must not share a line of the cache.
#[derive(Default)]
#[repr(align(128))]
struct Lane {
    number: u64,
    /// Its newest states, which nobody has been given yet. They end where its unused numbers begin.
    own: Range<StateId>,
    block_end: StateId,
    spare_blocks: VecDeque<Range<StateId>>,
    /// For each state that it expanded: the number of edges, then each edge's target and the number of any marks.
    edges: Vec<u32>,
    /// Few different ones occur.
    marks: Numbering<u64>,
    states: u64,
    transitions: u64,
}

/// What the threads have in common.
struct Shared {
    store: RwLock<Store>,
    frontier: Frontier,
    edge_bytes: AtomicUsize,
    recording: Recording,
    threads: usize,
}

pub struct Space {
    shared: Shared,
    lanes: Vec<Lane>,
    pub initial: Vec<StateId>,
    pub findings: Findings,
}

impl Space {
    /// A space with just these packed initial states.
    pub fn new(
        machine: &Machine,
        initial: &[Vec<u64>],
        recording: Recording,
        threads: usize,
        budget: Budget<'_>,
    ) -> Result<Self, Stop> {
        let store = RwLock::new(Store::new(machine.layout(), recording.edges, budget.memory)?);
        let invariants = if recording.checks { machine.observation(crate::observations::INVARIANTS).len() } else { 0 };
        let mut space = Self {
            shared: Shared {
                store,
                frontier: Frontier::default(),
                edge_bytes: AtomicUsize::new(0),
                recording,
                threads,
            },
            lanes: (0..threads as u64).map(|number| Lane { number, ..Lane::default() }).collect(),
            initial: Vec::new(),
            findings: Findings::new(invariants),
        };
        let initial = space.expander(machine, budget).add_initial(initial)?;
        space.initial = initial;
        Ok(space)
    }

    /// For expanding states one at a time, in any order. Hand its findings back with [`Findings::merge`].
    pub fn expander<'a>(&'a mut self, machine: &'a Machine, budget: Budget<'a>) -> Expander<'a> {
        Expander::new(machine, &self.shared, &mut self.lanes[0], &self.findings, budget)
    }

    /// Expands breadth-first until about `limit` states are known, something new is found, or none is left.
    pub fn explore(&mut self, machine: &Machine, threads: usize, limit: u64, budget: Budget<'_>) -> Result<(), Stop> {
        self.shared.frontier.resume();
        let quota = limit.saturating_sub(self.states()).div_ceil(threads as u64);
        let outcomes = in_parallel(threads, self.lanes.iter_mut().take(threads).collect(), |lane| {
            let mut expander = Expander::new(machine, &self.shared, lane, &self.findings, budget);
            (expander.work(quota), expander.into_findings())
        });
        for lane in &mut self.lanes {
            self.shared.frontier.push(lane.own.clone());
            lane.own.start = lane.own.end;
        }
        let (outcomes, findings): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        findings.into_iter().for_each(|findings| self.findings.merge(findings));
        outcomes.into_iter().collect()
    }

    pub fn is_complete(&self) -> bool {
        self.shared.frontier.is_empty() && self.lanes.iter().all(|lane| lane.own.is_empty())
    }

    pub fn states(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.states).sum()
    }

    pub fn transitions(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.transitions).sum()
    }

    pub fn bytes(&self) -> usize {
        self.shared.bytes(&self.shared.read())
    }

    pub fn stop_recording_edges(&mut self) {
        self.shared.recording.edges = false;
        self.shared.store.get_mut().expect("no thread panicked").drop_links();
        self.shared.edge_bytes.store(0, Relaxed);
        self.lanes.iter_mut().for_each(|lane| (lane.edges, lane.marks) = Default::default());
    }

    /// Frees what only exploring needs, and with it every state's [history](View::history).
    pub fn seal(&mut self) -> Result<(), Stop> {
        self.shared.store.get_mut().expect("no thread panicked").seal()
    }

    /// Leaves only the edges.
    pub fn forget_states(&mut self) -> Result<(), Stop> {
        self.shared.store.get_mut().expect("no thread panicked").forget_states()
    }

    pub fn view(&self) -> View<'_> {
        View { store: self.shared.read(), lanes: &self.lanes, fairness: self.shared.recording.fairness }
    }
}

impl Shared {
    fn read(&self) -> std::sync::RwLockReadGuard<'_, Store> {
        self.store.read().expect("no thread panicked")
    }

    /// Calls `grow` with the bytes that are left and the threads, while no other thread uses the store.
    fn grow(&self, budget: Budget<'_>, grow: fn(&mut Store, usize, usize) -> Result<(), Stop>) -> Result<(), Stop> {
        let mut store = self.store.write().expect("no thread panicked");
        let spare_bytes = budget.memory.saturating_sub(self.bytes(&store));
        grow(&mut store, spare_bytes, self.threads)
    }

    fn bytes(&self, store: &Store) -> usize {
        store.bytes() + self.edge_bytes.load(Relaxed)
    }
}

/// Packed states, by their numbers.
pub trait Stored {
    fn load(&self, id: StateId, state: &mut [u64]);
}

/// A graph of states, finished or generated on demand.
pub trait Paths: Stored {
    /// Replaces `successors` with the state's. Says whether it is a dead end: one that is unexplored, or whose steps
    /// all run into trouble, has no successors and yet is none.
    fn successors(&mut self, id: StateId, successors: &mut Vec<Successor>) -> Result<bool, Stop>;

    /// From now on, states that are unexplored stay so.
    fn freeze(&mut self) {}
}

/// A space that no thread is changing.
pub struct View<'a> {
    store: std::sync::RwLockReadGuard<'a, Store>,
    lanes: &'a [Lane],
    fairness: bool,
}

impl View<'_> {
    /// Every state's number is below this.
    pub fn bound(&self) -> StateId {
        self.store.claimed()
    }

    pub fn is_expanded(&self, id: StateId) -> bool {
        self.store.link(id).is_some_and(|link| link.load(Relaxed) != 0)
    }

    /// As [`Paths::successors`], for a reader who will not go on to them.
    #[inline]
    pub fn edges(&self, id: StateId, successors: &mut Vec<Successor>) -> bool {
        let link = self.store.link(id).map_or(0, |link| link.load(Relaxed));
        self.lanes[(link >> LANE_SHIFT) as usize].recorded(link, self.fairness, successors)
    }

    #[inline]
    pub fn prefetch_edges(&self, id: StateId) {
        self.store.link(id).into_iter().for_each(prefetch);
    }

    /// The states from an initial one to `id`, by the way in which each was first reached.
    pub fn history(&self, id: StateId) -> Vec<StateId> {
        let mut states: Vec<StateId> =
            std::iter::successors(Some(id), |&id| Some(self.store.parent(id)).filter(|&parent| parent != 0)).collect();
        states.reverse();
        states
    }
}

impl Stored for View<'_> {
    #[inline]
    fn load(&self, id: StateId, state: &mut [u64]) {
        self.store.load(id, state);
    }
}

impl Paths for View<'_> {
    #[inline]
    fn successors(&mut self, id: StateId, successors: &mut Vec<Successor>) -> Result<bool, Stop> {
        let is_dead_end = self.edges(id, successors);
        successors.iter().for_each(|&(next, _)| self.prefetch_edges(next));
        Ok(is_dead_end)
    }
}

impl Lane {
    fn edge_bytes(&self) -> usize {
        size_of_val(&*self.edges) + MARK_BYTES * self.marks.items.len()
    }

    /// Adds a state's edges, and gives the link to them.
    #[inline]
    fn record(&mut self, successors: impl Iterator<Item = Successor>, is_dead_end: bool, fairness: bool) -> u64 {
        self.edges.push(0);
        let start = self.edges.len();
        for (target, marks) in successors {
            if fairness {
                self.edges.extend([target, self.marks.number(marks)]);
            } else {
                self.edges.push(target);
            }
        }
        self.edges[start - 1] = (self.edges.len() - start) as u32 | if is_dead_end { DEAD_END } else { 0 };
        self.number << LANE_SHIFT | start as u64
    }

    #[inline]
    fn recorded(&self, link: u64, fairness: bool, successors: &mut Vec<Successor>) -> bool {
        successors.clear();
        let Some(header) = ((link & ((1 << LANE_SHIFT) - 1)) as usize).checked_sub(1) else { return false };
        let words = &self.edges[header + 1..][..(self.edges[header] & !DEAD_END) as usize];
        if fairness {
            let pairs = words.as_chunks().0.iter();
            successors.extend(pairs.map(|&[target, marks]| (target, self.marks.items[marks as usize])));
        } else {
            successors.extend(words.iter().map(|&target| (target, u64::MAX)));
        }
        self.edges[header] & DEAD_END != 0
    }
}
