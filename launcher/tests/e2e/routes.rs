//! The ways from a module to a space on one machine.

use std::process::Command;

use crate::support::{SNG, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Ring,
    Tcp,
    /// No shared memory is to be had, so `--batch` has no effect.
    Socket,
    Batch,
    Relay,
}

impl Route {
    pub const ALL: [Self; 5] = [Self::Ring, Self::Tcp, Self::Socket, Self::Batch, Self::Relay];
    pub const BATCHED: [Self; 2] = [Self::Batch, Self::Relay];

    /// The words before `sng`, and those after `prun`.
    fn words(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Ring => (&[], &[]),
            Self::Tcp => (&[], &["--transport", "tcp"]),
            // A ring is a file in memory, a little larger than this.
            Self::Socket => (&["prlimit", "--fsize=390000"], &["--batch"]),
            Self::Batch => (&[], &["--batch"]),
            Self::Relay => (&[], &["--batch", "--transport", "tcp"]),
        }
    }

    /// `sng prun`, for a shell.
    pub fn line(self) -> String {
        let (before, after) = self.words();
        [before, &["sng", "prun"], after].concat().join(" ")
    }

    /// `sng prun app`. `WRITES_BEHIND` and `ONLY_SOCKETS` tell its programs what to expect.
    pub fn prun(self, sandbox: &Sandbox) -> Command {
        let ((before, after), mut command) = (self.words(), sandbox.command("env"));
        command.envs(Self::BATCHED.contains(&self).then_some(("WRITES_BEHIND", "1")));
        command.envs((self == Self::Socket).then_some(("ONLY_SOCKETS", "1")));
        command.args(before).args([SNG, "prun", "app"]).args(after);
        command
    }
}
