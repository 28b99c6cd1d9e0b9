//! `kripke repair`.

use kripke::repairs::Repairs;
use kripke_testing::rules::random;

use super::*;
use crate::{Folder, root};

const FAN: &str = include_str!("../../../../../examples/fan/fan.rules");
const FAN_YAML: &str = include_str!("../../../../../examples/fan/automations.yaml");

fn repairs(name: &str, text: &str) -> Repairs {
    read(name, text).repair(&[], &Search::default()).unwrap().0
}

fn offered(repairs: &Repairs) -> Vec<String> {
    let all = repairs.cases.iter().flat_map(|case| &case.repairs);
    all.map(|repair| format!("{}: {}", repair.guarantee(), repair.steps.join("; "))).collect()
}

fn folder(files: &[(&str, &[u8])]) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    for (name, bytes) in files {
        std::fs::create_dir_all(folder.0.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.0.path().join(name), bytes).unwrap();
    }
    folder
}

fn bytes(folder: &Folder, name: &str) -> Vec<u8> {
    std::fs::read(folder.0.path().join(name)).unwrap()
}

/// The file after `--write`, which must then pass `check`.
fn mended(name: &str, text: &str, options: &str) -> String {
    let folder = folder(&[(name, text.as_bytes())]);
    let (code, told) = folder.typing(&format!("repair {name} --write{options}"), "");
    assert_eq!((code, folder.typing(&format!("check {name}"), "").0), (0, 0), "{text}\n{told}");
    String::from_utf8(bytes(&folder, name)).unwrap()
}

#[test]
fn every_repair_that_prevents_leaves_the_fan_no_gap() {
    let configuration = format!("automation:\n{FAN_YAML}");
    let smoke = "0 binary_sensor.damp on, 5 binary_sensor.smoke on";
    for (name, text, inputs, fan) in
        [("a.rules", FAN, "0 air damp, 5 smoke detected", "fan"), ("a.yaml", &configuration, smoke, "fan.extractor")]
    {
        let found = repairs(name, text);
        let labels: Vec<_> = found.cases[0].repairs.iter().filter(|one| one.prevents).map(|one| &one.label).collect();
        assert!(labels.len() >= 2, "{:?}", offered(&found));
        for label in labels {
            let text = mended(name, text, &format!(" --choose {label}"));
            assert_eq!(history(&read(name, &text), inputs, fan), "0 on, 15 off", "{text}");
        }
    }
}

#[test]
fn switching_back_on_only_recovers_and_only_in_a_mode_that_works() {
    let found = repairs("a.yaml", FAN_YAML);
    let (case, last) = (&found.cases[0], found.cases[0].repairs.last().unwrap());
    assert!(!last.prevents && last.diff.contains("+  mode: restart"), "{:?}", offered(&found));
    assert!(case.refused.iter().any(|(edit, why)| edit.contains("back to on") && why.contains("not always")));
}

#[test]
fn what_cannot_resume_is_not_resumed_and_what_is_urgent_is_not_put_off() {
    assert!(offered(&repairs("a.rules", FAN)).iter().any(|one| one.starts_with("recovers")));
    assert!(
        offered(&repairs("a.rules", &format!("{FAN}cannot resume fan\n")))
            .iter()
            .all(|one| one.starts_with("prevents"))
    );
    let home = "sensor smoke: clear | detected\nsensor door: shut | ajar\ndevice horn: off | on\n\
        rule alarm: when smoke becomes detected then horn = on\nnever horn becomes on while door is ajar\n";
    let waits =
        |more: &str| offered(&repairs("a.rules", &format!("{home}{more}"))).iter().any(|one| one.contains("wait"));
    assert_eq!(["", "urgent alarm", "urgent horn"].map(waits), [true, false, false]);
}

#[test]
fn the_shop_gets_its_two_amendments_with_their_suppliers() {
    let found = repairs("a.rules", include_str!("../../../../../examples/shop/shop.rules"));
    let has = |case: usize, words: &str, owner: &str| {
        found.cases[case].repairs.iter().any(|one| one.prevents && one.diff.contains(words) && one.owners == [owner])
    };
    assert!(has(0, "if back is shut and deterrent is off then back_lock = unlocked", "supplier B"));
    assert!(has(1, "when raise then deterrent = off, shutter = up", "supplier C"));
}

#[test]
fn the_benchmarks_situations_are_repaired() {
    let files: Vec<_> =
        std::fs::read_dir(root().join("bench/repair")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(files.len(), 7);
    for text in files.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        assert_ne!(mended("a.rules", &text, ""), text);
    }
}

