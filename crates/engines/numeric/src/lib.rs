//! The numeric engine, for chains and decision processes. Every number that it gives comes with proved bounds.

mod answers;
mod equations;
mod graph;
mod judge;
mod measures;
mod notes;
mod sampling;
mod scalar;
mod space;
mod tables;
mod value;
mod witness;

use kripke_explicit::Settings;
use kripke_model::threads::STACK_BYTES;
use kripke_model::{
    Answer, Budget, FaultId, Finding, Halt, Interpreter, Model, Property, Query, Question, Run, Stop, Table, Verdict,
};
use kripke_source::Span;
use rayon::prelude::*;

use judge::Judge;
pub use sampling::{Sampling, sample};
use space::Space;
pub use tables::Horizon;

/// How a probabilistic model's numbers are wanted.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbers {
    /// The widest that a number's bounds may be, relative to it.
    pub precision: f64,
    /// Work with fractions, wherever the answer is one.
    pub is_exact: bool,
    /// Give a strategy with each best or worst value.
    pub wants_strategies: bool,
    pub distributions: Vec<Horizon>,
}

impl Default for Numbers {
    fn default() -> Self {
        Self { precision: 1e-6, is_exact: false, wants_strategies: false, distributions: Vec::new() }
    }
}

/// A mistake in the model or in a property, which shows only in some state.
#[derive(Debug)]
pub struct Flaw {
    pub span: Option<Span>,
    pub message: String,
    /// It leads to that state.
    pub run: Option<Run>,
}

impl Flaw {
    fn general(message: impl Into<String>) -> Self {
        Self { span: None, message: message.into(), run: None }
    }

    fn of(model: &Model, fault: FaultId, run: Run) -> Self {
        let fault = &model.faults[fault.index()];
        Self { span: Some(fault.span), message: fault.message.clone(), run: Some(run) }
    }

    /// For a run that ends where the model goes wrong.
    fn at_end_of(model: &Model, run: Run) -> Self {
        let Some(end) = run.replay(model, |_| {}) else {
            return Self::general("there are too many initial states to list");
        };
        match std::iter::once(end.last.clone())
            .chain(Interpreter::new(model).moves(end.state(), None))
            .find_map(|firing| firing.halt)
        {
            Some(Halt::Fault(fault)) => Self::of(model, fault, run),
            _ => Self::general("there are too many initial states, or successors of one state, to list"),
        }
    }
}

#[derive(Debug)]
enum Trouble {
    Limit(Stop),
    /// More effort may help.
    Unsure(String),
    Flaw(Box<Flaw>),
}

type Outcome<T> = Result<T, Trouble>;

impl From<Stop> for Trouble {
    fn from(stop: Stop) -> Self {
        Self::Limit(stop)
    }
}

impl From<Flaw> for Trouble {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(Box::new(flaw))
    }
}

impl Trouble {
    /// Why something is undecided, unless the fault is the user's.
    fn reason(self) -> Result<String, Box<Flaw>> {
        match self {
            Self::Limit(stop) => Ok(stop.to_string()),
            Self::Unsure(reason) => Ok(reason),
            Self::Flaw(flaw) => Err(flaw),
        }
    }
}

#[derive(Debug, Default)]
pub struct Checked {
    /// For the properties, and then for the distributions.
    pub answers: Vec<Answer>,
    pub notes: Vec<Finding>,
    pub states: u64,
    pub transitions: u64,
    /// Why the model could not be built.
    pub stop: Option<String>,
}

fn query_of(property: &Property) -> &Query {
    let Question::Query(query) = &property.question else {
        unreachable!("a probabilistic model is asked only queries")
    };
    query
}

/// Builds a probabilistic model and answers the properties. A limit that is reached makes the open ones undecided.
pub fn check(
    model: &Model,
    properties: &[Property],
    options: &Numbers,
    settings: Settings,
    budget: &Budget,
) -> Result<Checked, Box<Flaw>> {
    let distributions = options.distributions.iter().zip(1..).map(|(horizon, number)| {
        Property::new(format!("distribution#{number}"), horizon.title(), None, Question::Query(Query::TRUE))
    });
    let asked: Vec<Property> = properties.iter().cloned().chain(distributions).collect();
    let answer = |property: &Property, (verdict, table): (Verdict, Option<Table>)| Answer {
        table,
        ..Answer::to(property, verdict)
    };
    let stopped = |reason: String, states: u64| {
        let answers = asked.iter().map(|property| Answer::to(property, Verdict::Undecided(reason.clone()))).collect();
        Checked { answers, states, stop: Some(reason), ..Checked::default() }
    };
    let space = match Space::build(model, &asked.iter().map(query_of).collect::<Vec<_>>(), settings, budget) {
        Ok(space) => space,
        Err((trouble, states)) => return Ok(stopped(trouble.reason()?, states)),
    };
    let solve = |(number, property): (usize, &Property)| {
        let judged =
            space.rest_of(budget, settings.threads.min(asked.len())).map_err(Trouble::from).and_then(|budget| {
                let judge = Judge { space: &space, budget, precision: options.precision, is_exact: options.is_exact };
                match number.checked_sub(properties.len()) {
                    Some(number) => Ok((Verdict::Tabulated, Some(judge.distribution(&options.distributions[number])?))),
                    None => judge.answer(query_of(property), options.wants_strategies),
                }
            });
        budget.progress.open.fetch_sub(1, std::sync::atomic::Ordering::Relaxed);
        let undecided = |trouble: Trouble| trouble.reason().map(|reason| (Verdict::Undecided(reason), None));
        judged
            .or_else(undecided)
            .map(|judged| answer(property, judged))
            .map_err(|flaw| Box::new(Flaw { span: flaw.span.or(property.span), ..*flaw }))
    };
    budget.progress.open.store(asked.len() as u64, std::sync::atomic::Ordering::Relaxed);
    let work = || asked.par_iter().enumerate().with_max_len(1).map(solve).collect::<Vec<_>>();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(settings.threads).stack_size(STACK_BYTES).build();
    let Ok(pool) = pool else {
        return Ok(stopped("the system has no thread to give".to_owned(), space.count() as u64));
    };
    let answers = pool.install(work).into_iter().collect::<Result<_, _>>()?;
    Ok(Checked {
        answers,
        notes: notes::of(&space),
        states: space.count() as u64,
        transitions: space.graph.targets.len() as u64,
        stop: None,
    })
}
