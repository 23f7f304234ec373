//! What `sng.Executor` needs below Python.

pub mod blobs;
pub mod memory;
pub mod plain;
pub mod run;
pub mod sizer;
