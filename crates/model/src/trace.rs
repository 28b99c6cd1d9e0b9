//! A run told in the user's terms. It refers to the sources, and no longer to the model.

use std::sync::Arc;

use kripke_source::Span;

use crate::{Event, ExprId, Firing, Interpreter, Model, Part, Replay, Role, Run, State, Variable};

/// A run of more moves than this is told only at its ends, since a told step takes ten times a move's memory.
const LONGEST_TOLD: usize = 100_000;
const TOLD_AT_EACH_END: usize = 5_000;
const CHANGE_BYTES: usize = size_of::<Change>() + 64;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Which of the initial states it starts from. A synchronous model may have too many to number.
    pub start: u32,
    /// For a synchronous model, the state that it starts from.
    pub initial: Arc<[Change]>,
    pub steps: Vec<TraceStep>,
    /// The parts of the formula that it refutes, where each step is one instant.
    pub truths: Vec<crate::Truth>,
    /// The step at which a loop begins. At the end of the steps, it means that the last state repeats.
    pub loop_start: Option<usize>,
    /// A very long trace lacks its middle: this many steps, which came before the step with this index.
    pub left_out: Option<(usize, usize)>,
    /// What is wrong at the end, in a sentence.
    pub conclusion: String,
    /// The place that the conclusion is about.
    pub span: Option<Span>,
    /// The values that matter at the end.
    pub values: Vec<Change>,
    /// Where the processes that matter stand at the end.
    pub standing: Vec<Standing>,
    /// In a home, these stand in for the steps.
    pub timeline: Vec<crate::Moment>,
    /// In a home, what the world does and when, as JSON that a simulation takes.
    pub replay: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TraceStep {
    /// For each move of the step, its place among the moves that were open. This is what a replay follows. In a
    /// synchronous model there are none, and a replay follows the values.
    pub choices: Vec<u32>,
    /// The initiator's first. None in a synchronous model.
    pub statements: Vec<Statement>,
    pub inputs: Vec<Change>,
    pub changes: Vec<Change>,
    /// Messages sent and received, and processes started.
    pub events: Vec<String>,
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub process: String,
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub name: String,
    pub value: String,
}

/// A process, and the statements that it could take next.
#[derive(Clone, Debug)]
pub struct Standing {
    pub process: String,
    pub span: Option<Span>,
    pub next: Vec<String>,
    pub valid_end: bool,
}

impl Trace {
    /// Who makes each statement, and then who stands at the end. In a state diagram, these are the states of the run.
    pub fn actors(&self) -> impl Iterator<Item = &str> {
        let statements = self.steps.iter().flat_map(|step| &step.statements);
        statements.map(|one| one.process.as_str()).chain(self.standing.iter().map(|one| one.process.as_str()))
    }

    /// A quick guess at the memory that it takes.
    pub fn bytes(&self) -> usize {
        let changes = self.steps.last().map_or(0, |last| 2 + last.changes.len() + last.inputs.len());
        CHANGE_BYTES * (self.initial.len() + self.steps.len() * changes)
    }

    /// Tells a run, with no conclusion yet, and gives its last point. `None` if the model does not allow the run.
    pub fn tell<'a>(model: &'a Model, run: &Run) -> Option<(Self, Replay<'a>)> {
        let (mut trace, mut point) = (Self::default(), Replay::start(model, &run.initial)?);
        if model.is_synchronous() || model.chance.is_some() {
            trace.initial = point.values().into();
        }
        if !model.is_synchronous() {
            let setups = Interpreter::new(model).initial();
            trace.start = setups.iter().position(|setup| setup.taken.picks == run.initial)? as u32;
        }
        for (position, wanted) in run.moves.iter().enumerate() {
            if run.loop_start == Some(position) {
                trace.loop_start = Some(trace.steps.len());
            }
            if run.moves.len() > LONGEST_TOLD
                && (TOLD_AT_EACH_END..run.moves.len() - TOLD_AT_EACH_END).contains(&position)
            {
                let next = point.after_move(wanted)?;
                trace.left_out.get_or_insert((0, trace.steps.len())).0 += usize::from(!point.is_unwritten(&next.last));
                point = next;
                continue;
            }
            let options = if model.is_synchronous() { vec![point.after_move(wanted)?.last] } else { point.options() };
            let odds = model.odds(&options);
            let (firing, choice) = options.into_iter().zip(0..).find(|(firing, _)| firing.taken == *wanted)?;
            trace.extend(&point, &firing, (!model.is_synchronous()).then_some(choice), odds(&firing));
            point = point.after(firing);
        }
        trace.loop_start = trace.loop_start.or(run.loop_start.map(|_| trace.steps.len()));
        Some((trace, point))
    }

    /// Adds the move that was option `choice` at `point`. One that the user did not write joins the step before.
    fn extend(&mut self, point: &Replay<'_>, firing: &Firing, choice: Option<u32>, odds: Option<String>) {
        let step = TraceStep { choices: Vec::from_iter(choice), ..point.describe(firing, odds) };
        match self.steps.last_mut() {
            Some(last) if point.is_unwritten(firing) => last.choices.extend(choice),
            _ => self.steps.push(step),
        }
    }
}

