//! Homes with a run that breaks the property, through behaviour that a slice or an abstraction could lose.

use super::environment::check_home;
use super::*;

const TIME_LIMIT: &str = "never light.l is on for more than 1min";
const NEVER_ON: &str = "never light.l is on";
/// A call on two entities suspends its run.
const YIELD: &str = "{action: light.turn_on, entity_id: [light.a, light.b]}";

fn get_verdict(declarations: &str, automations: &[String], rules: &str) -> &'static str {
    let outcome = check_home(&format!("{declarations}\nautomation:\n{}", automations.concat()), rules);
    assert!(outcome.findings.iter().all(|finding| finding.kind != "dead-rule"), "{automations:?}");
    outcome.answers[0].verdict.name()
}

fn on_door(id: &str, actions: &[&str]) -> String {
    rule(id, &to("door", "on"), actions, "")
}

fn call_script(argument: u8) -> String {
    format!("{{action: script.s, data: {{x: {argument}}}}}")
}

#[test]
fn a_call_meets_runs_of_the_script_that_had_other_arguments() {
    let (first, second) = (call_script(0), call_script(1));
    for (mode, own_steps, other_steps, actions) in [
        ("single", OFF, "{delay: 600}", &[ON, &first][..]),
        ("single", OFF, YIELD, &[ON, &first]),
        ("queued", TELL, "{delay: 600}", &[ON, &first, OFF]),
        ("restart", &format!("{ON}, {{delay: 30}}, {OFF}"), TELL, &[&first]),
    ] {
        let script = format!(
            "script: {{s: {{mode: {mode}, sequence: [{{if: '{{{{ x == 0 }}}}', then: [{own_steps}], else: [{other_steps}]}}]}}}}"
        );
        let mut automations = [on_door("b", &[&second]), on_door("a", actions)];
        automations.rotate_left(usize::from(mode == "restart"));
        assert_eq!(get_verdict(&script, &automations, TIME_LIMIT), "violated", "{mode} {other_steps}");
        assert_eq!(get_verdict(&script, &[on_door("a", actions)], TIME_LIMIT), "holds", "{mode} {other_steps}");
    }
}

#[test]
fn a_run_that_yields_can_be_stopped_or_overtaken() {
    let stop = on_door("b", &["{action: automation.turn_off, entity_id: automation.first}"]);
    let first = rule("a", &to("door", "on"), &[ON, YIELD, OFF], "alias: first");
    assert_eq!(get_verdict("", &[first, stop], TIME_LIMIT), "violated");
    let summarized = format!("{{if: '{{{{ states.sensor | count > 0 }}}}', then: [{{parallel: [{TELL}, {TELL}]}}]}}");
    assert_eq!(get_verdict("", &[on_door("a", &[&summarized, ON]), on_door("b", &[OFF])], TIME_LIMIT), "violated");
}

#[test]
fn a_run_that_yields_last_drops_a_trigger_of_the_same_instant() {
    let pulse =
        ["turn_on", "turn_off"].map(|verb| format!("{{action: input_boolean.{verb}, entity_id: input_boolean.h}}"));
    let follow = format!("{{if: \"{{{{ trigger.to_state.state == 'on' }}}}\", then: [{ON}], else: [{OFF}]}}");
    let trigger = "{trigger: state, entity_id: input_boolean.h, to: null}";
    let rules = format!("assume no manual changes of input_boolean.h {TIME_LIMIT}");
    for (last, expected) in [(TELL, "holds"), (YIELD, "violated")] {
        let automations = [on_door("a", &[&pulse[0], &pulse[1]]), rule("b", trigger, &[&follow, last], "")];
        assert_eq!(get_verdict("input_boolean: {h: {}}", &automations, &rules), expected);
    }
}

#[test]
fn a_loop_without_a_wait_may_not_end() {
    let endless = format!("{{repeat: {{while: [{}], sequence: [{TELL}]}}}}", is("door", "on"));
    assert_eq!(get_verdict("", &[on_door("a", &[ON, &endless, OFF])], TIME_LIMIT), "undecided");
}

