//! A channel over a Slurm step's input and output, which Slurm sends in the clear.
//!
//! The two ends share no key beforehand, so this hides the streams from those who watch. It cannot
//! keep out one who alters them, and who could as well alter the script that starts the node's end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::Command;
use std::thread;

use super::channel::{self, Side};
use super::{Incoming, Outgoing, relay};
use crate::job_signals::reported;
use crate::{descendants, sys};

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
    if command.get_args().eq(["agent"]) {
        pass_signals_on()?;
    }
    relay::run(command, incoming, input, outgoing)
}

/// This process is the scheduler's task, and may be the only one that it signals. The agent inherits
/// the mask, so none of them ends it before it is ready.
fn pass_signals_on() -> io::Result<()> {
    let signals = reported();
    signals.thread_block()?;
    let pass_on = move || {
        while let Ok(signal) = signals.wait() {
            descendants::children().into_iter().for_each(|child| sys::queue(child, signal));
        }
    };
    thread::Builder::new().spawn(pass_on).map(drop)
}
