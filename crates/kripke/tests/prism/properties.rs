use crate::{GAME, WALK, assert_answers, assert_near, check};

#[test]
fn bounds_on_steps() {
    assert_answers(
        WALK,
        &[
            ("P=? [F x=4]", "1/4"),
            ("P=? [F<=3 x=4]", "1/8"),
            ("P=? [F<3 x=4]", "0"),
            ("P=? [F=2 x=1]", "1/4"),
            ("P=? [G<=2 x>0]", "1/2"),
            ("P=? [x=1 U[1,2] x=2]", "1/2"),
            ("P=? [x>0 U>=2 x=2]", "1/4"),
            ("P=? [x>0 W x=3]", "1/3"),
            ("P=? [x=3 R x>0]", "1/3"),
            ("P=? [G>=1 x!=1]", "2/3"),
        ],
    );
}

#[test]
fn rewards_of_a_chain() {
    assert_answers(
        WALK,
        &[
            ("R=? [F x=0 | x=4]", "3"),
            ("R=? [F x=4]", "inf"),
            ("R=? [C]", "3"),
            ("R=? [C<=2]", "3/2"),
            ("R{\"height\"}=? [I=7]", "1"),
            ("R{2}=? [S]", "1"),
            ("R{2}=? [F x=1]", "0"),
            ("R=? [X X (x=0 | true)]", "3/2"),
            ("R=? [F (x!=1 & X x!=2)]", "3/2"),
            ("R=? [F x=0 | x=4] / 2 + 1", "5/2"),
        ],
    );
}

#[test]
fn choices_that_circle_neither_help_nor_hide() {
    assert_answers(
        GAME,
        &[
            ("Pmax=? [F s=2]", "3/4"),
            ("Pmin=? [F s=2]", "0"),
            ("Pmin=? [G s!=2]", "1/4"),
            ("Pmax=? [F<=1 s=2]", "1/2"),
            ("Rmin=? [F s>1]", "5/2"),
            ("Rmax=? [F s>1]", "inf"),
            ("Rmin=? [F s=2]", "inf"),
            ("Rmin=? [C]", "0"),
            ("Rmax=? [C]", "inf"),
            ("Rmax=? [C<=2]", "5"),
            ("P>0 [F s>1]", "violated"),
            ("Pmax>=1 [F s>1]", "holds"),
            ("P<=0.75 [F s=2]", "holds"),
            ("P<0.75 [F s=2]", "violated"),
        ],
    );
}

#[test]
fn long_run_averages_with_choices() {
    for (property, expected) in
        [("Rmax=? [S]", 1.0), ("Rmin=? [S]", 0.0), ("Smax=? [s=1]", 0.5), ("Smax=? [s=2]", 0.75)]
    {
        assert_near(&check(GAME, &[property]).answers[0].verdict, expected, property);
    }
}

#[test]
fn linear_time_formulas() {
    assert_answers(
        WALK,
        &[
            ("P=? [F G x=4]", "1/4"),
            ("P=? [(F x=3) & (F x=0)]", "1/12"),
            ("P=? [G (x=2 => X x=3)]", "2/3"),
            ("P=? [G F x=2]", "0"),
        ],
    );
    assert_answers(
        GAME,
        &[
            ("Pmax=? [(G F s=1) & (G F s=0)]", "1"),
            ("Pmax=? [(F s=1) & (F G s=3)]", "1/2"),
            ("Pmin=? [(F G s<2) | (F s=2)]", "1/2"),
        ],
    );
}

#[test]
fn the_graph_alone_decides_all_and_some() {
    assert_answers(
        WALK,
        &[
            ("P>=1 [F x=0 | x=4]", "holds"),
            ("A [F x=0 | x=4]", "violated"),
            ("E [G F x=2]", "holds"),
            ("E [x<3 U x=4]", "violated"),
            ("A [G (x=4 => X x=4)]", "holds"),
            ("A [G E [F x=0]]", "violated"),
            ("P>0 [G F x=2]", "violated"),
        ],
    );
}

#[test]
fn nesting_and_filters() {
    assert_answers(
        WALK,
        &[
            ("P=? [F P>0.5 [F x=4]]", "1/3"),
            ("P=? [F P>=0.5 [F x=4]]", "1/2"),
            ("filter(count, P>0 [F x=0])", "4"),
            ("filter(sum, P=? [F x=4])", "5/2"),
            ("filter(state, P=? [F x=4], x=3)", "3/4"),
            ("filter(first, x*2, x>2)", "6"),
            ("P=? [F x=4 {x<3}{max}]", "1/2"),
            ("filter(range, x, x>1)", "2 to 4"),
            ("filter(forall, P>=1 [F x=0 | x=4])", "holds"),
            ("filter(exists, P>0.8 [F x=4], x<4)", "violated"),
            ("S=? [x=4]", "1/4"),
        ],
    );
}

#[test]
fn continuous_time() {
    let model = "ctmc module m x : [0..2]; [tick] x<2 -> 2:(x'=x+1); endmodule rewards x=0 : 1; endrewards rewards [tick] true : 1; endrewards";
    let decay = |time: f64| (-2.0 * time).exp();
    let cases = [
        ("P=? [F<=1 x=2]", 1.0 - 3.0 * decay(1.0)),
        ("P=? [F=1 x=1]", 2.0 * decay(1.0)),
        ("P=? [x=0 U[1,3] x=1]", decay(1.0) - decay(3.0)),
        ("P=? [x=0 U>=1 x=1]", decay(1.0)),
        ("P=? [G<=40 x=0]", decay(40.0)),
        ("R=? [C<=1]", (1.0 - decay(1.0)) / 2.0),
        ("R=? [I=2]", decay(2.0)),
        ("R{2}=? [C<=1]", 2.0 - 4.0 * decay(1.0)),
        ("R=? [C<=5000]", 0.5),
    ];
    for (property, expected) in cases {
        assert_near(&check(model, &[property]).answers[0].verdict, expected, property);
    }
    assert_answers(model, &[("P>0 [F<=1e-9 x=2]", "holds"), ("P<1 [F<=1000 x=2]", "holds"), ("R=? [F x=2]", "1/2")]);
}
