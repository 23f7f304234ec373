//! Each host's state, as `cds` shows it.

use serde::Serialize;

/// How a run reaches a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// It is this machine.
    Local,
    /// Through its standing agent.
    Agent,
    /// Through ssh.
    Ssh,
    /// Through `srun`.
    Slurm,
    /// Through the remote command of PBS, LSF or Grid Engine.
    Task,
}

/// What a host that is up says of itself.
#[derive(Clone, Debug, Serialize)]
pub struct Vitals {
    /// How it was reached.
    pub way: Way,
    /// The cores that a run may use.
    pub cores: usize,
    /// The load average of the last minute.
    pub load: f64,
    /// Bytes that new processes could take.
    pub free_memory: u64,
    /// The millions of floating-point operations that one core just did in a second.
    pub score: u64,
}

/// A host's vitals, or why it is down.
pub type HostState = Result<Vitals, String>;
