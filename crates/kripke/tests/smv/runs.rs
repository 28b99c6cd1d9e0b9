//! Dead ends, fairness, and what they make vacuous.

use kripke::Severity;

use crate::{assert_answers, check, load, searches};

/// From 0, a step to 1 goes on for ever, and a step to 2 leads only to 3, where nothing follows.
const FORK: &str =
    "VAR x : 0..3; INIT x = 0 TRANS x = 0 & next(x) in {1, 2} | x = 1 & next(x) = 1 | x = 2 & next(x) = 3";

#[test]
fn only_invariants_see_the_way_to_a_dead_end() {
    let specifications =
        "INVARSPEC x != 3 SPEC AG x < 2 LTLSPEC G x < 2 SPEC EF x = 2 SPEC AX x = 1 COMPUTE MIN [x = 0, x = 3]";
    assert_answers(&format!("{FORK} {specifications}"), "violated holds holds violated holds infinite");
}

#[test]
fn an_invariant_on_steps_sees_only_the_steps_that_exist() {
    assert_answers(
        &format!("{FORK} IVAR i : boolean; TRANS !i INVARSPEC !i INVARSPEC i | x != 3 INVARSPEC next(x) != 3"),
        "holds holds violated",
    );
}

#[test]
fn a_dead_end_elsewhere_in_the_model_still_counts() {
    let model = "VAR x : boolean; fuel : 0..2; ASSIGN init(x) := TRUE; init(fuel) := 2; TRANS next(fuel) = fuel - 1";
    assert_answers(&format!("{model} SPEC AG x LTLSPEC G x INVARSPEC x"), "holds holds violated");
    assert_answers("VAR x : boolean; y : 0..1; ASSIGN init(y) := toint(x); INIT y = 1 SPEC x", "holds");
}

#[test]
fn a_formula_must_hold_in_every_fair_initial_state() {
    assert_answers("FROZENVAR b : boolean; SPEC EF b SPEC !EF b", "violated violated");
    assert_answers("FROZENVAR b : boolean; JUSTICE b SPEC b LTLSPEC b INVARSPEC b", "holds holds violated");
}

#[test]
fn compassion_binds_ltl_and_not_ctl() {
    let model = "VAR asks : boolean; gets : boolean; JUSTICE asks COMPASSION (asks, gets)";
    assert_answers(&format!("{model} LTLSPEC G F gets SPEC AG AF gets LTLSPEC F G gets"), "holds violated violated");
}

#[track_caller]
fn assert_vacuous(model: &str, expected: &[(&str, &str)]) {
    for search in searches() {
        let findings = load(model).check(&search).unwrap().findings;
        assert_eq!(findings.len(), expected.len(), "{:?}: {findings:?}", search.engine);
        for (finding, (words, subjects)) in findings.iter().zip(expected) {
            assert_eq!(
                (finding.kind, finding.severity, finding.subjects.join(" ").as_str()),
                ("vacuous", Severity::Warning, *subjects)
            );
            assert!(finding.message.contains(words), "{}", finding.message);
        }
    }
}

#[test]
fn having_no_initial_state_is_a_warning() {
    assert_vacuous(
        "VAR x : boolean; INIT x INIT !x LTLSPEC G (x -> FALSE) INVARSPEC x",
        &[("no initial state", "ltl#1 invariant#1")],
    );
    assert_vacuous("INVAR FALSE", &[("no initial state", "")]);
}

#[test]
fn having_no_fair_run_is_a_warning() {
    let model = "VAR x : 0..2; INIT x = 0 TRANS next(x) = x + 1 INVARSPEC x < 2 LTLSPEC G (x = 1 -> FALSE) SPEC FALSE";
    assert_vacuous(model, &[("every formula about runs", "ltl#1 ctl#1")]);
    let model = "FROZENVAR x : boolean; INIT x COMPASSION (x, !x) LTLSPEC G !x SPEC AG !x";
    assert!(check(model).findings[0].message.ends_with("so every LTL formula holds"));
}

#[test]
fn a_premise_that_is_never_true_is_a_warning() {
    let specifications =
        "INVARSPEC x = 3 -> x > 0 LTLSPEC G ((x = 0 -> X x = 1) & (x = 3 -> F x = 0)) SPEC x = 1 -> AG x = 1";
    assert_vacuous(&format!("{FORK} {specifications}"), &[("`x = 3`", "ltl#1"), ("`x = 1`", "ctl#1")]);
    assert_vacuous(&format!("{FORK} LTLSPEC G (x = 3 -> x = 0) & x = 1"), &[]);
}
