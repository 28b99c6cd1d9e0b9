use serde_json::json;

use crate::Folder;

const MODEL: &str = "dtmc
const int N; const double p;
module m x : [0..N]; lost : bool;
  [] x<N & !lost -> p:(x'=x+1) + 1-p:(lost'=true);
endmodule
";

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("m.pm", MODEL);
    folder.write("m.props", "\"<b>\": P=? [F x=N]\nP>0.2 [F x=N]\n");
    folder
}

#[test]
fn json_has_values_bounds_fractions_and_tables() {
    let (code, report) =
        folder().json("check m.pm --const N=2,p=0.5 --properties m.props --exact --distribution steady");
    let [value, bound, table] = report["results"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!(
        (code, &value["value"], &value["bounds"], &value["exact"]),
        (0, &json!(0.25), &json!([0.25, 0.25]), &json!("1/4"))
    );
    assert_eq!(
        (&bound["verdict"], &table["table"]["rows"][0]["state"]),
        (&json!("holds"), &json!({"x": 0, "lost": true}))
    );
}

#[test]
fn a_range_of_constants_gives_a_table_and_a_plot() {
    let (folder, command) = (folder(), "check m.pm --const N=1:3 --const p=0.5:0.25:0.75 --properties m.props");
    let (code, text) = folder.typing(&format!("{command} --csv out.csv --plot out.svg"), "");
    assert!(code == 1 && text.contains("\n3  0.5   0.125     violated\n"), "{text}");
    let saved = |name| std::fs::read_to_string(folder.0.path().join(name)).unwrap();
    assert_eq!(
        saved("out.csv").lines().collect::<Vec<_>>()[..3],
        ["N,p,property#1: P=? [F x=N],property#2: P>0.2 [F x=N]", "1,0.5,0.5,holds", "1,0.75,0.75,holds"]
    );
    assert!(saved("out.svg").matches("<circle").count() == 6 && saved("out.svg").contains(">&lt;b&gt;: P=? [F x=N]<"));
    assert_eq!(folder.json(command).1["sweep"][5]["constants"], json!({"N": 3, "p": 0.75}));
    assert_eq!(folder.json(&format!("{command} --csv m.pm")).0, 2);
}

#[test]
fn a_saved_run_remembers_its_constants() {
    let folder = folder();
    let (_, report) = folder.json("check m.pm --const N=3,p=0.5 --properties m.props --save-traces out");
    let (code, replayed) = folder.json("simulate m.pm --replay out/property-2.trace.json");
    assert_eq!((code, &replayed["trace"]["steps"]), (0, &report["results"][1]["trace"]["steps"]));
    assert_eq!(folder.json("simulate m.pm --const N=3,p=0.5 --from x=2 --steps 0").1["trace"]["values"]["x"], json!(2));
}

#[test]
fn an_error_in_a_state_comes_with_its_run() {
    let (code, report) = folder().json("stats m.pm --const N=2,p=1.5");
    assert_eq!(
        (code, &report["errors"][0]["line"], &report["errors"][0]["trace"]["initial"]["x"]),
        (2, &json!(4), &json!(0))
    );
}

#[test]
fn options_are_refused_where_they_mean_nothing() {
    for line in [
        "m.pm --const N=1,p=1 --fair",
        "m.pm --const N=1,p=1 --csv a.csv",
        "m.pm --const N=3:1,p=1",
        "m.pm -DN=1",
        "m.pml --exact",
        "m.pml --const N=1",
    ] {
        assert_eq!(folder().json(&format!("check {line}")).0, 2, "{line}");
    }
}

#[test]
fn a_range_of_constants_ends_with_the_time() {
    let (_, report) = folder().json("check m.pm --const N=1:90000,p=0.5 --properties m.props --timeout 1");
    let (checked, left_out) = (report["sweep"].as_array().unwrap().len(), report["left_out"].as_u64().unwrap());
    assert!(left_out > 0 && checked as u64 + left_out == 90000, "{checked} and {left_out}");
}
