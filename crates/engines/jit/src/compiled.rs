//! Finishes the steps that compiled code begins: atomic sequences and merged statements, with their choices and loops.

use kripke_model::ProcessId;

use crate::code::{Caller, Code};
use crate::protocol::{Control, HEADER_WORDS, advanced, context};
use crate::watch::Watch;
use crate::{Batch, Expansion, Goal, Layout, Troubles};

/// After this many choices within the steps from one state, they are taken again with a watch for repeats.
const UNWATCHED_CHOICES: usize = 64;

/// In a watched step, a control word's top half is one more than the number of the interior state that it came from.
const PARENT_SHIFT: u32 = 32;

fn parent_in(control_word: u64) -> Option<usize> {
    ((control_word >> PARENT_SHIFT) as usize).checked_sub(1)
}

pub struct Compiled<'a> {
    caller: Caller<'a>,
    layout: &'a Layout,
    /// The successor whose choices are being taken.
    choosing: Vec<u64>,
    /// Asked now and then during a very long step, with the bytes that it has taken.
    pub may_go_on: Box<dyn Fn(usize) -> bool + 'a>,
}

impl<'a> Compiled<'a> {
    pub fn new(code: &'a Code, layout: &'a Layout) -> Self {
        Self {
            caller: Caller::new(code),
            layout,
            choosing: vec![0; HEADER_WORDS + layout.words()],
            may_go_on: Box::new(|_| true),
        }
    }

    #[inline]
    pub fn expand(&mut self, state: &[u64], only: Option<ProcessId>, batch: &mut Batch) -> Expansion {
        let start = batch.end;
        let enabled = self.first_moves(state, only, batch);
        if self.caller.context[context::UNFINISHED] != 0 && !self.finish(batch, start, None) {
            batch.end = start;
            self.expand_watchfully(state, only, batch);
        }
        Expansion { troubles: Troubles(self.caller.context[context::TROUBLES]), enabled, is_dead_end: enabled == 0 }
    }

    #[inline]
    fn first_moves(&mut self, state: &[u64], only: Option<ProcessId>, batch: &mut Batch) -> u64 {
        (self.caller.context[context::TROUBLES], self.caller.context[context::UNFINISHED]) = (0, 0);
        let processes = only.map_or(0..self.caller.code.processes(), |only| only.index()..only.index() + 1);
        let mut enabled = self.caller.step(processes.clone(), state, batch);
        if enabled == 0 && only.is_none() {
            self.caller.context[context::STALLED] = 1;
            enabled = self.caller.step(processes, state, batch);
            self.caller.context[context::STALLED] = 0;
        }
        enabled
    }

    fn watch(&mut self, state: &[u64], only: Option<ProcessId>, batch: &mut Batch) -> Option<Watch> {
        let (start, mut watch) = (batch.end, Watch::new(batch.stride));
        self.first_moves(state, only, batch);
        watch.note(Troubles(self.caller.context[context::TROUBLES]), None);
        self.finish(batch, start, Some(&mut watch)).then_some(watch)
    }

    /// The states with a choice that one step from `state` to the goal passes through.
    pub fn route(&mut self, state: &[u64], goal: Goal<'_>) -> Option<Vec<Vec<u64>>> {
        let mut batch = Batch::new(self.layout);
        let watch = self.watch(state, None, &mut batch)?;
        let mut entries = batch.words[..batch.end].chunks(batch.stride);
        Some(watch.route_to(match goal {
            Goal::State(wanted) => parent_in(entries.find(|entry| entry[HEADER_WORDS..] == *wanted)?[0]),
            Goal::Trouble(trouble) => watch.choice_before(trouble)?,
        }))
    }

    #[cold]
    fn expand_watchfully(&mut self, state: &[u64], only: Option<ProcessId>, batch: &mut Batch) {
        let start = batch.end;
        let Some(watch) = self.watch(state, only, batch) else {
            batch.end = start;
            self.caller.context[context::TROUBLES] |= Troubles::LIMIT.0;
            return;
        };
        for (_, is_endless) in watch.interior.loops() {
            if is_endless {
                self.caller.context[context::TROUBLES] |= Troubles::ERROR.0;
            } else {
                let successor = batch.push(u64::MAX);
                successor.copy_from_slice(state);
                self.layout.mark_diverged(successor);
            }
        }
    }

