//! What a host has to offer.

use std::net::IpAddr;
use std::num::NonZero;

use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::utsname::uname;
use procfs::{Current, LoadAverage, Meminfo};
use serde::{Deserialize, Serialize};
use sng_wire::resources::Cgroup;

use crate::gpus::Gpus;

/// A host at one moment, as one process there sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// What `uname -m` prints.
    pub architecture: String,
    /// The cores that the process may use.
    pub cores: usize,
    /// The GPUs that it may use.
    pub gpus: usize,
    /// The load average of the last minute.
    pub load: f64,
    /// Bytes that new processes could take without swapping or passing a limit.
    pub free_memory: u64,
    /// The addresses of the interfaces that are up, in the kernel's order.
    pub interfaces: Vec<Interface>,
    /// The client's and the host's address, if ssh started the process.
    pub ssh: Option<(IpAddr, IpAddr)>,
}

/// One address of a network interface.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interface {
    /// Such as `eth0`.
    pub name: String,
    /// Never a link-local IPv6 address, which means nothing on another host.
    pub address: IpAddr,
}

impl Facts {
    /// Those of this host.
    pub fn gather() -> Self {
        Self {
            architecture: architecture(),
            cores: cores(),
            gpus: Gpus::find().count(),
            load: LoadAverage::current()
                .map_or(0.0, |load| (f64::from(load.one) * 100.0).round() / 100.0),
            free_memory: free_memory(),
            interfaces: interfaces(),
            ssh: ssh_connection(),
        }
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// What `uname -m` prints here.
pub fn architecture() -> String {
    uname().map(|system| system.machine().to_string_lossy().into()).unwrap_or_default()
}

/// The addresses of this host's interfaces that are up, in the kernel's order.
pub fn interfaces() -> Vec<Interface> {
    getifaddrs().into_iter().flatten().filter_map(interface).collect()
}

fn interface(found: InterfaceAddress) -> Option<Interface> {
    let address = found.address.filter(|_| found.flags.contains(InterfaceFlags::IFF_UP))?;
    let v4 = address.as_sockaddr_in().map(|it| IpAddr::V4(it.ip()));
    let v6 = address.as_sockaddr_in6().map(|it| it.ip()).filter(|ip| !ip.is_unicast_link_local());
    Some(Interface { name: found.interface_name, address: v4.or(v6.map(IpAddr::V6))? })
}

fn ssh_connection() -> Option<(IpAddr, IpAddr)> {
    let connection = std::env::var("SSH_CONNECTION").ok()?;
    let mut addresses = connection.split(' ').filter_map(|word| word.parse().ok());
    addresses.next().zip(addresses.next())
}

fn free_memory() -> u64 {
    let host = Meminfo::current().ok().and_then(|it| it.mem_available).unwrap_or(0);
    Cgroup::enclosing()
        .iter()
        .filter_map(Cgroup::room)
        .chain(allotted_memory())
        .fold(host, u64::min)
}

/// What Slurm has given the job on this node. Not every cluster backs that with a cgroup.
fn allotted_memory() -> Option<u64> {
    std::env::var_os("SLURMD_NODENAME")?;
    // A job that has all of a node's memory has 0 here.
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok().filter(|&it| it > 0);
    let by_cpu = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    let by_gpu = || number("SLURM_MEM_PER_GPU")?.checked_mul(number("SLURM_GPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu).or_else(by_gpu)?.checked_mul(1 << 20)
}
