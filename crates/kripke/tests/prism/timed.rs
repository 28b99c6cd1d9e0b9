use kripke::{Horizon, Numbers, Search};

use crate::{assert_answers, assert_states, load};

/// Each try takes 20 to 30 units of time, and works half of the time.
const RETRY: &str = "pta module sender done : bool; x : clock;
    invariant !done => x<=30 endinvariant
    [] !done & x>=20 -> 0.5:(done'=true) + 0.5:(x'=0);
    endmodule rewards true : 1; endrewards";

#[test]
fn time_passes_only_while_the_invariant_holds() {
    assert_answers(
        RETRY,
        &[("Pmin=? [F done]", "1"), ("Rmin=? [F done]", "40"), ("Rmax=? [F done]", "60"), ("E [F done]", "holds")],
    );
}

#[test]
fn a_bound_is_on_time_and_not_on_steps() {
    assert_answers(
        RETRY,
        &[
            ("Pmax=? [F<=60 done]", "7/8"),
            ("Pmin=? [F<=60 done]", "3/4"),
            ("Pmin=? [F<=59 done]", "1/2"),
            ("Pmax=? [F<=19 done]", "0"),
        ],
    );
}

#[test]
fn the_unit_of_time_is_the_constants_common_divisor() {
    assert_states(RETRY, 7);
}

#[test]
fn time_does_not_jump_a_gap_in_an_invariant() {
    for (invariant, chance) in [("x<=2 | x>=3", "0"), ("!(x>2 & x<3)", "0"), ("x=0 | x>=1", "0"), ("x<=2 | x>=2", "1")]
    {
        let model = format!(
            "pta module m done : bool; x : clock; invariant {invariant} endinvariant
            [] x>=3 -> (done'=true); [] true -> (x'=0); endmodule"
        );
        assert_answers(&model, &[("Pmax=? [F done]", chance)]);
    }
}

#[test]
fn a_clock_is_refused_where_what_happens_between_ticks_matters() {
    for property in ["Pmax=? [x<=2 U x>=3]", "E [x<=2 U x>=3]", "Pmin=? [F done & x=0]", "Rmax=? [F x>=3]"] {
        let error = load(RETRY, &[property]).err().expect(property);
        assert!(error.to_string().contains("a clock in this place"), "{error}");
    }
    assert_answers(RETRY, &[("Pmax=? [F x>=30]", "1"), ("Rmin=? [F x>=10]", "10")]);
}

#[test]
fn steps_are_not_passed_off_as_a_distribution_in_time() {
    let mut system = load("pta module m x : clock; [] false & x>=5 -> true; endmodule", &[]).unwrap();
    let numbers = Numbers { distributions: vec![Horizon::After(1.into())], ..Numbers::default() };
    let error = system.check(&Search { numbers, ..Search::default() }).err().unwrap();
    assert!(error.to_string().contains("a pta's distribution"), "{error}");
}

#[test]
fn what_would_see_only_whole_ticks_is_refused() {
    let model = |rest: &str| format!("pta module m s : [0..2]; x : clock; [] s=0 -> {rest}");
    for (rest, property, words) in [
        ("(s'=(x<=2|x>=4)?1:2); endmodule", "A [G s!=2]", "cannot depend on a clock"),
        ("(x<=2?1:0):(s'=1) + (x<=2?0:1):(s'=2); endmodule", "A [G s!=2]", "cannot depend on a clock"),
        ("(s'=1); endmodule", "filter(forall, x<=2|x>=4, s=0)", "this filter"),
        ("(s'=1); endmodule", "filter(count, s=0)", "this filter"),
        ("(s'=1); endmodule", "Pmax=? [F !\"init\" & s=0]", "`\"init\"` here"),
        ("(s'=1); endmodule init s=0 & x<=3 endinit", "E [F s=1]", "start only at 0"),
    ] {
        let error = load(&model(rest), &[property]).err().expect(property);
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_answers(
        &model("(s'=1); endmodule init s=0 & x=0 endinit"),
        &[("filter(forall, s<2)", "holds"), ("filter(max, Pmax=? [F s=1], \"init\")", "1")],
    );
}
