//! What Home Assistant's actions do, when they fail, and what those that are not modelled may write.

use super::reading::{folder, load};
use super::*;

const DECLARATIONS: &str = "
input_number: {n: {min: 0, max: 10, initial: 1}}
input_select: {s: {options: [a, b]}}
input_text: {t: {max: 3, initial: x}}
input_datetime: {d: {has_time: true}}
counter: {c: {step: 2, maximum: 9}}
timer: {t: {duration: 9}}
group: {g: [light.a, light.b, switch.s]}
light: [{platform: group, name: both, entities: [light.a, light.b]}]
scene:
- {name: dark, entities: {light.a: {state: 'on', brightness: 0}}}
- {name: wrong, entities: {input_select.s: c}}
- {name: dim, entities: {light.a: {state: 'on', brightness: 40}, cover.c: {state: open, current_position: 30}}}
mqtt: {switch: [{name: plug, command_topic: plug/power}]}
switch: [{platform: acme, name: own}]
";

/// A whole configuration with one automation, whose steps are `actions`. `used_name` is tested by another one.
fn make_configuration(actions: &str, used_name: &str) -> String {
    let (entity, attribute) = used_name.trim_end_matches(']').split_once('[').unwrap_or((used_name, "none"));
    let test = format!("{{condition: state, entity_id: {entity}, attribute: {attribute}, state: x}}");
    let rules = rule("a", &to("a", "on"), &[actions], "") + &rule("b", &to("b", "on"), &[&test, TELL], "");
    format!("{DECLARATIONS}automation:\n{rules}")
}

fn get_history(actions: &str, name: &str) -> String {
    let system = load(&folder(&[("configuration.yaml", &make_configuration(actions, name))]));
    history(&system, "0 sensor.level 0, 1 binary_sensor.a on", name)
}

fn make_call(action: &str, entity: &str, data: &str) -> String {
    format!("{{action: {action}, target: {{entity_id: {entity}}}, data: {{{data}}}}}")
}

#[test]
fn commands_set_states_and_levels() {
    for (action, entity, data, name, expected) in [
        ("light.turn_on", "light.a", "brightness_pct: 20", "light.a[brightness]", "1 51"),
        ("light.turn_on", "light.both", "brightness: 999", "light.b[brightness]", "1 255"),
        ("light.turn_on", "light.a", "brightness_step: 30", "light.a[brightness]", "1 30"),
        ("light.turn_on", "light.a", "brightness_pct: 0.1", "light.a", ""),
        ("light.toggle", "light.a", "brightness: 0", "light.a", ""),
        ("light.turn_on", "light.a", "brightness: \"{{ states('sensor.level') }}\"", "light.a", ""),
        ("light.turn_on", "light.a", "brightness: \"{{ states('sensor.level') | int + 1 }}\"", "light.a", "1 on"),
        ("light.turn_on", "group.g", "exclude: {entity_id: light.b}", "light.a", "1 on"),
        ("light.turn_on", "group.g", "exclude: {entity_id: light.b}", "light.b", ""),
        ("light.turn_on", "group.g", "", "switch.s", ""),
        ("homeassistant.turn_on", "group.g", "", "switch.s", "1 on"),
        ("homeassistant.turn_on", "group.g", "brightness: 9", "switch.s", ""),
        ("homeassistant.turn_on", "cover.c", "", "cover.c", ""),
        ("cover.open_cover", "cover.c", "", "cover.c[current_position]", "1 100"),
        ("fan.turn_on", "fan.f", "percentage: 0", "fan.f", ""),
        ("scene.turn_on", "scene.dark", "", "light.a", ""),
        ("scene.turn_on", "scene.dim", "", "light.a[brightness]", "1 40"),
        ("scene.turn_on", "scene.dim", "", "cover.c[current_position]", "1 30"),
        ("input_number.set_value", "[input_number.n, input_number.m]", "value: 11", "input_number.m", "1 11.0"),
        ("input_text.set_value", "input_text.t", "value: long", "input_text.t", ""),
        ("input_datetime.set_datetime", "input_datetime.d", "time: '7:30'", "input_datetime.d", "1 07:30:00"),
    ] {
        assert_eq!(get_history(&make_call(action, entity, data), name), expected, "{action} {data} on {name}");
    }
}

#[test]
fn invalid_data_ends_the_run() {
    // Each with whether the run goes on: without `continue_on_error`, and with it.
    for (action, entity, data, expected) in [
        ("input_number.set_value", "input_number.n", "value: 10", [true, true]),
        ("input_number.set_value", "input_number.n", "value: 11", [false, false]),
        ("input_number.set_value", "input_number.n", "value: \"{{ states('sensor.level') | int - 1 }}\"", [false; 2]),
        ("input_select.select_option", "input_select.s", "option: c", [false, true]),
        ("input_number.set_value", "[input_number.n, input_number.m]", "value: 11", [false, false]),
        ("scene.turn_on", "scene.wrong", "", [false, true]),
        ("counter.set_value", "counter.c", "value: 3", [false, false]),
        ("input_text.set_value", "input_text.t", "value: long", [true, true]),
        ("timer.change", "timer.t", "duration: 1", [false, true]),
        ("light.turn_on", "light.a", "brightnes: 3", [false, false]),
        ("light.turn_on", "light.a", "brightness: 3, brightness_pct: 3", [false, false]),
        ("light.turn_on", "light.a", "rgb_color: [0, 0, 256]", [false, false]),
        ("cover.set_cover_position", "cover.c", "position: 101", [false, false]),
        ("climate.set_hvac_mode", "climate.c", "hvac_mode: warm", [false, false]),
        ("script.absent", "light.a", "", [false, false]),
    ] {
        let actual = ["false", "true"].map(|flag| {
            let call = make_call(action, entity, data).replacen('{', &format!("{{continue_on_error: {flag}, "), 1);
            get_history(&format!("{call}, {ON}"), "light.l") == "1 on"
        });
        assert_eq!(actual, expected, "{action} {data}");
    }
}

