//! Findings that need no property.

use kripke::{Reading, Severity, Status, json};

use crate::*;

#[test]
fn each_kind_is_found_and_nothing_else() {
    let cases: [(&str, &[&str]); 16] = [
        ("a --> b : e | b --> a : f", &[]),
        ("a --> a : e | x --> y : e | y --> a : e | z --> a : e", &["unreachable x y", "unreachable z"]),
        ("a --> b : e | b --> b : f", &["dead-end b"]),
        ("a --> b : e | b --> [*]", &[]),
        ("a --> b : e | ' kripke: final b", &[]),
        ("a --> b : e | b --> a : e | b --> c : f | c --> d : e | d --> c : e", &["trap c d"]),
        ("a --> b : boot | b --> c : e | c --> b : e", &[]),
        ("a --> b : e | a --> a : e | b --> a : f", &["conflict a"]),
        ("a --> b : e [x] | a --> a : e [y] | b --> a | b --> b", &[]),
        ("a --> a : e [n < 2] / n++ | a --> b : e [n > 0] | b --> a : f", &["conflict a"]),
        (
            "a --> a : e [n < 2] / n++ | a --> b : f [n > 2] | b --> a : f",
            &["unreachable b", "dead-end a", "dead-transition a"],
        ),
        ("a --> b : e | b --> a : f [n < 1] / n++", &["dead-end b"]),
        ("a --> P : e | state P { | [*] --> b | b --> a : f | } | P --> a : f", &["dead-transition P"]),
        ("a --> b : e | * --> a : reset", &["wildcard-escape b"]),
        (
            "a --> P : e | state P { | [*] --> b | b --> c : f | -- | [*] --> d | d --> g : h | g --> d : h | }",
            &["dead-end c"],
        ),
        ("a --> b : e / paired = true | b --> a : f | a --> b : g [paired]", &[]),
    ];
    for (lines, expected) in cases {
        assert_eq!(raised(&mut uml(&format!("[*] --> a | {lines}"))), expected, "{lines}");
    }
}

#[test]
fn a_join_whose_states_never_meet_never_fires() {
    let table = "State,Entry,Next\ns,go,a & b\na,x,c\nb,y,d\nc & d,end,s\na & c,never,s\n";
    assert_eq!(raised(&mut read("m.csv", table)), ["dead-transition a c"]);
}

#[test]
fn a_finding_has_its_line_and_a_shortest_run_that_replays() {
    let mut chart =
        uml("[*] --> a | a --> b : long | b --> c : way | c --> z : round | a --> y : short | y --> z : cut");
    let finding = check(&mut chart).findings.remove(0);
    let trace = json::Trace::of(chart.sources(), finding.trace.as_ref().unwrap());
    assert_eq!(chart.sources().position(finding.span.unwrap()).line, 5);
    let mut simulation = chart.simulation().unwrap();
    let replayed = simulation.replay(&trace).unwrap();
    let texts: Vec<&str> = replayed.steps.iter().map(|step| step.statements[0].text.as_str()).collect();
    assert_eq!((texts, simulation.option_count()), (vec!["short -> y", "cut -> z"], 0));
}

#[test]
fn a_waiver_covers_only_what_it_names() {
    let table = "From,Event,To,Waive\na,e,b,dead-end: by design\na,f,c,\nx,e,y,\n# kripke: waive unreachable x: for service\n# kripke: waive trap: gone\n";
    let mut machine = read("m.csv", table);
    assert_eq!(raised(&mut machine), ["unreachable y", "dead-end c"]);
    let findings = check(&mut machine).findings;
    let reasons: Vec<&str> =
        findings.iter().filter_map(|finding| Some(finding.waiver.as_ref()?.text.as_str())).collect();
    assert_eq!(reasons, ["for service", "by design"]);
    assert!(findings.iter().any(|finding| finding.kind == "unused-waiver"));
}

#[test]
fn a_forgotten_trigger_is_only_a_note() {
    let outcome = check(&mut read("m.csv", "From,Event,To\na,e,b\nb,e,c\nc,e,d\nd,f,a\n"));
    assert!(outcome.findings.is_empty(), "`e` leads to `d`, so it is not missed there");
    let outcome = check(&mut read("m.csv", "From,Event,To\na,e,b\nb,e,c\nc,e,a\nc,g,d\nd,f,a\n"));
    let note = &outcome.findings[0];
    assert_eq!(
        (note.kind, note.severity, &*note.subjects[0], outcome.status()),
        ("unhandled", Severity::Note, "d", Status::Fine)
    );
}

#[test]
fn without_a_kind_of_trigger_states_are_lost() {
    let without = |word: &str| {
        let reading = Reading { without: vec![word.to_owned()], ..Reading::default() };
        System::load(example("lamp/lamp.dot"), &Input { reading, ..Input::default() }).map(|mut lamp| raised(&mut lamp))
    };
    assert_eq!(without("network").unwrap(), ["unreachable lit dark retuned", "dead-transition off"]);
    assert_eq!(without("tune").unwrap(), ["unreachable retuned"]);
    assert!(without("sensor").unwrap().is_empty());
    assert_eq!(without("tunes").unwrap_err().diagnostic.hint.unwrap(), "did you mean `tune`?");
}

#[test]
fn very_many_findings_are_gathered() {
    let table: String = (0..500).map(|number| format!("a,e{number},s{number}\n")).collect();
    let findings = check(&mut read("m.csv", &format!("From,Event,To\n{table}"))).findings;
    assert_eq!((findings.len(), findings.iter().map(|finding| finding.subjects.len()).sum::<usize>()), (51, 500));
}

#[test]
fn stats_lists_what_each_state_can_reach() {
    let stats = load(example("lamp/faulty.mmd")).stats(&Search { lists_reach: true, ..Search::default() }).unwrap();
    let of = |state: &str| stats.reach.iter().find(|row| row.state == state).unwrap().reaches.join(" ");
    assert_eq!([of("danger"), of("broken"), of("service")], ["alert", "", "off lit dark danger alert broken"]);
}
