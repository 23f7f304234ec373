//! The library's lines on standard error.

use std::fmt;
use std::os::fd::AsFd;

/// Prints a line, under the module's name if it has one.
#[cold]
pub(crate) fn say(module: Option<&str>, line: fmt::Arguments<'_>) {
    let line = match module {
        Some(module) => format!("sng: {module}: {line}\n"),
        None => format!("sng: {line}\n"),
    };
    // One write keeps the line whole, and takes no lock that a fork could have left held.
    let _ = nix::unistd::write(std::io::stderr().as_fd(), line.as_bytes());
}
