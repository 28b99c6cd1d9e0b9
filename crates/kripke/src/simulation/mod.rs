//! One run of a model, chosen step by step.

mod goal;
mod replay;
mod synchronous;

use std::time::Instant;

use kripke_model::threads::with_deep_stack;
use kripke_model::{Budget, Change, Firing, Halt, Interpreter, Outgrown, Replay, Standing, State, Stop, TraceStep};
use kripke_source::{Diagnostic, Span};

use rustc_hash::FxHashSet;

use crate::{Error, Search, System};
pub(crate) use goal::Goal;
use synchronous::Sampler;

/// Why a run goes no further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Nothing can move, and every process is at a valid end.
    Finished,
    Deadlock,
    /// A synchronous model has no step from here. No temporal property sees this run.
    DeadEnd,
    /// An assertion failed, or a run-time error happened.
    Fault(String, Option<Span>),
    /// A probabilistic model can do nothing new from here, for this reason.
    Settled(String),
    /// The next steps were not found within the limits, for this reason.
    Limit(String),
}

/// Why a saved run cannot be followed.
enum Obstacle {
    /// With a colon and the cause, if that is known.
    Changed(String),
    Limit(Stop),
}

impl Obstacle {
    /// `what` says what cannot be followed.
    fn error(self, what: &str) -> Error {
        let hint = "the model or its `-D` options have changed since the trace was saved";
        match self {
            Self::Changed(cause) => Diagnostic::general(format!("{what}{cause}")).hint(hint).into(),
            Self::Limit(stop) => {
                Error::from(Diagnostic::general(format!("{stop} before the trace was followed"))).at_limit()
            }
        }
    }
}

/// The outcomes of a joint action multiply.
const MOST_OPTION_BYTES: usize = 1 << 28;

/// A search's limits, with its clock running.
struct Allowance {
    search: Search,
    deadline: Option<Instant>,
    memory: usize,
}

impl Allowance {
    fn of(search: &Search) -> Self {
        let Budget { deadline, memory, .. } = search.budget();
        Self { search: search.clone(), deadline, memory }
    }

    fn budget(&self) -> Budget<'_> {
        Budget { deadline: self.deadline, memory: self.memory, progress: &self.search.progress }
    }
}

pub struct Simulation<'a> {
    system: &'a mut System,
    start: u32,
    /// The choices of each step so far.
    history: Vec<Vec<u32>>,
    last: Firing,
    options: Vec<Firing>,
    /// For a synchronous model, whose history has no choices.
    sampler: Option<Sampler>,
    allowance: Allowance,
    /// For a probabilistic model: the latest states, as far back as each had only one successor.
    forced: FxHashSet<State>,
    /// A limit that has been met.
    stop: Option<Stop>,
}

impl System {
    /// A simulation at an initial state.
    pub fn simulation(&mut self) -> Result<Simulation<'_>, Error> {
        self.seeded_simulation(0)
    }

    /// For a synchronous model, the seed picks the initial state, and the options where there are too many.
    pub fn seeded_simulation(&mut self, seed: u64) -> Result<Simulation<'_>, Error> {
        self.simulation_within(seed, &Search::default())
    }

    /// As [`System::seeded_simulation`], within the time and memory of `limits`.
    pub fn simulation_within(&mut self, seed: u64, limits: &Search) -> Result<Simulation<'_>, Error> {
        self.provide_model()?;
        let allowance = Allowance::of(limits);
        let stopped =
            |stop| Error::from(Diagnostic::general(format!("{stop} before an initial state was found"))).at_limit();
        let mut place = 0;
        let start = match self.model() {
            model if model.is_synchronous() => {
                let start = Sampler::start(model, seed, allowance.budget()).map_err(stopped)?;
                start.map(|(sampler, first)| (Some(sampler), first))
            }
            model if model.chance.is_some() || self.chart().is_some() => {
                let mut all = Interpreter::new(model).initial();
                place = fastrand::Rng::with_seed(!seed).usize(..all.len().max(1));
                (!all.is_empty()).then(|| (None, all.swap_remove(place)))
            }
            model => Interpreter::new(model).initial().into_iter().next().map(|first| (None, first)),
        };
        let (sampler, last) = start.ok_or(Diagnostic::general("the model has no initial state"))?;
        let mut simulation = Simulation {
            system: self,
            start: place as u32,
            forced: FxHashSet::default(),
            history: Vec::new(),
            last,
            options: Vec::new(),
            sampler,
            allowance,
            stop: None,
        };
        simulation.look_ahead()?;
        Ok(simulation)
    }
}

