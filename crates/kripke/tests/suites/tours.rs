use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use kripke::suites::{Costs, Cover, Request};

use crate::{Machine, random_machine, suite, table, words};

/// Dijkstra over the state and the set of what is covered. `mark` gives the bit of a step and of the start.
fn cheapest(machine: &Machine, reset: u32, start: u64, all: u64, mark: impl Fn(usize, usize, usize) -> u64) -> u32 {
    let (mut queue, mut seen) = (BinaryHeap::from([Reverse((0, 0, start))]), HashSet::new());
    loop {
        let Reverse((cost, state, covered)) = queue.pop().unwrap();
        if covered == all {
            return cost;
        } else if seen.insert((state, covered)) {
            queue.push(Reverse((cost + reset, 0, covered)));
            let steps = machine[state].iter().enumerate().filter_map(|(input, entry)| Some((input, entry.as_ref()?.1)));
            queue
                .extend(steps.map(|(input, target)| Reverse((cost + 1, target, covered | mark(state, input, target)))));
        }
    }
}

#[test]
fn tours_of_the_transitions_and_of_the_states_are_the_cheapest() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (states, reset) = (random.usize(2..7), random.choice([0, 1, 1, 7]).unwrap());
        let machine = random_machine(&mut random, states, 2, 4);
        let bit = |state: usize, input: usize, _| 1 << (2 * state + input);
        let all = (0..states)
            .flat_map(|state| [(state, 0), (state, 1)])
            .filter(|&(state, input)| machine[state][input].is_some())
            .map(|(state, input)| bit(state, input, 0))
            .sum();
        let best = [
            cheapest(&machine, reset, 0, all, bit),
            cheapest(&machine, reset, 1, (1 << states) - 1, |_, _, target| 1 << target),
        ];
        for (cover, best) in [Cover::Transitions, Cover::States].into_iter().zip(best) {
            let suite = suite(
                &table(&machine),
                Request { cover, costs: Costs { reset, ..Costs::default() }, ..Request::default() },
            );
            let words = words(&machine, &suite);
            assert_eq!(words.concat().len() as u32 + reset * (words.len() as u32 - 1), best, "{cover:?}, seed {seed}");
            assert!(suite.guarantee.contains(", and no "), "{}", suite.guarantee);
            let taken: HashSet<u32> = suite.tests.iter().flat_map(|test| test.arcs.clone()).collect();
            assert!(cover == Cover::States || taken.len() == all.count_ones() as usize);
        }
    }
}

#[test]
fn every_pair_is_taken() {
    for seed in 0..40 {
        let suite = suite(
            &table(&random_machine(&mut fastrand::Rng::with_seed(seed), 6, 3, 4)),
            Request { cover: Cover::Pairs, ..Request::default() },
        );
        let (graph, taken): (_, HashSet<&[u32]>) =
            (&suite.specification.graph, suite.tests.iter().flat_map(|test| test.arcs.windows(2)).collect());
        assert_eq!(taken.len(), graph.arcs.iter().map(|arc| graph.arcs_from(arc.target).len()).sum::<usize>());
    }
}

#[test]
fn a_dear_step_by_hand_is_taken_only_once() {
    let table = "From,Trigger,Kind,To\na,press,manual,b\na,up,,c\nc,over,,b\nb,x,,a\nb,y,,a\nb,z,,a\n";
    let presses = |manual| {
        let suite = suite(table, Request { costs: Costs { manual, ..Costs::default() }, ..Request::default() });
        suite
            .tests
            .iter()
            .flat_map(|test| &test.arcs)
            .filter(|&&arc| suite.specification.detail(arc as usize).is_manual)
            .count()
    };
    assert_eq!([1, 10].map(presses), [2, 1]);
}
