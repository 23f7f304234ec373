//! The C library, as programs see it.

mod app;
mod pipes;
mod tuples;
mod zero_copy;

mod files;
