//! The whole graph of a probabilistic model, numbered without gaps, for the numeric engine.

use fixedbitset::FixedBitSet;
use kripke_jit::{Machine, Mark, Purpose, WeightId};
use kripke_model::threads::in_parallel;
use kripke_model::{Budget, ExprId, Halt, Interpreter, Model, Replay, Run, State, Stop};

use crate::Settings;
use crate::space::{Explorer, Recording, Space, StateId, Stored, Successor, View, WORTH_THREADS};

pub struct States {
    pub machine: Machine,
    /// Packed, one after another.
    words: Vec<u64>,
    pub initial: Vec<u32>,
}

/// Each list of starts has one more entry than there are states or moves.
#[derive(Default)]
pub struct Moves {
    /// A state with no move is given a loop of weight one.
    pub starts: Vec<u32>,
    /// For each move, the number of its first command, or [`Moves::LOOP`].
    pub commands: Vec<u32>,
    pub edge_starts: Vec<u32>,
    pub targets: Vec<u32>,
    pub weights: Vec<WeightId>,
}

impl Moves {
    pub const LOOP: u32 = u32::MAX - 1;
}

pub enum Failure {
    /// With the states found.
    Limit(Stop, u64),
    /// A run to a state from which a move is an error.
    Error(Run),
    TooManyStarts,
}

/// The conditions can later be [observed](States::observe).
pub fn unfold(
    model: &Model,
    conditions: Vec<ExprId>,
    settings: Settings,
    budget: &Budget,
) -> Result<(States, Moves), Failure> {
    let recording = Recording { edges: true, fairness: true, ..Recording::default() };
    let machine = Machine::new(model.clone(), Purpose::Checking, vec![conditions]);
    let mut explorer = Explorer::new(machine, recording, settings, budget).map_err(|stop| Failure::Limit(stop, 0))?;
    if let Some(setup) = explorer.setups.iter().find(|setup| setup.halt.is_some()) {
        let run = Run { initial: setup.taken.picks.clone(), ..Run::default() };
        return Err(if setup.halt == Some(Halt::TooLong) { Failure::TooManyStarts } else { Failure::Error(run) });
    }
    explorer.setups = Vec::new();
    while !explorer.space.is_complete() && explorer.space.findings.error.is_none() {
        let outcome = explorer.advance().expect("it has no processes to add");
        outcome.map_err(|stop| Failure::Limit(stop, explorer.space.states()))?;
    }
    let Explorer { machine, mut space, .. } = explorer;
    let (error, limit) = (space.findings.error, |stop, space: &Space| Failure::Limit(stop, space.states()));
    if error.is_none() {
        space.seal().map_err(|stop| limit(stop, &space))?;
    }
    let (view, width, threads) = (space.view(), machine.layout().words(), threads_for(space.states(), settings));
    let ids: Vec<StateId> = match error {
        Some(id) => view.history(id),
        None => (1..view.bound()).filter(|&id| view.is_expanded(id)).collect(),
    };
    let edges = (space.transitions() + space.states()) as usize;
    if error.is_none() && edges >= u32::MAX as usize {
        return Err(limit(Stop::TooManyStates, &space));
    } else if error.is_none() && space.bytes() + 16 * edges + 8 * width * ids.len() > budget.memory {
        return Err(limit(Stop::OutOfMemory, &space));
    }
    let (mut words, mut numbers) = (vec![0; ids.len() * width], vec![0; view.bound() as usize]);
    ids.iter().zip(0..).for_each(|(&id, number)| numbers[id as usize] = number);
    let share = ids.len().div_ceil(threads).max(1);
    in_parallel(threads, ids.chunks(share).zip(words.chunks_mut(share * width)).collect(), |(ids, words)| {
        ids.iter().zip(words.chunks_mut(width)).for_each(|(&id, state)| view.load(id, state));
    });
    let mut initial: Vec<u32> = space.initial.iter().map(|&id| numbers[id as usize]).collect();
    initial.dedup();
    let states = States { machine, words, initial };
    if error.is_some() {
        return Err(Failure::Error(states.run_through(&Vec::from_iter(0..ids.len() as u32))));
    }
    drop(view);
    space.forget_states().map_err(|stop| limit(stop, &space))?;
    let moves = Moves::of(&space.view(), ids.chunks(share).collect(), &numbers);
    Ok((states, moves))
}

fn threads_for(states: u64, settings: Settings) -> usize {
    if states < WORTH_THREADS { 1 } else { settings.threads }
}

/// Replaces `successors` with the state's, or with a loop if it has none.
fn list_edges(view: &View<'_>, id: StateId, successors: &mut Vec<Successor>) {
    view.edges(id, successors);
    if successors.is_empty() {
        successors.push((id, Mark { weight: kripke_jit::ONE, opens: Some(Moves::LOOP) }.into()));
    }
}

/// The first so many, which are taken off.
fn front<'a>(rest: &mut &'a mut [u32], count: usize) -> &'a mut [u32] {
    rest.split_off_mut(..count).expect("they were counted")
}

