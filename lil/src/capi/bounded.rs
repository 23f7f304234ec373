//! The gets and puts that are told their buffers' sizes, singly and many at once.

use std::ffi::{c_char, c_int, c_void};
use std::time::Duration;

use sng_wire::limits::NAME_BYTES;

use super::codes::{TIMED_OUT, TOO_LARGE, TSGET_ER, TSPUT_ER, TSREAD_ER};
use super::losses::storing;
use super::report::{TRANSFERS, WAITS, complain, guard, remember, to_int, trace};
use super::tuples::space;
use super::{at_once, pointers};
use crate::{Error, Fetch, Result};

type Name = [c_char; NAME_BYTES + 1];

pub(super) fn timeout(milliseconds: c_int) -> Option<Duration> {
    u64::try_from(milliseconds).ok().map(Duration::from_millis)
}

#[cold]
pub(super) fn timed_out(call: &str) -> c_int {
    remember(&format!("{call}: nothing came in time"));
    TIMED_OUT
}

/// A program that asks for the length expects a tuple that may not fit, so nothing is printed.
///
/// # Safety
/// `needed` is null or writable.
unsafe fn sized(call: &str, needed: *mut c_int, result: Result<c_int>) -> Result<c_int> {
    let Err(error @ Error::DoesNotFit { size, .. }) = &result else { return result };
    if needed.is_null() {
        complain(call, error);
    } else {
        remember(&format!("{call}: {error}"));
        // SAFETY: the caller's promise.
        unsafe { needed.write(to_int(*size)) };
    }
    Ok(TOO_LARGE)
}

macro_rules! export_fetch {
    ($call:ident, $failure:expr, $kind:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $call(
            id: c_int,
            pattern: *const c_char,
            name: *mut c_char,
            buffer: *mut c_void,
            size: c_int,
            needed: *mut c_int,
            milliseconds: c_int,
        ) -> c_int {
            // SAFETY: the caller's promise.
            let take = || unsafe { at_once::take(id, pattern, name, buffer, size) };
            if $kind == Fetch::GET
                && let Some(len) = at_once::attempt($failure, take)
            {
                return len;
            }
            let call = stringify!($call);
            let how = timeout(milliseconds).map_or($kind, |time| $kind.within(time));
            // SAFETY: the caller's promise.
            guard(call, $failure, || unsafe {
                sized(call, needed, fetch(call, id, pattern, name, buffer, size, how))
            })
        }
    };
}

export_fetch!(sng_get, TSGET_ER, Fetch::GET);
export_fetch!(sng_read, TSREAD_ER, Fetch::READ);

/// # Safety
/// `pattern` is a string, `name` is null or has room for any name, and `buffer` for `size` bytes.
unsafe fn fetch(
    call: &str,
    id: c_int,
    pattern: *const c_char,
    name: *mut c_char,
    buffer: *mut c_void,
    size: c_int,
    how: Fetch,
) -> Result<c_int> {
    let (handle, space) = space(id)?;
    // SAFETY: the caller's promise.
    let (pattern, buffer) = unsafe {
        (pointers::name(pattern, "pattern")?, pointers::bytes_mut(buffer, pointers::length(size)?)?)
    };
    let object = &handle.binding.name;
    trace(
        handle.module,
        WAITS,
        format_args!("{call} \"{}\" from {object}...", pattern.escape_ascii()),
    );
    let Some(mut tuple) = space.find(pattern, how.fitting(buffer.len()))? else {
        return Ok(timed_out(call));
    };
    let count = tuple.receive(buffer)?;
    if !name.is_null() {
        // SAFETY: the caller's promise; `pattern`, which may lie there, is not used again.
        unsafe { pointers::write_text(name, tuple.name()) }?;
    }
    let name = tuple.name().escape_ascii();
    trace(
        handle.module,
        TRANSFERS,
        format_args!("{call} \"{name}\", {count} bytes, from {object}"),
    );
    Ok(to_int(count))
}

fn count_and_size(count: c_int, size: c_int) -> Result<(usize, usize)> {
    let negative = |_| Error::Invalid(format!("the count {count} is negative"));
    Ok((usize::try_from(count).map_err(negative)?, pointers::length(size)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_put_many(
    id: c_int,
    count: c_int,
    names: *const Name,
    data: *const c_void,
    size: c_int,
    lengths: *const c_int,
) -> c_int {
    let put_all = || {
        let ((handle, space), (count, room)) = (space(id)?, count_and_size(count, size)?);
        // SAFETY: the caller's promise.
        let (names, data) = unsafe {
            (pointers::array(names, count, "list of names")?, pointers::bytes(data, count * room)?)
        };
        let tuple = |(at, name): (usize, &Name)| {
            // SAFETY: the caller's promise.
            let len = if lengths.is_null() { size } else { unsafe { *lengths.add(at) } };
            let len = pointers::length(len)?;
            if len > room {
                return Err(Error::Invalid(format!(
                    "the length {len} is more than the size {room}"
                )));
            }
            // SAFETY: no more than the array is read.
            let name = unsafe { pointers::name(name.as_ptr(), "name") }?;
            Ok((name, &data[at * room..][..len]))
        };
        space.put_many(&names.iter().enumerate().map(tuple).collect::<Result<Vec<_>>>()?)?;
        trace(
            handle.module,
            TRANSFERS,
            format_args!("put {count} tuples in {}", handle.binding.name),
        );
        Ok(to_int(count))
    };
    guard("sng_put_many", TSPUT_ER, || storing(id, put_all))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_get_many(
    id: c_int,
    pattern: *const c_char,
    count: c_int,
    names: *mut Name,
    buffer: *mut c_void,
    size: c_int,
    lengths: *mut c_int,
    milliseconds: c_int,
) -> c_int {
    const CALL: &str = "sng_get_many";
    let take = || {
        let ((handle, space), (count, room)) = (space(id)?, count_and_size(count, size)?);
        // SAFETY: the caller's promise. The pattern is copied, since it may be one of the names.
        let (pattern, buffer) = unsafe {
            (
                pointers::name(pattern, "pattern")?.to_vec(),
                pointers::bytes_mut(buffer, count * room)?,
            )
        };
        let mut at = 0;
        let taken =
            space.take_each(&pattern, count, room, timeout(milliseconds), |mut tuple| {
                let len = tuple.receive(&mut buffer[at * room..][..room])?;
                if !names.is_null() {
                    // SAFETY: the caller's promise, and `at` is below `count`.
                    unsafe { pointers::write_text(names.add(at).cast(), tuple.name()) }?;
                }
                if !lengths.is_null() {
                    // SAFETY: the same.
                    unsafe { lengths.add(at).write(to_int(len)) };
                }
                at += 1;
                Ok(())
            })?;
        trace(
            handle.module,
            TRANSFERS,
            format_args!("got {taken} tuples from {}", handle.binding.name),
        );
        Ok(if taken == 0 { timed_out(CALL) } else { to_int(taken) })
    };
    // SAFETY: the caller's promise.
    guard(CALL, TSGET_ER, || unsafe { sized(CALL, lengths, take()) })
}
