//! Groups, template entities, registries and helpers that were made in the UI.

use super::reading::{folder, load};
use super::*;

#[test]
fn derived_entities_follow_their_inputs() {
    let template = "template: [{variables: {expected: x}, binary_sensor: {name: t, \
        state: \"{{ is_state('sensor.s', expected) }}\", availability: \"{{ not is_state('sensor.s', 'y') }}\"}}]";
    let light_group = "light: [{platform: group, name: g, all: true, entities: [light.a, light.b]}]";
    for (declaration, name, inputs, expected) in [
        ("group: {g: [lock.a, lock.b]}", "group.g", "1 lock.a open, 2 lock.a jammed", "1 unlocked, 2 locked"),
        ("group: {g: [climate.a, light.a]}", "group.g", "1 climate.a cool, 2 climate.a dry", "1 on, 2 off"),
        (light_group, "light.g", "1 light.a unavailable, 2 light.b unavailable", "1 unknown, 2 unavailable"),
        (
            "cover: [{platform: group, name: g, entities: [cover.a, cover.b]}]",
            "cover.g",
            "1 cover.a opening",
            "1 opening",
        ),
        (template, "binary_sensor.t", "1 sensor.s x, 2 sensor.s y", "1 on, 2 unavailable"),
    ] {
        let automation = rule("a", &format!("{{trigger: state, entity_id: {name}}}"), &[TELL], "");
        let system = read("a.yaml", &format!("{declaration}\nautomation:\n{automation}"));
        assert_eq!(history(&system, inputs, name), expected, "{declaration}");
    }
}

#[test]
fn targets_are_resolved_by_the_registries() {
    let wrap_data = |data: Value| json!({ "data": data }).to_string();
    let entities = wrap_data(json!({ "entities": [
        { "entity_id": "light.child", "device_id": "outlet" },
        { "entity_id": "light.moved", "device_id": "strip", "area_id": "attic" },
        { "entity_id": "light.hidden", "area_id": "a1", "hidden_by": "user" },
        { "entity_id": "light.setting", "device_id": "strip", "entity_category": "config", "labels": ["night"] },
        { "entity_id": "light.ui_group", "platform": "group", "config_entry_id": "c1" },
    ] }));
    let devices = wrap_data(json!({
        "devices": [{ "id": "strip", "area_id": "a1" }],
        "child_devices": [{ "id": "outlet", "parent_device_id": "strip" }],
    }));
    let areas = wrap_data(
        json!({ "areas": [{ "id": "a1", "name": "Garden shed", "aliases": ["Hut"], "floor_id": "ground" }] }),
    );
    let config_entries = wrap_data(json!({ "entries": [
        { "entry_id": "c1", "domain": "group", "options": { "entities": ["light.moved", "light.hidden"] } },
    ] }));
    for (target, expected) in [
        ("area_id: a1", "child"),
        ("floor_id: ground", "child"),
        ("device_id: strip", "child moved"),
        ("device_id: strip, exclude: {area_id: attic}", "child"),
        ("label_id: night", "setting"),
        ("entity_id: light.ui_group", "hidden moved"),
        ("entity_id: \"{{ area_entities('hut') }}\"", "child hidden setting"),
    ] {
        let automations = rule("a", &to("a", "on"), &[&format!("{{action: light.turn_on, target: {{{target}}}}}")], "");
        let system = load(&folder(&[
            ("automations.yaml", &automations),
            (".storage/core.entity_registry", &entities),
            (".storage/core.device_registry", &devices),
            (".storage/core.area_registry", &areas),
            (".storage/core.config_entries", &config_entries),
        ]));
        let is_lit = |name: &&str| history(&system, "1 binary_sensor.a on", &format!("light.{name}")) == "1 on";
        let lit_names: Vec<&str> = ["child", "hidden", "moved", "setting"].into_iter().filter(is_lit).collect();
        assert_eq!(lit_names.join(" "), expected, "{target}");
    }
}

#[test]
fn properties_are_read_beside_the_config_directory_and_a_part_is_not_proved_alone() {
    let automations = rule("a", &to("a", "on"), &[ON, "{delay: 5}", OFF], "");
    let property = "never light.l is on for more than 10s";
    let home = folder(&[
        ("config/configuration.yaml", "automation: !include automations.yaml"),
        ("config/automations.yaml", &automations),
        ("home.rules", property),
    ]);
    assert_eq!(crate::verdicts(&home.json("check .").1), ["never#1 holds"]);
    home.write("config/home.rules", property);
    assert_eq!(crate::verdicts(&home.json("check config/automations.yaml").1), ["never#1 undecided"]);
}

#[test]
fn a_property_may_name_an_entity_that_no_automation_does() {
    let automations = rule("a", &to("window", "on"), &[ON], "");
    for (sensor, expected_code) in [("binary_sensor.rain", 1), ("binary_sensor.windw", 2)] {
        let property = format!("never light.l is on while {sensor} is on");
        let (code, text) =
            folder(&[("automations.yaml", &automations), ("home.rules", &property)]).typing("check .", "");
        assert_eq!(code, expected_code, "{text}");
    }
}

#[test]
fn a_template_switch_runs_its_actions() {
    let switch = format!("template: {{switch: {{name: t, turn_on: {ON}, turn_off: {OFF}}}}}");
    let automation = rule("a", &to("a", "on"), &["{action: switch.toggle, entity_id: switch.t}"], "");
    let system = read("a.yaml", &format!("{switch}\nautomation:\n{automation}"));
    let inputs = "1 binary_sensor.a on, 2 binary_sensor.a off, 3 binary_sensor.a on";
    assert_eq!(history(&system, inputs, "light.l"), "1 on, 3 off");
}

#[test]
fn a_hidden_blueprint_input_has_its_default() {
    let blueprint = format!(
        "blueprint: {{name: b, domain: automation, input: {{waits: {{default: false}}, \
         seconds: {{default: 2, visible: {{field: waits, value: true}}}}}}}}\n\
         triggers: {}\nactions: [{{delay: !input seconds}}, {ON}]",
        to("a", "on")
    );
    for (waits, expected) in [(true, "9 on"), (false, "2 on")] {
        let automations = format!("- use_blueprint: {{path: b.yaml, input: {{waits: {waits}, seconds: 9}}}}");
        let system = load(&folder(&[("automations.yaml", &automations), ("blueprints/automation/b.yaml", &blueprint)]));
        assert_eq!(history(&system, "0 binary_sensor.a on", "light.l"), expected);
    }
}

#[test]
fn a_renamed_script_keeps_its_action() {
    let entities =
        json!({ "data": { "entities": [{ "entity_id": "script.new", "platform": "script", "unique_id": "old" }] } });
    for call in ["{action: script.old}", "{action: script.turn_on, entity_id: script.new}"] {
        let configuration =
            format!("script: {{old: {{sequence: {ON}}}}}\nautomation:\n{}", rule("a", &to("a", "on"), &[call], ""));
        let files =
            [("configuration.yaml", &configuration[..]), (".storage/core.entity_registry", &entities.to_string())];
        assert_eq!(history(&load(&folder(&files)), "1 binary_sensor.a on", "light.l"), "1 on", "{call}");
    }
}
