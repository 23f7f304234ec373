//! A run at one moment. These types are also the JSON of `sng pcheck`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A run in brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Eight random hexadecimal digits.
    pub id: String,
    /// Its CSL file's name, less `.csl`. It is empty for a run that cannot answer.
    pub application: String,
    /// What it is doing.
    pub state: RunState,
    /// The launcher's process.
    pub pid: u32,
    /// Where its modules start.
    pub directory: String,
    /// When it began, in seconds since 1970.
    pub started: u64,
    /// The seconds since then.
    pub elapsed_s: f64,
    /// The hosts that it uses.
    pub hosts: Vec<String>,
    /// How many processes it has in all.
    pub modules: usize,
    /// How many of them have started and not ended.
    pub running: usize,
    /// The absolute path that `--profile` named. The file is complete once the run has ended.
    pub profile: Option<String>,
    /// How it ended, once it has.
    pub ending: Option<RunEnding>,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunEnding {
    /// The exit status of `sng prun`.
    pub status: u8,
    /// One line: `completed`, or why not.
    pub text: String,
}

/// What a run is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// Its hosts and objects are being made ready.
    Starting,
    /// Its modules are at work.
    Running,
    /// Its objects serve modules that are started by hand.
    Debugging,
    /// Its modules are stopped until it is resumed.
    Suspended,
    /// It is closing down.
    Ending,
    /// It is over. Only [`await_end`](crate::await_end) sees this.
    Ended,
    /// Its launcher is stopped, as by Ctrl-Z, and so cannot answer.
    Stopped,
    /// It gave no answer in time, or none that this release understands.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A run in full.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The run as a whole.
    #[serde(flatten)]
    pub summary: Summary,
    /// In the order of the CSL file.
    pub processes: Vec<Process>,
    /// In the order of the CSL file.
    pub objects: Vec<Object>,
    /// How long things have taken, by object.
    pub latencies: Vec<Latency>,
    /// The latest hundred replacements of workers, oldest first.
    pub recoveries: Vec<Recovery>,
    /// How many there have been in all.
    pub recovery_count: u64,
}

impl From<Summary> for Snapshot {
    fn from(summary: Summary) -> Self {
        Self { summary, ..Self::default() }
    }
}

/// One copy of a module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    /// Unique in the run, such as `worker3`.
    pub name: String,
    /// The module's name in the CSL file.
    pub module: String,
    /// The program's name.
    pub program: String,
    /// Where it runs.
    pub host: String,
    /// Its id on that host, once it has started.
    pub pid: Option<u32>,
    /// What it is doing.
    pub state: ProcessState,
    /// For how many seconds it has run.
    pub elapsed_s: f64,
    /// How it ended, in words.
    pub ending: Option<String>,
}

/// What a process is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessState {
    /// It has not started.
    Pending,
    /// It is at work.
    Running,
    /// One of its calls waits on an object.
    Blocked,
    /// It is stopped along with its run.
    Suspended,
    /// It succeeded or, if it was started by hand, it ended somehow.
    Exited,
    /// It exited with a failure status, or could not start.
    Failed,
    /// A signal ended it.
    Killed,
}

/// A space, a pipe or a file. An item is a tuple, a message or a transfer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Its logical name.
    pub name: String,
    /// What it is.
    pub kind: ObjectKind,
    /// Its home.
    pub host: String,
    /// The modules whose arrows point at it. With no CSL file, both modules write and read.
    pub writers: Vec<String>,
    /// The modules that its arrows point at.
    pub readers: Vec<String>,
    /// Items held now.
    pub items: u64,
    /// Bytes in those items; for a file, its size.
    pub bytes: u64,
    /// Items put or written so far.
    pub puts: u64,
    /// Items taken so far.
    pub takes: u64,
    /// Reads that left their item in place, so far.
    pub reads: u64,
    /// Over the last second or so.
    pub per_second: Rates,
    /// The calls that wait on it.
    pub waiting: Vec<Blocked>,
}

impl Object {
    /// Its waiting calls, with those that are alike together.
    pub fn waits(&self) -> Vec<Wait> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for call in &self.waiting {
            alike.entry((call.purpose, &call.pattern)).or_default().push(call.process.clone());
        }
        let waits = alike.into_iter().map(|((purpose, pattern), mut processes)| {
            processes.sort_by(|a, b| stem_and_number(a).cmp(&stem_and_number(b)));
            processes.dedup();
            Wait { purpose, pattern: pattern.clone(), processes }
        });
        waits.collect()
    }
}

/// Puts `worker9` before `worker10`.
fn stem_and_number(name: &str) -> (&str, usize, &str) {
    (name.trim_end_matches(|it: char| it.is_ascii_digit()), name.len(), name)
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

/// How fast an object is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    /// Items put or written.
    pub puts: f64,
    /// Items taken.
    pub takes: f64,
    /// Items read and left in place.
    pub reads: f64,
    /// Bytes put or written.
    pub bytes_in: f64,
    /// Bytes taken or read.
    pub bytes_out: f64,
}

/// A call that waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocked {
    /// The name of the process that made it.
    pub process: String,
    /// What it waits for.
    #[serde(rename = "for")]
    pub purpose: Purpose,
    /// The pattern of a get or a read.
    pub pattern: Option<String>,
}

/// The processes that wait for the same thing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Wait {
    /// What they wait for.
    #[serde(rename = "for")]
    pub purpose: Purpose,
    /// The pattern of a get or a read.
    pub pattern: Option<String>,
    /// Their names, in natural order.
    pub processes: Vec<String>,
}

impl Wait {
    /// Such as `get "task*"`.
    pub fn what(&self) -> String {
        let pattern = self.pattern.as_ref().map(|pattern| format!(" {pattern:?}"));
        format!("{}{}", self.purpose, pattern.unwrap_or_default())
    }

    /// The first few names, and how many more there are.
    pub fn who(&self) -> String {
        const NAMED: usize = 6;
        match self.processes.split_at_checked(NAMED) {
            None | Some((_, [])) => self.processes.join(", "),
            Some((named, others)) => format!("{}, and {} more", named.join(", "), others.len()),
        }
    }
}

/// What a call can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// A tuple to take.
    Get,
    /// A tuple to read.
    Read,
    /// A pipe message.
    Message,
    /// Room to put or write.
    Room,
}

/// A worker that died, and was replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    /// When the replacement started, in seconds since the run did.
    pub at_s: f64,
    /// The worker's name.
    pub process: String,
    /// What the user was told.
    pub text: String,
}

/// The percentiles of one kind of time, since the run began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    /// The object at which it was measured.
    pub object: String,
    /// The module whose processes took from that object.
    pub module: String,
    /// What was measured.
    pub of: Measure,
    /// How many times were sampled.
    pub count: u64,
    /// Half of the times were no longer than this many microseconds.
    pub p50_us: f64,
    /// Nine in ten were no longer than this.
    pub p90_us: f64,
    /// 99 in 100 were no longer than this.
    pub p99_us: f64,
    /// The longest that was sampled.
    pub max_us: f64,
}

/// What a [`Latency`] is the time of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// From an item's leaving its object until the taker's request for the next arrives there.
    Task,
    /// From that request until there is an item for it, which is no time if one was ready.
    Wait,
}

impl Measure {
    /// A few plain words.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Task => "from one item to asking for the next",
            Self::Wait => "waiting for an item",
        }
    }
}

macro_rules! display_as_in_json {
    ($($word:ty),*) => {$(
        impl fmt::Display for $word {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_in_json!(RunState, ProcessState, ObjectKind, Purpose, Measure);
