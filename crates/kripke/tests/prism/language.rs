use kripke::{Input, Search, System};

use crate::{assert_answers, assert_near, assert_states, check};

#[test]
fn arithmetic_is_prisms() {
    let cases = [
        ("7/2", "7/2"),
        ("mod(-1,3)", "2"),
        ("round(-2.5)", "-2"),
        ("-2^2", "4"),
        ("2^3^2", "512"),
        ("2^-1", "0"),
        ("func(floor,2.7)+ceil(0.1)", "3"),
        ("min(3,1.5,2)*max(1,4)", "6"),
        ("pow(0.5,3)", "1/8"),
        ("0.1+0.2=0.3", "holds"),
        ("!1=2", "holds"),
        ("false => false => false", "holds"),
        ("x=0 ? 1 : mod(1,x)", "1"),
        ("1/0", "inf"),
    ];
    assert_answers("dtmc module m x : [0..1]; endmodule", &cases);
    assert_near(
        &check("dtmc module m x : bool; endmodule", &["log(8,2)+pow(4,0.5)"]).answers[0].verdict,
        5.0,
        "logarithms",
    );
}

#[test]
fn overlapping_guards_share_a_state_evenly_with_a_note() {
    let model = "dtmc module m x : [0..2]; [a] x=0 -> (x'=1); [a] x=0 -> (x'=1); [b] x=0 -> (x'=2); endmodule rewards [b] true : 6; endrewards";
    assert_answers(model, &[("P=? [X x=1]", "2/3"), ("R=? [F x>0]", "2")]);
    assert_eq!(check(model, &[]).findings.iter().map(|note| note.kind).collect::<Vec<_>>(), ["deadlock", "overlap"]);
}

#[test]
fn a_deadlock_earns_its_states_reward_and_no_actions() {
    let model = "dtmc module m x : [0..1]; [] x=0 -> (x'=1); endmodule rewards [] true : 10; x=1 : 1; endrewards";
    assert_answers(model, &[("R=? [C<=4]", "13"), ("P=? [F \"deadlock\"]", "1"), ("R=? [C]", "inf")]);
}

#[test]
fn shared_actions_multiply_and_read_the_old_state() {
    let model =
        "dtmc module a x : [0..1]; [go] true -> 1/3:(x'=1-y) + 2/3:true; endmodule module b = a [x=y, y=x] endmodule";
    assert_answers(model, &[("P=? [X x=1 & y=1]", "1/9"), ("P=? [X x+y=1]", "4/9")]);
    let rates = "ctmc module a x : [0..2]; [go] x=0 -> 2:(x'=1); [] x=0 -> 4:(x'=2); endmodule module b [go] true -> 3:true; endmodule";
    assert_answers(rates, &[("P=? [F x=1]", "3/5")]);
}

#[test]
fn a_continuous_loop_counts_as_a_step_and_pays() {
    let model = "ctmc module m x : [0..1]; [spin] x=0 -> 3:true; [] x=0 -> 1:(x'=1); endmodule rewards [spin] true : 1; endrewards";
    assert_answers(model, &[("P=? [X x=1]", "1/4"), ("R=? [F x=1]", "3")]);
}

#[test]
fn a_branch_of_weight_zero_makes_no_state() {
    assert_states("dtmc module m x : [0..2]; [] true -> x/2:(x'=2) + 1-x/2:(x'=0); endmodule", 1);
}

#[test]
fn formulas_are_expanded_before_renaming() {
    assert_states(
        "formula room = x<2; module a x : [0..2]; [] room -> (x'=x+1); endmodule module b = a [x=y] endmodule",
        9,
    );
}

#[test]
fn a_system_block_says_who_synchronises() {
    let modules = "module a x : bool; [go] true -> (x'=true); endmodule module b = a [x=y] endmodule";
    for (system, states) in
        [("a || b", 2), ("a ||| b", 4), ("a |[go]| b", 2), ("a/{go} || b", 4), ("a{go<-own} || b", 4)]
    {
        assert_states(&format!("mdp {modules} system {system} endsystem"), states);
    }
}

#[test]
fn an_initial_predicate_is_not_tested_on_the_whole_product() {
    let variables: String = (0..12).map(|number| format!("x{number} : [0..99]; ")).collect();
    let zeros: String = (1..12).map(|number| format!(" & x{number}=0")).collect();
    let model = format!("dtmc module m {variables} endmodule init x0<3{zeros} endinit");
    assert_answers(
        &model,
        &[("x0", "0 to 2"), ("x0<3", "holds"), ("x0<2", "violated"), ("filter(avg, x0, \"init\")", "1")],
    );
}

