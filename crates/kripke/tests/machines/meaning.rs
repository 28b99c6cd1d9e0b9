//! What a chart does.

use crate::*;

#[test]
fn an_inner_transition_overrides_its_parent_as_far_as_its_guard_holds() {
    let mut chart = uml("[*] --> P | state P { | [*] --> a | a --> b : e | b --> a : e [wet] | } | P --> out : e");
    assert_eq!(steps(&mut chart), ["a -> b: e", "b -> a: e [wet]", "b -> out: e"]);
}

#[test]
fn actions_run_from_the_inside_out_and_in_again() {
    let mut chart = uml("[*] --> P | state P { | [*] --> a | a : exit / a_out() | } | P : exit / p_out() \
        | state Q { | [*] --> b | b : entry / b_in() | } | Q : entry / q_in() | a --> Q : e / go() | Q : tick / count()");
    assert_eq!(steps(&mut chart), ["a -> b: e / a_out(); p_out(); go(); q_in(); b_in()", "b -> b: tick / count()"]);
}

#[test]
fn regions_answer_one_trigger_together() {
    let mut chart =
        uml("[*] --> P | state P { | [*] --> a | a --> b : e | -- | [*] --> c | c --> d : e | c --> d : f | }");
    assert_eq!(steps(&mut chart), ["a & c -> a & d: f", "a & c -> b & d: e", "a & d -> b & d: e"]);
}

#[test]
fn several_starts_in_a_composite_are_regions_unless_they_lead_to_each_other() {
    let starts = "[*] --> P | state P { | [*] --> a | [*] --> c | a --> b : e | c --> d : f";
    assert_eq!(after(&mut uml(&format!("{starts} | }}")), &["e", "f"]), ["b & d"]);
    assert_eq!(after(&mut uml(&format!("{starts} | b --> c : g | }}")), &[]), ["a", "c"]);
}

#[test]
fn a_composite_goes_on_only_once_it_has_ended() {
    let mut chart = uml("[*] --> P | state P { | [*] --> a | a --> [*] : e | } | P --> next");
    assert_eq!(steps(&mut chart), ["P ended -> next: ", "a -> P ended: e"]);
}

#[test]
fn history_remembers_one_level_or_all() {
    let chart = |sign: &str| {
        uml(&format!(
            "[*] --> P | state P {{ | [*] --> a | state Q {{ | [*] --> b | b --> c : e | }} | a --> Q : e | }} \
            | P --> out : pause | out --> P{sign} : resume"
        ))
    };
    let ends = ["", "[H]", "[H*]"].map(|sign| after(&mut chart(sign), &["e", "e", "pause", "resume"]).concat());
    assert_eq!(ends, ["a", "b", "c"]);
}

#[test]
fn a_choice_sees_the_action_before_it() {
    let mut chart = uml("state c <<choice>> | [*] --> a | a --> c : fail / n++ | c --> a : if n < 2 | c --> locked");
    assert_eq!(steps(&mut chart), ["a (n = 0) -> a (n = 1): fail", "a (n = 1) -> locked (n = 2): fail"]);
}

#[test]
fn a_join_waits_for_each_branch_and_leaving_one_ends_them_all() {
    let mut chart = uml("state f <<fork>> | state j <<join>> | [*] --> s | s --> f : go | f --> a | f --> b \
        | a --> j : x | b --> j : y | j --> done | a --> s : abort");
    assert_eq!(after(&mut chart, &["go"]), ["a & b"]);
    assert!(after(&mut chart, &["go", "x", ""]).is_empty());
    assert_eq!(after(&mut chart, &["go", "y", "x", ""]), ["done"]);
    assert_eq!(after(&mut chart, &["go", "y", "abort"]), ["s"]);
}

#[test]
fn only_variables_that_the_chart_controls_are_evaluated() {
    let label = |lines: &str| {
        steps(&mut uml(&format!("[*] --> a | {lines}")))
            .iter()
            .find_map(|step| Some(step.split_once("-> b")?.1.split_once(": ")?.1.to_owned()))
    };
    assert_eq!(label("a --> b : e [paired]").unwrap(), "e [paired]");
    assert_eq!(label("a : entry / t = 0 | a --> b : e [t > 50]").unwrap(), "e [t > 50]");
    assert_eq!(
        label("a --> a : f / if (x) { n = 1 } | a --> a : g / n = 2 | a --> b : e [n == 1]").unwrap(),
        "e [n == 1]"
    );
    assert_eq!(label("a --> a : f / n = 2 | a --> a : g / n = 3 | a --> b : e [n == 1]"), None);
    assert_eq!(label("a --> a : f / ok = true | a --> b : e [ok and lid is shut]").unwrap(), "e [lid is shut]");
    assert_eq!(label("a : entry / mode = ECO | a --> b : e [mode == 'TURBO']"), None);
}

