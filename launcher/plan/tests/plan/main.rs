//! The crate's behaviour, through its public API.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod csl;
mod hosts;
mod placement;

use sng_plan::{Application, Diagnostic};

/// The statements start on line 2.
fn try_parse(statements: &str) -> Result<Application, Diagnostic> {
    Application::parse("dir/app.csl", format!("configuration: x;\n{statements}").as_bytes())
}

#[track_caller]
fn parse(statements: &str) -> Application {
    try_parse(statements).unwrap_or_else(|error| panic!("{error}"))
}

/// `text` with a few bytes inserted, removed or copied about.
fn mutated(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    const SPICE: &[u8] = b"\0\t\r\n \"\\#*/-:;,=()[]@.0\xc3\xa9\xff";
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..3) {
            0 => bytes.insert(at, SPICE[random.usize(..SPICE.len())]),
            1 => drop(bytes.remove(at)),
            _ => bytes[at] = bytes[random.usize(..bytes.len())],
        }
    }
    bytes
}
