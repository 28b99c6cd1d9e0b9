use serde_json::json;

use crate::Folder;

const MODEL: &str = "MODULE main
IVAR go : boolean;
VAR n : 0..3; wide : word[80];
ASSIGN init(n) := 0; next(n) := go & n < 2 ? n + 1 : n;
INVARSPEC NAME small := n < 2
COMPUTE MIN [n = 0, n = 2]
COMPUTE MIN [n = 2, n = 0]
LTLSPEC G (n = 3 -> X n = 0)
";

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("m.smv", MODEL);
    folder
}

#[test]
fn json_has_names_values_findings_and_counts_of_any_size() {
    let folder = folder();
    let (code, report) = folder.json("check m.smv");
    let [small, two, none, _] = report["results"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!((code, &small["name"], &small["line"]), (1, &json!("small"), &json!(5)));
    assert_eq!(
        (&small["trace"]["initial"], &small["trace"]["steps"][1]["inputs"]),
        (&json!({"n": 0, "wide": 0}), &json!({"go": true}))
    );
    assert_eq!((&two["value"], &two["bounds"], &none["value"]), (&json!(2), &json!([2, 2]), &json!("inf")));
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["kind"], &finding["severity"], &finding["subjects"]),
        (&json!("vacuous"), &json!("warning"), &json!(["ltl#1"]))
    );
    assert!(folder.typing("stats m.smv --format json", "").1.contains(&format!("\"states\": {},", 3u128 << 80)));
}

#[test]
fn a_warning_alone_gives_exit_code_1() {
    assert_eq!(["ltl#1", "compute#1"].map(|id| folder().json(&format!("check m.smv --only {id}")).0), [1, 0]);
}

#[test]
fn a_counterexample_is_saved_and_replayed() {
    let folder = folder();
    let (_, report) = folder.json("check m.smv --save-traces out");
    let (code, replayed) = folder.json("simulate m.smv --replay out/invariant-1.trace.json");
    assert_eq!((code, &replayed["trace"]["steps"]), (0, &report["results"][0]["trace"]["steps"]));
    let (_, from) = folder.json("simulate m.smv --from n=2 --steps 3 --seed 1 --save run.json");
    assert_eq!(from["trace"]["steps"].as_array().unwrap().len(), 5);
    assert_eq!(folder.json("simulate m.smv --replay run.json").1["trace"]["values"], from["trace"]["values"]);
}

#[test]
fn options_that_mean_nothing_for_smv_are_refused() {
    for option in ["--fair", "-DN=1"] {
        assert_eq!(folder().json(&format!("check m.smv {option}")).0, 2);
    }
}

#[test]
fn a_time_limit_ends_every_engine() {
    let folder = Folder::with("");
    let factors = "FROZENVAR a : word[96]; b : word[96]; INVARSPEC extend(a, 96) * extend(b, 96) != 0uh192_c5a3f1d27b9e48061f3c5d7e9a2b4c6d8e0f1a3b5c7d9e21";
    folder.write("m.smv", &format!("MODULE main {factors} INVARSPEC a = a"));
    let (code, report) = folder.json("check m.smv --timeout 1");
    assert_eq!(
        (code, &report["results"][0]["reason"], &report["results"][1]["verdict"]),
        (3, &json!("the time ran out"), &json!("holds"))
    );
}

#[test]
fn a_specification_is_picked_by_its_name() {
    assert_eq!(crate::verdicts(&folder().json("check m.smv --only small").1), ["invariant#1 violated"]);
}

#[test]
fn a_run_from_a_condition_stops_where_it_is_true() {
    for (condition, place) in [("n=1", "in this state"), ("n=1&go", "on a step from this state")] {
        let trace = &folder().json(&format!("simulate m.smv --from {condition} --steps 0")).1["trace"];
        assert_eq!(
            (&trace["values"]["n"], &trace["conclusion"]),
            (&json!(1), &json!(format!("`{condition}` is true {place}")))
        );
    }
}

#[test]
fn a_time_limit_ends_a_simulation() {
    let folder = folder();
    let prime = "extend(next(a), 32) * extend(next(b), 32) = 0ud64_9223372036854775783";
    folder.write("hard.smv", &format!("MODULE main VAR a : word[32]; b : word[32]; TRANS {prime}"));
    let (code, report) = folder.json("simulate hard.smv --steps 1 --timeout 0.5");
    assert_eq!((code, &report["trace"]["conclusion"]), (3, &json!("the time ran out")));
    assert_eq!(folder.json("simulate m.smv --steps 1000000000 --timeout 0.1").0, 3);
}
