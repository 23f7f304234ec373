//! Every process and object of a run, each with its host.

use std::ffi::OsString;
use std::ops::Range;
use std::sync::Arc;

use crate::{Access, Binding, Host, Module};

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

    /// The worker that others can join, or why there is none.
    pub fn joinable_worker(&self) -> Result<&Process, String> {
        let mut slaves = self.processes.iter().filter(|it| it.module.slave && it.rank == 0);
        let (Some(worker), None) = (slaves.next(), slaves.next()) else {
            return Err("exactly one module must have `type = slave`".into());
        };
        let is_file = |&&it: &&usize| matches!(self.objects[it].kind, PlacedKind::File { .. });
        let is_awaited = |&&it: &&usize| matches!(&self.objects[it].kind, PlacedKind::File { writers, .. } if !writers.is_empty());
        let (name, module) = (&worker.name, &worker.module);
        let named = |object: &usize| &self.objects[*object].name;
        if let Some(file) = module.writes.iter().find(is_file).map(named) {
            return Err(format!(
                "{name} writes the file {file}, and one that joins can only put tuples"
            ));
        }
        let is_pipe = |it: &&Binding| matches!(it.access, Access::PipeReader | Access::PipeWriter);
        if let Some(pipe) = module.bindings.iter().find(is_pipe) {
            return Err(format!("{name} has the pipe {}, which has room for no other", pipe.name));
        }
        if let Some(file) = module.reads.iter().find(is_awaited).map(named) {
            return Err(format!(
                "{name} waits for the file {file} to be written, and one that joins cannot"
            ));
        }
        Ok(worker)
    }

    /// The worker that joins after so many others, as yet on the host of the first.
    pub fn joiner(&self, earlier: usize) -> Option<Process> {
        let first = self.processes.iter().find(|it| it.module.slave)?;
        let rank = self.processors + earlier;
        let others = || self.processes.iter().take_while(|it| it.rank < self.processors);
        let name = copy_name(&first.name, rank, |name| others().all(|it| it.name != name));
        Some(Process { name, rank, stdin: false, ..first.clone() })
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

/// That of a module's copy, other than the first.
pub(crate) fn copy_name(module: &str, rank: usize, is_free: impl FnOnce(&str) -> bool) -> String {
    let name = format!("{module}{rank}");
    // No name in a CSL file holds `#`, so the other is free.
    if is_free(&name) { name } else { format!("{module}#{rank}") }
}
