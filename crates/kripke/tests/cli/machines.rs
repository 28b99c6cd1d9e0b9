//! The commands for state diagrams and tables.

use super::*;

fn lamps() -> Folder {
    let folder = Folder::with("");
    folder.write("a.csv", "From,Event,Action,To\noff,press,click,on\non,press,,off\n");
    folder.write("b.mmd", "stateDiagram\n[*] --> dark\ndark --> lit : press / click\nlit --> lit : press\n");
    folder
}

#[test]
fn findings_have_their_subjects_places_and_runs_in_json() {
    let (code, report) = lamps().json("check b.mmd");
    let finding = &report["findings"][0];
    assert_eq!(
        (code, &finding["kind"], &finding["subjects"], &finding["line"]),
        (1, &json!("dead-end"), &json!(["lit"]), &json!(3))
    );
    assert_eq!(finding["trace"]["steps"][0]["statements"][0]["text"], "press / click -> lit");
    assert_eq!(lamps().json("check b.mmd --final lit").0, 0);
}

#[test]
fn compare_gives_the_difference_and_its_exit_code() {
    let (code, report) = lamps().json("compare a.csv b.mmd");
    assert_eq!((code, &report["equivalent"], report["difference"].as_array().unwrap().len()), (1, &json!(false), 3));
    assert_eq!(report["difference"][2]["requirement"]["outcomes"], json!([{ "output": "click", "next": ["on"] }]));
}

#[test]
fn convert_writes_a_workbook_and_spares_its_input() {
    let folder = lamps();
    assert_eq!(folder.json("convert a.csv -o a.xlsx").1["file"], "a.xlsx");
    assert_eq!(folder.json("compare a.csv a.xlsx").1["one_to_one"], true);
    for line in [
        "convert a.xlsx -o a.xlsx",
        "simplify a.csv -o a.csv",
        "convert a.csv",
        "convert m.pml --to dot",
        "draw a.csv -o a.png",
    ] {
        assert_eq!(folder.json(line).0, 2, "{line}");
    }
}

#[test]
fn a_counterexample_is_saved_and_replayed_and_a_run_is_plotted() {
    let folder = lamps();
    assert_eq!(folder.json("check a.csv --property G(press->on) --save-traces .").0, 1);
    let (_, replay) = folder.json("simulate a.csv --replay property-1.trace.json");
    assert_eq!(replay["trace"]["steps"].as_array().unwrap().len(), 2);
    let (_, run) = folder.json("simulate a.csv --from on --steps 1 --plot run.svg");
    assert_eq!(run["trace"]["steps"][1]["statements"][0]["process"], "on");
    assert!(std::fs::read_to_string(folder.0.path().join("run.svg")).unwrap().contains(">off</text>"));
}

#[test]
fn a_limit_leaves_the_defects_undecided() {
    let (code, report) = lamps().json("check a.csv --timeout 0");
    assert_eq!((code, verdicts(&report)), (3, vec!["defects undecided".to_owned()]));
}
