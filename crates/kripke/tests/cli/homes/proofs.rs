//! Properties of homes that must not be said to hold, each beside one that does.

use super::*;

/// The verdict on a property of this configuration.
fn verdict(configuration: &str, property: &str) -> &'static str {
    let input = Input { properties: vec![property.to_owned()], ..Input::default() };
    let mut system = System::from_text("a.yaml", configuration, &input).unwrap_or_else(|error| panic!("{error}"));
    system.check(&Search { only: vec!["property#1".to_owned()], ..Search::default() }).unwrap().answers[0]
        .verdict
        .name()
}

fn verdicts(rules: &str) -> Vec<&'static str> {
    let outcome = check("a.rules", rules);
    outcome.answers.iter().map(|answer| answer.verdict.name()).collect()
}

/// A rule that puts the light out, and one with these actions.
fn beside_off(actions: &[&str]) -> String {
    rule("off", &to("night", "on"), &[OFF], "") + &rule("other", &to("door", "on"), actions, "")
}

const DARK: &str = "never light.l is on";
const BRIEF: &str = "never light.l is on for more than 30min";

#[test]
fn a_test_that_is_not_modelled_may_go_the_same_way_twice() {
    let (first, unknown) = ("entity_id: input_boolean.first", "'{{ range(9) | random > 3 }}'");
    let second_time = format!("{{if: [{{condition: state, {first}, state: 'on'}}], then: [{ON}]}}");
    let round = format!("{{if: {unknown}, then: [{second_time}, {{action: input_boolean.turn_on, {first}}}]}}");
    for (count, expected) in [(1, "holds"), (2, "undecided")] {
        let clear = format!("{{action: input_boolean.turn_off, {first}}}");
        let home = beside_off(&[&clear, &format!("{{repeat: {{count: {count}, sequence: [{round}]}}}}")]);
        assert_eq!(verdict(&home, DARK), expected);
    }
    let twice = "event press, bell variable stage: zero | one device alarm: off | on
        rule a: when press then stage = zero, send bell, send bell
        rule b: when bell then alarm = on if stage is one, stage = one, wait 1s, notify \"done\"
        never alarm is on";
    assert_eq!(verdicts(twice), ["violated"]);
}

#[test]
fn an_event_that_a_formula_does_not_name_is_a_step_too() {
    let home = "device lamp: off | on rule a: when it is 22:00 then lamp = on for 10s
        ltl G (lamp is on implies X lamp is off)";
    assert_eq!(verdicts(home), ["holds"]);
    assert_eq!(verdicts(&format!("sensor door: shut | open {home}")), ["violated"]);
}

#[test]
fn a_bound_is_exact_when_an_older_timer_ends_with_it() {
    let home = "event press device lamp: off | on device bulb: off | on
        rule a, one at a time: when press then lamp = on after 1s, lamp = off after 2s, bulb = on after 2s, wait 5s,
            bulb = off
        always lamp is on for at least 1s          always lamp is on for at least 1001ms
        never lamp is on for more than 1s          never lamp is on for more than 999ms
        always bulb becomes on within 1s after lamp becomes on
        always bulb becomes on within 999ms after lamp becomes on
        never bulb becomes on within 999ms after lamp becomes on
        never bulb becomes on within 1s after lamp becomes on";
    assert_eq!(verdicts(home), ["holds", "violated"].repeat(4));
}

#[test]
fn a_test_has_been_true_although_the_value_has_changed() {
    let home = "variable mode: home | away | night event go
        rule r, one at a time: when go then mode = away, wait 1min, mode = night, wait 1min, mode = home, wait 1s
        never mode has been not home for 121s      never mode has been not home for 90s";
    assert_eq!(verdicts(home), ["holds", "violated"]);
}

#[test]
fn only_a_known_duration_bounds_a_time() {
    for (delay, expected) in [
        ("600", "holds"),
        ("3600", "violated"),
        ("\"{{ range(3600, 7200) | random }}\"", "undecided"),
        ("\"{{ states('input_number.seconds') | int }}\"", "violated"),
    ] {
        assert_eq!(verdict(&beside_off(&[ON, &format!("{{delay: {delay}}}"), OFF]), BRIEF), expected, "{delay}");
    }
}

