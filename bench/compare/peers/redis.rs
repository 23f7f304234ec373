//! Redis, and Valkey, which speaks the same protocol.

use anyhow::Result;
use nix::unistd::Pid;
use tempfile::TempDir;

use super::tools;
use crate::child::{Child, Figures};
use crate::disk;
use crate::lab::Lab;

#[derive(Clone, Copy)]
pub enum Flavour {
    Redis,
    /// With an append-only file, which it syncs each second.
    RedisOnDisk,
    Valkey,
}

/// An empty server, which is stopped when dropped.
pub struct Server<'a> {
    lab: &'a Lab,
    process: Child,
    port: String,
    _directory: Option<TempDir>,
}

impl Flavour {
    pub fn start(self, lab: &Lab) -> Result<Server<'_>> {
        let program = match self {
            Self::Redis | Self::RedisOnDisk => &lab.redis,
            Self::Valkey => &lab.valkey,
        };
        tools::version(program)?;
        tools::require_header("cc", "hiredis/hiredis.h")?;
        let port = tools::free_port()?;
        let mut command = lab.command(program);
        command.args(["--bind", "127.0.0.1", "--port", &port, "--save", ""]);
        let directory = matches!(self, Self::RedisOnDisk).then(disk::directory).transpose()?;
        if let Some(directory) = &directory {
            command.args(["--appendonly", "yes", "--appendfsync", "everysec"]);
            command.arg("--dir").arg(directory.path());
        }
        // Bookkeeping that would cost it time on every command.
        command.args(["--slowlog-log-slower-than", "-1", "--latency-tracking", "no"]);
        let mut process = Child::start(&mut command)?;
        process.expect("Ready to accept connections")?;
        Ok(Server { lab, process, port, _directory: directory })
    }

    /// Runs a client for each set of arguments, on a new server. The figures are the first one's.
    pub fn run(self, lab: &Lab, sources: &[&str], clients: &[&str]) -> Result<Figures> {
        self.run_with(lab, sources, &[], clients)
    }

    /// The same, with flags for the compiler.
    pub fn run_with(
        self,
        lab: &Lab,
        sources: &[&str],
        defines: &[&str],
        clients: &[&str],
    ) -> Result<Figures> {
        let server = self.start(lab)?;
        let clients = clients.iter().map(|args| server.client(sources, defines, args));
        let mut clients = clients.collect::<Result<Vec<_>>>()?.into_iter();
        let figures = clients.next().map_or(Ok(Figures::new()), Child::figures)?;
        clients.try_for_each(|client| client.figures().map(drop))?;
        Ok(figures)
    }
}

impl Server<'_> {
    pub fn pid(&self) -> Pid {
        self.process.pid()
    }

    /// Builds and starts a program of `c/`.
    pub fn client(&self, sources: &[&str], defines: &[&str], args: &str) -> Result<Child> {
        let flags = [defines, &["-lhiredis"]].concat();
        let program = self.lab.build(self.lab.command("cc"), sources, &flags)?;
        Child::start(self.lab.program(&program, args).env("REDIS_PORT", &self.port))
    }
}
