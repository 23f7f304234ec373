//! What every call shares: letting go of the GIL, running signal handlers, and raising errors.

use std::cell::RefCell;
use std::time::Duration;

use lil::Error;
use pyo3::exceptions::{
    PyConnectionError, PyLookupError, PyMemoryError, PyOSError, PyRuntimeError, PySystemExit,
    PyTimeoutError, PyTypeError, PyValueError,
};
use pyo3::prelude::*;

thread_local! {
    /// What a signal handler has raised during this thread's call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// True if a handler has raised an exception, so that the call is to end.
pub fn run_handlers() -> bool {
    if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
        RAISED.set(Some(raised));
    }
    RAISED.with_borrow(Option::is_some)
}

/// Makes a call while other threads run.
pub fn blocking<T: Send>(
    py: Python<'_>,
    call: impl Send + FnOnce() -> lil::Result<T>,
) -> PyResult<T> {
    let result = py.detach(call);
    RAISED.take().map_or_else(|| result.map_err(exception), Err)
}

pub fn exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::NoRun | Error::Join(_) => PyRuntimeError::new_err(text),
        Error::UnknownObject { .. } | Error::AmbiguousObject { .. } | Error::InexactName { .. } => {
            PyLookupError::new_err(text)
        }
        Error::WrongKind { .. } => PyTypeError::new_err(text),
        Error::NameTooLong | Error::TooLarge(_) | Error::DoesNotFit { .. } | Error::Invalid(_) => {
            PyValueError::new_err(text)
        }
        Error::NoMemory(_) => PyMemoryError::new_err(text),
        Error::Dismissed => PySystemExit::new_err(0),
        Error::TimedOut => timed_out(),
        Error::Lost(_) => PyConnectionError::new_err(text),
        Error::File(error) => error.into(),
        _ => PyOSError::new_err(text),
    }
}

pub fn timed_out() -> PyErr {
    PyTimeoutError::new_err("nothing came before the timeout")
}

pub fn closed(what: &str) -> PyErr {
    PyValueError::new_err(format!(
        "I/O operation on a closed {what}; close it only after its last use"
    ))
}

/// A timeout that is too long to count is none.
pub fn duration(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    match seconds {
        Some(seconds) if seconds.is_nan() || seconds < 0.0 => Err(PyValueError::new_err(format!(
            "the timeout is {seconds}; give 0 or more seconds, or None to wait for ever"
        ))),
        _ => Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.abs()).ok())),
    }
}
