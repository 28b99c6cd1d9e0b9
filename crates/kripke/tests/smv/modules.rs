use crate::{assert_answers, assert_invariants, assert_states, check};

#[test]
fn parameters_are_references() {
    let model = "VAR x : 0..3; up : raiser(x, self); ASSIGN init(x) := 0; INVARSPEC top = (x = 3)
        MODULE raiser(n, owner) ASSIGN next(n) := n < 3 ? n + 1 : 0; DEFINE owner.top := n = 3;";
    assert_answers(model, "holds");
    assert_states(model, 4);
}

#[test]
fn a_specification_is_checked_in_each_instance_and_listed_in_source_order() {
    let model = "VAR a : cell(TRUE); b : cell(FALSE); LTLSPEC G a.on SPEC NAME dark := AG !on IN b
        MODULE cell(on) SPEC on SPEC NAME off := !on
        MODULE unused SPEC nonsense";
    let listed: Vec<String> =
        check(model).answers.iter().map(|one| format!("{} {:?} {}", one.id, one.name, one.verdict.name())).collect();
    let expected = [
        "ltl#1 None holds",
        "ctl#1 Some(\"dark\") holds",
        "a.ctl#1 None holds",
        "b.ctl#1 None violated",
        "a.ctl#2 Some(\"a.off\") violated",
        "b.ctl#2 Some(\"b.off\") holds",
    ];
    assert_eq!(listed, expected);
}

#[test]
fn isa_includes_and_names_may_be_compound() {
    assert_answers(
        "ISA base VAR x.0 : boolean; p.q : boolean; INVAR x.0 = x VAR r[0] : boolean; ASSIGN p.q := x; r[0] := !p.q; INVARSPEC r[0] != x MODULE base VAR x : boolean;",
        "holds",
    );
}

#[test]
fn assignments_may_read_each_other_in_any_order() {
    let model =
        "VAR x : 0..3; y : 0..3; z : 0..3; ASSIGN next(x) := next(y); init(x) := y; y := z; next(z) := (x + 1) mod 4;";
    assert_invariants(model, &["x = z"]);
}

#[test]
fn constraints_that_define_each_other_are_searched() {
    assert_states(
        "VAR x : 0..3; y : 0..3; INIT x = y & y = x TRANS next(x) = next(y) & next(y) = 3 - next(x) | next(y) = next(x)",
        4,
    );
    assert_states("VAR x : 0..3; y : 0..3; INIT x = 0 & y = 0 TRANS next(x) = next(y) + 1 & next(y) = next(x) - 1", 4);
}

const TWO_PROCESSES: &str =
    "VAR n : 0..2; free : boolean; a : process setter(n, 1); b : process setter(n, 2); ASSIGN init(n) := 0;";
const SETTER: &str = "MODULE setter(n, value) ASSIGN next(n) := value;";

#[test]
fn one_process_runs_at_a_time_and_main_is_one() {
    let specifications =
        "LTLSPEC F n != 0 LTLSPEC G (a.running -> X n = 1) INVARSPEC running -> next(n) = n SPEC AG EX free";
    assert_answers(&format!("{TWO_PROCESSES} {specifications} {SETTER}"), "violated holds holds holds");
    assert_states(&format!("{TWO_PROCESSES} {SETTER} FAIRNESS running"), 6);
}

#[test]
fn fairness_running_lets_every_process_move() {
    assert_answers(
        &format!("{TWO_PROCESSES} LTLSPEC G F n = 1 SPEC AG AF n = 2 SPEC EF EG n = 1 {SETTER} FAIRNESS running"),
        "holds holds violated",
    );
}

#[test]
fn processes_may_read_each_others_next_values() {
    let model = "VAR a : 0..2; b : 0..2; p : process copy(a, b); q : process copy(b, a); INIT a = 0 & b = 1";
    assert_states(&format!("{model} MODULE copy(to, from) ASSIGN next(to) := next(from);"), 3);
}

/// NuSMV says that this holds.
#[test]
fn compassion_beside_processes_forces_nothing_that_is_not_wished_for() {
    let model = "VAR p : process idler; COMPASSION (p.wants, p.gets) LTLSPEC G F p.gets
        MODULE idler VAR wants : boolean; gets : boolean; ASSIGN init(gets) := FALSE; next(gets) := wants; JUSTICE running";
    assert_answers(model, "violated");
}

#[test]
fn the_process_selector_names_the_process_that_runs() {
    let model = "VAR p : process m; s : shell;
        LTLSPEC G (_process_selector_ = p <-> p.running) LTLSPEC G F _process_selector_ = s.r
        LTLSPEC G F _process_selector_ = main LTLSPEC G _process_selector_ in {main, p, s.r}
        MODULE shell VAR r : process m; MODULE m FAIRNESS running";
    assert_answers(model, "holds holds violated holds");
}
