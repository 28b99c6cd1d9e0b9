//! What Promela programs mean. Unless a test says otherwise, SPIN gives the same counts and verdicts.

mod channels;
mod control;
mod mistakes;
mod preprocessor;
mod processes;
mod properties;
mod reductions;
mod values;

use kripke::{Backend, Input, Search, System, Trace, Verdict};

fn load(model: &str) -> System {
    System::from_text("test.pml", model, &Input::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn searches() -> impl Iterator<Item = Search> {
    let ways = [
        (Backend::Interpreter, false),
        (Backend::Interpreter, true),
        (Backend::Compiled, false),
        (Backend::Compiled, true),
    ];
    ways.into_iter().map(|(backend, reduce)| Search { backend, reduce, memory: Some(1 << 30), ..Search::default() })
}

#[track_caller]
fn assert_states(model: &str, expected: u64) {
    let mut system = load(model);
    for search in searches().filter(|search| search.reduce) {
        assert_eq!(system.stats(&search).unwrap().states, Some(expected.into()), "{:?}", search.backend);
    }
}

/// The properties named in `violated` fail and all others hold, however the model is searched.
#[track_caller]
fn assert_verdicts_under(fair: bool, model: &str, violated: &[&str]) {
    let mut system = load(model);
    let ids: Vec<String> = system.property_ids().map(str::to_owned).collect();
    assert!(violated.iter().all(|id| ids.contains(&id.to_string())), "the model has only {ids:?}");
    for search in searches() {
        for only in ids.iter().map(|id| vec![id.clone()]).chain([Vec::new()]) {
            for answer in system.check(&Search { fair, only, ..search.clone() }).unwrap().answers {
                let expected = if violated.contains(&answer.id.as_str()) { "violated" } else { "holds" };
                assert_eq!(
                    answer.verdict.name(),
                    expected,
                    "{}, {:?}, reduced: {}",
                    answer.id,
                    search.backend,
                    search.reduce
                );
            }
        }
    }
}

#[track_caller]
fn assert_violated(model: &str, violated: &[&str]) {
    assert_verdicts_under(false, model, violated);
}

#[track_caller]
fn assert_correct(model: &str) {
    assert_violated(model, &[]);
}

#[track_caller]
fn counterexample(model: &str, id: &str) -> Trace {
    match load(model).check(&Search::default()).unwrap().verdict(id) {
        Some(Verdict::Violated(trace)) => trace.clone(),
        other => panic!("{id} is {other:?}"),
    }
}

/// The model meets a run-time error with these words, after which nothing else can be proved.
#[track_caller]
fn assert_run_time_error(model: &str, words: &str) {
    for search in searches() {
        let outcome = load(model).check(&search).unwrap();
        let Some(Verdict::Violated(trace)) = outcome.verdict("assertions") else { panic!("{outcome:?}") };
        assert!(trace.conclusion.contains(words), "{}", trace.conclusion);
        assert_ne!(outcome.verdict("deadlock").unwrap().name(), "holds");
    }
}
