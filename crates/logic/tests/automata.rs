//! The automata must accept exactly the runs that satisfy the formula by definition.

use std::ops::ControlFlow;

use kripke_logic::graph::{self, Arc, Event, Marks, Node};
use kripke_logic::{Automaton, Formula, Infix, Prefix, TooLarge, holds_on_lasso, truth_along};

fn random_formula(random: &mut fastrand::Rng, depth: u32) -> Formula<usize> {
    use {Infix::*, Prefix::*};
    let prefixes = [Not, Next, Eventually, Always, Previous, WeakPrevious, Once, Historically];
    let infixes = [And, Or, Implies, Equivalent, Until, WeakUntil, Release, Since, Triggered];
    match if depth == 0 { 0 } else { random.u8(0..7) } {
        0 => Formula::Atom(random.usize(0..3)),
        1..4 => Formula::prefix(random.choice(prefixes).unwrap(), random_formula(random, depth - 1)),
        _ => {
            let operator = random.choice(infixes).unwrap();
            Formula::infix(operator, random_formula(random, depth - 1), random_formula(random, depth - 1))
        }
    }
}

fn accepts(automaton: &mut Automaton, letters: &[u64], loop_start: usize) -> bool {
    let mut product = |node: Node, arcs: &mut Vec<Arc>| {
        let at = node as u32 as usize;
        let next = if at + 1 == letters.len() { loop_start } else { at + 1 };
        for transition in automaton.step((node >> 32) as u32, &letters[at..=at])? {
            let marks = Marks::from(transition.marks) | Marks::MAX << 64;
            arcs.push(Arc { target: Node::from(transition.target) << 32 | next as Node, marks });
        }
        Ok::<(), TooLarge>(())
    };
    let found = graph::components(&mut product, [0], |event| match event {
        Event::Component(component) if component.marks == Some(Marks::MAX) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    found.unwrap().is_some()
}

#[test]
fn automata_agree_with_the_definitions() {
    let mut accepted = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let formula = random_formula(&mut random, 4);
        let mut automaton = Automaton::new(&formula);
        for _ in 0..6 {
            let letters: Vec<u64> = (0..random.usize(1..7)).map(|_| random.u64(0..8)).collect();
            let loop_start = random.usize(0..letters.len());
            let expected =
                holds_on_lasso(&formula, letters.len(), loop_start, &|&atom, at| letters[at] >> atom & 1 == 1);
            assert_eq!(
                accepts(&mut automaton, &letters, loop_start),
                expected,
                "{formula:?} on {letters:?} from {loop_start}"
            );
            accepted += usize::from(expected);
        }
    }
    assert!((6000..12000).contains(&accepted), "the sample is lopsided: {accepted}");
}

#[test]
fn what_a_beginning_settles_is_so_however_the_run_goes_on() {
    let mut settled = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (formula, letters) = (random_formula(&mut random, 3), [(); 7].map(|()| random.u8(0..8)));
        let truth = |&atom: &usize, at: usize| letters[at] >> atom & 1 == 1;
        let whole = truth_along(&formula, 7, Some(random.usize(0..7)), &truth, &[]);
        for (early, late) in truth_along(&formula, 4, None, &truth, &[]).into_iter().zip(whole) {
            assert!(late.is_some() && (early.is_none() || early == late), "{formula:?} on {letters:?}");
            settled += usize::from(early.is_some());
        }
    }
    assert!((6000..11000).contains(&settled), "the sample is lopsided: {settled}");
}

#[test]
fn many_fairness_conditions_need_one_state() {
    let often = |atom| Formula::prefix(Prefix::Always, Formula::prefix(Prefix::Eventually, Formula::Atom(atom)));
    let formula = (1..30).fold(often(0), |all, atom| Formula::infix(Infix::And, all, often(atom)));
    let mut automaton = Automaton::new(&formula);
    let settled = automaton.step(Automaton::INITIAL, &[0]).unwrap()[0].target;
    for atom in 0..30 {
        let transitions = automaton.step(settled, &[1 << atom]).unwrap();
        assert_eq!(transitions.iter().map(|transition| transition.target).collect::<Vec<_>>(), [settled]);
    }
}

#[test]
fn components_come_in_reverse_topological_order() {
    let successors = [vec![1], vec![2], vec![1, 3], vec![], vec![4]];
    let expected = [(vec![3], false), (vec![1, 2], true), (vec![0], false), (vec![4], true)];
    assert_eq!(graph::components_of(&successors), expected);
}
