//! Tuple spaces and pipes, without sockets: bytes and the time go in, and bytes come out.
//!
//! This crate is internal to Synergy, and may change in any release.

mod blocks;
mod decoder;
mod journal;
mod limits;
pub mod link;
mod node;
pub mod pattern;
mod pipe;
mod server;
mod space;

pub use blocks::block_memory;
pub use node::{Activity, Node, Rest};
