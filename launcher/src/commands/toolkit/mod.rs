//! Commands that build and install programs.

mod cc;
mod child;
mod demo;
mod files;
mod install;
mod make;
mod manuals;
mod shims;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build and run the Mandelbrot example on this machine, and write mandelbrot.png
    Demo,
    /// Compile and link C programs, old or new, with the Synergy library
    Cc(cc::Arguments),
    /// Run `make`, with `cc` and `gcc` standing for `sng cc`
    Make(make::Arguments),
    /// Write an SNG_PATH tree: the classic commands, the library, headers and examples
    Install(install::Arguments),
}

impl Command {
    pub fn run(self, sng: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo => demo::run(),
            Self::Cc(arguments) => cc::run(arguments),
            Self::Make(arguments) => make::run(arguments),
            Self::Install(arguments) => install::run(arguments, sng()),
        }
    }
}
