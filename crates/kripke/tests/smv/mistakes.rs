//! Models that NuSMV refuses too.

use kripke::{Input, System};

use crate::{assert_answers, load};

/// The error, with the text that it points at and its hint.
fn error(model: &str) -> String {
    let error = System::from_text("test.smv", &format!("MODULE main\n{model}"), &Input::default()).err().expect(model);
    let (diagnostic, sources) = (&error.diagnostic, &error.sources);
    format!(
        "{} @ {} @ {}",
        diagnostic.message,
        sources.slice(diagnostic.span.unwrap()),
        diagnostic.hint.as_deref().unwrap_or("")
    )
}

#[track_caller]
fn assert_errors(cases: &[(&str, &str)]) {
    for (model, words) in cases {
        assert!(error(model).contains(words), "{model}\n{}", error(model));
    }
}

#[test]
fn a_value_outside_its_type_is_blamed_on_its_branch_with_a_valuation() {
    assert_errors(&[
        (
            "VAR x : 0..3; up : boolean; other : 0..9; ASSIGN next(x) := case !up : 0; x > 1 : x + 1; TRUE : other mod 2; esac; INVAR x < 3",
            "`x` cannot be given the value 4 when x = 3, up = TRUE @ x + 1 @",
        ),
        ("VAR x : {a, b}; y : {b, c}; ASSIGN x := y;", "`x` cannot be given the value c when y = c @ y @"),
        ("VAR x : 0..3; ASSIGN init(x) := {0, 2..5};", "the value 4 @ 2..5 @"),
        ("VAR x : 0..3; y : 0..4; ASSIGN next(x) := next(y);", "when next(y) = 4"),
    ]);
}

#[test]
fn an_expression_must_be_defined_for_all_values() {
    assert_errors(&[
        (
            "VAR x : {a, b, c}; TRANS case x = a : TRUE; x = c : FALSE; esac",
            "no branch of this `case` applies when x = b @ case",
        ),
        ("VAR x : 0..3; INVARSPEC 6 / (x - 1) > 0", "this divisor is zero when x = 1 @ (x - 1) @"),
        ("VAR a : array 1..3 of boolean; i : 0..3; SPEC AG a[i]", "this index is outside 1..3 when i = 0 @ i @"),
        ("VAR w : word[4]; n : 0..5; INVARSPEC (w << n) = w", "this shift is outside 0..4 when n = 5"),
    ]);
}

#[test]
fn a_guard_on_either_side_or_disuse_excuses_it() {
    let model = "VAR x : 0..3; DEFINE unused := case x = 0 : 1; esac; ASSIGN next(x) := case x < 3 : x + 1; x = 3 : 0; TRUE : 9; esac;";
    assert_answers(&format!("{model} INVARSPEC x != 0 -> 6 / x > 1 INVARSPEC 6 / x > 1 | x = 0"), "holds holds");
    load("VAR x : 0..3; TRANS next(x) = x + 1");
}

#[test]
fn other_constraints_excuse_it_only_among_their_own_kind() {
    let (head, partial) = ("VAR x : 0..3; y : boolean;", "case x = 1 : TRUE; esac");
    for rest in ["ASSIGN init(x) := 1; init(y) := @;", "INIT x = 1 INIT @", "INVAR x = 1 ASSIGN y := @;"] {
        load(&format!("{head} {}", rest.replace('@', partial)));
    }
    for rest in ["INVAR x = 1 ASSIGN init(y) := @;", "ASSIGN x := 1; next(y) := @;", "TRANS x = 1 TRANS @"] {
        assert_errors(&[(&format!("{head} {}", rest.replace('@', partial)), "no branch")]);
    }
    load("VAR p : process one; MODULE one VAR y : 0..1; ASSIGN next(y) := case running : 0; esac;");
}

