//! The `kripke` binary, as a user or a script meets it.

mod devices;
mod homes;
mod hostile;
mod layers;
mod machines;
mod prism;
mod reports;
mod smv;
mod suites;

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

const RACE: &str =
    "byte n;\nactive [2] proctype add() { byte seen; seen = n; n = seen + STEP }\nltl both { <> (n == 2) }\n";
const ENDLESS: &str =
    "int a, b; active proctype p() { do :: a++ :: b++ od } ltl early { [] (a < 3) } ltl late { [] (a + b != -5) }";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(model: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.pml", model);
        folder
    }

    fn with_examples(examples: &[PathBuf]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for example in examples {
            let (code, report) = folder.json(&format!("example {}", example.file_name().unwrap().display()));
            let files = std::fs::read_dir(example).unwrap().count();
            assert_eq!((code, report["written"].as_array().map(Vec::len)), (0, Some(files)), "{}", example.display());
        }
        folder
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kripke"));
        command
            .current_dir(&self.0)
            .args(line.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn typing(&self, line: &str, keys: &str) -> (i32, String) {
        let mut child = self.command(line).spawn().unwrap();
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), keys.as_bytes()).unwrap();
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
    }

    fn json(&self, line: &str) -> (i32, Value) {
        let output = self.command(&format!("{line} --format json")).output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
    }
}

fn verdicts(report: &Value) -> Vec<String> {
    let results = report["results"].as_array().unwrap().iter();
    results
        .map(|result| format!("{} {}", result["id"].as_str().unwrap(), result["verdict"].as_str().unwrap()))
        .collect()
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// In a `console` block, each `$ kripke ...` is followed by its output. A line `...` stands for any lines.
#[test]
fn the_manuals_commands_print_what_it_says() {
    let mut commands = 0;
    let listed = |folder: &str| std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<PathBuf> = listed("examples").filter(|path| path.is_dir()).collect();
    let tutorials = examples.iter().map(|example| example.join("README.md"));
    for page in tutorials.chain(listed("docs")).chain([PathBuf::from("README.md")]) {
        let Folder(folder) = Folder::with_examples(&examples);
        let text = std::fs::read_to_string(root().join(page)).unwrap();
        let blocks = text.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
        for (line, expected) in
            blocks.flat_map(|block| block.split("$ kripke ").skip(1)).map(|run| run.split_once('\n').unwrap())
        {
            let output = Command::new(env!("CARGO_BIN_EXE_kripke"))
                .args(shlex::split(line).unwrap())
                .current_dir(&folder)
                .output()
                .unwrap();
            snapbox::Assert::new().normalize_paths(false).eq([output.stdout, output.stderr].concat(), expected);
            commands += 1;
        }
    }
    assert!(commands >= 10);
}

#[test]
fn the_binary_has_every_page_of_the_manual() {
    let paths = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (folder, pages) = (Folder::with(""), Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "md")));
    assert_eq!(folder.json("manual").1["pages"].as_array().unwrap().len(), pages.len());
    for page in pages {
        let printed = folder.typing(&format!("manual {}", page.file_stem().unwrap().display()), "");
        assert_eq!(printed, (0, std::fs::read_to_string(page).unwrap()));
    }
    assert!(folder.typing("manual promella", "").1.contains("`promela`"));
}

#[test]
fn json_gives_each_verdict_with_its_line_and_trace() {
    let (code, report) = Folder::with(RACE).json("check m.pml -D STEP=1 --property []n<3");
    assert_eq!(
        (code, verdicts(&report)),
        (1, ["assertions holds", "deadlock holds", "both violated", "property#1 holds"].map(String::from).into())
    );
    let both = &report["results"][2];
    assert_eq!((&both["line"], &both["trace"]["values"]), (&json!(3), &json!({ "n": 1 })));
    assert_eq!(both["trace"]["steps"][0]["statements"][0]["text"], "seen = n");
}

#[test]
fn a_file_of_properties_keeps_its_line_numbers() {
    let folder = Folder::with(RACE);
    folder.write("p.ltl", "// limits\n[] (n < 3)\n\nAG EF (n > 0)\n");
    let (code, report) = folder.json("check m.pml -DSTEP --properties p.ltl --only property#2");
    assert_eq!((code, &report["results"][0]["line"]), (0, &json!(4)));
}

