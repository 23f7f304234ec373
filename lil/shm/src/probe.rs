//! Lets a test stand between a thread and shared memory: to stop it at any step, to choose who runs
//! next, or to supply a model checker's atomics. Release builds have none of this.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use crate::Word;

/// What a thread is about to do.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Load a word.
    Load(&'a Word, Ordering),
    /// Store a value.
    Store(&'a Word, u64, Ordering),
    /// Swap the first value for the second. The answer is what the word held.
    SwapIf(&'a Word, u64, u64),
    /// Make a fence.
    Fence(Ordering),
    /// Copy bytes out.
    Read,
    /// Copy bytes in, or zero them.
    Write,
    /// Sleep while the low half of a word has this value.
    Sleep(&'a Word, u32),
    /// Wake whoever sleeps on a word.
    Wake(&'a Word),
    /// Let a moment pass while polling. The answer is 1 to go on, and 0 if the time is up.
    Pause,
}

/// It gives an access's result, or `None` to have the real one made.
pub type Probe = Rc<dyn Fn(Access<'_>) -> Option<u64>>;

thread_local! {
    static PROBE: RefCell<Option<Probe>> = const { RefCell::new(None) };
}

/// Sets this thread's probe, and returns the one before.
pub fn install(probe: Option<Probe>) -> Option<Probe> {
    PROBE.replace(probe)
}

pub(crate) fn intercept(access: Access<'_>) -> Option<u64> {
    PROBE.try_with(|probe| probe.borrow().clone()).ok()??(access)
}
