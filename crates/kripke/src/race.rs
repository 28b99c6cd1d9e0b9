//! Runs engines side by side until their work is done, on no more threads at a time than are allowed.
//!
//! An engine may be deep in one long operation when the race ends. It is told to stop, but nobody waits for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use kripke_model::threads::detach;
use kripke_model::{Budget, Progress, Stop};

/// How often the referee looks, and how long a racer that shares a thread may run.
const GLANCE: Duration = Duration::from_millis(2);
const TURN: Duration = Duration::from_millis(20);

pub type Work = Box<dyn FnOnce(Budget<'_>) -> Result<(), Stop> + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// It has a thread to itself, if there are two.
    Favourite,
    Rival,
    /// It wins or gives up soon.
    Scout,
    /// It also waits for the scout.
    Reserve,
}

pub struct Racer {
    /// It starts this late, or as soon as nothing else runs.
    pub delay: Duration,
    pub part: Part,
    pub memory: usize,
    pub work: Work,
}

struct Runner {
    number: usize,
    part: Part,
    progress: Arc<Progress>,
    thread: JoinHandle<()>,
    /// How long it has had a thread.
    spent: Duration,
}

impl Runner {
    fn is_busy(&self) -> bool {
        !(self.progress.paused.load(Relaxed) && self.progress.is_resting.load(Relaxed))
    }
}

/// Returns when `is_over` says so or every racer has ended, with the first limit that any of them met.
pub fn race(racers: Vec<Racer>, threads: usize, budget: Budget<'_>, mut is_over: impl FnMut() -> bool) -> Option<Stop> {
    let (began, (endings, ended)) = (Instant::now(), std::sync::mpsc::channel());
    let (mut waiting, mut running): (Vec<_>, Vec<Runner>) = (racers.into_iter().enumerate().collect(), Vec::new());
    let (mut stop, mut glanced) = (None, began);
    while !(is_over() || waiting.is_empty() && running.is_empty()) {
        if let Err(limit) = budget.check() {
            stop = Some(limit);
            break;
        }
        let is_due = |(_, racer): &(usize, Racer)| {
            running.is_empty()
                || began.elapsed() >= racer.delay
                    && !(racer.part == Part::Reserve && running.iter().any(|other| other.part == Part::Scout))
        };
        if let Some((number, Racer { part, memory, work, .. })) =
            waiting.iter().position(is_due).map(|at| waiting.remove(at))
        {
            let (progress, endings, deadline) = (Arc::new(Progress::default()), endings.clone(), budget.deadline);
            let (own, is_alone) = (progress.clone(), running.is_empty());
            own.paused.store(!is_alone, Relaxed);
            let spent = running.iter().map(|runner| runner.spent).min().unwrap_or_default();
            let started = detach(move || {
                let budget = Budget { deadline, memory, progress: &own };
                _ = endings.send((number, budget.check().and_then(|()| work(budget))))
            });
            match started {
                Ok(thread) => running.push(Runner { number, part, progress, thread, spent }),
                Err(_) => stop = stop.or(Some(Stop::OutOfMemory)),
            }
        }
        let passed = std::mem::replace(&mut glanced, Instant::now()).elapsed();
        running.iter_mut().filter(|runner| runner.is_busy()).for_each(|runner| runner.spent += passed);
        share_threads(&running, threads);
        budget.progress.states.store(running.iter().map(|one| one.progress.states.load(Relaxed)).sum(), Relaxed);
        budget.progress.bytes.store(running.iter().map(|one| one.progress.bytes.load(Relaxed)).sum(), Relaxed);
        let dead: Vec<usize> =
            running.iter().filter(|runner| runner.thread.is_finished()).map(|runner| runner.number).collect();
        for (number, outcome) in ended.recv_timeout(GLANCE).into_iter().chain(ended.try_iter()) {
            running.retain(|runner| runner.number != number);
            stop = stop.or(outcome.err());
        }
        // One that has ended without a word has panicked.
        for runner in running.extract_if(.., |runner| dead.contains(&runner.number)) {
            runner.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
    running.iter().for_each(|runner| runner.progress.interrupted.store(true, Relaxed));
    stop
}

/// Those that have had the fewest turns go next.
fn share_threads(running: &[Runner], threads: usize) {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let mut queue: Vec<&Runner> = running.iter().collect();
    queue.sort_by_key(|runner| {
        (threads == 1 || runner.part != Part::Favourite).then(|| runner.spent.as_micros() / TURN.as_micros())
    });
    let (chosen, others) = queue.split_at(threads.min(queue.len()));
    others.iter().for_each(|runner| runner.progress.paused.store(true, Relaxed));
    for runner in chosen {
        // One that is told to pause first ends its operation. Unless the cores are the limit anyway, that is awaited.
        let is_room = || running.iter().filter(|other| other.is_busy()).count() < threads || threads >= *CORES;
        if runner.is_busy() || is_room() {
            runner.progress.paused.store(false, Relaxed);
        }
    }
}
