//! Tuple spaces and pipes, without I/O: bytes and the time go in, and bytes come out.

mod blocks;
mod decoder;
mod journal;
pub mod limits;
pub mod link;
mod node;
pub mod pattern;
mod pipe;
mod server;
mod space;

pub use blocks::block_memory;
pub use node::{Activity, Node, Rest};
