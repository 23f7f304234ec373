//! Turns errors and panics into failure values, and writes the library's lines to standard error.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::losses;
use crate::{Error, Module, Result, messages};

/// How often one failure is printed. Old programs ignore results, and would bury the first cause.
const REPEATS: u64 = 10;

/// Room for the text of a failure, and its NUL.
const ERROR_BYTES: usize = 1024;

thread_local! {
    /// It has no destructor, so that it serves exit handlers too.
    static LAST_ERROR: Cell<[u8; ERROR_BYTES]> = const { Cell::new([0; ERROR_BYTES]) };
}

#[unsafe(no_mangle)]
extern "C" fn sng_error() -> *const c_char {
    LAST_ERROR.with(|text| text.as_ptr().cast_const().cast())
}

/// Keeps `line` for `sng_error`.
#[cold]
pub(super) fn remember(line: &str) {
    let (mut text, len) = ([0; ERROR_BYTES], line.floor_char_boundary(ERROR_BYTES - 1));
    text[..len].copy_from_slice(&line.as_bytes()[..len]);
    LAST_ERROR.set(text);
}

/// Runs the body of the C function `name`. A failure prints one line and gives `failure`.
#[inline]
pub(super) fn guard<T>(name: &str, failure: T, body: impl FnOnce() -> Result<T>) -> T {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => value,
        Ok(Err(error)) => {
            complain(name, &error);
            failure
        }
        // The panic has printed itself.
        Err(_) => failure,
    }
}

/// The `debug` level from which opening and closing are traced.
pub(super) const OPENS: u8 = 1;
/// The level from which each transfer is traced when it ends.
pub(super) const TRANSFERS: u8 = 2;
/// The level from which a call that may wait is traced when it starts, too.
pub(super) const WAITS: u8 = 3;

/// Prints a line if the module's `debug` attribute is at least `level`.
#[inline]
pub(super) fn trace(module: &Module, level: u8, line: fmt::Arguments<'_>) {
    if module.trace_level() >= level {
        say(line);
    }
}

/// A count as a C `int`, or the largest there is.
pub(super) fn to_int(count: impl TryInto<c_int>) -> c_int {
    count.try_into().unwrap_or(c_int::MAX)
}

/// Prints why the C function `name` failed, unless that has been said often enough.
#[cold]
pub(super) fn complain(name: &str, error: &Error) {
    let line = format!("{name}: {error}");
    remember(&line);
    // A tuple or a message may have gone with it, and a read that fails looks like an end.
    if let Error::Lost(_) = error {
        losses::note(format_args!("may have lost data in {line}"));
    }
    match count(&line) {
        ..REPEATS => say(format_args!("{line}")),
        REPEATS => say(format_args!("{line} (not shown again)")),
        _ => {}
    }
}

/// How often `line` has come, up to one past [`REPEATS`]. It takes no lock, for the sake of forks.
fn count(line: &str) -> u64 {
    const COUNT: u64 = 0xff;
    /// A hash, with its count in the low byte. Lines that share a place only restart each other.
    static SEEN: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(line);
    let (place, mark) = (&SEEN[usize::from(hash.to_le_bytes()[0])], hash & !COUNT);
    let next = |seen: u64| if seen & !COUNT == mark { (seen & COUNT).min(REPEATS) + 1 } else { 1 };
    next(place.update(Relaxed, Relaxed, |seen| mark | next(seen)))
}

#[cold]
fn say(line: fmt::Arguments<'_>) {
    messages::say(Module::join().ok().map(Module::name), line);
}
