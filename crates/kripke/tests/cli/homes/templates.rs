//! Templates, variables and the control flow of steps. Each expected value is what Home Assistant 2026.12 gives.

use super::*;

const PRESS: &str = "{trigger: event, event_type: press}";

/// The result of `template` as the `repr` of a list, or an empty text if it fails. `sensor.s` is `21.35`.
fn render_template(template: &str) -> String {
    let write = json!({ "action": "input_text.set_value", "entity_id": "input_text.out", "data": { "value": "out {{ [result] }}" } });
    let actions = [json!({ "variables": { "result": template } }).to_string(), write.to_string()];
    let system = read("a.yaml", &rule("a", PRESS, &[&actions[0], &actions[1]], ""));
    let changes = history(&system, "1 sensor.s 21.35, 61 press", "input_text.out");
    changes.trim_start_matches("61 out ").to_owned()
}

/// The history of `light.l` when `actions` run at second 1.
fn run_actions(actions: &[&str], more: &str) -> String {
    history(&read("a.yaml", &rule("a", PRESS, actions, more)), "0 sensor.s text, 1 press", "light.l")
}

fn count_exact(text: &str) -> usize {
    read("a.yaml", text).home().unwrap().exact_automations()
}

#[test]
fn templates_have_the_results_of_python() {
    for (template, expected) in [
        ("{{ 2.5 | round(0, 'floor') }}", "[2]"),
        ("{{ states('sensor.s') | round(1) }}", "[21.4]"),
        ("{{ 2.675 | round(2) }}", "[2.67]"),
        ("{{ [-7 // 2, -7 % 2, 7.5 % -2, 2 ** -1] }}", "[[-4, 1, -0.5, 0.5]]"),
        ("{{ 0.00001 }}", "['1e-05']"),
        ("{{ '007' }}", "['007']"),
        (" [{{ 1 }}, 'a'] ", "[[1, 'a']]"),
        ("{{ 1 }} {% if true %}{{ 2 }}{% endif %}", "['1 2']"),
        ("{{ '2' | bool }}", ""),
        ("{{ missing | int(0) }}", ""),
        ("{{ 0 or [] or 'last' }}", "['last']"),
        ("{{ states('sensor.s') > 3 and false }}", ""),
        ("{% set unused = states('sensor.s') + 1 %}1", ""),
        ("{{ is_state('sensor.s', ('21.35', 'on')) }}", "[False]"),
        ("{{ 'yes' if [] | select else 'no' }}", "['yes']"),
        ("{{ [1] | select | length }}", ""),
        ("{{ ['b', 'A'] | min }}", "['A']"),
        ("{{ {1: 'a'}['1'] is defined }}", "[False]"),
        ("{% for x in 'abc' if x != 'b' %}{{ loop.index }}{{ x }}{% endfor %}", "['1a2c']"),
        (
            "{% set n = namespace(v=0) %}{% for x in [1, 2, 3] %}{% if x > 2 %}{% break %}{% endif %}{% set n.v = n.v + x %}{% endfor %}{{ n.v }}",
            "[3]",
        ),
        ("{{ now().strftime('%A %H:%M') }} {{ now().minute }}", "['Monday 12:01 1']"),
        ("{{ now() - states.sensor.s.last_changed > timedelta(seconds=50) }}", "[True]"),
        ("{{ states.sensor.s.last_changed < now() - timedelta(seconds=70) }}", "[False]"),
        ("{{ now() > today_at('12:00') + timedelta(minutes=2) }}", "[False]"),
    ] {
        assert_eq!(render_template(template), expected, "{template}");
    }
}

#[test]
fn steps_follow_the_rules_of_scripts() {
    let failing = "\"{{ states('sensor.s') | float }}\"";
    for (actions, more, expected) in [
        (
            format!("{ON}, {{delay: 1}}, {}", OFF.replace('}', ", enabled: \"{{ is_state('sensor.s', 'x') }}\"}")),
            "",
            "1 on",
        ),
        (format!("{{event: e, event_data: {{level: {failing}}}}}, {ON}"), "", "1 on"),
        (format!("{{variables: {{v: {failing}}}, continue_on_error: true}}, {ON}"), "", ""),
        (format!("{{action: notify.notify, data: {{message: {failing}}}, continue_on_error: true}}, {ON}"), "", "1 on"),
        (format!("{{not: ['{{% set v = 1 / 0 %}}false']}}, {ON}"), "", ""),
        (
            format!("{{condition: '{{{{ go }}}}'}}, {ON}"),
            "trigger_variables: {go: false}, variables: {go: true}",
            "1 on",
        ),
        (format!("{{repeat: {{count: {failing}, sequence: []}}}}, {ON}"), "", ""),
        (format!("{{repeat: {{until: [{failing}, '{{{{ false }}}}'], sequence: [{{delay: 1}}]}}}}, {ON}"), "", "2 on"),
        (
            format!(
                "{{repeat: {{while: '{{{{ wait is undefined }}}}', sequence: [{{wait_template: '{{{{ false }}}}', timeout: 2}}]}}}}, {ON}"
            ),
            "",
            "3 on",
        ),
        (
            format!(
                "{{repeat: {{count: 6, sequence: [{{delay: 1}}, {{condition: '{{{{ repeat.index == 5 }}}}'}}, {ON}]}}}}"
            ),
            "",
            "6 on",
        ),
    ] {
        assert_eq!(run_actions(&[&actions], more), expected, "{actions}");
    }
}