#[test]
fn a_value_that_is_passed_on_may_be_any() {
    let set = |value: &str| {
        let action = format!("{{action: counter.set_value, entity_id: counter.c, data: {{value: \"{value}\"}}}}");
        verdict(&beside_off(&[&action]), "never counter.c is above 50")
    };
    assert_eq!([set("7"), set("{{ states('sensor.t') | int(0) }}")], ["holds", "violated"]);
    let late = "sensor heat: 0..99, lags 2s device fan: off | on
        rule r: when heat becomes above 70 then fan = on never fan is on";
    assert_eq!(verdicts(late), ["violated"]);
}

#[test]
fn an_action_with_an_unknown_effect_may_have_any() {
    let unknown = |domain: &str| {
        format!("{{action: {domain}.turn_on, target: {{entity_id: '{{{{ states.{domain} | random }}}}'}}}}")
    };
    assert_eq!(verdict(&beside_off(&[&unknown("switch")]), DARK), "holds");
    for action in [
        &unknown("light"),
        "{action: light.turn_on, target: {area_id: hall}}",
        "{action: light.flash, entity_id: light.l}",
        "{action: script.elsewhere}",
        "{scene: scene.elsewhere}",
        "{type: turn_on, domain: light, device_id: 0a1b, entity_id: 2c3d2c3d2c3d2c3d2c3d2c3d2c3d2c3d}",
        "{action: hue.flash, entity_id: light.l}",
        "{action: python_script.anything}",
        "{action: light.turn_on, data: '{{ states.light | random }}'}",
        "{action: homeassistant.turn_on, entity_id: group.elsewhere}",
    ] {
        assert_eq!(verdict(&beside_off(&[action]), DARK), "undecided", "{action}");
    }
    for (more, expected) in [
        ("frontend: !include missing.yaml", "holds"),
        ("script: !include missing.yaml", "undecided"),
        ("homeassistant: {packages: !include missing.yaml}", "undecided"),
        ("climate: [{platform: generic_thermostat, heater: light.l}]", "undecided"),
        ("template: [{button: {press: {action: light.turn_on, entity_id: light.m}}}]", "holds"),
        ("template: [{button: {press: {action: light.turn_on, entity_id: light.l}}}]", "undecided"),
    ] {
        assert_eq!(verdict(&format!("{more}\nautomation:\n{}", beside_off(&[TELL])), DARK), expected, "{more}");
    }
}

#[test]
fn templates_keep_jinjas_scopes_and_know_no_names() {
    let long_list =
        "{% set n = namespace(a=[1]) %}{% for i in range(40) %}{% set n.a = n.a + n.a %}{% endfor %}{{ n.a[0] == 1 }}";
    let long_text =
        "{% set n = namespace(a='a') %}{% for i in range(60) %}{% set n.a = n.a ~ n.a %}{% endfor %}{{ n.a }}";
    for (test, expected) in [
        ("{% set a = 0 %}{% for i in [1] %}{% set a = 1 %}{% endfor %}{{ a == 0 }}", "violated"),
        ("{% set n = namespace(a=0) %}{% for i in [1] %}{% set n.a = 1 %}{% endfor %}{{ n.a == 0 }}", "holds"),
        ("{{ trigger.to_state.name == 'Front door' }}", "violated"),
        ("{% macro m() %}{% for i in range(60) %}{{ m() }}{{ m() }}{% endfor %}{% endmacro %}{{ m() }}", "undecided"),
        (long_list, "undecided"),
        (long_text, "undecided"),
    ] {
        assert_eq!(verdict(&beside_off(&[&format!("{{if: \"{test}\", then: [{ON}]}}")]), DARK), expected, "{test}");
    }
}

#[test]
fn a_template_sensor_hides_no_value_of_its_input() {
    for (state, trigger, expected) in [
        ("states('sensor.raw') | float(0) / 1000", "numeric_state, above: 3", "violated"),
        ("states('sensor.raw')", "state, to: done", "violated"),
    ] {
        let lighting = rule("on", &format!("{{entity_id: sensor.t, trigger: {trigger}}}"), &[ON], "");
        let home = format!("template: {{sensor: {{name: t, state: \"{{{{ {state} }}}}\"}}}}\nautomation:\n{lighting}");
        assert_eq!(verdict(&home, DARK), expected);
    }
}

