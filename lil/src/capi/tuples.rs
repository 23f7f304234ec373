//! The calls on tuple spaces.

use std::ffi::{c_char, c_int, c_void};

use sng_wire::ticket::Access;

use super::codes::{STORED, TSGET_ER, TSPUT_ER, TSREAD_ER};
use super::handles::Handle;
use super::losses::storing;
use super::report::{TRANSFERS, WAITS, guard, to_int, trace};
use super::xdr::{Element, export_with_xdr};
use super::{at_once, pointers};
use crate::module::Object;
use crate::{Fetch, Put, Result, Space};

export_with_xdr!(cnf_tsput, cnf_xdr_tsput, cnf_x_tsput: TSPUT_ER,
    put(id: c_int, name: *const c_char, buffer: *const c_void, len: c_int), at_once::put(id, name, buffer, len));
export_with_xdr!(cnf_tsget, cnf_xdr_tsget, cnf_x_tsget: TSGET_ER,
    get(id: c_int, name: *mut c_char, buffer: *mut c_void, switch: c_int), at_once::get(id, name, buffer, switch));
export_with_xdr!(cnf_tsread, cnf_xdr_tsread, cnf_x_tsread: TSREAD_ER,
    read(id: c_int, name: *mut c_char, buffer: *mut c_void, switch: c_int));

#[unsafe(no_mangle)]
extern "C" fn cnf_rmall(id: c_int) -> c_int {
    guard("cnf_rmall", TSGET_ER, || {
        let (handle, space) = space(id)?;
        space.clear()?;
        trace(handle.module, TRANSFERS, format_args!("cleared {}", handle.binding.name));
        Ok(0)
    })
}

pub(super) fn space(id: c_int) -> Result<(&'static Handle, &'static Space)> {
    let handle = Handle::get(id)?;
    match handle.object {
        Object::Space(space) => Ok((handle, space)),
        _ => Err(handle.is_not(Access::Space)),
    }
}

/// # Safety
/// `name` is a string, and `buffer` holds `len` bytes.
unsafe fn put(
    id: c_int,
    name: *const c_char,
    buffer: *const c_void,
    len: c_int,
    element: Element,
) -> Result<c_int> {
    storing(id, || {
        let (handle, space) = space(id)?;
        // SAFETY: the caller's promise.
        let (name, value) = unsafe {
            (pointers::name(name, "name")?, pointers::bytes(buffer, pointers::length(len)?)?)
        };
        let put = space.put(name, &element.encode(value)?)?;
        let (name, object) = (name.escape_ascii(), &handle.binding.name);
        trace(handle.module, TRANSFERS, format_args!("put \"{name}\", {len} bytes, in {object}"));
        Ok(put_status(put))
    })
}

#[inline]
pub(super) fn put_status(put: Put) -> c_int {
    match put {
        Put::Stored => STORED,
        Put::Replaced => 0,
    }
}

/// What the last argument of a classic get or read asks for.
#[inline]
pub(super) fn manner(kind: Fetch, switch: c_int) -> Fetch {
    match switch {
        -1 => kind.without_waiting(),
        1.. => kind.at_most(switch.unsigned_abs() as usize),
        _ => kind,
    }
}

/// # Safety
/// As for [`fetch`].
unsafe fn get(
    id: c_int,
    name: *mut c_char,
    buffer: *mut c_void,
    switch: c_int,
    element: Element,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    unsafe { fetch(id, name, buffer, switch, element, Fetch::GET) }
}

/// # Safety
/// As for [`fetch`].
unsafe fn read(
    id: c_int,
    name: *mut c_char,
    buffer: *mut c_void,
    switch: c_int,
    element: Element,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    unsafe { fetch(id, name, buffer, switch, element, Fetch::READ) }
}

/// # Safety
/// `name` is a string with room for the matching name, and `buffer` has room for the tuple.
unsafe fn fetch(
    id: c_int,
    name: *mut c_char,
    buffer: *mut c_void,
    switch: c_int,
    element: Element,
    kind: Fetch,
) -> Result<c_int> {
    let (handle, space) = space(id)?;
    // SAFETY: the caller's promise.
    let pattern = unsafe { pointers::name(name, "name") }?;
    // A capped tuple could not be put back whole.
    if switch > 0 && buffer.is_null() {
        return Err(pointers::null("buffer"));
    }
    let (verb, object) = (if kind == Fetch::GET { "get" } else { "read" }, &handle.binding.name);
    trace(
        handle.module,
        WAITS,
        format_args!("{verb} \"{}\" from {object}...", pattern.escape_ascii()),
    );
    let Some(mut tuple) = space.find(pattern, manner(kind, switch))? else { return Ok(0) };

    // A null buffer suits an empty tuple, so only now is it a mistake. The tuple must survive it.
    if buffer.is_null() && tuple.size() > 0 {
        if kind == Fetch::GET {
            let tuple = tuple.into_tuple()?;
            space.put(&tuple.name, &tuple.value)?;
        }
        return Err(pointers::null("buffer"));
    }
    // An unchanged name is not written, so a string literal can ask for an exact name.
    if tuple.name() != pattern {
        // SAFETY: the caller's promise; `pattern` is not used again.
        unsafe { pointers::write_text(name, tuple.name()) }?;
    }
    // SAFETY: the caller's promise.
    let value = unsafe { pointers::bytes_mut(buffer, tuple.size()) }?;
    let count = tuple.receive(value)?;
    element.convert(value);
    let name = tuple.name().escape_ascii();
    trace(
        handle.module,
        TRANSFERS,
        format_args!("{verb} \"{name}\", {count} bytes, from {object}"),
    );
    Ok(to_int(count))
}
