//! Every process and object of a run, each with its host.

use std::ffi::OsString;
use std::ops::Range;
use std::sync::Arc;

use crate::{Host, Module};

/// An application laid out on a pool.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The application's name.
    pub name: String,
    /// All the pool's hosts, under the same indexes. See [`Plan::used_hosts`].
    pub hosts: Vec<Host>,
    /// P: the number of copies of each slave, or of slots if there is no slave.
    pub processors: usize,
    /// In the order of the CSL file, a slave's copies side by side. A process's index is its
    /// module number in the run.
    pub processes: Vec<Process>,
    /// Under the same indexes as in the application.
    pub objects: Vec<Placed>,
    /// In a run that recovers, the host of all its spaces, pipes and journals.
    pub home: Option<usize>,
    /// Sentences for the user about the placement.
    pub warnings: Vec<String>,
}

/// One running copy of a module.
#[derive(Clone, Debug)]
pub struct Process {
    /// Unique in the run: `worker`, `worker1`, `worker2`...
    pub name: String,
    /// Which copy of its module it is, from 0.
    pub rank: usize,
    /// Its program, attributes and bindings, which a slave's copies share.
    pub module: Arc<Module>,
    /// An index into [`Plan::hosts`].
    pub host: usize,
    /// Whether it gets the standard input of `prun`. At most one process does.
    pub stdin: bool,
    /// Its `exec_loc` names a host that is unknown or down. If [`Module::directory`] lacks the
    /// program, the launcher warns and looks in the usual place.
    pub displaced: bool,
}

/// An object with its home.
#[derive(Clone, Debug)]
pub struct Placed {
    /// The logical name.
    pub name: String,
    /// An index into [`Plan::hosts`].
    pub host: usize,
    /// What it is.
    pub kind: PlacedKind,
}

/// What a daemon must know of an object. Processes are indexes into [`Plan::processes`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlacedKind {
    /// A tuple space.
    Space,
    /// A pipe.
    Pipe {
        /// The process that writes.
        writer: usize,
        /// The process that reads.
        reader: usize,
    },
    /// A file.
    File {
        /// Its name. An absolute one stands as given.
        physical: OsString,
        /// Its `exec_loc` directory, which starts at home if it is relative. Without one, the
        /// file is in the directory where `prun` was started.
        directory: Option<OsString>,
        /// The processes whose arrows point at it: one range for each module.
        writers: Vec<Range<usize>>,
    },
}

impl Plan {
    /// The hosts that hold a process, an object or the journals, ascending.
    pub fn used_hosts(&self) -> Vec<usize> {
        let processes = self.processes.iter().map(|process| process.host);
        let objects = self.objects.iter().map(|object| object.host);
        let mut used: Vec<_> = processes.chain(objects).chain(self.home).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// The processes that must have ended before `process` starts, because they write a file that
    /// it reads. One that writes several such files comes once for each.
    pub fn waits_for(&self, process: usize) -> impl Iterator<Item = usize> {
        let inputs = self.processes[process].module.reads.iter();
        let writers = inputs.flat_map(|&object| match &self.objects[object].kind {
            PlacedKind::File { writers, .. } => writers.as_slice(),
            _ => &[],
        });
        writers.filter(move |copies| !copies.contains(&process)).cloned().flatten()
    }
}
