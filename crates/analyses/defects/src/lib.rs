//! The defects of a statechart that need no property, each with its place and a shortest run to it.

mod reach;
mod sinks;
mod transitions;

use kripke_chart::{Behaviour, Chart, StateId, TransitionId, Waiver, listed};
use kripke_model::{Finding, Place, Severity};
use rustc_hash::FxHashMap;

pub use reach::reach;

/// Further findings of a kind are gathered into one.
const MOST_OF_A_KIND: usize = 50;
const MOST_PLACES: usize = 10;

/// A finding, with the parts of the chart that a picture marks.
#[derive(Clone, Debug)]
pub struct Defect {
    pub finding: Finding,
    pub states: Vec<StateId>,
    pub transitions: Vec<TransitionId>,
    /// The state of the graph that shows it, and what is wrong there.
    witness: Option<(u32, String)>,
}

struct Inspection<'a> {
    behaviour: &'a Behaviour<'a>,
    chart: &'a Chart,
    /// For each state of the tree, the nearest state of the graph in which it is active.
    nearest: Vec<Option<u32>>,
    taken: Vec<bool>,
    /// For each of the chart's states, whether a run rests in it or passes it.
    is_reached: Vec<bool>,
    defects: Vec<Defect>,
}

pub fn defects(behaviour: &Behaviour<'_>) -> Vec<Defect> {
    let (chart, taken) = (behaviour.chart(), behaviour.taken());
    let mut nearest = vec![None; behaviour.machine.tree.kinds.len()];
    for number in 0..behaviour.graph.states.len() as u32 {
        behaviour.active(number).iter().for_each(|&state| _ = nearest[state].get_or_insert(number));
    }
    let mut is_reached: Vec<bool> = nearest[..chart.states.len()].iter().map(Option::is_some).collect();
    for (transition, _) in chart.transitions.iter().zip(&taken).filter(|(_, is_taken)| **is_taken) {
        transition.target.into_iter().chain([transition.source]).for_each(|state| is_reached[state] = true);
    }
    let remark =
        |finding: &Finding| Defect { finding: finding.clone(), states: vec![], transitions: vec![], witness: None };
    let defects = chart.remarks.iter().map(remark).collect();
    let mut inspection = Inspection { behaviour, chart, nearest, taken, is_reached, defects };
    inspection.conflicts();
    inspection.unreachable();
    inspection.sinks();
    inspection.wildcard_escapes();
    inspection.dead_transitions();
    inspection.unhandled();
    inspection.finish()
}