#[test]
fn bad_input_and_bad_usage_are_json_too() {
    let folder = Folder::with(RACE);
    let (code, report) = folder.json("check m.pml");
    assert_eq!((code, &report["errors"][0]["file"], &report["errors"][0]["line"]), (2, &json!("m.pml"), &json!(2)));
    for line in
        ["check absent.pml", "check m.pml --memory 3", "check m.pml -DSTEP --only nothing", "verify m.pml", "check ."]
    {
        let (code, report) = folder.json(line);
        assert!(code == 2 && report["errors"][0]["message"].is_string(), "{line}");
    }
}

#[test]
fn limits_end_with_the_answers_so_far() {
    let folder = Folder::with(ENDLESS);
    for limit in ["--timeout 0.3", "--memory 8M"] {
        let (code, report) = folder.json(&format!("check m.pml {limit}"));
        assert_eq!((code, &verdicts(&report)[2..]), (1, &["early violated", "late undecided"].map(String::from)[..]));
        assert_eq!(folder.json(&format!("check m.pml {limit} --only late")).0, 3);
        let (code, stats) = folder.json(&format!("stats m.pml {limit}"));
        assert!(code == 3 && stats["states"].is_null());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_with_the_answers_so_far() {
    let folder = Folder::with(ENDLESS);
    let child = folder.command("check m.pml --only late --format json").spawn().unwrap();
    let handles_interrupts = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status
            .lines()
            .filter_map(|line| u64::from_str_radix(line.strip_prefix("SigCgt:")?.trim(), 16).ok())
            .any(|caught| caught & 2 != 0)
    };
    while !handles_interrupts() {
        std::thread::yield_now();
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(report["results"][0]["reason"].as_str().unwrap().contains("interrupted"));
}

#[test]
fn a_saved_trace_replays_with_its_defines_until_the_model_changes() {
    let folder = Folder::with(RACE);
    let (_, report) = folder.json("check m.pml -D STEP=1 --save-traces out");
    folder.write("m.pml", &format!("/* the lines move */\n{RACE}"));
    let (code, replayed) = folder.json("simulate m.pml --replay out/both.trace.json");
    let changes = |trace: &Value| {
        trace["steps"].as_array().unwrap().iter().map(|step| step["changes"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((code, changes(&replayed["trace"])), (0, changes(&report["results"][2]["trace"])));
    folder.write("m.pml", &RACE.replace("seen = n;", "seen = 0;"));
    let (code, output) = folder.typing("simulate m.pml --replay out/both.trace.json", "");
    assert!(code == 2 && output.contains("step 1 of the trace is not possible"), "{output}");
}

#[test]
fn a_trace_of_the_first_format_still_opens() {
    let folder = Folder::with(RACE);
    folder.write("old.json", include_str!("format-1.trace.json"));
    assert_eq!(folder.json("simulate m.pml --replay old.json").1["trace"]["values"]["n"], 1);
}

#[test]
fn a_seed_repeats_a_run() {
    let folder = Folder::with(ENDLESS);
    let run = |seed: u32| folder.json(&format!("simulate m.pml --steps 50 --seed {seed}")).1;
    assert_eq!(run(1), run(1));
    assert_ne!(run(1)["trace"], run(2)["trace"]);
}

#[test]
fn a_simulation_starts_from_a_chosen_state_and_undoes() {
    let (code, output) = Folder::with(ENDLESS).typing("simulate m.pml -i --from a==2&&b==1", "1\n1\n2\nu\nu\nq\n");
    assert!(code == 0 && output.contains("stopped after 4 steps\n     a = 3, b = 1\n"), "{output}");
}

#[test]
fn a_simulation_starts_processes_that_no_search_has_seen() {
    let folder =
        Folder::with("short n; proctype late() { assert(0) } init { for (n : 1 .. 400) { skip }; run late() }");
    let (code, run) = folder.json("simulate m.pml --steps 2000");
    assert_eq!((code, &run["trace"]["conclusion"]), (1, &json!("assert(0) fails")));
}

#[test]
fn saving_never_replaces_the_model() {
    let folder = Folder::with(ENDLESS);
    assert_eq!(folder.typing("simulate m.pml --save ./m.pml", "").0, 2);
    assert_eq!(std::fs::read_to_string(folder.0.path().join("m.pml")).unwrap(), ENDLESS);
}

#[test]
fn a_models_text_cannot_steer_the_terminal() {
    let folder = Folder::with("init { printf(\"%c[2J\\n\", 27); assert(0) }");
    let output = folder.command("check m.pml").env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\\u{1b}[2J") && !text.contains("\x1b[2J") && text.contains("\x1b[1m"), "{text}");
}
