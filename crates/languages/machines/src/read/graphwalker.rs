//! GraphWalker's JSON. Its guards and actions are read as text, and never run.

use std::collections::BTreeMap;

use kripke_chart::{Chart, Label, ROOT, StateId, Transition, Waiver};
use kripke_model::Place;
use kripke_source::{Diagnostic, Result, Span};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Builder, Text};

#[derive(Deserialize)]
struct File<'a> {
    name: Option<String>,
    #[serde(borrow)]
    models: Vec<Model<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Model<'a> {
    name: Option<String>,
    start_element_id: Option<String>,
    actions: Option<Vec<String>>,
    #[serde(borrow)]
    vertices: Vec<&'a RawValue>,
    #[serde(borrow)]
    edges: Vec<&'a RawValue>,
}

/// A vertex or an edge.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Element {
    id: Option<String>,
    name: Option<String>,
    shared_state: Option<String>,
    source_vertex_id: Option<String>,
    target_vertex_id: Option<String>,
    guard: Option<String>,
    actions: Option<Vec<String>>,
    requirements: Option<Vec<String>>,
    properties: Value,
}

fn given(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default().trim()
}

fn script<'a>(actions: impl IntoIterator<Item = &'a Vec<String>>) -> String {
    let lines =
        actions.into_iter().flatten().map(|action| action.replace('\n', " ").trim().trim_end_matches(';').to_owned());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
}

impl Element {
    fn is_blocked(&self) -> bool {
        self.properties["blocked"] == true || self.properties["blocked"] == "true"
    }
}

fn parse<'a, T: Deserialize<'a>>(text: Text<'_>, part: &'a str) -> Result<T> {
    serde_json::from_str(part).map_err(|error| {
        let line = part.lines().take(error.line().max(1)).last().unwrap_or(part);
        let at = line.floor_char_boundary(error.column().saturating_sub(1));
        let cause = error.to_string();
        text.error(
            &line[at..at],
            format!("this is no GraphWalker model: {}", cause.split(" at line ").next().unwrap_or_default()),
        )
    })
}

fn elements(text: Text<'_>, raw: &[&RawValue]) -> Result<Vec<(Element, Span)>> {
    raw.iter().map(|raw| Ok((parse(text, raw.get())?, text.span(&raw.get()[..1])))).collect()
}

pub fn read(builder: &mut Builder<'_>, text: Text<'_>) -> Result<()> {
    let File { name, models } = parse(text, text.whole)?;
    builder.chart.title = name.or_else(|| models.first()?.name.clone()).unwrap_or_default();
    let vertices = models.iter().map(|model| elements(text, &model.vertices)).collect::<Result<Vec<_>>>()?;
    let mut uses = FxHashMap::<&str, usize>::default();
    vertices.iter().flatten().for_each(|(vertex, _)| *uses.entry(given(&vertex.name)).or_default() += 1);
    let (mut shared, mut starts) = (BTreeMap::<&str, Vec<StateId>>::new(), Vec::new());
    for (number, (model, vertices)) in models.iter().zip(&vertices).enumerate() {
        let mut states = FxHashMap::default();
        for (vertex, span) in vertices {
            let id = if models.len() == 1 {
                given(&vertex.id).to_owned()
            } else {
                format!("{}.{}", number + 1, given(&vertex.id))
            };
            let name = match given(&vertex.name) {
                "" => id.clone(),
                name if uses[name] > 1 => format!("{name}.{id}"),
                name => name.to_owned(),
            };
            let state = builder.state(&name, ROOT, *span);
            builder.chart.states[state].id = Some(id.clone());
            builder.chart.states[state].entry = script(&vertex.actions);
            states.insert(given(&vertex.id), (state, vertex.is_blocked()));
            shared.entry(given(&vertex.shared_state)).or_default().push(state);
            let reason = Place { span: *span, text: "it is blocked".to_owned() };
            builder.chart.waivers.extend(vertex.is_blocked().then(|| Waiver {
                kind: "unreachable".to_owned(),
                states: vec![id],
                reason,
            }));
        }
        let start_id = Some(given(&model.start_element_id)).filter(|id| !id.is_empty());
        let mut start =
            start_id.and_then(|id| states.get(id)).map(|&(state, _)| (state, None, builder.chart.states[state].span));
        for (edge, span) in elements(text, &model.edges)? {
            let end = |id: &str| {
                states.get(id).copied().ok_or_else(|| {
                    Diagnostic::at(span, format!("this edge names a vertex `{id}` that its model lacks"))
                })
            };
            let is_start = start_id == Some(given(&edge.id));
            if given(&edge.target_vertex_id).is_empty() {
                return Err(Diagnostic::at(span, "this edge has no `targetVertexId`"));
            }
            let (target, is_target_blocked) = end(given(&edge.target_vertex_id))?;
            if given(&edge.source_vertex_id).is_empty() {
                start = if is_start || start.is_none() && start_id.is_none() {
                    Some((target, edge.actions, span))
                } else {
                    start
                };
                continue;
            }
            let (source, _) = end(given(&edge.source_vertex_id))?;
            start = if is_start { Some((source, None, span)) } else { start };
            let label = builder.chart.add_label(Label {
                trigger: given(&edge.name).to_owned(),
                guard: given(&edge.guard).trim_end_matches(';').replace('\n', " "),
                action: script(&edge.actions),
                requirement: edge.requirements.iter().flatten().cloned().collect::<Vec<_>>().join(", "),
                ..Label::default()
            });
            let is_disabled = edge.is_blocked() || is_target_blocked;
            builder
                .chart
                .transitions
                .push(Transition { is_disabled, ..Transition::new(source, Some(target), label, span) });
        }
        starts.extend(start);
    }
    let setup = || models.iter().flat_map(|model| &model.actions);
    // Of several models, a run begins in the first that has a start.
    if let Some((state, actions, span)) = starts.into_iter().next() {
        let label = builder.chart.add_label(Label { action: script(setup().chain(&actions)), ..Label::default() });
        builder.start(ROOT, state, label, span);
    } else {
        builder.chart.states[ROOT].entry = script(setup());
    }
    shared.remove("");
    for group in shared.into_values() {
        for (&source, &target) in group.iter().flat_map(|source| group.iter().map(move |target| (source, target))) {
            let jump = Transition::new(source, Some(target), Chart::BLANK, builder.chart.states[source].span).implied();
            builder.chart.transitions.extend((source != target).then_some(jump));
        }
    }
    Ok(())
}
