//! Inputs and surroundings that are broken, or meant to do harm.

use std::io::Read;

use crate::{ENDLESS, Folder, RACE, root};

const ENDINGS: [&str; 12] =
    ["pml", "smv", "prism", "dot", "csv", "xlsx", "mmd", "puml", "json", "scxml", "yaml", "rules"];

impl Folder {
    fn with_inner_folder() -> Self {
        let folder = Self::with(RACE);
        std::fs::create_dir(folder.0.path().join("in")).unwrap();
        folder
    }

    /// Runs a shell line, in which `$0` is kripke.
    #[cfg(target_os = "linux")]
    fn shell(&self, line: &str) -> (Option<i32>, String) {
        let mut shell = std::process::Command::new("sh");
        let output = shell.current_dir(&self.0).args(["-c", line, env!("CARGO_BIN_EXE_kripke")]).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }
}

#[test]
fn a_file_from_outside_the_models_folder_needs_permission() {
    let folder = Folder::with_inner_folder();
    folder.write("keys.h", "#define KEY \"hunter2\"\n");
    folder.write("in/m.pml", "#include \"../keys.h\"\ninit { printf(KEY); assert(0) }");
    let (code, output) = folder.typing("check in/m.pml", "");
    assert!(code == 2 && output.contains("--allow-path") && !output.contains("hunter2"), "{output}");
    let (code, output) = folder.typing("check in/m.pml --allow-path keys.h", "");
    assert!(code == 1 && output.contains("hunter2"), "{output}");

    folder.write("keys.yaml", "- {alias: hunter2, triggers: {trigger: state, entity_id: a.b}, actions: []}");
    for include in ["!include ../keys.yaml", "!include_dir_merge_list .."] {
        folder.write("in/configuration.yaml", &format!("automation: {include}"));
        let (_, output) = folder.typing("check in --format json", "");
        assert!(output.contains("--allow-path") && !output.contains("keys.yaml\""), "{output}");
        assert_eq!(folder.json("stats in").1["automations"], 0);
    }
    folder.write("in/configuration.yaml", "automation: !include ../keys.yaml");
    assert_eq!(folder.json("stats in --allow-path .").1["automations"], 1);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_the_folder() {
    let folder = Folder::with_inner_folder();
    folder.write("keys", "hunter2");
    std::os::unix::fs::symlink("../keys", folder.0.path().join("in/part.pml")).unwrap();
    folder.write("in/m.pml", "#include \"part.pml\"");
    let (code, output) = folder.typing("check in/m.pml", "");
    assert!(code == 2 && !output.contains("hunter2"), "{output}");
}

#[test]
fn shared_promela_is_read_but_not_copied_into_a_page() {
    let folder = Folder::with_inner_folder();
    folder.write("parts.pml", "/* hunter2 */\nactive proctype p() { assert(0) }");
    folder.write("in/m.pml", "#include \"../parts.pml\"");
    for (option, is_copied) in [("", false), (" --allow-path .", true)] {
        assert_eq!(folder.typing(&format!("check in/m.pml --report r.html{option}"), "").0, 1);
        assert_eq!(folder.read("r.html").contains("hunter2"), is_copied);
    }
}

#[test]
fn a_binary_or_empty_file_is_bad_input_in_every_language() {
    let (folder, mut random) = (Folder::with(RACE), fastrand::Rng::with_seed(1));
    for ending in ENDINGS {
        for bytes in [(0..3000).map(|_| random.u8(..)).collect(), Vec::new()] {
            std::fs::write(folder.0.path().join(format!("m.{ending}")), &bytes).unwrap();
            let (code, report) = folder.json(&format!("check m.{ending}"));
            assert!(code == 2 && report["errors"][0]["message"].is_string(), "{} in {ending}: {report}", bytes.len());
        }
    }
}

#[test]
fn what_includes_itself_or_expands_without_end_is_refused() {
    let doubling = |line: fn(usize) -> String| (1..40).map(line).collect::<String>();
    let folder = Folder::with("#include \"m.pml\"");
    folder.write("m.yaml", "automation: !include m.yaml");
    let aliases = doubling(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    folder.write("aliases.yaml", &format!("a0: &a0 [x]\n{aliases}"));
    folder.write("deep.yaml", &"[".repeat(100_000));
    folder.write("deep.pml", &format!("init {{ {}", "(".repeat(100_000)));
    folder.write("deep.smv", &format!("MODULE main INIT {}", "(".repeat(100_000)));
    folder.write("deep.prism", &format!("dtmc const int a = {}", "(".repeat(100_000)));
    folder.write("deep.rules", &format!("device a: off | on\nnever {}", "(".repeat(100_000)));
    folder.write("deep.dot", &format!("digraph {}", "{".repeat(100_000)));
    folder.write("deep.puml", &format!("@startuml\n{}", "state a {\n".repeat(100_000)));
    folder.write("entity.scxml", "<!DOCTYPE scxml [<!ENTITY a 'b'>]><scxml><state id='&a;'/></scxml>");
    let inward = |n: usize| format!("state s{n} {{\nstate s{}\n}}\n", n + 1);
    folder.write("inward.puml", &format!("@startuml\n{}@enduml", (0..9000).map(inward).collect::<String>()));
    folder.write("joined.dot", &format!("digraph {{ {}", "\"x\" + ".repeat(500_000)));
    for file in std::fs::read_dir(&folder.0).unwrap().map(|entry| entry.unwrap().file_name()) {
        let (code, report) = folder.json(&format!("check {}", file.display()));
        assert!(code == 2 && report["errors"][0]["line"].is_u64(), "{file:?}: {report}");
    }
}

#[test]
fn an_example_never_replaces_what_was_changed() {
    let folder = Folder::with_examples(&[root().join("examples/fan")]);
    assert_eq!(folder.json("example fan").0, 0);
    folder.write("examples/fan/fan.rules", "mine");
    assert_eq!((folder.json("example fan").0, &*folder.read("examples/fan/fan.rules")), (2, "mine"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_none() {
    let folder = Folder::with(ENDLESS);
    let (code, output) = folder.shell("$0 simulate m.pml > /dev/full");
    assert!(code == Some(2) && output.contains("cannot write"), "{output}");
    let (code, output) = folder.shell("trap '' XFSZ; echo old > t.json; ulimit -f 1; $0 simulate m.pml --save t.json");
    assert!(code == Some(2) && output.contains("cannot write `t.json`"), "{output}");
    assert_eq!((folder.read("t.json").as_str(), std::fs::read_dir(&folder.0).unwrap().count()), ("old\n", 2));
    assert_eq!(folder.shell("($0 simulate m.pml --steps 9000; echo $? >&2) | true").1, "0\n");
}

#[cfg(target_os = "linux")]
#[test]
fn no_memory_from_the_system_is_undecided() {
    let folder = Folder::with(ENDLESS);
    let macros: String = (1..20).map(|n| format!("#define M{n} M{0}; M{0}\n", n - 1)).collect();
    folder.write("long.pml", &format!("#define M0 skip\n{macros}init {{ M19 }}"));
    for model in ["m.pml --only late", "long.pml"] {
        let (code, output) = folder.shell(&format!("ulimit -v 400000; $0 check {model} --format json 2> /dev/null"));
        assert!(code == Some(3) && serde_json::from_str::<serde_json::Value>(&output).is_ok(), "{model}: {output}");
    }
}

#[test]
fn a_model_saved_on_windows_gives_the_same_answers() {
    let models = [
        ("shop/shop.pml", "//", ""),
        ("fan/fan.smv", "--", ""),
        ("reliability/even.prism", "//", " --property P=?[X(true)]"),
        ("lamp/lamp.dot", "//", ""),
        ("lamp/faulty.mmd", "%%", ""),
        ("fan/fan.rules", "#", ""),
        ("fan/automations.yaml", "#", ""),
    ];
    // A comment in Windows-1251.
    let legacy = b" \xcf\xf0\xee\xe2\xe5\xf0\xea\xe0 \xec\xee\xe4\xe5\xeb\xe8\r\n";
    let folder = Folder::with(RACE);
    for (path, mark, options) in models {
        let (text, name) =
            (std::fs::read_to_string(root().join("examples").join(path)).unwrap(), path.replace('/', "-"));
        let answers = |bytes: &[u8]| {
            std::fs::write(folder.0.path().join(&name), bytes).unwrap();
            let (code, report) = folder.json(&format!("check {name}{options}"));
            let brief =
                |one: &serde_json::Value| ["id", "verdict", "value", "kind", "line"].map(|key| one[key].clone());
            (
                code,
                ["results", "findings"].map(|list| Vec::from_iter(report[list].as_array().unwrap().iter().map(brief))),
            )
        };
        let (expected, windows) = (answers(text.as_bytes()), text.replace('\n', "\r\n"));
        let marked = format!("\u{feff}{windows}");
        let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [marked.into_bytes(), wide, [windows.as_bytes(), mark.as_bytes(), legacy].concat()] {
            assert_eq!(answers(&bytes), expected, "{path}");
        }
    }
}

#[test]
fn a_workbook_with_a_far_cell_is_refused() {
    let (folder, mut book) = (Folder::with(RACE), rust_xlsxwriter::Workbook::new());
    let sheet = book.add_worksheet();
    sheet.write(0, 0, "From").unwrap().write(1_000_000, 16_000, "far").unwrap();
    book.save(folder.0.path().join("far.xlsx")).unwrap();
    let (code, report) = folder.json("check far.xlsx");
    assert!(code == 2 && report["errors"][0]["message"].as_str().unwrap().contains("cells"), "{report}");
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused() {
    let folder = Folder::with(RACE);
    let mut book = zip::ZipWriter::new(std::fs::File::create(folder.0.path().join("big.xlsx")).unwrap());
    book.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default().compression_level(Some(1)))
        .unwrap();
    std::io::copy(&mut std::io::repeat(b' ').take(513 << 20), &mut book).unwrap();
    book.finish().unwrap();
    let (code, report) = folder.json("check big.xlsx");
    assert!(code == 2 && report["errors"][0]["message"].as_str().unwrap().contains("512 MiB"), "{report}");
}

#[test]
fn a_webhooks_id_is_in_no_timeline_and_yet_replays() {
    let folder = Folder::with(RACE);
    let hooked =
        "- {triggers: {trigger: webhook, webhook_id: hunter2}, actions: {action: light.toggle, entity_id: light.l}}\n";
    folder.write("h.yaml", &hooked.repeat(2));
    assert!(!folder.json("check h.yaml").1.to_string().contains("hunter2"));
    let (_, first) = folder.json("simulate h.yaml --steps 3 --save t.json");
    assert!(!first.to_string().contains("hunter2") && !folder.read("t.json").contains("hunter2"));
    assert!(first["history"].to_string().contains("light.l"));
    assert_eq!(folder.json("simulate h.yaml --replay t.json").1["history"], first["history"]);
}

#[cfg(unix)]
#[test]
fn stored_helpers_from_outside_the_folder_need_permission() {
    let folder = Folder::with_inner_folder();
    folder.write("keys", r#"{"data": {"items": [{"id": "s", "options": ["hunter2", "hunter3"]}]}}"#);
    std::fs::create_dir(folder.0.path().join("in/.storage")).unwrap();
    std::os::unix::fs::symlink("../../keys", folder.0.path().join("in/.storage/input_select")).unwrap();
    folder
        .write("in/automations.yaml", "- {triggers: {trigger: state, entity_id: input_select.s}, actions: {event: e}}");
    assert!(!folder.typing("simulate in", "").1.contains("hunter"));
    assert!(folder.typing("simulate in --allow-path keys", "").1.contains("hunter"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_keeps_its_link_its_pipe_and_its_permissions() {
    let folder = Folder::with("init { skip }");
    let saving = "touch t; chmod 600 t; ln -s t l; $0 simulate m.pml --save l > /dev/null; stat -c '%F %a' l t";
    assert_eq!(folder.shell(saving).1, "symbolic link 777\nregular file 600\n");
    let piping = "mkfifo p; $0 simulate m.pml --save p > /dev/null & grep -c kripke_trace p; wait; stat -c %F p";
    assert_eq!(folder.shell(piping).1, "1\nfifo\n");
    let before = folder.read("t");
    assert_eq!((folder.json("simulate m.pml --replay t --vcd t").0, folder.read("t")), (2, before));
}

#[test]
fn yaml_with_nothing_to_check_is_bad_input() {
    let folder = Folder::with(RACE);
    folder.write("compose.yaml", "services: {web: {image: nginx}}");
    assert_eq!(folder.json("check compose.yaml").0, 2);
}

#[test]
fn a_blueprint_is_found_from_any_working_folder() {
    let folder = Folder::with_inner_folder();
    std::fs::create_dir_all(folder.0.path().join("blueprints/automation")).unwrap();
    let blueprint = "{blueprint: {name: b}, triggers: {trigger: state, entity_id: a.b}, actions: {event: e}}";
    folder.write("blueprints/automation/b.yaml", blueprint);
    folder.write("in/a.yaml", "- use_blueprint: {path: b.yaml}");
    let output = folder.command("check a.yaml").current_dir(folder.0.path().join("in")).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("1 modelled exactly"));
}

#[test]
fn half_a_character_does_not_hide_a_line() {
    let folder = Folder::with("");
    // The comment is `可能` in Shift-JIS.
    std::fs::write(folder.0.path().join("m.pml"), b"init {\n skip; // \x89\xc2\x94\x5c\n assert(0)\n skip\n}").unwrap();
    let (code, output) = folder.typing("check m.pml", "");
    assert!(code == 1 || code == 2 && output.contains("hide the next line"), "{output}");
}

#[test]
fn a_long_row_of_operators_meets_a_limit() {
    let folder = Folder::with("");
    let sum = "+1".repeat(200_000);
    folder.write(
        "a.yaml",
        &format!("- {{triggers: {{trigger: template, value_template: '{{{{ 1{sum} }}}}'}}, actions: []}}"),
    );
    assert!(folder.typing("check a.yaml", "").1.contains("too long a template"));
    folder.write("a.rules", &format!("sensor s: a | b never s is a{}", " and s is b".repeat(5000)));
    let (code, output) = folder.typing("check a.rules --format json", "");
    assert!(code == 2 && output.contains("tests stand in a row"), "{output}");
}

#[test]
fn no_way_round_leads_an_output_onto_an_input() {
    let (folder, table) = (Folder::with(""), "state,event,next\na,x,b\nb,x,a\n");
    folder.write("m.csv", table);
    assert_eq!(folder.typing("tests m.csv -o s.json", "").0, 0);
    for line in ["tests m.csv -o absent/../m.csv", "tests m.csv --suite s.json -o s.json --to text"] {
        let (code, output) = folder.typing(line, "");
        assert!(code == 2 && output.contains("is one of the inputs"), "{output}");
    }
    assert_eq!(folder.read("m.csv"), table);
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_follows_a_dangling_link_and_the_shells_appending_and_minds_a_cap() {
    let folder = Folder::with(RACE);
    folder.write("m.csv", "state,event,next\na,x,b\nb,x,a\n");
    assert_eq!(folder.shell("ln -s real.svg link.svg && $0 draw m.csv -o link.svg && test -L link.svg").0, Some(0));
    assert_eq!(folder.shell("ln -s absent/../m.csv round.svg; $0 draw m.csv -o round.svg").0, Some(2));
    folder.shell("echo first >log; $0 draw m.csv -o /dev/stdout >>log");
    assert!(folder.read("log").starts_with(&format!("first\n{}", folder.read("real.svg"))));
    assert_eq!(folder.shell("ulimit -f 4; $0 check m.csv --report r.html").0, Some(2));
    assert_eq!(folder.shell("$0 --help >/dev/full").0, Some(2));
}

#[cfg(target_os = "linux")]
#[test]
fn a_small_address_space_is_enough_for_bdds_and_too_large_a_suite_is_undecided() {
    let folder = Folder::with_examples(&["fan", "dimmer"].map(|name| root().join("examples").join(name)));
    let (code, output) = folder.shell("ulimit -v 1000000; $0 check examples/fan/guarded.smv --only ctl#1 --engine bdd");
    assert_eq!(code, Some(0), "{output}");
    let large = "tests examples/dimmer/lamp.csv --cover complete --extra-states 11";
    assert_eq!(folder.typing(&format!("{large} --memory 50M"), "").0, 3);
    assert_eq!(folder.shell(&format!("ulimit -v 300000; $0 {large} --memory 20G --threads 2")).0, Some(3));
}
