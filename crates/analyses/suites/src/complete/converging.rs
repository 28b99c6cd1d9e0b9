//! A complete suite for any number of extra states, after the SPY method of Simão, Petrenko and Yevtushenko.
//!
//! A transition is proved by following it with every word as long as there are extra states, and then with the
//! identifiers of where that leads. A proved transition is as good a way to its target as the shortest. So a check may
//! go on from the end of any test whose transitions are all proved, and needs no reset.

use std::collections::VecDeque;

use kripke_model::{Budget, Stop};

use super::mealy::{Mealy, Word};

/// How many transitions the search for a test to go on from may look at.
const LOOKOUT: usize = 400;

struct Builder<'a> {
    machine: &'a Mealy,
    tests: Vec<Word>,
    /// By test: where it ends, and those of its transitions that may not be proved yet.
    ends: Vec<(u32, Vec<usize>)>,
    is_proved: Vec<bool>,
    /// By transition, the tests that wait for its proof.
    waiting: Vec<Vec<u32>>,
    /// By state, the tests that end there and may go on.
    ready: Vec<Vec<u32>>,
    /// By state, a proved transition from each other state that has one to it, and one to each other state.
    sources: Vec<Vec<usize>>,
    exits: Vec<Vec<usize>>,
    /// By state, its transitions that may not be proved yet.
    open: Vec<Vec<usize>>,
    /// The transitions that some test waits for.
    awaited: VecDeque<usize>,
    /// By state: the search that last came there, and by which transition.
    visits: Vec<(usize, usize)>,
    searches: usize,
}

/// `groundwork` has every shortest way, followed by each word of up to `extra` inputs and then by the identifiers.
pub fn suite(
    machine: &Mealy,
    identifiers: &[Vec<Word>],
    groundwork: Vec<Word>,
    extra: usize,
    budget: &Budget<'_>,
) -> Result<Vec<Word>, Stop> {
    let transitions = machine.states * machine.inputs;
    let own = |state: usize| {
        (state * machine.inputs..(state + 1) * machine.inputs).filter(|&transition| machine.needs_proof(transition))
    };
    let mut builder = Builder {
        machine,
        tests: Vec::new(),
        ends: Vec::new(),
        is_proved: vec![false; transitions],
        waiting: vec![Vec::new(); transitions],
        ready: vec![Vec::new(); machine.states],
        sources: vec![Vec::new(); machine.states],
        exits: vec![Vec::new(); machine.states],
        open: (0..machine.states).map(|state| own(state).rev().collect()).collect(),
        awaited: VecDeque::new(),
        visits: vec![(0, 0); machine.states],
        searches: 0,
    };
    for state in 0..machine.states as u32 {
        let on_shortest_ways = machine
            .moves(state)
            .map(|(input, _)| machine.transition(state, input))
            .filter(|&one| !machine.needs_proof(one));
        on_shortest_ways.for_each(|transition| builder.accept(transition));
    }
    for word in groundwork {
        budget.check()?;
        let test = builder.begin();
        builder.extend(test, &word);
    }
    let (mut here, mut unvisited) = (0, 0..machine.states);
    while let Some(transition) = builder.next_transition(here, &mut unvisited) {
        let (source, input) = machine.parts(transition);
        for (word, state) in machine.words(machine.target(transition), extra) {
            budget.check()?;
            for identifier in &identifiers[state as usize] {
                let (test, way) = builder.approach(source);
                here = builder.extend(test, &[&way[..], &[input], &word, identifier].concat());
            }
        }
        builder.accept(transition);
    }
    Ok(builder.tests)
}

