//! What a host has to offer.

use std::fs;
use std::net::IpAddr;
use std::num::NonZero;
use std::path::Path;

use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::utsname::uname;
use serde::{Deserialize, Serialize};

/// A host at one moment, as one process there sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// What `uname -m` prints.
    pub architecture: String,
    /// The cores that the process may use.
    pub cores: usize,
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
        let load = read("/proc/loadavg").split(' ').next().and_then(|load| load.parse().ok());
        Self {
            architecture: architecture(),
            cores: std::thread::available_parallelism().map_or(1, NonZero::get),
            load: load.unwrap_or(0.0),
            free_memory: free_memory(),
            interfaces: interfaces(),
            ssh: ssh_connection(),
        }
    }
}

/// What `uname -m` prints here.
pub fn architecture() -> String {
    uname().map(|system| system.machine().to_string_lossy().into()).unwrap_or_default()
}

/// The addresses of this host's interfaces that are up, in the kernel's order.
pub fn interfaces() -> Vec<Interface> {
    getifaddrs().into_iter().flatten().filter_map(interface).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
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
    let host = field(&read("/proc/meminfo"), "MemAvailable:").unwrap_or(0).saturating_mul(1024);
    let cgroup = cgroup_room(&read("/proc/self/cgroup"), Path::new("/sys/fs/cgroup"));
    cgroup.into_iter().chain(allotted_memory()).fold(host, u64::min)
}

/// What Slurm has given the job on this node. Not every cluster backs that with a cgroup.
fn allotted_memory() -> Option<u64> {
    std::env::var_os("SLURMD_NODENAME")?;
    // A job that has all of a node's memory has 0 here.
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok().filter(|&it| it > 0);
    let by_cpu = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu)?.checked_mul(1 << 20)
}

/// The number that follows `name` on its line.
fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

/// The least that any enclosing cgroup has left. Cached files would be given up, so they are free.
fn cgroup_room(membership: &str, mount: &Path) -> Option<u64> {
    let room_in = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, [limit, usage, prefix]) = match controllers {
            "" => (mount.to_owned(), ["memory.max", "memory.current", ""]),
            "memory" => {
                (mount.join("memory"), ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_"])
            }
            _ => return None,
        };
        let room = |group: &Path| {
            let text = |file| read(root.join(group).join(file));
            let [limit, usage] = [limit, usage].map(|file| text(file).trim().parse::<u64>().ok());
            let stat = text("memory.stat");
            let cached = ["active_file", "inactive_file"]
                .map(|name| field(&stat, &format!("{prefix}{name}")).unwrap_or(0));
            Some(limit?.saturating_sub(usage?.saturating_sub(cached.iter().sum())))
        };
        Path::new(group).ancestors().filter_map(room).min()
    };
    membership.lines().filter_map(room_in).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fullest_cgroup_counts_and_its_cached_files_do_not() {
        let mount = tempfile::tempdir().unwrap();
        let write = |group: &str, files: &[(&str, &str)]| {
            let group = mount.path().join(group);
            fs::create_dir_all(&group).unwrap();
            files.iter().for_each(|(name, text)| fs::write(group.join(name), text).unwrap());
        };
        let stat = ("memory.stat", "file 9\nactive_file 100\ninactive_file 200\n");
        write("job", &[("memory.max", "5000\n"), ("memory.current", "4000\n"), stat]);
        write("job/step", &[("memory.max", "3000\n"), ("memory.current", "10\n")]);
        write("memory/old", &[("memory.limit_in_bytes", "70\n"), ("memory.usage_in_bytes", "9\n")]);
        assert_eq!(cgroup_room("0::/job/step\n", mount.path()), Some(1300));
        assert_eq!(cgroup_room("5:cpu:/job\n4:memory:/old\n", mount.path()), Some(61));
        assert_eq!(cgroup_room("0::/\n", mount.path()), None);
    }
}
