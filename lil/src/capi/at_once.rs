//! The short way of the commonest calls: a small tuple or message, on its object's own host.
//!
//! Each gives `None`, having done nothing, wherever there is more to it than that: a mistake to
//! report, a line to trace, or a wait. The call then goes the long way.

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use sng_shm::copy;

use super::codes::STORED;
use super::handles::Handle;
use super::pointers::short_name;
use super::report::{TRANSFERS, to_int};
use crate::module::Object;

/// After a panic, which has printed itself, the call fails.
#[inline(always)]
pub(super) fn attempt(failure: c_int, call: impl FnOnce() -> Option<c_int>) -> Option<c_int> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Some(failure))
}

#[inline(always)]
fn object(id: c_int, buffer: *const c_void) -> Option<&'static Object> {
    let handle = Handle::find(id)?;
    (handle.module.trace_level() < TRANSFERS && !buffer.is_null()).then_some(handle.object)
}

/// # Safety
/// `name` is null or a string, and `buffer` is null or holds `len` bytes.
#[inline(always)]
pub(super) unsafe fn put(
    id: c_int,
    name: *const c_char,
    buffer: *const c_void,
    len: c_int,
) -> Option<c_int> {
    let Object::Space(space) = object(id, buffer)? else { return None };
    // SAFETY: the caller's promise.
    let (name, value) =
        unsafe { (short_name(name)?, slice::from_raw_parts(buffer.cast(), len.try_into().ok()?)) };
    space.0.put_at_once(name, value).then_some(STORED)
}

/// # Safety
/// As for [`take`], with the pattern in `name`.
#[inline(always)]
pub(super) unsafe fn get(
    id: c_int,
    name: *mut c_char,
    buffer: *mut c_void,
    switch: c_int,
) -> Option<c_int> {
    // SAFETY: the caller's promise.
    unsafe { take(id, name, name, buffer, if switch > 0 { switch } else { c_int::MAX }) }
}

/// # Safety
/// Each pointer may be null. `pattern` is a string, `name` has room for the name that matches, and
/// `buffer` for the value if that has up to `longest` bytes.
#[inline(always)]
pub(super) unsafe fn take(
    id: c_int,
    pattern: *const c_char,
    name: *mut c_char,
    buffer: *mut c_void,
    longest: c_int,
) -> Option<c_int> {
    let Object::Space(space) = object(id, buffer)? else { return None };
    // SAFETY: the caller's promise.
    let asked = unsafe { short_name(pattern) }?;
    space.0.take_at_once(asked, longest.try_into().ok()?, move |its_name, value| {
        // An unchanged name is not written, since it may be a string literal.
        let renames = !(name.is_null() || name.cast_const() == pattern && its_name == asked);
        // SAFETY: the caller's promise; `asked` is not used again.
        unsafe {
            if renames {
                copy::short(name.cast(), its_name);
                name.add(its_name.len()).write(0);
            }
            buffer.copy_from_nonoverlapping(value.as_ptr().cast(), value.len());
        }
        to_int(value.len())
    })
}

/// # Safety
/// `buffer` is null or holds `len` bytes.
#[inline(always)]
pub(super) unsafe fn write(id: c_int, buffer: *const c_void, len: c_int) -> Option<c_int> {
    let Object::PipeWriter(writer) = object(id, buffer)? else { return None };
    // SAFETY: the caller's promise.
    writer
        .send_at_once(unsafe { slice::from_raw_parts(buffer.cast(), len.try_into().ok()?) })
        .then_some(1)
}

/// # Safety
/// `buffer` is null or has room for `size` bytes.
#[inline(always)]
pub(super) unsafe fn read(id: c_int, buffer: *mut c_void, size: c_int) -> Option<c_int> {
    let (Object::PipeReader(reader), size @ 1..) = (object(id, buffer)?, size.try_into().ok()?)
    else {
        return None;
    };
    // SAFETY: the caller's promise.
    reader.receive_at_once(unsafe { slice::from_raw_parts_mut(buffer.cast(), size) }).map(to_int)
}
