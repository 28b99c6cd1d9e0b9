//! A run as the choices made. States are rebuilt by replay.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Firing, Interpreter, Model, Move, ProcessId, State};

/// How many moves shortening may replay in all.
const SHORTENING_EFFORT: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The picks of the model's setup.
    pub initial: Vec<i64>,
    pub moves: Vec<Move>,
    /// The move at which a loop begins. At the end of the moves, it means that the last state repeats.
    pub loop_start: Option<usize>,
}

/// A point in a run.
#[derive(Clone)]
pub struct Replay<'a> {
    pub(crate) model: &'a Model,
    /// What led here.
    pub last: Firing,
}

impl<'a> Replay<'a> {
    pub fn start(model: &'a Model, picks: &[i64]) -> Option<Self> {
        let setups = Interpreter::new(model).picking(&|at, _| picks.get(at).copied()).initial();
        Some(Self { model, last: setups.into_iter().find(|setup| setup.taken.picks == picks)? })
    }

    pub fn at(model: &'a Model, last: Firing) -> Self {
        Self { model, last }
    }

    pub fn state(&self) -> &State {
        &self.last.state
    }

    /// The process that has control and can use it. With none, the run is between steps.
    pub fn holder(&self) -> Option<ProcessId> {
        self.last.holder.filter(|&holder| !Interpreter::new(self.model).moves_of(self.state(), holder).is_empty())
    }

    pub fn options(&self) -> Vec<Firing> {
        let interpreter = Interpreter::new(self.model);
        if self.last.halt.is_some() { Vec::new() } else { interpreter.moves(self.state(), self.last.holder) }
    }

    pub fn is_stuck(&self) -> bool {
        let interpreter = Interpreter::new(self.model);
        self.model.actors().all(|(process, _)| interpreter.moves_of(self.state(), process).is_empty())
            && self.options().is_empty()
    }

    pub fn after(&self, last: Firing) -> Self {
        Self { model: self.model, last }
    }

    /// The point after `wanted`, if the model allows that move here.
    pub fn after_move(&self, wanted: &Move) -> Option<Self> {
        let among = |firings: Vec<Firing>| firings.into_iter().find(|firing| firing.taken == *wanted);
        let mover = wanted.parts.first().map(|part| part.process);
        let is_free =
            |&mover: &ProcessId| self.last.halt.is_none() && self.last.holder.is_none_or(|holder| holder == mover);
        let picker = |at: usize, _| wanted.picks.get(at).copied();
        let guided = Interpreter::new(self.model).picking(&picker);
        let direct = mover.filter(is_free).and_then(|mover| among(guided.moves_of(self.state(), mover)));
        Some(self.after(direct.or_else(|| among(self.options()))?))
    }
}

impl Run {
    /// Calls `visit` at the start and after each move. `None` if the model does not allow the run.
    pub fn replay<'a>(&self, model: &'a Model, mut visit: impl FnMut(&Replay<'a>)) -> Option<Replay<'a>> {
        let mut point = Replay::start(model, &self.initial)?;
        visit(&point);
        for next in &self.moves {
            point = point.after_move(next)?;
            visit(&point);
        }
        Some(point)
    }

    /// For a run that ends inside a step that can go on for ever: the run up to and round the loop, if that is short.
    pub fn with_inner_loop(mut self, model: &Model) -> Option<Self> {
        let end = self.replay(model, |_| {})?;
        let (mut ways, mut seen) = (VecDeque::from([(end.clone(), Vec::new())]), FxHashSet::default());
        while let Some((point, moves)) = ways.pop_front().filter(|_| seen.len() < SHORTENING_EFFORT / 10) {
            if !moves.is_empty() && point.state() == end.state() {
                self.moves.extend(moves);
                break;
            }
            for firing in point
                .options()
                .into_iter()
                .filter(|firing| firing.holder.is_some() && seen.insert(firing.state.clone()))
            {
                let moves = [moves.as_slice(), std::slice::from_ref(&firing.taken)].concat();
                ways.extend(Some((point.after(firing), moves)).filter(|(next, _)| next.holder().is_some()));
            }
        }
        let (mut visits, mut position, mut repetition) = (FxHashMap::default(), 0, None);
        self.replay(model, |point| {
            match point.holder() {
                Some(holder) if repetition.is_none() => {
                    repetition =
                        visits.insert((holder, point.state().clone()), position).map(|first| (first, position));
                }
                Some(_) => {}
                None => visits.clear(),
            }
            position += 1;
        })?;
        self.moves.truncate(repetition.map_or(usize::MAX, |(_, again)| again));
        Some(Self { loop_start: repetition.map(|(first, _)| first), ..self })
    }

    /// Ends the run at its first point that is a `goal`, and drops steps that are not needed to get there.
    /// `None` if the model does not allow the run, or it meets no goal.
    pub fn shortened(self, model: &Model, goal: impl Fn(&Replay<'_>) -> bool) -> Option<Self> {
        let mut effort = 0;
        // The moves that lead from `point` to a goal.
        let needed = |mut point: Replay<'_>, moves: &[Move], effort: &mut usize| {
            let mut count = 0;
            while !goal(&point) {
                *effort += 1;
                point = point.after_move(moves.get(count)?)?;
                count += 1;
            }
            Some(count)
        };
        let Self { initial, mut moves, .. } = self;
        moves.truncate(needed(Replay::start(model, &initial)?, &moves, &mut 0)?);
        if moves.len() < SHORTENING_EFFORT / 4 && !model.is_synchronous() {
            let (mut boundaries, mut position) = (Vec::new(), 0);
            Self { initial: initial.clone(), moves: moves.clone(), loop_start: None }.replay(model, |point| {
                boundaries.extend(point.holder().is_none().then(|| (position, point.clone())));
                position += 1;
            })?;
            for pair in boundaries.windows(2).rev() {
                let ((start, before), end) = (&pair[0], pair[1].0.min(moves.len()));
                if effort < SHORTENING_EFFORT
                    && let Some(count) = needed(before.clone(), &moves[end..], &mut effort)
                {
                    moves.truncate(end + count);
                    moves.drain(*start..end);
                }
            }
        }
        Some(Self { initial, moves, loop_start: None })
    }
}
