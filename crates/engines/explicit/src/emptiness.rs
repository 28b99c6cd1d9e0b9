//! Shows on all threads that the product of a complete space and a monitor has no accepting cycle.
//!
//! Each thread has a component search of its own, and they share the nodes from which no such cycle can be reached
//! (Renault, Duret-Lutz, Kordon and Poitrenaud). Leaving those out of a search loses no cycle, whoever cleared them.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use kripke_logic::graph::{self, Arc, Event, Marks, Node};
use kripke_model::DeadEnds;
use kripke_model::threads::in_parallel;

use crate::monitor::{Letter, Monitor, Reaction};
use crate::product::{halves, marks, node, vary};
use crate::space::{Region, StateId, Stored, View};
use crate::{Budget, Stop};

/// So many pairs of a monitor's state and a letter are worked out ahead of need, and more beside a large space.
const SURVEYED: usize = 1 << 12;
/// Threads take states in blocks of this many.
const BLOCK: u32 = 1 << 12;
/// The letter of a number that has no state.
const NO_STATE: u16 = u16::MAX;

/// A monitor as a table, for the letters that occur.
struct Survey {
    /// By state.
    letters: Vec<u16>,
    /// By the monitor's state, and then by letter.
    reactions: Vec<Vec<Vec<Reaction>>>,
}

impl Survey {
    /// `None` if it would be too large, or some part cannot be worked out.
    fn of<'m>(view: &View<'_>, monitor: impl Fn() -> Monitor<'m> + Sync, words: usize, threads: usize) -> Option<Self> {
        let mut letters = vec![0; view.bound() as usize];
        let (most_pairs, share) = (SURVEYED.max(letters.len() / 64), letters.len().div_ceil(threads));
        let alphabets = in_parallel(threads, letters.chunks_mut(share).enumerate().collect(), |(part, letters)| {
            let (mut monitor, mut state) = (monitor(), vec![0; words]);
            for (letter, id) in letters.iter_mut().zip((part * share) as StateId..) {
                *letter = NO_STATE;
                if view.is_expanded(id) {
                    view.load(id, &mut state);
                    *letter = monitor.letter(&state).ok().filter(|&letter| letter < NO_STATE.into())? as u16;
                }
            }
            Some(monitor.into_alphabet())
        });
        let mut monitor = monitor();
        let translations: Vec<Vec<Letter>> =
            alphabets.iter().map(|own| Some(monitor.translate(own.as_ref()?))).collect::<Option<_>>()?;
        let (mut reactions, mut count, letter_count) = (Vec::new(), 1, monitor.letter_count());
        while reactions.len() < count {
            (count * letter_count <= most_pairs && letter_count < NO_STATE.into()).then_some(())?;
            let react = |letter| monitor.react(reactions.len() as u32, letter).map(<[_]>::to_vec).ok();
            let row: Vec<_> = (0..letter_count as Letter).map(react).collect::<Option<_>>()?;
            let followed = row.iter().flatten().filter_map(Reaction::followed);
            count = followed.fold(count, |count, (next, _)| count.max(next as usize + 1));
            reactions.push(row);
        }
        in_parallel(
            threads,
            letters.chunks_mut(share).zip(translations).skip(1).collect(),
            |(letters, translation)| {
                for letter in letters.iter_mut().filter(|letter| **letter != NO_STATE) {
                    *letter = translation[*letter as usize] as u16;
                }
            },
        );
        Some(Self { letters, reactions })
    }

    /// Says of each of the monitor's states whether it only bides its time: on every letter it can stay put, that is
    /// not accepting, and once left it is never entered again.
    fn waiting(&self) -> Vec<bool> {
        let followed = |own: usize| self.reactions[own].iter().flatten().filter_map(Reaction::followed);
        let others = |own: usize| followed(own).map(|(next, _)| next as usize).filter(|&next| next != own).collect();
        let mut waiting = vec![false; self.reactions.len()];
        for (members, is_loop) in graph::components_of(&Vec::from_iter((0..waiting.len()).map(others))) {
            let (own, stays) = (members[0], |&(next, _): &(u32, u64)| next as usize == members[0]);
            let can_stay = |row: &Vec<Reaction>| row.iter().filter_map(Reaction::followed).any(|step| stays(&step));
            waiting[own] = !is_loop
                && self.reactions[own].iter().all(can_stay)
                && followed(own).filter(stays).fold(0, |met, (_, marks)| met | marks) != u64::MAX;
        }
        waiting
    }
}

struct Clearing<'a> {
    view: &'a View<'a>,
    survey: Survey,
    /// Most monitors wait anywhere for a trigger. Starting from every state in turn finds the same cycles as following
    /// them there, or more, and reads memory in order.
    waiting: Vec<bool>,
    dead_ends: DeadEnds,
    /// A bit for each node.
    cleared: Region<AtomicU64>,
    blocks_taken: AtomicU32,
    has_failed: AtomicBool,
}