impl Inspection<'_> {
    fn name(&self, state: StateId) -> String {
        self.chart.end_text(state, true)
    }

    fn names(&self, states: &[StateId]) -> String {
        listed(states.iter().map(|&state| self.name(state)))
    }

    fn waiver(&self, kind: &str, subjects: &[String]) -> Option<usize> {
        let applies =
            |waiver: &Waiver| waiver.states.is_empty() || waiver.states.iter().any(|state| subjects.contains(state));
        self.chart.waivers.iter().position(|waiver| waiver.kind == kind && applies(waiver))
    }

    /// Adds a finding about these states. Its place is that of the first transition, or else of the first state.
    fn report(
        &mut self,
        (kind, severity): (&'static str, Severity),
        message: String,
        states: Vec<StateId>,
        transitions: Vec<TransitionId>,
    ) -> &mut Defect {
        let chart = self.chart;
        let subjects = states.iter().flat_map(|&state| chart.ends(state, true)).map(|state| &chart.states[state]);
        let subjects =
            subjects.map(|state| if state.name.is_empty() { state.sign() } else { state.id() }.to_owned()).collect();
        let span = transitions
            .first()
            .map(|&id| chart.transitions[id].span)
            .or(states.first().map(|&state| chart.states[state].span));
        let place = |&id: &TransitionId| {
            let mode = Some(&chart.label(id).mode).filter(|mode| !mode.is_empty()).map(|mode| format!(" (in {mode})"));
            Place { span: chart.transitions[id].span, text: chart.describe(id) + &mode.unwrap_or_default() }
        };
        let places = transitions.iter().take(MOST_PLACES).map(place).collect();
        let finding = Finding { span, places, ..Finding::new(kind, severity, subjects, message) };
        self.defects.push(Defect { finding, states, transitions, witness: None });
        self.defects.last_mut().expect("it was just added")
    }

    /// One finding for each group that hangs together, since one missing arrow often cuts off many states.
    fn unreachable(&mut self) {
        let chart = self.chart;
        let lost: Vec<StateId> =
            chart.named().map(|(state, _)| state).filter(|&state| !self.is_reached[state]).collect();
        let mut waivers = vec![None; chart.states.len()];
        lost.iter().for_each(|&state| {
            waivers[state] = Some(self.waiver("unreachable", &[chart.states[state].id().to_owned()]))
        });
        let mut neighbours = vec![Vec::new(); chart.states.len()];
        let arrows = chart.transitions.iter().filter_map(|one| Some((one.source, one.target?)));
        for (a, b) in arrows.chain(lost.iter().map(|&state| (state, chart.states[state].parent))) {
            if waivers[a].is_some() && waivers[a] == waivers[b] {
                neighbours[a].push(b);
                neighbours[b].push(a);
            }
        }
        let mut groups: Vec<Vec<StateId>> =
            kripke_logic::graph::components_of(&neighbours).into_iter().map(|(group, _)| group).collect();
        groups.retain(|group| waivers[group[0]].is_some());
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort_unstable();
        for group in groups {
            let message = format!("no run reaches {}", self.names(&group));
            self.report(("unreachable", Severity::Warning), message, group, Vec::new());
        }
    }

    /// Applies the waivers, gathers what is too much to list, and adds the runs.
    fn finish(mut self) -> Vec<Defect> {
        let (mut kept, mut is_used) = (Vec::<Defect>::new(), vec![false; self.chart.waivers.len()]);
        let (mut counts, mut gathered) = (FxHashMap::<_, usize>::default(), FxHashMap::default());
        for mut defect in std::mem::take(&mut self.defects) {
            let finding = &mut defect.finding;
            if let Some(waiver) = self.waiver(finding.kind, &finding.subjects) {
                is_used[waiver] = true;
                finding.waive(self.chart.waivers[waiver].reason.clone());
            }
            let group = (finding.kind, finding.severity, finding.waiver.is_some());
            let count = *counts.entry(group).and_modify(|count| *count += 1).or_insert(1);
            if count <= MOST_OF_A_KIND {
                kept.push(defect);
                continue;
            }
            let at = *gathered.entry(group).or_insert_with(|| {
                let finding = Finding { subjects: Vec::new(), places: Vec::new(), ..defect.finding.clone() };
                kept.push(Defect { finding, states: Vec::new(), transitions: Vec::new(), witness: None });
                kept.len() - 1
            });
            kept[at].finding.message = format!("and {} more of this kind, from here on", count - MOST_OF_A_KIND);
            kept[at].finding.subjects.extend(defect.finding.subjects);
            kept[at].states.extend(defect.states);
            kept[at].transitions.extend(defect.transitions);
        }
        let arrivals = std::cell::LazyCell::new(|| self.behaviour.graph.arrivals());
        for defect in &mut kept {
            let trace = |(state, conclusion)| self.behaviour.trace_to(state, &arrivals, conclusion);
            defect.finding.trace = defect.witness.take().map(trace);
        }
        // What is dropped may well take a waived finding with it.
        let is_whole = self.chart.transitions.iter().all(|transition| !transition.is_disabled);
        for (waiver, _) in self.chart.waivers.iter().zip(is_used).filter(|(_, is_used)| is_whole && !is_used) {
            let message = format!("there is no such `{}` to waive", waiver.kind);
            let finding = Finding {
                span: Some(waiver.reason.span),
                ..Finding::new("unused-waiver", Severity::Note, waiver.states.clone(), message)
            };
            kept.push(Defect { finding, states: Vec::new(), transitions: Vec::new(), witness: None });
        }
        kept.sort_by_key(|defect| defect.finding.severity);
        kept
    }
}
