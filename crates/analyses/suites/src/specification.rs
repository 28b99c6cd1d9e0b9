//! What a device should do, as a tester needs to know it.

use kripke_chart::{Behaviour, Kind};
use kripke_logic::graph::{self, Node};
use kripke_model::{Arc, Numbering, StateGraph, Stimulus};
use kripke_source::Span;

/// What goes with an arc besides its input and output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Detail {
    /// A person has to do it.
    pub is_manual: bool,
    /// It cannot be undone.
    pub is_destructive: bool,
    /// The state has no transition for the input, and must do nothing.
    pub is_refusal: bool,
    pub entries: Vec<String>,
    pub requirements: Vec<String>,
}

impl Detail {
    /// How it is done, as a checklist says it.
    pub fn way(&self) -> String {
        format!(
            "{}{}",
            if self.is_manual { "manual" } else { "automatic" },
            if self.is_destructive { ", destructive" } else { "" }
        )
    }
}

#[derive(Clone, Debug)]
pub struct Specification {
    pub graph: StateGraph,
    details: Numbering<Detail>,
    /// By arc: its detail's number, its place, and the number of its transition.
    arcs: Vec<(u32, Option<Span>, u32)>,
    /// Arcs that differ only in the values of variables are one transition.
    pub transitions: usize,
    /// For each of those but the refusals, the transitions of the chart that it takes.
    fired: Vec<Vec<usize>>,
    /// The user's transitions that no run takes, each with the reason.
    pub untestable: Vec<Untestable>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Untestable {
    pub transition: String,
    pub reason: &'static str,
    pub span: Span,
    pub entries: Vec<String>,
    pub requirements: Vec<String>,
}

fn requirements(text: &str) -> impl Iterator<Item = String> {
    text.split([',', ';']).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned)
}

impl From<StateGraph> for Specification {
    fn from(graph: StateGraph) -> Self {
        let mut details = Numbering::default();
        let plain = details.number(Detail::default());
        let arcs = (0..graph.arcs.len() as u32).map(|arc| (plain, None, arc)).collect();
        Self {
            transitions: graph.arcs.len(),
            fired: Vec::new(),
            graph,
            details,
            arcs,
            untestable: Vec::new(),
            assumptions: Vec::new(),
        }
    }
}

impl From<Behaviour<'_>> for Specification {
    fn from(behaviour: Behaviour<'_>) -> Self {
        let (chart, graph) = (behaviour.chart(), &behaviour.graph);
        let detail = |labels: &[usize]| {
            let labels = || labels.iter().map(|&label| &chart.labels[label]);
            let is = |kinds: &[&str]| {
                labels().any(|label| label.all_kinds().iter().any(|kind| kinds.contains(&kind.as_str())))
            };
            let entries = labels().flat_map(|label| label.entries()).map(|entry| entry.name.to_owned()).collect();
            let requirements = labels().flat_map(|label| requirements(&label.requirement)).collect();
            Detail {
                is_manual: is(&["manual", "physical", "sensor"]),
                is_destructive: is(&["destructive"]),
                is_refusal: false,
                entries,
                requirements,
            }
        };
        let (mut details, mut kinds, mut transitions) =
            (Numbering::default(), Numbering::<Vec<usize>>::default(), Numbering::default());
        let (mut detail_of, mut arcs, mut names) = (Vec::new(), Vec::new(), Numbering::default());
        for vertex in &graph.states {
            let name = names.number(&vertex.name);
            for arc in vertex.arcs.clone() {
                let fired: Vec<usize> = behaviour.fired(arc).collect();
                let kind = kinds.number(fired.iter().map(|&id| chart.transitions[id].label).collect()) as usize;
                detail_of.extend((kind == detail_of.len()).then(|| details.number(detail(&kinds.items[kind]))));
                arcs.push((
                    detail_of[kind],
                    fired.first().map(|&id| chart.transitions[id].span),
                    transitions.number((name, fired)),
                ));
            }
        }
        let mut is_reached = vec![false; chart.states.len()];
        for &state in (0..graph.states.len() as u32).flat_map(|state| behaviour.active(state)) {
            is_reached[behaviour.machine.written_state(state)] = true;
        }
        let untestable = |id: usize| {
            let (transition, Detail { entries, requirements, .. }) =
                (&chart.transitions[id], detail(&[chart.transitions[id].label]));
            let reason = match chart.states[transition.source].kind {
                _ if transition.is_disabled => "it is blocked or left out",
                Kind::Plain | Kind::Parallel if !is_reached[transition.source] => "its state cannot be reached",
                _ => "no run reaches it with its guard true and nothing else coming first",
            };
            Untestable { transition: chart.describe(id), reason, span: transition.span, entries, requirements }
        };
        let untaken = behaviour
            .taken()
            .into_iter()
            .enumerate()
            .filter(|&(id, is_taken)| !is_taken && !chart.transitions[id].is_implied);
        let (untestable, assumptions, fired) = (
            untaken.map(|(id, _)| untestable(id)).collect(),
            behaviour.assumptions(),
            transitions.items.into_iter().map(|(_, fired)| fired).collect::<Vec<_>>(),
        );
        Self { graph: behaviour.graph, details, arcs, transitions: fired.len(), fired, untestable, assumptions }
    }
}

impl Specification {
    pub fn detail(&self, arc: usize) -> &Detail {
        &self.details.items[self.arcs[arc].0 as usize]
    }

