use crate::{assert_answers, assert_invariants, assert_states, load};

#[test]
fn integers_truncate_and_wrap() {
    let conditions =
        ["-7 / 2 = -3", "-7 mod 2 = -1", "7 mod -2 = 1", "2147483647 + 1 < 0", "abs(-3) = max(1, min(3, 4))"];
    assert_invariants("", &conditions);
    assert_invariants("VAR x : -9..9; y : {-4, 2, 3};", &["x / y * y + x mod y = x", "abs(x mod y) < abs(y)"]);
}

#[test]
fn operators_bind_as_in_the_manual() {
    let conditions = [
        "FALSE -> FALSE -> FALSE",
        "!(TRUE | TRUE xor TRUE)",
        "TRUE | FALSE & FALSE",
        "(FALSE ? 1 : TRUE ? 2 : 3) = 2",
        "FALSE <-> TRUE ? FALSE : TRUE",
        "1 + 2 * 3 in 7 union 8 = TRUE",
        "8 - 3 - 2 = 3",
    ];
    assert_invariants("", &conditions);
}

#[test]
fn names_may_hold_dashes_and_be_quoted() {
    assert_invariants(
        "VAR x-1 : 1..2; \"a b\" : boolean; /-- over\nlines --/ DEFINE x := 5; -- café",
        &["x -1 > x-1", "\"a b\" | !\"a b\""],
    );
}

#[test]
fn enumerations_share_their_values() {
    let model = "VAR a : {red, green}; b : {green, blue, red}; m : {1, red, 5}; ASSIGN b := a; m := a = red ? a : 5;";
    assert_invariants(model, &["a = b", "a != blue", "(m = a) = (m != 5)", "m in {red, 5}"]);
    assert_states(model, 2);
}

#[test]
fn a_set_is_chosen_from_afresh_at_each_use() {
    assert_states("VAR x : 0..9; y : 0..9; DEFINE d := {0, 3} union 5..6; ASSIGN x := d; y := d;", 16);
    assert_states(
        "VAR b : boolean; x : 0..9; ASSIGN x := case b : {1, 4, 9}; TRUE : {case !b : 2..3; TRUE : 0; esac, 7}; esac;",
        6,
    );
    assert_invariants("VAR x : 1..2;", &["{1, 2} in 0..3", "1..2 in {2, x, 1}", "!({x, 7} in 0..3)"]);
}

#[test]
fn arrays_are_indexed_assigned_and_written_out() {
    let model = "VAR a : array -1..1 of 0..2; b : array -1..1 of 0..2; i : -1..1; w : word[1];
        DEFINE table := [[1, 2], [3, 4]]; ASSIGN b := a; a[-1] := 0; a[0] := 1; a[1] := n; DEFINE n := 2;";
    assert_invariants(model, &["b[i] = i + 1", "table[1][w] = 3 + toint(w)"]);
    assert_states("VAR grid : array 0..n - 1 of array 1..2 of boolean; DEFINE n := 3;", 64);
}

#[test]
fn words_wrap_and_keep_their_signs() {
    let conditions = [
        "0ud4_15 + 0ud4_1 = 0ud4_0",
        "-0sd4_7 / 0sd4_2 = -0sd4_3",
        "-0sd4_8 >> 1 = -0sd4_4",
        "0ub4_1000 >> 4 = 0ud4_0",
        "resize(0sb4_1001, 2) = 0sb2_11",
        "extend(0sb2_10, 2) = 0sb4_1110",
        "0sb4_1010[3:2] :: 0ub1_1 = 0ub3_101",
        "0h_f = 0b_1111",
        "swconst(-1, 4) < 0sd4_0 & uwconst(sizeof(0ud7_0), 3) = 0uo3_7",
        "bool(word1(TRUE)) & toint(0sb3_111) = -1",
    ];
    assert_invariants("", &conditions);
}