#[test]
fn a_counter_without_end_is_followed_as_far_as_it_matters() {
    let mut chart = uml("[*] --> a | a --> a : add / n++ | a --> b : e [n > 2]");
    assert_eq!(after(&mut chart, &["add"; 20]), ["a (n = 7 or more)"]);
    assert!(steps(&mut chart).iter().all(|step| !step.contains('[')));
}

#[test]
fn a_state_s_own_row_overrides_a_wildcard() {
    let mut chart = read("m.csv", "From,Event,To\na,go,b\n*,reset,a\nb,reset,b\n");
    assert_eq!(steps(&mut chart), ["a -> a: reset", "a -> b: go", "b -> b: reset"]);
}

/// A guard that never holds changes nothing, except that the machine no longer takes the shortcut for simple charts.
#[test]
fn the_shortcut_gives_the_same_graph() {
    for seed in 0..20 {
        let table = kripke_testing::machines::Mealy::random(seed, 6, 3, 2).csv();
        let guarded = format!("{table}\nFrom,Input,Guard,To\ns0,i0,In('s1'),s1\n");
        assert_eq!(steps(&mut read("m.csv", &table)), steps(&mut read("m.csv", &guarded)));
    }
}

#[test]
fn a_choice_with_no_open_branch_holds_up_only_its_region() {
    let mut system = uml("[*] --> P : / n = 1 | state P { | [*] --> a | a --> boom : e | -- | [*] --> x \
        | state c <<choice>> | x --> c : e | c --> y : [n > 1] | y --> x : g / n++ | }");
    assert!(matches!(&after(&mut system, &["e"])[..], [state] if state.contains("boom")));
}

#[test]
fn scxml_keeps_histories_and_its_own_events_and_counts_every_assignment() {
    let scxml = |states: &str| read("m.scxml", &format!("<scxml>{states}</scxml>"));
    let mut resuming = scxml(
        "<state id='p' initial='a'><history id='h'><transition target='a'/></history>
            <state id='a'><transition event='n' target='b'/></state>
            <state id='b'><transition event='out' target='q'/></state>
            <state id='c'><transition event='resume' target='h'/></state></state>
        <state id='q'><transition event='in' target='c'/></state>",
    );
    assert!(after(&mut resuming, &["n", "out", "in", "resume"])[0].starts_with('b'));
    let mut shipping = scxml(
        "<state id='p'><state id='w'><transition event='ok' target='f'/></state><final id='f'/>
            <transition event='done.state.p' target='ship'/></state><final id='ship'/>",
    );
    assert!(after(&mut shipping, &["done.state.p"]).is_empty());
    for change in [
        "<invoke><finalize><assign location='n' expr='2'/></finalize></invoke>",
        "<transition event='e'><foreach array='[2]' item='n'/></transition>",
    ] {
        let mut system = scxml(&format!(
            "<datamodel><data id='n' expr='1'/></datamodel>
            <state id='a'>{change}<transition event='go' cond='n == 2' target='b'/></state><final id='b'/>"
        ));
        assert!(steps(&mut system).iter().any(|step| step.starts_with("a -> b")), "{change}");
    }
}

#[test]
fn a_parallel_state_finishes_with_its_regions() {
    let region = |id: &str| {
        format!(
            "<state id='{id}'><state id='{id}0'><transition event='{id}' target='{id}1'/></state><final id='{id}1'/></state>"
        )
    };
    let history = "<history id='h'><transition target='x'/></history>";
    for (regions, event) in [
        (format!("{history}{}{}", region("x"), region("y")), "done.state.p"),
        (format!("{}<parallel id='q'>{}</parallel>", region("x"), region("y")), "done.state.p"),
        (region("y"), "done.state.*"),
    ] {
        let text = format!(
            "<scxml><parallel id='p'>{regions}<transition event='{event}' target='end'/></parallel><final id='end'/></scxml>"
        );
        let input = Input { properties: vec!["G !end".to_owned(), "G (end -> O y1)".to_owned()], ..Input::default() };
        let outcome = check(&mut System::from_text("m.scxml", &text, &input).unwrap());
        assert_eq!([0, 1].map(|at| outcome.answers[at].verdict.name()), ["violated", "holds"], "{text}");
    }
}
