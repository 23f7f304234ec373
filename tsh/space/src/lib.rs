//! Tuple spaces and pipes, without I/O: bytes and the time go in, and bytes come out.

pub mod limits;
pub mod link;
pub mod pattern;
mod pipe;
mod server;
mod space;

pub use server::Server;
