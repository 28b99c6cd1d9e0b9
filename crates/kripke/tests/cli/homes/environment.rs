//! What a proof covers: values, times, latencies and orders, and the assumptions that it rests on.

use kripke::Verdict;

use super::*;

/// Checks a configuration with a file of rules beside it.
pub(super) fn check_home(configuration: &str, rules: &str) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("configuration.yaml"), configuration).unwrap();
    std::fs::write(directory.path().join("home.rules"), rules).unwrap();
    let mut system = System::load(directory.path(), &Input::default()).unwrap_or_else(|error| panic!("{error}"));
    system.check(&Search::default()).unwrap()
}

fn get_verdict(automations: &[String], rules: &str) -> &'static str {
    check_home(&format!("automation:\n{}", automations.concat()), rules).answers[0].verdict.name()
}

fn list_finding_kinds(outcome: &Outcome) -> Vec<&'static str> {
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

fn at_time(time: &str) -> String {
    format!("{{trigger: time, at: '{time}'}}")
}

/// The light goes on with motion unless the door is open, and off when the door opens.
fn create_interlock(door_trigger: &str) -> [String; 2] {
    let guard = format!("conditions: [{}]", is("door", "off"));
    [rule("a", &to("motion", "on"), &[ON], &guard), rule("b", door_trigger, &[OFF], "")]
}

const INTERLOCK: &str = "never light.l is on while binary_sensor.door is on";

#[test]
fn a_state_is_judged_once_devices_have_reported() {
    let [on, off] = create_interlock(&to("door", "on"));
    let reader = rule("c", &to("l", "on"), &[TELL, "{action: light.turn_on, entity_id: light.m}"], "");
    assert_eq!(get_verdict(&[on, off.clone(), reader], INTERLOCK), "holds");
    assert_eq!(get_verdict(&[rule("a", &to("motion", "on"), &[ON], ""), off], INTERLOCK), "violated");
}

#[test]
fn a_latency_is_not_counted_in_a_duration() {
    let home = [rule("a", &to("motion", "on"), &[ON], ""), rule("b", &held("l", "on", 60), &[OFF], "")];
    assert_eq!(get_verdict(&home, "never light.l is on for more than 60s"), "holds");
    assert_eq!(get_verdict(&home, "never light.l is on for more than 59999ms"), "violated");
}

#[test]
fn a_late_report_can_fool_a_condition() {
    let undo = format!("{{if: [{}], then: [{OFF}]}}", is("l", "on"));
    let home = [rule("a", &to("motion", "on"), &[ON, "{delay: 1}", &undo, "{delay: 10}"], "")];
    let property = "never light.l is on for more than 1min";
    assert_eq!(get_verdict(&home, property), "holds");
    assert_eq!(get_verdict(&home, &format!("assume latency up to 2s {property}")), "violated");
}

#[test]
fn assume_statements_change_the_environment() {
    let strict = "{trigger: state, entity_id: binary_sensor.door, from: 'off', to: 'on'}";
    for (trigger, assumption, expected) in [
        (strict, "", "violated"),
        (strict, "assume no outages", "holds"),
        (strict, "assume no outages of binary_sensor.motion", "violated"),
        (strict, "assume outages of binary_sensor.door assume no outages", "violated"),
        (&to("door", "on"), "assume manual changes of light.l", "violated"),
        (&to("door", "on"), "assume manual changes of automation.automation_1", "violated"),
        (&to("door", "on"), "assume lost commands", "undecided"),
    ] {
        assert_eq!(
            get_verdict(&create_interlock(trigger), &format!("{assumption} {INTERLOCK}")),
            expected,
            "{assumption}"
        );
    }
}

#[test]
fn a_result_lists_only_the_assumptions_that_it_used() {
    let sunset = rule("c", "{trigger: sun, event: sunset}", &["{action: light.turn_on, entity_id: light.m}"], "");
    let home = format!("automation:\n{}{sunset}", create_interlock(&to("door", "on")).concat());
    let outcome = check_home(&home, &format!("{INTERLOCK} never light.m becomes on while it is before 11:00"));
    let [interlock, porch] = [0, 1].map(|index| outcome.answers[index].assumptions.join("; "));
    assert!(interlock.contains("only automations change light.l") && !interlock.contains("sun"), "{interlock}");
    assert!(porch.contains("the sun sets between 12:01 and 23:59") && !porch.contains("light.l"), "{porch}");
}