#[test]
fn each_kind_of_finding_is_repaired() {
    let (delay, is_lit) = ("{delay: 60}", format!("conditions: [{}]", is("l", "on")));
    let button = "{trigger: event, event_type: button}";
    let flip = |id: &str, from: &str, target: &str| {
        let toggle = format!("{{action: switch.toggle, entity_id: switch.{target}}}");
        rule(id, &format!("{{trigger: state, entity_id: switch.{from}, to: ['on', 'off']}}"), &[&toggle], "")
    };
    let cases = [
        (
            "action-breaking",
            rule("a", &to("m", "on"), &[ON], "") + &rule("b", &to("m", "off"), &[delay, OFF], "mode: restart"),
        ),
        (
            "action-conflict",
            rule("a", button, &[ON], &format!("conditions: [{}]", is("l", "off")))
                + &rule("b", button, &[OFF], &is_lit),
        ),
        ("action-duplicate", rule("a", button, &[TOGGLE], "") + &rule("b", button, &[TOGGLE, TELL], "")),
        ("action-revert", rule("a", button, &[ON], "") + &rule("b", &to("l", "on"), &[OFF], "")),
        ("loop", flip("a", "x", "y") + &flip("b", "y", "x")),
        (
            "condition-block",
            rule("a", button, &[OFF], "")
                + &rule("b", button, &[TELL], &is_lit)
                + &rule("c", &to("m", "on"), &[ON], ""),
        ),
        ("dead-rule", rule("a", &to("m", "on").replace('\'', ""), &[ON], "")),
        ("dead-rule", rule("a", &to("m", "On"), &[ON], "")),
        ("dropped-trigger", rule("a", &to("m", "on"), &[ON, delay, OFF], "")),
        ("stuck-on", rule("a", &to("m", "on"), &[ON, delay, &is("m", "off"), OFF], "mode: restart")),
    ];
    for (kind, text) in cases {
        assert_eq!(
            repairs("a.yaml", &text).cases.first().map(|case| case.name.clone()).as_deref(),
            Some(kind),
            "{text}"
        );
        mended("a.yaml", &text, "");
    }
}

#[test]
fn disabling_a_rule_is_no_repair() {
    let home = "event press\ndevice lamp: off | on\ndevice horn: off | on\n\
        rule light: when press then lamp = on\nnever lamp becomes on\n";
    let (code, report) = folder(&[("a.rules", home.as_bytes())]).json("repair a.rules");
    assert_eq!((code, &report["repairs"], &report["diff"]), (1, &json!([]), &json!("")));
    // Nothing ever sounds the horn, so a guard on it would keep the lamp dark.
    let found = repairs("a.rules", &format!("{home} while horn is off\n"));
    assert!(
        found.cases[0]
            .refused
            .iter()
            .any(|(edit, why)| edit.contains("only if horn is on") && why.contains("no longer"))
    );
    assert!(offered(&found).iter().all(|one| !one.contains("only if") && !one.starts_with("recovers")));
}

#[test]
fn a_guard_that_would_leave_a_device_on_is_no_repair() {
    let refused = &repairs("a.rules", FAN).cases[0].refused;
    assert!(refused.iter().any(|(edit, why)| edit.contains("only if smoke is clear") && why.contains("leave fan on")));
}

#[test]
fn random_rules_keep_their_repairs_promise_on_any_number_of_threads() {
    let mut repaired = 0;
    for text in (0..24).map(|seed| random(seed, 3)) {
        let folder = folder(&[("a.rules", text.as_bytes())]);
        let alone = folder.json("repair a.rules --threads 1").1;
        let (code, report) = folder.json("repair a.rules --threads 3 --write");
        assert_eq!(alone["repairs"], report["repairs"], "{text}");
        let mut chosen = report["repairs"].as_array().unwrap().iter().filter(|one| one["chosen"] == true);
        if code == 0 && report["diff"] != "" && chosen.all(|one| one["guarantee"] == "prevents") {
            assert_eq!(folder.typing("check a.rules", "").0, 0, "{text}");
            repaired += 1;
        }
    }
    assert!(repaired >= 10, "{repaired}");
}

const OLD_STYLE: &str = "\u{feff}# Bath\r
-   alias: 'Bath'   # the small one\r
    trigger:\r
    -   platform: state\r
        entity_id: &motion binary_sensor.m\r
        to: 'on'\r
    mode: restart\r
    action:\r
    -   service: light.turn_on\r
        entity_id: light.l\r
    -   delay: 60\r
    # nobody there?\r
    -   condition: state\r
        entity_id: *motion  # again\r
        state: 'off'\r
    -   service: light.turn_off\r
        entity_id: light.l";

