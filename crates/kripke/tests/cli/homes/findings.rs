//! Each kind of finding beside its corrected twin, and what looks like a fault but is none.

use super::*;

fn found(rules: &[String]) -> Vec<String> {
    let outcome = check("automations.yaml", &rules.concat());
    assert!(outcome.answers.is_empty(), "something is undecided");
    warnings(&outcome)
}

fn silent(rules: &[String]) {
    assert_eq!(found(rules), [""; 0]);
}

fn timed(id: &str, triggers: &str, seconds: u32) -> String {
    rule(id, triggers, &[ON, &format!("{{delay: {seconds}}}"), OFF], "mode: restart")
}

fn when(condition: &str) -> String {
    format!("conditions: [{condition}]")
}

#[test]
fn a_timed_off_breaks_another_period_and_shows_the_gap() {
    let outcome = check("a.yaml", &(timed("a", &to("a", "on"), 10) + &timed("b", &to("b", "on"), 10)));
    assert_eq!(warnings(&outcome), ["action-breaking a b"]);
    assert_eq!(outcome.findings[0].gap.unwrap().map(|end| end.as_secs()), [10, 15]);
    silent(&[timed("a", &format!("{}, {}", to("a", "on"), to("b", "on")), 10)]);
}

#[test]
fn the_cost_does_not_depend_on_the_delays() {
    let zones = |seconds| {
        check("a.yaml", &(timed("a", &to("a", "on"), seconds) + &timed("b", &to("b", "on"), seconds))).states_stored
    };
    assert!(zones(8 * 3600) <= zones(10) * 3 / 2);
}

#[test]
fn one_event_leads_to_opposite_commands() {
    let on = rule("a", &to("a", "on"), &[ON], &when(&is("l", "off")));
    assert_eq!(found(&[on.clone(), rule("b", &to("a", "on"), &[OFF], &when(&is("l", "on")))]), ["action-conflict a b"]);
    silent(&[on, rule("b", &to("b", "on"), &[OFF], "")]);
}

#[test]
fn twice_is_a_fault_only_where_it_differs_from_once() {
    let twice = |action| [rule("a", &to("a", "on"), &[action], ""), rule("b", &to("a", "on"), &[action], "")];
    assert_eq!(found(&twice(TOGGLE)), ["action-duplicate a b"]);
    assert_eq!(found(&twice(TELL)), ["action-duplicate a b"]);
    silent(&twice(ON));
}

#[test]
fn a_command_fires_the_rule_that_undoes_it() {
    let on = rule("a", &to("a", "on"), &[ON], "");
    assert_eq!(found(&[on.clone(), rule("b", &to("l", "on"), &[OFF], "")]), ["action-revert a b"]);
    silent(&[on, rule("b", &held("l", "on", 600), &[OFF], "")]);
}

#[test]
fn a_loop_is_one_finding() {
    let off = rule("a", &to("l", "on"), &[OFF], "");
    assert_eq!(
        found(&[off, rule("b", &to("l", "off"), &[ON], ""), rule("c", &to("b", "on"), &[ON], "")])[0],
        "loop a b"
    );
}

#[test]
fn a_quicker_rule_falsifies_a_condition() {
    let alert = rule("b", &held("a", "on", 5), &[TELL], &when(&is("l", "off")));
    assert_eq!(found(&[rule("a", &to("a", "on"), &[ON], ""), alert.clone()]), ["condition-block a b"]);
    silent(&[rule("a", &held("a", "on", 6), &[ON], ""), alert]);
}

