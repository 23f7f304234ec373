//! The daemon that holds tuple spaces and pipes: one thread, on io_uring or epoll.
//!
//! This crate is internal to Synergy, and may change in any release.

pub mod classic;
mod disk;
mod driver;
mod heap;
mod managed;
mod polling;
mod resources;

pub use managed::serve_run;
