//! Ending a worker that has joined its run late, at the call that would have given it another task.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Error;
use crate::signals;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static RUNS_EXIT_HANDLERS: Cell<bool> = const { Cell::new(false) };
}

/// The program has no code for this, so it exits as if `main` had returned, which flushes its files.
/// That returns only to an interpreter, which must unwind by itself, and to an exit handler's call.
#[cold]
pub(crate) fn leave() -> Error {
    if signals::are_heeded() || RUNS_EXIT_HANDLERS.get() {
        return Error::Dismissed;
    }
    if IS_EXITING.swap(true, Relaxed) {
        loop {
            std::thread::park();
        }
    }
    RUNS_EXIT_HANDLERS.set(true);
    std::process::exit(0)
}