#[test]
fn a_rule_is_dead_only_if_that_is_proved() {
    let at = |conditions: &str| [rule("a", &to("a", "on"), &[ON], &when(conditions))];
    for never in [
        "{condition: time, after: '22:00'}, {condition: time, before: '06:00'}",
        "{condition: numeric_state, entity_id: sensor.n, above: 70, below: 60}",
        &is("a", "off"),
    ] {
        assert_eq!(found(&at(never)), ["dead-rule a"], "{never}");
    }
    silent(&at("{condition: time, after: '22:00', before: '06:00'}"));
    silent(&at("\"{{ states('sensor.n') | int(0) * 7 == 8638 }}\""));
    silent(&at("'{{ distance(1, 2) > 3 }}'"));
    assert_eq!(found(&[rule("a", &to("a", "on").replace('\'', ""), &[ON], "")]), ["dead-rule a"]);
    assert_eq!(found(&[rule("a", &to("a", "open"), &[ON], "")]), ["dead-rule a"]);
    silent(&[rule("a", &to("a", "unavailable"), &[ON], "")]);
    silent(&at("\"{{ states('sensor.n') | bool }}\""));
    let paused = when("{condition: state, entity_id: timer.t, state: paused}");
    silent(&[rule("a", &to("a", "on"), &["{action: timer.start, entity_id: timer.t}"], &paused)]);
}

#[test]
fn a_busy_rule_drops_work_that_matters() {
    let single = |actions: &[&str], more| [rule("a", &to("a", "on"), actions, more)];
    assert_eq!(found(&single(&[ON, "{delay: 60}", OFF], "")), ["dropped-trigger a"]);
    silent(&single(&[ON, "{delay: 60}", OFF], "max_exceeded: silent"));
    silent(&single(&[TELL, "{delay: 60}"], ""));
}

#[test]
fn a_shut_off_that_gives_up_leaves_the_device_on() {
    let with = |step: &str| [rule("a", &to("a", "on"), &[ON, "{delay: 60}", step, OFF], "mode: restart")];
    let wait = |timeout| {
        format!(
            "{{wait_template: \"{{{{ is_state('binary_sensor.a', 'off') }}}}\", timeout: {timeout}, continue_on_timeout: false}}"
        )
    };
    assert_eq!(found(&with(&is("a", "off"))), ["stuck-on a"]);
    assert_eq!(found(&with(&wait(300))), ["stuck-on a"]);
    silent(&with(&wait(86400)));
    silent(&with("{condition: state, entity_id: input_boolean.party, state: 'off'}"));
    silent(&[with(&is("a", "off"))[0].clone(), rule("limit", &held("l", "on", 3 * 3600), &[OFF], "")]);
}

#[test]
fn a_threshold_knows_the_entity_of_its_own_trigger() {
    let full = "{trigger: numeric_state, entity_id: vacuum.v, value_template: \"{{ state_attr(trigger.entity_id, 'charge') }}\", above: 99}";
    silent(&[rule("a", full, &[ON], "")]);
}

#[test]
fn two_alarm_clocks_are_not_taken_to_agree() {
    let at = |name: &str| {
        format!("{{trigger: template, value_template: \"{{{{ states('sensor.time') == states('sensor.{name}') }}}}\"}}")
    };
    silent(&[rule("a", &at("wake"), &[ON], ""), rule("b", &at("sleep"), &[OFF], "")]);
}

#[test]
fn a_blink_breaks_nothing() {
    let blink = rule("b", &held("b", "on", 15), &[OFF, "{delay: 1}", ON], "");
    silent(&[timed("a", &to("a", "on"), 60), blink, rule("c", &to("b", "on"), &[ON], "")]);
}

#[test]
fn what_takes_a_hand_a_reload_or_a_guess_is_a_note() {
    let reload = "{trigger: event, event_type: automation_reloaded}";
    for rules in [
        [rule("a", reload, &[ON], ""), rule("b", reload, &[OFF], "")],
        [rule("a", &to("a", "on"), &[ON], &when("'{{ distance(1, 2) > 3 }}'")), rule("b", &to("a", "on"), &[OFF], "")],
        [rule("a", &to("l", "on"), &[OFF, TELL], ""), rule("b", &to("l", "on"), &[TELL], "")],
    ] {
        let outcome = check("a.yaml", &rules.concat());
        assert!(warnings(&outcome).is_empty() && !outcome.findings[0].assumptions.is_empty(), "{rules:?}");
    }
}

#[test]
fn a_witness_must_hold_on_the_whole_home() {
    let rules = [
        rule("a", &to("a", "on"), &[ON, "{delay: 60}", &is("a", "off"), OFF], "mode: restart"),
        rule("b", &held("a", "off", 60), &[OFF], ""),
    ];
    silent(&rules);
}
