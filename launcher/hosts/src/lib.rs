//! The hosts that a user has: hosts files, what each scheduler allots, standing agents and health.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! [`Source::pool`] says which hosts this process may use, and [`scheduler::end_of_job`] until when.

pub mod disk;
pub mod doctor;
pub mod edit;
pub mod file;
pub mod fleet;
pub mod joining;
mod limits;
mod machine;
pub mod scheduler;
mod source;
pub mod standing;

pub use machine::Machine;
pub use source::Source;
