//! The forms of Home Assistant's triggers and conditions.

use super::*;

/// The history of a light that each run toggles. The automation must be exact.
fn get_history(trigger: &str, conditions: &str, inputs: &str) -> String {
    let declarations = "input_datetime: {t: {has_time: true, initial: '12:01'}}\nzone: [{name: The Office}]";
    let automation = rule("a", trigger, &[TOGGLE], &format!("conditions: [{conditions}]"));
    let system = read("a.yaml", &format!("{declarations}\nautomation:\n{automation}"));
    assert_eq!(system.home().unwrap().exact_automations(), 1, "{trigger} {conditions}");
    history(
        &system,
        &inputs.replace(" s ", " sensor.s ").replace(" a ", " binary_sensor.a ").replace(" b ", " binary_sensor.b "),
        "light.l",
    )
}

#[test]
fn triggers_fire_as_in_home_assistant() {
    let both = "target: {entity_id: [binary_sensor.a, binary_sensor.b]}";
    for (trigger, inputs, expected) in [
        ("air_quality.smoke_cleared, target: {entity_id: binary_sensor.a}", "1 a on, 2 a off", "2 on"),
        ("motion.detected, target: {entity_id: binary_sensor.a}", "1 a unavailable, 2 a on", ""),
        (&format!("door.opened, {both}, options: {{behavior: first}}"), "1 a on, 2 b on", "1 on"),
        (&format!("door.opened, {both}, options: {{behavior: all, for: 5}}"), "1 a on, 2 b on", "7 on"),
        ("state, entity_id: sensor.s, from: x, to: null, for: 5", "0 s x, 1 s y, 3 s z", ""),
        ("state, entity_id: sensor.s, from: x, not_to: w, for: 5", "0 s x, 1 s y, 3 s z", "6 on"),
        ("state, entity_id: sensor.s, not_to: '*'", "0 s x, 1 s y", ""),
        ("device, device_id: d, domain: binary_sensor, entity_id: binary_sensor.a, type: not_locked", "1 a on", "1 on"),
        ("zone, entity_id: person.p, zone: zone.home, event: leave", "1 person.p unavailable, 2 person.p not_home", ""),
        ("zone, entity_id: person.p, zone: zone.the_office", "1 person.p[zone.the_office] 1", "1 on"),
        ("time, at: {entity_id: input_datetime.t, offset: -10}", "1 a on", "50 on"),
    ] {
        assert_eq!(get_history(&format!("{{trigger: {trigger}}}"), "", inputs), expected, "{trigger}");
    }
}

#[test]
fn conditions_hold_as_in_home_assistant() {
    let power = "power.is_value, target: {entity_id: sensor.s}, options: {threshold: {type: between, \
        value_min: {number: 1, unit_of_measurement: W}, value_max: {number: 5, unit_of_measurement: W}}}";
    for (condition, input, expected) in [
        ("climate.is_on, target: {entity_id: climate.c}", "climate.c cool", true),
        ("motion.is_detected, target: {entity_id: binary_sensor.b}, options: {behavior: all}", "b unavailable", true),
        (power, "s 5", true),
        (power, "s 6", false),
        ("state, entity_id: [], state: 'on'", "s x", true),
        ("state, entity_id: [], state: 'on', match: any", "s x", false),
        ("device, device_id: d, domain: vacuum, entity_id: vacuum.v, type: is_cleaning", "vacuum.v returning", true),
        (
            "device, device_id: d, domain: device_tracker, entity_id: device_tracker.d, type: is_not_home",
            "device_tracker.d work",
            true,
        ),
        ("time, before: input_datetime.t", "s x", true),
        ("time, after: input_datetime.t, before: '13:00'", "s x", false),
    ] {
        let history =
            get_history(&to("a", "on"), &format!("{{condition: {condition}}}"), &format!("0 {input}, 1 a on"));
        assert_eq!(history == "1 on", expected, "{condition}");
    }
}

#[test]
fn trigger_data_has_the_keys_of_its_kind() {
    for (trigger, template) in [
        ("{trigger: time, at: '12:00:01'}", "trigger.entity_id is none and trigger.to_state is not defined"),
        (&to("a", "on"), "trigger.above is not defined and trigger.for is none and 'to_state' in trigger"),
    ] {
        assert_eq!(get_history(trigger, &format!("\"{{{{ {template} }}}}\""), "1 a on"), "1 on", "{template}");
    }
}

#[test]
fn overlapping_mqtt_filters_fire_together() {
    let subscribe = |filter: &str| {
        rule(&filter.replace('#', "all"), &format!("{{trigger: mqtt, topic: '{filter}'}}"), &[TOGGLE], "")
    };
    let system = read("a.yaml", &["a/+/c", "a/b/#", "a/b/c"].map(subscribe).concat());
    for (topic, expected_count) in [("a/b/c", 3), ("a/x/c", 1), ("a/b", 1), ("a/x/y/c", 0)] {
        let timeline = json!({ "steps": [{ "t": 0, "event": "mqtt", "data": { "topic": topic } }] });
        let run = system.run_home(Some(&timeline.to_string()), 0, 0).unwrap();
        assert_eq!(run.history.iter().filter(|(_, name, _)| name == "light.l").count(), expected_count, "{topic}");
    }
}

#[test]
fn what_no_table_lists_is_unknown() {
    for (trigger, condition) in [
        ("{trigger: acme.turned_on, target: {entity_id: light.k}}", ""),
        ("{trigger: state, entity_id: sensor.s, to: !secret state}", ""),
        ("{trigger: sun, event: sunset, offset: !secret offset}", ""),
        ("{trigger: event, event_type: e, context: {user_id: u}}", ""),
        (&to("a", "on"), "{condition: acme.is_on, target: {entity_id: light.k}}"),
    ] {
        let system = read("a.yaml", &rule("a", trigger, &[ON], &format!("conditions: [{condition}]")));
        assert_eq!(system.home().unwrap().exact_automations(), 0, "{trigger} {condition}");
    }
}
