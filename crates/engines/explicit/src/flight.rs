//! One depth-first search of a swarm. It remembers a state as two bits, so it may skip some, and proves nothing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use kripke_jit::Batch;
use kripke_logic::graph::{Arc, Marks};
use kripke_model::DeadEnds;
use rustc_hash::FxHashMap;

use crate::evidence::Witness;
use crate::monitor::{Monitor, Reaction};
use crate::product::marks;
use crate::space::{Explorer, Findings, Region, StateId, Stepper, Stored, fingerprint, prefetch};
use crate::{Budget, Stop};

/// The marks of a loop no longer than this are looked at one by one.
const SHORT_LOOP: usize = 64;
const PAUSE_INTERVAL: u64 = 1 << 10;

/// The states from an initial one to the present one, numbered from 1.
pub struct Trail {
    words: usize,
    states: Vec<u64>,
}

impl Trail {
    fn state(&self, id: StateId) -> &[u64] {
        &self.states[(id as usize - 1) * self.words..][..self.words]
    }
}

impl Stored for Trail {
    fn load(&self, id: StateId, state: &mut [u64]) {
        state.copy_from_slice(self.state(id));
    }
}

/// A node of the product, with the marks of the arc to it.
#[derive(Clone, Copy)]
struct Visit {
    own: u32,
    print: u64,
    marks: Marks,
}

/// The trail is cut into laps, each of which meets every mark.
#[derive(Clone, Copy)]
struct Laps {
    last_start: usize,
    present_start: usize,
    missing: Marks,
}

impl Laps {
    /// With one more arc, to this depth.
    fn after(self, marks: Marks, depth: usize) -> Self {
        match self.missing & !marks {
            0 => Self { last_start: self.present_start, present_start: depth, missing: Marks::MAX },
            missing => Self { missing, ..self },
        }
    }
}

struct Frame {
    visit: Visit,
    laps: Laps,
    /// Where its successors begin among those that wait.
    floor: usize,
}

pub enum Sighting {
    /// The findings have news.
    Trouble,
    /// A run that the monitor accepts.
    Run(Witness),
    /// Nothing yet. The caller may want to stop.
    Pause,
    End,
}

pub struct Flight<'a> {
    stepper: Stepper<'a>,
    monitor: Option<Monitor<'a>>,
    dead_ends: DeadEnds,
    is_fair: bool,
    budget: Budget<'a>,
    random: Rng,
    salt: u64,
    seen: Region<AtomicU64>,
    most_depth: usize,
    pub trail: Trail,
    frames: Vec<Frame>,
    /// The number of each node on the trail, by its print. Only a monitor needs it.
    depths: FxHashMap<u64, usize>,
    waiting: Vec<Visit>,
    waiting_states: Vec<u64>,
    batch: Batch,
    pub visits: u64,
    /// Whether a state was left out for its depth.
    pub is_cut_off: bool,
}

impl<'a> Flight<'a> {
    /// It remembers states in so many words, and looks for a run that violates the `linear` property, if there is one.
    pub fn new(
        explorer: &'a Explorer<'_>,
        (linear, dead_ends): (Option<usize>, DeadEnds),
        (words, most_depth): (usize, usize),
        mut random: Rng,
        budget: Budget<'a>,
    ) -> Result<Self, Stop> {
        let (machine, recording) = (&explorer.machine, explorer.recording);
        let budget = budget.share(8 * words, 1);
        let mut flight = Self {
            stepper: Stepper::new(machine, recording, &explorer.space.findings, budget),
            monitor: linear.map(|property| explorer.monitor(Some(property))),
            dead_ends,
            is_fair: recording.fairness,
            budget,
            salt: random.u64(..),
            random,
            seen: Region::new(words)?,
            most_depth,
            trail: Trail { words: machine.layout().words(), states: Vec::new() },
            frames: Vec::new(),
            depths: FxHashMap::default(),
            waiting: Vec::new(),
            waiting_states: Vec::new(),
            batch: Batch::new(machine.layout()),
            visits: 0,
            is_cut_off: false,
        };
        for state in &explorer.packed_initial {
            let visit = Visit { own: Monitor::INITIAL, print: flight.print(Monitor::INITIAL, state), marks: 0 };
            flight.waiting.push(visit);
            flight.waiting_states.extend(state);
        }
        Ok(flight)
    }

    pub fn findings(&self) -> &Findings {
        &self.stepper.findings
    }

    fn print(&self, own: u32, state: &[u64]) -> u64 {
        fingerprint(&[fingerprint(state) ^ self.salt, own.into()])
    }

    fn bits(&self, print: u64) -> (&AtomicU64, u64) {
        let word = (u128::from(print) * self.seen.len() as u128) >> 64;
        (&self.seen[word as usize], 1 << (print >> 6 & 63) | 1 << (print >> 12 & 63))
    }

    fn bytes(&self) -> usize {
        let states = 8 * (self.trail.states.len() + self.waiting_states.len());
        2 * (states + size_of_val(&*self.frames) + size_of_val(&*self.waiting) + 16 * self.depths.len())
    }

