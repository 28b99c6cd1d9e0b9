//! Automations and scripts that Home Assistant rejects, and near misses that it accepts.

use std::path::Path;

use serde_json::json;

use super::{OFF, ON, check, history, read, rule, to};

const NAME: &str = "configuration.yaml";

/// The reason in the warning about a rejected rule.
fn get_rejection_reason(text: &str) -> Option<String> {
    check(NAME, text).findings.iter().find_map(|finding| {
        let reason = finding.message.strip_suffix(", so Home Assistant disables it")?.split_once("can never run: ")?.1;
        assert!(finding.kind == "dead-rule" && finding.is_raised());
        Some(reason.to_owned())
    })
}

/// Each case is an input and a part of the expected reason, which is empty if the input is valid.
fn assert_reasons(cases: &[(&str, &str)], create_home: impl Fn(&str) -> String) {
    for (input, expected) in cases {
        match get_rejection_reason(&create_home(input)) {
            Some(reason) => assert!(!expected.is_empty() && reason.contains(expected), "{input}: {reason}"),
            None => assert!(expected.is_empty(), "{input} is accepted"),
        }
    }
}

/// Asserts that the home `text` at `path` has a finding that contains `expected`, or else no finding.
fn assert_finding(path: &Path, text: &str, expected: Option<&str>) {
    let outcome = check(path.to_str().unwrap(), text);
    match (outcome.findings.first(), expected) {
        (Some(finding), Some(expected)) => assert!(finding.message.contains(expected), "{}", finding.message),
        (finding, expected) => assert_eq!(finding.map(|finding| finding.message.as_str()), expected),
    }
}

#[test]
fn triggers_are_validated() {
    let cases = [
        ("{trigger: state, entity_id: sensor.a, to: 3}", "`to` is `3` where a string in quotes is expected"),
        ("{trigger: state, entity_id: sensor.a, from: [idle, on]}", "`from` is `on` where"),
        ("{trigger: state, entity_id: sensor.a, attribute: level, to: 3}", ""),
        ("{trigger: state, entity_id: sensor.a, to: !secret state}", ""),
        ("{trigger: state, entity_id: 'Sensor.A, sensor.b', to: null}", ""),
        ("{trigger: state, options: {entity_id: sensor.a, to: x}}", ""),
        ("{trigger: state, entity_id: sensor.a, form: x}", "`form` is not a key of a state trigger"),
        ("{trigger: state, entity_id: sensor.a, to: x, not_to: y}", "both `to` and `not_to`"),
        ("{trigger: state, entity_id: sensor.a, id: 1}", "`id` is `1`"),
        ("{trigger: state, entity_id: sensor.a, for: {minute: 1}}", "`minute` is not a unit"),
        ("{trigger: state, entity_id: kitchen light}", "where an entity id is expected"),
        ("{trigger: stat, entity_id: sensor.a}", "`stat` is not a kind of trigger"),
        ("{trigger: numeric_state, entity_id: sensor.a, above: 30, below: 10}", "`above` 30 and `below` 10"),
        ("{trigger: numeric_state, entity_id: sensor.a, above: '{{ 3 }}'}", "where a number"),
        ("{trigger: time, at: 19:30}", "`at` is `19:30` where a time in quotes"),
        ("{trigger: time, at: '24:00'}", "`at` is `'24:00'`"),
        ("{trigger: time, at: [07:30, {entity_id: sensor.alarm, offset: '-00:05'}]}", ""),
        ("{trigger: time_pattern, minutes: /60}", "from 1 to 59"),
        ("{trigger: sun, event: dusk}", "`sunrise` or `sunset`"),
        ("{trigger: motion.detect, target: {area_id: hall}}", "`motion.detect` is not a kind"),
        ("{trigger: motion.detected, entity_id: binary_sensor.a}", "`entity_id` is not a key"),
        ("{trigger: humidity.changed, target: {area_id: hall}}", "needs the option `threshold`"),
        (
            "{trigger: device, device_id: d, domain: light, entity_id: light.l, type: turned_on, to: x}",
            "`to` is not a key",
        ),
        ("{trigger: device, device_id: d, domain: zha, type: shaken, subtype: x}", ""),
        ("{trigger: my_integration.tapped, anything: 1}", ""),
    ];
    assert_reasons(&cases, |trigger| rule("r", trigger, &[ON], ""));
}

#[test]
fn conditions_are_validated() {
    let cases = [
        ("{condition: state, entity_id: light.l, state: off}", "`state` is `off`"),
        ("{condition: state, entity_id: light.l}", "needs the key `state`"),
        ("{condition: state, entity_id: light.l, attribute: a, state: 1, for: 5}", "both `attribute` and `for`"),
        ("{or: [{condition: time, weekday: monday}]}", "`weekday` is `monday`"),
        ("{condition: time, after: sunset}", "`after` is `sunset`"),
        ("{condition: sun, options: {after: Sunset}}", ""),
        ("{condition: '{{ true }}'}", "is not a kind of condition"),
        ("'light.l is on'", "where a condition or a template is expected"),
        ("{condition: ['{{ true }}']}", ""),
    ];
    assert_reasons(&cases, |condition| rule("r", &to("a", "on"), &[ON], &format!("conditions: [{condition}]")));
}