#[test]
fn a_person_changes_a_helper_unless_it_is_the_subject() {
    let set = |state: &str| format!("{{action: input_boolean.turn_{state}, entity_id: input_boolean.f}}");
    let follower = rule("b", "{trigger: state, entity_id: input_boolean.f, to: 'on'}", &[ON], "");
    let home = [rule("a", &to("door", "on"), &[&set("on")], ""), follower];
    let property = |subject: &str| format!("never {subject} becomes on while binary_sensor.door is off");
    assert_eq!(get_verdict(&home, &property("input_boolean.f")), "holds");
    assert_eq!(get_verdict(&home, &property("light.l")), "violated");
    assert_eq!(get_verdict(&home, &format!("assume no manual changes {}", property("light.l"))), "holds");
}

#[test]
fn a_property_that_the_assumptions_make_true_is_vacuous() {
    let home = format!("automation:\n{}", rule("a", &to("door", "on"), &[OFF], ""));
    assert_eq!(list_finding_kinds(&check_home(&home, INTERLOCK)), ["vacuous"]);
    let home = format!("automation:\n{}", create_interlock(&to("door", "on")).concat());
    assert_eq!(list_finding_kinds(&check_home(&home, INTERLOCK)), [""; 0]);
    let property = "never light.l is on while binary_sensor.door is unavailable";
    assert_eq!(check_home(&home, property).answers[0].verdict.name(), "violated");
    assert_eq!(list_finding_kinds(&check_home(&home, &format!("assume no outages {property}"))), ["vacuous"]);
}

#[test]
fn a_restart_breaks_a_delay_and_the_start_is_an_event() {
    let (timed, property) =
        (rule("a", &to("door", "on"), &[ON, "{delay: 60}", OFF], ""), "never light.l is on for more than 2min");
    let outcome = check_home(&format!("automation:\n{timed}"), property);
    assert!(
        matches!(outcome.answers[0].verdict, Verdict::Holds)
            && list_finding_kinds(&outcome).contains(&"restart-sensitive")
    );
    assert_eq!(get_verdict(std::slice::from_ref(&timed), &format!("assume restarts {property}")), "violated");
    let restart = rule("b", &at_time("04:00:00"), &["{action: homeassistant.restart}"], "");
    assert_eq!(get_verdict(&[timed.clone(), restart.clone()], property), "violated");
    let start = "{trigger: homeassistant, event: start}";
    assert_eq!(get_verdict(&[timed, restart, rule("c", start, &[OFF], "")], property), "holds");
    let [on, off] = create_interlock(&to("door", "on"));
    assert_eq!(get_verdict(&[on, off, rule("c", start, &[ON], "")], INTERLOCK), "violated");
}

#[test]
fn the_sun_sets_at_any_time_in_its_range() {
    let window = "conditions: [{condition: time, after: '20:41:00', before: '20:42:00'}]";
    let home =
        format!("automation:\n{}", rule("a", "{trigger: sun, event: sunset, offset: '00:10:00'}", &[ON], window));
    for (range, expected, findings) in
        [("16:00 and 20:32", "violated", &[][..]), ("16:00 and 20:30", "holds", &["dead-rule"])]
    {
        let outcome = check_home(&home, &format!("assume sunset between {range} never light.l is on"));
        assert_eq!((outcome.answers[0].verdict.name(), &list_finding_kinds(&outcome)[..]), (expected, findings));
    }
    let sunset = |offset: &str| format!("{{trigger: sun, event: sunset, offset: '{offset}'}}");
    let evening = [rule("a", &sunset("-00:30:00"), &[ON], ""), rule("b", &sunset("01:00:00"), &[OFF], "")];
    assert_eq!(
        ["90min", "89min"].map(|limit| get_verdict(&evening, &format!("never light.l is on for more than {limit}"))),
        ["holds", "violated"]
    );
}

#[test]
fn time_patterns_fire_exactly() {
    let pattern = |minutes: &str| format!("{{trigger: time_pattern, minutes: '{minutes}'}}");
    let home = [rule("a", &pattern("/20"), &[ON], ""), rule("b", &pattern("7"), &[OFF], "")];
    assert_eq!(
        ["47min", "46min"].map(|limit| get_verdict(&home, &format!("never light.l is on for more than {limit}"))),
        ["holds", "violated"]
    );
}

