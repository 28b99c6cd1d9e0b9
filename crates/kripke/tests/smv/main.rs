//! What SMV models mean. Unless a test says otherwise, NuSMV 2.7 gives the same counts and verdicts.

mod limits;
mod mistakes;
mod modules;
mod runs;
mod specifications;
mod stories;
mod values;

use kripke::{Backend, Distance, Engine, Input, Outcome, Search, System, Trace, Verdict};

/// The text is the body of `main`, and may go on with other modules.
fn load(model: &str) -> System {
    System::from_text("test.smv", &format!("MODULE main\n{model}"), &Input::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

fn searches() -> impl Iterator<Item = Search> {
    let ways = [
        (Engine::Automatic, Backend::Automatic),
        (Engine::Bdd, Backend::Automatic),
        (Engine::Sat, Backend::Automatic),
        (Engine::Explicit, Backend::Compiled),
        (Engine::Explicit, Backend::Interpreter),
    ];
    ways.into_iter().map(|(engine, backend)| Search { engine, backend, memory: Some(1 << 30), ..Search::default() })
}

fn check(model: &str) -> Outcome {
    load(model).check(&Search::default()).unwrap()
}

fn word(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Distance(Distance::Steps(steps)) => steps.to_string(),
        Verdict::Distance(other) => format!("{other:?}").to_lowercase(),
        other => other.name().to_owned(),
    }
}

/// The answers in source order, as words with spaces between. An engine may decline, but not differ.
#[track_caller]
fn assert_answers(model: &str, expected: &str) {
    let mut system = load(model);
    for search in searches() {
        let answers = system.check(&search).unwrap().answers;
        assert_eq!(answers.len(), expected.split(' ').count());
        for (answer, expected) in answers.iter().zip(expected.split(' ')) {
            let declines = matches!(search.engine, Engine::Sat | Engine::Explicit)
                && matches!(&answer.verdict, Verdict::Undecided(reason) if reason.contains("cannot decide") || reason.contains("too many"));
            assert!(
                declines || word(&answer.verdict) == expected,
                "{}, {:?}: {:?}",
                answer.text,
                search.engine,
                answer.verdict
            );
        }
    }
}

/// Each condition is true in every reachable state, and its negation is not.
#[track_caller]
fn assert_invariants(model: &str, conditions: &[&str]) {
    let specifications: String =
        conditions.iter().map(|condition| format!("\nINVARSPEC {condition}\nINVARSPEC !({condition})")).collect();
    assert_answers(&format!("{model}{specifications}"), &vec!["holds violated"; conditions.len()].join(" "));
}

#[track_caller]
fn assert_states(model: &str, expected: u64) {
    let mut system = load(model);
    for search in searches().filter(|search| search.engine != Engine::Sat) {
        assert_eq!(system.stats(&search).unwrap().states, Some(expected.into()), "{:?}", search.engine);
    }
}

#[track_caller]
fn counterexample(model: &str) -> Trace {
    match &check(model).answers[0].verdict {
        Verdict::Violated(trace) => trace.clone(),
        other => panic!("{other:?}"),
    }
}

/// Counts from 0 up to 5, and stays there.
const COUNTER: &str = "VAR c : 0..5; ASSIGN init(c) := 0; next(c) := c < 5 ? c + 1 : 5;";