    /// Takes every successor from `position` on to the end of its step. False if it had to give up.
    #[inline]
    fn finish(&mut self, batch: &mut Batch, mut position: usize, mut watch: Option<&mut Watch>) -> bool {
        let mut choices = 0;
        while position < batch.end {
            let entry = &mut batch.words[position..][..batch.stride];
            let parent = parent_in(entry[0]);
            let (mut control, mut reached) = (Control(entry[0] & ((1 << PARENT_SHIFT) - 1)), advanced::TO_THE_END);
            while control != Control::default() && reached == advanced::TO_THE_END {
                if let Some(mover) = control.mover() {
                    reached = self.caller.advance(mover, &mut entry[HEADER_WORDS..], control.is_in_control());
                }
                if reached == advanced::TO_THE_END {
                    control = control.after_mover();
                }
            }
            if let Some(watch) = watch.as_deref_mut() {
                watch.note(Troubles(self.caller.context[context::TROUBLES]), parent);
            }
            let mut number = None;
            if reached == advanced::TO_A_CHOICE {
                entry[0] = control.0;
                self.choosing.copy_from_slice(entry);
                batch.remove(position);
                choices += 1;
                number = self.choose(batch, watch.as_deref_mut(), parent);
                let may_go_on = |watch: &Watch| {
                    number < Some(u32::MAX as usize - 1) && (self.may_go_on)(watch.bytes() + 8 * batch.words.len())
                };
                if choices % UNWATCHED_CHOICES == 0 && !watch.as_deref().is_some_and(may_go_on) {
                    return false;
                }
            } else if reached == advanced::INTO_TROUBLE {
                batch.remove(position);
            } else {
                position += batch.stride;
            }
            if let (Some(watch), Some(parent)) = (watch.as_deref_mut(), parent) {
                watch.interior.link(parent, number);
            }
        }
        true
    }

    /// Adds what can come of the successor in `choosing`. Under a watch, gives its number.
    fn choose(&mut self, batch: &mut Batch, mut watch: Option<&mut Watch>, parent: Option<usize>) -> Option<usize> {
        let mut number = None;
        if let Some(watch) = watch.as_deref_mut() {
            let (visited, is_new) = watch.visit(&self.choosing, parent);
            number = Some(visited);
            if !is_new {
                return number;
            }
        }
        let (control, movers, state) = (Control(self.choosing[0]), self.choosing[1], &self.choosing[HEADER_WORDS..]);
        let (first, mover) = (batch.end, control.mover().expect("somebody has the choice"));
        let is_blocked = self.caller.step(mover..mover + 1, state, batch) == 0;
        if is_blocked {
            batch.push(movers).copy_from_slice(state);
        }
        for position in (first..batch.end).step_by(batch.stride) {
            let own =
                if is_blocked { control.after_mover() } else { Control(batch.words[position]).inheriting(control) };
            batch.words[position] = own.0 | number.map_or(0, |number| (number as u64 + 1) << PARENT_SHIFT);
            batch.words[position + 1] |= movers;
        }
        if let (Some(watch), Some(number)) = (watch, number) {
            watch.note(Troubles(self.caller.context[context::TROUBLES]), Some(number));
            if first == batch.end {
                watch.interior.link(number, None);
            }
        }
        number
    }

    #[inline]
    pub fn independent_process(&mut self, state: &[u64]) -> Option<(ProcessId, bool)> {
        let answer = self.caller.independence(state);
        Some((ProcessId((answer as u32 / 2).checked_sub(1)?), answer % 2 == 1))
    }

    #[inline]
    pub fn observe(&mut self, observation: usize, state: &[u64], letter: &mut [u64]) {
        self.caller.observe(observation, state, letter);
    }
}
