//! Test hosts: namespaces of this machine, made by the launcher's `cluster.sh`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::unistd::{Pid, geteuid};

use crate::child::{Child, run};
use crate::missing::Missing;
use crate::paths::source;
use crate::workshop::Workshop;

/// The hosts are removed when this is dropped.
pub struct Fixture {
    keeper: Child,
    state: PathBuf,
}

/// The link between the console and the first host, held to 1 Gbit/s until this is dropped.
pub struct Shaping<'a>(&'a Fixture);

impl Fixture {
    /// Also returns the path of a hosts file that lists them.
    pub fn start(
        workshop: &Workshop,
        hosts: usize,
        shared: Option<&Path>,
    ) -> Result<(Self, PathBuf)> {
        ensure!(geteuid().is_root(), Missing("test hosts take root".into()));
        let state = workshop.path("cluster");
        let mut up = script(&state);
        up.args(["up", &hosts.to_string(), "--attached", "--sng"]).arg(&workshop.sng);
        if let Some(directory) = shared {
            up.arg("--share").arg(directory);
        }
        let mut keeper = Child::start(&mut up)?;
        keeper.expect("up:").context("the test hosts did not start")?;
        let console = Child::start(script(&state).args(["path", "console"]))?.output()?;
        let file = PathBuf::from(console.trim_end()).join("home/tester/.sng_hosts");
        Ok((Self { keeper, state }, file))
    }

    /// The ancestor of all that runs on the hosts, but for what is started by `on_console`.
    pub fn pid(&self) -> Pid {
        self.keeper.pid()
    }

    /// A command that runs its arguments on the console.
    pub fn on_console(&self) -> Command {
        let mut command = script(&self.state);
        command.args(["run", "console"]);
        command
    }

    /// A command that runs a line of shell as root, in the network that joins the hosts.
    pub fn at_switch(&self, line: &str) -> Command {
        let mut command = script(&self.state);
        // That is the network of the cluster's first process.
        command.args(["run", "--root", "console", "nsenter", "--target=1", "--net"]);
        command.args(["sh", "-c", line]);
        command
    }

    pub fn shape(&self) -> Result<Shaping<'_>> {
        let shaping = Shaping(self);
        self.queue_discipline("add dev eth0 root tbf rate 1gbit burst 256kb latency 5ms")?;
        Ok(shaping)
    }

    fn queue_discipline(&self, change: &str) -> Result<()> {
        ["console", "node1"].into_iter().try_for_each(|host| {
            let mut command = script(&self.state);
            command.args(["run", "--root", host, "tc", "qdisc"]).args(change.split(' '));
            run(command).map(drop)
        })
    }
}

impl Drop for Shaping<'_> {
    fn drop(&mut self) {
        _ = self.0.queue_discipline("delete dev eth0 root");
    }
}

fn script(state: &Path) -> Command {
    let mut command = Command::new(source("../launcher/tests/cluster.sh"));
    command.arg("-d").arg(state);
    command
}
