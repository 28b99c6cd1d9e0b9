//! Each model has a violation that a careless reduction would lose, or a state space that a good one makes small.

use super::*;

#[track_caller]
fn assert_fails(model: &str) {
    assert_violated(model, &["assertions"]);
}

fn stored(model: &str) -> u64 {
    let outcome = load(model).check(&Search { threads: Some(1), ..Search::default() }).unwrap();
    assert!(outcome.answers.iter().all(|answer| answer.verdict.name() == "holds"));
    outcome.states_stored
}

#[test]
fn a_private_loop_does_not_starve_the_others() {
    assert_fails(
        "byte g; active proctype spin() { byte n; do :: n < 3 -> n++ :: else -> n = 0 od } active proctype p() { g = 1; assert(0) } active proctype q() { g == 1 }",
    );
    assert_fails(
        "chan there = [1] of { bit }; chan back = [1] of { bit }; byte g;
         active proctype ping() { do :: there!1; back?1 od } active proctype pong() { do :: there?1; back!1 od }
         active proctype p() { g = 1; assert(0) } active proctype q() { g == 1 }",
    );
}

#[test]
fn a_send_is_not_private_when_the_receiver_can_tell_an_empty_queue() {
    let sender = "chan c = [1] of { bit }; byte g; active proctype s() { c!1 }";
    assert_fails(&format!("{sender} active proctype r() {{ if :: c?1 :: else -> assert(0) fi }}"));
    assert_fails(&format!("{sender} active proctype r() {{ assert(len(c) == 1) }}"));
    assert_fails(&format!(
        "{sender} active proctype r() {{ atomic {{ g = 1; c?1; g = 0 }} }} active proctype o() {{ assert(!g) }}"
    ));
    assert_fails(&format!("{sender} active proctype r() {{ {{ g = 1; assert(0) }} unless {{ c?1 }} }}"));
}

#[test]
fn a_receive_is_not_private_while_its_queue_is_empty() {
    assert_fails(
        "chan c = [1] of { bit }; active proctype r() { if :: c?1 -> assert(0) :: skip fi } active proctype s() { c!1 }",
    );
}

#[test]
fn getting_ready_for_a_rendezvous_is_not_private_when_the_sender_can_tell() {
    let receiver = "chan c = [0] of { bit }; byte g; active proctype r() { skip; end: c?1 }";
    assert_fails(&format!("{receiver} active proctype s() {{ if :: c!1 :: else -> assert(0) fi }}"));
    assert_fails(&format!(
        "{receiver} active proctype s() {{ atomic {{ g = 1; c!1 }} }} active proctype o() {{ end: atomic {{ g && r@end == 0 -> assert(0) }} }}"
    ));
    assert_fails(
        "chan c = [0] of { bit }; byte g; active proctype r() { skip; atomic { c?1; g = 0 } }
         active proctype s() { atomic { g = 1; c!1 } } active proctype o() { assert(!g) }",
    );
}

#[test]
fn a_broken_promise_of_exclusive_use_does_no_harm() {
    assert_fails(
        "chan c = [2] of { byte }; active [2] proctype s() { xs c; c!_pid } active proctype r() { byte first; xr c; c?first; assert(first == 0) }",
    );
}

#[test]
fn locations_and_locals_that_others_look_at_are_not_private() {
    assert_fails("active proctype p() { skip; here: skip; end: false } active proctype o() { assert(!p@here) }");
    assert_fails("active proctype p() { byte n; n = 1; n = 2; end: false } active proctype o() { assert(p:n != 1) }");
    assert_violated("active proctype p() { byte n; n = 1; n = 2 } ltl f { [] (p:n != 1) }", &["f"]);
}

#[test]
fn a_process_that_is_yet_to_start_counts_as_a_rival() {
    assert_fails("byte g; proctype late() { assert(g == 1) } active proctype p() { g = 1 } init { run late() }");
}

#[test]
fn scratch_variables_keep_their_value_where_a_process_can_be_interrupted() {
    assert_fails("byte t, go; active [2] proctype p() { atomic { t = _pid; go; assert(t == _pid) } } init { go = 1 }");
}

#[test]
fn formulas_that_count_steps_see_every_one() {
    assert_correct("byte g; init { byte n; n = 1; n = 2; g = 1 } ltl f { X X (g == 0) && X X X (g == 1) }");
}

#[test]
fn private_work_is_not_interleaved() {
    assert!(stored("active [12] proctype p() { byte n; for (n : 1 .. 5) { assert(n) } }") < 100);
}

#[test]
fn a_pipeline_of_channels_given_as_arguments_is_not_interleaved() {
    let model = "chan link[13] = [4] of { byte };
        proctype stage(chan from, to) { byte n; end: do :: from?n -> to!n + 1 od }
        init { byte i; atomic { for (i : 0 .. 11) { run stage(link[i], link[i + 1]) } }
               for (i : 1 .. 4) { link[0]!i }; for (i : 1 .. 4) { link[12]?eval(i + 12) } }";
    assert!(stored(model) < 300);
}

#[test]
fn values_that_nobody_will_read_are_not_stored() {
    assert!(
        stored(
            "int visits; hidden int t; byte g; active [2] proctype p() { do :: d_step { visits++; t = g + _pid; g = t % 3 } od }"
        ) <= 3
    );
}

#[test]
fn a_private_step_disables_timeouts_and_fairness_can_tell() {
    let model = "bit done; active proctype p() { do :: timeout -> skip od } active proctype q() { timeout -> done = 1 } ltl f { <> done }";
    assert_verdicts_under(true, model, &["f"]);
}

#[test]
fn a_private_loop_in_an_atomic_can_stop_the_others_at_any_point() {
    let spinner = "byte g; active proctype p() { atomic { skip; do :: skip :: break od } }";
    assert_violated(&format!("{spinner} active proctype q() {{ g = 1; g = 2 }} ltl f {{ <> [] (g != 1) }}"), &["f"]);
}

#[test]
fn the_state_before_a_private_error_is_still_seen() {
    let mut system = load("byte g; init { byte a[2], i = 2; g = 1; i++; a[i] = 1 } ltl f { [] !g }");
    for search in searches() {
        assert_eq!(system.check(&search).unwrap().verdict("f").unwrap().name(), "violated");
    }
}
