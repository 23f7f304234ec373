//! The bytes of any object that has the buffer protocol, where they lie.
//!
//! PyO3's own buffers refuse those with no dimensions, such as NumPy's scalars and ctypes' structs.
#![allow(unsafe_code, reason = "the buffer protocol")]

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::slice;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;

/// While it lives, the object can be neither freed nor resized. As with a socket's `send` and
/// `recv_into`, it is for the program to keep its other threads from changing the bytes.
struct View<'py>(Box<ffi::Py_buffer>, PhantomData<Python<'py>>);

impl<'py> View<'py> {
    /// `None` if the object has no contiguous bytes of that kind.
    fn new(object: &Bound<'py, PyAny>, flags: c_int) -> PyResult<Option<Self>> {
        let mut raw = Box::new(ffi::Py_buffer::new());
        let flags = flags | ffi::PyBUF_ND | ffi::PyBUF_FORMAT;
        // SAFETY: this thread is attached, and the box keeps the struct in one place.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &raw mut *raw, flags) } != 0 {
            drop(PyErr::take(object.py()));
            return Ok(None);
        }
        let view = Self(raw, PhantomData);
        // SAFETY: a format is null or a string, which lasts as long as the view.
        let format = (!view.0.format.is_null()).then(|| unsafe { CStr::from_ptr(view.0.format) });
        refuse_objects(format.unwrap_or_default().to_bytes()).map(|()| Some(view))
    }

    fn parts(&self) -> (*mut u8, usize) {
        match usize::try_from(self.0.len) {
            Ok(len @ 1..) => (self.0.buf.cast(), len),
            _ => (std::ptr::dangling_mut(), 0),
        }
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        // SAFETY: it was filled in, and it cannot leave the attached thread.
        unsafe { ffi::PyBuffer_Release(&raw mut *self.0) };
    }
}

/// Addresses mean nothing in another process, and writing over them would crash this one.
fn refuse_objects(format: &[u8]) -> PyResult<()> {
    // The names of fields stand between colons.
    if format.split(|&byte| byte == b':').step_by(2).any(|codes| codes.contains(&b'O')) {
        let text = "the array holds Python objects, not their values; give it a numeric dtype, or use pickle";
        return Err(PyTypeError::new_err(text));
    }
    Ok(())
}

/// Bytes to send.
pub struct Source<'py>(View<'py>);

impl<'py> Source<'py> {
    /// A buffer that is not contiguous is gathered, in the order of its `tobytes`.
    pub fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(view) = View::new(object, 0)? {
            return Ok(Self(view));
        }
        let strided = PyMemoryView::from(object).map_err(|error| {
            if !error.is_instance_of::<PyTypeError>(object.py()) {
                return error;
            }
            PyTypeError::new_err(format!(
                "the data is {}, not bytes or another buffer; convert it with str.encode, struct.pack or pickle.dumps",
                object.get_type()
            ))
        })?;
        refuse_objects(strided.getattr("format")?.extract::<&str>()?.as_bytes())?;
        Self::new(&strided.call_method0("tobytes")?)
    }

    pub fn bytes(&self) -> &[u8] {
        let (start, len) = self.0.parts();
        // SAFETY: the view keeps that many contiguous bytes there.
        unsafe { slice::from_raw_parts(start, len) }
    }
}

/// Room to receive into.
pub struct Target<'py>(View<'py>);

impl<'py> Target<'py> {
    pub fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        View::new(object, ffi::PyBUF_WRITABLE)?.map(Self).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "this {} is no writable, contiguous buffer; use a bytearray or a C-ordered array",
                object.get_type()
            ))
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let (start, len) = self.0.parts();
        // SAFETY: the view keeps that many contiguous, writable bytes there.
        unsafe { slice::from_raw_parts_mut(start, len) }
    }
}