#[test]
fn triggers_fire_on_rare_changes() {
    let from_off = "conditions: \"{{ trigger.from_state.state == 'off' and trigger.to_state.state == 'on' }}\"";
    let unchanged = "conditions: \"{{ trigger.from_state.state == '5' and trigger.to_state.state == '5' }}\"";
    let is_day = "conditions: [{condition: state, entity_id: binary_sensor.night, state: 'off'}]";
    for (declarations, trigger, conditions, expected) in [
        ("input_text: {t: {}}", "{trigger: state, entity_id: input_text.t, to: unavailable}", "", "violated"),
        ("", "{trigger: state, entity_id: light.x, attribute: brightness}", from_off, "undecided"),
        (
            "input_number: {n: {min: 0, max: 9}}",
            "{trigger: numeric_state, entity_id: sensor.t, above: input_number.n}",
            unchanged,
            "violated",
        ),
        (
            "template: [{binary_sensor: [{name: night, state: '{{ now().hour >= 22 }}'}]}]",
            "{trigger: time, at: '22:00:00'}",
            is_day,
            "undecided",
        ),
        ("timer: {t: {duration: 60}}", "{trigger: state, entity_id: timer.t, to: active, for: 90}", "", "violated"),
    ] {
        assert_eq!(
            get_verdict(declarations, &[rule("a", trigger, &[ON], conditions)], NEVER_ON),
            expected,
            "{trigger}"
        );
    }
}

#[test]
fn a_text_that_is_no_number_does_not_arm_a_numeric_trigger() {
    let system = read("a.yaml", &rule("a", "{trigger: numeric_state, entity_id: sensor.t, above: 25}", &[TOGGLE], ""));
    for (state, expected) in [("error", "1 on"), ("unavailable", "1 on, 3 off")] {
        let inputs = format!("0 sensor.t 10, 1 sensor.t 30, 2 sensor.t {state}, 3 sensor.t 31");
        assert_eq!(history(&system, &inputs, "light.l"), expected);
    }
}

#[test]
fn another_true_result_cancels_the_for_of_a_template_trigger() {
    let reset = "{action: counter.reset, entity_id: counter.c}";
    let increment = on_door("a", &["{action: counter.increment, entity_id: counter.c}"]);
    for (comparison, expected) in [("> 0", "holds"), ("", "violated")] {
        let trigger = format!(
            "{{trigger: template, value_template: \"{{{{ states('counter.c') | int(0) {comparison} }}}}\", for: 60}}"
        );
        let automations = [increment.clone(), rule("b", &trigger, &[reset], "")];
        let property = "never counter.c is above 0 for more than 2min";
        assert_eq!(get_verdict("counter: {c: {maximum: 3}}", &automations, property), expected);
    }
}

#[test]
fn a_setting_that_nothing_changes_has_any_restored_value() {
    let automations = [on_door("a", &[ON, "{delay: {minutes: \"{{ states('input_number.n') | int }}\"}}", OFF])];
    let rules = "assume no manual changes of input_number.n never light.l is on for more than 10min";
    for (initial, expected) in [("initial: 5", "holds"), ("", "violated")] {
        assert_eq!(
            get_verdict(&format!("input_number: {{n: {{min: 1, max: 30, {initial}}}}}"), &automations, rules),
            expected
        );
    }
}

#[test]
fn a_delayed_template_sensor_turns_on_after_the_start() {
    let sensor =
        "template: [{binary_sensor: [{name: d, delay_on: 60, state: \"{{ is_state('binary_sensor.door', 'on') }}\"}]}]";
    let wait = "{wait_for_trigger: [{trigger: state, entity_id: binary_sensor.door}], timeout: 120}";
    let actions = [&is("door", "on"), wait, "{condition: '{{ not wait.completed }}'}", &is("d", "on"), ON];
    let start = rule("a", "{trigger: homeassistant, event: start}", &actions, "");
    assert_eq!(get_verdict(sensor, &[start], NEVER_ON), "violated");
}

#[test]
fn a_partly_open_cover_shows_opening() {
    let command = |position: u8| {
        format!("{{action: cover.set_cover_position, entity_id: cover.c, data: {{position: {position}}}}}")
    };
    for (position, expected) in [(0, "holds"), (30, "undecided")] {
        let automations = [
            on_door("a", &[&command(position)]),
            rule("b", &to("x", "on"), &["{action: cover.open_cover, entity_id: cover.c}"], ""),
            rule("c", "{trigger: state, entity_id: cover.c, from: open, to: opening}", &[ON], ""),
        ];
        assert_eq!(get_verdict("", &automations, NEVER_ON), expected);
    }
}

