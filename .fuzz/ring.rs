//! A module that does anything at all to its ring, beside one that behaves, on the real daemon logic.
#![no_main]
#![allow(dead_code, reason = "the simulation's tests use more of its modules")]

#[path = "../tsh/space/tests/simulation/connection.rs"]
mod connection;
#[path = "../tsh/space/tests/simulation/network.rs"]
mod network;
#[path = "../tsh/space/tests/simulation/scribble.rs"]
mod scribble;

libfuzzer_sys::fuzz_target!(|script: &[u8]| scribble::play(script));
