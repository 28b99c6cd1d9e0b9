//! What is left when the time or the memory runs out.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use kripke::{Engine, Input, Search, System, Verdict};

use crate::{load, searches, word};

#[test]
fn a_slow_property_does_not_cost_the_quick_ones_their_answers() {
    let ring = "VAR x : 0..300000; ASSIGN init(x) := 0; next(x) := x < 300000 ? x + 1 : 0;";
    let specifications = "COMPUTE MAX [x = 0, x = 300000] LTLSPEC G x < 9 SPEC AG x < 9 INVARSPEC x != 1 | x = 1";
    let search = Search { engine: Engine::Explicit, timeout: Some(Duration::from_secs(60)), ..Search::default() };
    let progress = search.progress.clone();
    std::thread::spawn(move || {
        while progress.open.load(Relaxed) != 1 {
            std::thread::sleep(Duration::from_millis(1));
        }
        progress.interrupted.store(true, Relaxed);
    });
    let answers = load(&format!("{ring} {specifications}")).check(&search).unwrap().answers;
    let words: Vec<String> = answers.iter().map(|answer| word(&answer.verdict)).collect();
    assert_eq!(words, ["undecided", "violated", "violated", "holds"]);
}

#[test]
fn a_circuit_that_is_too_large_is_blamed_on_the_memory() {
    let mut system = load("VAR a : word[2048]; b : word[2048]; INVARSPEC a * b = b * a");
    for engine in [Engine::Bdd, Engine::Sat] {
        let outcome = system.check(&Search { engine, memory: Some(20 << 20), ..Search::default() }).unwrap();
        assert!(matches!(&outcome.answers[0].verdict, Verdict::Undecided(reason) if reason == "the memory ran out"));
    }
}

#[test]
fn the_initial_states_are_listed_within_the_memory() {
    let fixed: String = (0..500).map(|at| format!("init(a[{at}]) := FALSE;")).collect();
    let mut system = load(&format!("FROZENVAR x : 0..9999; a : array 0..499 of boolean; ASSIGN {fixed}"));
    let mut count = |megabytes: u64| {
        system
            .stats(&Search { engine: Engine::Explicit, memory: Some(megabytes << 20), ..Search::default() })
            .unwrap()
            .states
    };
    assert_eq!((count(20), count(200)), (None, Some(10_000u64.into())));
}

#[test]
fn counterexamples_count_toward_the_memory() {
    let specifications: String = (0..300).map(|at| format!(" INVARSPEC a[{at}]")).collect();
    let mut system = load(&format!("FROZENVAR a : array 0..2999 of boolean; {specifications}"));
    let search = Search { engine: Engine::Sat, memory: Some(20 << 20), ..Search::default() };
    let answers = system.check(&search).unwrap().answers;
    assert_eq!(word(&answers[0].verdict), "violated");
    assert!(matches!(&answers[299].verdict, Verdict::Undecided(reason) if reason == "the memory ran out"));
}

#[test]
fn the_search_for_errors_in_the_model_has_the_limits_too() {
    let hard = "case (a + b) * a = a * a + b * a : 0; TRUE : 2; esac";
    let model = format!("MODULE main VAR a : word[32]; b : word[32]; x : 0..1; ASSIGN next(x) := {hard};");
    let timed = Input { timeout: Some(Duration::from_millis(100)), ..Input::default() };
    for (input, cause) in
        [(timed, "the time ran out"), (Input { memory: Some(100_000), ..Input::default() }, "the memory ran out")]
    {
        let error = System::from_text("test.smv", &model, &input).err().unwrap();
        assert!(error.is_at_limit && error.diagnostic.message.starts_with(cause), "{error}");
        assert_eq!(error.sources.slice(error.diagnostic.span.unwrap()), hard);
    }
}

#[test]
fn engines_that_share_one_thread_all_get_their_turns() {
    // The product suits SAT, which starts after the others.
    let mut system = load("FROZENVAR a : word[24]; b : word[24]; INVARSPEC a * b != 0ud24_1234567");
    let search = Search { threads: Some(1), ..searches().next().unwrap() };
    assert_eq!(word(&system.check(&search).unwrap().answers[0].verdict), "violated");
}