#[test]
fn types_never_mix() {
    assert_errors(&[
        (
            "VAR b : boolean; ASSIGN init(b) := 0;",
            "expected a boolean, found an integer @ 0 @ write `TRUE` and `FALSE`",
        ),
        ("VAR x : 0..1; ASSIGN next(x) := case 1 : x; esac;", "expected a boolean"),
        ("VAR w : word[2]; INVARSPEC w = 1", "`0ud8_1`"),
        ("VAR x : 0..1; INVARSPEC !x = 1", "`!` binds tightest"),
        ("VAR x : 0..1; INVARSPEC x = {0, 1}", "membership is written `in`"),
        ("VAR x : {a, b}; INVARSPEC x = 1", "a symbol and an integer"),
        (
            "VAR x : 0..1; DEFINE d := case x = 0 : TRUE; TRUE : 1; esac;",
            "this is a boolean, but a later branch is an integer",
        ),
        ("INVARSPEC 0ub2_111 = 0ub2_11", "does not fit"),
    ]);
}

#[test]
fn inputs_and_next_stay_in_their_places() {
    assert_errors(&[
        ("IVAR i : boolean; DEFINE d := !i; SPEC AG d", "an input cannot be used in a CTL formula @ d @"),
        ("IVAR i : boolean; TRANS next(i)", "an input cannot be used in `next(...)`"),
        ("IVAR i : boolean; ASSIGN next(i) := TRUE;", "is an input"),
        ("VAR x : boolean; INVAR next(x)", "`next` cannot be used in `INVAR`"),
        ("FROZENVAR f : boolean; ASSIGN next(f) := f;", "takes only `init`"),
        ("VAR x : boolean; SPEC G x", "this is LTL, inside a CTL formula"),
        ("VAR x : boolean; INVARSPEC AG x", "a temporal operator cannot be used here"),
    ]);
}

#[test]
fn names_and_assignments_are_unique_and_not_circular() {
    assert_errors(&[
        ("VAR x : {on, off}; on : boolean;", "`on` is also a value of an enumeration"),
        ("VAR on : boolean; x : {on, off}; INVARSPEC x = on", "`on` is both a name in its module and a value"),
        ("VAR x : boolean; x : 0..1;", "declared twice"),
        ("VAR x : boolean; ASSIGN init(x) := TRUE; init(x) := TRUE;", "assigned twice"),
        ("VAR x : boolean; ASSIGN x := TRUE; next(x) := x;", "rules out `init` and `next`"),
        (
            "VAR x : boolean; y : boolean; ASSIGN next(x) := next(y); next(y) := next(x);",
            "next(x) -> next(y) -> next(x)",
        ),
        ("DEFINE a := b; b := !a;", "in terms of itself"),
        ("VAR m : loop; MODULE loop VAR m : loop;", "contains itself"),
        ("VAR m : one(m.p); INVARSPEC m.p MODULE one(p)", "refers to itself"),
        ("SPEC NAME p := TRUE LTLSPEC NAME p := TRUE", "two specifications named `p`"),
    ]);
}

#[test]
fn habits_from_other_languages_get_a_hint() {
    assert_errors(&[
        ("VAR a : boolean; b : boolean; INVARSPEC a->b", "put a space after `a`"),
        ("VAR x : 1..3; INVARSPEC x-1 > 0", "write `x - 1`"),
        ("VAR x : 1..3; INVARSPEC x == 1", "equality is written `=`"),
        ("VAR x : boolean; LTLSPEC x R x", "release is written `V`"),
        ("VAR x : {A, B};", "`A` is a reserved word"),
        ("VAR x : integer;", "a finite type"),
        ("VAR x : boolean\ny : boolean;", "expected `;` after this @ boolean"),
        ("VAR x : boolean; INVARSPEC true", "did you mean `TRUE`?"),
        ("#define N 3", "no preprocessor"),
    ]);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_errors(&[
        ("VAR a : array 0..2000000000 of array 0..2000000000 of boolean;", "more than 1048576 variables"),
        ("VAR w : word[1000000];", "from 1 to 4096 bits"),
        ("VAR a : word[4096]; b : word[4096]; INVARSPEC a / b <= a", "limited to 1024 bits @ a / b"),
        (&format!("VAR x : 0..1; INVARSPEC x{} < 9", " - x + x".repeat(6000)), "levels of operators and definitions"),
        (
            &format!("VAR x : boolean; INVARSPEC x{}", " <-> x = x <-> !x".repeat(60_000)),
            "written out, this is more than 50000",
        ),
        (&format!("INVARSPEC {}TRUE", "(".repeat(100_000)), "nested more than"),
        (&format!("INVARSPEC {}TRUE", "!".repeat(100_000)), "nested more than"),
    ]);
    let doubling: String = (0..40).map(|at| format!("MODULE m{at} VAR a : m{0}; b : m{0};\n", at + 1)).collect();
    assert_errors(&[(&format!("VAR top : m0; {doubling} MODULE m40"), "the instances have more than")]);
}