impl Moves {
    /// A thread counts each share of the states, and then fills in its part of the lists.
    fn of(view: &View<'_>, shares: Vec<&[StateId]>, numbers: &[u32]) -> Self {
        let sizes = in_parallel(shares.len(), shares.clone(), |ids| {
            let (mut successors, mut moves, mut edges) = (Vec::new(), 0, 0);
            for &id in ids {
                list_edges(view, id, &mut successors);
                moves += successors.iter().filter(|&&(_, bits)| Mark::from(bits).opens.is_some()).count();
                edges += successors.len();
            }
            [ids.len(), moves, edges]
        });
        let [states, moves, edges] = [0, 1, 2].map(|kind| sizes.iter().map(|size| size[kind]).sum::<usize>());
        let mut lists = [states + 1, moves, moves + 1, edges, edges].map(|length| vec![0; length]);
        (lists[0][states], lists[2][moves]) = (moves as u32, edges as u32);
        let (mut rest, mut before) = (lists.each_mut().map(Vec::as_mut_slice), (0, 0));
        let parts = shares.into_iter().zip(sizes).map(|(ids, [states, moves, edges])| {
            let lengths = [states, moves, moves, edges, edges];
            let (part, first) = (std::array::from_fn(|list| front(&mut rest[list], lengths[list])), before);
            before = (before.0 + moves, before.1 + edges);
            (ids, first, part)
        });
        let parts: Vec<(_, _, [&mut [u32]; 5])> = parts.collect();
        in_parallel(parts.len(), parts, |(ids, first, [starts, commands, edge_starts, targets, weights])| {
            let (mut successors, mut moves, mut edges) = (Vec::new(), 0, 0);
            for (&id, start) in ids.iter().zip(starts) {
                *start = (first.0 + moves) as u32;
                list_edges(view, id, &mut successors);
                for (target, mark) in successors.iter().map(|&(target, bits)| (target, Mark::from(bits))) {
                    if let Some(command) = mark.opens {
                        (commands[moves], edge_starts[moves]) = (command, (first.1 + edges) as u32);
                        moves += 1;
                    }
                    (targets[edges], weights[edges]) = (numbers[target as usize], mark.weight);
                    edges += 1;
                }
            }
        });
        let [starts, commands, edge_starts, targets, weights] = lists;
        Self { starts, commands, edge_starts, targets, weights }
    }
}

impl States {
    pub fn count(&self) -> usize {
        self.words.len() / self.machine.layout().words()
    }

    pub fn packed(&self, state: usize) -> &[u64] {
        let width = self.machine.layout().words();
        &self.words[state * width..][..width]
    }

    pub fn state(&self, state: usize) -> State {
        self.machine.layout().unpack(self.machine.model(), self.packed(state))
    }

    /// For each condition, the states where it is true, and those where it is an error.
    pub fn observe(&self, settings: Settings) -> Vec<[FixedBitSet; 2]> {
        let mut sets =
            vec![[0; 2].map(|_| FixedBitSet::with_capacity(self.count())); self.machine.observation(0).len()];
        let (threads, bits) = (threads_for(self.count() as u64, settings), usize::BITS as usize);
        let share = self.count().div_ceil(threads * bits).max(1);
        let mut parts: Vec<_> = (0..self.count()).step_by(share * bits).map(|first| (first, Vec::new())).collect();
        for set in sets.as_flattened_mut() {
            parts.iter_mut().zip(set.as_mut_slice().chunks_mut(share)).for_each(|((_, all), own)| all.push(own));
        }
        in_parallel(threads, parts, |(first_state, mut blocks)| {
            let mut generator = self.machine.generator();
            for (place, state) in (first_state..self.count()).take(share * bits).enumerate() {
                let (truths, errors) = generator.observe(0, self.packed(state));
                for (kind, words) in [truths, errors].into_iter().enumerate() {
                    for (first, &(mut word)) in (0..).step_by(64).zip(words) {
                        while word != 0 {
                            let condition = first + word.trailing_zeros() as usize;
                            blocks[2 * condition + kind][place / bits] |= 1 << (place % bits);
                            word &= word - 1;
                        }
                    }
                }
            }
        });
        sets
    }

    /// Has the interpreter find the likeliest move for each step of a path from an initial state.
    pub fn run_through(&self, path: &[u32]) -> Run {
        let (model, mut states) = (self.machine.model(), path.iter().map(|&state| self.state(state as usize)));
        let first = states.next().expect("a path has a state");
        let start =
            Interpreter::new(model).initial().into_iter().find(|setup| setup.state == first).expect("it is initial");
        let (mut run, mut point) =
            (Run { initial: start.taken.picks.clone(), ..Run::default() }, Replay::at(model, start));
        for state in states {
            let fitting = point.options().into_iter().filter(|firing| firing.halt.is_none() && firing.state == state);
            let firing = fitting
                .min_by(|a, b| b.weight.to_f64().total_cmp(&a.weight.to_f64()))
                .expect("the interpreter has the step");
            run.moves.push(firing.taken.clone());
            point = point.after(firing);
        }
        run
    }
}
