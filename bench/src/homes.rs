//! A Home Assistant configuration of 250 automations and one ten times its size, from the file to the findings.

use anyhow::{Result, ensure};
use kripke_testing::kripke::Kripke;
use serde_json::{Value, json};

use crate::median;

const AUTOMATIONS_IN_A_ROOM: usize = 10;

/// Ten automations, which share the modes of the house and its script, and a light with the next room. Every fifth
/// room has two timers on its fan. Each delay is `unit` seconds or a multiple.
fn room(number: usize, rooms: usize, unit: usize) -> Vec<Value> {
    let named = |kind: &str| format!("{kind}_{number}");
    let [motion, door, window, damp] =
        ["motion", "door", "window", "damp"].map(|kind| named(&format!("binary_sensor.{kind}")));
    let (light, fan, heater, timer) =
        (named("light.ceiling"), named("fan.vent"), named("switch.heater"), named("timer.vent"));
    let next_light = format!("light.ceiling_{}", (number + 1) % rooms);
    let to = |entity: &str, state: &str| json!({ "trigger": "state", "entity_id": entity, "to": state });
    let is = |entity: &str, state: &str| json!({ "condition": "state", "entity_id": entity, "state": state });
    let turn =
        |entity: &str, state: &str| json!({ "action": format!("homeassistant.turn_{state}"), "entity_id": entity });
    let past = |side: &str, limit: u32| json!({ "trigger": "numeric_state", "entity_id": named("sensor.temperature"), side: limit });
    let press = json!({ "trigger": "event", "event_type": "button", "event_data": { "room": number } });
    let is_dark =
        format!("{{{{ states('sensor.lux_{number}') | int(0) < 40 or is_state('sun.sun', 'below_horizon') }}}}");
    let start = json!({ "action": "timer.start", "entity_id": timer, "data": { "duration": 3 * unit } });
    let airing = match number % 5 {
        0 => json!([turn(&fan, "on"), { "delay": unit }, turn(&fan, "off")]),
        _ => json!([turn(&fan, "on"), start]),
    };
    let rules = [
        (to(&motion, "on"), json!([is_dark, is("input_boolean.away", "off")]), turn(&light, "on")),
        (
            json!({ "trigger": "state", "entity_id": motion, "to": "off", "for": 2 * unit }),
            json!([]),
            turn(&light, "off"),
        ),
        (
            press,
            json!([]),
            json!({ "if": is(&light, "on"), "then": [turn(&light, "off"), turn(&next_light, "off")], "else": turn(&light, "on") }),
        ),
        (to(&damp, "on"), json!([]), json!([turn(&fan, "on"), start])),
        (to(&door, "off"), json!([{ "condition": "time", "after": "06:00:00", "before": "23:00:00" }]), airing),
        (
            json!({ "trigger": "event", "event_type": "timer.finished", "event_data": { "entity_id": timer } }),
            json!([]),
            turn(&fan, "off"),
        ),
        (past("below", 19), json!([is(&window, "off")]), turn(&heater, "on")),
        (json!([past("above", 21), to(&window, "on")]), json!([]), turn(&heater, "off")),
        (to("input_boolean.away", "on"), json!([]), json!([turn(&light, "off"), turn(&heater, "off")])),
        (
            to(&window, "on"),
            json!([is("input_boolean.away", "on")]),
            json!({ "action": "script.alert", "data": { "text": window } }),
        ),
    ];
    let automation = |(rule, (triggers, conditions, actions))| json!({ "id": format!("room {number} rule {rule}"), "mode": "restart", "triggers": triggers, "conditions": conditions, "actions": actions });
    rules.into_iter().enumerate().map(automation).collect()
}

pub fn home(rooms: usize, unit: usize) -> Value {
    let alert = json!([{ "action": "notify.notify", "data": { "message": "{{ text }}" } }, { "delay": 4 }]);
    json!({
        "input_boolean": { "away": {} },
        "timer": (0..rooms).map(|number| (format!("vent_{number}"), json!({}))).collect::<Value>(),
        "script": { "alert": { "mode": "queued", "sequence": alert } },
        "automation": (0..rooms).flat_map(|number| room(number, rooms, unit)).collect::<Value>(),
    })
}

pub fn run(kripke: &Kripke, only: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("| home | s | MB | zones |\n| --- | --: | --: | --: |");
    for (rooms, unit, delays) in [(25, 10, "10 s"), (25, 8 * 3600, "8 h"), (250, 10, "10 s")] {
        let name = format!("{} automations, delays from {delays}", rooms * AUTOMATIONS_IN_A_ROOM);
        if !name.contains(only) {
            continue;
        }
        let (file, zones) = (folder.path().join("configuration.yaml"), std::cell::Cell::new(0));
        std::fs::write(&file, format!("{:#}", home(rooms, unit)))?;
        let cost = median(|| {
            let (report, cost): (Value, _) = kripke.run("check", &file, &[])?;
            let is_planted =
                |finding: &&Value| finding["kind"] == "action-breaking" && finding["severity"] == "warning";
            let found = report["findings"].as_array().into_iter().flatten().filter(is_planted).count();
            ensure!(report["results"] == json!([]) && found >= rooms / 5, "{name}: no right answer");
            zones.set(report["states_stored"].as_u64().unwrap_or_default());
            Ok(cost)
        })?;
        println!("| {name} | {:.2} | {} | {} |", cost.time.as_secs_f64(), cost.peak_bytes >> 20, zones.get());
    }
    Ok(())
}
