//! The rules language, and its properties on the timed engine.

use kripke::Verdict;

use super::*;

const PARTS: &str = "sensor door: shut | open\ndevice lamp: off | on\nevent press\n";

fn verdict(text: &str) -> &'static str {
    match check("a.rules", text).answers[0].verdict {
        Verdict::Holds => "holds",
        Verdict::Violated(_) => "violated",
        _ => "undecided",
    }
}

#[test]
fn triggers_and_actions_keep_their_times() {
    for (rule, expected) in [
        ("when door becomes open then lamp = on for 3s", "1 on, 4 off"),
        ("when door becomes open then lamp = on after 2s for 1min", "3 on, 63 off"),
        ("when door is open for 5s then lamp = on until door is shut", "6 on, 20 off"),
        ("when door changes then toggle lamp", "1 on, 20 off"),
        ("when door changes if door has been shut for 1s then lamp = on", ""),
        ("when it is 12:30 then lamp = on", "1800 on"),
        ("while door is open then lamp = on", "1 on"),
    ] {
        assert_eq!(
            history(&read("a.rules", &format!("{PARTS}rule r: {rule}")), "1 door open, 20 door shut", "lamp"),
            expected,
            "{rule}"
        );
    }
}

#[test]
fn sensors_lag_devices_travel_and_heaters_heat() {
    let slow = "sensor door: shut | open, lags 2s\ndevice blind: up | down, takes 9s\nrule r: when door becomes open then blind = down";
    assert_eq!(history(&read("a.rules", slow), "1 door open", "blind"), "3 moving, 12 down");
    let room = "quantity heat: 18..25\ndevice heater: off | on\neffect heater is on raises heat by 1 every 5min\nevent press\n\
        rule a: when press if heat is below 20 then heater = on\nrule b: when heat becomes at least 21 then heater = off\n";
    assert_eq!(history(&read("a.rules", room), "0 press", "heater"), "0 on, 900 off");
    assert_eq!(verdict(&format!("{room}never heat is above 21")), "holds");
    assert_eq!(verdict(&format!("{room}never heat is above 20")), "violated");
}

#[test]
fn each_template_holds_on_one_side_of_its_bound_and_not_on_the_other() {
    let home = format!("{PARTS}rule r, one at a time: when press if door is shut then lamp = on after 2s for 10s\n");
    for (holding, failing) in [
        ("always lamp is on or lamp is off", "always lamp is off"),
        ("never lamp is on for more than 10s", "never lamp is on for more than 9999ms"),
        ("always lamp is on for at least 10s", "always lamp is on for at least 10001ms"),
        ("never together: lamp is on, lamp is off", "always together: lamp is on, door is open"),
        (
            "never lamp becomes on within 1999ms after lamp becomes off",
            "never lamp becomes on within 3s after lamp becomes off",
        ),
        ("always lamp becomes off within 10s after lamp becomes on", "always lamp becomes on within 2s after press"),
        ("ltl G (lamp is on -> F lamp is off)", "ltl G (door is open -> F door is shut)"),
    ] {
        assert_eq!(
            [holding, failing].map(|property| verdict(&format!("{home}{property}"))),
            ["holds", "violated"],
            "{holding}"
        );
    }
}

#[test]
fn what_a_person_can_work_is_not_safe_from_that() {
    let home = format!("{PARTS}rule r: when press if door is shut then lamp = on\n");
    for property in
        ["only lamp becomes on while door is shut", "never lamp becomes off", "ctl AG (lamp is on -> AG lamp is on)"]
    {
        assert_eq!(verdict(&format!("{home}{property}")), "holds", "{property}");
        assert_eq!(
            verdict(&format!("{}{property}", home.replace("off | on", "off | on, manual"))),
            "violated",
            "{property}"
        );
    }
}

#[test]
fn a_property_must_hold_in_winter_too() {
    let home = format!("{PARTS}rule a: when it is sunset then lamp = on\nrule b: when it is sunrise then lamp = off\n");
    assert_eq!(verdict(&format!("{home}never lamp is on for more than 21h")), "violated");
    let home = home + "assume sunrise between 04:00 and 09:00 assume sunset between 16:00 and 22:00\n";
    assert_eq!(
        ["10h", "1019min", "17h"].map(|most| verdict(&format!("{home}never lamp is on for more than {most}"))),
        ["violated", "violated", "holds"]
    );
}

#[test]
fn a_property_that_rests_on_the_unknown_is_undecided() {
    let rules = rule("a", &to("a", "on"), &[ON], "conditions: '{{ distance(1, 2) > 3 }}'");
    let input = Input { properties: vec!["never light.l is on".to_owned()], ..Input::default() };
    let outcome = System::from_text("a.yaml", &rules, &input).unwrap().check(&Search::default()).unwrap();
    assert!(matches!(outcome.verdict("property#1"), Some(Verdict::Undecided(_))));
}

/// The zones against plain simulation: a state that a random run reaches cannot be proved out of reach.
#[test]
fn no_random_run_breaks_what_was_proved() {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(7), [0, 0]);
    for _ in 0..40 {
        let mut text = format!("{PARTS}device fan: off | on\n");
        for number in 0..3 {
            let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
            let (mode, trigger) =
                (pick(&["restarts", "one at a time"]), pick(&["press", "door becomes open", "door is shut for 7s"]));
            let (device, test) = (
                ["lamp", "fan", pick(&["lamp", "fan"])][number],
                pick(&["true", "lamp is off", "fan is off", "door is open"]),
            );
            text += &format!(
                "rule r{number}, {mode}: when {trigger} if {test} then {device} = on {}\n",
                pick(&["for 4s", "for 20s", "after 5s for 3s"])
            );
        }
        let longest = random.choice([4, 8, 20, 24]).unwrap();
        let (system, holds) =
            (read("a.rules", &text), verdict(&format!("{text}never fan is on for more than {longest}s")) == "holds");
        counts[usize::from(holds)] += 1;
        for seed in 0..if holds { 5 } else { 0 } {
            let history = system.run_home(None, seed, 60).unwrap().history;
            let times: Vec<f64> = history.iter().filter(|(_, name, _)| name == "fan").map(|(at, ..)| *at).collect();
            assert!(times.chunks(2).all(|period| period[1] - period[0] < f64::from(longest) + 1e-4), "{text}");
        }
    }
    assert!(counts.iter().all(|&count| count >= 5), "{counts:?}");
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (line, cause) in [
        ("rule r: when dor becomes open then lamp = on", "`dor` is not declared"),
        ("rule r: when door becomes ajar then lamp = on", "`door` is never `ajar`"),
        ("rule r: when press then door = open", "cannot be commanded"),
        ("rule r: when press then lamp = on for 10", "a unit of time"),
        ("device lamp: off | on", "declared already"),
        ("waive loop in r because \"x\"", "there is no rule `r`"),
    ] {
        let error = System::from_text("a.rules", &format!("version 1 {PARTS}{line}"), &Input::default()).err().unwrap();
        assert!(error.json()["errors"][0]["line"] == 4 && error.diagnostic.message.contains(cause), "{error}");
    }
    assert!(System::from_text("a.rules", "version 2", &Input::default()).is_err());
}
