//! Mermaid and PlantUML.

use std::fmt::Write;

use kripke_chart::{Chart, Kind, Label, ROOT, StateId, Transition, Tree};
use rustc_hash::FxHashSet;

use super::{directives, escaped, label_text, one_line, transitions};
use crate::read::{COMPOSITE_DESCRIPTION, identifier};

/// Words that cannot be a state's id.
const RESERVED: [&str; 17] = [
    "state",
    "note",
    "class",
    "classdef",
    "style",
    "direction",
    "end",
    "default",
    "title",
    "hide",
    "scale",
    "as",
    "click",
    "any_state",
    "acctitle",
    "accdescr",
    "statediagram",
];

struct Writer<'a> {
    chart: &'a Chart,
    is_mermaid: bool,
    ids: Vec<String>,
    children: Vec<Vec<StateId>>,
    /// The arrows that are written in each block.
    arrows: Vec<Vec<&'a Transition>>,
    out: String,
}

pub fn write(chart: &Chart, is_mermaid: bool) -> String {
    let is_usable = |id: &str| !RESERVED.contains(&id.to_lowercase().as_str());
    let mut taken: FxHashSet<String> = chart.named().map(|(_, state)| state.name.clone()).collect();
    let id = |state: &kripke_chart::State| match state.kind {
        Kind::Start | Kind::End if state.name.is_empty() || is_mermaid => "[*]".to_owned(),
        Kind::Any => "any_state".to_owned(),
        Kind::History | Kind::DeepHistory if state.name.is_empty() => state.sign().to_owned(),
        _ if !state.name.is_empty() && identifier(&state.name) == state.name && is_usable(&state.name) => {
            state.name.clone()
        }
        _ => {
            let stem = identifier(state.sign().trim_matches(|one| state.name.is_empty() && "()".contains(one)));
            kripke_source::free_name(&stem, "_", |id| is_usable(id) && taken.insert(id.clone()))
        }
    };
    let (ids, count) = (chart.states.iter().map(id).collect(), chart.states.len());
    let mut writer = Writer {
        chart,
        is_mermaid,
        ids,
        children: vec![Vec::new(); count],
        arrows: vec![Vec::new(); count],
        out: String::new(),
    };
    (1..count).for_each(|state| writer.children[chart.states[state].parent].push(state));
    let tree = Tree::of(chart);
    for transition in transitions(chart) {
        let ends = [transition.source, transition.target.unwrap_or(transition.source)];
        let local = ends.into_iter().find(|&end| writer.ids[end] == "[*]" || chart.states[end].kind == Kind::Any);
        let mut around =
            tree.lineage(tree.around(&ends)).filter(|&state| state < count && chart.states[state].kind == Kind::Plain);
        writer.arrows[local.map(|end| chart.states[end].parent).or(around.next()).unwrap_or(ROOT)].push(transition);
    }
    let (title, sign) = (one_line(&chart.title), if is_mermaid { "  %%" } else { "'" });
    writer.out = match (is_mermaid, title.is_empty()) {
        (true, true) => "stateDiagram-v2\n".to_owned(),
        (true, false) => format!("---\ntitle: \"{}\"\n---\nstateDiagram-v2\n", title.replace(['"', '\\'], "'")),
        (false, true) => "@startuml\nhide empty description\n".to_owned(),
        (false, false) => format!("@startuml\ntitle {}\nhide empty description\n", writer.text(&title)),
    };
    let has_actions = chart.labels.iter().any(|label| !label.action.is_empty());
    let finals = chart
        .named()
        .filter(|(_, state)| state.is_final)
        .map(|(state, _)| format!("kripke: final {}", writer.ids[state]));
    let lines = has_actions.then(|| "kripke: slash action".to_owned()).into_iter().chain(finals);
    let lines: String = lines
        .chain(directives(chart, true, |state| writer.ids[state].clone()))
        .map(|line| format!("{sign} {line}\n"))
        .collect();
    writer.out += &lines;
    writer.block(ROOT, usize::from(is_mermaid));
    writer.out + if is_mermaid { "" } else { "@enduml\n" }
}

