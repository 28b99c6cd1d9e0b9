//! Makes the moves of a probabilistic model from the outcomes of its commands. Commands that share an action write
//! different variables, so their changes to the packed state simply combine.

mod drawing;

use std::ops::Range;

use kripke_model::{Dynamics, Edge, Function, Interpreter, Number, Sync};
use rustc_hash::FxHashMap;

use crate::code::Caller;
use crate::protocol::{HEADER_WORDS, context};
use crate::selection::Selection;
use crate::weights::{Mark, ONE, WeightId, ZERO};
use crate::{Batch, Machine, Troubles};
pub use drawing::Drawn;

/// Only so many of a command's outcomes are compared with each other.
const MOST_COMPARED: usize = 8;

/// The limits are looked at only for a state with more successors than the first, and the second is one itself.
const MANY_SUCCESSORS: usize = 1 << 16;
const MOST_SUCCESSORS: usize = 1 << 23;

struct Command<'a> {
    edge: &'a Edge,
    outcomes: usize,
    /// Its action, and its process's place among the participants.
    share: Option<(usize, usize)>,
    /// The bits of the state that its weights depend on, unless there are none.
    mask: Option<Vec<u64>>,
    /// Where its weights begin in the list, or `None` if they are improper: for any state, or by those bits.
    constant: Option<Option<usize>>,
    known: FxHashMap<Vec<u64>, Option<usize>>,
}

/// An enabled command, and where its entries begin.
type Offer = (usize, usize);

pub struct Joiner<'a> {
    machine: &'a Machine,
    caller: Option<Caller<'a>>,
    commands: Vec<Command<'a>>,
    /// By module, for the interpreter.
    selections: Vec<Selection>,
    weights: Vec<WeightId>,
    products: FxHashMap<(WeightId, WeightId), WeightId>,
    sums: FxHashMap<(WeightId, WeightId), WeightId>,
    /// Of the command in hand.
    merged: Vec<WeightId>,
    /// By the number of moves, the share of each.
    shares: Vec<WeightId>,
    entries: Batch,
    /// By action and participant.
    offers: Vec<Vec<Vec<Offer>>>,
    /// The actions and participants that have offers.
    touched: Vec<(usize, usize)>,
    /// The offers of each move, one move after another.
    parts: Vec<Offer>,
    moves: Vec<Range<usize>>,
    key: Vec<u64>,
    tally: drawing::Tally,
    /// Told the bytes that a state's successors need.
    pub may_go_on: Box<dyn Fn(usize) -> bool + 'a>,
}

impl<'a> Joiner<'a> {
    pub fn new(machine: &'a Machine, caller: Option<Caller<'a>>) -> Self {
        let (model, layout) = (machine.model(), machine.layout());
        let command = |(process, edge): (_, &'a Edge)| {
            let read = model.variables_in(edge.draw().0.iter().flat_map(|(weight, _)| weight.expressions()));
            let place = |action: usize| model.actions[action].participants.iter().position(|&other| other == process);
            let share = if let Sync::Joint(action) = edge.sync {
                place(action.index()).map(|at| (action.index(), at))
            } else {
                None
            };
            let mask = (!read.is_empty()).then(|| layout.mask_of(model, read));
            Command { edge, outcomes: edge.draw().0.len(), share, mask, constant: None, known: FxHashMap::default() }
        };
        let commands =
            model.actors().flat_map(|(id, process)| process.edges().map(move |edge| (id, edge))).map(command).collect();
        let offers = model.actions.iter().map(|action| vec![Vec::new(); action.participants.len()]).collect();
        let (weights, products, sums, merged, touched, parts, moves, key) = Default::default();
        Self {
            machine,
            selections: model.actors().filter(|_| caller.is_none()).map(|(id, _)| Selection::of(model, id)).collect(),
            caller,
            commands,
            weights,
            products,
            sums,
            merged,
            shares: vec![ONE; 2],
            entries: Batch::new(layout),
            offers,
            touched,
            parts,
            moves,
            key,
            tally: drawing::Tally::default(),
            may_go_on: Box::new(|_| true),
        }
    }

