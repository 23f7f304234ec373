//! How far the calling thread is with its journal.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use sng_wire::journal::Enlist;

use super::replayer::Replayer;
use crate::fork;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It has made no call.
    New,
    Replaying,
    Live,
    /// The same, and the home has no tape for it.
    Untaped,
}

#[derive(Clone, Copy)]
pub(super) struct Thread {
    generation: u32,
    pub(super) stage: Stage,
    pub(super) number: u32,
    /// Its changes to files, in all its attempts.
    pub(super) changes: u64,
    /// Its journal has the checksums of what it writes.
    pub(super) is_checked: bool,
    /// A replay must repeat those.
    pub(super) compares_values: bool,
}

/// Counts its thread among those that make calls, until that ends.
struct Caller(Cell<Option<(&'static AtomicUsize, u32)>>);

impl Drop for Caller {
    fn drop(&mut self) {
        let counted = self.0.get().filter(|it| it.1 == fork::generation());
        counted.into_iter().for_each(|(callers, _)| _ = callers.fetch_sub(1, Relaxed));
    }
}

// The first two need no dropping, so calls from exit handlers are journaled too.
thread_local! {
    static THREAD: Cell<Thread> = const { Cell::new(Thread::new(0)) };
    static REPLAYER: Cell<Option<ManuallyDrop<Box<Replayer>>>> = const { Cell::new(None) };
    static CALLER: Caller = const { Caller(Cell::new(None)) };
}

impl Thread {
    const fn new(generation: u32) -> Self {
        let (is_checked, compares_values) = (false, false);
        Self {
            generation,
            stage: Stage::New,
            number: Enlist::NEW,
            changes: 0,
            is_checked,
            compares_values,
        }
    }

    /// A forked child starts afresh.
    #[inline]
    pub(super) fn get() -> Self {
        Some(THREAD.get())
            .filter(|it| it.generation == fork::generation())
            .unwrap_or(Self::new(fork::generation()))
    }

    pub(super) fn change(change: impl FnOnce(&mut Self)) {
        let mut thread = Self::get();
        change(&mut thread);
        THREAD.set(thread);
    }
}

pub(super) fn count_among(callers: &'static AtomicUsize) {
    if CALLER.try_with(|it| it.0.set(Some((callers, fork::generation())))).is_ok() {
        callers.fetch_add(1, Relaxed);
    }
}

/// A signal handler's call finds none.
#[inline]
pub(super) fn take_replayer() -> Option<Box<Replayer>> {
    REPLAYER.take().map(ManuallyDrop::into_inner)
}

#[inline]
pub(super) fn keep_replayer(replayer: Box<Replayer>) {
    REPLAYER.set(Some(ManuallyDrop::new(replayer)));
}