impl Builder<'_> {
    fn begin(&mut self) -> u32 {
        self.tests.push(Word::new());
        self.ends.push((0, Vec::new()));
        self.tests.len() as u32 - 1
    }

    /// Gives the state where it then ends.
    fn extend(&mut self, test: u32, word: &[u32]) -> u32 {
        let (end, doubts) = &mut self.ends[test as usize];
        for transition in self.machine.along(*end, word) {
            doubts.extend(Some(transition).filter(|&transition| !self.is_proved[transition]));
            *end = self.machine.target(transition);
        }
        self.tests[test as usize].extend(word);
        self.file(test);
        self.ends[test as usize].0
    }

    fn file(&mut self, test: u32) {
        let (end, doubts) = &mut self.ends[test as usize];
        while doubts.pop_if(|&mut transition| self.is_proved[transition]).is_some() {}
        match doubts.last() {
            Some(&transition) => {
                self.awaited.extend(self.waiting[transition].is_empty().then_some(transition));
                self.waiting[transition].push(test);
            }
            None => self.ready[*end as usize].push(test),
        }
    }

    fn accept(&mut self, transition: usize) {
        let (source, target) = (self.machine.parts(transition).0, self.machine.target(transition));
        self.is_proved[transition] = true;
        if source != target && self.exits[source as usize].iter().all(|&other| self.machine.target(other) != target) {
            self.exits[source as usize].push(transition);
            self.sources[target as usize].push(transition);
        }
        std::mem::take(&mut self.waiting[transition]).into_iter().for_each(|test| self.file(test));
    }

    fn open_at(&mut self, state: usize) -> Option<usize> {
        while self.open[state].pop_if(|&mut transition| self.is_proved[transition]).is_some() {}
        self.open[state].last().copied()
    }

    /// One that holds up a test, or else a near one, or else any.
    fn next_transition(&mut self, here: u32, unvisited: &mut std::ops::Range<usize>) -> Option<usize> {
        while let Some(transition) = self.awaited.pop_front() {
            if !self.is_proved[transition] {
                return Some(transition);
            }
        }
        let near = self.nearest(here, true, u32::MAX, |builder, state| builder.open_at(state as usize).is_some());
        while near.is_none() && unvisited.start < unvisited.end && self.open_at(unvisited.start).is_none() {
            unvisited.start += 1;
        }
        self.open_at(near.map(|state| state as usize).or(unvisited.clone().next())?)
    }

    /// A test that may go on, and the way from its end to the state.
    fn approach(&mut self, state: u32) -> (u32, Word) {
        let limit = self.machine.depths[state as usize];
        let Some(mut at) =
            self.nearest(state, false, limit, |builder, state| !builder.ready[state as usize].is_empty())
        else {
            return (self.begin(), self.machine.way_to(state));
        };
        let (test, mut way) = (self.ready[at as usize].pop().expect("one is ready"), Word::new());
        while at != state {
            let transition = self.visits[at as usize].1;
            way.push(self.machine.parts(transition).1);
            at = self.machine.target(transition);
        }
        (test, way)
    }

    /// Breadth first over the proved transitions, forward or backward, for at most `limit` steps.
    fn nearest(
        &mut self,
        start: u32,
        is_forward: bool,
        limit: u32,
        mut is_wanted: impl FnMut(&mut Self, u32) -> bool,
    ) -> Option<u32> {
        if is_wanted(self, start) {
            return Some(start);
        }
        self.searches += 1;
        self.visits[start as usize].0 = self.searches;
        let (mut queue, mut effort) = (VecDeque::from([(start, 0)]), 0);
        while let Some((state, distance)) =
            queue.pop_front().filter(|&(_, distance)| distance < limit && effort < LOOKOUT)
        {
            for number in 0.. {
                let Some(&transition) =
                    if is_forward { &self.exits } else { &self.sources }[state as usize].get(number)
                else {
                    break;
                };
                let next = if is_forward { self.machine.target(transition) } else { self.machine.parts(transition).0 };
                effort += 1;
                if self.visits[next as usize].0 != self.searches {
                    self.visits[next as usize] = (self.searches, transition);
                    if is_wanted(self, next) {
                        return Some(next);
                    }
                    queue.push_back((next, distance + 1));
                }
            }
        }
        None
    }
}
