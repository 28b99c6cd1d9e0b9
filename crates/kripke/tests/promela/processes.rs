use super::*;

#[test]
fn pids_follow_source_order_and_are_reused() {
    assert_correct("active [2] proctype a() { assert(_pid < 2) } never { do :: true od } init { assert(_pid == 2) }");
    let model = "proctype p() { skip } init { pid a, b; a = run p(); b = run p(); assert(a == 1);";
    assert_violated(&format!("{model} assert(b == 2) }}"), &["assertions"]);
    assert_correct(&format!("{model} assert(b == 1 || b == 2) }}"));
}

#[test]
fn only_the_youngest_process_can_leave() {
    assert_correct("active proctype old() { skip } active proctype young() { timeout; assert(_nr_pr == 2) }");
}

#[test]
fn locals_start_from_the_parameters_and_the_globals_of_that_moment() {
    assert_correct(
        "byte g = 1; proctype p(byte n) { byte sum = n + g; g == 9; assert(sum == 7) } init { g = 2; run p(261); g = 9 }",
    );
}

#[test]
fn processes_may_recurse_with_channels_of_their_own() {
    assert_correct(
        "proctype factorial(byte n; chan back) { chan sub = [1] of { int }; int below;
             if :: n <= 1 -> back!1 :: else -> run factorial(n - 1, sub); sub?below; back!n * below fi }
         init { chan result = [1] of { int }; run factorial(7, result); result?5040 }",
    );
}

#[test]
fn a_process_that_starts_only_after_a_long_search_is_made_room_for() {
    let model = "short n; proctype late(short at) { assert(at != 3000) } init { do :: n < 3000 -> n++ :: else -> break od; run late(n) }";
    assert_eq!(counterexample(model, "assertions").conclusion, "assert(at != 3000) fails");
}

#[test]
fn many_different_arguments_count_the_same_as_in_spin() {
    assert_states("proctype p(byte n) { skip } init { byte n; select (n : 1 .. 20); run p(n) }", 82);
}

#[test]
fn the_256th_process_is_an_error() {
    let trace = counterexample("proctype p() { end: false } init { do :: run p() od }", "assertions");
    assert_eq!((trace.steps.len(), trace.conclusion.as_str()), (255, "there are more than 255 processes"));
}

#[test]
fn provided_guards_every_step() {
    let model = "byte x; active proctype p() provided (x < 2) { atomic { x++; x++; x++ } } ltl capped { [] (x <= 2) }";
    assert_violated(model, &["deadlock"]);
}

#[test]
fn a_higher_priority_interrupts_even_an_atomic() {
    assert_correct(
        "byte x; active proctype low() { atomic { x = 1; assert(x == 2) } } active proctype high() priority 2 { x == 1 -> x = 2 }",
    );
    assert_correct(
        "byte x; proctype p() { x = _priority } init { atomic { run p() priority 3; assert(x == 3) }; set_priority(0, 5); assert(get_priority(_pid) == 5) }",
    );
}

#[test]
fn remote_references_take_a_pid() {
    let model = "init { skip } active [2] proctype p() { byte mine = 10 * _pid; end: wait: false }";
    assert_correct(&format!(
        "{model} ltl seen {{ [] (p[2]:mine == 20 && p:mine == 10 && p[1]@wait && p@wait && !p[0]@wait) }}"
    ));
}

#[test]
fn claims_can_ask_who_moved_and_who_can() {
    let model = "byte x; active proctype a() { x = 1 } active proctype b() { x == 1; end: false }";
    assert_correct(&format!(
        "{model} ltl asked {{ [] ((x == 0 -> enabled(0) && !enabled(1)) && (pc_value(1) == 2 -> _last == 1)) }}"
    ));
}
