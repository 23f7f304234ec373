//! Telling *plain* data, which many calls can share one pickle for, from all else.
//!
//! A plain value is small, is made of Python's own types, and has nothing that another call could
//! change. Any other needs a pickle to itself, which costs a microsecond or more.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

const PLAIN_BYTES: usize = 32 * 1024;
/// About what one object adds to a pickle.
const OBJECT_BYTES: usize = 8;
const DEPTH: u8 = 16;

struct Walk<F> {
    room: usize,
    /// Whether no other call can reach this list or dict.
    is_own: F,
}

impl<F: FnMut(&Bound<'_, PyAny>) -> bool> Walk<F> {
    #[inline]
    fn is_plain(&mut self, value: &Bound<'_, PyAny>) -> bool {
        self.room = PLAIN_BYTES;
        self.visit(value, DEPTH, true)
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
        } else if !may_be_own || !(self.is_own)(value) {
            false
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            list.iter().all(|part| self.visit(&part, depth, true))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            dict.iter()
                .all(|(key, it)| self.visit(&key, depth, true) && self.visit(&it, depth, true))
        } else {
            false
        }
    }
}

/// Whether all the values in these lists are plain, and share no list or dict.
#[pyfunction]
pub fn are_plain(columns: Vec<Bound<'_, PyList>>) -> bool {
    let mut seen = HashSet::new();
    let is_own = |it: &Bound<'_, PyAny>| {
        it.is_exact_instance_of::<PyTuple>() || seen.insert(it.as_ptr().addr())
    };
    let mut walk = Walk { room: 0, is_own };
    columns.iter().flatten().all(|value| walk.is_plain(&value))
}

/// Appends what `call` returns to `values` until that has `count`, or `seconds` have passed.
/// A result that is not plain goes to `set_apart` instead, which says whether to go on.
#[pyfunction]
pub fn gather(
    call: &Bound<'_, PyAny>,
    values: &Bound<'_, PyList>,
    count: usize,
    seconds: f64,
    set_apart: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let (began, time) = (Instant::now(), Duration::try_from_secs_f64(seconds).ok());
    for _ in values.len()..count {
        let value = call.call0()?;
        // A part is held by its container and by the walk, and the whole by us alone.
        let whole = value.as_ptr();
        let is_own =
            |it: &Bound<'_, PyAny>| references(it) <= if it.as_ptr() == whole { 1 } else { 2 };
        let goes_on = if (Walk { room: 0, is_own }).is_plain(&value) {
            values.append(value).map(|()| true)?
        } else {
            let has_room = set_apart.call1((value,))?.is_truthy()?;
            values.append(values.py().None()).map(|()| has_room)?
        };
        if !goes_on || time.is_some_and(|time| began.elapsed() > time) {
            break;
        }
    }
    Ok(())
}

#[allow(unsafe_code, reason = "PyO3 has no safe call for it")]
fn references(object: &Bound<'_, PyAny>) -> isize {
    // SAFETY: the object is alive, and this thread is attached.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) }
}
