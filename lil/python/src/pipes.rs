//! `sng.PipeReader` and `sng.PipeWriter`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use lil::{Error, Module};
use pyo3::exceptions::{PyBrokenPipeError, PyEOFError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use crate::buffers::Source;
use crate::calls::{blocking, closed, duration};

/// The reading end of a pipe. Iterating over it gives each message.
#[pyclass(frozen, module = "sng")]
pub struct PipeReader {
    end: lil::PipeReader,
    is_closed: AtomicBool,
}

impl PipeReader {
    pub fn open(&self) -> PyResult<&lil::PipeReader> {
        if self.closed() { Err(closed("pipe")) } else { Ok(&self.end) }
    }

    fn next<'py>(
        &self,
        py: Python<'py>,
        timeout: Option<f64>,
    ) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let (end, timeout) = (self.open()?, duration(timeout)?);
        let message =
            blocking(py, || timeout.map_or_else(|| end.receive(), |it| end.receive_timeout(it)))?;
        Ok(message.map(|message| PyBytes::new(py, &message)))
    }
}

#[pymethods]
impl PipeReader {
    #[new]
    fn new(py: Python<'_>, name: &str) -> PyResult<Self> {
        let end = blocking(py, || Module::join()?.pipe_reader(name))?;
        Ok(Self { end, is_closed: false.into() })
    }

    /// Waits for the next message. At the end of the data it raises `EOFError`.
    #[pyo3(signature = (timeout=None))]
    fn recv<'py>(&self, py: Python<'py>, timeout: Option<f64>) -> PyResult<Bound<'py, PyBytes>> {
        self.next(py, timeout)?.ok_or_else(|| PyEOFError::new_err("the pipe's data has ended"))
    }

    /// Makes this object unusable. The writer learns nothing until the module ends.
    fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    #[getter]
    fn closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        self.next(py, None)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_details))]
    fn __exit__(&self, _details: &Bound<'_, PyTuple>) {
        self.close();
    }
}

/// The writing end of a pipe. Its data ends at `close`, or when the module does.
#[pyclass(frozen, module = "sng")]
pub struct PipeWriter {
    end: lil::PipeWriter,
    is_closed: AtomicBool,
}

#[pymethods]
impl PipeWriter {
    #[new]
    fn new(py: Python<'_>, name: &str) -> PyResult<Self> {
        let end = blocking(py, || Module::join()?.pipe_writer(name))?;
        Ok(Self { end, is_closed: false.into() })
    }

    /// Sends the bytes of any buffer as one message, waiting only while the pipe is full.
    fn send(&self, data: &Bound<'_, PyAny>) -> PyResult<()> {
        if self.closed() {
            return Err(closed("pipe"));
        }
        let source = Source::new(data)?;
        let bytes = source.bytes();
        let refusal = blocking(data.py(), || match self.end.send(bytes) {
            Err(Error::Refused(reason)) => Ok(Some(reason)),
            result => result.map(|()| None),
        })?;
        refusal.map_or(Ok(()), |reason| Err(PyBrokenPipeError::new_err(reason)))
    }

    /// Ends the data. The reader still gets every message sent so far.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if self.is_closed.swap(true, Relaxed) { Ok(()) } else { blocking(py, || self.end.close()) }
    }

    #[getter]
    fn closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_details))]
    fn __exit__(&self, py: Python<'_>, _details: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}
