//! Telling *plain* data, which many calls can share one pickle for, from all else.
//!
//! A plain value is small, is made of well-known types, and has nothing that another call could
//! change. Any other needs a pickle to itself, which costs some microseconds.
//!
//! This knows the built-in types, and asks `weigh`, of `plain.py`, about the rest.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

const PLAIN_BYTES: usize = 32 * 1024;
/// About what one object adds to a pickle.
const OBJECT_BYTES: usize = 8;
const DEPTH: u8 = 16;

struct Walk<'a, 'py, F> {
    room: usize,
    weigh: &'a Bound<'py, PyAny>,
    /// Whether no other call can reach this object.
    is_own: F,
    /// By a signal's handler, while `weigh` ran.
    raised: Option<PyErr>,
}

impl<F: FnMut(&Bound<'_, PyAny>) -> bool> Walk<'_, '_, F> {
    #[inline]
    fn is_plain(&mut self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.room = PLAIN_BYTES;
        if self.visit(value, DEPTH, true) {
            Ok(true)
        } else {
            self.raised.take().map_or(Ok(false), Err)
        }
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.room.checked_sub(bytes).map(|room| self.room = room).is_some()
    }

    /// `may_be_own` is false within a tuple that others may hold.
    fn visit(&mut self, value: &Bound<'_, PyAny>, depth: u8, may_be_own: bool) -> bool {
        if !self.spend(OBJECT_BYTES) {
            false
        } else if value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyFloat>()
            || value.is_none()
            || value.is_exact_instance_of::<PyBool>()
            || value.is_exact_instance_of::<PyComplex>()
        {
            true
        } else if value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance_of::<PyBytes>()
        {
            value.len().is_ok_and(|len| self.spend(len))
        } else {
            depth > 0 && self.visit_parts(value, depth - 1, may_be_own)
        }
    }

    fn visit_parts(&mut self, value: &Bound<'_, PyAny>, depth: u8, may_be_own: bool) -> bool {
        if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            let may_be_own = may_be_own && (self.is_own)(value);
            tuple.iter().all(|part| self.visit(&part, depth, may_be_own))
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.owns(value, may_be_own) && list.iter().all(|part| self.visit(&part, depth, true))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.owns(value, may_be_own) && self.visit_dict(dict, depth)
        } else {
            let weight = self.weigh.call1((value,)).and_then(|it| it.extract::<(usize, bool)>());
            weight.map_err(|error| self.raised = Some(error)).is_ok_and(|(bytes, can_change)| {
                self.spend(bytes) && (!can_change || self.owns(value, may_be_own))
            })
        }
    }

    fn visit_dict(&mut self, dict: &Bound<'_, PyDict>, depth: u8) -> bool {
        // `weigh` lets other threads run, and PyO3 panics at a dict that changes under its iterator.
        let entries = Vec::from_iter(dict.iter().take(PLAIN_BYTES / OBJECT_BYTES));
        entries.iter().all(|(key, it)| self.visit(key, depth, true) && self.visit(it, depth, true))
    }

    fn owns(&mut self, value: &Bound<'_, PyAny>, may_be_own: bool) -> bool {
        may_be_own && (self.is_own)(value)
    }
}

/// Whether all the values in these lists are plain, and share nothing that can change.
#[pyfunction]
pub fn are_plain(columns: Vec<Bound<'_, PyList>>, weigh: &Bound<'_, PyAny>) -> PyResult<bool> {
    let mut seen = HashSet::new();
    let is_own = |it: &Bound<'_, PyAny>| {
        it.is_exact_instance_of::<PyTuple>() || seen.insert(it.as_ptr().addr())
    };
    let mut walk = Walk { room: 0, weigh, is_own, raised: None };
    for value in columns.iter().flatten() {
        if !walk.is_plain(&value)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Appends what `call` returns to `values` until that has `count`, `seconds` have passed, or
/// the plain ones fill `room`. It returns about how many bytes those have.
/// A result that is not plain goes to `set_apart` instead, which says whether to go on.
#[pyfunction]
pub fn gather(
    call: &Bound<'_, PyAny>,
    values: &Bound<'_, PyList>,
    count: usize,
    seconds: f64,
    room: usize,
    weigh: &Bound<'_, PyAny>,
    set_apart: &Bound<'_, PyAny>,
) -> PyResult<usize> {
    let mut bytes = 0;
    let (began, time) = (Instant::now(), Duration::try_from_secs_f64(seconds).ok());
    for _ in values.len()..count {
        let value = call.call0()?;
        // A part is held by its container and by the walk, and the whole by us alone.
        let whole = value.as_ptr();
        let is_own =
            |it: &Bound<'_, PyAny>| references(it) <= if it.as_ptr() == whole { 1 } else { 2 };
        let mut walk = Walk { room: 0, weigh, is_own, raised: None };
        let goes_on = if walk.is_plain(&value)? {
            bytes += PLAIN_BYTES - walk.room;
            values.append(value).map(|()| bytes < room)?
        } else {
            let has_room = set_apart.call1((value,))?.is_truthy()?;
            values.append(values.py().None()).map(|()| has_room)?
        };
        if !goes_on || time.is_some_and(|time| began.elapsed() > time) {
            break;
        }
    }
    Ok(bytes)
}

#[allow(unsafe_code, reason = "PyO3 has no safe call for it")]
fn references(object: &Bound<'_, PyAny>) -> isize {
    // SAFETY: the object is alive, and this thread is attached.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) }
}
