//! Private, writable bytes that Python objects are built on.
#![allow(unsafe_code, reason = "the buffer protocol")]

use std::ffi::c_int;
use std::sync::Arc;

use lil::{Borrowed, Error};
use memmap2::{Advice, MmapMut, MmapRaw};
use pyo3::ffi;
use pyo3::prelude::*;

#[pyclass(frozen, module = "sng._native")]
pub struct Memory {
    pages: MmapRaw,
    /// What the pages show until they are written to.
    _original: Option<Arc<Borrowed>>,
}

impl Memory {
    /// `len` bytes, which `fill` writes.
    pub fn filled(
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> lil::Result<()>,
    ) -> lil::Result<Self> {
        let mut pages = MmapMut::map_anon(len).map_err(|_| Error::NoMemory(len))?;
        // Faults on small pages would cost more than the copy. NumPy asks the same for its arrays.
        let _ = pages.advise(Advice::HugePage);
        fill(&mut pages)?;
        Ok(Self { pages: pages.into(), _original: None })
    }

    /// `None` if that would take a copy.
    pub fn showing(original: &Arc<Borrowed>) -> Option<Self> {
        Some(Self { pages: original.copy_on_write()?.into(), _original: Some(original.clone()) })
    }
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let pages = &this.get().pages;
        let (start, len) = (pages.as_mut_ptr().cast(), pages.len().cast_signed());
        // SAFETY: Python gives a view to fill. That holds this object, and so keeps the pages, which
        // Rust no longer touches.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
