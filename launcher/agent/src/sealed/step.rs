//! A channel over a Slurm step's input and output, which Slurm sends in the clear.
//!
//! The two ends share no key beforehand, so this hides the streams from those who watch. It cannot
//! keep out one who alters them, and who could as well alter the script that starts the node's end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::Command;

use super::channel::{self, Side};
use super::{Incoming, Outgoing, relay};

/// The number is the protocol's version. A node of another architecture runs an `sng` of its own.
const PURPOSE: &str = "sng-step 1";

/// The launcher's end, given the step's output and input.
pub fn connect<W: Write>(mut output: impl Read, input: W) -> io::Result<(Incoming, Outgoing<W>)> {
    channel::open(&mut output, input, Side::Client, PURPOSE, None)
}

/// The node's end: runs `command` over this process's input and output, and returns its status.
pub fn serve(command: Command) -> io::Result<u8> {
    // Unlike `Stdout`, a file holds nothing back until a newline.
    let (mut input, output) = (io::stdin(), File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let (incoming, outgoing) = channel::open(&mut input, output, Side::Agent, PURPOSE, None)?;
    relay::run(command, incoming, input, outgoing)
}
