//! Large buffers, as tuples beside the tasks and results that name them.
//!
//! One of any length is stored in pieces, `NAME.0`, `NAME.1` and so on.

use std::sync::Arc;

use lil::{Borrowed, Error, Fetch};
use pyo3::prelude::*;

use super::memory::{Memory, Pool};
use crate::buffers::Source;
use crate::calls::blocking;
use crate::space::Space;

const PIECE_BYTES: usize = 1 << 30;

/// Up to this length, a copy costs less than a mapping's faults.
const COPIED_BYTES: usize = 256 * 1024;

fn piece_names(name: &str, len: usize) -> impl Iterator<Item = String> {
    (0..len.div_ceil(PIECE_BYTES)).map(move |piece| format!("{name}.{piece}"))
}

fn present<T>(found: lil::Result<Option<T>>) -> lil::Result<T> {
    found?.ok_or_else(|| Error::Invalid("a large value is no longer in its space".into()))
}

#[pyclass(frozen, module = "sng._native")]
pub struct Blobs(lil::Space, Arc<Pool>);

impl Blobs {
    fn pieces(&self, name: &str, len: usize) -> lil::Result<Vec<Arc<Borrowed>>> {
        let borrow = |name| present(self.0.borrow(name, Fetch::READ.without_waiting()));
        piece_names(name, len).map(|name| borrow(name).map(Arc::new)).collect()
    }
}

#[pymethods]
impl Blobs {
    #[new]
    fn new(space: &Space) -> Self {
        Self(space.0.clone(), Arc::default())
    }

    fn memory_limit(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        blocking(py, || self.0.memory_limit())
    }

    fn put(&self, name: &str, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let source = Source::new(data)?;
        let bytes = source.bytes();
        let mut pieces = piece_names(name, bytes.len()).zip(bytes.chunks(PIECE_BYTES));
        blocking(data.py(), || pieces.try_for_each(|(name, it)| self.0.put(name, it).map(drop)))
    }

    /// Whether the blob, which is as long, has these bytes.
    fn equals(&self, name: &str, data: &Bound<'_, PyAny>) -> PyResult<bool> {
        let source = Source::new(data)?;
        let bytes = source.bytes();
        blocking(data.py(), || {
            let pieces = self.pieces(name, bytes.len())?;
            Ok(pieces.iter().map(|it| &it[..]).eq(bytes.chunks(PIECE_BYTES)))
        })
    }

    fn read(&self, py: Python<'_>, name: &str, len: usize) -> PyResult<Blob> {
        blocking(py, || self.pieces(name, len)).map(|pieces| Blob(pieces, self.1.clone()))
    }

    fn take(&self, py: Python<'_>, name: &str, len: usize) -> PyResult<Memory> {
        let fill = |bytes: &mut [u8]| {
            piece_names(name, len).zip(bytes.chunks_mut(PIECE_BYTES)).try_for_each(
                |(name, room)| {
                    present(self.0.fetch(name, Fetch::GET.without_waiting()))?
                        .read_into(room)
                        .map(drop)
                },
            )
        };
        blocking(py, || self.1.filled(len, fill))
    }

    /// Discards the blobs whose names match.
    fn discard(&self, py: Python<'_>, pattern: &str) -> PyResult<()> {
        let (pattern, how) = (format!("{pattern}.*"), Fetch::GET.without_waiting().at_most(0));
        blocking(py, || {
            while self.0.fetch(&pattern, how)?.is_some() {}
            Ok(())
        })
    }
}

/// A blob that has been read. On the host of its space, or of a cache, it is not copied.
#[pyclass(frozen, module = "sng._native")]
pub struct Blob(Vec<Arc<Borrowed>>, Arc<Pool>);

#[pymethods]
impl Blob {
    /// Its bytes, such that nobody else sees a change to them.
    fn private(&self, py: Python<'_>) -> PyResult<Memory> {
        if let [whole] = &self.0[..]
            && whole.len() > COPIED_BYTES
            && let Some(memory) = Memory::showing(whole)
        {
            return Ok(memory);
        }
        let fill = |bytes: &mut [u8]| {
            let rooms = bytes.chunks_mut(PIECE_BYTES);
            rooms.zip(&self.0).for_each(|(room, piece)| room.copy_from_slice(piece));
            Ok(())
        };
        blocking(py, || self.1.filled(self.0.iter().map(|it| it.len()).sum(), fill))
    }
}