impl Replay<'_> {
    fn origin(&self, part: Part) -> &crate::Origin {
        &Interpreter::new(self.model).location(self.state(), part.process).edges[part.edge as usize].origin
    }

    /// Whether the move only finishes off the last one, with no statement of its own.
    pub fn is_unwritten(&self, firing: &Firing) -> bool {
        matches!(*firing.taken.parts, [only] if self.last.holder == Some(only.process) && self.origin(only).text.is_empty())
    }

    /// One of the options here, with its [odds](Model::odds), in the user's terms.
    pub fn describe(&self, firing: &Firing, odds: Option<String>) -> TraceStep {
        let (model, interpreter) = (self.model, Interpreter::new(self.model));
        let statement = |&part: &Part| Statement {
            process: interpreter.location(self.state(), part.process).owner.to_string(),
            span: self.origin(part).span,
            text: self.origin(part).text.to_string(),
        };
        let statements = firing.taken.parts.iter().filter(|_| !model.is_synchronous()).map(statement).collect();
        let events = Vec::from_iter(odds);
        let mut step = TraceStep { statements, events, ..TraceStep::default() };
        for (_, variable) in model.variables().filter(|(_, variable)| is_shown(model, &firing.state, variable)) {
            let differs = |cell: usize| self.state().0[cell] != firing.state.0[cell];
            let own = step.statements.first().filter(|_| step.statements.len() == 1).map(|only| only.process.as_str());
            step.changes.extend(values(model, &firing.state, variable, own, differs));
        }
        let message = |fields, values| model.message(fields, values);
        for event in &firing.events {
            step.events.push(match event {
                Event::Appended(queue, values) => {
                    format!("sent {} on {}", message(&model[*queue].fields, values), model[*queue].name)
                }
                Event::Removed(queue, values) => {
                    format!("received {} from {}", message(&model[*queue].fields, values), model[*queue].name)
                }
                Event::Passed(channel, values) => {
                    format!("passed {} over {}", message(&model[*channel].fields, values), model[*channel].name)
                }
                Event::Started(process) => format!("started {}", interpreter.location(&firing.state, *process).owner),
                Event::Printed(text) => {
                    step.output.push_str(text);
                    continue;
                }
                Event::Input(input, elements) => {
                    let value = model.written(&model[*input], elements);
                    step.inputs.push(Change { name: model[*input].name.clone(), value });
                    continue;
                }
                Event::AssertionFailed(_) => continue,
            });
        }
        step
    }

    /// Every variable that the user can see here, and the contents of every queue that has any.
    pub fn values(&self) -> Vec<Change> {
        let (model, state) = (self.model, self.state());
        let shown = model.variables().filter(|(_, variable)| is_shown(model, state, variable));
        let mut all: Vec<Change> =
            shown.flat_map(|(_, variable)| values(model, state, variable, None, |_| true)).collect();
        all.extend(model.queues.iter().map(|queue| self.contents(queue)).filter(|queue| queue.value != "empty"));
        all
    }

    pub(crate) fn contents(&self, queue: &crate::Queue) -> Change {
        let (model, state) = (self.model, self.state());
        let field = |field: &Variable, place| model.value_name(field.names, state.0[field.cells()][place]);
        let message = |place| queue.fields.iter().map(|&id| field(&model[id], place)).collect::<Vec<_>>().join(",");
        let length = Interpreter::new(model).scalar(state, queue.length) as usize;
        let messages: String = (0..length).map(|place| format!("[{}]", message(place))).collect();
        Change { name: queue.name.clone(), value: if length == 0 { "empty".to_owned() } else { messages } }
    }

    /// The values that the expressions read here.
    pub fn values_in(&self, expressions: &[ExprId]) -> Vec<Change> {
        let (model, state) = (self.model, self.state());
        let (mut cells, mut queues) = (Vec::new(), Vec::new());
        model.walk(expressions.iter().copied(), |node| {
            if let crate::Expr::HasRoom(queue) | crate::Expr::HasMessage(queue) = node {
                queues.push(queue.index());
            } else if let crate::Expr::Read(variable, index) = node {
                let element = Interpreter::new(model).evaluate(state, index);
                cells.extend(element.map(|element| (variable, model[variable].cells().start + element as usize)));
                queues.extend(model.queues.iter().position(|queue| queue.length == variable));
            }
        });
        cells.sort_unstable();
        cells.dedup_by(|a, b| a == b || a.0 == b.0 && model[a.0].word.is_some());
        queues.sort_unstable();
        queues.dedup();
        let shown = cells.into_iter().filter(|&(variable, _)| is_shown(model, state, &model[variable]));
        let found =
            shown.flat_map(|(variable, wanted)| values(model, state, &model[variable], None, |cell| cell == wanted));
        found.chain(queues.into_iter().map(|queue| self.contents(&model.queues[queue]))).collect()
    }

    /// Where each process that is present stands.
    pub fn standing(&self) -> Vec<Standing> {
        self.standing_of(|_| true)
    }

    /// Where the processes stand whose locations the expressions test, and with `also_blocked` those short of an end.
    pub fn standing_in(&self, expressions: &[ExprId], also_blocked: bool) -> Vec<Standing> {
        let (read, interpreter) = (self.model.variables_in(expressions.iter().copied()), Interpreter::new(self.model));
        self.standing_of(|process| {
            read.contains(&self.model[process].location)
                || also_blocked && !interpreter.location(self.state(), process).valid_end
        })
    }

    fn standing_of(&self, wanted: impl Fn(crate::ProcessId) -> bool) -> Vec<Standing> {
        let processes = self.model.actors().filter(|&(process, _)| wanted(process));
        let locations = processes.map(|(process, _)| Interpreter::new(self.model).location(self.state(), process));
        let standing = locations.filter(|location| !location.owner.is_empty()).map(|location| {
            let mut next: Vec<String> = location.edges.iter().map(|edge| edge.origin.text.to_string()).collect();
            next.dedup();
            Standing { process: location.owner.to_string(), span: location.span, next, valid_end: location.valid_end }
        });
        standing.collect()
    }
}

