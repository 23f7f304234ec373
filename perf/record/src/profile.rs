//! The contents of a profile. Hosts and objects are named by their index in it.

use serde::{Deserialize, Serialize};

use crate::{Distribution, Operation};

/// One run, as recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Its settings and its end.
    pub run: Run,
    /// The hosts that took part.
    pub hosts: Vec<Host>,
    /// Its spaces, pipes and files.
    pub objects: Vec<Object>,
    /// Its processes, a slave's copies side by side.
    pub modules: Vec<Module>,
    /// Its calls, by operation, object, host and size.
    pub calls: Vec<Calls>,
}

/// A run's settings and its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The application's name.
    pub application: String,
    /// The release of `sng` that ran it.
    pub release: String,
    /// When it started, in seconds since 1970.
    pub started: u64,
    /// From its start until no process was left.
    pub wall_ns: u64,
    /// How much of that passed before the first module was started.
    pub launch_ns: u64,
    /// Why the work was not done, if it was not.
    pub failure: Option<String>,
    /// The processor count P.
    pub processors: usize,
    /// `auto` or `tcp`.
    pub transport: String,
    /// Whether it had `--batch`.
    pub batch: bool,
    /// Whether it had `--bind`.
    pub bind: bool,
    /// Whether it had `--ft`.
    pub ft: bool,
    /// The spaces whose tuples `--batch` could not deal ahead, because of their names.
    #[serde(default)]
    pub undealt: Vec<String>,
    /// How many of its last modules joined it while it ran.
    #[serde(default)]
    pub joiners: usize,
}

/// A host of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// Its name in the pool.
    pub name: String,
    /// The processors that the run could use there, or 0 if that is unknown.
    pub cores: usize,
    /// The I/O driver of each of its daemons, such as `tsh on io_uring`.
    pub drivers: Vec<String>,
    /// Why its recording is missing or incomplete, if it is.
    pub gap: Option<String>,
}

/// An object of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Its logical name.
    pub name: String,
    /// What it is.
    pub kind: ObjectKind,
    /// Its home.
    pub host: usize,
}

/// The kinds of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    /// A tuple space.
    Space,
    /// A pipe.
    Pipe,
    /// A file.
    File,
}

/// A process of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// Its name, such as `worker3`.
    pub name: String,
    /// Where it ran.
    pub host: usize,
    /// Whether tasks were looked for in it.
    pub role: Role,
    /// Its `factor`.
    pub factor: i32,
    /// Its `threshold`.
    pub threshold: i32,
    /// Those of its threads that made calls. One that began after another ended continues it.
    pub threads: Vec<Thread>,
    /// Each time that it died and was replaced, under `--ft`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recoveries: Vec<Recovery>,
}

/// The replacement of a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    /// When it was started.
    pub at_ns: u64,
    /// How its predecessor ended, such as `was killed by SIGSEGV`.
    pub cause: String,
}

/// A module's part in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It is no worker, so it has no tasks.
    #[default]
    Master,
    /// It is a copy of a slave.
    Slave,
    /// The application has no slave, and this is not its first module.
    Peer,
}

/// What one thread did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// Its tasks, if it had any.
    pub tasks: Option<Tasks>,
    /// In order. With tasks, it runs from the first one's start to the last one's end, and is cut
    /// only between tasks. Without, it covers the thread's life.
    pub timeline: Vec<Span>,
}

/// The tasks of one thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tasks {
    /// The space that they came from.
    pub object: usize,
    /// How many there were, exactly.
    pub count: u64,
    /// From each one's delivery to the request for the next.
    pub times: Distribution,
}

/// A stretch of a thread's time. Its parts follow each other from its start, in no known order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 6]", into = "[u64; 6]")]
pub struct Span {
    /// When it began.
    pub start_ns: u64,
    /// Time in the program's own code.
    pub computing_ns: u64,
    /// Time in calls, less `waiting_ns`.
    pub transfer_ns: u64,
    /// Time for which a call was held, for want of a tuple, a message or room.
    pub waiting_ns: u64,
    /// The tasks that ended in it.
    pub tasks: u64,
    /// The time within those tasks. The rest went on asking for them.
    pub task_ns: u64,
}

impl Span {
    /// How long it lasted.
    pub fn length_ns(&self) -> u64 {
        self.computing_ns.saturating_add(self.transfer_ns).saturating_add(self.waiting_ns)
    }

    /// When it ended.
    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.length_ns())
    }
}

impl From<[u64; 6]> for Span {
    fn from([start_ns, computing_ns, transfer_ns, waiting_ns, tasks, task_ns]: [u64; 6]) -> Self {
        Self { start_ns, computing_ns, transfer_ns, waiting_ns, tasks, task_ns }
    }
}

impl From<Span> for [u64; 6] {
    fn from(it: Span) -> Self {
        [it.start_ns, it.computing_ns, it.transfer_ns, it.waiting_ns, it.tasks, it.task_ns]
    }
}

/// The calls of one kind, as their callers saw them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// What they did.
    pub operation: Operation,
    /// On which object. `None` stands for all that are past the limit.
    pub object: Option<usize>,
    /// Where their callers ran.
    pub host: usize,
    /// Their payloads had at most this many bytes, and too many for the class below.
    pub size_class: u64,
    /// How many there were, exactly.
    pub count: u64,
    /// Their payloads together, exactly.
    pub bytes: u64,
    /// How many were timed. In the distributions, those also stand for the others.
    pub timed: u64,
    /// From call to return.
    pub latency: Distribution,
    /// The same, less the time for which the call was held.
    pub transfer: Distribution,
}

impl Calls {
    /// The transfer time of them all.
    pub fn transfer_seconds(&self) -> f64 {
        self.count as f64 * self.transfer.to_histogram().mean() / 1e9
    }
}
