//! What a daemon and the agent that started it say to each other: lines of JSON on a Unix socket,
//! which is the daemon's standard input.
//!
//! The agent sends one [`Setup`] and waits for [`Report::Ready`] or [`Report::Failed`] before any
//! [`Order`]. The socket is the daemon's lifeline too: at end of input it exits.

use std::ffi::OsString;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Secret;
use crate::handshake::Versions;
use crate::journal;
use crate::net::TcpListen;

/// Encodes a message as one line.
pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("control messages are plain data");
    line.push(b'\n');
    line
}

/// What a daemon is to hold, and whom it serves. It listens at its [`Endpoint::local`].
///
/// [`Endpoint::local`]: crate::net::Endpoint::local
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The run's secret.
    pub secret: Secret,
    /// The daemon's number in the run.
    pub identity: u32,
    /// For `tsh`: its links to other hosts.
    pub links: Links,
    /// The driver to use or fail. `None` prefers io_uring and falls back.
    pub io: Option<Io>,
    /// The most bytes to hold. `None` is half of what the host or its cgroup allows.
    pub memory_limit: Option<u64>,
    /// The run's processor count: so many of the newest tuples may be end markers.
    pub processors: usize,
    /// For `fah`: the sets of modules that are copies of each other.
    pub copies: Vec<Vec<u32>>,
    /// Requests name an object by its index here.
    pub objects: Vec<Object>,
    /// Present for the home, and for each `fah`, of a run that recovers.
    pub journaling: Option<journal::Journaling>,
}

impl Setup {
    /// That of a daemon which holds nothing and has no link.
    pub fn new(secret: Secret, identity: u32) -> Self {
        let (links, io, memory_limit, copies, objects, journaling) = Default::default();
        let processors = 1;
        Self { secret, identity, links, io, memory_limit, processors, copies, objects, journaling }
    }
}

/// A daemon's part in the links between hosts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Links {
    /// Where to listen for them, if anywhere.
    pub listen: Option<TcpListen>,
    /// An address that is not this host's own, but is known to lead to it.
    pub alias: Option<IpAddr>,
    /// Whether records are left unencrypted.
    pub is_plain: bool,
    /// In a run that recovers: whether modules here log their calls for `--batch` on tapes.
    pub are_taped: bool,
    /// How long a link may be silent. `None` is for ever.
    pub timeout: Option<Duration>,
    /// Who is at the other end of each.
    pub neighbours: Vec<Neighbour>,
}

/// The `tsh` at the other end of a link.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Neighbour {
    /// Its number in the run.
    pub identity: u32,
    /// Whether modules there use objects here.
    pub is_client: bool,
    /// The daemons there that modules here use.
    pub daemons: Vec<u32>,
    /// For `--batch`: the spaces there that have a branch here, by their numbers there.
    pub spaces: Vec<u32>,
}

/// The objects of a host's store that stand for one space of another home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    /// That which holds the puts on their way to the home. All its spaces share it.
    pub log: u32,
    /// That which holds the tuples that the home has dealt to this host.
    pub dealt: u32,
}

impl Links {
    /// Each branch, with its neighbour's index and its space. They follow so many `objects` in the store.
    pub fn branches(&self, objects: u32) -> impl Iterator<Item = (usize, u32, Branch)> {
        let homes = self.neighbours.iter().enumerate().filter(|(_, it)| !it.spaces.is_empty());
        let mut numbers = objects..;
        homes.flat_map(move |(at, home)| {
            let log = numbers.start;
            numbers.nth(home.spaces.len());
            (log + 1..).zip(&home.spaces).map(move |(dealt, &it)| (at, it, Branch { log, dealt }))
        })
    }
}

/// An I/O driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Io {
    /// io_uring.
    Uring,
    /// epoll.
    Epoll,
}

impl Io {
    /// The driver that `SNG_IO` forces, if it is set.
    pub fn from_environment() -> Result<Option<Self>, String> {
        let value = std::env::var_os("SNG_IO").unwrap_or_default();
        match value.to_ascii_lowercase().to_str() {
            Some("" | "auto") => Ok(None),
            Some("uring" | "io_uring") => Ok(Some(Self::Uring)),
            Some("epoll") => Ok(Some(Self::Epoll)),
            _ => Err(format!("SNG_IO is {value:?}; it can be uring or epoll")),
        }
    }
}

impl fmt::Display for Io {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uring => "io_uring",
            Self::Epoll => "epoll",
        })
    }
}

/// An object for a daemon to hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    /// Its logical name, for messages.
    pub name: String,
    /// What it is.
    pub kind: Kind,
}

/// `tsh` holds spaces and pipes, and `fah` files.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A tuple space.
    Space,
    /// A pipe between two modules.
    Pipe {
        /// The module that writes.
        writer: u32,
        /// The module that reads.
        reader: u32,
    },
    /// A file.
    File {
        /// Its absolute path on the daemon's host.
        path: OsString,
        /// Its [`Receipt::file`](journal::Receipt::file). Objects with one path share it.
        number: u32,
    },
}

