//! Seeded runs of real nodes, with modules that work on their real stores or call over sockets.
//!
//! Threads are switched by the probe of `sng-shm`, which only a debug build has.
#![cfg(debug_assertions)]
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod batch;
mod cluster;
mod connection;
#[path = "../../../../lil/store/tests/store/probed/coroutine.rs"]
mod coroutine;
mod history;
mod host;
mod member;
mod module;
mod network;
mod pipes;
#[allow(dead_code, reason = "the store's tests use more of it")]
#[path = "../../../../lil/store/tests/store/probed/probing.rs"]
mod probing;
mod recovery;
mod run;
mod shared;
mod spaces;
#[path = "../support/mod.rs"]
mod support;
mod tally;
mod tap;
mod threads;
