//! Shows a long search's progress on a terminal, and lets Ctrl-C end it with the answers so far.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, ProgressBar};
use kripke::Progress;

const REFRESH: Duration = Duration::from_millis(250);
const INTERRUPTED_TWICE: i32 = 130;

/// The work that Ctrl-C ends.
static CURRENT: Mutex<Option<Arc<Progress>>> = Mutex::new(None);

pub fn interruptible<T>(progress: &Arc<Progress>, work: impl FnOnce() -> T) -> T {
    let current = || CURRENT.lock().expect("nothing panics under the lock");
    *current() = Some(progress.clone());
    // Only the first handler is taken. Without one, Ctrl-C simply ends the program.
    let _ = ctrlc::set_handler(move || {
        if current().as_ref().is_none_or(|progress| progress.interrupted.swap(true, Relaxed)) {
            std::process::exit(INTERRUPTED_TWICE);
        }
    });
    let result = work();
    *current() = None;
    result
}

pub fn watching<T>(progress: &Arc<Progress>, search: impl FnOnce() -> T) -> T {
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        if std::io::stderr().is_terminal() {
            scope.spawn(move || show(progress, &waiting));
        }
        let _done = done;
        interruptible(progress, search)
    })
}

fn show(progress: &Progress, done: &mpsc::Receiver<()>) {
    let (start, line) = (Instant::now(), ProgressBar::new_spinner());
    while done.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
        let states = Some(progress.states.load(Relaxed)).filter(|&states| states > 0);
        let states = states.map_or_else(String::new, |states| format!("{} states in ", HumanCount(states)));
        let bytes = HumanBytes(progress.bytes.load(Relaxed));
        let open = Some(progress.open.load(Relaxed))
            .filter(|&open| open > 0)
            .map_or_else(String::new, |open| format!(", {open} still open"));
        line.set_message(format!(
            "{} s: {states}{bytes}{open} (Ctrl-C stops with the answers so far)",
            start.elapsed().as_secs()
        ));
        line.tick();
    }
    line.finish_and_clear();
}