#[test]
fn a_change_that_no_test_sees_still_fires_a_trigger() {
    let numbers = "sensor heat: 15..40 device fan: off | on
        rule r, restarts: when heat changes if heat is above 25 then fan = on, wait 10s, fan = off
        never fan is on for more than 20s while heat is above 25";
    assert_eq!(verdicts(numbers), ["violated"]);
    let lighting = format!("{{if: [{}], then: [{ON}, {{delay: 60}}]}}", is("motion", "on"));
    for (more, expected) in [(", to: null", "holds"), ("", "violated")] {
        let trigger = format!("{{trigger: state, entity_id: binary_sensor.motion{more}}}");
        let home = rule("a", &trigger, &[&lighting, OFF], "mode: restart");
        assert_eq!(verdict(&home, "never light.l is on for more than 2min while binary_sensor.motion is on"), expected);
    }
}

#[test]
fn covers_travel_and_form_groups_and_a_timer_is_started_by_hand() {
    let opening = |cover: &str| format!("{{action: cover.open_cover, entity_id: cover.{cover}}}");
    let lighting = |entity: &str, state: &str| {
        rule("on", &format!("{{trigger: state, entity_id: {entity}, to: {state}}}"), &[ON], "")
    };
    assert_eq!(verdict(&(beside_off(&[&opening("a")]) + &lighting("cover.a", "opening")), DARK), "violated");
    assert_eq!(verdict(&lighting("timer.t", "active"), DARK), "violated");
    let closing = rule("close", &to("night", "on"), &["{action: cover.close_cover, entity_id: cover.a}"], "");
    let group = "cover: [{platform: group, name: all, entities: [cover.a]}]";
    let home = format!("{group}\nautomation:\n{closing}{}", beside_off(&[&opening("all")]));
    assert_eq!(verdict(&home, "never cover.a is open"), "violated");
}

#[test]
fn a_template_that_fails_ends_its_run() {
    for (filter, expected) in [("float(0)", "holds"), ("float", "violated")] {
        let value = format!("\"{{{{ state_attr('light.k', 'brightness') | {filter} }}}}\"");
        let noting = format!("{{action: input_number.set_value, entity_id: input_number.n, data: {{value: {value}}}}}");
        assert_eq!(verdict(&beside_off(&[ON, &noting, "{delay: 60}", OFF]), BRIEF), expected, "{filter}");
    }
}

#[test]
fn a_short_delay_ends_while_reports_are_owed() {
    let other = "{action: light.turn_on, entity_id: light.m}";
    let late = format!("{{if: [{{condition: state, entity_id: light.m, state: 'off'}}], then: [{ON}]}}");
    assert_eq!(verdict(&beside_off(&[other, other, "{delay: 0.1}", &late]), DARK), "violated");
}

/// A home with these sections, a rule that puts the light out, one with these actions, and one that lights it.
fn lit_by(trigger: &str, sections: &str, actions: &[&str]) -> &'static str {
    verdict(&format!("{sections}\nautomation:\n{}{}", beside_off(actions), rule("on", trigger, &[ON], "")), DARK)
}

#[test]
fn only_a_failure_of_a_script_ends_its_caller() {
    let waiting = format!("{{wait_for_trigger: {}, timeout: 5, continue_on_timeout: false}}", to("y", "on"));
    let failing = "{action: notify.all, data: {message: '{{ 1 / 0 }}'}}";
    let (stopping, beside) = ("{stop: why, error: true}", format!("{{parallel: [{{delay: 1}}, {failing}]}}"));
    for (step, more, expected) in [
        (&*format!("{waiting}, {failing}"), "", "violated"),
        (stopping, "", "violated"),
        (failing, "", "holds"),
        (&beside, "", "holds"),
        (failing, ", continue_on_error: true", "violated"),
        (&beside, ", continue_on_error: true", "violated"),
        ("{variables: {a: '{{ 1 / 0 }}'}}", ", continue_on_error: true", "holds"),
    ] {
        let rules = beside_off(&[&format!("{{action: script.s{more}}}"), ON]);
        let home = format!("script: {{s: {{sequence: [{step}]}}}}\nautomation:\n{rules}");
        assert_eq!(verdict(&home, DARK), expected, "{step}{more}");
    }
    assert_eq!(verdict(&beside_off(&["{parallel: [{parallel: [{stop: why}]}]}", ON]), DARK), "holds");
}