    /// Adds the successors, each with its [`Mark`].
    pub fn expand(&mut self, state: &[u64], batch: &mut Batch) -> Troubles {
        let is_sound = self.list_offers(state);
        if !self.list_moves() {
            return Troubles::LIMIT;
        }
        let share = if self.machine.model().dynamics() == Some(Dynamics::DiscreteChain) {
            self.share(self.moves.len())
        } else {
            ONE
        };
        let first = batch.end;
        for number in 0..self.moves.len() {
            if let Err(troubles) = self.add_move(self.moves[number].clone(), share, state, first, batch) {
                batch.end = first;
                return troubles;
            }
        }
        if is_sound { Troubles::NONE } else { Troubles::ERROR }
    }

    /// For so many successors of so many words each.
    #[inline]
    fn has_room(&self, successors: usize, words: usize) -> bool {
        successors <= MANY_SUCCESSORS || successors <= MOST_SUCCESSORS && (self.may_go_on)(8 * words * successors)
    }

    fn interpret(&mut self, packed: &[u64]) -> bool {
        let (model, layout) = (self.machine.model(), self.machine.layout());
        let (interpreter, state) = (Interpreter::new(model), layout.unpack(model, packed));
        let value = |key| interpreter.evaluate(&state, key).expect("a guard that may fail has no key");
        for number in self.selections.iter().flat_map(|selection| selection.candidates(value(selection.key))) {
            let command = &self.commands[number];
            let Ok(is_enabled) = interpreter.holds(&state, command.edge.guard) else { return false };
            for group in command.edge.outcomes().filter(|_| is_enabled) {
                let (mut after, position) = (state.clone(), self.entries.end);
                let store = |one: &kripke_model::Assignment| {
                    interpreter
                        .evaluate(&state, one.value)
                        .map(|value| after.0[model[one.variable].cells().start] = value)
                };
                let has_failed = group.iter().try_for_each(store).is_err();
                layout.pack(model, &after, self.entries.push(has_failed.into()));
                self.entries.words[position] = number as u64;
            }
        }
        true
    }

    /// An enabled command that is alone is a move at once. Says whether that went without an error.
    #[inline]
    fn list_offers(&mut self, state: &[u64]) -> bool {
        self.entries.clear();
        let is_sound = match &mut self.caller {
            Some(caller) => {
                caller.context[context::TROUBLES] = 0;
                caller.step(0..caller.code.processes(), state, &mut self.entries);
                Troubles(caller.context[context::TROUBLES]) == Troubles::NONE
            }
            None => self.interpret(state),
        };
        self.parts.clear();
        self.moves.clear();
        let mut position = 0;
        while position < self.entries.end {
            let number = self.entries.words[position] as usize;
            match self.commands[number].share {
                Some((action, place)) => {
                    self.touched.extend(self.offers[action][place].is_empty().then_some((action, place)));
                    self.offers[action][place].push((number, position));
                }
                None => {
                    self.parts.push((number, position));
                    self.moves.push(self.parts.len() - 1..self.parts.len());
                }
            }
            position += self.commands[number].outcomes * self.entries.stride;
        }
        is_sound
    }

    fn clear_offers(&mut self) {
        self.touched.drain(..).for_each(|(action, place)| self.offers[action][place].clear());
    }

    /// Adds the joint moves. Says whether there was room for them.
    fn list_moves(&mut self) -> bool {
        let mut has_room = true;
        for offers in self.touched.iter().filter(|&&(_, place)| place == 0).map(|&(action, _)| &self.offers[action]) {
            let count = offers.iter().fold(1usize, |count, own| count.saturating_mul(own.len()));
            has_room &= self.has_room(count.saturating_add(self.moves.len()), 2 * offers.len() + 2);
            for mut combination in 0..if has_room { count } else { 0 } {
                for own in offers {
                    self.parts.push(if own.len() == 1 { own[0] } else { own[combination % own.len()] });
                    combination = if own.len() == 1 { combination } else { combination / own.len() };
                }
                self.moves.push(self.parts.len() - offers.len()..self.parts.len());
            }
        }
        self.clear_offers();
        has_room
    }

    fn share(&mut self, moves: usize) -> WeightId {
        while self.shares.len() <= moves {
            self.shares
                .push(self.machine.weights.id(Number::ONE.apply(Function::Divide, &(self.shares.len() as i64).into())));
        }
        self.shares[moves]
    }

