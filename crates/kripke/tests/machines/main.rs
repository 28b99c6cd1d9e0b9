//! State diagrams and tables, through the library.

mod conversions;
mod defects;
mod diagrams;
mod equivalence;
mod meaning;
mod pictures;
mod properties;
mod tables;

use std::path::{Path, PathBuf};

use kripke::{Comparison, Finding, Input, Outcome, Reading, Search, System};

fn read_with(name: &str, text: &str, reading: Reading) -> System {
    System::from_text(name, text, &Input { reading, ..Input::default() })
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn read(name: &str, text: &str) -> System {
    read_with(name, text, Reading::default())
}

/// The lines of a diagram, with ` | ` between them.
fn plantuml(lines: &str) -> String {
    format!("@startuml\n{}\n@enduml\n", lines.replace(" | ", "\n"))
}

fn uml(lines: &str) -> System {
    read("m.puml", &plantuml(lines))
}

/// Random statecharts with few enough states to be written flat in no time.
fn statecharts(seeds: u64) -> impl Iterator<Item = String> {
    let is_small =
        |text: &String| read("m.puml", text).state_graph(usize::MAX, &Search::default()).unwrap().states.len() <= 100;
    (0..seeds).map(kripke_testing::machines::statechart).filter(is_small)
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn load(path: impl AsRef<Path>) -> System {
    System::load(path, &Input::default()).unwrap()
}

/// `line: message`.
fn refusal(name: &str, text: &str) -> String {
    let error = System::from_text(name, text, &Input::default()).err().expect("it is refused");
    format!("{}: {}", error.json()["errors"][0]["line"], error.diagnostic.message)
}

fn check(system: &mut System) -> Outcome {
    system.check(&Search::default()).unwrap()
}

/// The errors and warnings, each as its kind and its subjects.
fn raised(system: &mut System) -> Vec<String> {
    let told = |finding: &Finding| format!("{} {}", finding.kind, finding.subjects.join(" "));
    check(system).findings.iter().filter(|finding| finding.is_raised()).map(told).collect()
}

/// Every step that can be taken, as `source -> target: label`, in the order of the alphabet.
fn steps(system: &mut System) -> Vec<String> {
    let graph = system.state_graph(1000, &Search::default()).unwrap();
    let mut steps = Vec::new();
    for (number, state) in (0..).zip(&graph.states) {
        let told =
            |arc: &kripke_model::Arc| format!("{state} -> {}: {}", graph.states[arc.target as usize], graph.label(arc));
        steps.extend(graph.arcs_from(number).iter().map(told));
    }
    steps.sort();
    steps
}

/// The states that these inputs can lead to.
fn after(system: &mut System, inputs: &[&str]) -> Vec<String> {
    let graph = system.state_graph(1000, &Search::default()).unwrap();
    let mut states: Vec<u32> = graph.starts.iter().map(|start| start.target).collect();
    for input in inputs {
        let arcs = states.iter().flat_map(|&state| graph.arcs_from(state));
        states =
            arcs.filter(|arc| graph.inputs[arc.input as usize].to_string() == *input).map(|arc| arc.target).collect();
    }
    states.iter().map(|&state| graph.states[state as usize].to_string()).collect()
}

fn compare(requirement: &mut System, design: &mut System) -> Comparison {
    requirement.compare(design, false, &Search::default()).unwrap()
}
