//! Configurations that are spread over files, incomplete or broken.

use super::*;
use crate::Folder;

pub fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    for (name, text) in files {
        std::fs::create_dir_all(folder.0.path().join(name).parent().unwrap()).unwrap();
        folder.write(name, text);
    }
    folder
}

pub fn load(folder: &Folder) -> System {
    System::load(&folder.0, &Input::default()).unwrap()
}

#[test]
fn includes_packages_blueprints_scenes_and_groups_meet() {
    let blueprint = "blueprint: {domain: automation, input: {sensor: {}, scene: {default: scene.bright}}}\n\
        trigger: {platform: state, entity_id: !input sensor, to: 'on'}\naction: {scene: !input scene}";
    let home = folder(&[
        (
            "configuration.yaml",
            "homeassistant:\n  packages: !include_dir_named packages\nautomation: !include_dir_merge_list rules",
        ),
        (
            "packages/hall.yaml",
            "group: {hall: {entities: [light.l]}}\nscene: [{name: Bright, entities: {group.hall: 'on'}}]",
        ),
        ("rules/deep/a.yaml", "- {id: a, use_blueprint: {path: b.yaml, input: {sensor: binary_sensor.a}}}"),
        ("rules/b.yaml", &rule("b", &to("a", "on"), &[OFF], "")),
        ("blueprints/automation/b.yaml", blueprint),
    ]);
    assert_eq!(warnings(&load(&home).check(&Search::default()).unwrap()), ["action-conflict a b"]);
}

#[test]
fn what_is_missing_is_accounted_for_and_secrets_stay_unread() {
    let rules = "- {id: a, use_blueprint: {path: gone.yaml}}\n".to_owned()
        + &rule("b", &to("a", "on"), &[ON], "description: !secret word");
    let home = folder(&[
        (
            "configuration.yaml",
            &format!("script: !include absent.yaml\nhttp: !include secrets.yaml\nautomation:\n{rules}"),
        ),
        ("secrets.yaml", "word: [this is no YAML"),
    ]);
    let (code, text) = home.typing("check .", "");
    assert_eq!(code, 0, "{text}");
    for part in [
        "gone.yaml is missing",
        "absent.yaml was not read",
        "secrets are never read",
        "2 automations, 1 modelled exactly",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn the_registries_resolve_devices_and_areas() {
    let rules = rule(
        "a",
        "{trigger: device, domain: binary_sensor, device_id: d, entity_id: 0123456789abcdef0123456789abcdef, type: opened}",
        &["{action: light.turn_on, target: {area_id: hall}}"],
        "",
    );
    let entities = json!({ "data": { "entities": [{ "id": "0123456789abcdef0123456789abcdef", "entity_id": "binary_sensor.a" }, { "id": "e2", "entity_id": "light.l", "device_id": "d" }] } });
    let devices = json!({ "data": { "devices": [{ "id": "d", "area_id": "hall" }] } });
    let home = folder(&[
        ("automations.yaml", &rules),
        (".storage/core.entity_registry", &entities.to_string()),
        (".storage/core.device_registry", &devices.to_string()),
    ]);
    assert_eq!(history(&load(&home), "0 binary_sensor.a on", "light.l"), "0 on");
    assert_eq!(home.json("stats .").1["automations_exact"], 1);
    assert_eq!(folder(&[("automations.yaml", &rules)]).json("stats .").1["automations_exact"], 0);
}

#[test]
fn a_macro_is_imported_from_custom_templates() {
    let test = "conditions: \"{% from 'own.jinja' import is_up %}{{ is_up('binary_sensor.b') }}\"";
    let home = folder(&[
        ("automations.yaml", &rule("a", &to("a", "on"), &[ON], test)),
        ("custom_templates/own.jinja", "{% macro is_up(name) %}{{ is_state(name, 'on') }}{% endmacro %}"),
    ]);
    assert_eq!(
        history(
            &load(&home),
            "0 binary_sensor.a on, 1 binary_sensor.a off, 2 binary_sensor.b on, 3 binary_sensor.a on",
            "light.l"
        ),
        "3 on"
    );
}

#[test]
fn rules_beside_a_configuration_add_properties_and_waivers() {
    let rules = rule("a", &to("a", "on"), &[ON, "{delay: 60}", OFF], "");
    let beside = "never light.l is on for more than 61s\nnever light.l is on for more than 59s\nwaive dropped-trigger in a because \"meant\"";
    let (_, report) = folder(&[("automations.yaml", &rules), ("home.rules", beside)]).json("check .");
    assert_eq!(crate::verdicts(&report), ["never#1 holds", "never#2 violated"]);
    assert_eq!(
        (&report["findings"][0]["severity"], &report["findings"][0]["waiver"]["text"]),
        (&json!("note"), &json!("meant"))
    );
}

#[test]
fn broken_yaml_is_refused_with_its_place() {
    let bomb: String = (0..30).map(|level| format!("a{}: &a{0} [*a{level}, *a{level}]\n", level + 1)).collect();
    for (text, cause) in [
        ("a: 1\nb: [\n", "not valid YAML"),
        ("a: 1\nb: !includ x.yaml", "no tag `!includ`"),
        ("a: 1\nb: !include configuration.yaml", "includes itself"),
        (&format!("a0: &a0 x\n{bomb}"), "more than the limit"),
    ] {
        let (code, report) = folder(&[("configuration.yaml", text)]).json("check .");
        let error = &report["errors"][0];
        assert!(
            code == 2 && error["line"].as_u64() > Some(1) && error["message"].as_str().unwrap().contains(cause),
            "{report}"
        );
    }
}