impl Writer<'_> {
    fn is_special(&self, one: char, rest: &str) -> bool {
        let opens_tag = one == '<' && rest.starts_with(|next: char| next.is_alphabetic() || "/<".contains(next));
        let is_doubled = "*%/_~[-".contains(one) && rest.starts_with(one) && (one != '-' || rest[1..].contains("--"));
        let is_own = if self.is_mermaid {
            "#;:\"".contains(one)
        } else {
            one == '"' || one == '/' && rest.starts_with('\'') || one == '%' && rest.contains('(')
        };
        one == '\\' || opens_tag || is_doubled || is_own
    }

    fn entity(&self, code: u32) -> String {
        if self.is_mermaid { format!("#{code};") } else { format!("<U+{code:04X}>") }
    }

    fn text(&self, text: &str) -> String {
        escaped(text, |one, rest| self.is_special(one, rest), |code| self.entity(code))
    }

    fn label(&self, label: &Label) -> String {
        label_text(label, |one, rest| self.is_special(one, rest), |code| self.entity(code))
    }

    fn line(&mut self, depth: usize, line: &str) {
        let _ = writeln!(self.out, "{:1$}{line}", "", 2 * depth);
    }

    /// How an arrow names its end. A history goes by its owner.
    fn end(&self, state: StateId) -> String {
        let own = &self.chart.states[state];
        let owner = Some(own.parent)
            .filter(|&owner| self.ids[state].starts_with("[H") && !self.chart.states[owner].name.is_empty());
        owner.map_or_else(|| self.ids[state].clone(), |owner| format!("{}{}", self.ids[owner], self.ids[state]))
    }

    fn description(&self, state: StateId, text: &str) -> String {
        let opening = if self.is_mermaid && !self.children[state].is_empty() { COMPOSITE_DESCRIPTION } else { "" };
        format!("{opening}{} : {text}", self.ids[state])
    }

    fn block(&mut self, owner: StateId, depth: usize) {
        let chart = self.chart;
        for (place, child) in self.children[owner].clone().into_iter().enumerate() {
            if chart.states[owner].kind == Kind::Parallel && place > 0 {
                self.line(depth, "--");
            }
            match chart.states[child].name.is_empty() && chart.states[child].kind.is_lasting() {
                true => self.block(child, depth),
                false => self.state(child, depth),
            }
        }
        let mut arrows = std::mem::take(&mut self.arrows[owner]);
        arrows.sort_by_key(|transition| chart.states[transition.source].kind != Kind::Start);
        for transition in arrows {
            let (source, label) = (self.end(transition.source), self.label(&chart.labels[transition.label]));
            let line = match (transition.target, label.as_str()) {
                (None, _) => self.description(transition.source, &format!("internal / {label}")),
                (Some(target), "") => format!("{source} --> {}", self.end(target)),
                (Some(target), _) => format!("{source} --> {} : {label}", self.end(target)),
            };
            self.line(depth, &line);
        }
    }

    fn state(&mut self, id: StateId, depth: usize) {
        let (state, name) = (&self.chart.states[id], self.ids[id].clone());
        let stereotype = match state.kind {
            _ if name.starts_with('[') => return,
            Kind::Plain | Kind::Parallel => "",
            Kind::Any => return self.line(depth, "state \"*\" as any_state"),
            Kind::Choice => " <<choice>>",
            Kind::Fork => " <<fork>>",
            Kind::Join => " <<join>>",
            Kind::Start => " <<start>>",
            Kind::End => " <<end>>",
            Kind::History => " <<history>>",
            Kind::DeepHistory => " <<history*>>",
        };
        let caption = Some(if state.caption.is_empty() { &state.name } else { &state.caption })
            .filter(|&caption| *caption != name && stereotype.is_empty());
        let is_composite = !self.children[id].is_empty();
        let head = match caption {
            Some(caption) => format!("state \"{}\" as {name}", self.text(caption)),
            None if self.is_mermaid && stereotype.is_empty() && !is_composite => name.clone(),
            None => format!("state {name}{stereotype}"),
        };
        self.line(depth, &(head + if is_composite { " {" } else { "" }));
        if is_composite {
            self.block(id, depth + 1);
            self.line(depth, "}");
        }
        let actions =
            [("entry", &state.entry), ("exit", &state.exit)].into_iter().filter(|(_, action)| !action.is_empty());
        let actions = actions.map(|(word, action)| format!("{word} / {}", self.text(action)));
        let notes = state.notes.iter().map(|note| self.text(note).replace('/', &self.entity('/'.into())));
        let mut lines: Vec<String> = actions.chain(notes).collect();
        // Mermaid shows a state's first description in place of its id.
        if self.is_mermaid && caption.is_none() && !is_composite && !lines.is_empty() {
            lines.insert(0, name.clone());
        }
        lines.iter().for_each(|line| self.line(depth, &self.description(id, line)));
    }
}
