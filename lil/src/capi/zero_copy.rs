//! The calls that lend the library's memory to the program.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::codes::{CLOSE_ER, TSGET_ER, TSPUT_ER, TSREAD_ER};
use super::report::{TRANSFERS, guard, to_int, trace};
use super::tuples::{manner, put_status, space};
use super::{losses, pointers};
use crate::fork::{self, PerProcess};
use crate::{Borrowed, Error, Fetch, Module, Reserved, Result};

enum Loan {
    Borrowed {
        _tuple: Borrowed,
    },
    /// `id` is its space's handle, and `losses` counts those that its failed puts have noted.
    Reserved {
        reserved: Reserved,
        id: c_int,
        losses: usize,
    },
}

/// Those who borrow one tuple are given one address.
type Loans = BTreeMap<usize, Vec<Loan>>;

/// What the program holds, by address. A pointer is only ever looked up, never followed.
fn loans() -> MutexGuard<'static, Loans> {
    static LOANS: OnceLock<PerProcess<Mutex<Loans>>> = OnceLock::new();
    let loans = fork::get_or_init(&LOANS, PerProcess::default).get();
    loans.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_back(pointer: *const c_void) -> Result<Loan> {
    let mut loans = loans();
    let loan = loans.get_mut(&pointer.addr()).and_then(Vec::pop);
    if loans.get(&pointer.addr()).is_some_and(Vec::is_empty) {
        loans.remove(&pointer.addr());
    }
    loan.ok_or_else(|| {
        Error::Invalid(format!(
            "this process has not borrowed or reserved {pointer:p}, or has already released or put it"
        ))
    })
}

/// Clears the place for a result, so that no failure leaves an old pointer there.
///
/// # Safety
/// `place` is null or writable.
unsafe fn cleared<'a, P>(place: *mut P, null: P) -> Result<&'a mut P> {
    if place.is_null() {
        return Err(pointers::null("place for the result"));
    }
    // SAFETY: the caller's promise.
    unsafe {
        place.write(null);
        Ok(&mut *place)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_borrow_get(
    id: c_int,
    name: *mut c_char,
    data: *mut *const c_void,
    switch: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    guard("sng_borrow_get", TSGET_ER, || unsafe { borrow(id, name, data, switch, Fetch::GET) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_borrow_read(
    id: c_int,
    name: *mut c_char,
    data: *mut *const c_void,
    switch: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    guard("sng_borrow_read", TSREAD_ER, || unsafe { borrow(id, name, data, switch, Fetch::READ) })
}

/// # Safety
/// `name` is a string with room for the matching name, and `data` is writable.
unsafe fn borrow(
    id: c_int,
    name: *mut c_char,
    data: *mut *const c_void,
    switch: c_int,
    kind: Fetch,
) -> Result<c_int> {
    // SAFETY: the caller's promise.
    let (data, pattern) = unsafe { (cleared(data, ptr::null())?, pointers::name(name, "name")?) };
    let (handle, space) = space(id)?;
    let Some(tuple) = space.borrow(pattern, manner(kind, switch))? else { return Ok(0) };
    if tuple.name() != pattern {
        // SAFETY: the caller's promise; `pattern` is not used again.
        unsafe { pointers::write_text(name, tuple.name()) }?;
    }
    let (name, len, object) = (tuple.name().escape_ascii(), tuple.len(), &handle.binding.name);
    trace(handle.module, TRANSFERS, format_args!("borrow \"{name}\", {len} bytes, from {object}"));
    *data = tuple.as_ptr().cast();
    loans().entry(data.addr()).or_default().push(Loan::Borrowed { _tuple: tuple });
    Ok(to_int(len))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_reserve(id: c_int, buffer: *mut *mut c_void, len: c_int) -> c_int {
    guard("sng_reserve", TSPUT_ER, || {
        // SAFETY: the caller's promise.
        let buffer = unsafe { cleared(buffer, ptr::null_mut()) }?;
        let mut reserved = space(id)?.1.reserve(pointers::length(len)?)?;
        *buffer = reserved.as_mut_ptr().cast();
        loans().entry(buffer.addr()).or_default().push(Loan::Reserved { reserved, id, losses: 0 });
        Ok(0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sng_put(name: *const c_char, buffer: *mut c_void, len: c_int) -> c_int {
    guard("sng_put", TSPUT_ER, || {
        // SAFETY: the caller's promise.
        let name = unsafe { pointers::name(name, "name") }?;
        let (module, len) = (Module::join()?, pointers::length(len)?);
        let mut loan = take_back(buffer)?;
        let result = match &mut loan {
            Loan::Reserved { reserved, id, losses } => reserved
                .put_first(len, name)
                .inspect(|_| (0..*losses).for_each(|_| losses::retract()))
                .inspect_err(|error| *losses += usize::from(losses::dropped(*id, error))),
            Loan::Borrowed { .. } => Err(Error::Invalid(format!(
                "{buffer:p} is borrowed, not reserved; cnf_tsput can put a copy of it"
            ))),
        };
        let Ok(put) = result else {
            loans().entry(buffer.addr()).or_default().push(loan);
            return result.map(|_| 0);
        };
        trace(module, TRANSFERS, format_args!("put \"{}\", {len} bytes", name.escape_ascii()));
        Ok(put_status(put))
    })
}

#[unsafe(no_mangle)]
extern "C" fn sng_release(pointer: *const c_void) -> c_int {
    guard("sng_release", CLOSE_ER, || {
        if pointer.is_null() { Ok(0) } else { take_back(pointer).map(|_| 0) }
    })
}
