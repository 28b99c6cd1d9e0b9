use super::*;

#[test]
fn each_statement_and_leaving_are_steps() {
    assert_states("init { skip }", 3);
    assert_states("init { printf(\"a\"); assert(true); 1 < 2 }", 5);
}

#[test]
fn a_jump_is_a_step_only_where_it_opens_an_option_or_bears_a_label_that_matters() {
    assert_states("init { skip; goto on; on: skip }", 4);
    assert_states("init { do :: break od }", 3);
    assert_states("init { skip; end: goto on; on: skip }", 5);
}

#[test]
fn declarations_after_the_first_statement_are_steps() {
    assert_states("init { byte a, b; skip }", 3);
    assert_states("init { skip; byte a, b; skip }", 6);
    assert_correct("init { skip; byte a[3] = 2; assert(a[0] == 2 && a[1] == 0) }");
}

#[test]
fn for_and_select_expand_to_loops() {
    assert_states("init { byte i; for (i : 1 .. 3) { skip } }", 13);
    assert_correct("byte a[4]; init { byte i; for (i in a) { a[i] = i }; assert(i == 4 && a[3] == 3) }");
    assert_states("init { byte i; select (i : 1 .. 33) }", 35);
    assert_states("init { byte i; select (i : 1 .. 34) }", 103);
}

#[test]
fn a_for_loop_over_a_channel_leaves_it_as_it_was() {
    assert_correct(
        "typedef M { byte n }; chan c = [3] of { M };
         init { M m; byte sum; m.n = 1; c!m; m.n = 4; c!m; for (m in c) { sum = sum + m.n }; c?m; assert(sum == 5 && m.n == 1) }",
    );
}

#[test]
fn a_nested_else_sees_only_the_outer_options_before_it() {
    assert_correct("init { if :: true :: if :: false :: else -> assert(false) fi fi }");
    assert_violated("init { if :: if :: false :: else -> assert(false) fi :: true fi }", &["assertions"]);
}

#[test]
fn nobody_sees_inside_an_unbroken_atomic() {
    assert_states("byte x; init { atomic { x = 1; x = 0 } }", 3);
    assert_correct("byte x; init { atomic { x = 1; x = 0 } } ltl zero { [] (x == 0) }");
}

#[test]
fn an_atomic_that_blocks_lets_others_in() {
    let model = "byte x, go; active proctype a() { atomic { x = 1; go; x = 0 } } active proctype b() { go = 1 }";
    assert_violated(&format!("{model} ltl zero {{ [] (x == 0) }}"), &["zero"]);
}

#[test]
fn a_jump_out_of_an_atomic_ends_it_and_one_into_another_does_not() {
    assert_violated("byte x; init { atomic { x = 1; goto out }; out: x = 0 } ltl zero { [] !x }", &["zero"]);
    assert_correct("byte x; init { atomic { x = 1; goto inner }; atomic { skip; inner: x = 0 } } ltl zero { [] !x }");
}

#[test]
fn a_d_step_takes_the_first_option_and_may_loop() {
    assert_correct(
        "byte x; init { d_step { if :: x = 1 :: x = 2 fi; do :: x < 9 -> x = 2 * x :: else -> break od; x++ }; assert(x == 17) }",
    );
    assert_run_time_error("byte x; init { d_step { x = 1; x == 2 } }", "blocks inside a d_step");
}

#[test]
fn an_escape_is_tested_before_each_step_but_not_after_the_last() {
    assert_correct("byte x; init { { x = 1; x = 2; x = 3 } unless { x == 2 -> x = 9 }; assert(x == 9) }");
    assert_correct("byte x; init { { x = 1; x = 2 } unless { x == 2 -> x = 9 }; assert(x == 2) }");
}

#[test]
fn the_outer_escape_wins() {
    assert_correct(
        "byte x, by; init { { { x = 1; skip } unless { x -> by = 1 } } unless { x -> by = 2 }; assert(by == 2) }",
    );
}

#[test]
fn an_escape_breaks_into_atomic_but_not_into_d_step() {
    assert_correct("byte x; init { atomic { x = 1; x = 2 } unless { x == 1 }; assert(x == 1) }");
    assert_correct("byte x; init { d_step { x = 1; x = 2 } unless { x == 1 }; assert(x == 2) }");
}

#[test]
fn a_timeout_waits_until_nothing_else_can_move() {
    assert_correct(
        "byte x; active proctype a() { timeout -> assert(x == 3) } active proctype b() { x = 1; x = 2; x = 3 }",
    );
}

#[test]
fn a_line_break_separates_statements() {
    assert_correct("short x; init {\n x = 1\n -1\n assert(x == 1)\n x = (1\n -1)\n assert(x == 0) }");
}

#[test]
fn inlines_substitute_text_and_may_return() {
    assert_correct(
        "inline twice(v, by) { v = by * 2 } inline seven() { return 7 } init { byte x; twice(x, 1 + 1); assert(x == 3); x = seven(); assert(x == 7) }",
    );
    assert_correct(
        "inline wait() { byte n; again: n++; if :: n < 3 -> goto again :: else fi } init { wait(); wait() }",
    );
}

/// SPIN runs into its depth limit on these, and reports no error.
#[test]
fn loops_inside_atomic_are_noticed() {
    assert_run_time_error("byte x; init { atomic { skip; do :: x++ od } }", "can never end");
    let model =
        "byte x, done; init { atomic { skip; do :: x = (x + 1) % 3 :: break od; done = 1 } } ltl ends { <> done }";
    assert_violated(model, &["ends"]);
    assert!(counterexample(model, "ends").loop_start.is_some());
}

#[test]
fn a_step_that_comes_back_is_not_taken_for_one_that_never_ends() {
    let model = "bit h; active proctype wait() { h }
        active proctype flip() { h = 1; do :: atomic { do :: h = 1 - h :: break od } od } ltl stays { <> [] h }";
    assert_violated(model, &["stays"]);
}

#[test]
fn a_d_step_that_never_ends_proves_nothing() {
    let outcome = load("byte x; init { d_step { skip; do :: x++ od } }")
        .check(&Search { backend: Backend::Compiled, ..Search::default() });
    assert!(outcome.unwrap().answers.iter().all(|answer| answer.verdict.name() == "undecided"));
}

#[test]
fn a_long_process_runs_across_the_parts_of_its_compiled_code() {
    let statements = "if :: n % 2 -> n++ :: else -> n = n + 3 fi; ".repeat(250);
    assert_correct(&format!(
        "short g; init {{ short n; {statements} g = n; atomic {{ {statements} }}; assert(g == 500 && n == 1000) }}"
    ));
}

#[test]
fn one_step_may_have_very_many_results() {
    let model = "byte a[6]; init { byte i, v; atomic { for (i in a) { select (v : 0 .. 6); a[i] = v }; v = 0 }
                        assert(a[0] + a[1] + a[2] + a[3] + a[4] + a[5] != 35 || a[2] == 6) }";
    let values = counterexample(model, "assertions").values;
    assert_eq!(values.iter().map(|one| one.value.as_str()).collect::<String>(), "665666");
}

#[test]
fn a_loop_with_an_escape_may_have_a_label() {
    assert_correct("chan c = [1] of { byte }; bool stop; active proctype p() { end: do :: c?_ od unless { stop } }");
}
