//! CTL, LTL and long-run shares.

use kripke::{Numbers, Status, Verdict};

use crate::*;

const LOCK: &str = "[*] --> idle | idle --> idle : wrong PIN [tries < 2] / tries++ | idle --> locked : wrong PIN [tries >= 2] / alarm() \
    | idle --> Open : {right} / tries = 0 | state Open { | [*] --> A | A --> F : push | } | Open --> idle : close";

fn asked(lines: &str, formulas: &[&str]) -> Result<Outcome, kripke::Error> {
    let input = Input { properties: formulas.iter().map(|&formula| formula.to_owned()).collect(), ..Input::default() };
    System::from_text("m.puml", &plantuml(lines), &input)?.check(&Search::default())
}

fn verdict(lines: &str, formula: &str) -> &'static str {
    asked(lines, &[formula]).unwrap().answers[0].verdict.name()
}

#[test]
fn formulas_name_states_triggers_actions_and_variables() {
    let holding = [
        "AG (locked -> tries == 2)",
        "AG (F -> Open) & EF A",
        "G (F -> O A)",
        "G (locked -> O \"wrong PIN\")",
        "G ({right} -> A && tries = 0)",
        "[] (alarm -> locked)",
        "AG (idle -> EX wrong PIN)",
        "E [!Open U state = locked]",
        "G (trigger = close -> Y Open)",
        "G F right -> G !locked",
    ];
    for formula in holding {
        assert_eq!(verdict(LOCK, formula), "holds", "{formula}");
    }
    for formula in ["AG EF idle", "F Open", "G (tries < 2)", "G (Open -> push)", "A [idle U locked]"] {
        assert_eq!(verdict(LOCK, formula), "violated", "{formula}");
    }
}

#[test]
fn every_start_counts() {
    let chart = "[*] --> a | [*] --> b : / n = 3 | a --> c : e | b --> b : e [n > 1]";
    assert_eq!(
        ["a | b", "EF c", "G (b -> n == 3)", "G !b"].map(|formula| verdict(chart, formula)),
        ["holds", "violated", "holds", "violated"]
    );
}

#[test]
fn a_premise_that_never_holds_is_a_warning() {
    let outcome = asked(LOCK, &["AG (locked & Open -> idle)"]).unwrap();
    assert_eq!((outcome.findings[0].kind, outcome.status()), ("vacuous", Status::Violated));
}

#[test]
fn what_is_not_followed_exactly_is_not_claimed() {
    let queue = "[*] --> a | a --> a : put / n++ | a --> a : get [n > 0] / n-- | a --> b : stop [n == 0]";
    assert_eq!(
        ["AG EF b", "G !b", "G (a | b)"].map(|formula| verdict(queue, formula)),
        ["undecided", "violated", "holds"]
    );
    assert_eq!(verdict("[*] --> a | a --> a : read / n = sensor()", "G n < 5"), "undecided");
}

#[test]
fn a_wrong_name_is_refused() {
    let message = |lines: &str, formula: &str| asked(lines, &[formula]).unwrap_err().diagnostic;
    assert_eq!(message(LOCK, "AG !lockd").hint.unwrap(), "did you mean `locked`?");
    assert_eq!(message(LOCK, "AG (idle -> F locked)").message, "this mixes CTL with LTL");
    assert!(message("[*] --> a | a --> b : e [wet]", "G (b -> wet)").message.contains("driven from outside"));
}

fn shares(table: &str, uniform: bool) -> Result<Vec<String>, kripke::Error> {
    let search = Search { numbers: Numbers { is_exact: true, ..Numbers::default() }, ..Search::default() };
    let outcome = System::from_text("m.csv", table, &Input { uniform, ..Input::default() })?.check(&search)?;
    assert!(matches!(outcome.verdict("shares"), Some(Verdict::Tabulated)));
    Ok(outcome.answers[0]
        .table
        .iter()
        .flat_map(|table| &table.rows)
        .map(|row| row.value.as_ref().unwrap().to_string())
        .collect())
}

#[test]
fn shares_follow_probabilities_rates_or_uniform_choice() {
    let chances = "From;To;Probability\na;a;0,75\na;b;25%\nb;a;\n";
    assert_eq!(shares(chances, false).unwrap(), ["4/5", "1/5"]);
    assert_eq!(shares(chances, true).unwrap(), ["2/3", "1/3"]);
    assert_eq!(shares(",a,b\na,0.75,0.25\nb,1,0\n", false).unwrap(), ["4/5", "1/5"]);
    assert_eq!(shares("From,To,Rate\nup,down,0.5\ndown,up,9.5\n", false).unwrap(), ["19/20", "1/20"]);
    let counting = "From,Event,To\na,e [n < 2] / n++,a\na,e [n == 2] / n = 0,b\nb,f,a\n";
    assert_eq!(shares(counting, true).unwrap(), ["3/4", "1/4"]);
    let error = shares("From,To,Probability\na,a,0.5\na,b,0.2\n", false).unwrap_err();
    assert_eq!(error.diagnostic.message, "the probabilities out of `a` add up to 0.7, not to 1");
}

#[test]
fn a_random_run_follows_the_probabilities() {
    let mut machine = read("m.csv", "From,To,Probability\na,a,0.9\na,b,0.1\n");
    let (simulation, mut random) = (machine.simulation().unwrap(), fastrand::Rng::with_seed(1));
    assert_eq!(simulation.options()[1].events, ["probability 0.1"]);
    assert!((70..130).contains(&(0..1000).map(|_| simulation.random_option(&mut random)).sum::<usize>()));
}

#[test]
fn guards_and_actions_are_read_as_people_mean_them() {
    let start = "[*] --> a : / n = 1; on = true | a --> a : off / on = false";
    for (more, expected) in [
        ("a --> a : set / n = 5 | a --> b : go [10 > n > 3]", "violated"),
        ("a --> a : set / n = 12 | a --> b : go [3 < n < 10]", "holds"),
        ("a --> a : set / n = 12 | a --> b : go [(3 < n) < 10]", "violated"),
        ("a --> a : set / n = 4 | a --> b : go [on && n & 4]", "violated"),
        ("a --> a : flip / n ^= 1 | a --> b : go [n == 0]", "violated"),
        ("a --> a : double / n <<= 1 | a --> b : go [n == 2]", "violated"),
        ("a --> a : add [n<size && on] / n++; big = n>2 | a --> b : go [n == 2]", "violated"),
        ("a --> Left : in | state Left { | [*] --> Idle | } | Left.Idle --> b : go", "violated"),
    ] {
        assert_eq!(verdict(&format!("{start} | {more}"), "G !b"), expected, "{more}");
    }
    assert_eq!(verdict(LOCK, "G (0 <= tries <= 1)"), "violated");
}

#[test]
fn a_symbol_that_the_chart_lacks_is_a_slip() {
    let modes = "[*] --> a : / mode = ECO | a --> a : x / mode = BOOST";
    assert_eq!(verdict(modes, "G (mode != BOOST)"), "violated");
    assert!(asked(modes, &["G (mode != BOOTS)"]).unwrap_err().render().contains("BOOST"));
}