#[test]
fn last_triggered_is_none_until_the_first_run() {
    let cooldown = "conditions: ['{{ this.attributes.last_triggered is none or now() - this.attributes.last_triggered > timedelta(seconds=30) }}']";
    let text = rule("a", PRESS, &[TOGGLE], cooldown);
    assert_eq!(history(&read("a.yaml", &text), "1 press, 20 press, 40 press", "light.l"), "1 on, 40 off");
    assert_eq!(count_exact(&text), 1);
}

#[test]
fn a_watched_template_reads_the_time_once_a_minute() {
    let trigger = "{trigger: template, value_template: \"{{ is_state('sensor.s', 'x') and now() - states.sensor.s.last_changed > timedelta(seconds=70) }}\"}";
    assert_eq!(history(&read("a.yaml", &rule("a", trigger, &[ON], "")), "1 sensor.s x", "light.l"), "120 on");
}

#[test]
fn automations_with_one_alias_are_numbered_and_a_repeated_id_is_ignored() {
    let disable = "{action: automation.turn_off, entity_id: automation.same_2}";
    let text = [
        rule("a", PRESS, &[ON], "alias: Same"),
        rule("b", PRESS, &["{delay: 1}", OFF], "alias: Same"),
        rule("c", "{trigger: event, event_type: disable}", &[disable], ""),
        rule("a", PRESS, &["{delay: 2}", OFF], ""),
    ];
    assert_eq!(history(&read("a.yaml", &text.concat()), "0 disable, 1 press", "light.l"), "1 on");
}

#[test]
fn a_person_can_run_a_script_that_nothing_calls() {
    let text = format!("script: {{lamp: {{sequence: [{ON}]}}}}\nautomation:\n{}", rule("a", PRESS, &[OFF], ""));
    assert_eq!(history(&read("a.yaml", &text), "1 script.lamp", "light.l"), "1 on");
}

#[test]
fn a_running_script_drops_a_call_before_its_variables_can_fail() {
    let script = "script: {s: {variables: {v: \"{{ states('sensor.s') | float }}\"}, sequence: [{delay: 10}]}}";
    let caller = rule("a", PRESS, &["{action: script.s}", TOGGLE], "mode: parallel");
    let system = read("a.yaml", &format!("{script}\nautomation:\n{caller}"));
    assert_eq!(
        history(&system, "0 sensor.s 1, 1 press, 2 sensor.s text, 3 press, 20 press", "light.l"),
        "3 on, 11 off"
    );
}

#[test]
fn a_script_that_calls_itself_does_not_keep_its_variables() {
    let sequence = format!("[{{if: '{{{{ is_first }}}}', then: [{{action: script.s}}], else: [{ON}]}}]");
    let caller = rule("a", PRESS, &["{action: script.s, data: {is_first: true}}"], "");
    let text = format!("script: {{s: {{mode: parallel, sequence: {sequence}}}}}\nautomation:\n{caller}");
    assert_eq!(history(&read("a.yaml", &text), "1 press", "light.l"), "1 on");
}

#[test]
fn only_steps_that_cannot_write_or_wait_are_summarized() {
    let each_person = |step: &str| {
        format!(
            "{{repeat: {{for_each: \"{{{{ states.person | map(attribute='name') | list }}}}\", sequence: [{step}]}}}}"
        )
    };
    for (step, expected) in [(TELL, 1), (ON, 0), ("{delay: 1}", 0), ("{stop: done}", 0)] {
        assert_eq!(count_exact(&rule("a", PRESS, &[&each_person(step), OFF], "")), expected, "{step}");
    }
}

#[test]
fn a_proof_needs_templates_that_cannot_fail() {
    for (message, is_proved) in [
        ("{{ now().strftime('%c') }} {{ states('sensor.s') | title }}", true),
        ("{{ relative_time(states.sensor.s.last_changed) ~ area_name('sensor.s') }}", true),
        ("{{ states.light | selectattr('state', 'eq', 'on') | map(attribute='name') | join(', ') }}", true),
        ("{{ trigger.event.data.level + 1 }}", false),
        ("{{ states('sensor.s').split('/')[1].lower() }}", false),
        ("{{ distance('zone.home') | round }}", false),
    ] {
        let notify = json!({ "action": "notify.notify", "data": { "message": message } }).to_string();
        let text = rule("a", PRESS, &[ON, "{delay: 5}", &notify, OFF], "");
        let input = Input { properties: vec!["never light.l is on for more than 1min".into()], ..Input::default() };
        let outcome = System::from_text("a.yaml", &text, &input).unwrap().check(&Search::default()).unwrap();
        assert_eq!(outcome.answers[0].verdict.name() == "holds", is_proved, "{message}");
    }
}