#[test]
fn a_schedule_is_judged_after_it_has_run() {
    let home = [rule("a", &at_time("07:00:00"), &[ON, "{delay: '02:00:00'}", OFF], "")];
    for (property, expected) in [
        ("never light.l is off while it is between 07:00 and 08:30", "holds"),
        ("never light.l is off while it is between 06:59 and 08:30", "violated"),
        ("never light.l is on while it is between 09:00 and 23:00", "holds"),
    ] {
        assert_eq!(get_verdict(&home, property), expected, "{property}");
    }
}

#[test]
fn a_schedule_that_never_runs_excuses_only_one_day() {
    let home = [rule("a", &at_time("07:00:00"), &[ON], "initial_state: false")];
    assert_eq!(get_verdict(&home, "never light.l is off while it is between 08:00 and 09:00"), "violated");
}

#[test]
fn time_triggers_of_one_second_run_in_either_order() {
    let home = [rule("a", &at_time("07:00:00"), &[ON], ""), rule("b", &at_time("07:00:00"), &[OFF], "")];
    let outcome = check_home(&format!("automation:\n{}", home.concat()), "never light.l is on for more than 1h");
    assert!(matches!(&outcome.answers[0].verdict, Verdict::Undecided(reason) if reason.contains("order")));
}

#[test]
fn a_time_that_a_helper_holds_may_be_any() {
    let home = format!(
        "input_datetime: {{t: {{has_time: true}}}}\nautomation:\n{}",
        rule("a", &at_time("input_datetime.t"), &[ON], "")
    );
    let outcome = check_home(&home, "never light.l becomes on while it is between 03:00 and 03:05");
    assert_eq!(outcome.answers[0].verdict.name(), "violated");
}

#[test]
fn numbers_are_covered_through_calculations() {
    let lighting = |test: &str| [rule("a", &to("door", "on"), &[ON], &format!("conditions: \"{{{{ {test} }}}}\""))];
    let number = "states('sensor.n') | float(0)";
    for (test, limit, expected) in [
        (format!("{number} * 1.8 + 32 > 86"), "at most 30", "holds"),
        (format!("{number} * 1.8 + 32 > 86"), "at most 30.01", "violated"),
        (format!("{number} | int > 20"), "below 21", "holds"),
        (format!("{number} | round > 20"), "below 21", "violated"),
        (format!("({number} - 20) | abs > 5"), "above 15 and sensor.n is below 25", "holds"),
    ] {
        let property = format!("never light.l becomes on while sensor.n is {limit}");
        assert_eq!(get_verdict(&lighting(&test), &property), expected, "{test}: {limit}");
    }
}

#[test]
fn two_comparisons_of_the_same_entities_agree() {
    let (value, target) = ("states('sensor.n') | float(0)", "states('sensor.target') | float(0)");
    let known = "conditions: \"{{ states('sensor.n') | is_number and states('sensor.target') | is_number }}\"";
    for (margin, expected) in [("+ 1", "holds"), ("- 1", "violated")] {
        let inner = format!("{{if: \"{{{{ {value} > {target} {margin} }}}}\", then: [{ON}]}}");
        let outer = format!("{{if: \"{{{{ {value} < {target} }}}}\", then: [{inner}]}}");
        assert_eq!(get_verdict(&[rule("a", &to("door", "on"), &[&outer], known)], "never light.l is on"), expected);
    }
}

#[test]
fn a_level_can_be_named_and_a_cover_travels() {
    let dim = |level: u8| {
        [rule("a", &to("door", "on"), &[&ON.replace('}', &format!(", data: {{brightness: {level}}}}}"))], "")]
    };
    assert_eq!(
        [80, 81].map(|level| get_verdict(&dim(level), "never light.l[brightness] is above 80")),
        ["holds", "violated"]
    );
    let cover = |verb: &str| format!("{{action: cover.{verb}_cover, entity_id: cover.c}}");
    let home =
        [rule("a", &to("rain", "off"), &[&cover("open")], ""), rule("b", &to("rain", "on"), &[&cover("close")], "")];
    assert_eq!(get_verdict(&home, "never cover.c is not closed while binary_sensor.rain is on"), "holds");
    assert_eq!(get_verdict(&home, "never cover.c is closing while binary_sensor.rain has been on for 30s"), "violated");
}

