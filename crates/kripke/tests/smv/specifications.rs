use kripke::{Input, Search, System, Verdict};

use crate::{COUNTER, assert_answers, check};

#[track_caller]
fn assert_formulas(keyword: &str, holding: &[&str], failing: &[&str]) {
    let specifications: String =
        holding.iter().chain(failing).map(|formula| format!("\n{keyword} {formula}")).collect();
    let expected = [vec!["holds"; holding.len()], vec!["violated"; failing.len()]].concat();
    assert_answers(&format!("{COUNTER}{specifications}"), &expected.join(" "));
}

#[test]
fn temporal_operators_bind_between_comparisons_and_connectives() {
    assert_formulas("SPEC", &["AG c = 1 -> FALSE", "E [c = 0 | c = 1 U c = 2]"], &["AG (c = 1 -> FALSE)"]);
    assert_formulas("LTLSPEC", &["c = 0 & c < 3 U c = 3", "!G c = 0"], &["G c < 3 U c = 3"]);
}

#[test]
fn the_past_begins_at_the_start() {
    let holding = [
        "Z FALSE",
        "G (c = 3 -> Y c = 2 & O c = 0 & H c < 4)",
        "G (c > 1 -> c > 1 S c = 1)",
        "c = 2 V c < 3",
        "FALSE T c = 0",
    ];
    assert_formulas("LTLSPEC", &holding, &["Y TRUE", "c = 2 V c < 2", "X (FALSE T c = 1)"]);
}

#[test]
fn bounds_count_steps_and_include_both_ends() {
    let holding =
        ["F [2,3] c = 3", "G [2,3] c in 2..3", "H [1,2] FALSE", "G (c = 4 -> O [2,3] c = 1)", "c < 3 U [2,3] c = 3"];
    assert_formulas("LTLSPEC", &holding, &["F [2,3] c = 1", "F [2,3] c = 4", "O [1,2] TRUE", "c > 0 U [2,3] c = 3"]);
    assert_formulas(
        "SPEC",
        &["ABF 2..3 c = 3", "EBG 2..3 c > 1", "A [c < 3 BU 2..3 c = 3]"],
        &["ABG 2..3 c = 2", "E [c > 0 BU 2..3 c = 3]"],
    );
}

#[test]
fn an_input_belongs_to_the_step_that_leaves_a_state() {
    let model = "IVAR i : boolean; VAR x : boolean; ASSIGN next(x) := i;";
    assert_answers(
        &format!("{model} LTLSPEC G (i <-> X x) LTLSPEC G (i = next(x)) LTLSPEC G (i <-> x) LTLSPEC X G (x <-> Y i)"),
        "holds holds violated holds",
    );
}

#[test]
fn compute_counts_steps() {
    let questions = [
        "MIN [c = 1, c > 3]",
        "MAX [c < 2, AG c > 3]",
        "MAX [c = 4, c > 3]",
        "MIN [c = 3, c = 1]",
        "MAX [c = 3, c = 1]",
        "MAX [c = 0, FALSE]",
    ];
    let specifications: String = questions.iter().map(|question| format!("\nCOMPUTE {question}")).collect();
    assert_answers(&format!("{COUNTER}{specifications}"), "3 4 0 infinite infinite undefined");
    assert_answers("VAR x : boolean; JUSTICE x COMPUTE MAX [!x, x]", "infinite");
}

#[test]
fn psl_and_huge_bounds_leave_only_their_own_specification_undecided() {
    let answers = check(&format!(
        "{COUNTER} PSLSPEC always {{c = 0; c = 1}} |=> next! (c = 2); LTLSPEC F [0,99999] c = 5 SPEC AF c = 5"
    ))
    .answers;
    let reason = |at: usize| if let Verdict::Undecided(reason) = &answers[at].verdict { reason.as_str() } else { "" };
    assert!(answers[0].id == "psl#1" && reason(0).contains("PSL") && reason(1).contains("bound"));
    assert_eq!(answers[2].verdict.name(), "holds");
}

#[test]
fn a_given_property_is_of_the_kind_that_its_operators_or_its_keyword_say() {
    let load = |properties: &[&str]| {
        let input = Input { properties: properties.iter().map(|&text| text.to_owned()).collect(), ..Input::default() };
        System::from_text("no-extension", &format!("-- a counter\nMODULE main {COUNTER}"), &input)
    };
    let outcome = load(&["AG EF c = 5", "F G c = 4", "INVARSPEC c < 5", "SPEC c = 0;", "MIN [c = 0, c = 2]"])
        .unwrap()
        .check(&Search::default());
    let answers: Vec<String> = outcome
        .unwrap()
        .answers
        .iter()
        .map(|answer| format!("{} {}", answer.id, crate::word(&answer.verdict)))
        .collect();
    assert_eq!(
        answers,
        ["property#1 holds", "property#2 violated", "property#3 violated", "property#4 holds", "property#5 2"]
    );
    assert!(load(&["c < 3"]).err().unwrap().to_string().contains("does not say when"));
}

#[test]
fn a_name_may_have_dots_and_indices() {
    let answers =
        crate::check("SPEC NAME a.b := TRUE LTLSPEC NAME a[1] := TRUE INVARSPEC NAME a[-1].c := TRUE").answers;
    assert_eq!(
        answers.iter().map(|answer| answer.name.as_deref().unwrap()).collect::<Vec<_>>(),
        ["a.b", "a[1]", "a[-1].c"]
    );
}

#[test]
fn a_row_of_temporal_operands_may_be_long() {
    let row = "EF c = 5 & ".repeat(12_000);
    let trace = crate::counterexample(&format!("{} SPEC {row} EF c > 5", crate::COUNTER));
    assert!(trace.conclusion.starts_with("in this state, `EF c > 5` is false"), "{}", trace.conclusion);
}