#[test]
fn a_scene_skips_a_device_whose_opposite_command_is_pending() {
    let scene = "scene: [{name: lit, entities: {light.l: 'on'}}]";
    let property = "always light.l becomes on within 5s after binary_sensor.door becomes on";
    for (action, expected) in [(ON, "holds"), ("{action: scene.turn_on, entity_id: scene.lit}", "undecided")] {
        let automations = [on_door("a", &[action]), rule("b", &to("door", "off"), &[OFF], "")];
        assert_eq!(get_verdict(scene, &automations, property), expected);
    }
}

#[test]
fn a_thermostat_chooses_its_mode_only_when_it_is_turned_on() {
    let automations = [("on", "turn_off"), ("off", "turn_on")].map(|(state, verb)| {
        rule(verb, &to("window", state), &[&format!("{{action: climate.{verb}, entity_id: climate.h}}")], "")
    });
    assert_eq!(get_verdict("", &automations, "never climate.h is heat while binary_sensor.window is on"), "holds");
    assert_eq!(get_verdict("", &automations, "never climate.h is cool"), "undecided");
}

#[test]
fn a_device_action_with_a_templated_enabled_is_rejected() {
    let action = "{type: turn_on, device_id: d, domain: light, entity_id: light.l, enabled: '{{ true }}'}";
    assert_eq!(warnings(&check("a.yaml", &on_door("a", &[action]))), ["dead-rule a"]);
}

#[test]
fn some_steps_keep_a_run_from_its_last_action() {
    let failing = "{action: input_select.select_option, entity_id: input_select.m, data: {option: c}}";
    for (step, expected) in [
        ("{wait_for_trigger: [], continue_on_timeout: false}".to_owned(), "holds"),
        ("{action: light.turn_on, entity_id: light.a, response_variable: r}".to_owned(), "violated"),
        (format!("{{parallel: [{{sequence: [{failing}]}}], continue_on_error: true}}"), "holds"),
        (format!("{{parallel: [{{sequence: [{failing}], continue_on_error: true}}]}}"), "undecided"),
        (format!("{{parallel: [{{stop: done}}, {failing}], continue_on_error: true}}"), "undecided"),
    ] {
        let automations = [on_door("a", &[ON, &step, OFF])];
        assert_eq!(get_verdict("input_select: {m: {options: [a, b]}}", &automations, TIME_LIMIT), expected, "{step}");
    }
}

#[test]
fn a_scene_skips_a_group_whose_own_state_matches() {
    for (all, expected) in [(false, "holds"), (true, "violated")] {
        let declarations = format!(
            "light: [{{platform: group, name: g, all: {all}, entities: [light.l, light.m]}}]\n\
             scene: [{{name: dark, entities: {{light.g: 'off'}}}}]"
        );
        let automations = [on_door("a", &[ON, "{delay: 5}", "{action: scene.turn_on, entity_id: scene.dark}"])];
        let rules = format!("assume no manual changes of light.m {TIME_LIMIT}");
        assert_eq!(get_verdict(&declarations, &automations, &rules), expected);
    }
}

#[test]
fn an_automation_that_the_registry_disables_does_not_run() {
    for (disabled_by, expected) in [(Value::Null, "holds"), (json!("user"), "violated")] {
        let directory = tempfile::tempdir().unwrap();
        let automations = [on_door("a", &[ON]), rule("b", &held("l", "on", 30), &[OFF], "")].concat();
        let entry = json!({
            "id": "0".repeat(32), "entity_id": "automation.b", "platform": "automation", "unique_id": "b",
            "disabled_by": disabled_by,
        });
        std::fs::create_dir(directory.path().join(".storage")).unwrap();
        for (name, text) in [
            ("configuration.yaml", format!("automation:\n{automations}")),
            ("home.rules", TIME_LIMIT.to_owned()),
            (".storage/core.entity_registry", json!({ "data": { "entities": [entry] } }).to_string()),
        ] {
            std::fs::write(directory.path().join(name), text).unwrap();
        }
        let outcome = System::load(directory.path(), &Input::default()).unwrap().check(&Search::default()).unwrap();
        assert_eq!(outcome.answers[0].verdict.name(), expected);
    }
}