/// False if there is an accepting cycle, or if it takes a search from the initial states to tell.
pub fn is_shown<'m>(
    (view, initial): (&View<'_>, &[StateId]),
    monitor: impl Fn() -> Monitor<'m> + Sync,
    (dead_ends, words): (DeadEnds, usize),
    threads: usize,
    budget: Budget<'_>,
) -> Result<bool, Stop> {
    budget.afford(2 * view.bound() as usize)?;
    let Some(survey) = Survey::of(view, monitor, words, threads) else { return Ok(false) };
    let nodes = survey.reactions.len() * survey.letters.len();
    if nodes / 8 > budget.memory / 2 {
        return Ok(false);
    }
    let (budget, cleared) = (budget.share(2 * survey.letters.len() + nodes / 8, threads), Region::new(nodes / 64 + 1)?);
    let (waiting, (blocks_taken, has_failed)) = (survey.waiting(), Default::default());
    let clearing = Clearing { view, survey, waiting, dead_ends, cleared, blocks_taken, has_failed };
    in_parallel(threads, (0..threads as u32).collect(), |seed| clearing.search(initial, seed, budget));
    budget.check().map(|()| !clearing.has_failed.into_inner())
}

impl Clearing<'_> {
    #[inline]
    fn bit(&self, own: u32, id: StateId) -> (&AtomicU64, u64) {
        let index = own as usize * self.survey.letters.len() + id as usize;
        (&self.cleared[index / 64], 1 << (index % 64))
    }

    #[inline]
    fn is_cleared(&self, own: u32, id: StateId) -> bool {
        let (word, bit) = self.bit(own, id);
        word.load(Relaxed) & bit != 0
    }

    fn reactions(&self, own: u32, id: StateId) -> &[Reaction] {
        self.survey.reactions[own as usize].get(self.survey.letters[id as usize] as usize).map_or(&[], Vec::as_slice)
    }

    fn take_block(&self) -> Option<Range<StateId>> {
        let end = self.view.bound().checked_sub(self.blocks_taken.fetch_add(1, Relaxed).checked_mul(BLOCK)?)?;
        (!self.has_failed.load(Relaxed)).then_some(end.saturating_sub(BLOCK)..end)
    }

    fn search(&self, initial: &[StateId], seed: u32, budget: Budget<'_>) {
        let is_open = |reaction: &Reaction| reaction.followed().is_none_or(|(next, _)| !self.waiting[next as usize]);
        let waiting: Vec<u32> = (0..).zip(&self.waiting).filter_map(|(own, waits)| waits.then_some(own)).collect();
        // The last states come first, so that most of a state's successors are cleared before it.
        let states = std::iter::from_fn(|| self.take_block().filter(|_| !waiting.is_empty())).flat_map(Iterator::rev);
        let everywhere = states.flat_map(|id| waiting.iter().map(move |&own| (own, id)));
        let starts = everywhere
            .chain(initial.iter().map(|&id| (Monitor::INITIAL, id)))
            .filter(|&(own, id)| self.reactions(own, id).iter().any(is_open))
            .map(|(own, id)| node(own, id));
        let mut successors = Vec::new();
        let mut graph = |from: Node, arcs: &mut Vec<Arc>| {
            let (own, id) = halves(from);
            let mut reactions = self.reactions(own, id).iter().filter(|reaction| is_open(reaction)).peekable();
            if reactions.peek().is_none() || self.is_cleared(own, id) {
                return Ok(());
            }
            if self.view.edges(id, &mut successors) && self.dead_ends == DeadEnds::Repeat {
                successors.push((id, u64::MAX));
            }
            vary(&mut successors, id, seed);
            for reaction in reactions {
                let (next, accepting) = reaction.followed().ok_or(())?;
                for &(target, fair_to) in successors.iter().filter(|&&(target, _)| !self.is_cleared(next, target)) {
                    self.view.prefetch_edges(target);
                    arcs.push(Arc { target: node(next, target), marks: marks(accepting, fair_to) });
                }
            }
            Ok::<(), ()>(())
        };
        let outcome = graph::components(&mut graph, starts, |event| {
            match event {
                Event::Component(found) if found.marks == Some(Marks::MAX) => return ControlFlow::Break(()),
                Event::Component(found) if found.finished => {
                    let bits = found.nodes.iter().map(|&node| halves(node)).map(|(own, id)| self.bit(own, id));
                    bits.for_each(|(word, bit)| _ = word.fetch_or(bit, Relaxed));
                }
                Event::Progress(bytes) if self.has_failed.load(Relaxed) || budget.afford(2 * bytes).is_err() => {
                    return ControlFlow::Break(());
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        self.has_failed.fetch_or(outcome != Ok(None), Relaxed);
    }
}
