//! The calls on files.

use std::ffi::{c_char, c_int, c_void};
use std::io::{BufRead, SeekFrom};

use sng_wire::file::TRANSFER_BYTES;
use sng_wire::ticket::Access;

use super::codes::{
    FFLUSH_ER, FGETC_ER, FGETS_ER, FPUTC_ER, FPUTS_ER, FREAD_ER, FSEEK_ER, FWRITE_ER,
};
use super::handles::Handle;
use super::losses::storing;
use super::pointers;
use super::report::{TRANSFERS, complain, guard, to_int, trace};
use super::xdr::{Element, export_with_xdr};
use crate::{Error, File, Result};

export_with_xdr!(cnf_fgets, cnf_xdr_fgets, cnf_x_fgets: FGETS_ER,
    fgets(id: c_int, buffer: *mut c_void, size: c_int));
export_with_xdr!(cnf_fputs, cnf_xdr_fputs, cnf_x_fputs: FPUTS_ER,
    fputs(id: c_int, text: *const c_char, size: c_int));
export_with_xdr!(cnf_fread, cnf_xdr_fread, cnf_x_fread: FREAD_ER,
    fread(id: c_int, buffer: *mut c_void, size: c_int, count: c_int));
export_with_xdr!(cnf_fwrite, cnf_xdr_fwrite, cnf_x_fwrite: FWRITE_ER,
    fwrite(id: c_int, buffer: *const c_void, size: c_int, count: c_int));

/// Exports a call under its plain name, and under a second whose added type has nothing to act on.
macro_rules! export_with_idle_type {
    ($plain:ident, $x:ident: $failure:expr, |$name:pat_param, $($arg:ident: $type:ty),*| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $plain($($arg: $type),*) -> c_int {
            let $name = stringify!($plain);
            guard(stringify!($plain), $failure, || $body)
        }
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $x($($arg: $type,)* _kind: c_int) -> c_int {
            let $name = stringify!($x);
            guard(stringify!($x), $failure, || $body)
        }
    };
}

export_with_idle_type!(cnf_fgetc, cnf_x_fgetc: FGETC_ER, |_, id: c_int, byte: *mut c_void| {
    // SAFETY: `byte` has room for one.
    let byte = unsafe { pointers::bytes_mut(byte, 1) }?;
    with_file(id, |file| file.read_some(byte)).map(to_int)
});
export_with_idle_type!(cnf_fputc, cnf_x_fputc: FPUTC_ER, |name, id: c_int, byte: c_int| {
    one_or_zero(name, storing(id, || with_file(id, |file| file.put(&byte.to_le_bytes()[..1]))))
});
export_with_idle_type!(cnf_fflush, cnf_x_fflush: FFLUSH_ER, |name, id: c_int| {
    one_or_zero(name, with_file(id, File::synchronize))
});
export_with_idle_type!(cnf_fseek, cnf_x_fseek: FSEEK_ER,
    |name, id: c_int, whence: c_int, offset: c_int| {
        one_or_zero(name, with_file(id, |file| seek(file, whence, offset)))
    }
);

#[inline]
fn with_file<T>(id: c_int, call: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let handle = Handle::get(id)?;
    handle.file.as_ref().ok_or_else(|| handle.is_not(Access::File))?.with(call)
}

/// Like [`with_file`], for a call that returns how many bytes it moved.
#[inline]
fn transfer(id: c_int, verb: &str, call: impl FnOnce(&mut File) -> Result<usize>) -> Result<usize> {
    let count = with_file(id, call)?;
    let Handle { module, binding, .. } = Handle::get(id)?;
    trace(module, TRANSFERS, format_args!("{verb} {count} bytes of {}", binding.name));
    Ok(count)
}

/// Three calls return 0 when the file refuses, and their failure value only for worse.
#[inline]
fn one_or_zero(name: &str, result: Result<()>) -> Result<c_int> {
    match result {
        Err(error @ Error::File(_)) => {
            complain(name, &error);
            Ok(0)
        }
        result => result.map(|()| 1),
    }
}

