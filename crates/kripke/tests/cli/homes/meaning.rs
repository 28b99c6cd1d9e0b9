//! What Home Assistant does, as it was seen to. `crates/testing/home-assistant` compares with the real one.

use super::*;

fn light(rules: &str, inputs: &str) -> String {
    history(&read("a.yaml", rules), &inputs.replace(" a ", " binary_sensor.a ").replace(" n ", " sensor.n "), "light.l")
}

#[test]
fn the_four_modes() {
    for (mode, expected) in
        [("single", "10 on"), ("restart", "14 on"), ("queued", "10 on, 20 off"), ("parallel", "10 on, 14 off")]
    {
        let rules = rule("a", &to("a", "on"), &["{delay: 10}", TOGGLE], &format!("mode: {mode}"));
        assert_eq!(light(&rules, "0 a on, 2 a off, 4 a on"), expected, "{mode}");
    }
}

#[test]
fn any_change_of_state_cancels_a_hold() {
    assert_eq!(light(&rule("a", &held("a", "on", 10), &[ON], ""), "0 a on, 5 a unavailable, 7 a on"), "17 on");
}

#[test]
fn a_threshold_fires_on_crossing_and_is_armed_again_by_an_outage() {
    let rules = rule("a", "{platform: numeric_state, entity_id: sensor.n, above: 20}", &[TOGGLE], "");
    assert_eq!(light(&rules, "0 n 20, 1 n 25, 2 n 26, 3 n unavailable, 4 n 25"), "1 on, 4 off");
}

#[test]
fn a_false_condition_ends_only_its_block() {
    let block = format!("{{if: '{{{{ true }}}}', then: [{}, {TOGGLE}]}}", is("a", "off"));
    assert_eq!(
        light(&rule("a", &to("a", "on"), &[&block, "{delay: 1}", ON, "{stop: done}", OFF], ""), "0 a on"),
        "1 on"
    );
}

#[test]
fn a_wait_for_a_trigger_needs_a_fresh_event() {
    let waiting =
        |wait: &str| light(&rule("a", &to("a", "on"), &[&format!("{{{wait}, timeout: 9}}"), ON], ""), "0 a on");
    assert_eq!(waiting(&format!("wait_for_trigger: {}", to("a", "on"))), "9 on");
    assert_eq!(waiting("wait_template: \"{{ is_state('binary_sensor.a', 'on') }}\""), "0 on");
}

#[test]
fn a_script_blocks_unless_it_is_turned_on() {
    for (call, expected) in [("{action: script.s}", "5 on"), ("{action: script.turn_on, entity_id: script.s}", "0 on")]
    {
        let home = format!(
            "script: {{s: {{sequence: {{delay: 5}}}}}}\nautomation:\n{}",
            rule("a", &to("a", "on"), &[call, ON], "")
        );
        assert_eq!(light(&home, "0 a on"), expected);
    }
}

#[test]
fn starting_a_timer_again_puts_its_end_off() {
    let start = rule("a", &to("a", "on"), &["{action: timer.start, entity_id: timer.t}"], "");
    let end =
        rule("b", "{trigger: event, event_type: timer.finished, event_data: {entity_id: timer.t}}", &[TOGGLE], "");
    assert_eq!(
        light(&format!("timer: {{t: {{duration: 10}}}}\nautomation:\n{start}{end}"), "0 a on, 1 a off, 4 a on"),
        "14 on"
    );
}

#[test]
fn the_target_all_reaches_a_light_that_is_named_later() {
    let all = rule("a", &to("a", "off"), &["{action: light.turn_off, entity_id: all}"], "");
    assert_eq!(light(&(all + &rule("b", &to("a", "on"), &[ON], "")), "0 a on, 3 a off"), "0 on, 3 off");
}

#[test]
fn templates_are_evaluated_as_jinja_does() {
    for template in [
        "{{ states('sensor.n') | int + 1 == 28 }}",
        "{{ trigger.to_state.state == 'on' and trigger.from_state.state == 'off' }}",
        "{{ states('sensor.n')[-1:] == '7' and 'abcdef'[1:3] == 'bc' }}",
        "{{ states('sensor.n') is match('2') and states('sensor.n') is not match('7') and 'aB' is search('b', true) }}",
        "{{ (states('sensor.n') | float / 10) | round(0, 'floor') == 2 and 2.7 | round(1, 'half') == 2.5 }}",
        "{{ 2.11 | round(1, 'ceil') == 2.2 }}",
        "{% macro twice(n, by=2) %}{{ n * by }}{% endmacro %}{{ twice(states('sensor.n') | int) == '54' }}",
        "{{ ['binary_sensor.a', 'light.l'] | select('is_state', 'on') | list | count == 1 }}",
        "{{ now().hour == 12 and now() > today_at('11:30') }}",
    ] {
        for (wanted, expected) in [("and", "1 on"), ("not", "")] {
            let rules = rule("a", &to("a", "on"), &[ON], &format!("conditions: {{{wanted}: [\"{template}\"]}}"));
            assert_eq!(light(&rules, "0 n 27, 1 a on"), expected, "{template}");
            assert_eq!(read("a.yaml", &rules).home().unwrap().exact_automations(), 1, "{template}");
        }
    }
}

#[test]
fn a_resumed_timer_starts_again_with_what_was_left() {
    let acting = |verb: &str| {
        let action = format!("{{action: timer.{verb}, entity_id: timer.t}}");
        rule(verb, &format!("{{trigger: event, event_type: {verb}}}"), &[&action], "")
    };
    let ending = rule("end", "{trigger: state, entity_id: timer.t, to: idle}", &[ON], "");
    let home = format!("timer: {{t: {{duration: 30}}}}\nautomation:\n{}{}{ending}", acting("start"), acting("pause"));
    assert_eq!(history(&read("a.yaml", &home), "0 start, 10 pause, 50 start, 55 start", "light.l"), "75 on");
}
