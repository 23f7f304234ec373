//! The calls that look at objects and change nothing.

use std::ffi::{c_char, c_int};

use sng_wire::ticket::Access;

use super::bounded::{timed_out, timeout};
use super::codes::TSREAD_ER;
use super::handles::Handle;
use super::pointers;
use super::report::{guard, to_int};
use super::tuples::space;
use crate::Result;
use crate::module::Object;

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_count(id: c_int, pattern: *const c_char) -> c_int {
    guard("sng_count", TSREAD_ER, || {
        // SAFETY: the caller's promise.
        let pattern = unsafe { pointers::name(pattern, "pattern") }?;
        space(id)?.1.count(pattern).map(to_int)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_waiters(id: c_int, name: *const c_char) -> c_int {
    guard("sng_waiters", TSREAD_ER, || {
        // SAFETY: the caller's promise.
        let name = unsafe { pointers::name(name, "name") }?;
        space(id)?.1.waiters(name).map(to_int)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_wait(
    count: c_int,
    ids: *const c_int,
    patterns: *const *const c_char,
    milliseconds: c_int,
) -> c_int {
    guard("sng_wait", TSREAD_ER, || {
        let count = usize::try_from(count).unwrap_or(0);
        // SAFETY: the caller's promise.
        let ids = unsafe { pointers::array(ids, count, "list of handles") }?;
        let watch = |(at, &id): (usize, &c_int)| {
            let handle = Handle::get(id)?;
            match handle.object {
                // SAFETY: the caller's promise.
                Object::Space(space) => Ok(space.watch(unsafe {
                    let patterns = pointers::array(patterns, count, "list of patterns")?;
                    pointers::name(patterns[at], "pattern")?
                })),
                Object::PipeReader(pipe) => Ok(pipe.watch()),
                Object::PipeWriter(_) => Err(handle.is_not(Access::PipeReader)),
                Object::File(_) => Err(handle.is_not(Access::Space)),
            }
        };
        let watches = ids.iter().enumerate().map(watch).collect::<Result<Vec<_>>>()?;
        let ready = crate::wait(&watches, timeout(milliseconds))?;
        Ok(ready.map_or_else(|| timed_out("sng_wait"), to_int))
    })
}
