//! One node, or two on a link, with made-up sockets and a made-up clock, led through one case at a time.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod batch;
mod cache;
mod channels;
#[cfg(debug_assertions)]
#[allow(dead_code, reason = "the store's tests use more of it")]
#[path = "../../../../lil/store/tests/store/probed/coroutine.rs"]
mod coroutine;
#[allow(dead_code, reason = "the simulation uses more of it")]
#[path = "../support/disk.rs"]
mod disk;
mod faults;
mod joiners;
mod journals;
mod links;
mod members;
mod pair;
mod pipes;
#[cfg(debug_assertions)]
#[allow(dead_code, reason = "the store's tests use more of it")]
#[path = "../../../../lil/store/tests/store/probed/probing.rs"]
mod probing;
#[cfg(debug_assertions)]
mod races;
mod room;
mod sockets;
#[path = "../support/mod.rs"]
mod support;
#[cfg(debug_assertions)]
mod tapes;
mod times;
mod world;
