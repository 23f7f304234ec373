//! Checked conversions of C's pointers and lengths.

use std::ffi::{c_char, c_int, c_void};
use std::slice;

use nix::libc;
use sng_wire::limits::NAME_BYTES;

use crate::{Error, Result};

pub(super) fn length(len: c_int) -> Result<usize> {
    usize::try_from(len).map_err(|_| {
        Error::Invalid(format!("the length {len} is negative; the limit is {} bytes", c_int::MAX))
    })
}

pub(super) fn null(what: &str) -> Error {
    Error::Invalid(format!("the {what} is a null pointer"))
}

/// A string's bytes, but no more than `limit`.
///
/// # Safety
/// `text` is null, or readable up to its NUL or for `limit` bytes.
pub(super) unsafe fn text<'a>(text: *const c_char, limit: usize, what: &str) -> Result<&'a [u8]> {
    if text.is_null() {
        return Err(null(what));
    }
    // SAFETY: `strnlen` stops at the NUL or the limit, and the slice covers what it has read.
    Ok(unsafe { slice::from_raw_parts(text.cast(), libc::strnlen(text, limit)) })
}

/// A tuple's name or a pattern. One byte past the limit shows that it is too long.
///
/// # Safety
/// `name` is null, a string, or readable for one byte more than the limit.
pub(super) unsafe fn name<'a>(name: *const c_char, what: &str) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { short_name(name) }.ok_or_else(|| null(what))
}

/// The same, with `None` for a null pointer.
///
/// # Safety
/// As for [`name`].
#[inline(always)]
pub(super) unsafe fn short_name<'a>(name: *const c_char) -> Option<&'a [u8]> {
    // The program has usually just written it, and a load of many bytes would wait for those stores.
    const SINGLY: usize = 16;
    // SAFETY: nothing is read past the NUL or the limit, and the slice covers what was read.
    (!name.is_null()).then(|| unsafe {
        let len = (0..SINGLY).find(|&at| *name.add(at) == 0);
        slice::from_raw_parts(
            name.cast(),
            len.unwrap_or_else(|| libc::strnlen(name, NAME_BYTES + 1)),
        )
    })
}

/// # Safety
/// `buffer` is null, or readable for `len` bytes.
pub(super) unsafe fn bytes<'a>(buffer: *const c_void, len: usize) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { array(buffer.cast(), len, "buffer") }
}

/// # Safety
/// `buffer` is null, or writable for `len` bytes that nothing else uses meanwhile.
pub(super) unsafe fn bytes_mut<'a>(buffer: *mut c_void, len: usize) -> Result<&'a mut [u8]> {
    match len {
        0 => Ok(&mut []),
        _ if buffer.is_null() => Err(null("buffer")),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts_mut(buffer.cast(), len) }),
    }
}

/// Writes `text` and one NUL, with no padding: old programs have name buffers of ten bytes.
///
/// # Safety
/// `buffer` is null, or writable for that many bytes.
pub(super) unsafe fn write_text(buffer: *mut c_char, text: &[u8]) -> Result<()> {
    // SAFETY: the caller's promise.
    let buffer = unsafe { bytes_mut(buffer.cast(), text.len() + 1) }?;
    buffer[..text.len()].copy_from_slice(text);
    buffer[text.len()] = 0;
    Ok(())
}

/// # Safety
/// `array` is null, or readable for `count` elements.
pub(super) unsafe fn array<'a, T>(array: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if array.is_null() => Err(null(what)),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts(array, count) }),
    }
}
