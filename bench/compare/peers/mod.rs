//! The programs that Synergy is compared with. On one host, servers listen on loopback.

pub mod iperf;
pub mod mpi;
pub mod python;
pub mod redis;
pub mod tools;
pub mod zeromq;

use std::path::Path;

use self::tools::version;
use crate::lab::Lab;

/// The name and version of each peer that is installed.
pub fn versions(lab: &Lab) -> Vec<String> {
    let peers = [
        ("Redis", lab.redis.as_path()),
        ("Valkey", lab.valkey.as_path()),
        ("iperf", Path::new("iperf3")),
        ("GNU parallel", Path::new("parallel")),
    ];
    let describe = |(name, program)| Some(format!("{name} {}", version(program).ok()?));
    let mpi = mpi::Installation::ALL.into_iter().filter_map(|mpi| mpi.release(lab).ok());
    let zeromq = zeromq::version().map(|version| format!("ZeroMQ {version}"));
    peers
        .into_iter()
        .filter_map(describe)
        .chain(mpi)
        .chain(zeromq)
        .chain(python::versions(lab))
        .collect()
}
