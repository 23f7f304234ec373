//! Commands that build and install programs.

mod cc;
mod demo;
mod files;
mod install;
mod manuals;

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build and run the Mandelbrot example on this machine, and write mandelbrot.png
    Demo,
    /// Compile and link C programs, old or new, with the Synergy library
    Cc(cc::Arguments),
    /// Write an SNG_PATH tree: the classic commands, the library, headers and examples
    Install(install::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo => demo::run(),
            Self::Cc(arguments) => cc::run(arguments),
            Self::Install(arguments) => install::run(arguments),
        }
    }
}

/// A child's status as our own, a signal counted as the shell does.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