#[test]
fn a_timer_counts_from_a_whole_second() {
    let finished = "{trigger: event, event_type: timer.finished, event_data: {entity_id: timer.t}}";
    let start = rule("a", &to("door", "on"), &[ON, "{action: timer.start, entity_id: timer.t}"], "");
    let home = format!("timer: {{t: {{duration: 5}}}}\nautomation:\n{start}{}", rule("b", finished, &[OFF], ""));
    let outcome = check_home(&home, "always light.l is on for at least 4s always light.l is on for at least 4200ms");
    assert_eq!([0, 1].map(|index| outcome.answers[index].verdict.name()), ["holds", "violated"]);
}

#[test]
fn a_script_that_calls_itself_is_refused_and_goes_on() {
    let script = format!("script: {{s: {{mode: queued, sequence: [{{action: script.s}}, {ON}]}}}}");
    let home = format!("{script}\nautomation:\n{}", rule("a", &to("door", "on"), &["{action: script.s}"], ""));
    assert_eq!(check_home(&home, "never light.l is on").answers[0].verdict.name(), "violated");
}

#[test]
fn a_rule_that_needs_three_runs_at_once_is_not_dead() {
    let count = |verb: &str| format!("{{action: counter.{verb}, entity_id: counter.c}}");
    let third = "conditions: [{condition: numeric_state, entity_id: counter.c, above: 2}]";
    let counting =
        rule("a", &to("door", "on"), &[&count("increment"), "{delay: 5}", &count("decrement")], "mode: parallel");
    let home = format!("counter: {{c: {{}}}}\nautomation:\n{counting}{}", rule("b", &to("door", "off"), &[ON], third));
    let outcome = check_home(&home, "never light.l is on");
    assert_eq!((outcome.answers[0].verdict.name(), list_finding_kinds(&outcome)), ("violated", Vec::new()));
}

#[test]
fn an_unknown_matters_only_within_its_scope() {
    let [on, off] = create_interlock(&to("door", "on"));
    let unknown = |entity: &str| rule("c", &to("x", "on"), &[&format!("{{action: acme.do, entity_id: {entity}}}")], "");
    for (entity, assumption, expected) in [
        ("light.m", "", "holds"),
        ("light.l", "", "undecided"),
        ("light.l", "assume no unmodelled writes of light.l", "holds"),
    ] {
        assert_eq!(
            get_verdict(&[on.clone(), off.clone(), unknown(entity)], &format!("{assumption} {INTERLOCK}")),
            expected
        );
    }
}

#[test]
fn a_mistaken_assume_statement_is_an_error() {
    for (statement, expected) in [
        ("assume no reboots", "expected what to assume"),
        ("assume no outages of dor", "`dor` is not declared"),
        ("assume sunset between 22:00 and 16:00", "the earlier first"),
    ] {
        let text = format!("sensor door: shut | open\n{statement}");
        let error = System::from_text("a.rules", &text, &Input::default()).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_restart_resets_the_age_of_every_state() {
    let restart = rule("a", &to("x", "on"), &["{action: homeassistant.restart}"], "");
    let guard = "conditions: [{condition: state, entity_id: binary_sensor.door, state: 'on', for: 60}]";
    let system = read("a.yaml", &[restart, rule("b", &to("motion", "on"), &[ON], guard)].concat());
    let inputs = "0 binary_sensor.door on, 100 binary_sensor.x on, 110 binary_sensor.motion on, \
                  120 binary_sensor.motion off, 170 binary_sensor.motion on";
    assert_eq!(history(&system, inputs, "light.l"), "170 on");
}

#[test]
fn a_counted_loop_does_not_yield_between_iterations() {
    let toggle = "{action: input_boolean.toggle, entity_id: input_boolean.b}";
    let guard = "conditions: [{condition: state, entity_id: input_boolean.b, state: 'on'}]";
    for (repeat, expected) in [("count: 6", ""), ("until: '{{ repeat.index == 6 }}'", "0 on")] {
        let toggles = rule("a", &to("x", "on"), &[&format!("{{repeat: {{{repeat}, sequence: [{toggle}]}}}}")], "");
        let system = read("a.yaml", &[toggles, rule("b", &to("x", "on"), &[ON], guard)].concat());
        assert_eq!(history(&system, "0 binary_sensor.x on", "light.l"), expected, "{repeat}");
    }
}