pub(crate) fn is_shown(model: &Model, state: &State, variable: &Variable) -> bool {
    let at = |process: crate::ProcessId| Interpreter::new(model).scalar(state, model[process].location) as u32;
    variable.role == Role::Declared
        && variable.lifetime.as_ref().is_none_or(|lifetime| lifetime.locations.contains(&at(lifetime.process)))
}

/// The `wanted` cells of a variable. A local has its owner's name in front, unless the owner is `own`.
pub(crate) fn values(
    model: &Model,
    state: &State,
    variable: &Variable,
    own: Option<&str>,
    wanted: impl Fn(usize) -> bool,
) -> Vec<Change> {
    if variable.word.is_some() {
        let change =
            || Change { name: variable.name.clone(), value: model.written(variable, &state.0[variable.cells()]) };
        return Vec::from_iter(variable.cells().any(wanted).then(change));
    }
    let owner =
        variable.lifetime.as_ref().map(|lifetime| &*Interpreter::new(model).location(state, lifetime.process).owner);
    let change = |(element, cell): (usize, usize)| {
        let prefix = owner.filter(|&owner| Some(owner) != own).map_or_else(String::new, |owner| format!("{owner}:"));
        Change {
            name: prefix + &variable.element_name(element),
            value: model.value_name(variable.names, state.0[cell]),
        }
    };
    variable.cells().enumerate().filter(|&(_, cell)| wanted(cell)).map(change).collect()
}