#[test]
fn a_template_may_fail_wherever_it_stands() {
    let value = "\"{{ state_attr('light.k', 'brightness') | float > 3 }}\"";
    for (step, expected) in [
        (format!("{{variables: {{a: {value}}}}}"), "violated"),
        (format!("{{wait_template: {value}, timeout: 1}}"), "violated"),
        (format!("{{action: notify.all, data: {{message: {value}}}}}"), "violated"),
        (format!("{{action: notify.all, data: {{message: {value}}}, continue_on_error: true}}"), "holds"),
    ] {
        assert_eq!(verdict(&beside_off(&[ON, &step, "{delay: 60}", OFF]), BRIEF), expected, "{step}");
    }
}

#[test]
fn a_trigger_is_not_taken_to_be_silent() {
    let (start, open) = ("{action: timer.start, entity_id: timer.t}", "{action: cover.open_cover, entity_id: cover.a}");
    let finished = "{trigger: event, event_type: timer.finished}";
    assert_eq!(lit_by(finished, "timer: {t: {duration: 60}}", &[start]), "violated");
    let position = "{trigger: device, device_id: d, domain: cover, entity_id: cover.a, type: position, above: 50}";
    assert_eq!(lit_by(position, "", &[open]), "violated");
    let group = "{trigger: state, entity_id: group.g, to: 'on'}";
    assert_eq!(lit_by(group, "group: {g: [person.p, input_boolean.guest]}", &[OFF]), "violated");
    let moving = "template: {binary_sensor: {name: moving, state: \"{{ is_state('cover.a', 'opening') }}\"}}";
    assert_eq!(lit_by(&to("moving", "on"), moving, &[open]), "violated");
    let area = "{trigger: light.turned_on, target: {entity_id: light.k, area_id: hall}}";
    assert_eq!(lit_by(area, "", &["{action: light.turn_off, entity_id: light.k}"]), "undecided");
    assert_eq!(lit_by("{trigger: state, entity_id: automation.automation_1}", "", &["{delay: 1}"]), "undecided");
    let fire = "{event: e, event_data: {k: \"{{ ['a', 'b'] | random }}\"}}";
    assert_eq!(lit_by("{trigger: event, event_type: e, event_data: {k: a}}", "", &[fire]), "violated");
    let at_work = "conditions: [{condition: state, entity_id: person.p, state: Work}]";
    let arriving = rule("on", "{trigger: zone, entity_id: person.p, zone: zone.work, event: enter}", &[ON], at_work);
    assert_eq!(verdict(&arriving, DARK), "violated");
}

#[test]
fn one_event_may_pass_two_filters() {
    let event = |data: &str| format!("{{trigger: event, event_type: e, event_data: {{{data}}}}}");
    let flag = |value: u8| format!("{{action: counter.set_value, entity_id: counter.f, data: {{value: {value}}}}}");
    let lighting = format!("{{if: [{{condition: state, entity_id: counter.f, state: '1'}}], then: [{ON}]}}");
    for (second, expected) in [("b: 1", "violated"), ("a: 2", "holds")] {
        let home = rule("a", &event("a: 1"), &[&flag(1)], "")
            + &rule("b", &event(second), &[&lighting], "")
            + &rule("c", &event("a: 1"), &[&flag(0)], "");
        assert_eq!(verdict(&format!("counter: {{f: {{}}}}\nautomation:\n{home}"), DARK), expected);
    }
}