#[test]
fn every_untouched_byte_and_every_comment_stays() {
    let old = "    -   condition: state\r\n        entity_id: *motion  # again\r\n        state: 'off'\r\n";
    let new = "    -   wait_template: \"{{ is_state('binary_sensor.m', 'off') }}\"\r\n    # again\r\n";
    assert_eq!(mended("a.yaml", OLD_STYLE, ""), OLD_STYLE.replace(old, new));
}

#[test]
fn new_yaml_is_of_the_files_own_generation() {
    let found = repairs("a.yaml", OLD_STYLE);
    let addition = found.cases[0].repairs.iter().find(|one| one.steps[0].starts_with("add a rule")).unwrap();
    let text = mended("a.yaml", OLD_STYLE, &format!(" --choose {}", addition.label));
    let rule = text.strip_prefix(OLD_STYLE).unwrap();
    let lines = [
        "\r\n-   id: ",
        "\r\n    trigger:\r\n    -   platform: state\r\n",
        "        to: 'on'\r\n",
        "    -   service: light.turn_off\r\n",
    ];
    assert!(lines.iter().all(|line| rule.contains(line)), "{rule}");
}

#[test]
fn a_file_keeps_its_encoding() {
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let legacy = |text: &str| [b"# Gr\xfc\xdfe aus K\xf6ln, f\xfcr den L\xfcfter\n", text.as_bytes()].concat();
    for encode in [&wide as &dyn Fn(&str) -> Vec<u8>, &legacy] {
        let folder = folder(&[("a.rules", &encode(FAN))]);
        assert_eq!(folder.command("repair a.rules --write").output().unwrap().status.code(), Some(0));
        assert_eq!(bytes(&folder, "a.rules"), encode(&mended("a.rules", FAN, "")));
    }
}

