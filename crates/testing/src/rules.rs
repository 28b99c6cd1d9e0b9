//! Random files of rules, as a person might write them who does not think of how they meet.

use std::fmt::Write;

use fastrand::Rng;

const TIMES: [&str; 5] = ["10s", "30s", "2min", "5min", "10min"];

/// So many rules, and one property.
pub fn random(seed: u64, rules: usize) -> String {
    let (mut random, mut out) = (Rng::with_seed(seed), String::new());
    let (sensors, devices) = (2 + rules / 2, 2 + rules / 3);
    (0..sensors).for_each(|number| _ = writeln!(out, "sensor s{number}: low | high"));
    (0..devices).for_each(|number| _ = writeln!(out, "device d{number}: off | on"));
    let sensor = |random: &mut Rng| format!("s{}", random.usize(..sensors));
    let device = |random: &mut Rng| format!("d{}", random.usize(..devices));
    let one_of = |random: &mut Rng, words: &[&'static str]| words[random.usize(..words.len())];
    let mut switched_on: Vec<String> = Vec::new();
    for number in 0..rules {
        let (target, source, value) =
            (device(&mut random), device(&mut random), one_of(&mut random, &["on", "on", "off"]));
        let trigger = match random.u8(..5) {
            0 if source != target && switched_on.contains(&source) => format!("{source} becomes on"),
            _ => format!("{} becomes {}", sensor(&mut random), one_of(&mut random, &["high", "high", "low"])),
        };
        let other = sensor(&mut random);
        let condition = match random.u8(..4) {
            0 if !trigger.starts_with(&format!("{other} ")) => {
                format!(" if {other} is {}", one_of(&mut random, &["low", "high"]))
            }
            _ => String::new(),
        };
        let timing = match random.u8(..5) {
            0 => format!(" after {}", one_of(&mut random, &TIMES)),
            1 | 2 if value == "on" => format!(" for {}", one_of(&mut random, &TIMES)),
            _ => String::new(),
        };
        let _ = writeln!(out, "rule r{number}: when {trigger}{condition} then {target} = {value}{timing}");
        switched_on.extend((value == "on").then_some(target));
    }
    let (first, sensor, time) = (random.usize(..devices), sensor(&mut random), one_of(&mut random, &TIMES));
    let [own, other] = [first, (first + 1) % devices].map(|number| format!("d{number}"));
    let _ = match random.u8(..6) {
        0 => writeln!(out, "never {own} is on while {sensor} is high"),
        1 => writeln!(out, "always {own} is on while {sensor} is high"),
        2 => writeln!(out, "never {own} is on while {other} is on"),
        3 => writeln!(out, "never {own} is on for more than {time}"),
        4 => writeln!(out, "always {own} becomes on within {time} after {sensor} becomes high"),
        _ => writeln!(out, "never {own} becomes on while {sensor} is high"),
    };
    out
}

/// The text with more rules, up to this many. They switch lamps by sensors, some by the text's own.
pub fn padded(text: &str, rules: usize) -> String {
    let (own, mut out) = (text.lines().filter(|line| line.starts_with("rule ")).count(), text.to_owned());
    let sensor = |line: &str| {
        let (name, values) = line.strip_prefix("sensor ")?.split_once(": ")?;
        values.split_once(" | ").map(|(rest, raised)| [name, rest, raised].map(str::to_owned))
    };
    let mut sensors = text.lines().filter_map(sensor);
    for number in (0..rules.saturating_sub(own)).step_by(2) {
        let [name, rest, raised] = sensors.next().unwrap_or_else(|| {
            let _ = writeln!(out, "sensor motion{number}: still | moving");
            [format!("motion{number}"), "still".to_owned(), "moving".to_owned()]
        });
        let _ = writeln!(
            out,
            "device lamp{number}: off | on\nrule light{number}: when {name} becomes {raised} then lamp{number} = on"
        );
        if own + number + 1 < rules {
            let _ = writeln!(out, "rule dark{number}: when {name} becomes {rest} for 2min then lamp{number} = off");
        }
    }
    out
}