/// The operands are variables, so that the engines do the sums, and Rust's integers give the results.
#[test]
fn words_of_any_width_compute_as_integers_do() {
    let mut random = fastrand::Rng::with_seed(7);
    for (bits, signed) in [(7, true), (31, true), (32, false), (33, true), (64, false), (70, true)] {
        let wrap = |value: i128| if signed { value << (128 - bits) >> (128 - bits) } else { value & ((1 << bits) - 1) };
        let written =
            |value: i128| format!("0{}h{bits}_{:x}", if signed { 's' } else { 'u' }, value & ((1 << bits) - 1));
        let (a, b, shift) =
            (wrap(random.i128(..)), wrap(random.i128(..) >> (128 - bits + bits / 3)) | 1, random.u32(1..bits));
        let results = [
            ("a + b", a + b),
            ("a - b", a - b),
            ("a * b", a.wrapping_mul(b)),
            ("b = zero ? a : a / b", a / b),
            ("b = zero ? a : a mod b", a % b),
            ("a << n", a << shift),
            ("a >> n", a >> shift),
            ("!a xor -b", !a ^ -b),
            ("max(a, b)", a.max(b)),
        ];
        let kind = format!("{} word[{bits}]", if signed { "signed" } else { "unsigned" });
        let mut model = format!("FROZENVAR a : {kind}; b : {kind}; n : 0..{bits}; DEFINE zero := {};", written(0));
        model += &format!("ASSIGN init(a) := {}; init(b) := {}; init(n) := {shift};", written(a), written(b));
        results.iter().for_each(|(sum, value)| model += &format!("\nINVARSPEC ({sum}) = {}", written(*value)));
        let mut system = load(&(model + "\nINVARSPEC a = b"));
        for search in crate::searches().filter(|search| search.engine != kripke::Engine::Bdd) {
            let answers = system.check(&search).unwrap().answers;
            let failing: Vec<&str> =
                answers.iter().filter(|answer| answer.verdict.name() != "holds").map(|answer| &*answer.text).collect();
            assert_eq!(failing, ["a = b"], "{bits} bits, {:?}", search.engine);
            let kripke::Verdict::Violated(trace) = &answers[results.len()].verdict else { panic!() };
            assert_eq!(trace.initial[0].value, a.to_string());
        }
    }
}

#[test]
fn counts_are_exact_at_any_size() {
    let states = load("VAR w : word[100]; x : 1..3; IVAR i : boolean;").stats(&Default::default()).unwrap().states;
    assert_eq!(states.unwrap().to_string(), (3u128 << 100).to_string());
    assert_states("", 1);
    assert_states("FROZENVAR f : 0..2; IVAR i : 0..9; VAR x : boolean; FAIRNESS i = 3", 6);
}

#[test]
fn wide_ranges_are_no_harder_than_narrow_ones() {
    let model = "VAR x : 0..1234566; y : -2000000000..2000000000; ASSIGN init(y) := 0; next(y) := x;";
    assert_answers(
        &format!("{model} INVARSPEC y >= 0 INVARSPEC y != 999999 SPEC AG EF y = 1234566"),
        "holds violated holds",
    );
}

#[test]
fn long_and_shared_definitions_take_linear_time() {
    let doubling: String = (1..300).map(|at| format!("d{at} := (d{0} & !y) | (y & (d{0} xor x));\n", at - 1)).collect();
    let model = format!(
        "VAR x : boolean; y : boolean; z : boolean; DEFINE d0 := x; {doubling} ASSIGN init(z) := TRUE; next(z) := d299 | !x;"
    );
    assert_answers(&format!("{model} INVARSPEC d299 -> x INVARSPEC z"), "holds violated");
    let aliases: String = (1..20_000).map(|at| format!("a{at} := a{};\n", at - 1)).collect();
    assert_answers(
        &format!("VAR x : boolean; DEFINE a0 := x; {aliases} INVARSPEC a19999 = x{}", " & TRUE".repeat(50_000)),
        "holds",
    );
}

#[test]
fn a_set_that_is_used_twice_at_each_level_stays_small() {
    let level =
        |at| format!("d{} := case b : d{at}; TRUE : d{at} union {}; esac; e{0} := e{at} union e{at};", at + 1, at + 2);
    let levels: String = (0..60).map(level).collect();
    let model = format!(
        "VAR x : 0..99; y : 0..3; FROZENVAR b : boolean; DEFINE d0 := {{0, 1}}; e0 := {{0, 3}}; {levels}
        ASSIGN init(x) := 0; next(x) := d60; y := e60;"
    );
    crate::assert_states(&model, 2 * (2 + 62));
    assert_invariants(
        &model,
        &["x in d60", "b -> x < 2", "(d60 in 0..1) = b", "e60 in {0, 3}", "next(x) in next(d60)"],
    );
}

#[test]
fn a_very_long_case_takes_its_first_true_branch() {
    let branches: String = (0..1200).map(|k| format!("n <= {k}: {};", k % 7)).collect();
    let model = |top: u32| format!("FROZENVAR n: 1100..{top}; DEFINE d := case {branches} esac;");
    assert_invariants(&model(1199), &["d = n mod 7"]);
    let short = kripke::System::from_text(
        "m.smv",
        &format!("MODULE main {} INVARSPEC d < 9", model(1200)),
        &Default::default(),
    );
    assert!(short.is_err_and(|error| error.to_string().contains("case")));
}
