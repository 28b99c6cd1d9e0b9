//! Checking and counting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kripke_explicit::{Backend, Settings};
use kripke_model::threads::with_deep_stack;
use kripke_model::{Answer, Budget, Progress, Property};
use kripke_numeric::Numbers;
use kripke_report::Stats;
use kripke_source::Diagnostic;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};

use crate::vacuity::Suspicions;
use crate::{Engine, Error, Outcome, System, engines};

/// The share of the available memory that a search takes unless it is told otherwise, in percent.
const MEMORY_SHARE: u64 = 85;

#[derive(Clone, Debug)]
pub struct Search {
    /// The ids or names of the properties to answer. Empty means all.
    pub only: Vec<String>,
    /// Ask temporal properties only of runs on which every process that stays executable moves.
    pub fair: bool,
    /// In a home, also look for what takes more than ordinary use, and show the notes.
    pub notes: bool,
    /// `None` uses every core.
    pub threads: Option<usize>,
    pub timeout: Option<Duration>,
    /// In bytes. `None` is most of what is available, within any container's limit.
    pub memory: Option<u64>,
    /// Turning reduction off changes no verdict.
    pub reduce: bool,
    pub engine: Engine,
    /// For the explicit engine.
    pub backend: Backend,
    pub numbers: Numbers,
    /// For the stats of a diagram or table: list what each state can reach.
    pub lists_reach: bool,
    /// For watching the search from another thread, and interrupting it.
    pub progress: Arc<Progress>,
}

impl Default for Search {
    fn default() -> Self {
        let (only, progress, engine, backend, numbers) = Default::default();
        Self {
            only,
            fair: false,
            notes: false,
            threads: None,
            timeout: None,
            memory: None,
            reduce: true,
            engine,
            backend,
            numbers,
            lists_reach: false,
            progress,
        }
    }
}

fn available_memory() -> Option<u64> {
    let mut machine = sysinfo::System::new().ok()?;
    machine.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let own = sysinfo::get_current_pid().ok()?;
    machine.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    // A container's page cache counts as used, but it gives way.
    let container = machine
        .process(own)
        .and_then(sysinfo::Process::cgroup_limits)
        .or_else(|| machine.cgroup_limits())
        .map(|limits| limits.total_memory.saturating_sub(limits.rss));
    container.into_iter().chain([machine.available_memory()]).filter(|&bytes| bytes > 0).min()
}

impl Search {
    pub(crate) fn settings(&self) -> Settings {
        let threads = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let (threads, is_swarm) = (threads.clamp(1, 1024), self.engine == Engine::Swarm);
        Settings { threads, fair: self.fair, reduce: self.reduce, backend: self.backend, is_swarm }
    }

    /// The limits, with the clock started.
    pub fn budget(&self) -> Budget<'_> {
        let memory = self.memory.or_else(|| Some(available_memory()? / 100 * MEMORY_SHARE)).unwrap_or(u64::MAX);
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Budget { deadline, memory: memory.try_into().unwrap_or(usize::MAX), progress: &self.progress }
    }

    pub(crate) fn asks_for(&self, property: &Property) -> bool {
        self.only.is_empty() || property.labels().any(|label| self.only.iter().any(|wanted| wanted == label))
    }
}

impl System {
    /// Answers the properties and looks for defects. A limit that is reached leaves them undecided; it is no error.
    pub fn check(&mut self, search: &Search) -> Result<Outcome, Error> {
        if search.engine == Engine::Swarm && self.subject().is_some() {
            return Err(Diagnostic::general("`--engine swarm` applies only to Promela and SMV").into());
        }
        let needs_engines = self
            .subject()
            .is_none_or(|subject| subject.property_ids().is_empty() && !self.model().properties.is_empty());
        let mut outcome = if needs_engines { self.answer(search)? } else { Outcome::default() };
        if let Some(subject) = self.subject() {
            with_deep_stack(|| subject.examine(self.sources(), search, &mut outcome))
                .map_err(|error| Error::new(self.sources(), error))?;
        }
        Ok(outcome)
    }

