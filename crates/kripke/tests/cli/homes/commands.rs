//! Baselines and timelines, as files.

use super::*;
use crate::Folder;

fn fan() -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.write("a.yaml", include_str!("../../../../../examples/fan/automations.yaml"));
    folder
}

#[test]
fn a_baseline_fails_only_on_new_findings() {
    let folder = fan();
    assert_eq!(folder.json("check a.yaml").0, 1);
    assert_eq!(folder.json("check a.yaml --write-baseline known.json").0, 0);
    let old = std::fs::read_to_string(folder.0.path().join("a.yaml")).unwrap();
    folder.write("a.yaml", &(rule("fine", &to("a", "on"), &[ON], "") + &old));
    assert_eq!(folder.json("check a.yaml --baseline known.json").0, 0);
    folder.write("a.yaml", &(rule("dead", &to("a", "open"), &[ON], "") + &old));
    assert_eq!(folder.json("check a.yaml --baseline known.json").0, 1);
}

#[test]
fn format_1_of_a_baseline_opens_and_a_later_one_is_refused() {
    let folder = fan();
    for (format, code) in [(1, 0), (2, 2)] {
        let known = json!({ "kripke_baseline": format, "findings": [{ "kind": "action-breaking", "subjects": ["clearing", "airing"] }] });
        folder.write("known.json", &known.to_string());
        assert_eq!(folder.json("check a.yaml --baseline known.json").0, code);
    }
}

#[test]
fn a_findings_timeline_is_saved_and_replayed() {
    let folder = fan();
    folder.json("check a.yaml --save-traces traces");
    let (code, run) = folder.json("simulate a.yaml --replay traces/action-breaking-1.trace.json");
    assert_eq!((code, run["history"].as_array().unwrap().last().unwrap()), (0, &json!([10.0, "fan.extractor", "off"])));
}

#[test]
fn a_random_run_repeats_by_its_seed_and_from_its_file() {
    let folder = fan();
    let history = |line: &str| folder.json(line).1["history"].clone();
    let first = history("simulate a.yaml --seed 3 --save run.json");
    assert_eq!(first, history("simulate a.yaml --replay run.json"));
    assert_eq!(first, history("simulate a.yaml --seed 3"));
    assert_ne!(first, history("simulate a.yaml --seed 4"));
}

#[test]
fn a_search_that_runs_out_of_time_is_undecided() {
    let search = Search { timeout: Some(std::time::Duration::ZERO), ..Search::default() };
    let outcome = read("a.rules", include_str!("../../../../../examples/fan/mended.rules")).check(&search).unwrap();
    assert!(matches!(outcome.verdict("never#1"), Some(kripke::Verdict::Undecided(_))));
}

#[test]
fn a_simulation_notes_an_action_whose_effect_is_not_modelled() {
    let home = rule("r", &to("a", "on"), &["{action: hue.flash, entity_id: light.l}"], "");
    let get_notes = |state: &str| {
        let timeline = json!({ "steps": [{ "t": 1, "entity": "binary_sensor.a", "state": state }] });
        read("a.yaml", &home).run_home(Some(&timeline.to_string()), 0, 0).unwrap().notes
    };
    assert!(get_notes("on").iter().any(|note| note.contains("hue.flash")));
    assert_eq!(get_notes("unavailable"), [""; 0]);
}
