//! Compression, the search for cycles on several threads, and swarms.

use std::time::Duration;

use kripke::{Backend, Engine, Input, Search, System, Verdict};

use crate::{search, small_systems, verdicts};

fn load(model: &str) -> System {
    System::from_text("large.pml", model, &Input::default()).unwrap()
}

#[test]
fn states_that_would_not_fit_whole_are_compressed() {
    let mut system = load(
        "int a[24];
        active [3] proctype p() { do :: a[8 * _pid] = (a[8 * _pid] + 70000) % 4200000 od }
        ltl far { [] (a[0] + a[8] + a[16] < 3 * 4130000) } ltl moves { <> (a[0] + a[8] + a[16] + a[2] != 0) }",
    );
    let (states, memory) = (60u64.pow(3), 14 << 20);
    for threads in [1, 2] {
        let tight = Search { memory: Some(memory), reduce: false, ..search(Backend::Compiled, threads) };
        let stats = system.stats(&tight).unwrap();
        assert!(states * stats.state_bytes.unwrap() as u64 > memory);
        assert_eq!(stats.states, Some(states.into()));
        let found = verdicts(&mut system, &Search { only: vec!["far".into()], ..tight });
        assert_eq!(found[0].1, "violated");
    }
}

/// Each counter goes round, and may stop for good at its top.
#[test]
fn threads_agree_on_cycles_in_large_and_small_components() {
    let formulas = [
        ("[] (a == 3 -> <> (a == 4))", ["violated", "holds"]),
        ("[] (done -> [] done)", ["holds", "holds"]),
        ("<> [] (c == 20)", ["violated", "holds"]),
        ("[] <> (a == 0 || b == 0 || c == 20)", ["holds", "holds"]),
        ("[] (c == 7 -> [] (b == 29 -> <> (b == 0)))", ["violated", "holds"]),
        ("[] <> (a == b)", ["violated", "violated"]),
        ("[] (c == 19 && a == 17 -> (c == 19 U c == 20))", ["violated", "holds"]),
    ];
    let model = "byte a, b, c; bool done;
        active proctype p() { do :: a = (a + 1) % 30 od }
        active proctype q() { do :: b = (b + 1) % 30 od }
        active proctype r() { do :: atomic { c < 20 -> c++ } :: else -> break od; done = true }";
    for (formula, expected) in formulas {
        let mut system = load(&format!("{model} ltl f {{ {formula} }}"));
        for (threads, fair) in [(1, false), (3, false), (1, true), (2, true)] {
            let way = Search { fair, reduce: false, only: vec!["f".into()], ..search(Backend::Compiled, threads) };
            assert_eq!(verdicts(&mut system, &way)[0].1, expected[usize::from(fair)], "{formula}, {threads} threads");
        }
    }
}

fn swarm(fair: bool) -> Search {
    Search { engine: Engine::Swarm, fair, timeout: Some(Duration::from_secs(60)), ..search(Backend::Automatic, 2) }
}

#[test]
fn a_swarm_finds_only_real_violations_and_proves_nothing() {
    let (mut real, mut found) = (0, 0);
    for (number, (text, mut system)) in small_systems(3000..3040).enumerate() {
        let fair = number % 3 == 0;
        let exact = verdicts(&mut system, &Search { fair, ..search(Backend::Automatic, 1) });
        let brief = Search { timeout: Some(Duration::from_millis(300)), ..swarm(fair) };
        for (answer, (_, expected)) in system.check(&brief).unwrap().answers.iter().zip(exact) {
            match &answer.verdict {
                Verdict::Violated(_) => assert_eq!(expected, "violated", "{}\n{text}", answer.id),
                Verdict::Undecided(reason) => assert!(!reason.contains("replay"), "{reason}\n{text}"),
                other => panic!("{other:?}\n{text}"),
            }
            real += usize::from(expected == "violated");
            found += usize::from(answer.verdict.name() == "violated");
        }
    }
    assert!(2 * found > real, "{found} of {real}");
}

#[test]
fn a_swarm_reaches_what_no_memory_holds() {
    let mut system = load(
        "int noise[3]; short depth;
        active [3] proctype p() { do :: noise[_pid]++ :: noise[_pid] = noise[_pid] * 3 od }
        active proctype q() { do :: depth < 900 -> depth++ :: else -> break od; do :: depth = 1801 - depth od }
        ltl shallow { [] (depth < 900) } ltl ordered { [] (depth == 5 -> (depth < 7 U depth == 800)) }",
    );
    let tight = Search { memory: Some(64 << 20), only: vec!["shallow".into(), "ordered".into()], ..swarm(false) };
    assert!(verdicts(&mut system, &Search { reduce: false, ..tight }).iter().all(|(_, found)| *found == "violated"));
}

#[test]
fn a_swarm_needs_no_initial_state() {
    let mut system =
        System::from_text("m.smv", "MODULE main VAR x: boolean; INIT x & !x LTLSPEC G F x", &Input::default()).unwrap();
    assert_eq!(system.check(&swarm(false)).unwrap().answers[0].verdict.name(), "undecided");
}
