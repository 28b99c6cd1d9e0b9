//! Results for other tools, and the data of a page. `crates/report/page/tests` opens pages in a browser.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{ENDLESS, Folder, RACE};

const TRAP: &str = "From,Trigger,To\noff,go,<lit>\n<lit>,stop,off\n<lit>,{heat},a&b\na&b,t,c\nc,t,a&b\n";
const SOUND: &str = "From,Trigger,To\nup,go,down\ndown,go,up\n";
const RING: &str = "MODULE main\nIVAR go : boolean;\nVAR n : -1..2; mode : {idle, busy};\n\
    ASSIGN init(n) := -1; next(n) := n = 2 ? 1 : n + 1; mode := n < 1 ? idle : busy;\n";

impl Folder {
    fn printed(&self, line: &str) -> (i32, String) {
        let output = self.command(line).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    }

    /// The first part of the command's page.
    fn page(&self, line: &str) -> Value {
        self.printed(&format!("{line} --report out.html"));
        let page = self.read("out.html");
        let data = page.split_once(r#"id="data">"#).unwrap().1.split_once('<').unwrap().0;
        serde_json::from_str::<Value>(data).unwrap()["parts"][0].take()
    }
}

fn several() -> Folder {
    let folder = Folder::with(&RACE.replace("STEP", "1"));
    let files =
        [("trap#1.csv", TRAP), ("sound.csv", SOUND), ("bad.smv", "MODULE main\nVAR x : ;\n"), ("ring.smv", RING)];
    files.into_iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

#[test]
fn several_models_are_each_checked_and_the_worst_gives_the_exit_code() {
    let folder = several();
    let (code, report) = folder.json("check bad.smv m.pml sound.csv");
    assert_eq!((code, &report["models"][0]["errors"][0]["line"]), (2, &json!(2)));
    assert_eq!(
        (&report["models"][1]["path"], &report["models"][1]["results"][2]["verdict"]),
        (&json!("m.pml"), &json!("violated"))
    );
    let (code, text) = folder.printed("check sound.csv m.pml");
    assert!(
        code == 1 && text.starts_with("== sound.csv\n") && text.ends_with("2 models: 1 failed, 1 passed\n"),
        "{text}"
    );
    // Tables alone are one machine.
    assert_eq!(folder.json("check sound.csv trap#1.csv").1["findings"][0]["kind"], "unreachable");
    assert_eq!(folder.json("check --each sound.csv trap#1.csv").1["models"][1]["findings"][0]["kind"], "trap");
    assert_eq!(folder.printed("check m.pml ring.smv --save-traces t").0, 2);
}

#[test]
fn junit_has_a_suite_for_each_model_and_a_case_for_each_result() {
    let folder = several();
    folder.write("endless.pml", ENDLESS);
    let (code, text) = folder.printed("check m.pml trap#1.csv sound.csv bad.smv --format junit");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let case = |case: roxmltree::Node| {
        let end = case.first_element_child().map_or("", |end| end.tag_name().name());
        format!("{} {} {end}", case.attribute("classname").unwrap(), case.attribute("name").unwrap())
    };
    let cases: Vec<_> = xml.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect();
    let expected = [
        "m.pml assertions ",
        "m.pml deadlock ",
        "m.pml both failure",
        "trap#1.csv trap failure",
        "sound.csv defects ",
        "bad.smv input error",
    ];
    assert_eq!((code, cases), (2, expected.map(String::from).into()));
    assert!(!xml.root_element().has_attribute("skipped"), "the schema has none there");
    assert!(text.contains("seen = n") && !text.contains('\u{1b}'));
    let (code, text) = folder.printed("check endless.pml --only late --timeout 0.05 --format junit");
    assert!(code == 3 && text.contains("<skipped"), "{text}");
    assert_eq!(folder.printed("stats m.pml --format junit").0, 2);
}

#[test]
fn sarif_has_each_problem_at_its_line_with_its_run() {
    let folder = several();
    folder.write("waived.csv", &format!("{TRAP}# kripke: waive trap: on purpose\n"));
    let (_, text) = folder.printed("check ./m.pml trap#1.csv sound.csv bad.smv waived.csv --format sarif");
    let run = &serde_json::from_str::<Value>(&text).unwrap()["runs"][0];
    let told = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
        json!([result["ruleId"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]])
    };
    let expected = json!([
        ["violated", "error", "m.pml", 3],
        ["trap", "warning", "trap%231.csv", 4],
        ["bad-input", "error", "bad.smv", 2],
        ["trap", "note", "waived.csv", 4],
    ]);
    assert_eq!(run["results"].as_array().unwrap().iter().map(told).collect::<Value>(), expected);
    assert_eq!(run["results"][1]["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(), 2);
    assert_eq!(run["results"][3]["suppressions"][0]["justification"], "on purpose");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_dump_has_each_change_and_the_loop() {
    let folder = several();
    folder.write("ring.smv", &format!("{}LTLSPEC G F n = 0\n", RING.replace("IVAR go : boolean;", "")));
    folder.printed("check ring.smv --vcd waves --engine explicit");
    let dump = folder.read("waves/ltl-1.vcd");
    assert!(dump.contains("$var integer 32 % n $end\n$var string 1 & mode $end\n$var wire 1 ' (loop) $end"), "{dump}");
    assert!(
        dump.contains(&format!("#0\nb{} %\nsidle &\n0'\n#1\nb0 %\n#2\nb1 %\nsbusy &\n", "1".repeat(32)))
            && dump.contains("1'"),
        "{dump}"
    );
    folder.printed("simulate sound.csv --steps 2 --vcd run.vcd");
    assert!(folder.read("run.vcd").ends_with("#0\nsup %\n#1\nsdown %\n#2\nsup %\n#3\n"));
}

#[test]
fn each_part_of_a_formula_has_its_truth_as_far_as_the_run_settles_it() {
    let folder = several();
    let truths = |formula: &str, engine: &str| {
        folder.write("ring.smv", &format!("{RING}{formula}\n"));
        let part = folder.page(&format!("check ring.smv --engine {engine}"));
        let told = |truth: &Value| json!([truth["name"], truth["at"], truth["values"]]);
        part["entries"][0]["views"][0]["truths"].as_array().unwrap().iter().map(told).collect::<Value>()
    };
    for engine in ["explicit", "bdd", "sat"] {
        let expected = json!([
            ["G F n = 0", [0], ["false"]],
            ["F n = 0", [0, 2], ["true", "false"]],
            ["n = 0", [0, 1, 2], ["false", "true", "false"]],
        ]);
        assert_eq!(truths("LTLSPEC G F n = 0", engine), expected, "{engine}");
    }
    let expected = json!([
        ["AG EF n = 0", [0], ["false"]],
        ["EF n = 0", [0, 2], ["true", "false"]],
        ["n = 0", [0, 1, 2], ["false", "true", "false"]],
    ]);
    assert_eq!(truths("SPEC AG EF n = 0", "bdd"), expected);
}

#[test]
fn a_page_follows_processes_their_variables_and_their_messages() {
    let folder = Folder::with(
        "chan c = [2] of { byte };\nproctype q(byte first) { byte got; c??8; c?got; assert(got == first) }\ninit { c!7; c!8; run q(5) }",
    );
    let run = &folder.page("check m.pml --only assertions")["entries"][0]["views"][0];
    let signal = |name: &str| run["signals"].as_array().unwrap().iter().find(|one| one["name"] == name).unwrap();
    assert_eq!(signal("c")["values"], json!(["empty", "[7]", "[7][8]", "[7]", "empty"]));
    assert_eq!((&signal("q[1]:got")["at"], &signal("q[1]:got")["values"]), (&json!([3, 5]), &json!(["0", "7"])));
    let ends = |message: &Value| json!([message["text"], message["sent"], message["received"]]);
    let expected = json!([["7", [1, "init[0]"], [5, "q[1]"]], ["8", [2, "init[0]"], [4, "q[1]"]]]);
    assert_eq!(run["messages"].as_array().unwrap().iter().map(ends).collect::<Value>(), expected);
}

#[test]
fn an_arrow_from_any_state_has_passed_only_when_it_has_from_all() {
    let folder = several();
    folder.write("any.csv", &format!("{SOUND}*,reset,up\n"));
    let marks = |rows: &str| {
        folder.write("list.csv", &format!("State,Precondition,Action,Expected result,Next state,Result\n{rows}"));
        let figure = &folder.page("tests any.csv --results list.csv")["entries"][0]["views"][0];
        figure["marks"].as_array().unwrap().iter().map(|mark| mark[1].clone()).collect::<Value>()
    };
    assert_eq!(marks("up,,go,,down,fail\nup,,reset,,up,pass\n"), json!(["failed", "untested", "untested"]));
    assert_eq!(marks("down,,reset,,up,pass\nup,,reset,,up,pass\n"), json!(["untested", "untested", "passed"]));
}

#[test]
fn a_page_has_a_homes_lanes_and_none_of_its_yaml() {
    let (folder, example) =
        (several(), |name: &str| std::fs::read_to_string(super::root().join("examples/fan").join(name)).unwrap());
    folder.write("home.yaml", &example("automations.yaml").replace('\n', " # hunter2\n"));
    let hooked =
        "- {triggers: {trigger: webhook, webhook_id: hunter2}, actions: {action: light.toggle, entity_id: light.l}}\n";
    folder.write("hooked.yaml", &hooked.repeat(2));
    assert_eq!(folder.page("check hooked.yaml")["entries"][0]["name"], "action-duplicate");
    assert!(!folder.read("out.html").contains("hunter2"));
    let part = folder.page("check home.yaml --vcd waves");
    assert!(!folder.read("out.html").contains("hunter2"));
    let (layout, place) = (&part["entries"][0]["views"][0]["layout"], |tick: usize| {
        &part["entries"][0]["views"][0]["layout"]["ticks"][tick][0]
    });
    let lane = |name: &str| {
        layout["lanes"].as_array().unwrap().iter().find(|lane| lane["name"] == name).unwrap()["stretches"].clone()
    };
    assert_eq!(layout["gap"], json!([place(2), place(3)]));
    assert_eq!(lane("fan.extractor")[1], json!({ "from": place(0), "to": place(2), "text": "on", "is_active": true }));
    assert_eq!((&lane("Clearing")[0]["from"], &lane("Clearing")[0]["to"]), (place(1), place(3)));
    assert!(folder.read("waves/action-breaking-1.vcd").contains("#10000\n0&\n"));
}

#[test]
fn a_page_never_takes_the_place_of_another_kind_of_file_and_its_failure_loses_no_result() {
    let folder = several();
    assert_eq!((folder.printed("check --report sound.csv m.pml").0, folder.read("sound.csv")), (2, SOUND.to_owned()));
    let (code, report) = folder.json("check m.pml --report m.pml/out.html");
    assert!(code == 2 && report["results"][2]["verdict"] == "violated" && report["errors"][0]["message"].is_string());
    assert_eq!(folder.page("check bad.smv")["entries"][0]["grade"], "broken");
}

#[test]
fn each_explained_example_has_its_finding_and_the_repaired_one_has_not() {
    for kind in kripke::Kind::all() {
        let input = kripke::Input { properties: Vec::from_iter(kind.property.clone()), ..Default::default() };
        let kinds = |text: &str| -> Vec<_> {
            let system = kripke::System::from_text(&kind.file, text, &input);
            let outcome = system.and_then(|mut system| system.check(&Default::default())).unwrap();
            outcome.findings.iter().map(|finding| finding.kind).collect()
        };
        assert!(kinds(&kind.example).contains(&kind.name.as_str()), "{}: {:?}", kind.name, kinds(&kind.example));
        assert_eq!(kinds(&kind.repaired), [""; 0], "{}", kind.name);
    }
    let (code, text) = several().typing("explain dead-ends", "");
    assert!(code == 2 && text.contains("`dead-end`"), "{text}");
}

#[test]
fn completions_and_man_pages_have_the_commands() {
    let folder = several();
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.printed(&format!("completions {shell}")).1.contains("save-traces"));
    }
    assert_eq!(folder.printed("man pages").0, 0);
    assert!(
        folder.read("pages/kripke.1").contains("kripke\\-check(1)")
            && folder.read("pages/kripke-check.1").contains("watch")
    );
}

#[test]
fn watching_checks_again_when_an_included_file_is_replaced() {
    let folder = Folder::with("#include \"limit.h\"\ninit { assert(LIMIT > 1) }\n");
    folder.write("limit.h", "#define LIMIT 1\n");
    let mut child = folder.command("check m.pml --only assertions --watch").spawn().unwrap();
    let (out, errors) = (BufReader::new(child.stdout.take().unwrap()), BufReader::new(child.stderr.take().unwrap()));
    let (sender, verdicts) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        out.lines()
            .map_while(Result::ok)
            .filter(|line| line.contains("  assertions  "))
            .try_for_each(|line| sender.send(line))
    });
    let mut remarks = errors.lines();
    remarks.next();
    folder.write("new", "#define LIMIT 2\n");
    std::fs::rename(folder.0.path().join("new"), folder.0.path().join("limit.h")).unwrap();
    let seen = [(); 2].map(|()| verdicts.recv_timeout(std::time::Duration::from_secs(60)).unwrap_or_default());
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(seen[0].starts_with("violated") && seen[1].starts_with("holds"), "{seen:?}");
}

#[test]
fn a_terminal_gets_long_lines_broken_below_their_column() {
    let line = "\u{1b}[1mwarning\u{1b}[0m    trap: `危険` and `alert` lead only to each other, and never back (lamp.csv:7)\nshort\n";
    let expected = "\u{1b}[1mwarning\u{1b}[0m    trap: `危険` and `alert` lead only to\n           each other, and never back\n           (lamp.csv:7)\nshort\n";
    assert_eq!(kripke::text::wrapped(line, 49), expected);
}

#[test]
fn colour_follows_the_environment() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = several().command("explain trap");
        command.current_dir("/").env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [&[][..], &[("CLICOLOR_FORCE", "1")], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]].map(is_coloured),
        [false, true, false]
    );
}
