//! A module that writes anything at all into the store, while the daemon and other modules use it.
#![no_main]
#![allow(dead_code, reason = "the store's tests use more of its modules")]

#[path = "../lil/store/tests/store/probed/probing.rs"]
mod probing;
#[path = "../lil/store/tests/store/rig.rs"]
mod rig;
#[path = "../lil/store/tests/store/probed/scribble.rs"]
mod scribble;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    scribble::play(script);
});
