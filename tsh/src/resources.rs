//! What the host allows this process.

use std::fs;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Each client takes a descriptor. If this fails, accepting reports the shortage.
pub(crate) fn raise_file_limit() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

/// Half of the host's memory, or of the tightest cgroup's limit if that is less.
pub(crate) fn default_memory_limit() -> usize {
    let host = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |host| host.ram_total());
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let cgroup = cgroup_limit(&membership, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX);
    usize::try_from(host.min(cgroup) / 2).unwrap_or(usize::MAX)
}

fn cgroup_limit(membership: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_cgroup_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "5000\n"),
            ("job/step/memory.max", "max\n"),
            ("memory/old/memory.limit_in_bytes", "7000\n"),
        ] {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        assert_eq!(cgroup_limit("0::/job/step\n", mount.path()), Some(5000));
        assert_eq!(cgroup_limit("5:cpu:/job\n4:memory:/old\n", mount.path()), Some(7000));
        assert_eq!(cgroup_limit("0::/\n", mount.path()), None);
    }
}
