//! What `umask` and `ulimit` have set for the launcher, and so for its modules on every host.

use std::collections::BTreeMap;

use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::{Mode, umask};
use procfs::process::{Process, Status};
use serde::{Deserialize, Serialize};

use crate::proc_files::Lossy;

/// They travel by name, since their numbers differ between architectures.
const RESOURCES: [(&str, Resource); 15] = [
    ("as", Resource::RLIMIT_AS),
    ("core", Resource::RLIMIT_CORE),
    ("cpu", Resource::RLIMIT_CPU),
    ("data", Resource::RLIMIT_DATA),
    ("fsize", Resource::RLIMIT_FSIZE),
    ("locks", Resource::RLIMIT_LOCKS),
    ("memlock", Resource::RLIMIT_MEMLOCK),
    ("msgqueue", Resource::RLIMIT_MSGQUEUE),
    ("nice", Resource::RLIMIT_NICE),
    ("nofile", Resource::RLIMIT_NOFILE),
    ("nproc", Resource::RLIMIT_NPROC),
    ("rss", Resource::RLIMIT_RSS),
    ("rtprio", Resource::RLIMIT_RTPRIO),
    ("sigpending", Resource::RLIMIT_SIGPENDING),
    ("stack", Resource::RLIMIT_STACK),
];

/// A resource, with its soft and its hard limit.
pub(crate) type Limit = (Resource, u64, u64);

/// The mask for new files, and the soft limits on resources.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ulimits {
    umask: Option<u32>,
    soft: BTreeMap<String, u64>,
    /// Whether a host keeps those of its own limits that are higher.
    pub only_raise: bool,
}

impl Ulimits {
    /// Those of this process.
    pub fn current() -> Self {
        // The system call can only read the mask by changing it, under other threads' feet.
        let status = Process::myself().and_then(|it| it.read("status")).ok();
        let soft = |&(name, resource): &(&str, _)| Some((name.into(), getrlimit(resource).ok()?.0));
        Self {
            umask: status.and_then(|Lossy::<Status>(status)| status.umask),
            soft: RESOURCES.iter().filter_map(soft).collect(),
            only_raise: false,
        }
    }

    /// Gives this process the mask, which its daemons need too. Returns the limits for its modules,
    /// so call it before changing any.
    pub(crate) fn adopt(&self) -> Vec<Limit> {
        self.umask.inspect(|&mask| _ = umask(Mode::from_bits_truncate(mask)));
        let limit = |&(name, resource): &(&str, Resource)| {
            let (own, hard) = getrlimit(resource).ok()?;
            let wanted = self.soft.get(name).map_or(own, |&soft| soft.min(hard));
            let soft = if self.only_raise { wanted.max(own) } else { wanted };
            // The agent raises its own limit on open files, and `select` breaks on high descriptors.
            (soft != own || resource == Resource::RLIMIT_NOFILE).then_some((resource, soft, hard))
        };
        RESOURCES.iter().filter_map(limit).collect()
    }
}