/// Those of some fixed entities that an unmodelled effect may write.
fn list_written_entities(files: &[(&str, &str)]) -> String {
    let system = load(&folder(files));
    let home = system.home().unwrap();
    let is_written = |name: &&str| {
        let entity = kripke_home::Entity::new(name, kripke_home::Kind::Device);
        home.effects.iter().any(|effect| effect.may_write(&entity))
    };
    let names = ["light.a", "light.z", "switch.own", "switch.plug", "input_boolean.z"];
    names.into_iter().filter(is_written).collect::<Vec<_>>().join(" ")
}

const ALL_DEVICES: &str = "light.a light.z switch.own switch.plug";
const EVERYTHING: &str = "light.a light.z switch.own switch.plug input_boolean.z";

#[test]
fn an_unmodelled_action_has_a_scope() {
    for (action, expected) in [
        ("{action: notify.phone, data: {message: light.a}}", ""),
        ("{action: acme.run, target: {entity_id: light.both}}", "light.a"),
        ("{action: acme.run, data: {what: scene.dim}}", "light.a"),
        ("{action: acme.run}", "switch.own"),
        ("{action: hue.activate_scene, data: {group_name: hall}}", "light.a light.z"),
        ("{action: light.turn_off, target: {area_id: hall}}", "light.a light.z"),
        ("{action: light.turn_of, target: {entity_id: light.z}}", "light.z"),
        ("{action: mqtt.publish, data: {topic: plug/power}}", "switch.plug"),
        ("{action: mqtt.publish, data: {topic: clock/text}}", ""),
        ("{action: mqtt.publish, data: {topic: zigbee2mqtt/lamp/set}}", ALL_DEVICES),
        ("{scene: scene.of_an_integration}", ALL_DEVICES),
        ("{action: scene.create, data: {scene_id: s, snapshot_entities: [light.z]}}, {scene: scene.s}", "light.z"),
        ("{action: python_script.run}", EVERYTHING),
    ] {
        let configuration = make_configuration(action, "light.a");
        assert_eq!(list_written_entities(&[("configuration.yaml", &configuration)]), expected, "{action}");
    }
}

#[test]
fn other_sections_and_unread_files_have_a_scope() {
    let turn_on = "{action: light.turn_on, entity_id: light.z}";
    for (section, expected) in [
        ("sensor: !include absent.yaml", ""),
        ("lovelace: !include absent.yaml", ""),
        ("recorder: {exclude: {entities: [light.z]}}", ""),
        ("script: !include absent.yaml", EVERYTHING),
        ("acme: {lights: [light.z]}", "light.z"),
        ("climate: [{platform: generic_thermostat, heater: switch.own}]", "switch.own"),
        (&format!("intent_script: {{Go: {{action: [{turn_on}]}}}}"), "light.z"),
        ("automation 2: [{use_blueprint: {path: absent.yaml, input: {lamp: light.z, time: 3}}}]", "light.z"),
    ] {
        let configuration = format!("{section}\nautomation:\n{}", rule("a", &to("a", "on"), &[ON], ""));
        assert_eq!(list_written_entities(&[("configuration.yaml", &configuration)]), expected, "{section}");
    }
    let automations = rule("a", &to("a", "on"), &["{action: acme.run}"], "");
    let registry = json!({ "data": { "entities": [{ "entity_id": "light.z", "platform": "acme" }] } }).to_string();
    for (text, expected) in [(&registry[..], "light.z"), (&registry[..20], EVERYTHING)] {
        assert_eq!(
            list_written_entities(&[("automations.yaml", &automations), (".storage/core.entity_registry", text)]),
            expected
        );
    }
}

#[test]
fn a_scene_sends_nothing_to_a_device_that_reports_its_state() {
    let automation = rule("a", &to("a", "on"), &[ON, "{scene: scene.s}"], "");
    let system =
        read("a.yaml", &format!("scene: [{{name: s, entities: {{light.l: 'off'}}}}]\nautomation:\n{automation}"));
    for (latency, expected) in [(0.0, "off"), (0.2, "on")] {
        let timeline = json!({ "latency": latency, "steps": [{ "t": 0, "entity": "binary_sensor.a", "state": "on" }] });
        let run = system.run_home(Some(&timeline.to_string()), 0, 0).unwrap();
        assert_eq!(run.history.last().unwrap().2, expected, "{latency}");
    }
}

#[test]
fn a_call_on_several_entities_lets_the_other_listeners_run_first() {
    let is_off = "conditions: {condition: state, entity_id: input_boolean.x, state: 'off'}";
    for (entities, expected) in [("input_boolean.x", ""), ("[input_boolean.x, input_boolean.y]", "0 on")] {
        let writer = rule("a", &to("a", "on"), &[&make_call("input_boolean.turn_on", entities, "")], "");
        let system = read("a.yaml", &(writer + &rule("b", &to("a", "on"), &[ON], is_off)));
        assert_eq!(history(&system, "0 binary_sensor.a on", "light.l"), expected, "{entities}");
    }
}
