use super::*;

#[test]
fn arithmetic_is_that_of_32_bit_c() {
    assert_correct(
        "byte b = 200; int i = -7, two = 2, most = 2147483647;
         init { if :: b++; i--; two = 3; most = 0; b = 200; i = -7; two = 2; most = 2147483647 :: skip fi;
                assert(b + b == 400 && i / two == -3 && i % two == -1 && (i - 1) >> 1 == -4 && most + 1 < 0 && ~i == 6);
                assert(b / 7 == 28 && b % 16 == 8 && b << two == 800 && (b > i -> 1 : 2) == 1 && i / (1 - two) == 7) }",
    );
}

#[test]
fn stores_truncate() {
    assert_correct(
        "bit t; bool flags[2]; byte b; short s; unsigned u : 3; int v = 2;
         init { t = v; flags[0] = v; b = -1; s = 32768; u = 9; v = 0; assert(!t && flags[0] == 2 && b == 255 && s == -32768 && u == 1) }",
    );
}

#[test]
fn mtype_names_count_backwards_and_subtypes_start_afresh() {
    assert_correct(
        "mtype = { a, b, c }; mtype = { d, e }; mtype:size = { small, large }; mtype unset;
         init { assert(a == 3 && c == 1 && d == 5 && e == 4 && small == 2 && unset == 0) }",
    );
}

#[test]
fn typedefs_nest_and_keep_their_initial_values() {
    assert_correct(
        "typedef Row { byte cell[3] = 7; short n = -1 }; typedef Grid { Row row[2]; bit on = 1 }; Grid g[2]; byte list[4] = { 1, 2 };
         init { byte i = 1; i++; g[1].row[0].cell[i] = 9; assert(g[1].row[0].cell[2] == 9 && g[1].row[1].cell[0] == 7 && g[0].row[1].n == -1 && g[1].on && list[3] == 2) }",
    );
}

#[test]
fn each_index_has_its_own_bound() {
    assert_run_time_error(
        "typedef R { byte c[2] }; R r[2]; init { byte i; i = 2; r[0].c[i] = 1 }",
        "`r[].c` is outside 0..1",
    );
    assert_correct("byte a[2]; init { byte i; i = 2; assert(i >= 2 || a[i] == 0) }");
}

#[test]
fn an_error_counts_even_in_a_value_that_nobody_reads() {
    assert_run_time_error(
        "byte unread, d = 1; active proctype a() { d = 0 } active proctype b() { unread = 9 / d }",
        "division by zero",
    );
    assert_run_time_error("byte zero; byte x = 1 / zero; init { skip }", "division by zero");
}

#[test]
fn arrays_wider_than_a_word_keep_their_elements_apart() {
    assert_correct(
        "short a[300]; init { short i; for (i in a) { a[i] = 100 - i }; for (i in a) { assert(a[i] == 100 - i) } }",
    );
}

/// SPIN ignores a hidden variable when it compares states, and so misses this violation.
#[test]
fn hidden_variables_are_not_counted_but_are_checked() {
    let model = "hidden byte h; active proctype p() { do :: d_step { h++; assert(h < 3) } od }";
    assert_states(model, 1);
    assert_violated(model, &["assertions"]);
}

#[test]
fn printf_output_is_part_of_the_trace() {
    let trace = counterexample(
        "mtype = { on }; init { printf(\"%d|%3d|%-3d|%03d|%x|%c|%e|100%%|%s\\n\", -1, 2, 3, 4, 255, 'k', on); printm(on); assert(0) }",
        "assertions",
    );
    assert_eq!(
        trace.steps.iter().map(|step| step.output.as_str()).collect::<String>(),
        "-1|  2|3  |004|ff|k|on|100%|%s\non"
    );
}
