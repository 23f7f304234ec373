//! How much of the host a daemon takes.

use nix::sys::resource::{Resource, getrlimit};
use sng_wire::resources::{Cgroup, raise_open_files};

/// Each client takes a descriptor. If this fails, accepting reports the shortage.
pub(crate) fn raise_file_limit() {
    let _ = raise_open_files();
}

/// Half of the host's memory, or of the tightest cgroup's limit if that is less.
///
/// Under `ulimit -v` it is less still, since the store takes three times its limit in addresses,
/// and a module maps it only if that leaves most of its own.
pub(crate) fn default_memory_limit() -> usize {
    let host = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |host| host.ram_total());
    let memory = Cgroup::enclosing().iter().filter_map(Cgroup::limit).fold(host, u64::min);
    let addresses = getrlimit(Resource::RLIMIT_AS).map_or(u64::MAX, |(soft, _)| soft);
    usize::try_from((memory / 2).min(addresses / 12)).unwrap_or(usize::MAX)
}
