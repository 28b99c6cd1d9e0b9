//! A machine with every state listed, as a tester sees it: inputs, outputs and named states.

use std::fmt;
use std::ops::Range;

use kripke_source::Span;

use crate::{Budget, Change, Guide, Halt, Interpreter, Model, Numbering, Outgrown, Replay, State, Step, Stop, Trace};

/// All its states can be reached, and they are numbered in breadth-first order from the starts.
#[derive(Clone, Debug, Default)]
pub struct StateGraph {
    pub states: Vec<Vertex>,
    /// The arcs into the initial states. They have no input.
    pub starts: Vec<Arc>,
    /// Those of a state lie together.
    pub arcs: Vec<Arc>,
    /// Each is different from the others, and so is each output.
    pub inputs: Vec<Stimulus>,
    pub outputs: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Vertex {
    /// Where control is. Several states may share a name, and differ in their values.
    pub name: String,
    pub values: Vec<Change>,
    /// Whether a run may end here.
    pub is_final: bool,
    pub span: Option<Span>,
    /// Its part of [`StateGraph::arcs`].
    pub arcs: Range<usize>,
}

/// The fields are indices into the graph's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arc {
    pub input: u32,
    pub output: u32,
    pub target: u32,
}

/// What the outside does to take an arc.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stimulus {
    /// Empty where the machine moves by itself.
    pub trigger: String,
    /// What must be so besides, which the machine does not control.
    pub precondition: String,
}

impl fmt::Display for Stimulus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.trigger.as_str(), self.precondition.as_str()) {
            (trigger, "") => out.write_str(trigger),
            ("", precondition) => write!(out, "[{precondition}]"),
            (trigger, precondition) => write!(out, "{trigger} [{precondition}]"),
        }
    }
}

/// The name, and the values in parentheses.
impl fmt::Display for Vertex {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<String> = self.values.iter().map(|one| format!("{} = {}", one.name, one.value)).collect();
        match (self.name.as_str(), values.join(", ").as_str()) {
            (only, "") | ("", only) => out.write_str(only),
            (name, values) => write!(out, "{name} ({values})"),
        }
    }
}

impl StateGraph {
    pub fn arcs_from(&self, state: u32) -> &[Arc] {
        &self.arcs[self.states[state as usize].arcs.clone()]
    }

    /// `input / output`, or as much of that as there is.
    pub fn label(&self, arc: &Arc) -> String {
        match (self.inputs[arc.input as usize].to_string(), self.outputs[arc.output as usize].as_str()) {
            (input, "") => input,
            (input, output) => format!("{input} / {output}").trim_start().to_owned(),
        }
    }

    /// For each state, the other states that its arcs lead to, each once.
    pub fn successors(&self) -> Vec<Vec<usize>> {
        let mut last_seen_from = vec![u32::MAX; self.states.len()];
        let of_state = |state: u32| {
            last_seen_from[state as usize] = state;
            let targets = self.arcs_from(state).iter().map(|arc| arc.target as usize);
            targets.filter(|&target| std::mem::replace(&mut last_seen_from[target], state) != state).collect()
        };
        (0..self.states.len() as u32).map(of_state).collect()
    }

    /// For each state, the state and the arc by which a shortest run arrives. An initial state has none.
    pub fn arrivals(&self) -> Vec<Option<(u32, usize)>> {
        let mut arrivals = vec![None; self.states.len()];
        for (source, vertex) in (0..).zip(&self.states) {
            for arc in vertex.arcs.clone() {
                arrivals[self.arcs[arc].target as usize].get_or_insert((source, arc));
            }
        }
        self.starts.iter().for_each(|start| arrivals[start.target as usize] = None);
        arrivals
    }