#[test]
fn a_property_file_has_constants_labels_and_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("walk.props");
    std::fs::write(
        &path,
        "const int top; // given\nlabel \"won\" = x=top;\n\"win\": P=? [\n F \"won\" ];\n1 - \"win\"\n",
    )
    .unwrap();
    let input = Input { property_files: vec![path], constants: vec!["top=4".into()], ..Input::default() };
    let outcome = System::from_text("walk.pm", crate::WALK, &input).unwrap().check(&Search::default()).unwrap();
    assert_eq!(outcome.answers[0].name.as_deref(), Some("win"));
    assert_near(&outcome.answers[1].verdict, 0.75, "the complement");
}

#[test]
fn whole_quotients_round_each_way_on_any_range() {
    let model = "dtmc module m x : [-9000000..9000000] init -7; y : [1..3] init 3; [] x < 0 -> (x'=-x); [] x > 0 -> true; endmodule";
    let cases = [
        "floor(x/2) = -4 & ceil(x/2) = -3 & floor(x/7) = -1 & ceil(x/7) = -1",
        "P>=1 [ X floor(x/2) = 3 & ceil(x/2) = 4 & floor(x/y) = 2 & ceil(20/y) = 7 ]",
    ];
    assert_answers(model, &cases.map(|case| (case, "holds")));
    assert_answers("dtmc module m x : [0..9] init 7; [] true -> true; endmodule", &[("floor(x/2.5) = 2", "holds")]);
}

#[test]
fn many_commands_on_one_variable_lose_none() {
    let climbs: String = (0..40).map(|s| format!("[] s={s} & !b -> 1/2:(s'={}) + 1/2:(b'=true);", s + 1)).collect();
    let model = format!(
        "mdp module m s : [-1..41] init 0; b : bool; {climbs} [] b & s=3 -> (s'=-1); [] s>39 -> (s'=41); endmodule"
    );
    assert_states(&model, 83);
    assert_answers(&model, &[("Pmax=? [ F s=-1 ]", "1/16"), ("Pmin=? [ F s=41 ]", "1/1099511627776")]);
}

#[test]
fn a_maximum_of_many_values_is_compiled() {
    let names: Vec<String> = (0..40).map(|n| format!("x{n}")).collect();
    let variables: String = names.iter().map(|name| format!("{name} : [0..3]; ")).collect();
    let raising = format!("[] max({}) < 3 -> 0.5:(x0'=x0+1) + 0.5:(x39'=x39+1);", names.join(", "));
    assert_states(&format!("dtmc module m {variables} {raising} endmodule"), 15);
}

#[test]
fn formulas_that_double_when_written_out_are_interpreted() {
    let formulas: String =
        (1..30).map(|n| format!("formula f{n} = (f{0} & x>{n}) | (f{0} & y>{n}); ", n - 1)).collect();
    let model = format!(
        "dtmc formula f0 = x<40; {formulas} module m x : [0..40] init 35; y : [0..40]; [] f29 -> (x'=x+1); endmodule"
    );
    assert_states(&model, 6);
}

#[test]
fn real_arithmetic_fails_just_where_its_operands_do() {
    let failing = "dtmc module m x : [0..2]; [] x=0 & mod(5,x)/2>=0 -> (x'=1); endmodule";
    let error = crate::load(failing, &["P>=1 [F x=1]"])
        .and_then(|mut system| system.check(&kripke::Search::default()))
        .unwrap_err();
    assert!(error.to_string().contains("the divisor of `mod`"), "{error}");
    let guarded = "dtmc formula r = mod(5,x);
        module m x : [0..3]; [] x=3 & r=2 -> true; [] x<3 & (x>0 ? r/2 : 0.5) < 1 -> (x'=x+1); endmodule";
    assert_answers(guarded, &[("P=? [F x=3]", "1")]);
}

#[test]
fn commands_may_be_for_values_that_lie_far_apart() {
    let values = (0..8).chain(1_000_000..1_000_009).collect::<Vec<_>>();
    let commands: String = values.windows(2).map(|pair| format!("[] x={} -> (x'={});", pair[0], pair[1])).collect();
    assert_states(&format!("dtmc module m x : [0..1100000]; {commands} endmodule"), 17);
}
