use serde_json::json;

use crate::Folder;

const MODEL: &str = "From,Trigger,Condition,Output,To,Kind,Requirement
off,{on},,'=1+1,lit,,R1
lit,\"{say \"\"|hi\"\"}\",awake,hello,lit,,R2
lit,unplug,,,off,manual,R1
";

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("m.csv", MODEL);
    folder
}

#[test]
fn a_checklist_is_read_back_and_never_overwritten_once_it_has_results() {
    for name in ["list.md", "list.csv"] {
        let folder = folder();
        assert_eq!(folder.typing(&format!("tests m.csv -o {name}"), "").0, 0);
        let blank = std::fs::read_to_string(folder.0.path().join(name)).unwrap();
        assert!(!blank.contains(",=1"), "{blank}");
        let mark = |line: &str, word: &str| {
            line.strip_suffix("  |").map_or(format!("{line}{word}\n"), |line| format!("{line} {word} |\n"))
        };
        let filled = |second: &str| {
            blank
                .lines()
                .map(|line| {
                    mark(
                        line,
                        if line.contains("1+1") {
                            "OK"
                        } else if line.contains("hello") {
                            second
                        } else {
                            ""
                        },
                    )
                })
                .collect::<String>()
        };
        folder.write(name, &filled("fail: mumbles"));
        let (code, report) = folder.json(&format!("tests m.csv --results {name}"));
        assert_eq!((code, &report["total"]), (1, &json!({"passed": 1, "failed": 1, "untested": 1})), "{report}");
        assert_eq!(
            (&report["requirements"]["R1"]["untested"], &report["entries"]["on"]["passed"]),
            (&json!(1), &json!(1))
        );
        assert_eq!(folder.json(&format!("tests m.csv -o {name}")).0, 2);
        folder.write(name, &filled("perhaps"));
        assert!(folder.json(&format!("tests m.csv --results {name}")).1["errors"][0]["line"].as_u64() > Some(3));
    }
    let folder = folder();
    assert_eq!(folder.typing("tests m.csv --negative -o list.xlsx", "").0, 0);
    assert_eq!(folder.json("tests m.csv --results list.xlsx").1["total"]["untested"], json!(6));
}

#[test]
fn the_models_text_stays_text_in_code() {
    let folder = folder();
    assert!(folder.typing("tests m.csv --to pytest", "").1.contains(r#"("say \"|hi\"", "awake", "hello", "lit"),"#));
    let feature = folder.typing("tests m.csv --to gherkin", "").1;
    assert!(
        feature.contains("  @R1 @R2 @manual\n  Scenario: test 1")
            && feature.contains(r#"When the device gets "say \"|hi\"""#),
        "{feature}"
    );
}

#[test]
fn a_saved_suite_of_format_1_still_opens_unless_the_model_has_changed() {
    let folder = folder();
    let saved = r#"{"kripke_suite": 1, "guarantee": "None.", "tests": [{"start": "off", "steps": [
        {"input": "on", "output": "=1+1", "state": "lit"}, {"input": "on", "output": "", "state": "lit", "refusal": true}]}]}"#;
    folder.write("s.json", saved);
    assert_eq!(folder.json("tests m.csv --suite s.json").1["size"], json!(2));
    folder.write("s.json", &saved.replace("=1+1", "2"));
    assert!(folder.typing("tests m.csv --suite s.json", "").1.contains("step 1 of test 1"));
}

#[test]
fn a_counterexample_becomes_a_test() {
    let folder = folder();
    assert_eq!(folder.json("check m.csv --property G(!lit) --save-traces out").0, 1);
    let (_, suite) = folder.json("tests m.csv --trace out/property-1.trace.json");
    assert_eq!(
        suite["tests"],
        json!([{"start": "off", "steps": [{"input": "on", "output": "=1+1", "state": "lit", "requirements": ["R1"]}]}])
    );
}
