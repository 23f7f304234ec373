//! The C library, as programs see it.

mod app;
pub mod batching;
pub mod deadlock;
mod memory;
mod pipes;
mod tuples;
mod zero_copy;

mod files;
