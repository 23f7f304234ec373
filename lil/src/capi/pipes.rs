//! The calls on pipes.

use std::ffi::{c_int, c_void};

use sng_wire::ticket::Access;

use super::codes::{READ_ER, WRITE_ER};
use super::handles::Handle;
use super::losses::storing;
use super::report::{TRANSFERS, WAITS, to_int, trace};
use super::xdr::{Element, export_with_xdr};
use super::{at_once, pointers};
use crate::module::Object;
use crate::{Error, Result};

export_with_xdr!(cnf_write, cnf_xdr_write, cnf_x_write: WRITE_ER,
    write(id: c_int, buffer: *const c_void, len: c_int), at_once::write(id, buffer, len));
export_with_xdr!(cnf_read, cnf_xdr_read, cnf_x_read: READ_ER,
    read(id: c_int, buffer: *mut c_void, size: c_int), at_once::read(id, buffer, size));

/// # Safety
/// `buffer` holds `len` bytes.
unsafe fn write(id: c_int, buffer: *const c_void, len: c_int, element: Element) -> Result<c_int> {
    storing(id, || {
        let handle = Handle::get(id)?;
        let Object::PipeWriter(writer) = handle.object else {
            return Err(handle.is_not(Access::PipeWriter));
        };
        // SAFETY: the caller's promise.
        let message = unsafe { pointers::bytes(buffer, pointers::length(len)?) }?;
        writer.send(&element.encode(message)?)?;
        trace(
            handle.module,
            TRANSFERS,
            format_args!("wrote {len} bytes to {}", handle.binding.name),
        );
        Ok(1)
    })
}

/// # Safety
/// `buffer` has room for `size` bytes.
unsafe fn read(id: c_int, buffer: *mut c_void, size: c_int, element: Element) -> Result<c_int> {
    let handle = Handle::get(id)?;
    let Object::PipeReader(reader) = handle.object else {
        return Err(handle.is_not(Access::PipeReader));
    };
    if size == 0 {
        return Err(Error::Invalid("the size is 0, so any message would look like the end".into()));
    }
    // SAFETY: the caller's promise.
    let buffer = unsafe { pointers::bytes_mut(buffer, pointers::length(size)?) }?;
    let pipe = &handle.binding.name;
    trace(handle.module, WAITS, format_args!("read from {pipe}..."));
    let count = reader.receive_into(buffer)?.unwrap_or(0);
    element.convert(&mut buffer[..count]);
    trace(handle.module, TRANSFERS, format_args!("read {count} bytes from {pipe}"));
    Ok(to_int(count))
}
