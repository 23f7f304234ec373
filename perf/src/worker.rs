//! One thread of a run, and where its time went.

use serde::Serialize;
use sng_record::Span;

use crate::units::seconds;

/// One thread of a module.
#[derive(Clone, Debug)]
pub struct Worker {
    /// The module's name, and the thread's number if it has several.
    pub name: String,
    /// An index into the profile's hosts.
    pub host: usize,
    /// How many tasks it did.
    pub tasks: u64,
    /// Where its time went.
    pub split: Split,
    /// How fast it did tasks like those that others did at the time. The median worker has 1.
    pub speed: f64,
    /// The standard error of the speed's logarithm. It is infinite if there were too few tasks.
    pub speed_error: f64,
    /// What it did when.
    pub timeline: Vec<Span>,
    /// When its module was replaced, under `--ft`.
    pub recoveries: Vec<f64>,
}

/// Where time went. For one worker, the parts add up to the wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// In the program's own code.
    #[serde(rename = "computing_s")]
    pub computing: f64,
    /// In calls, moving data.
    #[serde(rename = "transfer_s")]
    pub transfer: f64,
    /// In calls, waiting for a tuple, a message or room.
    #[serde(rename = "waiting_s")]
    pub waiting: f64,
    /// Before the first task or, with none, before the process started.
    #[serde(rename = "startup_s")]
    pub startup: f64,
    /// After the last task or, with none, after the process ended.
    #[serde(rename = "idle_s")]
    pub idle: f64,
}

impl Split {
    pub(crate) fn new(timeline: &[Span], wall: f64) -> Self {
        let sum = |part: fn(&Span) -> u64| {
            seconds(timeline.iter().map(part).fold(0, u64::saturating_add))
        };
        let startup = timeline.first().map_or(0.0, |span| seconds(span.start_ns));
        let (computing, transfer, waiting) =
            (sum(|it| it.computing_ns), sum(|it| it.transfer_ns), sum(|it| it.waiting_ns));
        let idle = (wall - startup - computing - transfer - waiting).max(0.0);
        Self { computing, transfer, waiting, startup, idle }
    }
}
