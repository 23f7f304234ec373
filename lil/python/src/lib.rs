//! The native half of the Python package `sng`, which `docs/python.md` describes.
//!
//! This crate is internal to that package. `sng/_native.pyi` gives its types.

mod buffers;
mod calls;
mod commits;
mod executor;
mod file;
mod pipes;
mod space;

use lil::Module;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use self::calls::{blocking, exception, timed_out};
use self::pipes::PipeReader;
use self::space::{Name, Space};

fn module() -> PyResult<&'static Module> {
    Module::join().map_err(exception)
}

/// Which copy of its slave this is, from 0 to `processors() - 1`. It is 0 in any other module.
#[pyfunction]
fn rank() -> PyResult<usize> {
    module().map(Module::rank)
}

/// The processor count P, which is the number of workers.
#[pyfunction]
fn processors() -> PyResult<usize> {
    module().map(Module::processors)
}

/// This module's factor.
#[pyfunction]
fn factor() -> PyResult<u32> {
    module().map(Module::factor)
}

/// This module's threshold.
#[pyfunction]
fn threshold() -> PyResult<u64> {
    module().map(Module::threshold)
}

enum Watched {
    Space(lil::Space, Vec<u8>),
    Pipe(lil::PipeReader),
}

impl Watched {
    fn new(item: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(pipe) = item.cast::<PipeReader>() {
            return Ok(Self::Pipe(pipe.get().open()?.clone()));
        }
        let (space, pattern): (Bound<'_, Space>, Bound<'_, PyAny>) = item.extract().map_err(|_| {
            PyTypeError::new_err("each item to wait for must be a PipeReader, or a pair of a Space and a pattern")
        })?;
        Ok(Self::Space(space.get().0.clone(), pattern.extract::<Name>()?.0.into_owned()))
    }

    fn watch(&self) -> lil::Watch<'_> {
        match self {
            Self::Space(space, pattern) => space.watch(pattern),
            Self::Pipe(pipe) => pipe.watch(),
        }
    }
}

/// Waits until a `(space, pattern)` has a match or a pipe can be read, and returns the lowest such
/// index. It takes nothing.
#[pyfunction]
#[pyo3(signature = (items, timeout=None))]
fn wait(py: Python<'_>, items: &Bound<'_, PyAny>, timeout: Option<f64>) -> PyResult<usize> {
    let timeout = calls::duration(timeout)?;
    let items = items.try_iter()?.map(|item| Watched::new(&item?)).collect::<PyResult<Vec<_>>>()?;
    let watches: Vec<_> = items.iter().map(Watched::watch).collect();
    blocking(py, || lil::wait(&watches, timeout))?.ok_or_else(timed_out)
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::commits::{commit, restore};
    #[pymodule_export]
    use super::executor::{
        blobs::{Blob, Blobs},
        memory::Memory,
        plain::{are_plain, gather},
        run::{Exempt, replayed_death},
        sizer::ChunkSizer,
    };
    #[pymodule_export]
    use super::file::File;
    #[pymodule_export]
    use super::pipes::{PipeReader, PipeWriter};
    #[pymodule_export]
    use super::{Space, factor, processors, rank, threshold, wait};

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        lil::heed_signals(super::calls::run_handlers);
        Ok(())
    }
}