    pub fn span(&self, arc: usize) -> Option<Span> {
        self.arcs[arc].1
    }

    pub fn transition(&self, arc: usize) -> usize {
        self.arcs[arc].2 as usize
    }

    /// The transitions of the chart, if there is one, that the arc takes.
    pub fn fired(&self, arc: usize) -> &[usize] {
        self.fired.get(self.transition(arc)).map_or(&[], Vec::as_slice)
    }

    pub fn input(&self, arc: usize) -> &Stimulus {
        &self.graph.inputs[self.graph.arcs[arc].input as usize]
    }

    pub fn output(&self, arc: usize) -> &str {
        &self.graph.outputs[self.graph.arcs[arc].output as usize]
    }

    pub fn source(&self, arc: usize) -> u32 {
        self.graph.states.partition_point(|state| state.arcs.end <= arc) as u32
    }

    /// The arcs of a shortest way between two states.
    pub fn way(&self, from: u32, to: u32, is_allowed: impl Fn(usize) -> bool) -> Option<Vec<u32>> {
        // An arc's marks carry its number.
        let mut arcs = |state: Node, arcs: &mut Vec<graph::Arc>| {
            let allowed = self.graph.states[state as usize].arcs.clone().filter(|&arc| is_allowed(arc));
            arcs.extend(
                allowed
                    .map(|arc| graph::Arc { target: self.graph.arcs[arc].target.into(), marks: arc as graph::Marks }),
            );
            Ok::<(), std::convert::Infallible>(())
        };
        let Ok(path) = graph::path_to(&mut arcs, &[from.into()], |state| state == to.into());
        path.map(|path| path.arcs.iter().map(|arc| arc.marks as u32).collect())
    }

    /// As in `off -> lit: power on [paired] / glow`.
    pub fn describe(&self, arc: usize) -> String {
        let [source, target] =
            [self.source(arc), self.graph.arcs[arc].target].map(|state| &self.graph.states[state as usize]);
        match self.graph.label(&self.graph.arcs[arc]) {
            label if self.detail(arc).is_refusal => format!("{source} refuses {label}"),
            label if label.is_empty() => format!("{source} -> {target}"),
            label => format!("{source} -> {target}: {label}"),
        }
    }

    /// Each state is given a loop with no output for every trigger that it does not take. One in which a run has ended
    /// is too, since a device is still there. The triggers keep the kinds that they have elsewhere.
    pub fn with_refusals(mut self) -> Self {
        let (mut inputs, mut outputs, mut triggers) =
            (Numbering::default(), Numbering::default(), std::collections::BTreeMap::<u32, Detail>::new());
        self.graph.inputs.iter().for_each(|input| _ = inputs.number(input.clone()));
        self.graph.outputs.iter().for_each(|output| _ = outputs.number(output.clone()));
        let bare: Vec<u32> = self
            .graph
            .inputs
            .iter()
            .map(|input| inputs.number(Stimulus { trigger: input.trigger.clone(), ..Stimulus::default() }))
            .collect();
        for arc in (0..self.arcs.len()).filter(|&arc| !self.input(arc).trigger.is_empty()) {
            let (own, detail) =
                (self.detail(arc), triggers.entry(bare[self.graph.arcs[arc].input as usize]).or_default());
            (detail.is_refusal, detail.is_manual, detail.is_destructive) =
                (true, detail.is_manual || own.is_manual, detail.is_destructive || own.is_destructive);
        }
        let triggers: Vec<(u32, u32)> =
            triggers.into_iter().map(|(input, detail)| (input, self.details.number(detail))).collect();
        let (silence, mut refusals) = (outputs.number(String::new()), Numbering::default());
        let (old_arcs, old_notes) = (std::mem::take(&mut self.graph.arcs), std::mem::take(&mut self.arcs));
        for (state, vertex) in (0..).zip(&mut self.graph.states) {
            let (first, own) = (self.graph.arcs.len(), &old_arcs[vertex.arcs.clone()]);
            self.graph.arcs.extend(own);
            self.arcs.extend(&old_notes[vertex.arcs.clone()]);
            let taken: rustc_hash::FxHashSet<u32> = own.iter().map(|arc| bare[arc.input as usize]).collect();
            for &(input, detail) in triggers.iter().filter(|(input, _)| !taken.contains(input)) {
                let place = if vertex.name.is_empty() { Err(state) } else { Ok(vertex.name.clone()) };
                self.graph.arcs.push(Arc { input, output: silence, target: state });
                self.arcs.push((detail, vertex.span, self.transitions as u32 + refusals.number((place, input))));
            }
            vertex.arcs = first..self.graph.arcs.len();
        }
        (self.graph.inputs, self.graph.outputs) = (inputs.items, outputs.items);
        Self { transitions: self.transitions + refusals.items.len(), ..self }
    }

    /// An arc that has the same state and input as another.
    pub fn ambiguity(&self) -> Option<usize> {
        let mut last_source = vec![u32::MAX; self.graph.inputs.len()];
        let mut arcs =
            (0..).zip(&self.graph.states).flat_map(|(state, vertex)| vertex.arcs.clone().map(move |arc| (state, arc)));
        arcs.find(|&(state, arc)| {
            std::mem::replace(&mut last_source[self.graph.arcs[arc].input as usize], state) == state
        })
        .map(|(_, arc)| arc)
    }
}