#[test]
fn a_group_is_toggled_as_one_and_a_disguised_switch_is_that_switch() {
    let set = |verb: &str, name: &str| format!("{{action: light.{verb}, entity_id: light.{name}}}");
    let steps = [&*set("turn_on", "k"), OFF, "{delay: 1}", &set("toggle", "both")];
    let group = "light: [{platform: group, name: both, entities: [light.k, light.l]}]";
    assert_eq!(verdict(&format!("{group}\nautomation:\n{}", beside_off(&steps)), DARK), "holds");
    let rules = beside_off(&["{action: switch.turn_off, entity_id: switch.plug}", &set("turn_on", "lamp")]);
    let home = format!("light: [{{platform: switch, name: lamp, entity_id: switch.plug}}]\nautomation:\n{rules}");
    assert_eq!(verdict(&home, "never switch.plug is on"), "violated");
    let mirror = "template: [{light: [{name: l, state: \"{{ is_state('binary_sensor.power', 'on') }}\"}]}]";
    assert_eq!(verdict(&format!("{mirror}\nautomation:\n{}", beside_off(&[OFF])), DARK), "undecided");
}

#[test]
fn an_action_has_no_effect_that_goes_unnoticed() {
    for (action, property, expected) in [
        ("light.turn_on, entity_id: light.l, data: {brightness_step_pct: 20}", "light.l becomes off", "holds"),
        ("light.turn_on, entity_id: light.l, data: {brightness_step_pct: -20}", "light.l becomes off", "undecided"),
        ("fan.turn_on, entity_id: fan.f, data: {percentage: 0}", "fan.f becomes off", "violated"),
        ("hue.activate_scene, target: {area_id: hall}", "light.l becomes off", "undecided"),
        ("adaptive_lighting.apply, data: {lights: [light.l]}", "light.l becomes off", "undecided"),
    ] {
        let home = rule("on", &to("night", "on"), &[ON, "{action: fan.turn_on, entity_id: fan.f}"], "")
            + &rule("other", &to("door", "on"), &[&format!("{{action: {action}}}")], "");
        assert_eq!(verdict(&home, &format!("never {property}")), expected, "{action}");
    }
    let scene = "scene: [{name: s, entities: {automation.automation_1: 'off'}}]";
    let rules = beside_off(&[ON, "{delay: 60}", OFF]) + &rule("s", &to("y", "on"), &["{scene: scene.s}"], "");
    assert_eq!(verdict(&format!("{scene}\nautomation:\n{rules}"), BRIEF), "violated");
}

#[test]
fn a_sensor_that_is_slow_to_follow_catches_up() {
    let quiet =
        "template: {binary_sensor: {name: quiet, delay_off: 60, state: \"{{ is_state('binary_sensor.m', 'off') }}\"}}";
    let property = "never binary_sensor.quiet is off while binary_sensor.m has been off for 5min";
    assert_eq!(verdict(&format!("{quiet}\nautomation:\n{}", beside_off(&[OFF])), property), "holds");
    let lagging = "sensor door: shut | open, lags 2s device lamp: off | on
        rule a: when door becomes open then lamp = on     rule b: when door becomes shut then lamp = off
        never lamp is on while door has been shut for 10s";
    assert_eq!(verdicts(lagging), ["holds"]);
}

#[test]
fn a_script_may_get_any_variable_from_a_template() {
    let script = format!("script: {{s: {{sequence: [{{if: '{{{{ go is defined }}}}', then: [{ON}]}}]}}}}");
    for (data, expected) in [("{other: 1}", "holds"), ("'{{ trigger.event.data }}'", "undecided")] {
        let calling =
            rule("a", "{trigger: event, event_type: e}", &[&format!("{{action: script.s, data: {data}}}")], "");
        assert_eq!(verdict(&format!("{script}\nautomation:\n{}{calling}", beside_off(&[OFF])), DARK), expected);
    }
}