/// From the agent to a daemon.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Asks for one [`Report::Status`].
    Status,
    /// Connect to this neighbour, at this address.
    Link(u32, SocketAddr),
    /// A host has joined the run, and its `tsh` of this number will call. Asks for [`Report::Expecting`].
    Expect(u32),
    /// This module's process has ended, which ends its pipes.
    ModuleEnded(u32),
    /// This module has ended, and others wait to read its work. Asks for any [`Report::Lost`] of
    /// it, and then one [`Report::Audited`], once its puts have reached their homes.
    Audit(u32),
    /// Every module is blocked, so nobody can make room: the puts that wait for it must fail.
    GiveUp,
    /// Whether the run is suspended.
    Suspended(bool),
    /// For `--ft`.
    Journal(journal::Order),
    /// For `fah` in a resumed run: cuts those of these files that it has back to these lengths. Asks
    /// for [`Report::RolledBack`], or else [`Report::Fault`].
    RollBack(Vec<(u32, u64)>),
    /// Every module has ended. The daemon completes its writes, sends [`Report::Finished`] and exits.
    Finish,
}

/// From a daemon to its agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The daemon is listening.
    Ready(Ready),
    /// The next of its spare spaces has been given this name.
    Named(String),
    /// The daemon could not start, for this reason, and exits.
    Failed(String),
    /// The answer to [`Order::Status`].
    Status(Status),
    /// A module's library shares no protocol version with the daemon. The run must fail.
    Incompatible {
        /// The module.
        module: u32,
        /// What its library speaks.
        versions: Versions,
    },
    /// One line for the user. The run goes on.
    Warning(String),
    /// One line for the user: data was lost, so the run must fail.
    Fault(String),
    /// This module has for long held the lock of the object of this name, or else that of all memory.
    Holdup(u32, Option<String>),
    /// This module has lost data and not made that good, as these words after its name say. The
    /// run must fail, unless it has already.
    Lost(u32, String),
    /// For `--batch`: the names in the space of this name keep most of its tuples from being dealt.
    Undealt(String),
    /// The link to this neighbour is lost, for this reason, which "on its link" can follow.
    Unlinked(u32, String),
    /// The answer to [`Order::Expect`].
    Expecting(u32),
    /// The answer to [`Order::Audit`].
    Audited(u32),
    /// For `--ft`.
    Journal(journal::Report),
    /// The answer to [`Order::RollBack`].
    RolledBack,
    /// The answer to [`Order::Finish`], with the final counts.
    Finished(Status),
}

/// How a daemon came up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ready {
    /// Where it listens for links, if it does.
    pub tcp: Option<SocketAddr>,
    /// The driver in use.
    pub io: Io,
    /// Why io_uring could not be used, if the daemon fell back.
    pub fallback: Option<String>,
}

/// A daemon's state at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// One entry for each of [`Setup::objects`].
    pub objects: Vec<ObjectStatus>,
    /// Every module that has ever connected, ascending.
    pub joined: Vec<u32>,
    /// The times that were sampled since the last status.
    pub times: Vec<Times>,
    /// Something that it has sent on a link may not have arrived.
    pub is_sending: bool,
}

/// The times that were sampled at one object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Times {
    /// Its index in [`Setup::objects`], or the [`Branch::dealt`] that stands for it.
    pub object: usize,
    /// From an item's delivery until its taker asks for the next.
    pub tasks: Vec<Sample>,
    /// From a request for an item until there is one.
    pub waits: Vec<Sample>,
}

/// A module, a time in nanoseconds, and how many times that stands for.
pub type Sample = (u32, u64, u64);

/// One object's counts. An item is a tuple, a pipe message or a file transfer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectStatus {
    /// Items held now.
    pub items: u64,
    /// Bytes in those items; for a file, its size.
    pub bytes: u64,
    /// Items put or written so far.
    pub puts: u64,
    /// Items taken from a space or a pipe so far.
    pub takes: u64,
    /// Reads that left their item in place, so far.
    pub reads: u64,
    /// Bytes put or written so far.
    pub bytes_in: u64,
    /// Bytes taken or read so far.
    pub bytes_out: u64,
    /// The calls that are blocked on this object.
    pub waiting: Vec<Waiting>,
    /// The names of a space's oldest few tuples.
    pub names: Vec<String>,
}

/// A blocked call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiting {
    /// The module that made it.
    pub module: u32,
    /// What it waits for.
    pub wait: Wait,
}

/// What a call can wait for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// A tuple to take, by this pattern.
    Get(String),
    /// A tuple to read, by this pattern.
    Read(String),
    /// A pipe message.
    Message,
    /// Room in a pipe.
    Room,
    /// Room within the daemon's memory limit.
    Memory,
}
