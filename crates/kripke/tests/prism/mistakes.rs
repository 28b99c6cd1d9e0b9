use kripke::{Error, Search};

use crate::{GAME, WALK, load};

#[track_caller]
fn assert_refused(model: &str, property: &str, expected: &str) -> Error {
    let properties = Vec::from_iter(Some(property).filter(|text| !text.is_empty()));
    let error = load(model, &properties)
        .and_then(|mut system| system.check(&Search::default()))
        .err()
        .unwrap_or_else(|| panic!("accepted: {model} {property}"));
    assert!(error.to_string().contains(expected), "{error}");
    error
}

#[test]
fn an_error_in_a_reachable_state_shows_the_command_and_a_run() {
    let counter = |command: &str| format!("dtmc module m x : [0..2];\n[] x<2 -> (x'=x+1);\n{command}\nendmodule");
    for (command, expected) in [
        ("[] x=2 -> (x'=x+1);", "3:12: this update takes `x` outside"),
        ("[] x=2 -> 0.5:true + 0.4:(x'=0);", "3:1: the probabilities"),
    ] {
        let trace = assert_refused(&counter(command), "", expected).trace.unwrap();
        assert_eq!((trace.steps.len(), &*trace.values[0].value), (2, "2"));
    }
    load(&counter("[] x=3 -> 0.5:(x'=9);"), &[]).unwrap().check(&Search::default()).unwrap();
}

#[test]
fn rates_and_rewards_must_be_finite_and_not_negative() {
    assert_refused("ctmc module m x : [0..1]; [] true -> 1/x:(x'=1); endmodule", "", "a rate of this command");
    let paying =
        |items: &str| format!("dtmc module m x : [0..1]; [] true -> (x'=1); endmodule rewards {items} endrewards");
    assert_refused(&paying("true : 1; x=1 : -2;"), "R=? [C<=1]", "the reward -1 is negative");
    crate::assert_answers(&paying("true : 3; x=1 : -2;"), &[("R=? [C<=2]", "4")]);
}

#[test]
fn declarations() {
    for (model, expected) in [
        ("const N; module m x : [0..N]; endmodule", "`N`"),
        ("module m x : [0..1] init 2; endmodule", "cannot start at 2"),
        ("module a x : bool; endmodule module b [] true -> (x'=true); endmodule", "belongs to another module"),
        ("global g : bool; module a [go] true -> (g'=true); endmodule", "is global"),
        ("formula a = b; formula b = a; module m [] a -> true; endmodule", "itself"),
        ("module m x : [0..1]; [] true -> (x'=x/1); endmodule", "integer"),
        ("pomdp module m x : bool; endmodule", "not supported"),
        ("smg module m x : bool; endmodule", "not supported"),
        ("dtmc module m x : bool; [] true -> [0.4,0.6]:true + [0.4,0.6]:(x'=true); endmodule", "not supported"),
    ] {
        assert_refused(model, "", expected);
    }
}

#[test]
fn properties() {
    assert_refused(GAME, "P=? [F s=2]", "depends on how");
    assert_refused(GAME, "multi(Pmax=? [F s=2], P<0.1 [F s=3])", "not supported");
    assert_refused(WALK, "pow(2,x-2)", "exponent of an integer is negative");
    assert_refused(WALK, "P>1.5 [F x=4]", "no possible probability");
    assert_refused(WALK, "P=? [F \"top\"]", "no label");
    assert_refused(WALK, "R=? [G F x=4]", "no finite run");
    assert_refused(WALK, "filter(state, x, x>1)", "exactly one state, and 3");
    assert!(assert_refused(WALK, "P=? [F mod(3,x)=1]", "--property:1").trace.is_some());
}

#[test]
fn digital_clocks_are_refused_where_they_could_be_wrong() {
    let timed = |guard: &str| {
        format!(
            "pta module m s : bool; x : clock; y : clock; invariant !s => x<=2 endinvariant [] !s & {guard} -> (s'=true); endmodule"
        )
    };
    assert_refused(&timed("x>1"), "", "strictly");
    assert_refused(&timed("!(x<=1)"), "", "strictly");
    assert_refused(&timed("x<=y"), "", "two clocks");
    assert_refused(&timed("x>=1"), "Pmax=? [F<2 s]", "wrong answer");
    assert_refused(&timed("x>=1"), "Pmax=? [F P>0 [F s]]", "nested");
    assert_eq!(assert_refused(&timed("x>=3"), "", "timelock").trace.unwrap().steps.len(), 2);
}

#[test]
fn nothing_holds_of_a_model_with_no_initial_state() {
    assert_refused("dtmc module m x : [0..1]; endmodule init x=2 endinit", "false", "no initial state");
}

#[test]
fn initial_states_are_listed_within_the_memory() {
    let mut system = load("dtmc module m x : [0..999]; y : [0..999]; endmodule init true endinit", &[]).unwrap();
    let error = system.check(&Search { memory: Some(20 << 20), ..Search::default() }).err().unwrap();
    assert!(error.to_string().contains("too many initial states"), "{error}");
}

#[test]
fn a_property_that_doubles_with_each_name_is_refused() {
    let doubled = (0..40).map(|level| format!("\"p{}\": \"p{level}\" + \"p{level}\"", level + 1));
    let properties: Vec<String> = doubled.chain(["\"p0\": P=? [F x=4]".to_owned()]).collect();
    let error = load(WALK, &properties.iter().map(String::as_str).collect::<Vec<_>>()).err().unwrap();
    assert!(error.to_string().contains("more than 100000 parts"), "{error}");
}

#[test]
fn nothing_that_is_written_is_dropped_in_silence() {
    assert_refused(&format!("{WALK} rewards [setp] true : 1; endrewards"), "", "no command has the action `setp`");
    let invariant = "invariant x<=2 endinvariant";
    assert_refused(&format!("pta module m x : clock; {invariant} {invariant} endmodule"), "", "an invariant already");
}

#[test]
fn a_system_with_too_many_ways_to_synchronise_is_refused() {
    let modules: String = (0..60).map(|n| format!("module m{n} [t] true -> true; endmodule ")).collect();
    let pairs: Vec<String> = (0..30).map(|n| format!("(m{} ||| m{})", 2 * n, 2 * n + 1)).collect();
    assert_refused(&format!("{modules} system {} endsystem", pairs.join(" || ")), "", "sets of modules");
}
