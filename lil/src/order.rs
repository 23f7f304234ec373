//! Keeping a thread's calls in order under `--batch`, where a put returns before its home has it.
//!
//! This host's `tsh` lets no later call to that home overtake the put. Before a call to any other
//! daemon, the thread waits until the home has caught up.

use std::cell::Cell;

/// A daemon that can be got ahead of.
pub(crate) trait Behind {
    /// Waits until it has all that this host has logged for it.
    fn catch_up(&self);
}

thread_local! {
    /// With its number. It needs no dropping, so it lasts for exit handlers too.
    static AHEAD_OF: Cell<Option<(u32, &'static dyn Behind)>> = const { Cell::new(None) };
}

/// If so, it is of the daemon that it called last.
#[inline(always)]
pub(crate) fn is_ahead() -> bool {
    AHEAD_OF.get().is_some()
}

/// This thread has logged a put for the daemon that it called last.
#[inline]
pub(crate) fn get_ahead(number: u32, daemon: &'static dyn Behind) {
    AHEAD_OF.set(Some((number, daemon)));
}

#[inline]
pub(crate) fn before_call(number: u32) {
    if let Some((_, daemon)) = AHEAD_OF.get().filter(|it| it.0 != number) {
        AHEAD_OF.set(None);
        daemon.catch_up();
    }
}
