//! Chooses the engines for a model. Processes that take turns go to the explicit engine. For a synchronous model,
//! BDDs start at once, and the others join in if that takes a while.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use kripke_explicit::{Listener, Settings};
use kripke_model::{Budget, Model, Outgrown, Property, Question, Stop, Verdict};
use kripke_report::Count;
use kripke_symbolic::{Agenda, Style};

use crate::race::{Part, Racer, Work, race};

/// The choice changes no verdict, but an engine leaves undecided what it cannot do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Choose, or race several
    #[default]
    Automatic,
    /// List the states one by one
    Explicit,
    /// Work on sets of states, as binary decision diagrams
    Bdd,
    /// Bounded model checking and IC3
    Sat,
    /// Look for violations in a model too large to store, until the timeout or for a minute; it never proves
    Swarm,
}

/// Most models are done by then.
const EXPLICIT_DELAY: Duration = Duration::from_millis(10);
const SAT_DELAY: Duration = Duration::from_millis(30);
const CONTRARY_DELAY: Duration = Duration::from_millis(80);
/// The explicit engine fills memory fast, so it gets its full share only once the others have had their chance.
const LATE: Duration = Duration::from_secs(5);
const EARLY_MEMORY: usize = 128 << 20;
/// When only probes are open, they get this long, or as long again as the properties took.
const PATIENCE: Duration = Duration::from_secs(2);

/// `work` gives an engine's part, or `None` if it has none.
fn racers(model: &Model, wanted: Engine, memory: usize, work: impl Fn(Engine, Style) -> Option<Work>) -> Vec<Racer> {
    let racer = |engine, style, part, delay, memory| Some(Racer { delay, part, memory, work: work(engine, style)? });
    if wanted != Engine::Automatic || !model.is_synchronous() {
        return Vec::from_iter(racer(wanted, Style::Usual, Part::Favourite, Duration::ZERO, memory));
    }
    let field = [
        racer(Engine::Bdd, Style::Usual, Part::Favourite, Duration::ZERO, memory / 3),
        racer(Engine::Explicit, Style::Usual, Part::Scout, EXPLICIT_DELAY, EARLY_MEMORY.min(memory / 3)),
        racer(Engine::Sat, Style::Usual, Part::Rival, SAT_DELAY, memory / 6),
        racer(Engine::Bdd, Style::Contrary, Part::Reserve, CONTRARY_DELAY, memory / 6),
        racer(Engine::Explicit, Style::Usual, Part::Reserve, LATE, memory / 3),
    ];
    field.into_iter().flatten().collect()
}

/// Whether the explicit engine has the model to itself.
pub fn is_explicit(model: &Model, engine: Engine) -> bool {
    !model.is_synchronous() && matches!(engine, Engine::Automatic | Engine::Explicit | Engine::Swarm)
}

/// What the racers share. They may outlive the race.
struct Board {
    model: Arc<Model>,
    properties: Vec<Property>,
    verdicts: Vec<OnceLock<Verdict>>,
    /// Violations that stand unless a shorter counterexample is found in time.
    drafts: Vec<OnceLock<Verdict>>,
    states_stored: AtomicU64,
    is_closed: AtomicBool,
}

/// Posts the explicit engine's verdicts one by one, since the race may end before the engine does.
struct Poster<'a> {
    board: &'a Board,
    /// The board's number for each of the engine's properties.
    numbers: Vec<usize>,
    /// With no rival, even an undecided property has its last word.
    is_alone: bool,
}

impl Listener for Poster<'_> {
    fn wants(&self, property: usize) -> bool {
        !self.board.is_closed.load(Relaxed) && self.board.agenda().is_open(self.numbers[property])
    }

    fn hear(&self, property: usize, verdict: &Verdict, is_final: bool) {
        if self.wants(property) && (self.is_alone || !matches!(verdict, Verdict::Undecided(_))) {
            let slots = if is_final { &self.board.verdicts } else { &self.board.drafts };
            _ = slots[self.numbers[property]].set(verdict.clone());
        }
    }

    fn count(&self, states: u64) {
        self.board.states_stored.store(states, Relaxed);
    }
}

impl Board {
    fn agenda(&self) -> Agenda<'_> {
        Agenda { model: &self.model, properties: &self.properties, verdicts: &self.verdicts }
    }

    fn trace_bytes(&self) -> usize {
        let verdicts = self.verdicts.iter().chain(&self.drafts).filter_map(OnceLock::get);
        verdicts.map(|verdict| if let Verdict::Violated(trace) = verdict { trace.bytes() } else { 0 }).sum()
    }

    fn check_explicitly(&self, settings: Settings, budget: Budget<'_>, is_alone: bool) -> Result<(), Stop> {
        budget.afford(self.model.bytes())?;
        let poster = Poster { board: self, numbers: self.agenda().open(kripke_explicit::accepts), is_alone };
        let properties: Vec<Property> = poster.numbers.iter().map(|&number| self.properties[number].clone()).collect();
        let (verdicts, states) = kripke_explicit::check(&self.model, &properties, settings, &budget, &poster)
            .expect("it has no processes to add");
        self.states_stored.store(states, Relaxed);
        verdicts.iter().enumerate().for_each(|(property, verdict)| poster.hear(property, verdict, true));
        Ok(())
    }
}

