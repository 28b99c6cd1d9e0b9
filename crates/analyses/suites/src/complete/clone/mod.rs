//! A complete suite for one extra state.
//!
//! The groundwork identifies every state, and the target of every transition. If a device passes it, each transition
//! leads either to the right state or to the one extra state, and all that lead there are meant for one state, the
//! original. The extra state is its clone. So whichever state the original is, the transitions into all others are right.
//!
//! The transitions into a state are then proved in order. Suppose that one is the first to enter the clone. If tests
//! show that on each input the clone answers and goes where the original does, the device is right. Those tests may
//! lie anywhere in a long walk, as long as it has not been through the clone in a way that is still in doubt. Any
//! inputs will do to refute the wrong states, since nearly all of their behaviour is known.

mod knowledge;
mod planner;

use std::collections::VecDeque;

use kripke_model::{Budget, Stop};

use super::mealy::{Mealy, Word};
use knowledge::{Fate, Knowledge, Question, Rival};
pub use planner::Distances;
use planner::Planner;

/// The choices that no rule makes best for every machine.
#[derive(Clone, Copy)]
pub struct Style {
    pub beam: usize,
    pub reuses_plans: bool,
    /// The share of a fresh start that asking a question again is expected to cost.
    pub repetition: f32,
    /// What a step away from the transition counts for, at the end of a question.
    pub homing: f32,
    /// By how many steps the transition's own state is preferred to another with work, for that.
    pub loyalty: f32,
    /// What it is worth to begin another question on the way. It is less than a step.
    pub overlap: f32,
    /// Whether transitions that are used alike get their ranks at random, and loops any rank.
    pub shuffles: bool,
    /// How far from its end a test of the groundwork may go for more work.
    pub reach: usize,
    pub patience: f32,
    pub seed: u64,
}

impl Style {
    /// The first is the usual best. `rivals` is the size of the job.
    pub fn numbered(number: usize, rivals: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let mut one_of = |values: &[f32]| values[if number == 0 { 0 } else { random.usize(..values.len()) }];
        Self {
            beam: if rivals < 1 << 20 { 6 } else { 3 },
            reuses_plans: rivals > 1 << 15,
            repetition: one_of(&[0.7, 0.3, 1.0, 1.5]),
            homing: one_of(&[0.5, 0.0, 0.3, 0.8, 1.0]),
            loyalty: one_of(&[1.0, 0.0, 100.0]),
            overlap: one_of(&[0.3, 0.0, 0.1, 0.6, 0.9]),
            shuffles: one_of(&[0.0, 1.0]) > 0.0,
            reach: one_of(&[1.0, 0.0, 2.0, 100.0]) as usize,
            patience: one_of(&[2.0, 1.0, 3.0]),
            seed: number as u64,
        }
    }
}

/// A test that is being made.
#[derive(Default)]
struct Walk {
    word: Word,
    state: u32,
    /// The highest rank of the transitions by which it has come to this state and stayed there.
    stay: u32,
    /// By state: the inputs that it took there, each with the highest such rank at the time.
    doubts: Vec<Vec<(u32, u32)>>,
    last: usize,
    /// The last transition, if the walk was in no doubt before it.
    entry: Option<usize>,
    /// The questions that it is asking, each with the rivals that it can still refute.
    asking: Vec<(Question, Vec<Rival>)>,
}

struct Builder<'a> {
    machine: &'a Mealy,
    knowledge: Knowledge<'a>,
    planner: Planner<'a>,
    distances: &'a Distances,
    /// By state, its transitions that may have open questions, the lowest rank last.
    open: Vec<Vec<usize>>,
    /// By state, what its rivals last cost to refute, and how much more a question that is under way may cost.
    costs: Vec<f32>,
    patience: f32,
    random: fastrand::Rng,
}

pub fn suite(
    machine: &Mealy,
    identifiers: &[Vec<Word>],
    distances: &Distances,
    groundwork: &[Word],
    style: Style,
    budget: &Budget<'_>,
) -> Result<Vec<Word>, Stop> {
    let mut random = fastrand::Rng::with_seed(style.seed);
    let ranks = ranks(machine, groundwork, style.shuffles.then_some(&mut random));
    let own = |state: usize| {
        let mut transitions: Vec<usize> =
            (state * machine.inputs..(state + 1) * machine.inputs).filter(|&one| ranks[one] > 0).collect();
        transitions.sort_by_key(|&one| !ranks[one]);
        transitions
    };
    let (open, planner) = ((0..machine.states).map(own).collect(), Planner::new(distances, identifiers, style));
    let mut builder = Builder {
        machine,
        open,
        knowledge: Knowledge::new(machine, identifiers, ranks),
        planner,
        distances,
        costs: identifiers.iter().map(|words| words[0].len() as f32).collect(),
        patience: style.patience,
        random: random.fork(),
    };
    groundwork.iter().for_each(|word| _ = builder.walk(word));
    let mut tests = groundwork.to_vec();
    random.shuffle(&mut tests);
    for test in &mut tests {
        let walk = builder.walk(test);
        *test = builder.go_on(walk, Some(style.reach), budget)?;
    }
    while let Some(entry) = (0..machine.states as u32).rev().find_map(|state| builder.open_at(state).last().copied()) {
        let (source, input) = machine.parts(entry);
        let mut walk = builder.walk(&[machine.way_to(source), vec![input]].concat());
        builder.ask(&mut walk);
        tests.push(builder.go_on(walk, None, budget)?);
    }
    Ok(tests)
}

