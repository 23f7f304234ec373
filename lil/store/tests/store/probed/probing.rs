//! Ways to stand between the store and its memory.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use sng_shm::Word;
use sng_shm::probe::{self, Access, Probe};

struct Reinstall(Option<Probe>);

impl Drop for Reinstall {
    fn drop(&mut self) {
        probe::install(self.0.take());
    }
}

pub fn with_probe<T>(
    probe: impl Fn(Access<'_>) -> Option<u64> + 'static,
    call: impl FnOnce() -> T,
) -> T {
    let _outer = Reinstall(probe::install(Some(Rc::new(probe))));
    call()
}

/// The number of shared accesses that a call makes.
pub fn work_of(call: impl FnOnce()) -> u64 {
    let count = Rc::new(Cell::new(0));
    let counter = count.clone();
    let probe = move |_: Access<'_>| {
        counter.set(counter.get() + 1);
        None
    };
    with_probe(probe, call);
    count.get()
}

/// For the daemon's calls.
pub fn without_waiting<T>(call: impl FnOnce() -> T) -> T {
    let probe = |access: Access<'_>| {
        assert!(!matches!(access, Access::Sleep(..) | Access::Pause), "the daemon waits");
        None
    };
    with_probe(probe, call)
}

/// Whether it is a waiter's sleep, which needs a wake-up, and not a nap beside a lock.
pub fn is_waiters_sleep(access: Access<'_>) -> bool {
    matches!(access, Access::Sleep(_, 1))
}

/// Tells apart the few words that threads sleep on, and is the same in every mapping.
pub fn futex_key(word: &Word) -> usize {
    std::ptr::from_ref(word).addr() % 4096
}

struct Killed;

/// Ends the caller's process, as far as the store can tell.
///
/// The stack unwinds, so the probe must answer all its further accesses with [`LEFT_UNDONE`].
pub fn die() -> ! {
    resume_unwind(Box::new(Killed))
}

/// Nothing is written, and destructors see no reason to go on.
pub const LEFT_UNDONE: Option<u64> = Some(0);

/// `None` if the call has [died](die).
pub fn mortal<T>(call: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Err(panic) if !panic.is::<Killed>() => resume_unwind(panic),
        result => result.ok(),
    }
}
