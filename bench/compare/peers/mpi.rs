//! Open MPI.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::tools;
use crate::cluster::Cluster;
use crate::lab::Lab;
use crate::missing::Missing;

/// The longest message of [`Transport::EagerMemory`] that is sent at once, in bytes.
pub const EAGER_LIMIT: usize = 65_536;

#[derive(Clone, Copy)]
pub enum Transport {
    Memory,
    /// The same, but a sender does not wait for the receiver from 4 KiB on.
    EagerMemory,
    Tcp,
}

/// Which release is faster depends on the work, so the user may bring a second one.
#[derive(Clone, Copy, Debug)]
pub enum Installation {
    OnPath,
    Second,
}

impl Installation {
    pub const ALL: [Self; 2] = [Self::OnPath, Self::Second];

    fn tool(self, lab: &Lab, name: &str) -> Result<PathBuf, Missing> {
        match (self, &lab.second_mpi) {
            (Self::OnPath, _) => Ok(name.into()),
            (Self::Second, Some(prefix)) => Ok(prefix.join("bin").join(name)),
            (Self::Second, None) => Err(Missing("no `--second-mpi`".into())),
        }
    }

    fn version(self, lab: &Lab) -> Result<String, Missing> {
        tools::version(self.tool(lab, "mpirun")?)
    }

    /// Its name and version.
    pub fn release(self, lab: &Lab) -> Result<String, Missing> {
        Ok(format!("Open MPI {}", self.version(lab)?))
    }

    /// Builds a program of `c/`, and returns its name.
    pub fn build(self, lab: &Lab, source: &str, defines: &[&str]) -> Result<String> {
        self.release(lab)?;
        let mut compiler = lab.command(self.tool(lab, "mpicc")?);
        // The compiler of all other sides. That which built Open MPI may not even be there.
        compiler.env("OMPI_CC", "cc");
        // A program is named after its flags, and each installation needs its own.
        let marker = match self {
            Self::OnPath => tools::require_header("mpicc", "mpi.h").map(|()| "-DFIRST_MPI")?,
            Self::Second => "-DSECOND_MPI",
        };
        lab.build(compiler, &[source], &[defines, &[marker]].concat())
    }

    /// The command that runs a program as `ranks` processes on this machine. Told how many cores
    /// there are, Open MPI yields while it waits only if the ranks outnumber them.
    pub fn here(
        self,
        lab: &Lab,
        program: &str,
        ranks: usize,
        transport: Transport,
    ) -> Result<Command> {
        let mut command = lab.command(self.tool(lab, "mpirun")?);
        command.args(["--oversubscribe", "-np", &ranks.to_string()]);
        command.args(["--host", &format!("localhost:{}", std::thread::available_parallelism()?)]);
        command.args(["--mca", "btl_tcp_if_include", "lo"]);
        // From release 5 on, mpirun refuses to listen for its daemons on loopback alone.
        if self.version(lab)?.starts_with("4.") {
            command.args(["--mca", "oob_tcp_if_include", "lo"]);
        }
        choose(&mut command, transport).arg(lab.path(program));
        Ok(command)
    }

    /// The same with one rank on the console, and `each` on each of the first `hosts`.
    pub fn across(
        self,
        lab: &Lab,
        cluster: &Cluster,
        program: &str,
        (hosts, each): (usize, usize),
    ) -> Result<Command> {
        let program = cluster.install(lab, program, hosts)?;
        let mpirun = self.tool(lab, "mpirun")?;
        if let Self::Second = self {
            let is_there = cluster.has_program(&mpirun)?;
            ensure!(is_there, Missing(format!("the hosts cannot run `{}`", mpirun.display())));
        }
        let slots = (0..hosts).map(|host| format!(",{}:{each}", cluster.address(host)));
        let mut command = cluster.timed(lab)?;
        command.arg(mpirun).args(["--host", &format!("localhost:1{}", String::from_iter(slots))]);
        // It cuts a name at the first dot, and does not understand LOGIN@HOST.
        command.args(["--mca", "orte_keep_fqdn_hostnames", "1"]);
        let user = cluster.user(0);
        let is_shared = (0..hosts).all(|host| cluster.user(host) == user);
        ensure!(is_shared, Missing("mpirun takes one login for all hosts".into()));
        let login = user.map(|user| format!(" -l {user}")).unwrap_or_default();
        command.args(["--mca", "plm_rsh_agent", &format!("ssh -oBatchMode=yes{login}")]);
        // Otherwise the hosts would have to be able to log in to each other.
        command.args(["--mca", "plm_rsh_no_tree_spawn", "1"]);
        if cluster.is_virtual() {
            // It cannot know that these hosts share their cores.
            command.args(["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]);
        }
        choose(&mut command, Transport::Tcp).arg(program);
        Ok(command)
    }
}

/// Naming the transport, and the layer above it, saves the probing that is half of a start.
fn choose(mpirun: &mut Command, transport: Transport) -> &mut Command {
    let transports = match transport {
        Transport::Memory | Transport::EagerMemory => "self,vader",
        Transport::Tcp => "self,tcp",
    };
    if matches!(transport, Transport::EagerMemory) {
        for limit in ["eager_limit", "rndv_eager_limit", "max_send_size"] {
            mpirun.args(["--mca", &format!("btl_vader_{limit}"), &EAGER_LIMIT.to_string()]);
        }
    }
    mpirun.args(["--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", transports])
}
