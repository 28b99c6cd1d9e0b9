use std::time::Duration;

use kripke_model::{Finding, Moment, Place, Severity};
use kripke_report::{json, text};
use kripke_source::{Sources, Span};

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

fn cut_short() -> (Sources, Finding) {
    let mut sources = Sources::default();
    let file = sources.add("home/fan.yaml", "damp\nsmoke\n");
    let (damp, smoke) = (Span { file, start: 0, end: 4 }, Span { file, start: 5, end: 10 });
    let moment = |millis, actor: &str, text: &str, span| Moment {
        time: Duration::from_millis(millis),
        actor: actor.to_owned(),
        text: text.to_owned(),
        span,
        ..Moment::default()
    };
    let finding = Finding {
        span: Some(damp),
        places: vec![Place { span: smoke, text: "smoke".to_owned() }],
        timeline: vec![
            moment(0, "", "the air is damp", None),
            moment(0, "damp", "fan on", Some(damp)),
            moment(70_200, "damp", "fan off", Some(damp)),
        ],
        assumptions: vec!["the fan reports at once".to_owned()],
        hint: Some("wait for both".to_owned()),
        ..Finding::new("action-breaking", Severity::Error, vec!["damp".to_owned()], "the fan stops early")
    };
    (sources, finding)
}

#[test]
fn a_finding_shows_its_places_timeline_and_assumptions() {
    let (sources, finding) = cut_short();
    let findings = [finding];
    let expected = "\
error      action-breaking: the fan stops early (fan.yaml:1)
       fan.yaml:2  smoke
    0:00  the air is damp
          damp: fan on  fan.yaml:1
  1:10.2  damp: fan off  fan.yaml:1
  assumes: the fan reports at once
  help: wait for both
";
    assert_eq!(plain(&text::answers(&sources, &[], &findings, false)), expected);
    assert_eq!(plain(&text::tally("2 rules", &findings)), "2 rules: 1 error\n");
    let report = serde_json::to_value(json::answers(&sources, &[], &findings, 0)).unwrap();
    assert_eq!(report["findings"][0]["timeline"][2]["seconds"], 70.2);
    assert_eq!(report["findings"][0]["places"][0]["line"], 2);
}

#[test]
fn a_waived_finding_is_one_line_and_raises_nothing() {
    let (sources, mut finding) = cut_short();
    finding.waive(Place { span: finding.span.unwrap(), text: "harmless".to_owned() });
    assert!(!finding.is_raised());
    let findings = [finding];
    assert_eq!(
        plain(&text::answers(&sources, &[], &findings, false)),
        "waived     action-breaking: the fan stops early (fan.yaml:1): harmless\n"
    );
    assert_eq!(plain(&text::tally("2 rules", &findings)), "2 rules: no defect found, 1 waived\n");
}

#[test]
fn a_place_in_a_sheet_is_a_cell() {
    let mut sources = Sources::default();
    let file = sources.add_sheet("lamp.xlsx", "Night", "From\tTo\noff\tlit\n");
    let span = Some(Span { file, start: 12, end: 15 });
    let findings = [Finding { span, ..Finding::new("dead-end", Severity::Warning, vec![], "no way out") }];
    assert_eq!(
        plain(&text::answers(&sources, &[], &findings, false)),
        "warning    dead-end: no way out (lamp.xlsx:Night!B2)\n"
    );
}