/// A verdict for each property, and the number of states that were stored one by one.
pub fn check(
    model: &Arc<Model>,
    properties: Vec<Property>,
    engine: Engine,
    settings: Settings,
    budget: Budget<'_>,
) -> Result<(Vec<Verdict>, u64), Outgrown> {
    if is_explicit(model, engine) {
        return kripke_explicit::check(model, &properties, settings, &budget, &());
    }
    let refusal = |property: &Property| match &property.question {
        Question::Refused(reason) => OnceLock::from(Verdict::Undecided(reason.clone())),
        question if settings.fair && !question.is_safety() => {
            OnceLock::from(Verdict::Undecided("only the explicit engine has `--fair`".to_owned()))
        }
        _ => OnceLock::new(),
    };
    let (verdicts, drafts) = properties.iter().map(|property| (refusal(property), OnceLock::new())).unzip();
    let (states_stored, is_closed) = Default::default();
    let board = Arc::new(Board { model: model.clone(), properties, verdicts, drafts, states_stored, is_closed });
    let (agenda, is_alone) = (board.agenda(), engine != Engine::Automatic);
    let work = |engine: Engine, style: Style| -> Option<Work> {
        let (board, settings) =
            (board.clone(), Settings { threads: if is_alone { settings.threads } else { 1 }, ..settings });
        let (accepts, work): (fn(&Model, &Question) -> bool, Work) = match engine {
            Engine::Bdd => (
                kripke_symbolic::bdd_accepts,
                Box::new(move |budget| kripke_symbolic::check_by_bdd(board.agenda(), style, budget)),
            ),
            Engine::Sat => (
                kripke_symbolic::sat_accepts,
                Box::new(move |budget| kripke_symbolic::check_by_sat(board.agenda(), budget)),
            ),
            _ => (kripke_explicit::accepts, Box::new(move |budget| board.check_explicitly(settings, budget, is_alone))),
        };
        (!agenda.open(accepts).is_empty()).then_some(work)
    };
    let (began, mut answered_at, mut is_full) = (Instant::now(), None, false);
    let stop = race(racers(model, engine, budget.memory, work), settings.threads, budget, || {
        let open = agenda.open(|_, _| true);
        let asked = open.iter().filter(|&&number| board.properties[number].probe.is_none()).count();
        budget.progress.open.store(asked as u64, Relaxed);
        let mut is_late = || {
            let taken = *answered_at.get_or_insert_with(|| began.elapsed());
            began.elapsed() > taken + taken.max(PATIENCE)
        };
        is_full = board.trace_bytes() > budget.memory / 2;
        open.is_empty() || is_full || asked == 0 && is_late()
    });
    board.is_closed.store(true, Relaxed);
    let stop = is_full.then_some(Stop::OutOfMemory).or(stop);
    let reason =
        stop.map_or("the chosen engine cannot decide this property of this model".to_owned(), |stop| stop.to_string());
    let verdict = |number: usize| {
        let known = board.verdicts[number].get().or(board.drafts[number].get());
        known.cloned().unwrap_or_else(|| Verdict::Undecided(reason.clone()))
    };
    Ok(((0..board.properties.len()).map(verdict).collect(), board.states_stored.load(Relaxed)))
}

/// The reachable states of a model that is not [for the explicit engine alone](is_explicit), or why they were not counted.
pub fn count(model: &Arc<Model>, engine: Engine, settings: Settings, budget: Budget<'_>) -> Result<Count, String> {
    let (result, is_alone) = (Arc::new(OnceLock::new()), engine != Engine::Automatic);
    let work = |engine: Engine, style: Style| -> Option<Work> {
        let (model, result) = (model.clone(), result.clone());
        let settings = Settings { threads: if is_alone { settings.threads } else { 1 }, ..settings };
        match engine {
            Engine::Sat => None,
            Engine::Bdd if !kripke_symbolic::can_count(&model) => None,
            Engine::Bdd => Some(Box::new(move |budget| {
                kripke_symbolic::count(&model, style, budget).map(|states| _ = result.set(states.into()))
            })),
            _ => Some(Box::new(move |budget| {
                budget.afford(model.bytes())?;
                let census = kripke_explicit::count(&model, settings, &budget).expect("it has no processes to add");
                census.stop.is_none().then(|| result.set(census.states.into()));
                census.stop.filter(|_| is_alone).map_or(Ok(()), Err)
            })),
        }
    };
    let stop = race(racers(model, engine, budget.memory, work), settings.threads, budget, || result.get().is_some());
    result.get().cloned().ok_or_else(|| {
        stop.map_or("the chosen engine cannot count this model's states".to_owned(), |stop| stop.to_string())
    })
}
