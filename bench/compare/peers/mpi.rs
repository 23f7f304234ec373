//! Open MPI.

use std::process::Command;

use anyhow::Result;

use crate::lab::Lab;

/// The command that runs a program of `c/` as `ranks` processes on this machine.
///
/// `transport` is `vader`, for shared memory, or `tcp`. Naming it, and the layer above it, saves
/// Open MPI the probing for fabrics that is half of its start.
pub fn mpirun(lab: &Lab, source: &str, ranks: usize, transport: &str) -> Result<Command> {
    super::version("mpirun")?;
    super::require_header("mpicc", "mpi.h")?;
    let program = lab.build(lab.command("mpicc"), &[source], &[])?;
    let mut command = lab.command("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "-np", &ranks.to_string()]);
    command.args(["--host", &format!("localhost:{}", std::thread::available_parallelism()?)]);
    let settings = [
        ("pml", "ob1"),
        ("btl", &format!("self,{transport}")),
        ("btl_tcp_if_include", "lo"),
        ("oob_tcp_if_include", "lo"),
    ];
    for (key, value) in settings {
        command.args(["--mca", key, value]);
    }
    command.arg(lab.path(&program));
    Ok(command)
}
