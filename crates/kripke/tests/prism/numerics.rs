//! The cases on which plain iteration gives a wrong number.

use kripke::{Numbers, Verdict, text};

use crate::{WALK, assert_answers, assert_near, check, check_with};

/// Either end is reached only by `depth` lucky steps in a row. With `extra`, the middle has another way to start.
fn stiff(kind: &str, depth: u32, extra: &str) -> String {
    format!(
        "{kind} module m x : [-{depth}..{depth}] init 0;
        [] x=0 -> 0.7:(x'=-1) + 0.3:(x'=1); {extra}
        [] x<0 & x>-{depth} -> 0.5:(x'=x-1) + 0.5:(x'=0);
        [] x>0 & x<{depth} -> 0.5:(x'=x+1) + 0.5:(x'=0);
        endmodule rewards true : 1; endrewards"
    )
}

#[test]
fn stiff_chains_are_solved_directly() {
    for depth in [30, 300, 3000] {
        assert_near(
            &check(&stiff("dtmc", depth, ""), &[&format!("P=? [F x=-{depth}]")]).answers[0].verdict,
            0.7,
            "the left end",
        );
    }
    assert_near(
        &check(&stiff("dtmc", 100, ""), &["R=? [F x=100 | x=-100]"]).answers[0].verdict,
        3.0 * 2f64.powi(99) - 2.0,
        "the steps",
    );
}

#[test]
fn stiff_choices_are_compared_exactly() {
    let model = stiff("mdp", 80, "[] x=0 -> 0.71:(x'=-1) + 0.29:(x'=1);");
    assert_answers(&model, &[("Pmin=? [F x=-80]", "7/10"), ("Pmax=? [F x=-80]", "71/100")]);
}

#[test]
fn a_threshold_on_the_value_is_decided_exactly() {
    assert_answers(
        WALK,
        &[
            ("P>=1/3 [F x=3]", "holds"),
            ("P>1/3 [F x=3]", "violated"),
            ("P<0.33333333334 [F x=3]", "holds"),
            ("floor(3 * P=? [F x=3])", "1"),
        ],
    );
}

#[test]
fn a_threshold_that_no_fraction_can_settle_is_undecided() {
    let model = "ctmc module m x : [0..2]; [] x=0 -> 1:(x'=1) + 1:(x'=2); endmodule";
    let verdict = &check(model, &["P=? [F<=1 x=1] >= P=? [F<=1 x=2]"]).answers[0].verdict;
    assert!(matches!(verdict, Verdict::Undecided(reason) if reason.contains("too close")), "{verdict:?}");
}

#[test]
fn tiny_values_keep_their_relative_precision() {
    let queue = |up, down| {
        format!("ctmc module m n : [0..2000]; [] n<2000 -> {up}:(n'=n+1); [] n>0 -> {down}:(n'=n-1); endmodule")
    };
    assert_near(&check(&queue(1, 2), &["S=? [n=100]"]).answers[0].verdict, 0.5f64.powi(101), "a long queue");
    assert_near(&check(&queue(2, 1), &["S=? [n=1900]"]).answers[0].verdict, 0.5f64.powi(101), "an overloaded queue");
    let coin = "dtmc module m x : bool; [] !x -> 0.5:(x'=true) + 0.5:true; endmodule";
    assert_near(&check(coin, &["P=? [G<=200 !x]"]).answers[0].verdict, 0.5f64.powi(200), "two hundred tails");
    assert_eq!(check(coin, &["P>0 [G<=5000 !x]"]).answers[0].verdict.name(), "holds");
}

#[test]
fn a_periodic_chain_has_a_long_run() {
    assert_answers("dtmc module m x : [0..2]; [] true -> (x'=mod(x+1,3)); endmodule", &[("S=? [x=0]", "1/3")]);
}

/// Independent parts, so the answers are known, and too many neighbours for the direct method.
#[test]
fn a_wide_chain_is_iterated() {
    let copies: String = (1..11).map(|number| format!("module m{number} = m0 [x0=x{number}] endmodule ")).collect();
    let model = format!(
        "ctmc module m0 x0 : bool; [] !x0 -> 1:(x0'=true); [] x0 -> 9:(x0'=false); endmodule {copies} rewards true : 1; endrewards"
    );
    let all: String = (1..11).map(|number| format!(" & x{number}")).collect();
    let outcome = check(&model, &["S=? [x0 & x1]", &format!("S=? [x0{all}]"), "R=? [F x0]", "P=? [!x0 U x1]"]);
    for (answer, expected) in outcome.answers.iter().zip([1e-2, 1e-11, 1.0, 0.5]) {
        assert_near(&answer.verdict, expected, &answer.text);
    }
}