    /// Lists a model's states with the interpreter. An input is a step's statements, or its inputs, and an output is
    /// what it prints. A step that fails is left out. Gives the arcs that `trace` takes too, as far as they are there.
    pub fn of(
        model: &Model,
        most_states: usize,
        trace: Option<&Trace>,
        budget: &Budget<'_>,
    ) -> Result<(Self, Vec<usize>), Unlisted> {
        let (interpreter, mut graph) = (Interpreter::new(model), Self::default());
        let mut states = Numbering::<State>::default();
        let (mut inputs, mut outputs) = (Numbering::default(), Numbering::default());
        let (input, output) = (inputs.number(Stimulus::default()), outputs.number(String::new()));
        let is_followed = |halt: &Option<Halt>| match halt {
            Some(Halt::Outgrown(request)) => Err(Unlisted::Outgrown(Outgrown(vec![request.clone()]))),
            Some(Halt::TooLong) => Err(Unlisted::TooMany),
            halt => Ok(halt.is_none()),
        };
        for setup in interpreter.initial() {
            if is_followed(&setup.halt)? && states.find(&setup.state).is_none() {
                graph.starts.push(Arc { input, output, target: states.number(setup.state) });
            }
        }
        while let Some(state) = states.items.get(graph.states.len()).cloned() {
            budget.check().map_err(Unlisted::Stopped)?;
            if states.items.len() > most_states {
                return Err(Unlisted::TooMany);
            }
            let (point, first) = (Replay::at(model, state.clone().into()), graph.arcs.len());
            for step in interpreter.steps(&state, None, Guide::THOROUGH) {
                if is_followed(&step.halt)? {
                    let (trigger, printed) = told(&point, &step);
                    let input = inputs.number(Stimulus { trigger, ..Stimulus::default() });
                    let arc = Arc { input, output: outputs.number(printed), target: states.number(step.state) };
                    graph.arcs.extend(Some(arc).filter(|arc| !graph.arcs[first..].contains(arc)));
                }
            }
            let is_final = first == graph.arcs.len() && !model.is_synchronous() && interpreter.at_valid_end(&state);
            let arcs = first..graph.arcs.len();
            graph.states.push(Vertex { name: String::new(), values: point.values(), is_final, span: None, arcs });
        }
        let visited =
            trace.map(
                |trace| if model.is_synchronous() { graph.by_values(trace) } else { by_choices(model, trace, &states) },
            );
        let arc =
            |pair: &[u32]| graph.states[pair[0] as usize].arcs.clone().find(|&arc| graph.arcs[arc].target == pair[1]);
        let run = visited.unwrap_or_default().windows(2).map_while(arc).collect();
        Ok((Self { inputs: inputs.items, outputs: outputs.items, ..graph }, run))
    }

    /// The states of a trace that tells only its values.
    fn by_values(&self, trace: &Trace) -> Vec<u32> {
        let shows = |arc: &&Arc, changes: &[Change], before: &[Change]| {
            let is_kept =
                |value: &Change| before.contains(value) && changes.iter().all(|change| change.name != value.name);
            self.states[arc.target as usize].values.iter().all(|value| changes.contains(value) || is_kept(value))
        };
        let (first, mut steps) =
            (self.starts.iter().find(|start| shows(start, &trace.initial, &[])), trace.steps.iter());
        let next = |&state: &u32| {
            let changes = &steps.next()?.changes;
            Some(
                self.arcs_from(state)
                    .iter()
                    .find(|arc| shows(arc, changes, &self.states[state as usize].values))?
                    .target,
            )
        };
        std::iter::successors(first.map(|start| start.target), next).collect()
    }
}

/// Why a model's states were not listed.
#[derive(Clone, Debug)]
pub enum Unlisted {
    TooMany,
    Stopped(Stop),
    Outgrown(Outgrown),
}

/// The states of a trace between its steps.
fn by_choices(model: &Model, trace: &Trace, states: &Numbering<State>) -> Vec<u32> {
    let first =
        Interpreter::new(model).initial().into_iter().nth(trace.start as usize).map(|setup| Replay::at(model, setup));
    let mut choices = trace.steps.iter().flat_map(|step| &step.choices);
    let points = std::iter::successors(first, |point| {
        Some(point.after(point.options().into_iter().nth(*choices.next()? as usize)?))
    });
    points.filter(|point| point.holder().is_none()).map_while(|point| states.find(point.state())).collect()
}

/// What begins the step, and all that it prints.
fn told(from: &Replay<'_>, step: &Step) -> (String, String) {
    let (mut point, mut parts) = (from.clone(), Vec::new());
    for taken in &step.moves {
        let next = point.after_move(taken).expect("the interpreter made this move");
        parts.push(point.describe(
            &next.last,
            from.model.chance.as_ref().and_then(|_| from.model.odds(&point.options())(&next.last)),
        ));
        point = next;
    }
    let written = parts[0].statements.iter().filter(|one| !one.text.is_empty());
    let statements = written.map(|one| format!("{}: {}", one.process, one.text));
    let given = parts[0].inputs.iter().map(|one| format!("{} = {}", one.name, one.value));
    let printed: String = parts.iter().map(|part| part.output.as_str()).collect();
    let odds = parts[0].events.iter().filter(|_| from.model.chance.is_some()).cloned();
    (statements.chain(given).chain(odds).collect::<Vec<_>>().join(", "), printed.trim().to_owned())
}