#[test]
fn git_applies_what_is_printed_and_nothing_is_written_unasked() {
    for (name, text) in [("my home/a.yaml", OLD_STYLE), ("my home/a.yaml", FAN_YAML)] {
        let folder = folder(&[(name, text.as_bytes())]);
        let printed = folder.command("repair").arg(name).output().unwrap().stdout;
        assert_eq!(bytes(&folder, name), text.as_bytes());
        std::fs::write(folder.0.path().join("patch"), printed).unwrap();
        assert!(
            std::process::Command::new("git")
                .args(["apply", "patch"])
                .current_dir(&folder.0)
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(bytes(&folder, name), mended("a.yaml", text, "").as_bytes());
    }
}

#[test]
fn all_files_are_written_or_none() {
    let (first, second) = FAN_YAML.split_once("\n\n").unwrap();
    let configuration = b"automation: !include_dir_merge_list rules\n";
    let folder = folder(&[
        ("configuration.yaml", configuration),
        ("rules/a.yaml", first.as_bytes()),
        ("rules/b.yaml", second.as_bytes()),
    ]);
    let (_, patch) = System::load(folder.0.path(), &Input::default()).unwrap().repair(&[], &Search::default()).unwrap();
    assert_eq!(patch.paths().count(), 2);
    let refusal = |why: &str| {
        assert!(patch.write().unwrap_err().message.contains(why) && bytes(&folder, "rules/a.yaml") == first.as_bytes())
    };

    folder.write("configuration.yaml", "automation: !include_dir_merge_list rules # mine\n");
    refusal("has changed since it was read");
    std::fs::write(folder.0.path().join("configuration.yaml"), configuration).unwrap();
    let path = folder.0.path().join("rules/b.yaml");
    let (usual, mut locked) = (path.metadata().unwrap().permissions(), path.metadata().unwrap().permissions());
    locked.set_readonly(true);
    std::fs::set_permissions(&path, locked).unwrap();
    refusal("cannot write");
    std::fs::set_permissions(&path, usual.clone()).unwrap();

    patch.write().unwrap();
    assert_eq!((folder.typing("check .", "").0, path.metadata().unwrap().permissions()), (0, usual));
    assert_eq!(std::fs::read_dir(folder.0.path().join("rules")).unwrap().count(), 2);
}

#[test]
fn a_blueprint_that_others_use_is_not_edited() {
    let blueprint = "blueprint: {name: b, domain: automation, input: {sensor: , lamp: }}\nmode: restart\n\
        triggers: [{trigger: state, entity_id: !input sensor, to: 'on'}]\nactions:\n\
        - {action: light.turn_on, entity_id: !input lamp}\n- delay: 60\n\
        - {condition: state, entity_id: !input sensor, state: 'off'}\n- {action: light.turn_off, entity_id: !input lamp}\n";
    let user = |name: &str| {
        format!(
            "- id: {name}\n  use_blueprint: {{path: b.yaml, input: {{sensor: binary_sensor.{name}, lamp: light.{name}}}}}\n"
        )
    };
    for (users, is_edited) in [(user("a"), true), (user("a") + &user("b"), false)] {
        let folder =
            folder(&[("automations.yaml", users.as_bytes()), ("blueprints/automation/b.yaml", blueprint.as_bytes())]);
        let (code, report) = folder.json("repair automations.yaml");
        let mut diffs = report["repairs"].as_array().unwrap().iter().map(|one| one["diff"].as_str().unwrap());
        assert_eq!((code, diffs.any(|diff| diff.contains("b/blueprints"))), (0, is_edited), "{report}");
    }
}

#[test]
fn a_wrong_choice_or_input_is_refused_and_changes_nothing() {
    let folder = folder(&[("a.rules", FAN.as_bytes()), ("m.pml", b"init { skip }")]);
    for line in [
        "repair a.rules --write --choose 1z",
        "repair a.rules --write --choose 1a,1b",
        "repair a.rules --only 7",
        "repair m.pml",
    ] {
        assert_eq!(folder.typing(line, "").0, 2, "{line}");
    }
    assert_eq!(bytes(&folder, "a.rules"), FAN.as_bytes());
}

#[test]
fn an_action_may_wait_for_a_condition_or_depend_on_one() {
    let home = |action: &str| {
        let text = format!(
            "event go\nsensor door: shut | ajar\ndevice a: off | on\ndevice b: off | on\nrule r: when go then {action}, b = on"
        );
        ["a", "b"].map(|device| history(&read("a.rules", &text), "0 door ajar, 1 go, 5 door shut", device))
    };
    assert_eq!(home("a = on once door is shut for 2s"), ["5 on, 7 off", "1 on"]);
    assert_eq!(home("a = on if door is shut for 2s"), ["", "1 on"]);
    assert_eq!(home("a = on after 10s if door is shut"), ["11 on", "1 on"]);
}

/// A proof is first tried with fewer clocks, which must lose no run.
#[test]
fn what_a_simulation_breaks_is_never_proved() {
    let mut counts = [0; 2];
    for seed in 0..60 {
        let text =
            random(seed, 4).replace("r1: when", "r1, restarts: when").replace("r2: when", "r2, one at a time: when");
        let home = format!("{}\nnever together: d0 is on, d1 is on", &text[..text.trim_end().rfind('\n').unwrap()]);
        let system = read("a.rules", &home);
        let breaks = |run: u64| {
            let mut are_on = [false; 2];
            system.run_home(None, run, 30).unwrap().history.iter().any(|(_, name, value)| {
                ["d0", "d1"].iter().position(|own| own == name).inspect(|&device| are_on[device] = *value == "on");
                are_on == [true; 2]
            })
        };
        let is_broken = (0..10).any(breaks);
        let outcome =
            read("a.rules", &home).check(&Search { only: vec!["never#1".into()], ..Search::default() }).unwrap();
        let verdict = outcome.verdict("never#1").unwrap().name();
        assert!(!is_broken || verdict == "violated", "{home}");
        counts[0] += usize::from(is_broken);
        counts[1] += usize::from(verdict == "holds");
    }
    assert!(counts.iter().all(|&count| count >= 10), "{counts:?}");
}

#[test]
fn only_a_repair_with_a_proof_is_reported_as_proved() {
    let warning_repairs = repairs("a.rules", FAN).cases.remove(0).repairs;
    assert!(
        warning_repairs.iter().any(|repair| repair.prevents) && warning_repairs.iter().any(|repair| !repair.prevents)
    );
    assert!(warning_repairs.iter().all(|repair| repair.proof_assumptions.is_some() != repair.prevents));
    let home = "sensor smoke: clear | detected\nsensor door: shut | ajar\ndevice horn: off | on\n\
        rule alarm: when smoke becomes detected then horn = on\nnever horn becomes on while door is ajar\n";
    let evidence = repairs("a.rules", home).cases[0].repairs[0].describe_evidence();
    assert_eq!(evidence, "Proved.");
}
