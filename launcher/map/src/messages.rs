//! What the modules tell each other, and the console. Every part of a run is the same build.

use std::io;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Items that follow each other in the input. With none, it is the end marker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    /// The first one's number. They count from 1.
    pub first: u64,
    pub items: std::collections::VecDeque<Bytes>,
    /// Whether the feeder is owed a credit for it. It is not for what a worker has handed back.
    pub is_new: bool,
}

impl Chunk {
    pub fn name(&self) -> String {
        format!("item{}", self.first)
    }
}

/// What a chunk took.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub count: u64,
    pub seconds: f64,
}

/// With no timing, the feeder is to stop.
pub type Credit = Option<Timing>;

/// What the collector is told. It passes all on to the console, but for departures before the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    Report(Report),
    /// The input has ended after so many items, perhaps at one with this fault.
    Total(u64, Option<String>),
    /// A worker has ended.
    Departure,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub host: String,
    pub rank: usize,
    pub finished: Vec<Outcome>,
    /// A part of the output of the running item, with its number.
    pub piece: Option<(u64, Output)>,
    pub timing: Option<Timing>,
    /// Whether the worker waits until the collector has dealt with it.
    pub wants_answer: bool,
    /// The worker has been told to stop, and reports again when its command has ended.
    pub lingers: bool,
}

/// The last try of an item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub number: u64,
    pub item: Bytes,
    /// Seconds since 1970, on its host's clock.
    pub start: f64,
    pub seconds: f64,
    pub status: Status,
    pub output: Output,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// Whether it follows the item's pieces so far. If not, those were of another try.
    pub continues: bool,
    /// Standard output, and standard error.
    pub streams: [Bytes; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Exited(i32),
    Killed(i32),
    TimedOut,
    /// Its workers kept dying.
    Deadly,
}

impl Status {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// The tuple that tells workers to start no more items.
pub const HALT: &str = "halt";

pub fn answer_name(rank: usize) -> String {
    format!("answer{rank}")
}

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(io::Error::other)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

/// An encoded message in the collector's output. The newline has the launcher pass it on at once.
pub fn frame(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u64).to_le_bytes(), message, b"\n"].concat()
}

/// The message of the frame that `bytes` begin with, if that is whole, and the bytes after it.
pub fn unframe(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (message, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    Some((message, rest.get(1..)?))
}
