//! The logic of `tsh`, without sockets: bytes and the time go in, and bytes come out.
//!
//! This crate is internal to Synergy, and may change in any release.

mod branch;
mod checkpoint;
pub mod connection;
mod dealer;
pub mod disk;
mod home;
mod host;
mod journal;
mod limits;
mod link;
mod node;
mod pipe;
mod rings;
mod tapes;
mod tuple;

pub use node::{Node, Rest};
