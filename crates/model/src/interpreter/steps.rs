//! Follows moves to the states where nobody has control any more.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Firing, Halt, Interior, Interpreter, Move, State};
use crate::{FaultId, Independence, ProcessId};

/// Moves without a choice are followed this far before the state is noted, to find loops.
const STRAIGHT_MOVES: usize = 256;

/// Limits the search for the steps from one state, which may be very many.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    /// Roughly how many values and moves may be copied before it gives up with [`Halt::TooLong`].
    pub effort: usize,
    /// Whether to go on from a state within a step at which there is a choice.
    pub follows: &'a dyn Fn(&State) -> bool,
}

impl Guide<'_> {
    /// Everything that fits in about a gigabyte.
    pub const THOROUGH: Self = Self { effort: 1 << 27, follows: &|_| true };
    /// As much as takes a few milliseconds.
    pub const BRIEF: Self = Self { effort: 1 << 19, ..Self::THOROUGH };
}

#[derive(Clone, Debug)]
pub struct Step {
    pub moves: Vec<Move>,
    /// For a step that diverges, the state where it began: no other is ever seen again.
    pub state: State,
    pub halt: Option<Halt>,
    /// An assertion that failed on the way, and how many of the moves lead up to and include it.
    pub failed: Option<(FaultId, usize)>,
    /// A bit for each process that took part, modulo 64.
    pub movers: u64,
    /// Whether the last moves can repeat for ever without anybody else getting a turn.
    pub diverges: bool,
}

/// A step that is not over yet.
#[derive(Clone)]
struct Partial {
    step: Step,
    /// Who moved last, and whether it kept control.
    mover: Option<(ProcessId, bool)>,
    /// A sender whose own merged moves are still to come.
    waiting: Option<ProcessId>,
}

impl Interpreter<'_> {
    /// The steps from `state`, those with the fewest choices first: everybody's, or `only` those of one process.
    pub fn steps(&self, state: &State, only: Option<ProcessId>, guide: Guide<'_>) -> Vec<Step> {
        self.complete(state, only.map_or_else(|| self.moves(state, None), |only| self.moves_of(state, only)), guide)
    }

    /// What reduction knows of the process's location, if its condition holds in `state`.
    pub fn independence(&self, state: &State, process: ProcessId) -> Option<Independence> {
        self.location(state, process).independence.filter(|known| self.holds(state, known.condition) == Ok(true))
    }

    fn complete(&self, source: &State, first: Vec<Firing>, guide: Guide<'_>) -> Vec<Step> {
        let nothing =
            Step { moves: vec![], state: State(vec![]), halt: None, failed: None, movers: 0, diverges: false };
        let nothing = Partial { step: nothing, mover: None, waiting: None };
        let mut queue: VecDeque<_> =
            first.into_iter().map(|firing| (None, self.extend(nothing.clone(), firing))).collect();
        let mut steps = Vec::new();
        let (mut interior, mut numbers, mut arrivals) = (Interior::default(), FxHashMap::default(), Vec::new());
        let mut effort = 0;
        while let Some((parent, mut partial)) = queue.pop_front() {
            let mut next = self.continuations(&mut partial);
            for _ in 0..STRAIGHT_MOVES.max(partial.step.moves.len()) {
                let Some(only) = (next.len() == 1).then(|| next.remove(0)) else { break };
                partial = self.extend(partial, only);
                next = self.continuations(&mut partial);
            }
            let mut number = None;
            if next.is_empty() {
                steps.push(partial.step);
            } else if next.len() == 1 || (guide.follows)(&partial.step.state) {
                let Partial { step, mover, waiting } = &partial;
                let key = (step.state.clone(), *mover, *waiting, step.movers, step.failed.is_some());
                number = Some(*numbers.entry(key).or_insert_with(|| {
                    let number = interior.add();
                    effort += (2 + next.len()) * (step.state.0.len() + 8 * step.moves.len());
                    queue.extend(next.into_iter().map(|firing| (Some(number), self.extend(partial.clone(), firing))));
                    arrivals.push(step.clone());
                    number
                }));
                if effort > guide.effort && arrivals.len() > 1 {
                    steps.push(Step { halt: Some(Halt::TooLong), ..arrivals.swap_remove(0) });
                    return steps;
                }
            }
            parent.into_iter().for_each(|parent| interior.link(parent, number));
        }
        steps.extend(interior.loops().into_iter().map(|(first, endless)| Step {
            state: source.clone(),
            halt: endless.then_some(Halt::Endless),
            diverges: true,
            ..arrivals[first].clone()
        }));
        steps
    }

    fn extend(&self, mut partial: Partial, firing: Firing) -> Partial {
        let (step, parts) = (&mut partial.step, &firing.taken.parts);
        step.failed = step.failed.or(firing.failed_assertion().map(|fault| (fault, step.moves.len() + 1)));
        step.movers = parts.iter().fold(step.movers, |movers, part| movers | 1 << (part.process.0 % 64));
        partial.mover = parts.last().map(|last| (last.process, firing.holder == Some(last.process)));
        if let [sender, _] = parts.as_slice()
            && self.location(&firing.state, sender.process).independence.is_some_and(|known| known.merged)
        {
            partial.waiting = Some(sender.process);
        }
        step.moves.push(firing.taken);
        (step.state, step.halt) = (firing.state, firing.halt);
        partial
    }

    /// The moves that can come next within the step; none if it is over.
    fn continuations(&self, partial: &mut Partial) -> Vec<Firing> {
        let Step { state, halt: None, .. } = &partial.step else { return Vec::new() };
        while let Some((process, in_control)) = partial.mover {
            if in_control || self.independence(state, process).is_some_and(|known| known.merged) {
                let moves = self.moves_of(state, process);
                if !moves.is_empty() {
                    return moves;
                }
            }
            partial.mover = partial.waiting.take().map(|sender| (sender, false));
        }
        Vec::new()
    }
}
