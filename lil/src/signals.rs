//! Letting a signal end a wait, for an interpreter whose handlers run only when it is asked.

use std::sync::OnceLock;

static CHECK: OnceLock<fn() -> bool> = OnceLock::new();

/// Internal, for the Python binding: has `check` called whenever a signal wakes a thread that
/// waits. If it returns true, the call fails.
///
/// A get, a read, a wait and a receive then change nothing. A send has sent its message. Any other
/// call loses its connection, and may or may not take effect.
pub fn heed_signals(check: fn() -> bool) {
    crate::fork::get_or_init(&CHECK, || check);
}

#[inline]
pub(crate) fn are_heeded() -> bool {
    CHECK.get().is_some()
}

pub(crate) fn end_the_call() -> bool {
    CHECK.get().is_some_and(|check| check())
}