#[test]
fn only_the_digits_that_were_asked_for_and_are_certain_are_shown() {
    let shown = |precision| {
        text::verdict(
            &check_with(WALK, &["P=? [F x=3]"], Numbers { precision, ..Numbers::default() }).answers[0].verdict,
        )
    };
    assert_eq!([1e-2, 1e-6, 1e-12].map(shown), ["0.33", "0.333333", "0.333333333333"]);
    let wide = kripke::Estimate { value: 0.12345, low: 0.1231, high: 0.1238, exact: None, digits: 6 };
    assert_eq!(wide.to_string(), "0.12");
}

#[test]
fn arithmetic_on_results_allows_for_rounding_and_underflow() {
    assert_answers(WALK, &[("pow(P=? [F x=4], 2000) > 0", "holds")]);
    let verdict = |property| check(WALK, &[property]).answers.remove(0).verdict;
    assert!(matches!(verdict("pow(P=? [F x=4], 2000000)"), Verdict::Value(found) if found.high > 0.0));
    assert!(matches!(verdict("pow(pow(P=? [F x=4] / 2, 0.5), 2) = P=? [F x=4] / 2"), Verdict::Undecided(_)));
}

#[test]
fn steps_that_repeat_are_skipped() {
    assert_answers(WALK, &[("P>0 [F<=2000000000 x=4]", "holds"), ("R>0 [C<=2000000000]", "holds")]);
    let ring = "dtmc module m x : [0..6]; [] true -> (x'=mod(x+1, 7)); endmodule";
    assert_answers(ring, &[("P>=1 [F=2000000000 x=5]", "holds"), ("P=? [F=10000 x=4]", "1")]);
}

#[test]
fn a_stiff_long_run_average_with_choices_is_found_in_a_large_component() {
    let model = "mdp module m down : bool; y : [0..400];
        [] !down -> 1e-7:(down'=true) + (1-1e-7):(y'=mod(y+1, 401));
        [] !down -> 2e-7:(down'=true) + (1-2e-7):true;
        [] down -> 1e-5:(down'=false) + (1-1e-5):true; endmodule";
    assert_near(&check(model, &["Smax=? [down]"]).answers[0].verdict, 1.0 / 51.0, "the time spent down");
}

#[test]
fn a_long_line_of_states_that_can_wait_is_read_off_the_graph() {
    let model = "mdp module m x : [0..100000] init 1;
        [] x>0 & x<100000 -> 0.5:(x'=x+1) + 0.5:(x'=x-1); [] true -> true; endmodule";
    let answers = check(model, &["P<1 [F x=100000]", "P<1 [G F x=100000]"]).answers;
    assert!(answers.iter().all(|answer| matches!(answer.verdict, Verdict::Holds)), "{answers:?}");
}

#[test]
fn a_component_that_is_cut_for_threads_has_the_same_average() {
    let queue = "module p a : [0..41]; [] a<41 -> 1:(a'=a+1); [] a>0 -> 2:(a'=a-1); endmodule";
    let model = format!("ctmc {queue} module q = p [a=b] endmodule module r = p [a=c] endmodule");
    assert_near(&check(&model, &["S=? [a=0]"]).answers[0].verdict, 0.5 / (1.0 - 0.5f64.powi(42)), "an empty queue");
}

#[test]
fn a_long_power_survives_cancellation() {
    for (rare, chance) in [("1e-12", 9.999999995005e-10), ("1e-17", 9.99999999999995e-15)] {
        let model = format!(
            "dtmc const double p = 1-pow(1-{rare}, 1000);
            module m s : [0..2]; [] s=0 -> p:(s'=1) + 1-p:(s'=2); endmodule"
        );
        let outcome = check(&model, &["P=? [F s=1]", "pow(0.5, 30000) > 0"]);
        assert_near(&outcome.answers[0].verdict, chance, rare);
        assert_eq!(outcome.answers[1].verdict.name(), "holds");
    }
}

#[test]
fn a_value_that_overflows_a_float_proves_nothing() {
    let model = "ctmc module m s : [0..2]; [] s=0 -> 1e100:(s'=1); [] s=1 -> 1e-110:(s'=2); endmodule
        rewards s=1 : 1e110; endrewards";
    assert_ne!(check(model, &["R>=1e300 [F s=2]"]).answers[0].verdict.name(), "holds");
}
