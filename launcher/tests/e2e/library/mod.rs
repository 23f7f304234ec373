//! The C library, as programs see it.

pub mod app;
mod bounded;
pub mod deadlock;
mod fortran;
mod growth;
mod kills;
mod memory;
mod ordering;
mod pipes;
mod store;
mod tuples;
mod zero_copy;

mod files;
