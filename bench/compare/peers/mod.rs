//! The programs that Synergy is compared with. On one host, servers listen on loopback.

pub mod iperf;
pub mod mpi;
pub mod redis;
pub mod zeromq;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::contest::Missing;
use crate::lab::Lab;

/// The name and version of each peer that is installed.
pub fn versions(lab: &Lab) -> Vec<String> {
    let peers = [
        ("Redis", lab.redis.as_path()),
        ("Valkey", lab.valkey.as_path()),
        ("iperf", Path::new("iperf3")),
    ];
    let describe = |(name, program)| Some(format!("{name} {}", version(program).ok()?));
    let mpi = mpi::Installation::ALL.into_iter().filter_map(|mpi| mpi.release(lab).ok());
    let zeromq = zeromq::version().map(|version| format!("ZeroMQ {version}"));
    peers.into_iter().filter_map(describe).chain(mpi).chain(zeromq).collect()
}

/// Asking for it also shows whether the program is there.
fn version(program: impl AsRef<Path>) -> Result<String, Missing> {
    let program = program.as_ref();
    let output = Command::new(program).arg("--version").output();
    let output = output.map_err(|_| Missing(format!("no `{}`", program.display())))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let number = text.split([' ', '=', '\n']).find(|word| word.starts_with(char::is_numeric));
    Ok(number.unwrap_or_default().into())
}

/// Whether a compiler finds a peer's header.
fn require_header(compiler: &str, header: &str) -> Result<(), Missing> {
    let output =
        Command::new(compiler).args(["-E", "-include", header, "-xc", "/dev/null"]).output();
    let found = output.is_ok_and(|output| output.status.success());
    found.then_some(()).ok_or_else(|| Missing(format!("no `{header}`")))
}

fn free_port() -> Result<String> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port().to_string())
}
