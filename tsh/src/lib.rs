//! The daemon that holds tuple spaces and pipes: one thread, on io_uring or epoll.

pub mod classic;
mod driver;
mod heap;
mod managed;
mod polling;
mod resources;

pub use managed::serve_run;
