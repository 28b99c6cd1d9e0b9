//! Counterexamples, explanations and simulation.

use kripke::{Ending, Trace, Verdict, json, text};

use crate::{COUNTER, counterexample, load, searches};

fn changes(trace: &Trace) -> Vec<String> {
    trace.steps.iter().map(|step| text::values(&[step.inputs.clone(), step.changes.clone()].concat())).collect()
}

#[test]
fn a_counterexample_is_shortest_and_changes_only_what_it_must() {
    let model = "IVAR push : boolean; VAR noise : 0..99; n : 0..3; ASSIGN init(n) := 0; next(n) := push & n < 3 ? n + 1 : n; INVARSPEC n < 2";
    let trace = counterexample(model);
    assert_eq!(text::values(&trace.initial), "noise = 0, n = 0");
    assert_eq!(changes(&trace), ["push = TRUE, n = 1", "push = TRUE, n = 2"]);
    assert_eq!(text::values(&trace.values), "n = 2");
}

#[test]
fn a_loop_is_closed_in_the_whole_model_if_that_is_short_and_otherwise_says_so() {
    let model = |top: u32| {
        format!("VAR x : boolean; t : 0..{top}; ASSIGN init(t) := 0; next(t) := t < {top} ? t + 1 : 0; LTLSPEC F x")
    };
    let (short, long) = (counterexample(&model(3)), counterexample(&model(100_000)));
    assert_eq!((short.steps.len() - short.loop_start.unwrap(), short.conclusion.contains("may differ")), (4, false));
    assert!(long.steps.len() < 4 && long.conclusion.contains("may differ"), "{long:?}");
}

#[test]
fn every_failed_ctl_formula_is_explained() {
    let cases = [
        (
            "AG EF c = 1",
            2,
            "in this state, `EF c = 1` is false: no run from here reaches a state where `c = 1` is true",
        ),
        ("EF c > 5", 0, "in this state, `EF c > 5` is false: no run from here reaches a state where `c > 5` is true"),
        ("AX AX c = 1", 2, "in this state, `c = 1` is false"),
        (
            "AG (c = 2 -> EX c = 2)",
            2,
            "in this state, `c = 2` is true and `EX c = 2` is false: no run from here is next in a state where `c = 2` is true",
        ),
        (
            "AG (c = 3 -> AF c = 0)",
            6,
            "after step 3, `c = 3` is true and `AF c = 0` is false: the run can go on for ever while `c = 0` is false",
        ),
        ("EG c < 4", 0, "in this state, `EG c < 4` is false: no run from here goes on for ever while `c < 4` is true"),
        ("A [c < 2 U c = 3]", 2, "in this state, `c < 2` is false and `c = 3` is false"),
        (
            "AG (c = 1 -> ABF 0..2 c = 5)",
            3,
            "after step 1, `c = 1` is true and `ABF 0..2 c = 5` is false: this run shows it",
        ),
        ("ABG 0..3 c < 2", 2, "at the start, `ABG 0..3 c < 2` is false: this run shows it"),
        ("!EBF 0..3 c = 2", 2, "at the start, `EBF 0..3 c = 2` is true: this run shows it"),
        ("EBG 0..3 c < 2", 0, "in this state, `EBG 0..3 c < 2` is false: no run from here says otherwise"),
        ("AG ABG 1..2 c < 5", 5, "after step 3, `ABG 1..2 c < 5` is false: this run shows it"),
        ("(EF c = 1) xor (EF c = 2)", 2, "at the start, `EF c = 1` is true; in this state, `c = 2` is true"),
    ];
    for (formula, steps, conclusion) in cases {
        for search in searches().filter(|search| search.engine != kripke::Engine::Sat) {
            let outcome = load(&format!("{COUNTER} SPEC {formula}")).check(&search).unwrap();
            let Verdict::Violated(trace) = &outcome.answers[0].verdict else { panic!("{formula}") };
            assert_eq!((trace.steps.len(), trace.conclusion.as_str()), (steps, conclusion), "{:?}", search.engine);
        }
    }
}

#[test]
fn an_explanation_says_which_runs_count() {
    let unfair = counterexample("VAR x : boolean; INIT !x FAIRNESS x SPEC EG !x");
    assert!(unfair.conclusion.ends_with("no fair run from here goes on for ever while `!x` is true"), "{unfair:?}");
    let dead = counterexample("VAR x : 0..2; INIT x = 0 TRANS x < 2 & next(x) > 0 SPEC EF x = 2");
    assert!(dead.conclusion.ends_with("no endless run from here reaches a state where `x = 2` is true"), "{dead:?}");
}

#[test]
fn an_invariant_on_steps_fails_on_a_step() {
    let trace = counterexample(&format!("{COUNTER} INVARSPEC next(c) < 2"));
    assert_eq!((trace.steps.len(), trace.conclusion.as_str()), (2, "the property is false on this last step"));
}

#[test]
fn a_simulation_lists_few_steps_and_draws_from_many() {
    let mut few = load("VAR x : 0..2; ASSIGN init(x) := 0; next(x) := {1, 2};");
    let simulation = few.simulation().unwrap();
    assert_eq!((simulation.option_count(), simulation.has_all_options()), (2, true));

    let mut many =
        load("VAR x : 0..1000000; y : 0..1000000; INIT x + y = 77 TRANS next(x) + next(y) = x + y + 1 & x + y < 80");
    let mut simulation = many.seeded_simulation(5).unwrap();
    let sum = |simulation: &kripke::Simulation<'_>| {
        simulation.values().iter().map(|one| one.value.parse::<u32>().unwrap()).sum::<u32>()
    };
    while simulation.ending().is_none() {
        assert!(!simulation.has_all_options());
        simulation.take(0).unwrap();
    }
    assert_eq!((simulation.ending(), sum(&simulation)), (Some(Ending::DeadEnd), 80));
    assert!(simulation.undo().unwrap());
    assert_eq!(sum(&simulation), 79);
}

/// This text is what format 1 stored. It must keep opening.
#[test]
fn a_saved_trace_is_followed_by_its_values_even_after_an_edit() {
    let saved = r#"{"kripke_trace": 1, "defines": [], "properties": [], "start": 0,
        "initial": {"w": "1180591620717411303423", "mode": "idle", "on": false},
        "steps": [{"choices": [], "statements": [], "inputs": {"i": -2}, "changes": {"mode": 7, "on": true}}],
        "loop_start": null, "conclusion": "the property is false in this state"}"#;
    let saved: json::SavedTrace = serde_json::from_str(saved).unwrap();
    let replay = |more: &str| {
        let model = format!(
            "VAR {more} on : boolean; mode : {{7, idle}}; w : word[70]; IVAR i : -3..3; ASSIGN next(on) := i < 0;"
        );
        load(&model).simulation().unwrap().replay(&saved.trace).map(|trace| changes(&trace))
    };
    assert_eq!(replay("").unwrap(), ["i = -2, on = TRUE, mode = 7"]);
    assert_eq!(
        replay("new : 0..1; ASSIGN init(new) := 0; next(new) := 1; VAR").unwrap(),
        ["i = -2, new = 1, on = TRUE, mode = 7"]
    );
    assert!(
        replay("TRANS next(mode) = mode VAR").unwrap_err().to_string().contains("step 1 of the trace is not possible")
    );
}