#[test]
fn a_circle_is_an_error_if_one_process_closes_it() {
    let processes = "VAR x : boolean; y : boolean; q : process follow(x, TRUE); p : process";
    let follow = "MODULE follow(a, b) ASSIGN next(a) := next(b);";
    assert_errors(&[
        (
            &format!(
                "{processes} both(x, y); MODULE both(x, y) ASSIGN next(x) := !next(y); next(y) := next(x); {follow}"
            ),
            "`next(x)` depends on itself @ next(x) @ the circle is next(x) -> next(y) -> next(x)",
        ),
        (&format!("{processes} follow(x, !x); {follow}"), "`next(x)` depends on itself"),
    ]);
    let crosswise = "VAR x : boolean; y : boolean; p : process follow(x, y); q : process follow(y, !x);";
    assert_answers(
        &format!("{crosswise} LTLSPEC G (p.running -> X x = y) LTLSPEC G !q.running {follow}"),
        "holds violated",
    );
    let through_main = "VAR x : boolean; y : boolean; p : process follow(x, !y); ASSIGN y := x;";
    assert_answers(&format!("{through_main} LTLSPEC G !p.running {follow}"), "holds");
    let alone = "VAR x : 0..3; y : 0..3; ASSIGN y := x; next(x) := next(y) > 1 ? 2 : 1; LTLSPEC X (x = 1 | x = 2) SPEC EX x = 2";
    assert_answers(alone, "holds holds");
}

#[test]
fn in_ltl_a_guard_reaches_past_a_temporal_operand_but_not_into_one() {
    let ring = "VAR a : array 0..2 of boolean; i : 0..3; ASSIGN init(i) := 0; next(i) := (i + 1) mod 4;";
    let guarded = [
        "G (i < 3 -> (a[i] -> F i = 0))",
        "G (F i = 0 & i < 3 & a[i] -> F i = 0)",
        "G (a[i] | F i = 0 | i = 3)",
        "G (i < 3 -> !(a[i] xor F i = 0))",
        "G (i = 3 | (F i = 0 & a[i]))",
    ];
    assert_answers(&format!("{ring} LTLSPEC {}", guarded.join(" LTLSPEC ")), "holds holds holds violated violated");
    for unguarded in
        ["LTLSPEC G (i < 3 -> X a[i])", "LTLSPEC G (a[i] -> F i = 0)", "SPEC AG (i < 3 -> (a[i] -> AF i = 0))"]
    {
        assert_errors(&[(&format!("{ring} {unguarded}"), "this index is outside 0..2 when i = 3")]);
    }
}

#[test]
fn a_value_belongs_to_no_instance() {
    assert_errors(&[("VAR p : m; INVARSPEC p.s = p.on MODULE m VAR s : {on, off};", "@ p.on @ a value belongs to no")]);
}

#[test]
fn a_mistake_in_a_goal_is_shown_in_the_users_words() {
    let cases =
        [("x = y", "`y` is not declared", "y"), ("x) | (x", "this `)` closes nothing", ")"), ("x &", "unfinished", "")];
    for (goal, message, culprit) in cases {
        let input = Input { goal: Some(goal.to_owned()), ..Input::default() };
        let error = System::from_text("test.smv", "MODULE main VAR x : boolean;", &input).err().unwrap();
        let span = error.diagnostic.span.unwrap();
        assert!(error.diagnostic.message.contains(message), "{error}");
        assert_eq!((error.sources.text(span.file), error.sources.slice(span)), (goal, culprit));
    }
}