#[test]
fn steps_and_their_templates_are_validated() {
    let cases = [
        ("{action: light.turn_on, brightness: 3}", "`brightness` is not a key of a call"),
        ("{action: turn_on}", "`action` is `turn_on`"),
        ("{action: light.turn_on, entity_id: '{{ name }}'}", "where an entity id is expected"),
        ("{action: light.turn_on, target: {exclude: {entity_id: light.l}}}", "selects nothing"),
        ("{wait: 5}", "its keys: `wait`"),
        ("{delay: -5, enabled: false}", "not negative"),
        ("{delay: 5 min}", "`delay` is `5 min`"),
        ("{delay: {hours: 1, minutes: -5}}", ""),
        ("{condition: '{{ true }}'}", ""),
        ("{repeat: {count: 2, while: [], sequence: []}}", "both `count` and `while`"),
        ("{choose: [{conditions: [], then: []}]}", "`then` is not a key of an option"),
        ("{action: notify.notify, data: {message: '{{ 1 + }}'}}", "a template does not compile"),
        ("{wait_template: '{% if a %}b'}", "unexpected end of input"),
        ("{wait_template: '{{ a | flaot }}'}", "no filter is named `flaot`"),
        ("{wait_template: '{{ a | flaot if b else 1 }}'}", ""),
        ("{wait_template: '{% if a: %}b{% endif %}'}", ""),
    ];
    assert_reasons(&cases, |step| rule("r", &to("a", "on"), &[ON, step], ""));
}

#[test]
fn options_are_validated() {
    let cases = [
        ("mode: Restart", "`mode` is `Restart`"),
        ("mode: queued, max: 1", "at least 2"),
        ("conditon: []", "`conditon` is not a key of an automation (`condition` is)"),
        ("action: []", "both `actions` and `action`"),
        ("max_exceeded: Silent, initial_state: 'off', description: 3", ""),
    ];
    assert_reasons(&cases, |options| rule("r", &to("a", "on"), &[ON], options));
}

#[test]
fn a_rejected_automation_never_runs() {
    let text = rule("start", &to("a", "on"), &[ON], "") + &rule("stop", &to("a", "off"), &[OFF, "{delay: soon}"], "");
    assert_eq!(history(&read(NAME, &text), "1 binary_sensor.a on, 2 binary_sensor.a off", "light.l"), "1 on");
}

#[test]
fn a_call_of_a_rejected_script_ends_the_run_but_starting_its_entity_does_not() {
    let create_home = |call: &str| {
        let script = format!("script: {{s: {{sequence: [{OFF}], mod: single}}}}");
        format!("{script}\nautomation:\n{}", rule("r", &to("a", "on"), &[call, ON], ""))
    };
    let get_history = |call: &str| history(&read(NAME, &create_home(call)), "1 binary_sensor.a on", "light.l");
    assert_eq!(get_history("{action: script.s, continue_on_error: true}"), "");
    assert_eq!(get_history("{action: script.turn_on, entity_id: script.s}"), "1 on");
    assert!(
        get_rejection_reason(&create_home(ON)).is_some_and(|reason| reason.contains("`mod` is not a key of a script"))
    );
}

#[test]
fn a_blueprint_needs_a_value_for_every_input() {
    let directory = tempfile::tempdir().unwrap();
    let blueprints = directory.path().join("blueprints/automation");
    std::fs::create_dir_all(&blueprints).unwrap();
    let head =
        "blueprint: {name: b, domain: automation, input: {section: {input: {unused: null}}, pause: {default: 5}}}";
    let body = format!("triggers: {}\nactions: [{{delay: !input pause}}, {ON}]", to("a", "on"));
    std::fs::write(blueprints.join("b.yaml"), format!("{head}\n{body}")).unwrap();
    let path = directory.path().join(NAME);
    for (inputs, expected) in
        [("", Some("`unused` has no value")), ("unused: 1", None), ("unused: 1, pause: x", Some("`delay` is `x`"))]
    {
        let text = format!("automation: [{{id: r, use_blueprint: {{path: b.yaml, input: {{{inputs}}}}}}}]");
        assert_finding(&path, &text, expected);
    }
}

#[test]
fn a_device_or_an_entity_that_left_the_registry_disables_its_automation() {
    let directory = tempfile::tempdir().unwrap();
    let (storage, known_id) = (directory.path().join(".storage"), "a".repeat(32));
    std::fs::create_dir(&storage).unwrap();
    let entities = json!({"data": {"entities": [{"entity_id": "light.l", "id": known_id, "device_id": "lamp"}]}});
    std::fs::write(storage.join("core.entity_registry"), entities.to_string()).unwrap();
    std::fs::write(storage.join("core.device_registry"), json!({"data": {"devices": [{"id": "lamp"}]}}).to_string())
        .unwrap();
    for (device_id, entity_id, expected) in [
        ("lamp", known_id.clone(), None),
        ("sold", known_id.clone(), Some("the device registry has no `device_id` `sold`")),
        ("lamp", "b".repeat(32), Some("the entity registry has no `entity_id` `bbbb")),
    ] {
        let step = format!("{{type: turn_on, domain: light, device_id: {device_id}, entity_id: {entity_id}}}");
        assert_finding(&directory.path().join(NAME), &rule("r", &to("a", "on"), &[&step], ""), expected);
    }
}
