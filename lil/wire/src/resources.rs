//! What the host allows this process, which the daemons and the agent all ask.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Raises the soft limit to the hard one, and returns both as they were.
pub fn raise_open_files() -> nix::Result<(u64, u64)> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
    Ok((soft, hard))
}

/// The number that follows `name` on its line, in a file such as `/proc/meminfo`.
pub fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

/// A cgroup that can limit memory.
pub struct Cgroup {
    folder: PathBuf,
    names: &'static Names,
}

/// What the two versions of cgroups call the same things.
struct Names {
    limit: &'static str,
    usage: &'static str,
    cached: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cached: ["total_active_file", "total_inactive_file"],
};

const VERSION_2: Names = Names {
    limit: "memory.max",
    usage: "memory.current",
    cached: ["active_file", "inactive_file"],
};

impl Cgroup {
    /// This process's own, and all those around them.
    pub fn enclosing() -> Vec<Self> {
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self::listed(&membership, Path::new("/sys/fs/cgroup"))
    }

    fn listed(membership: &str, mount: &Path) -> Vec<Self> {
        let mut groups = Vec::new();
        for line in membership.lines() {
            let (root, group, names) =
                match line.split_once(':').and_then(|it| it.1.split_once(":/")) {
                    Some(("", group)) => (mount.to_owned(), group, &VERSION_2),
                    Some(("memory", group)) => (mount.join("memory"), group, &VERSION_1),
                    _ => continue,
                };
            groups.extend(
                Path::new(group).ancestors().map(|it| Self { folder: root.join(it), names }),
            );
        }
        groups
    }

    /// Its limit in bytes, if it has one.
    pub fn limit(&self) -> Option<u64> {
        self.read(self.names.limit).trim().parse().ok()
    }

    /// What is left of that limit. Cached files would be given up, so they are free.
    pub fn room(&self) -> Option<u64> {
        let (limit, stat) = (self.limit()?, self.read("memory.stat"));
        let usage: u64 = self.read(self.names.usage).trim().parse().ok()?;
        let cached = self.names.cached.iter().filter_map(|name| field(&stat, name)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(cached)))
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_enclosing_cgroup_counts_and_its_cached_files_do_not() {
        let mount = tempfile::tempdir().unwrap();
        let write = |group: &str, files: &[(&str, &str)]| {
            let group = mount.path().join(group);
            fs::create_dir_all(&group).unwrap();
            files.iter().for_each(|(name, text)| fs::write(group.join(name), text).unwrap());
        };
        let stat = ("memory.stat", "file 9\nactive_file 100\ninactive_file 200\n");
        write("job", &[("memory.max", "5000\n"), ("memory.current", "4000\n"), stat]);
        write("job/step", &[("memory.max", "3000\n"), ("memory.current", "10\n")]);
        write("job/step/task", &[("memory.max", "max\n"), ("memory.current", "10\n")]);
        write("memory/old", &[("memory.limit_in_bytes", "70\n"), ("memory.usage_in_bytes", "9\n")]);
        let found = |membership| {
            let groups = Cgroup::listed(membership, mount.path());
            Vec::from_iter(groups.iter().filter_map(|it| it.limit().zip(it.room())))
        };
        assert_eq!(found("0::/job/step/task\n"), [(3000, 2990), (5000, 1300)]);
        assert_eq!(found("5:cpu:/job\n4:memory:/old\n"), [(70, 61)]);
        assert_eq!(found("0::/\n"), []);
    }
}
