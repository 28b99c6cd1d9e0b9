//! What PRISM models and properties mean. The expected values are worked out by hand.

mod language;
mod mistakes;
mod numerics;
mod properties;
mod stories;
mod timed;

use kripke::{Backend, Error, Input, Numbers, Outcome, Search, System, Verdict, text};

fn load(model: &str, properties: &[&str]) -> Result<System, Error> {
    System::from_text(
        "test.prism",
        model,
        &Input { properties: properties.iter().map(|&text| text.to_owned()).collect(), ..Input::default() },
    )
}

fn check_with(model: &str, properties: &[&str], numbers: Numbers) -> Outcome {
    load(model, properties)
        .and_then(|mut system| system.check(&Search { numbers, ..Search::default() }))
        .unwrap_or_else(|error| panic!("{error}"))
}

fn check(model: &str, properties: &[&str]) -> Outcome {
    check_with(model, properties, Numbers::default())
}

fn fraction(text: &str) -> Option<f64> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?)
}

#[track_caller]
fn assert_near(verdict: &Verdict, expected: f64, about: &str) {
    let Verdict::Value(found) = verdict else { panic!("{about}: {verdict:?}") };
    let slack = if expected.is_finite() { expected.abs() * 1e-14 } else { 0.0 };
    assert!(found.low <= expected + slack && expected - slack <= found.high, "{about}: {found:?} for {expected}");
    assert!(found.low == found.high || found.high - found.low <= 1e-6 * expected.abs(), "{about}: {found:?}");
}

/// Each property with its verdict or its fraction: exactly, and in floating point on interpreted and compiled code.
#[track_caller]
fn assert_answers(model: &str, cases: &[(&str, &str)]) {
    let properties: Vec<&str> = cases.iter().map(|&(property, _)| property).collect();
    let mut system = load(model, &properties).unwrap_or_else(|error| panic!("{error}"));
    for (is_exact, backend) in [(true, Backend::Automatic), (false, Backend::Interpreter), (false, Backend::Compiled)] {
        let outcome = system
            .check(&Search { backend, numbers: Numbers { is_exact, ..Numbers::default() }, ..Search::default() })
            .unwrap();
        assert_eq!(outcome.answers.len(), cases.len());
        for (answer, &(property, expected)) in outcome.answers.iter().zip(cases) {
            match fraction(expected) {
                Some(expected) if !is_exact => assert_near(&answer.verdict, expected, property),
                _ => assert_eq!(text::verdict(&answer.verdict), expected, "{property}: {:?}", answer.verdict),
            }
        }
    }
}

#[track_caller]
fn assert_states(model: &str, expected: u64) {
    for backend in [Backend::Interpreter, Backend::Compiled] {
        assert_eq!(
            load(model, &[]).unwrap().stats(&Search { backend, ..Search::default() }).unwrap().states,
            Some(expected.into())
        );
    }
}

/// A fair walk from 1 that ends at 0 or at 4.
const WALK: &str = "dtmc module walk x : [0..4] init 1;
    [step] x>0 & x<4 -> 0.5:(x'=x-1) + 0.5:(x'=x+1);
    endmodule
    rewards \"steps\" [step] true : 1; endrewards
    rewards \"height\" true : x; endrewards";

/// From 0: wait, gamble on 2 or 3, or pay to go to 1, from where 2 is likelier and 0 can be reached again.
const GAME: &str = "mdp module game s : [0..3];
    [wait] s=0 -> true;
    [gamble] s=0 -> 0.5:(s'=2) + 0.5:(s'=3);
    [pay] s=0 -> (s'=1);
    [back] s=1 -> (s'=0);
    [try] s=1 -> 0.6:(s'=2) + 0.2:(s'=3) + 0.2:(s'=0);
    endmodule
    rewards [gamble] true : 5; [pay] true : 2; endrewards";
