//! ZeroMQ, whose processes nothing starts for it. `c/queue_zeromq.c` has their settings.

use std::process::Command;

use anyhow::Result;

use super::tools;
use crate::child::{Child, Figures};
use crate::cluster::Cluster;
use crate::lab::Lab;

/// A farm's program, and the arguments of its master and of each worker.
pub struct Processes<'a> {
    pub program: &'a str,
    pub master: &'a str,
    pub worker: &'a str,
    pub workers: usize,
}

/// Builds the farm, and returns its name.
pub fn build(lab: &Lab, defines: &[&str]) -> Result<String> {
    tools::require_header("cc", "zmq.h")?;
    lab.build(lab.command("cc"), &["farm", "queue_zeromq"], &[defines, &["-lzmq"]].concat())
}

/// It has no program to ask.
pub fn version() -> Option<String> {
    let output = Command::new("pkg-config").args(["--modversion", "libzmq"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

impl Processes<'_> {
    pub fn here(&self, lab: &Lab) -> Result<Figures> {
        let (path, env) = (lab.path(self.program).display().to_string(), || lab.command("env"));
        self.run(&path, "127.0.0.1", env(), |_| env())
    }

    /// The master on the console, and the workers spread over the first `hosts`.
    pub fn across(&self, lab: &Lab, cluster: &Cluster, hosts: usize) -> Result<Figures> {
        let path = cluster.install(lab, self.program, hosts)?;
        self.run(&path, &cluster.console_address()?, cluster.on_console("env"), |worker| {
            let mut env = cluster.lasting_on_host(worker % hosts);
            env.arg("env");
            env
        })
    }

    /// Each process is given the `env` command that starts it in its place.
    fn run(
        &self,
        path: &str,
        address: &str,
        mut master: Command,
        worker: impl Fn(usize) -> Command,
    ) -> Result<Figures> {
        let count = format!("WORKERS={}", self.workers);
        master.args([&count, &format!("ADDRESS={address}"), path]).args(self.master.split(' '));
        let mut master = Child::start(&mut master)?;
        let endpoints = [master.expect("tasks=")?, master.expect("results=")?];
        let start = |number| {
            let mut env = worker(number);
            Child::start(env.args(&endpoints).args([&count, path]).args(self.worker.split(' ')))
        };
        let workers = (0..self.workers).map(start).collect::<Result<Vec<_>>>()?;
        workers.into_iter().try_for_each(|worker| worker.figures().map(drop))?;
        master.figures()
    }
}
