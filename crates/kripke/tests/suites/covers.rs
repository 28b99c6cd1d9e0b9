use kripke::suites::{Cover, Request, Suite};
use kripke::{Input, Search, System};

use crate::suite;

fn inputs(suite: &Suite) -> Vec<String> {
    let names = |test: &kripke::suites::Test| {
        test.arcs.iter().map(|&arc| suite.specification.input(arc as usize).to_string()).collect::<Vec<_>>()
    };
    suite.tests.iter().map(|test| names(test).join(" ")).collect()
}

#[test]
fn a_guard_is_worked_for_and_a_false_one_is_listed() {
    let table = "From,Trigger,Guard,Action,To\nidle,wrong,tries < 3,tries = tries + 1,idle\nidle,wrong,tries == 3,,locked\nidle,lucky,tries > 5,,open\nopen,shut,,,idle\n";
    let suite = suite(table, Request::default());
    assert_eq!(inputs(&suite), ["wrong wrong wrong wrong"]);
    let reasons: Vec<_> =
        suite.specification.untestable.iter().map(|one| one.reason.split(' ').nth(1).unwrap()).collect();
    assert_eq!(reasons, ["run", "state"]);
}

#[test]
fn each_path_gets_a_test() {
    let paths = |loops| {
        inputs(&suite(
            "From,Trigger,To\na,go,b\nb,back,a\nb,end,c\n",
            Request { cover: Cover::Paths { loops }, ..Request::default() },
        ))
    };
    assert_eq!(paths(0), ["go back", "go end"]);
    assert_eq!(paths(1), ["go back go back", "go back go end", "go end"]);
}

#[test]
fn negative_tests_give_each_state_what_it_does_not_take() {
    let suite = suite(
        "From,Trigger,Kind,To\na,go,,b\nb,wipe,destructive,c\n",
        Request { has_refusals: true, ..Request::default() },
    );
    let steps: Vec<_> = suite.tests[0]
        .arcs
        .iter()
        .map(|&arc| {
            (suite.specification.describe(arc as usize), suite.specification.detail(arc as usize).is_destructive)
        })
        .collect();
    assert_eq!(
        (steps.len(), &steps[0], &steps[2]),
        (6, &("a refuses wipe".to_owned(), true), &("b refuses go".to_owned(), false))
    );
}

#[test]
fn a_model_in_any_language_has_tests() {
    let model =
        "MODULE main IVAR press : boolean; VAR lit : boolean; ASSIGN init(lit) := FALSE; next(lit) := lit xor press;";
    let suite = System::from_text("m.smv", model, &Input::default())
        .unwrap()
        .tests(Request::default(), &Search::default())
        .unwrap();
    assert_eq!((suite.size(), inputs(&suite)[0].matches("press = TRUE").count()), (4, 2));
}

#[test]
fn a_suite_that_is_too_long_is_refused_at_once() {
    let table = crate::table(&crate::random_machine(&mut fastrand::Rng::with_seed(1), 40, 6, 0));
    for cover in [Cover::Paths { loops: 2 }, Cover::Complete { extra_states: 12, method: Default::default() }] {
        let mut system = System::from_text("m.csv", &table, &Input::default()).unwrap();
        assert!(
            system
                .tests(Request { cover, ..Request::default() }, &Search::default())
                .is_err_and(|error| !error.is_at_limit)
        );
    }
}