    /// Where the command's weights in this state begin in the list.
    #[inline]
    fn weights_of(&mut self, command: usize, state: &[u64]) -> Option<usize> {
        let (command, machine) = (&mut self.commands[command], self.machine);
        if let Some(known) = command.constant {
            return known;
        }
        self.key.clear();
        self.key.extend(command.mask.iter().flatten().zip(state).map(|(mask, word)| mask & word));
        if let Some(&known) = command.known.get(&self.key) {
            return known;
        }
        let (branches, fault) = command.edge.draw();
        let weights = Interpreter::new(machine.model()).weights(
            &machine.layout().unpack(machine.model(), state),
            branches,
            fault,
        );
        let start = weights.ok().map(|weights| {
            self.weights.extend(weights.into_iter().map(|weight| machine.weights.id(weight)));
            self.weights.len() - branches.len()
        });
        command.constant = command.mask.is_none().then_some(start);
        command.known.insert(self.key.clone(), start);
        start
    }

    /// Outcomes often come to the same, as when they set what is already set. Joint moves would multiply those.
    #[inline]
    fn merge_outcomes(&mut self, weights: Range<usize>, position: usize) {
        self.merged.clear();
        self.merged.extend_from_slice(&self.weights[weights]);
        let entry =
            |outcome: usize| &self.entries.words[position + outcome * self.entries.stride..][..self.entries.stride];
        for later in 1..self.merged.len().min(MOST_COMPARED) {
            if let Some(first) =
                (0..later).find(|&earlier| entry(earlier).iter().zip(entry(later)).all(|(a, b)| a == b))
            {
                let pair = (self.merged[first], std::mem::replace(&mut self.merged[later], ZERO));
                self.merged[first] = *self
                    .sums
                    .entry(pair)
                    .or_insert_with(|| self.machine.weights.combined(pair.0, Function::Add, pair.1));
            }
        }
    }

    /// Multiplies the successors so far, from one that is the state itself, by each command's outcomes in turn.
    /// The state's successors begin at `first`.
    #[inline]
    fn add_move(
        &mut self,
        parts: Range<usize>,
        share: WeightId,
        state: &[u64],
        first: usize,
        batch: &mut Batch,
    ) -> Result<(), Troubles> {
        let (start, stride, first_command) = (batch.end, batch.stride, self.parts[parts.start].0);
        batch.push(share.into()).copy_from_slice(state);
        for part in parts {
            let (command, position) = self.parts[part];
            let (weights, so_far) = (self.weights_of(command, state).ok_or(Troubles::ERROR)?, batch.end - start);
            self.merge_outcomes(weights..weights + self.commands[command].outcomes, position);
            let weights = &self.merged;
            let possible = weights.iter().filter(|&&weight| weight != ZERO).count();
            let words = start - first + so_far * possible;
            if words > MANY_SUCCESSORS && !self.has_room(words / stride, stride) {
                return Err(Troubles::LIMIT);
            }
            batch.reserve(so_far / stride * possible);
            (1..possible).for_each(|copy| batch.words.copy_within(start..start + so_far, start + copy * so_far));
            batch.end = start + possible * so_far;
            let outcomes = weights
                .iter()
                .zip(self.entries.words[position..].chunks(stride))
                .filter(|&(&weight, _)| weight != ZERO);
            for ((&weight, entry), block) in outcomes.zip(batch.words[start..batch.end].chunks_mut(so_far.max(1))) {
                (entry[1] == 0).then_some(()).ok_or(Troubles::ERROR)?;
                let mut last = (ONE, weight);
                for successor in block.chunks_exact_mut(stride) {
                    let before = successor[1] as WeightId;
                    if before != last.0 && weight != ONE {
                        last = (
                            before,
                            *self
                                .products
                                .entry((before, weight))
                                .or_insert_with(|| self.machine.weights.combined(before, Function::Multiply, weight)),
                        );
                    }
                    successor[1] = if weight == ONE { before } else { last.1 }.into();
                    let changes = entry[HEADER_WORDS..].iter().zip(state).map(|(after, before)| after ^ before);
                    successor[HEADER_WORDS..].iter_mut().zip(changes).for_each(|(word, change)| *word ^= change);
                }
            }
        }
        if batch.end > start {
            batch.words[start + 1] =
                Mark { weight: batch.words[start + 1] as WeightId, opens: Some(first_command as u32) }.into();
        }
        Ok(())
    }
}
