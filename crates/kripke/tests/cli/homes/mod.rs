//! Home Assistant configurations and files of rules.

mod actions;
mod commands;
mod entities;
mod environment;
mod findings;
mod meaning;
mod proofs;
mod reading;
mod repairs;
mod rules;
mod soundness;
mod templates;
mod triggers;
mod validation;

use kripke::{Input, Outcome, Search, System};
use serde_json::{Value, json};

fn read(name: &str, text: &str) -> System {
    System::from_text(name, text, &Input::default()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn check(name: &str, text: &str) -> Outcome {
    read(name, text).check(&Search::default()).unwrap()
}

/// Each warning as its kind and its subjects, in the order of the alphabet.
fn warnings(outcome: &Outcome) -> Vec<String> {
    let raised = outcome.findings.iter().filter(|finding| finding.is_raised()).map(|finding| {
        let mut subjects = finding.subjects.clone();
        subjects.sort();
        format!("{} {}", finding.kind, subjects.join(" "))
    });
    raised.collect()
}

/// What becomes of an entity, as in `0 on, 10 off`. Each input is a second, and an entity with its state or an event.
fn history(system: &System, inputs: &str, entity: &str) -> String {
    let step = |input: &str| match input.split(' ').collect::<Vec<_>>()[..] {
        [at, event] => json!({ "t": at.parse::<f64>().unwrap(), "event": event }),
        [at, entity, state] => {
            let state = state.parse::<i64>().map_or(json!(state), Value::from);
            json!({ "t": at.parse::<f64>().unwrap(), "entity": entity, "state": state })
        }
        _ => panic!("{input}"),
    };
    let timeline = json!({ "start": "2026-03-02T12:00:00Z", "steps": inputs.split(", ").map(step).collect::<Value>() });
    let run = system.run_home(Some(&timeline.to_string()), 0, 0).unwrap();
    let own = run.history.iter().filter(|(_, name, _)| name == entity);
    own.map(|(at, _, value)| format!("{at} {}", value.to_string().trim_matches('"'))).collect::<Vec<_>>().join(", ")
}

const ON: &str = "{action: light.turn_on, entity_id: light.l}";
const OFF: &str = "{action: light.turn_off, entity_id: light.l}";
const TOGGLE: &str = "{action: light.toggle, entity_id: light.l}";
const TELL: &str = "{action: notify.notify, data: {message: hello}}";

/// A state trigger, on the light `l` or on a binary sensor.
fn to(name: &str, state: &str) -> String {
    format!("{{trigger: state, entity_id: {}, to: '{state}'}}", entity(name))
}

fn held(name: &str, state: &str, seconds: u32) -> String {
    to(name, state).replace('}', &format!(", for: {seconds}}}"))
}

fn is(name: &str, state: &str) -> String {
    format!("{{condition: state, entity_id: {}, state: '{state}'}}", entity(name))
}

fn entity(name: &str) -> String {
    format!("{}.{name}", if name == "l" { "light" } else { "binary_sensor" })
}

/// An automation as one line of a list. `more` has further keys.
fn rule(id: &str, triggers: &str, actions: &[&str], more: &str) -> String {
    format!("- {{id: '{id}', triggers: [{triggers}], actions: [{}], {more}}}\n", actions.join(", "))
}
