use super::*;

const CLOCK: &str = "byte n; active proctype clock() { do :: n = (n + 1) % 3 od }";

#[track_caller]
fn assert_on_clock(formula: &str, holds: bool) {
    assert_violated(&format!("{CLOCK} ltl f {{ {formula} }}"), if holds { &[] } else { &["f"] });
}

#[test]
fn a_formula_is_about_the_initial_state_first() {
    assert_on_clock("n == 0", true);
    assert_on_clock("X n == 1 && X X n == 2 && !(Y true) && Z false", true);
}

#[test]
fn operators_bind_as_in_spin_except_round_a_comparison() {
    assert_on_clock("[] n < 3", true);
    assert_on_clock("[] n == 0 -> false", true);
    assert_on_clock("false -> false -> false", false);
    assert_on_clock("n == 0 U n == 1 && n == 0", true);
    assert_on_clock("always eventually (n == 2) implies (n < 2 stronguntil n == 2)", true);
}

#[test]
fn past_operators() {
    assert_on_clock("[] (n == 2 -> Y n == 1 && O n == 0 && (n > 0 S n == 0) && !H n > 0)", true);
    assert_on_clock("[] (n == 0 -> Y n == 2)", false);
    assert_on_clock("[] (n == 2 -> (n == 1 T n > 0))", true);
    assert_on_clock("<> O (n == 1 && X n == 0)", false);
}

#[test]
fn a_models_own_names_win_over_operators() {
    assert_correct("byte X = 1, A = 2, O = 3; init { skip } ltl f { [] (X + A == O) }");
}

#[test]
fn ctl_failures_are_explained_by_a_run() {
    let model = "byte s; init { do :: s == 0 -> s = 1 :: s == 1 -> s = 0 :: s == 1 -> s = 2 :: s == 2 od } ltl back { AG EF s == 0 }";
    let trace = counterexample(model, "back");
    assert!(trace.conclusion.starts_with("no run from this state"), "{}", trace.conclusion);
    assert_eq!(trace.steps.len(), 3);
}

#[test]
fn a_run_that_ends_repeats_its_last_state_except_for_progress() {
    assert_violated("byte x; init { skip } ltl f { <> x }", &["f"]);
    assert_violated("init { skip; accept: end: false }", &["acceptance"]);
    assert_correct("init { progress: skip; end: false }");
    assert_violated("byte x; init { progress: skip; do :: x++ od }", &["progress"]);
}

#[test]
fn weak_fairness_covers_only_processes_that_stay_executable() {
    let model = |guard| {
        format!(
            "bit flip, done; active proctype a() {{ do :: flip++ od }} active proctype b() {{ {guard} -> done = 1 }} ltl f {{ <> done }} ltl c {{ AF done }}"
        )
    };
    assert_violated(&model("true"), &["f", "c"]);
    assert_verdicts_under(true, &model("true"), &[]);
    assert_verdicts_under(true, &model("flip"), &["f", "c"]);
}

/// `pan -f` misses both.
#[test]
fn fair_runs_may_end_or_leave_a_process_to_its_provided_clause() {
    assert_verdicts_under(true, "byte n; active [2] proctype p() { n = _pid + 1 } ltl f { <> [] (n == 1) }", &["f"]);
    let model = "bit off, done; active proctype a() provided (!off) { done = 1 } active proctype b() { off = 1; do :: off = 1 od } ltl f { <> done }";
    assert_verdicts_under(true, model, &["f"]);
}

#[test]
fn a_never_claim_fails_by_ending_asserting_or_cycling_and_is_dropped_when_it_blocks() {
    for claim in [
        "do :: n == 2 -> break :: else od",
        "do :: assert(n < 2) od",
        "accept: do :: n < 3 od",
        "n == 0; n == 1; n == 2",
    ] {
        assert_violated(&format!("{CLOCK} never {{ {claim} }}"), &["never"]);
    }
    assert_correct(&format!("{CLOCK} never {{ accept: do :: n < 2 od }}"));
    assert_correct(&format!("{CLOCK} never {{ n == 0; n == 0 }}"));
}

#[test]
fn a_never_claim_may_count() {
    let claim = |limit| {
        format!(
            "{CLOCK} never {{ byte since; do :: d_step {{ since = (n == 0 -> 0 : since + 1); assert(since < {limit}) }} od }}"
        )
    };
    assert_violated(&claim(2), &["never"]);
    assert_correct(&claim(3));
}

/// SPIN counts its claim in `_nr_pr`, so there the formula changes what the system does.
#[test]
fn a_claim_is_no_process() {
    assert_correct("byte x; proctype p() { skip } init { run p(); _nr_pr == 1; x = 1 } ltl f { <> x }");
}

#[test]
fn counterexamples_leave_out_what_does_not_matter() {
    let model = "byte x; active [3] proctype idle() { byte n; n++; n++; assert(n == 2) } active proctype p() { x = 1; assert(x == 0) }";
    let steps = counterexample(model, "assertions").steps;
    assert_eq!(
        steps.iter().map(|step| step.statements[0].text.as_str()).collect::<Vec<_>>(),
        ["x = 1", "assert(x == 0)"]
    );
}

#[test]
fn a_deep_violation_is_found_in_a_space_too_large_to_finish() {
    let model = "int a, b, c, d; active proctype p() { do :: a++ :: b++ :: c++ :: d++ od } ltl low { [] (a < 900 || b + c + d > 0) }";
    let search = Search { only: vec!["low".into()], memory: Some(64 << 20), ..Search::default() };
    assert_eq!(load(model).check(&search).unwrap().answers[0].verdict.name(), "violated");
}

#[test]
fn running_out_of_memory_keeps_the_answers_so_far() {
    let model =
        "int a, b; active proctype p() { do :: a++ :: b++ od } ltl early { [] (a < 3) } ltl late { [] (a + b != -5) }";
    let outcome = load(model).check(&Search { memory: Some(8 << 20), ..Search::default() }).unwrap();
    assert_eq!(outcome.verdict("early").unwrap().name(), "violated");
    assert!(matches!(outcome.verdict("late"), Some(Verdict::Undecided(reason)) if reason.contains("memory")));
}

#[test]
fn in_ctl_a_loop_inside_atomic_may_last_and_may_still_end() {
    let model = "bit done; init { bit flip; atomic { skip; do :: flip++ :: break od }; done = 1 } ltl can { AG EF done } ltl must { AF done }";
    assert_violated(model, &["must"]);
}

#[test]
fn to_a_formula_or_a_claim_timeout_means_that_nobody_can_move() {
    let watchers = "ltl lively { [] !timeout } never { do :: timeout -> break :: else od }";
    assert_correct(&format!("{CLOCK} {watchers}"));
    assert_violated(&format!("init {{ do :: skip; timeout od }} {watchers}"), &["lively", "never"]);
}

#[test]
fn a_very_long_counterexample_keeps_its_ends() {
    let trace = counterexample("int n; init { do :: n < 60000 -> n++ :: else -> break od; assert(!n) }", "assertions");
    assert_eq!((trace.steps.len() + trace.left_out.unwrap().0, trace.values[0].value.as_str()), (120_002, "60000"));
}
