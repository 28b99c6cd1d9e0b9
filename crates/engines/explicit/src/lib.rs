//! The explicit-state engine. One parallel breadth-first exploration serves all properties: those that a single state
//! can refute are tested on the way, and the others on the recorded graph. Short depth-first dives in between find the
//! violations that lie deep in a space too large to finish.

mod branching;
mod emptiness;
mod evidence;
mod flight;
mod monitor;
mod observations;
mod product;
mod session;
mod space;
mod unfolding;
mod watcher;

use std::time::{Duration, Instant};

use kripke_jit::{Machine, Purpose};
use kripke_model::{Budget, Model, Outgrown, Property, Question, Stop, Verdict, passes};

use session::Session;
use space::{Explorer, Recording};
pub use unfolding::{Failure, Moves, States, unfold};

/// How successors are computed. The choice changes no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Interpret for about as long as compiling would take, then compile.
    #[default]
    Automatic,
    Interpreter,
    Compiled,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub threads: usize,
    /// Ask temporal properties only of runs on which every process that stays executable moves.
    pub fair: bool,
    /// Use slicing, dead-variable resets, statement merging and partial-order reduction. They change no answer.
    pub reduce: bool,
    pub backend: Backend,
    /// Store no states, and only look for violations.
    pub is_swarm: bool,
}

/// How long a swarm searches if the budget has no deadline.
const SWARM_TIME: Duration = Duration::from_secs(60);

/// The most conditions of justice that fit in an edge's marks, beside the one process of a synchronous model.
const MAX_JUSTICE: usize = 63;

/// Whether [`check`] can answer the question.
pub fn accepts(model: &Model, question: &Question) -> bool {
    let is_linear = matches!(question, Question::Linear(..));
    let is_asked = !matches!(question, Question::Refused(_));
    question.is_safety()
        || is_asked && model.justice.len() <= MAX_JUSTICE && (model.compassion.is_empty() || !is_linear)
}

/// Follows a search while it runs. Properties go by their numbers among those asked.
pub trait Listener: Sync {
    /// Whether the property's verdict is still of use. Once it is not, it never is again, and may be left undecided.
    fn wants(&self, _property: usize) -> bool {
        true
    }

    /// A verdict, as soon as it is known. Unless it `is_final`, one with a shorter counterexample may follow.
    fn hear(&self, _property: usize, _verdict: &Verdict, _is_final: bool) {}

    /// How many states are stored so far.
    fn count(&self, _states: u64) {}
}

impl Listener for () {}

/// A verdict for each of the properties, and the number of states that were stored to reach them.
pub fn check(
    model: &Model,
    properties: &[Property],
    settings: Settings,
    budget: &Budget,
    listener: &dyn Listener,
) -> Result<(Vec<Verdict>, u64), Outgrown> {
    // Properties that count steps must not slow down those that allow reduction.
    let (exact, reducible): (Vec<usize>, Vec<usize>) = (0..properties.len()).partition(|&index| {
        settings.reduce && model.is_asynchronous() && properties[index].question.needs_every_step()
    });
    let groups = [reducible, exact].into_iter().filter(|group| !group.is_empty());
    let mut sessions: Vec<Session<'_>> =
        groups.map(|group| Session::new(model, properties, group, settings, budget, listener)).collect();
    if sessions.len() > 1 && !settings.is_swarm {
        sessions.iter_mut().try_for_each(Session::take_a_first_look)?;
    }
    let (mut verdicts, mut states) = (Vec::new(), 0);
    let swarm_end = budget.deadline.unwrap_or_else(|| Instant::now() + SWARM_TIME);
    for (sessions_left, session) in (1..=sessions.len() as u32).rev().zip(sessions) {
        let time = swarm_end.saturating_duration_since(Instant::now()) / sessions_left;
        let (more, stored) = if settings.is_swarm { session.swarm(time) } else { session.finish() }?;
        verdicts.extend(more);
        states += stored;
    }
    verdicts.sort_by_key(|&(index, _)| index);
    Ok((verdicts.into_iter().map(|(_, verdict)| verdict).collect(), states))
}

/// The size of a state space, with no reduction.
#[derive(Clone, Debug)]
pub struct Census {
    pub states: u64,
    pub transitions: u64,
    pub state_bytes: usize,
    /// Why there may be more states than were counted.
    pub stop: Option<Stop>,
    /// Whether some run ends at a run-time error.
    pub meets_error: bool,
}

pub fn count(model: &Model, settings: Settings, budget: &Budget) -> Result<Census, Outgrown> {
    let machine = Machine::new(passes::prepare(model, Vec::new()), Purpose::Counting, Vec::new());
    let mut explorer = match Explorer::new(machine, Recording::default(), settings, budget) {
        Ok(explorer) => explorer,
        Err(stop) => {
            return Ok(Census { states: 0, transitions: 0, state_bytes: 0, stop: Some(stop), meets_error: false });
        }
    };
    let mut stop = None;
    while !explorer.space.is_complete() && stop.is_none() {
        stop = explorer.advance()?.err();
    }
    let (space, state_bytes) = (&explorer.space, 8 * explorer.machine.layout().words());
    let stop = stop.or(space.findings.limit.map(|_| Stop::LongStep));
    let meets_error = space.findings.error.is_some() || explorer.setups.iter().any(|setup| setup.halt.is_some());
    Ok(Census { states: space.states(), transitions: space.transitions(), state_bytes, stop, meets_error })
}
