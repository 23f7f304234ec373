//! The unbuffered file beneath `sng.open`.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lil::{Error, Module};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::buffers::{Source, Target};
use crate::calls::{blocking, closed};

#[pyclass(frozen, module = "sng._native")]
pub struct File(Mutex<Option<lil::File>>);

impl File {
    /// Only without the GIL, which the holder may need for a signal.
    pub fn lock(&self) -> MutexGuard<'_, Option<lil::File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        call: impl Send + FnOnce(&mut lil::File) -> io::Result<T>,
    ) -> PyResult<T> {
        let result =
            blocking(py, || self.lock().as_mut().map(call).transpose().map_err(Error::File));
        result?.ok_or_else(|| closed("file"))
    }
}

#[pymethods]
impl File {
    #[new]
    fn new(py: Python<'_>, name: &str, mode: &str) -> PyResult<Self> {
        blocking(py, || Module::join()?.file(name, mode)).map(|file| Self(Some(file).into()))
    }

    fn readinto(&self, buffer: &Bound<'_, PyAny>) -> PyResult<usize> {
        let mut target = Target::new(buffer)?;
        let bytes = target.bytes();
        self.with(buffer.py(), |file| file.read(bytes))
    }

    /// Python buffers for us, and counts on a write having reached the file.
    fn write(&self, data: &Bound<'_, PyAny>) -> PyResult<usize> {
        let source = Source::new(data)?;
        let bytes = source.bytes();
        self.with(data.py(), |file| file.write_all(bytes).and_then(|()| file.flush()))?;
        Ok(bytes.len())
    }

    /// Python's buffer holds output, so the run must fail if no write or flush follows.
    fn hold(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |file| Ok(file.hold()?))
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, Write::flush)
    }

    fn seek(&self, py: Python<'_>, offset: i64, whence: i32) -> PyResult<u64> {
        let target = match (whence, u64::try_from(offset)) {
            (0, Ok(position)) => SeekFrom::Start(position),
            (1, _) => SeekFrom::Current(offset),
            (2, _) => SeekFrom::End(offset),
            _ => {
                return Err(PyValueError::new_err(format!(
                    "cannot seek to {offset} from {whence}"
                )));
            }
        };
        self.with(py, |file| file.seek(target))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        blocking(py, || self.lock().take().map_or(Ok(()), lil::File::close))
    }
}
