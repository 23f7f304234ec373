//! The C library, as programs see it.

pub mod app;
pub mod batching;
mod bounded;
pub mod deadlock;
mod fortran;
mod memory;
mod pipes;
mod tuples;
mod zero_copy;

mod files;