    /// Searches on until there is something to tell. The trail then ends at the state in question.
    pub fn fly(&mut self) -> Sighting {
        self.stepper.findings.has_news = false;
        loop {
            while let Some(frame) = self.frames.pop_if(|frame| frame.floor == self.waiting.len()) {
                self.monitor.is_some().then(|| self.depths.remove(&frame.visit.print));
            }
            self.trail.states.truncate(self.frames.len() * self.trail.words);
            let Some(visit) = self.take_one() else { return Sighting::End };
            let depth = self.frames.len() + 1;
            let first = Laps { last_start: 0, present_start: 1, missing: Marks::MAX };
            let laps = self.frames.last().map_or(first, |frame| frame.laps.after(visit.marks, depth));
            if let Some(start) = self.closed_loop(visit, laps) {
                return Sighting::Run(self.run(Some((start, visit.marks))));
            }
            let (word, bits) = self.bits(visit.print);
            let before = word.load(Relaxed);
            if before & bits == bits {
                continue;
            }
            word.store(before | bits, Relaxed);
            self.monitor.is_some().then(|| self.depths.insert(visit.print, depth));
            self.frames.push(Frame { visit, laps, floor: self.waiting.len() });
            self.visits += 1;
            if self.expand(visit.own, depth) {
                return Sighting::Run(self.run(None));
            } else if self.stepper.findings.has_news {
                return Sighting::Trouble;
            } else if self.visits.is_multiple_of(PAUSE_INTERVAL) {
                self.most_depth = if self.bytes() > self.budget.memory { depth / 2 } else { self.most_depth };
                return Sighting::Pause;
            }
        }
    }

    /// Puts one of the last frame's successors, at random, on the end of the trail.
    fn take_one(&mut self) -> Option<Visit> {
        let (last, words) = (self.waiting.len().checked_sub(1)?, self.trail.words);
        let chosen = self.random.usize(self.frames.last().map_or(0, |frame| frame.floor)..=last);
        self.trail.states.extend_from_slice(&self.waiting_states[chosen * words..][..words]);
        self.waiting_states.copy_within(last * words.., chosen * words);
        self.waiting_states.truncate(last * words);
        Some(self.waiting.swap_remove(chosen))
    }

    /// Where the loop starts, if the visit closes one that is seen to meet every mark.
    fn closed_loop(&self, visit: Visit, laps: Laps) -> Option<usize> {
        let start = *self.depths.get(&visit.print)?;
        let inside = self.frames[start..].iter().take(SHORT_LOOP);
        let is_accepting =
            start <= laps.last_start || inside.fold(visit.marks, |met, frame| met | frame.visit.marks) == Marks::MAX;
        let is_same = self.frames[start - 1].visit.own == visit.own
            && self.trail.state(start as StateId) == self.trail.state(self.frames.len() as StateId + 1);
        (is_accepting && is_same).then_some(start)
    }

    /// Lets the successors of the trail's end wait. Says whether the monitor is refuted there.
    fn expand(&mut self, own: u32, depth: usize) -> bool {
        let state = self.trail.state(depth as StateId);
        self.batch.clear();
        // With no proviso, chance gives every process its turn.
        let stepped = self.stepper.step(depth as StateId, state, self.random.u8(..8) != 0, &mut self.batch);
        let reactions = match &mut self.monitor {
            None => &[Reaction::Follow(0, 0)][..],
            Some(monitor) => {
                if stepped.is_dead_end && self.dead_ends == DeadEnds::Repeat {
                    self.batch.push(u64::MAX).copy_from_slice(state);
                }
                monitor.tidy();
                monitor.letter(state).and_then(|letter| monitor.react(own, letter)).unwrap_or_default()
            }
        };
        if reactions.iter().any(|reaction| reaction.followed().is_none()) {
            return true;
        }
        self.is_cut_off |= depth >= self.most_depth;
        let floor = self.waiting.len();
        for (own, accepting) in reactions.iter().filter_map(Reaction::followed).filter(|_| depth < self.most_depth) {
            for (movers, successor) in self.batch.since(0) {
                let fair_to = if self.is_fair { movers | stepped.idle } else { u64::MAX };
                self.waiting.push(Visit { own, print: 0, marks: marks(accepting, fair_to) });
                self.waiting_states.extend_from_slice(successor);
            }
        }
        for index in floor..self.waiting.len() {
            let print = self.print(self.waiting[index].own, &self.waiting_states[index * state.len()..][..state.len()]);
            prefetch(self.bits(print).0);
            self.waiting[index].print = print;
        }
        false
    }

    /// The whole trail, and the arc that closes its loop.
    fn run(&self, closing: Option<(usize, Marks)>) -> Witness {
        let arc = |(frame, target): (&Frame, u64)| Arc { target, marks: frame.visit.marks };
        let arcs: Vec<Arc> = self.frames.iter().zip(1..).skip(1).map(arc).collect();
        let (stem, cycle) = arcs.split_at(closing.map_or(arcs.len(), |(start, _)| start - 1));
        let mut witness = Witness::starting_at(1);
        witness.follow(stem);
        if let Some((start, marks)) = closing {
            witness.begin_loop();
            witness.follow(cycle.iter().chain([&Arc { target: start as u64, marks }]));
        }
        witness
    }

    /// The trail as far as `goal`, with every stretch left out that one step can skip.
    pub fn way_to(&self, explorer: &Explorer<'_>, goal: StateId) -> Witness {
        let numbers: FxHashMap<&[u64], StateId> = (1..=goal).map(|id| (self.trail.state(id), id)).collect();
        let (mut generator, mut batch) = (explorer.machine.generator(), Batch::new(explorer.machine.layout()));
        let furthest = |&id: &StateId| {
            (id < goal).then_some(())?;
            batch.clear();
            generator.expand(self.trail.state(id), None, &mut batch);
            batch.since(0).filter_map(|(_, successor)| numbers.get(successor).copied()).chain([id + 1]).max()
        };
        Witness::through(std::iter::successors(Some(1), furthest).collect())
    }
}
