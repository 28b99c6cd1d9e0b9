//! `simplify` and `compare`.

use kripke::Target;
use kripke_testing::machines::Mealy;

use crate::*;

fn simplified(system: &System) -> (kripke::Simplified, System) {
    let simple = system.simplify(&Search::default()).unwrap();
    let text = String::from_utf8(system.write(&simple, Target::Table, &Search::default()).unwrap().bytes).unwrap();
    (simple, read("simple.csv", text.trim_start_matches('\u{feff}')))
}

#[test]
fn machines_padded_with_clones_simplify_back_to_their_minimal_size() {
    for seed in 0..150 {
        let machine = Mealy::random(seed, 2 + seed as usize % 15, 1 + seed as usize % 3, 2);
        let mut padded = read("m.dot", &machine.padded(seed, 1 + seed as usize % 20).dot());
        let (report, mut simple) = simplified(&padded);
        assert_eq!(report.states[1], machine.minimal_size(), "seed {seed}");
        assert_eq!(report.transitions[1], machine.minimal_size() * machine.moves[0].len());
        assert!(compare(&mut padded, &mut simple).equivalent);
        assert!(compare(&mut simplified(&read("m.csv", &machine.csv())).1, &mut simple).one_to_one, "seed {seed}");
    }
}

#[test]
fn simplifying_keeps_the_behaviour_of_any_statechart() {
    for text in statecharts(100) {
        let mut chart = read("m.puml", &text);
        let mut simple = simplified(&chart).1;
        assert!(compare(&mut chart, &mut simple).equivalent, "{text}");
    }
}

#[test]
fn simplifying_keeps_requirements_probabilities_and_unlabelled_arrows() {
    let (report, simple) = simplified(&read("m.csv", "From,Event,To,Requirement\na,e,b,R1\na,e,b,R2\nb,f,a,\n"));
    assert_eq!((report.dropped.len(), simple.chart().unwrap().label(0).requirement.as_str()), (1, "R1, R2"));
    let (report, _) = simplified(&read("m.csv", "From,Event,To,Probability\na,e,b,0.5\na,e,c,0.5\nb,f,a,1\nc,f,a,1\n"));
    assert_eq!((report.states, report.transitions), ([3, 2], [4, 3]));
    assert!(simplified(&read("m.dot", "digraph { a -> b -> c -> a }")).0.joined.is_empty());
}

/// The length of a shortest difference, by plain breadth-first search.
fn distance(a: &Mealy, b: &Mealy) -> Option<usize> {
    let (mut pairs, mut seen) = (vec![(0, 0)], std::collections::HashSet::new());
    for length in 1.. {
        let moves: Vec<_> =
            pairs.iter().flat_map(|&(p, q): &(usize, usize)| a.moves[p].iter().zip(&b.moves[q])).collect();
        if moves.is_empty() || moves.iter().any(|(x, y)| x.0 != y.0) {
            return (!moves.is_empty()).then_some(length);
        }
        pairs = moves.iter().map(|(x, y)| (x.1, y.1)).filter(|&pair| seen.insert(pair)).collect();
    }
    unreachable!()
}

#[test]
fn a_difference_is_a_shortest_one() {
    for seed in 0..150 {
        let machine = Mealy::random(seed, 12, 2, 2);
        let mut faulty = machine.padded(seed, 3);
        faulty.moves[seed as usize % 15][seed as usize % 2].1 = seed as usize % 7;
        let found = compare(&mut read("m.dot", &machine.dot()), &mut read("m.csv", &faulty.csv()));
        assert_eq!((!found.equivalent).then_some(found.difference.len()), distance(&machine, &faulty), "seed {seed}");
    }
}

#[test]
fn a_design_may_do_less_on_request() {
    let relation = |requirement: &str, design: &str, refines: bool| {
        let [mut requirement, mut design] = [requirement, design].map(|lines| uml(&format!("[*] --> a | {lines}")));
        let found = requirement.compare(&mut design, refines, &Search::default()).unwrap();
        (found.equivalent, found.refines, found.difference.len())
    };
    let (loose, strict) = ("a --> a : e / x() | a --> a : e / y() | a --> a : f", "a --> a : e / x()");
    assert_eq!(relation(loose, strict, false), (false, None, 1));
    assert_eq!(relation(loose, strict, true), (false, Some(true), 0));
    assert_eq!(relation(strict, loose, true), (false, Some(false), 1));
    let (early, late) =
        ("a --> b : e | a --> c : e | b --> a : f | c --> a : g", "a --> b : e | b --> a : f | b --> a : g");
    assert_eq!(relation(early, late, false), (true, Some(true), 0));
}

#[test]
fn unlabelled_graphs_match_by_their_shape() {
    let graph = |arrows: &str| read("m.dot", &format!("digraph {{ {arrows} }}"));
    let found =
        compare(&mut graph("a -> {b c}; b -> d; c -> e; e -> a"), &mut graph("p -> {q r}; r -> s; q -> t; t -> p"));
    let mapping: String = found.mapping.iter().map(|pair| format!("{}{} ", pair.requirement, pair.design)).collect();
    assert_eq!(mapping, "ap br cq ds et ");
    assert!(!compare(&mut graph("a -> b -> a"), &mut graph("a -> b -> c -> a")).equivalent);
}

#[test]
fn the_card_s_transitions_are_classified() {
    let stats = load(example("card/draft.csv")).stats(&Search::default()).unwrap();
    let lines = |class: &str| -> Vec<usize> {
        stats.classes.iter().filter(|one| one.class == class).map(|one| one.location.line.unwrap()).collect()
    };
    assert_eq!([lines("concurrent"), lines("merging"), lines("conflicting")], [[5, 8], [9, 10], [12, 13]]);
    assert_eq!(lines("sequential"), [2, 3, 4, 6, 7, 11]);
}

#[test]
fn the_card_s_design_shrinks_and_then_matches_one_to_one() {
    let (mut requirement, mut design) = (load(example("card/requirement.csv")), load(example("card/design.csv")));
    let before = compare(&mut requirement, &mut design);
    let (report, mut simple) = simplified(&design);
    let after = compare(&mut requirement, &mut simple);
    assert_eq!((before.equivalent, before.one_to_one, after.one_to_one), (true, false, true));
    assert_eq!(report.joined, [["issued", "in_use"]]);
    assert!(after.mapping.iter().any(|pair| (&*pair.requirement, &*pair.design) == ("COS", "issued")));
}
