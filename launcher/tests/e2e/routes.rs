//! The ways from a module to a space on one machine.

use std::process::Command;

use crate::support::{SNG, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Shared,
    Tcp,
    /// The same, with `--batch`.
    Batch,
    /// No shared memory is to be had.
    Socket,
}

impl Route {
    pub const ALL: [Self; 4] = [Self::Shared, Self::Tcp, Self::Batch, Self::Socket];

    /// The words before `sng`, and those after `prun`.
    fn words(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Shared => (&[], &[]),
            Self::Tcp => (&[], &["--transport", "tcp"]),
            Self::Batch => (&[], &["--transport", "tcp", "--batch"]),
            // Shared memory is a file, which is larger than this.
            Self::Socket => (&["prlimit", "--fsize=390000"], &[]),
        }
    }

    /// `sng prun`, for a shell.
    pub fn line(self) -> String {
        let (before, after) = self.words();
        [before, &["sng", "prun"], after].concat().join(" ")
    }

    /// `sng prun app`. `ONLY_SOCKETS` and `BATCH` tell its programs what to expect.
    pub fn prun(self, sandbox: &Sandbox) -> Command {
        let ((before, after), mut command) = (self.words(), sandbox.command("env"));
        command.envs((self == Self::Socket).then_some(("ONLY_SOCKETS", "1")));
        command.envs((self == Self::Batch).then_some(("BATCH", "1")));
        command.args(before).args([SNG, "prun", "app"]).args(after);
        command
    }
}
