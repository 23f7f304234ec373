//! `sng agent`, which `prun` starts on each host.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

pub fn run() -> anyhow::Result<ExitCode> {
    let orders = io::stdin().as_fd().try_clone_to_owned()?;
    let reports = io::stdout().as_fd().try_clone_to_owned()?;
    Ok(sng_agent::serve(orders, reports).unwrap_or_else(|error| {
        // The launcher quotes this line, if it is still there to read it.
        let _ = writeln!(io::stderr(), "the agent stopped: {error}");
        ExitCode::FAILURE
    }))
}
