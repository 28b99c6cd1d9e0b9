//! Threads with room for the recursion that deeply nested models need. If the system has none to give, the caller's own
//! thread does the work.

use std::cell::Cell;
use std::sync::Mutex;
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle, scope};

/// Only the pages that are used take memory. Unoptimised code has larger frames.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 128 << 20 } else { 64 << 20 };

thread_local! {
    static HAS_DEEP_STACK: Cell<bool> = const { Cell::new(false) };
}

fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> R + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, R>> {
    Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, marked(work)).ok()
}

fn marked<R>(work: impl FnOnce() -> R + Send) -> impl FnOnce() -> R + Send {
    || {
        HAS_DEEP_STACK.set(true);
        work()
    }
}

fn join<R>(thread: ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Starts a thread that may outlive its caller.
pub fn detach(work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    Builder::new().stack_size(STACK_BYTES).spawn(marked(work))
}

pub fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let work = Mutex::new(Some(work));
    let run = || work.lock().ok().and_then(|mut work| work.take()).expect("the work is done once")();
    scope(|scope| (!HAS_DEEP_STACK.get()).then(|| spawn(scope, run)).flatten().map_or_else(run, join))
}

/// Maps `work` over `items` on up to `threads` threads, the caller's among them. The results keep their order.
pub fn in_parallel<T: Send, R: Send>(threads: usize, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let helpers = threads.min(items.len()).saturating_sub(1);
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || waiting.lock().expect("nothing panics under the lock").next();
    let share = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map_while(|_| spawn(scope, share)).collect();
        share().into_iter().chain(helpers.into_iter().flat_map(join)).collect::<Vec<_>>()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