#[test]
fn a_template_fails_just_where_it_really_does() {
    for (template, expected) in [
        ("{{ (B / 2.55) | round }}", "violated"),
        ("{% set b = B | int %}{{ 'no use of it' }}", "violated"),
        ("{% if B is not none %}{% set b = B | int %}{% endif %}done", "holds"),
        ("{{ [B | int] if B is not none else [] }}", "holds"),
        ("{{ B | round(0, default=0) }}", "holds"),
        ("{{ 15 | replace(1, 2) }} {{ 3 * '!' }}", "holds"),
        ("{{ states('sensor.time').split(':')[1] | int }}", "violated"),
        ("{{ state_attr('sun.sun', 'elevation') | int }}", "holds"),
        ("{% macro m(b) %}{% set p = b | int %}{% endmacro %}{{ m(B) if B is not none else 0 }}", "holds"),
    ] {
        let template = template.replace('B', "state_attr('light.k', 'brightness')");
        let telling = format!("{{action: notify.all, data: {{message: \"{template}\"}}}}");
        assert_eq!(verdict(&beside_off(&[ON, &telling, "{delay: 60}", OFF]), BRIEF), expected, "{template}");
    }
    let failing = rule("k", &to("y", "on"), &["{variables: {a: '{{ 1 / 0 }}'}}"], "");
    let triggering = "{action: automation.trigger, entity_id: automation.k}";
    assert_eq!(verdict(&(beside_off(&[triggering, ON]) + &failing), DARK), "violated");
}

#[test]
fn a_test_in_a_template_is_true_just_when_it_really_is() {
    for (test, expected) in [
        ("states.sensor.t.attributes.unit is not defined", "violated"),
        ("'unit' not in trigger.to_state.attributes", "violated"),
        ("states('sensor.n') | float(1) < 50 and not states('sensor.n') | float(1)", "violated"),
        ("state_attr('sensor.t', 'unit') is not defined", "holds"),
        ("state_attr('sensor.t', 'a') is string or state_attr('sensor.t', 'a') * 0", "violated"),
        ("expand('light.k', 'light.k') | list | count == 1", "violated"),
        ("now().strftime('%H:%M') >= '08:00' and now().strftime('%H:%M') <= '08:00'", "violated"),
        ("now().strftime('%H:%M') >= '08:00' and now().strftime('%H:%M') < '08:00'", "holds"),
    ] {
        let lighting = format!("{{if: \"{{{{ {test} }}}}\", then: [{ON}]}}");
        assert_eq!(verdict(&beside_off(&[&lighting]), DARK), expected, "{test}");
    }
    let minutes = "((now() - states.light.l.last_changed).total_seconds() / 60) | int";
    let lacking = "state_attr('light.k', 'brightness') > 100 or true".to_owned();
    for (test, expected) in [
        (format!("{minutes} >= 2"), "holds"),
        (format!("{minutes} > 2"), "violated"),
        (minutes.replace("int", "round(0, 'ceil') | int > 2"), "holds"),
        (lacking, "violated"),
    ] {
        let ending = format!("{{if: \"{{{{ {test} }}}}\", then: [{OFF}]}}");
        let home = rule("a", &to("door", "on"), &[ON, "{delay: 150}", &ending, "{delay: 1}"], "");
        assert_eq!(verdict(&home, BRIEF), expected, "{test}");
    }
}

#[test]
fn a_story_tells_of_a_template_that_fails() {
    let home = beside_off(&[ON, "{variables: {a: '{{ 1 / 0 }}'}}", OFF]);
    let input = Input { properties: vec![BRIEF.to_owned()], ..Input::default() };
    let mut system = System::from_text("a.yaml", &home, &input).unwrap();
    let outcome = system.check(&Search::default()).unwrap();
    assert!(outcome.text(system.sources(), false).contains("fails in a template"));
}

#[test]
fn a_timer_that_starts_afresh_is_updated() {
    let start = "{action: timer.start, entity_id: timer.t}";
    let was_active = "conditions: \"{{ trigger.from_state.state == trigger.to_state.state }}\"";
    let rules = beside_off(&[start]) + &rule("on", "{trigger: state, entity_id: timer.t}", &[ON], was_active);
    assert_eq!(verdict(&format!("timer: {{t: {{duration: 60}}}}\nautomation:\n{rules}"), DARK), "violated");
}

#[test]
fn two_toggles_of_a_group_are_a_duplicate() {
    let toggling = |id| rule(id, &to("door", "on"), &["{action: light.toggle, entity_id: light.g}"], "");
    let group = "light: [{platform: group, name: g, entities: [light.a, light.b]}]";
    let outcome = check("a.yaml", &format!("{group}\nautomation:\n{}{}", toggling("a"), toggling("b")));
    assert_eq!(outcome.findings[0].kind, "action-duplicate");
}
