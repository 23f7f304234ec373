//! The store's tests. Those that stand between it and its memory need a debug build.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![cfg_attr(not(debug_assertions), allow(dead_code, reason = "only the probing tests use it"))]

mod model;
mod pipes;
mod rig;
mod spaces;
mod waits;

#[cfg(debug_assertions)]
mod probed {
    mod checker;
    mod complexity;
    mod coroutine;
    mod damage;
    mod dealing;
    mod farms;
    mod faults;
    mod histories;
    mod operations;
    mod orderings;
    mod probing;
    mod scheduler;
    mod scribble;
    mod tapes;
}
