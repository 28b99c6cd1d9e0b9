//! Runs, tables and estimates.

use kripke::{Ending, Horizon, Number, Numbers, Sampling, Search, Table, Trace, Verdict, text};

use crate::{GAME, WALK, check, check_with, load};

fn counterexample(model: &str, property: &str) -> Trace {
    let Verdict::Violated(trace) = check(model, &[property]).answers.remove(0).verdict else {
        panic!("{property} is not violated")
    };
    trace
}

fn path(trace: &Trace) -> Vec<String> {
    trace.steps.iter().map(|step| text::values(&step.changes)).collect()
}

fn rows(table: &Table) -> Vec<String> {
    let row = |row: &kripke::Row| {
        format!("{} {} {}", text::values(&row.state), row.value.as_ref().unwrap(), row.remark).trim().to_owned()
    };
    table.rows.iter().map(row).collect()
}

#[test]
fn a_probability_that_is_too_high_is_shown_by_the_likeliest_run() {
    let model =
        "dtmc module m x : [0..3]; [] x=0 -> 0.01:(x'=2) + 0.59:(x'=1) + 0.4:(x'=3); [] x=1 -> (x'=2); endmodule";
    let trace = counterexample(model, "P<0.5 [F x=2]");
    assert_eq!(
        (path(&trace), &*trace.steps[0].events),
        (vec!["x = 1".to_owned(), "x = 2".to_owned()], &["probability 0.59".to_owned()][..])
    );
    assert!(trace.conclusion.contains("the probability is 0.6, against a bound of 0.5"), "{}", trace.conclusion);
    assert_eq!(path(&counterexample(model, "P<0.001 [F<=1 x=2]")), ["x = 2"]);
}

#[test]
fn one_that_is_too_low_is_shown_by_a_run_that_fails() {
    assert_eq!(path(&counterexample(WALK, "P>=1 [F x=4]")), ["x = 0"]);
    let circling = counterexample(GAME, "P>0 [F s>1]");
    assert_eq!((circling.steps.len(), circling.loop_start), (1, Some(0)));
    assert_eq!(path(&counterexample(WALK, "filter(forall, P<0.6 [X x=2] & x<3)")), ["x = 2", "x = 3"]);
}

