//! Letting a signal end a wait, for an interpreter whose handlers run only when it is asked.

use std::cell::Cell;
use std::sync::OnceLock;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

static CHECK: OnceLock<fn() -> bool> = OnceLock::new();

thread_local! {
    static DEFERS: Cell<bool> = const { Cell::new(false) };
}

/// Internal, for the Python binding: has `check` called whenever a signal wakes a thread that
/// waits. If it returns true, the call fails.
///
/// A get, a read, a wait and a receive then change nothing. A send has sent its message. Any other
/// call loses its connection, and may or may not take effect.
pub fn heed_signals(check: fn() -> bool) {
    crate::fork::get_or_init(&CHECK, || check);
}

/// Internal: for steps that wait for no other module, and would lose data if they were cut short.
pub fn deferring_signals<T>(step: impl FnOnce() -> T) -> T {
    let before = DEFERS.replace(true);
    let result = step();
    DEFERS.set(before);
    result
}

#[inline]
pub(crate) fn are_heeded() -> bool {
    CHECK.get().is_some()
}

pub(crate) fn end_the_call() -> bool {
    CHECK.get().is_some_and(|check| !DEFERS.get() && check())
}

/// Gives the thread its own signal mask back when it is dropped.
pub(crate) struct Held(Option<SigSet>);

/// Makes signals wait, but for those by which a run is stopped.
pub(crate) fn hold() -> Held {
    let mut signals = SigSet::all();
    [Signal::SIGINT, Signal::SIGTERM].into_iter().for_each(|it| signals.remove(it));
    Held(signals.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok())
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.map(|mask| mask.thread_set_mask());
    }
}
