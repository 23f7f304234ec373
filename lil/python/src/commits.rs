//! What lies beneath `sng.restore` and `sng.commit`.

use lil::Module;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::buffers::Source;
use crate::calls::blocking;
use crate::file::File;

#[pyfunction]
pub fn restore<'py>(
    py: Python<'py>,
    files: Vec<Py<File>>,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let state = blocking(py, || with_open(&files, |files| Module::join()?.restore_with(files)))?;
    Ok(state.map(|state| PyBytes::new(py, &state)))
}

#[pyfunction]
pub fn commit(state: &Bound<'_, PyAny>, files: Vec<Py<File>>) -> PyResult<()> {
    let source = Source::new(state)?;
    let bytes = source.bytes();
    blocking(state.py(), || with_open(&files, |files| Module::join()?.commit_with(bytes, files)))
}

/// No file may be listed twice.
fn with_open<T>(files: &[Py<File>], call: impl FnOnce(&mut [&mut lil::File]) -> T) -> T {
    let mut locked = Vec::from_iter(files.iter().map(|file| file.get().lock()));
    call(&mut Vec::from_iter(locked.iter_mut().filter_map(|slot| slot.as_mut())))
}