impl Simulation<'_> {
    pub fn system(&self) -> &System {
        self.system
    }

    /// Starts the clock again, with these limits.
    pub fn limit(&mut self, limits: &Search) {
        self.allowance = Allowance::of(limits);
    }

    fn point(&self) -> Replay<'_> {
        Replay::at(self.system.model(), self.last.clone())
    }

    pub fn steps_taken(&self) -> usize {
        self.history.len()
    }

    pub fn option_count(&self) -> usize {
        self.options.len()
    }

    /// Whether the options are all the steps that can be taken. A synchronous model may have too many.
    pub fn has_all_options(&self) -> bool {
        self.sampler.as_ref().is_none_or(|sampler| sampler.is_complete)
    }

    /// For a synchronous or probabilistic model, the state that it started from.
    pub fn initial(&self) -> Vec<Change> {
        let model = self.system.model();
        let start = self.sampler.as_ref().and_then(|sampler| Replay::start(model, &sampler.run.initial));
        let numbered = || {
            model
                .chance
                .as_ref()
                .map(|_| Replay::at(model, Interpreter::new(model).initial().swap_remove(self.start as usize)))
        };
        start.or_else(numbered).map_or_else(Vec::new, |start| start.values())
    }

    /// The number of that state.
    pub fn start(&self) -> u32 {
        self.start
    }

    /// One of the options, as likely as the model makes it. Where the model does not say, all are alike.
    pub fn random_option(&self, random: &mut fastrand::Rng) -> usize {
        if self.system.model().chance.is_none() && self.stated_odds(0).is_none() {
            return random.usize(..self.options.len());
        }
        let weights = || {
            (0..self.options.len()).map(|at| self.stated_odds(at).unwrap_or_else(|| self.options[at].weight.to_f64()))
        };
        let mut rest = random.f64() * weights().sum::<f64>();
        let is_drawn = |weight: f64| {
            rest -= weight;
            rest < 0.0
        };
        weights().position(is_drawn).unwrap_or(0)
    }

    /// The steps that can be taken now.
    pub fn options(&self) -> Vec<TraceStep> {
        let (point, odds) = (self.point(), self.system.model().odds(&self.options));
        let stated = |at: usize| Some(format!("probability {}", (self.stated_odds(at)? * 1e6).round() / 1e6));
        self.options
            .iter()
            .enumerate()
            .map(|(at, firing)| point.describe(firing, odds(firing).or_else(|| stated(at))))
            .collect()
    }

    /// The option's probability, where its location [gives one](kripke_model::Location::odds).
    fn stated_odds(&self, option: usize) -> Option<f64> {
        let part = self.options.get(option)?.taken.parts.first()?;
        Interpreter::new(self.system.model())
            .location(&self.last.state, part.process)
            .odds
            .get(part.edge as usize)
            .copied()
    }

    /// Takes one of the [`Simulation::options`].
    ///
    /// # Panics
    /// If there is no such option.
    pub fn take(&mut self, option: usize) -> Result<TraceStep, Error> {
        let step = self
            .point()
            .describe(&self.options[option], self.system.model().odds(&self.options)(&self.options[option]));
        self.history.push(Vec::new());
        self.choose(option)?;
        while matches!(self.options.as_slice(), [only] if self.point().is_unwritten(only)) && self.ending().is_none() {
            self.choose(0)?;
        }
        Ok(TraceStep { choices: self.history.last().cloned().unwrap_or_default(), ..step })
    }

    fn choose(&mut self, option: usize) -> Result<(), Error> {
        let is_forced = || self.options.iter().all(|other| other.state == self.options[option].state);
        if self.system.model().chance.is_some() && is_forced() {
            _ = self.forced.insert(self.last.state.clone())
        } else {
            self.forced.clear()
        }
        self.last = self.options.swap_remove(option);
        match &mut self.sampler {
            Some(sampler) => sampler.run.moves.push(self.last.taken.clone()),
            None => self.history.last_mut().expect("a step has begun").push(option as u32),
        }
        self.look_ahead()
    }

    /// Takes back the last step. Says whether there was one.
    pub fn undo(&mut self) -> Result<bool, Error> {
        let had_step = self.history.pop().is_some();
        self.go_through_history();
        self.look_ahead().map(|()| had_step)
    }

    fn go_through_history(&mut self) {
        self.forced.clear();
        let model = self.system.model();
        if let Some(Sampler { run, .. }) = &mut self.sampler {
            run.moves.truncate(self.history.len());
            self.last = run.replay(model, |_| {}).expect("the run was taken before").last;
            return;
        }
        let start = Replay::at(model, Interpreter::new(model).initial().swap_remove(self.start as usize));
        self.last = self
            .history
            .iter()
            .flatten()
            .fold(start, |point, &choice| point.after(point.options().swap_remove(choice as usize)))
            .last;
    }

    /// Finds the options, and first makes room for any process that one of them starts.
    fn look_ahead(&mut self) -> Result<(), Error> {
        let budget = self.allowance.budget();
        self.stop = budget.check().err();
        if let Some(sampler) = &mut self.sampler {
            let found = sampler.options(self.system.model(), &self.last.state, budget);
            (self.stop, self.options) = (self.stop.or(found.as_ref().err().copied()), found.unwrap_or_default());
            return Ok(());
        }
        if self.system.model().chance.is_some() && self.last.halt.is_none() {
            let interpreter = Interpreter::new(self.system.model()).within((budget.memory / 4).min(MOST_OPTION_BYTES));
            self.options = interpreter.moves(&self.last.state, None);
            if self.options.iter().any(|option| option.halt == Some(Halt::TooLong)) {
                (self.stop, self.options) = (Some(Stop::TooManyChoices), Vec::new());
            }
            return Ok(());
        }
        loop {
            self.options = self.point().options();
            let request = |firing: &Firing| {
                if let Some(Halt::Outgrown(request)) = &firing.halt { Some(request.clone()) } else { None }
            };
            let outgrown = Outgrown(self.options.iter().filter_map(request).collect());
            if outgrown.0.is_empty() {
                return Ok(());
            }
            with_deep_stack(|| self.system.grow(&outgrown))?;
            self.go_through_history();
        }
    }

    /// A failed assertion is an ending too, though steps can be taken after it.
    pub fn ending(&self) -> Option<Ending> {
        let model = self.system.model();
        let halted = if let Some(Halt::Fault(fault)) = self.last.halt { Some(fault) } else { None };
        Some(match halted.or(self.last.failed_assertion()).map(|fault| &model[fault]) {
            Some(fault) => Ending::Fault(fault.message.clone(), Some(fault.span)),
            _ if self.last.halt.is_some() => {
                Ending::Fault("this step is too long to follow, and may never end".to_owned(), None)
            }
            _ if let Some(stop) = self.stop => Ending::Limit(stop.to_string()),
            _ if self.forced.contains(&self.last.state) => {
                Ending::Settled("the run is in a loop that it cannot leave".to_owned())
            }
            _ if !self.options.is_empty() => return None,
            _ if model.chance.is_some() => {
                Ending::Settled("no command is enabled, so the run stays in this state (a deadlock)".to_owned())
            }
            _ if model.is_synchronous() => Ending::DeadEnd,
            _ if Interpreter::new(model).at_valid_end(&self.last.state) => Ending::Finished,
            _ => Ending::Deadlock,
        })
    }

    pub fn values(&self) -> Vec<Change> {
        self.point().values()
    }

    pub fn standing(&self) -> Vec<Standing> {
        if self.system.model().chance.is_some() { Vec::new() } else { self.point().standing() }
    }
}
