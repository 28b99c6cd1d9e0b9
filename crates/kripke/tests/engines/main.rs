//! On seeded random programs, no way of searching may change an answer. `KRIPKE_SEEDS=A..B` runs a longer campaign.

mod large;
mod numeric;
mod reference;
mod symbolic;
mod unruly;

use kripke::{Backend, Input, Search, System};
use kripke_testing::promela::random_program;

const MOST_STATES: u64 = 20_000;

fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("KRIPKE_SEEDS") else { return usual };
    let (first, end) = range.split_once("..").expect("KRIPKE_SEEDS is A..B");
    first.parse().unwrap()..end.parse().unwrap()
}

fn search(backend: Backend, threads: usize) -> Search {
    Search { backend, threads: Some(threads), memory: Some(1 << 30), ..Search::default() }
}

/// Each seed's program of both kinds, if it is valid and small, with its text.
fn small_systems(usual: std::ops::Range<u64>) -> impl Iterator<Item = (String, System)> {
    seeds(usual).flat_map(|seed| [random_program(seed), unruly::program(seed)]).filter_map(|text| {
        let mut system = System::from_text("random.pml", &text, &Input::default()).ok()?;
        let stats = system.stats(&Search { memory: Some(4 << 20), ..search(Backend::Automatic, 1) }).unwrap();
        stats.states.is_some_and(|states| states <= MOST_STATES.into()).then_some((text, system))
    })
}

fn verdicts(system: &mut System, search: &Search) -> Vec<(String, &'static str)> {
    system.check(search).unwrap().answers.into_iter().map(|answer| (answer.id, answer.verdict.name())).collect()
}

#[test]
fn compiled_code_finds_the_interpreters_states() {
    for (text, mut system) in small_systems(0..120) {
        let [interpreted, compiled, parallel] =
            [(Backend::Interpreter, 1), (Backend::Compiled, 1), (Backend::Compiled, 2)]
                .map(|(backend, threads)| system.stats(&search(backend, threads)).unwrap().states);
        assert_eq!([compiled, parallel], [interpreted.clone(), interpreted], "{text}");
    }
}

#[test]
fn reductions_change_no_verdict() {
    let (mut stored, mut stored_unreduced, mut outcomes) = (0, 0, std::collections::BTreeSet::new());
    for (text, mut system) in small_systems(1000..1150) {
        for fair in [false, true] {
            let plain = Search { fair, reduce: false, ..search(Backend::Automatic, 1) };
            let expected = verdicts(&mut system, &plain);
            assert_eq!(
                verdicts(&mut system, &Search { fair, ..search(Backend::Compiled, 2) }),
                expected,
                "fair: {fair}\n{text}"
            );
            // Alone, a property leaves the most room for reduction.
            for answer in &expected {
                let alone = Search { fair, only: vec![answer.0.clone()], ..search(Backend::Automatic, 1) };
                assert_eq!(verdicts(&mut system, &alone), std::slice::from_ref(answer), "fair: {fair}\n{text}");
                outcomes.insert(answer.1);
            }
            stored += system.check(&Search { fair, ..search(Backend::Automatic, 1) }).unwrap().states_stored;
            stored_unreduced += system.check(&plain).unwrap().states_stored;
        }
    }
    assert_eq!(Vec::from_iter(outcomes), ["holds", "undecided", "violated"]);
    assert!(5 * stored < 4 * stored_unreduced, "the reductions did little: {stored} of {stored_unreduced} states");
}

#[test]
fn temporal_verdicts_match_a_naive_checker() {
    let mut violated = [0, 0];
    for seed in seeds(2000..2150) {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = reference::Graph::random(&mut random);
        let formulas: Vec<_> = (0..8).map(|_| reference::Ctl::random(&mut random, 3)).collect();
        let pairs = reference::same_in_ltl_and_ctl(&mut random);
        let texts = formulas.iter().map(ToString::to_string).chain(pairs.iter().map(|(linear, _)| linear.clone()));
        let input = Input { properties: texts.collect(), ..Input::default() };
        let mut system = System::from_text("graph.pml", &graph.promela(), &input).unwrap();
        let found = verdicts(&mut system, &search([Backend::Interpreter, Backend::Compiled][seed as usize % 2], 1));
        for (index, formula) in formulas.iter().chain(pairs.iter().map(|(_, branching)| branching)).enumerate() {
            let holds = formula.states(&graph)[0];
            assert_eq!(
                found[2 + index].1,
                if holds { "holds" } else { "violated" },
                "seed {seed}: {}",
                input.properties[index]
            );
            violated[usize::from(holds)] += 1;
        }
    }
    assert!(violated.iter().all(|&count| count > 300), "the sample is lopsided: {violated:?}");
}