#[test]
fn a_strategy_does_not_circle() {
    let outcome = check_with(
        GAME,
        &["Pmax=? [F s=2]", "Pmin=? [F s=2]", "Rmin=? [F s>1]"],
        Numbers { wants_strategies: true, ..Numbers::default() },
    );
    let tables: Vec<&Table> = outcome.answers.iter().map(|answer| answer.table.as_ref().unwrap()).collect();
    assert_eq!(
        tables.iter().map(|table| table.title.rsplit(' ').next().unwrap()).collect::<Vec<_>>(),
        ["0.75", "0", "2.5"]
    );
    let actions = |table: &Table| {
        table.rows.iter().map(|row| row.remark.split(['[', ']']).nth(1).unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        (actions(tables[0]), actions(tables[1])),
        (vec!["pay".to_owned(), "try".to_owned()], vec!["wait".to_owned()])
    );
}

#[test]
fn distributions_list_the_likeliest_states_first() {
    let distributions = vec![Horizon::LongRun, Horizon::After(Number::from(2))];
    let outcome =
        check_with(WALK, &[], Numbers { is_exact: true, distributions: distributions.clone(), ..Numbers::default() });
    assert_eq!(rows(outcome.answers[0].table.as_ref().unwrap()), ["x = 0 3/4 heaviest", "x = 4 1/4"]);
    assert_eq!(rows(outcome.answers[1].table.as_ref().unwrap()), ["x = 0 1/2 heaviest", "x = 1 1/4", "x = 3 1/4"]);
    let switch = "ctmc module m on : bool; [] !on -> 1:(on'=true); [] on -> 3:(on'=false); endmodule";
    let outcome = check_with(switch, &[], Numbers { distributions, ..Numbers::default() });
    assert_eq!(rows(outcome.answers[0].table.as_ref().unwrap()), ["on = false 0.75 heaviest", "on = true 0.25"]);
    assert_eq!(rows(outcome.answers[1].table.as_ref().unwrap())[1], "on = true 0.249916");
}

#[test]
fn a_simulation_follows_the_weights_and_notices_its_end() {
    let mut system =
        load("dtmc module m x : [0..3]; [] x=0 -> 0.9:(x'=1) + 0.1:(x'=3); [] x=1 | x=2 -> (x'=3-x); endmodule", &[])
            .unwrap();
    let (mut simulation, mut random) = (system.simulation().unwrap(), fastrand::Rng::with_seed(1));
    assert!((850..950).contains(&(0..1000).filter(|_| simulation.random_option(&mut random) == 0).count()));
    simulation.take(1).unwrap();
    assert!(matches!(simulation.ending(), Some(Ending::Settled(reason)) if reason.contains("deadlock")));
    simulation.undo().unwrap();
    let endings = [0; 3].map(|option| simulation.take(option).map(|_| simulation.ending().is_some()).unwrap());
    assert_eq!(endings, [false, false, true]);
}

#[test]
fn estimates_enclose_the_computed_values() {
    let decay =
        "ctmc module m x : [0..2]; [tick] x<2 -> 2:(x'=x+1); endmodule rewards x=0 : 1; [tick] true : 3; endrewards";
    let cases = [
        (
            WALK,
            [
                "P=? [F x=4]",
                "P=? [x>0 U[2,3] x=2]",
                "P=? [X x=2]",
                "R=? [F x=0 | x=4]",
                "R{2}=? [C<=5]",
                "R{2}=? [I=3]",
            ],
        ),
        (
            decay,
            [
                "P=? [F<=1 x=2]",
                "P=? [x=0 U[0.2,0.5] x=1]",
                "P=? [G<=0.3 x=0]",
                "R=? [F x=2]",
                "R=? [C<=0.7]",
                "R=? [I=0.4]",
            ],
        ),
    ];
    for (model, properties) in cases {
        let samples = load(model, &properties)
            .unwrap()
            .sample(Sampling { runs: 5000, steps: 1000, seed: 1 }, &Search::default())
            .unwrap();
        for ((_, text, sample), answer) in samples.iter().zip(check(model, &properties).answers) {
            let Verdict::Value(truth) = answer.verdict else { panic!("{text}") };
            assert!(
                sample.low < truth.value && truth.value < sample.high && sample.high < 1.2 * truth.value,
                "{text}: {sample:?}"
            );
        }
    }
    let cut_short = load(WALK, &["P=? [F x=4]"])
        .unwrap()
        .sample(Sampling { runs: 1000, steps: 1, seed: 7 }, &Search::default())
        .unwrap()
        .remove(0)
        .2;
    assert!(cut_short.unfinished > 400 && cut_short.low == 0.0 && cut_short.high > 0.4, "{cut_short:?}");
}

#[test]
fn a_verdict_stands_when_its_number_is_out_of_reach() {
    let model = "ctmc module m x : [0..2]; [] x=0 -> 1:(x'=1); [] x=1 -> 100:(x'=0) + 1:(x'=2); endmodule";
    let trace = counterexample(model, "P<=0 [F<=1e12 x=2]");
    assert_eq!(path(&trace), ["x = 1", "x = 2"]);
    assert!(trace.conclusion.contains("does not meet the bound of 0"), "{}", trace.conclusion);
}

#[test]
fn a_run_that_is_cut_off_has_kept_to_an_invariant() {
    let system = load("dtmc module m x : [0..1]; [] true -> (x'=1-x); endmodule", &["P=? [G x<2]"]).unwrap();
    let sample = system.sample(Sampling { runs: 10, steps: 10, seed: 7 }, &Search::default()).unwrap()[0].2;
    assert_eq!((sample.low, sample.mean, sample.high), (0.0, 1.0, 1.0));
}

#[test]
fn a_joint_action_too_wide_to_list_can_still_be_estimated() {
    for (kind, heads) in [("dtmc", "0.25:(x#'=true) + 0.75:true;"), ("ctmc", "1:(x#'=true); [toss] true -> 3:true;")] {
        let coin = format!("module m# x# : bool; [toss] true -> {heads} endmodule ");
        let coins: String = (0..40).map(|number| coin.replace('#', &number.to_string())).collect();
        let mut system = load(&format!("{kind} {coins}"), &["P=? [X x0 & !x39]"]).unwrap();
        let search = Search { memory: Some(64 << 20), ..Search::default() };
        let sample = system.sample(Sampling { runs: 5000, steps: 10, seed: 7 }, &search).unwrap()[0].2;
        assert!(sample.low < 0.1875 && 0.1875 < sample.high && sample.high < 0.25, "{sample:?}");
        let verdict = system.check(&search).unwrap().answers.remove(0).verdict;
        assert!(matches!(&verdict, Verdict::Undecided(why) if why.contains("too many successors")), "{verdict:?}");
        assert!(matches!(system.simulation_within(7, &search).unwrap().ending(), Some(Ending::Limit(_))));
    }
}