/// Those that the identifiers use come first, since a walk cannot avoid them. Loops come last, so that a walk that has
/// entered a state can go on with them.
fn ranks(machine: &Mealy, groundwork: &[Word], random: Option<&mut fastrand::Rng>) -> Vec<u32> {
    let mut uses = vec![0; machine.states * machine.inputs];
    groundwork.iter().flat_map(|word| machine.along(0, word)).for_each(|transition| uses[transition] += 1);
    let mut order: Vec<usize> = (0..uses.len()).filter(|&transition| machine.needs_proof(transition)).collect();
    let loops_come_last = random.map(|random| random.shuffle(&mut order)).is_none();
    order.sort_by_key(|&one| (loops_come_last && machine.parts(one).0 == machine.target(one), -uses[one]));
    let mut ranks = vec![0; uses.len()];
    order.into_iter().zip(1..).for_each(|(transition, rank)| ranks[transition] = rank);
    ranks
}

impl Builder<'_> {
    fn walk(&mut self, word: &[u32]) -> Walk {
        let mut walk = Walk { doubts: vec![Vec::new(); self.machine.states], ..Walk::default() };
        word.iter().for_each(|&input| self.step(&mut walk, input));
        walk
    }

    /// Whether the walk is where it should be, if this transition is the first to enter the clone.
    fn is_clear_for(&self, walk: &Walk, entry: usize) -> bool {
        let (original, rank) = (self.machine.target(entry), self.knowledge.ranks[entry]);
        let is_harmless =
            |&(input, stay): &(u32, u32)| stay < rank || self.knowledge.is_settled(Question { entry, input });
        let may_be_there = walk.state == original && self.machine.parts(entry).0 == original && walk.stay >= rank;
        !may_be_there && walk.doubts[original as usize].iter().all(is_harmless)
    }

    fn step(&mut self, walk: &mut Walk, input: u32) {
        let (state, transition, knowledge) =
            (walk.state, self.machine.transition(walk.state, input), &mut self.knowledge);
        walk.asking.retain_mut(|(question, rivals)| {
            rivals.retain_mut(|rival| match knowledge.fate(question.entry, *rival, state, input) {
                Fate::Goes(next) => {
                    *rival = next;
                    true
                }
                Fate::Escaped => false,
                Fate::Refuted => {
                    knowledge.refute(*question, rival.name);
                    false
                }
            });
            !rivals.is_empty() && !knowledge.is_settled(*question)
        });
        if let Some(question) =
            walk.entry.map(|entry| Question { entry, input }).filter(|&question| !knowledge.is_settled(question))
        {
            knowledge.see(question);
            walk.asking.push((question, knowledge.rivals(question)));
        }
        match walk.doubts[state as usize].iter_mut().find(|(own, _)| *own == input) {
            Some((_, stay)) => *stay = walk.stay.max(*stay),
            None => walk.doubts[state as usize].extend((walk.stay > 0).then_some((input, walk.stay))),
        }
        walk.entry = Some(transition).filter(|&entry| self.knowledge.open[entry] > 0 && self.is_clear_for(walk, entry));
        walk.state = self.machine.target(transition);
        walk.stay = self.knowledge.ranks[transition].max(if walk.state == state { walk.stay } else { 0 });
        walk.last = transition;
        walk.word.push(input);
    }

    fn open_at(&mut self, state: u32) -> &[usize] {
        let had_work = !self.open[state as usize].is_empty();
        self.open[state as usize].retain(|&entry| self.knowledge.open[entry] > 0);
        if had_work && self.open[state as usize].is_empty() {
            let working: Vec<u32> =
                (0..self.machine.states as u32).filter(|&state| !self.open[state as usize].is_empty()).collect();
            let nearest = |from| working.iter().map(|&to| self.distances.onward(from, to)).min().unwrap_or(0);
            self.planner.to_work = (0..self.machine.states as u32).map(nearest).collect();
        }
        &self.open[state as usize]
    }

    /// Asks an open question of the walk's last transition. Says whether there was one.
    fn ask(&mut self, walk: &mut Walk) -> bool {
        let Some(entry) = walk.entry.filter(|&entry| self.knowledge.open[entry] > 0) else { return false };
        let open =
            self.machine.moves(walk.state).filter(|&(input, _)| !self.knowledge.is_settled(Question { entry, input }));
        // An input that is itself an open transition may answer two questions at once.
        let promise = |&(input, target): &(u32, u32)| {
            (
                self.knowledge.open[self.machine.transition(walk.state, input)] > 0,
                target == walk.state,
                self.random.u8(..),
            )
        };
        let (input, _) = open.max_by_key(promise).expect("a question is open");
        self.step(walk, input);
        if let Some((question, rivals)) =
            walk.asking.last().filter(|(question, _)| *question == Question { entry, input }).cloned()
        {
            let plan = self.planner.plan(&self.knowledge, question, walk.state, rivals, walk.last, f32::INFINITY);
            self.costs[walk.state as usize] = plan.cost;
            plan.word.into_iter().for_each(|input| self.step(walk, input));
        }
        true
    }

    /// Settles a question that the walk has begun by the way, if that is cheaper than asking it afresh.
    fn finish_one(&mut self, walk: &mut Walk) -> bool {
        let whole = walk
            .asking
            .iter()
            .filter(|(question, rivals)| !rivals.is_empty() && rivals.len() >= self.knowledge.left(*question));
        let plans = whole.take(3).map(|(question, rivals)| {
            self.planner.plan(
                &self.knowledge,
                *question,
                walk.state,
                rivals.clone(),
                walk.last,
                self.costs[self.knowledge.answer(*question) as usize] + self.patience,
            )
        });
        let best = plans.filter(|plan| plan.escaped == 0).min_by(|a, b| a.cost.total_cmp(&b.cost));
        best.map(|plan| plan.word.into_iter().for_each(|input| self.step(walk, input))).is_some()
    }

    /// Asks questions for as long as one is within `reach`, or else nearer than a reset would bring it.
    fn go_on(&mut self, mut walk: Walk, reach: Option<usize>, budget: &Budget<'_>) -> Result<Word, Stop> {
        loop {
            budget.check()?;
            if !self.finish_one(&mut walk) && !self.ask(&mut walk) {
                let Some(way) = self.way_to_work(&walk, reach) else { return Ok(walk.word) };
                way.into_iter().for_each(|input| self.step(&mut walk, input));
            }
        }
    }

    /// A shortest word that ends with an open transition for which the walk is clear.
    fn way_to_work(&mut self, walk: &Walk, reach: Option<usize>) -> Option<Word> {
        let (mut queue, mut arrivals) = (VecDeque::from([(walk.state, 0)]), vec![None; self.machine.states]);
        while let Some((state, distance)) =
            queue.pop_front().filter(|&(_, distance)| reach.is_none_or(|reach| distance <= reach))
        {
            let mut way: Word =
                std::iter::successors(arrivals[state as usize], |&(before, _): &(u32, u32)| arrivals[before as usize])
                    .map(|(_, input)| input)
                    .collect();
            way.reverse();
            self.open_at(state);
            let is_direct = distance <= usize::from(self.distances.onward(walk.state, state));
            let entry = self.open[state as usize]
                .iter()
                .rev()
                .find(|&&entry| is_direct && self.is_clear_for(walk, entry) && self.stays_clear(walk, &way, entry));
            if let Some(&entry) = entry {
                return Some([way, vec![self.machine.parts(entry).1]].concat());
            }
            // Transitions of low rank leave the least doubt.
            let mut moves: Vec<(u32, u32)> =
                self.machine.moves(state).filter(|&(_, next)| next != walk.state).collect();
            moves.sort_by_key(|&(input, _)| self.knowledge.ranks[self.machine.transition(state, input)]);
            for (input, next) in moves {
                if arrivals[next as usize].is_none() {
                    arrivals[next as usize] = Some((state, input));
                    queue.push_back((next, distance + 1));
                }
            }
        }
        None
    }

    /// Whether a way with no loop brings no new doubt about the entry.
    fn stays_clear(&self, walk: &Walk, way: &[u32], entry: usize) -> bool {
        let (original, rank, mut stay) = (self.machine.target(entry), self.knowledge.ranks[entry], walk.stay);
        self.machine.along(walk.state, way).chain([entry]).all(|transition| {
            let ((state, input), before) =
                (self.machine.parts(transition), std::mem::replace(&mut stay, self.knowledge.ranks[transition]));
            state != original
                || before < rank
                || transition != entry && self.knowledge.is_settled(Question { entry, input })
        })
    }
}