fn seek(file: &mut File, whence: c_int, offset: c_int) -> Result<()> {
    let target = match whence {
        0 => SeekFrom::Start(offset.try_into().unwrap_or(u64::MAX)),
        1 => SeekFrom::Current(offset.into()),
        2 => SeekFrom::End(offset.into()),
        _ => {
            let cause = format!("whence is {whence}, not 0, 1 or 2; it comes before the offset");
            return Err(file.refusal("seek in", std::io::ErrorKind::InvalidInput, &cause));
        }
    };
    file.move_to(target).map(drop)
}

/// # Safety
/// `buffer` has room for `size` bytes.
#[inline]
unsafe fn fgets(id: c_int, buffer: *mut c_void, size: c_int, element: Element) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let buffer = unsafe { pointers::bytes_mut(buffer, pointers::length(size)?) }?;
    let Some(room) = buffer.len().checked_sub(1) else {
        return Err(Error::Invalid("the size is 0, which leaves no room for the NUL".into()));
    };
    let mut first_nul = None;
    let count = transfer(id, "read", |file| read_line(file, &mut buffer[..room], &mut first_nul))?;
    if count == 0 && room > 0 {
        return Ok(0);
    }
    element.convert(&mut buffer[..count]);
    buffer[count] = 0;
    Ok(to_int(first_nul.unwrap_or(count) + 1))
}

/// Fills `line` up to and with a newline. The same search finds where the C string will end.
#[inline]
fn read_line(file: &mut File, line: &mut [u8], first_nul: &mut Option<usize>) -> Result<usize> {
    let mut filled = 0;
    while filled < line.len() {
        let unread = file.buffered()?;
        let unread = &unread[..unread.len().min(line.len() - filled)];
        let stop = memchr::memchr2(b'\n', 0, unread);
        let piece = stop.map_or(unread, |at| &unread[..=at]);
        let (count, last) = (piece.len(), piece.last().copied());
        line[filled..filled + count].copy_from_slice(piece);
        file.consume(count);
        filled += count;
        match last {
            None | Some(b'\n') => break,
            Some(0) => *first_nul = first_nul.or(Some(filled - 1)),
            Some(_) => {}
        }
    }
    Ok(filled)
}

/// # Safety
/// `text` is a string, or holds `size` bytes.
#[inline]
unsafe fn fputs(id: c_int, text: *const c_char, size: c_int, element: Element) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let text = unsafe { pointers::text(text, pointers::length(size)?, "string") }?;
    write(id, text, element).map(|()| 1)
}

/// # Safety
/// `buffer` has room for `count` items of `size` bytes.
unsafe fn fread(
    id: c_int,
    buffer: *mut c_void,
    size: c_int,
    count: c_int,
    element: Element,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let buffer = unsafe { pointers::bytes_mut(buffer, array_bytes(size, count)?) }?;
    let filled = transfer(id, "read", |file| {
        let mut filled = 0;
        while filled < buffer.len() {
            match file.read_some(&mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    })?;
    element.convert(&mut buffer[..filled]);
    Ok(to_int(filled.checked_div(pointers::length(size)?).unwrap_or(0)))
}

/// # Safety
/// `buffer` holds `count` items of `size` bytes.
unsafe fn fwrite(
    id: c_int,
    buffer: *const c_void,
    size: c_int,
    count: c_int,
    element: Element,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { pointers::bytes(buffer, array_bytes(size, count)?) }?;
    if bytes.is_empty() {
        return Err(Error::Invalid(format!("{count} items of {size} bytes is nothing to write")));
    }
    write(id, bytes, element).map(|()| count)
}

/// Converts a piece at a time, so that a large array is never copied whole.
#[inline]
fn write(id: c_int, bytes: &[u8], element: Element) -> Result<()> {
    let put_all = |file: &mut File| {
        bytes.chunks(TRANSFER_BYTES).try_for_each(|piece| file.put(&element.encode(piece)?))?;
        Ok(bytes.len())
    };
    storing(id, || transfer(id, "wrote", put_all)).map(drop)
}

fn array_bytes(size: c_int, count: c_int) -> Result<usize> {
    (pointers::length(size)?.checked_mul(pointers::length(count)?))
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| Error::Invalid(format!("{count} items of {size} bytes cannot be in memory")))
}
