//! Private, writable bytes that Python objects are built on.
#![allow(unsafe_code, reason = "the buffer protocol")]

use std::ffi::c_int;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use lil::{Borrowed, Error};
use memmap2::{Advice, MmapMut};
use pyo3::ffi;
use pyo3::prelude::*;

/// The most that a [`Pool`] keeps, and the least that is worth keeping.
const POOLED_BYTES: RangeInclusive<usize> = 1 << 20..=256 << 20;

/// Pages that are no longer in use, oldest first. New ones cost several times the copy that fills
/// them, since the kernel must clear them.
#[derive(Default)]
pub struct Pool(Mutex<Vec<MmapMut>>);

impl Pool {
    /// `len` bytes, all of which `fill` must write.
    pub fn filled(
        self: &Arc<Self>,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> lil::Result<()>,
    ) -> lil::Result<Memory> {
        let mut pages = self.take(len).map_or_else(|| new_pages(len), Ok)?;
        fill(&mut pages[..len])?;
        Ok(Memory::new(pages, len, Origin::Pool(Arc::downgrade(self))))
    }

    // Neither waits for the lock, whose holder a forked child may lack.
    fn take(&self, len: usize) -> Option<MmapMut> {
        let mut spare = self.0.try_lock().ok()?;
        let at = spare.iter().rposition(|it| (len..=len + len / 4).contains(&it.len()))?;
        Some(spare.remove(at))
    }

    fn keep(&self, pages: MmapMut) {
        if let Ok(mut spare) = self.0.try_lock()
            && POOLED_BYTES.contains(&pages.len())
        {
            spare.push(pages);
            while spare.iter().map(|it| it.len()).sum::<usize>() > *POOLED_BYTES.end() {
                spare.remove(0);
            }
        }
    }
}

fn new_pages(len: usize) -> lil::Result<MmapMut> {
    let pages = MmapMut::map_anon(len).map_err(|_| Error::NoMemory(len))?;
    // Faults on small pages would cost more than the copy. NumPy asks the same for its arrays.
    let _ = pages.advise(Advice::HugePage);
    Ok(pages)
}

enum Origin {
    Pool(Weak<Pool>),
    /// What the pages show until they are written to.
    Blob(Mutex<Option<Arc<Borrowed>>>),
}

#[pyclass(frozen, weakref, module = "sng._native")]
pub struct Memory {
    /// Only Python touches them until this is dropped.
    pages: Option<MmapMut>,
    start: AtomicPtr<u8>,
    len: usize,
    origin: Origin,
}

impl Memory {
    /// `None` if that would take a copy.
    pub fn showing(blob: &Arc<Borrowed>) -> Option<Self> {
        Some(Self::new(blob.copy_on_write()?, blob.len(), Origin::Blob(Some(blob.clone()).into())))
    }

    fn new(mut pages: MmapMut, len: usize, origin: Origin) -> Self {
        Self { start: pages[..len].as_mut_ptr().into(), pages: Some(pages), len, origin }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Origin::Pool(pool) = &self.origin
            && let Some((pool, pages)) = pool.upgrade().zip(self.pages.take())
        {
            pool.keep(pages);
        }
    }
}

#[pymethods]
impl Memory {
    /// Copies every page that still shows a blob, so that the store can have its room back.
    fn detach(&self, py: Python<'_>) {
        if let (Origin::Blob(blob), Some(pages)) = (&self.origin, &self.pages)
            && let Ok(mut blob) = blob.try_lock()
        {
            // Linux before 5.14 cannot, and the blob then lasts as long as this does.
            blob.take_if(|_| py.detach(|| pages.advise(Advice::PopulateWrite)).is_ok());
        }
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (start, len) = (this.get().start.load(Relaxed).cast(), this.get().len.cast_signed());
        // SAFETY: Python gives a view to fill. That holds this object, and so keeps the pages, which
        // Rust no longer touches.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len, 0, flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
