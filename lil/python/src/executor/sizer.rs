//! The library's chunk sizer.

use pyo3::prelude::*;

use crate::calls::exception;

#[pyclass(module = "sng._native")]
pub struct ChunkSizer(lil::ChunkSizer);

#[pymethods]
impl ChunkSizer {
    #[new]
    fn new(workers: usize) -> PyResult<Self> {
        lil::ChunkSizer::new(workers).map(Self).map_err(exception)
    }

    fn next(&mut self, left: Option<u64>) -> u64 {
        self.0.next(left)
    }

    fn done(&mut self, count: u64, seconds: f64) {
        self.0.done(count, seconds);
    }
}
