//! The logic of `tsh`, without sockets: bytes and the time go in, and bytes come out.
//!
//! This crate is internal to Synergy, and may change in any release.

mod branch;
mod dealer;
mod home;
mod host;
mod journal;
mod limits;
pub mod link;
mod links;
mod node;
mod pipe;
mod tuple;

pub use node::{Node, Rest};
