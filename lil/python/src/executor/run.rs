//! Calls that no journal has: all of the interpreter's, and a worker's on large values.

use lil::Module;
use pyo3::prelude::*;
use sng_wire::journal::Cause;

use crate::calls::{blocking, exception};
use crate::space::Space;

/// The module of a ticket.
#[pyclass(frozen, module = "sng._native")]
pub struct Exempt(Module);

#[pymethods]
impl Exempt {
    #[new]
    fn new(ticket: &[u8]) -> PyResult<Self> {
        Module::exempt(ticket).map(Self).map_err(exception)
    }

    fn space(&self, py: Python<'_>, name: &str) -> PyResult<Space> {
        blocking(py, || self.0.space(name)).map(Space)
    }

    fn processors(&self) -> usize {
        self.0.processors()
    }
}

/// If this worker's next get is one that its predecessor made, the cause of that one's death and a
/// phrase for it.
#[pyfunction]
pub fn replayed_death() -> PyResult<Option<(&'static str, String)>> {
    let death = Module::join().map_err(exception)?.replayed_death();
    Ok(death.map(|death| {
        let cause = match death.cause {
            Cause::Crash | Cause::Kill => "crash",
            Cause::Timeout => "timeout",
            Cause::LostHost => "lost host",
        };
        (cause, format!("{} on {}", death.how, death.host))
    }))
}
