//! Graphviz DOT.

use std::fmt::Write;

use kripke_chart::{Chart, Kind, StateId, Weighing};

use super::{directives, escaped, label_text, transitions};

fn is_special(one: char, _: &str) -> bool {
    one == '\\'
}

fn entity(code: u32) -> String {
    format!("&#{code};")
}

fn in_quotes(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\\\""))
}

fn quoted(text: &str) -> String {
    in_quotes(&escaped(text, is_special, entity))
}

pub fn write(chart: &Chart) -> String {
    let id = |(number, state): (StateId, &kripke_chart::State)| match state.kind {
        _ if !state.name.is_empty() => quoted(&state.name),
        Kind::Start => "__start0".to_owned(),
        _ => format!("__{number}"),
    };
    let ids: Vec<String> = chart.states.iter().enumerate().map(id).collect();
    let mut out = String::from("digraph {\n");
    if chart.labels.iter().any(|label| !label.action.is_empty()) {
        out += "  // kripke: slash action\n";
    }
    out.extend(
        directives(chart, false, |state| chart.states[state].name.clone()).iter().map(|line| format!("  // {line}\n")),
    );
    if !chart.title.is_empty() {
        let _ = writeln!(out, "  label={}", quoted(&chart.title));
    }
    out += "  node [shape=box, style=rounded]\n";
    for (state, id) in chart.states.iter().zip(&ids).skip(1) {
        let lines =
            [if state.caption.is_empty() { &state.name } else { &state.caption }].into_iter().chain(&state.notes);
        let caption = in_quotes(&lines.map(|line| escaped(line, is_special, entity)).collect::<Vec<_>>().join("\\n"));
        let looks = match state.kind {
            Kind::Start => "shape=point".to_owned(),
            Kind::End => "role=end, shape=point, peripheries=2".to_owned(),
            Kind::Any => "label=\"*\", shape=plaintext".to_owned(),
            Kind::Choice => "role=choice, shape=diamond, style=solid".to_owned(),
            Kind::Fork | Kind::Join => {
                let role = if state.kind == Kind::Fork { "fork" } else { "join" };
                format!("role={role}, label=\"\", style=filled, fillcolor=black, height=0.08")
            }
            _ => {
                let parts = [
                    (caption != *id).then(|| format!("label={caption}")),
                    state.is_final.then(|| "peripheries=2".to_owned()),
                ];
                parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
            }
        };
        let _ = if looks.is_empty() { writeln!(out, "  {id}") } else { writeln!(out, "  {id} [{looks}]") };
    }
    let attributes = |label: &kripke_chart::Label| {
        let weighing = if chart.weighing == Some(Weighing::Rates) { "rate" } else { "probability" };
        let others = [
            ("kind", label.kinds.join(",")),
            (weighing, label.weight.clone()),
            ("requirement", label.requirement.clone()),
            ("mode", label.mode.clone()),
        ];
        let all = [("label", in_quotes(&label_text(label, is_special, entity)))]
            .into_iter()
            .chain(others.map(|(name, value)| (name, quoted(&value))));
        let given: Vec<String> =
            all.filter(|(_, value)| value != "\"\"").map(|(name, value)| format!("{name}={value}")).collect();
        if given.is_empty() { String::new() } else { format!(" [{}]", given.join(", ")) }
    };
    let labels: Vec<String> = chart.labels.iter().map(attributes).collect();
    for transition in transitions(chart) {
        let target = transition.target.unwrap_or(transition.source);
        let _ = writeln!(out, "  {} -> {}{}", ids[transition.source], ids[target], labels[transition.label]);
    }
    out + "}\n"
}
