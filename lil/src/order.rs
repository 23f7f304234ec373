//! Keeping a thread's calls in order under `--batch`, where a put returns before its home has it.
//!
//! This host's `tsh` lets no later call to that home overtake the put. Before a call to any other
//! daemon, the thread waits until the home has caught up.

use std::cell::Cell;

use crate::error::{Error, Result};

/// A home whose spaces have branches on this host.
pub(crate) trait Branched {
    /// Waits until it has all that this host has logged for it.
    fn catch_up(&self) -> Result<()>;

    /// Whether this thread holds a lock in the store that has the branches.
    fn is_mid_call(&self) -> bool;
}

// These need no dropping, so they last for exit handlers too.
thread_local! {
    /// The one whose branches this thread used last.
    static LAST: Cell<Option<&'static dyn Branched>> = const { Cell::new(None) };
    /// Its number, if the thread has logged a put for it.
    static AHEAD_OF: Cell<Option<u32>> = const { Cell::new(None) };
}

/// After [`before_call`] for that home.
#[inline]
pub(crate) fn use_branches(home: &'static dyn Branched) {
    LAST.set(Some(home));
}

/// This thread has logged a put for that home.
#[inline]
pub(crate) fn get_ahead(number: u32) {
    AHEAD_OF.set(Some(number));
}

#[inline(always)]
pub(crate) fn is_ahead() -> bool {
    AHEAD_OF.get().is_some()
}

/// For a call to the daemon of this number.
#[inline]
pub(crate) fn before_call(number: u32) -> Result<()> {
    AHEAD_OF.get().filter(|&it| it != number).map_or(Ok(()), catch_up)
}

/// Any other failure is that of a lost link, which fails the run.
#[cold]
fn catch_up(number: u32) -> Result<()> {
    AHEAD_OF.set(None);
    if let Some(Err(Error::MidCall)) = LAST.get().map(Branched::catch_up) {
        get_ahead(number);
        return Err(Error::MidCall);
    }
    Ok(())
}

/// For a request whose answer is awaited. In a signal handler, it would wait behind the log whose
/// lock its own thread may hold.
#[inline]
pub(crate) fn check_may_wait() -> Result<()> {
    if LAST.get().is_some_and(Branched::is_mid_call) { Err(Error::MidCall) } else { Ok(()) }
}