    fn answer(&mut self, search: &Search) -> Result<Outcome, Error> {
        let labels = || self.model().properties.iter().flat_map(Property::labels);
        if let Some(unknown) = search.only.iter().find(|&wanted| !labels().any(|label| label == wanted)) {
            let known = format!("the model has {}", labels().collect::<Vec<_>>().join(", "));
            return Err(Diagnostic::general(format!("there is no property `{unknown}`"))
                .suggest(unknown, labels(), &known)
                .into());
        }
        if search.fair && self.model().is_synchronous() {
            let hint = "state fairness in the model, as in `FAIRNESS running`";
            return Err(Diagnostic::general("`--fair` does not apply to a synchronous model").hint(hint).into());
        }
        if self.model().chance.is_some() {
            let asked: Vec<_> =
                self.model().properties.iter().filter(|property| search.asks_for(property)).cloned().collect();
            let checked = self.solve(&asked, search)?;
            return Ok(Outcome {
                answers: checked.answers,
                findings: checked.notes,
                states_stored: checked.states,
                ..Outcome::default()
            });
        }
        if self.subject().is_none() && search.numbers != Numbers::default() {
            return Err(Diagnostic::general(
                "precision, fractions, distributions and strategies apply only to a probabilistic model",
            )
            .into());
        }
        let (settings, budget) = (search.settings(), search.budget());
        self.with_room(|model| {
            let wanted = model.properties.iter().filter(|property| search.asks_for(property));
            let asked: Vec<_> = wanted.cloned().collect();
            let mut properties = asked.clone();
            let suspicions = model.is_synchronous().then(|| Suspicions::raise(&mut properties));
            let (mut verdicts, states_stored) = engines::check(model, properties, search.engine, settings, budget)?;
            let answers =
                asked.iter().zip(verdicts.drain(..asked.len())).map(|(asked, verdict)| Answer::to(asked, verdict));
            let answers: Vec<Answer> = answers.collect();
            let findings =
                suspicions.map_or_else(Vec::new, |suspicions| suspicions.findings(&asked, &answers, &verdicts));
            Ok(Outcome { answers, findings, states_stored, ..Outcome::default() })
        })
    }

    /// Counts the reachable states, with no reduction.
    pub fn stats(&mut self, search: &Search) -> Result<Stats, Error> {
        if search.engine == Engine::Swarm {
            return Err(Diagnostic::general("a swarm cannot count states").into());
        }
        if search.lists_reach && self.chart().is_none() {
            return Err(Diagnostic::general("`--reach` applies only to a state diagram or table").into());
        }
        if let Some(subject) = self.subject() {
            return with_deep_stack(|| subject.stats(self.sources(), search))
                .map_err(|error| Error::new(self.sources(), error));
        }
        let (settings, budget) = (search.settings(), search.budget());
        let built = self.model().chance.as_ref().map(|_| self.solve(&[], search)).transpose()?;
        self.with_room(|model| {
            let declared = model.variables().filter(|(_, variable)| variable.role == kripke_model::Role::Declared);
            let variables =
                declared.map(|(_, variable)| if variable.word.is_some() { 1 } else { variable.elements() }).sum();
            let processes = (!model.is_synchronous()).then(|| model.actors().count());
            let mut stats = Stats { variables, processes, properties: model.properties.len(), ..Stats::default() };
            if let Some(built) = &built {
                let notes = built.stop.iter().chain(built.notes.iter().map(|note| &note.message)).cloned().collect();
                let (states, transitions) = (
                    built.stop.is_none().then(|| built.states.into()),
                    built.stop.is_none().then_some(built.transitions),
                );
                return Ok(Stats { states, states_found: built.states.into(), transitions, notes, ..stats });
            }
            if !engines::is_explicit(model, search.engine) {
                match engines::count(model, search.engine, settings, budget) {
                    Ok(states) => (stats.states, stats.states_found) = (Some(states.clone()), states),
                    Err(reason) => stats.notes.push(reason),
                }
                return Ok(stats);
            }
            let census = kripke_explicit::count(model, settings, &budget)?;
            let error_note =
                census.meets_error.then(|| "some runs end at a run-time error, which `kripke check` shows".to_owned());
            Ok(Stats {
                states: census.stop.is_none().then(|| census.states.into()),
                states_found: census.states.into(),
                transitions: Some(census.transitions),
                state_bytes: Some(census.state_bytes),
                notes: census.stop.map(|stop| stop.to_string()).into_iter().chain(error_note).collect(),
                ..stats
            })
        })
    }
}
