//! What the launcher and an agent say to each other.
//!
//! The launcher sends [`Order::Prepare`] to every host. Once all are [`Report::Prepared`] and all
//! daemons ready, it starts the modules; once all have ended, it sends [`Order::Vacate`]. The
//! daemons serve until every host has answered that, and [`Order::Finish`] follows.

mod cluster;
mod frame;

use std::ffi::OsString;
use std::fmt;
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use sng_record::collect::{Brief, Piece};
use sng_stage::{Bundle, Original};
use sng_wire::{Secret, control};

use crate::{Cast, Facts, Stillness, Ulimits};
pub use cluster::{Probe, Remote};
pub use frame::{Decoder, Error, Message, VERSION, encode, greeting};

/// Tells a module where the program that it is to start is on its host.
pub const COMMAND_VARIABLE: &str = "SNG_INTERNAL_COMMAND";

/// From the launcher to an agent.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// A sign of life. From now on both sides give one at this interval, except while suspended.
    Beat(Duration),
    /// The host has joined a running run, so a signal that stops a job only asks it to leave.
    Welcome,
    /// The run goes on without this host, which has joined it, for this reason.
    TurnAway(String),
    /// The agent is never to give up on a silent launcher, which a scheduler may suspend alone.
    Persist,
    /// Asks for [`Report::Facts`].
    Describe,
    /// Checks that the host can do its part, and starts its daemons.
    Prepare(Box<Preparation>),
    /// The next bytes of the transfer of a [`Report::Lacks`]. No bytes mean its end.
    Piece(u32, #[serde(skip)] Vec<u8>),
    /// Asks for [`Report::Probed`].
    Probe(Probe),
    /// Records the modules that start from now on, until [`Order::Finish`].
    Record(Brief, Secret),
    /// Starts a module. Exactly one [`Report::Ended`] follows.
    Start(Launch),
    /// Standard input for the module that takes it, after a [`Report::InputWanted`].
    /// No bytes mean its end.
    Input(#[serde(skip)] Vec<u8>),
    /// Output of this much [`output_cost`] has been shown, so as much again may be sent.
    Credit(usize),
    /// Asks for [`Report::Flushed`].
    Flush,
    /// Passes an order on to the daemon with this identity.
    Daemon(u32, control::Order),
    /// Asks for [`Report::Inspected`].
    Inspect,
    /// Stops the modules until [`Order::Resume`].
    Suspend,
    /// Lets suspended modules go on.
    Resume,
    /// Gives the modules the warning signal of this name, unless they have just had it.
    Warn(String),
    /// Asks the modules to end, and starts no more.
    Terminate,
    /// Kills the modules, and starts no more.
    Kill,
    /// Kills the module with this number.
    KillModule(u32),
    /// Gives the processes that modules have left behind the rest of their grace period, and then
    /// kills them. Asks for [`Report::Vacated`].
    Vacate,
    /// Ends the daemons and whatever else is left, sends the last output, then [`Report::Done`].
    Finish,
}

/// One host's part in a run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Preparation {
    /// Where modules start.
    pub directory: OsString,
    /// Variables that modules get, besides those of the agent's that describe its host.
    pub environment: Vec<(OsString, OsString)>,
    /// The programs that the host's modules run.
    pub programs: Vec<Program>,
    /// What modules must find from their directory.
    pub staged: Vec<Bundle>,
    /// How many modules the host runs.
    pub modules: usize,
    /// The daemons to start.
    pub daemons: Vec<Daemon>,
    /// Set unless the host is the launcher's.
    pub remote: Option<Remote>,
    /// Its modules, and its workers' shares.
    pub cast: Cast,
    /// The launcher's mask and limits.
    pub ulimits: Ulimits,
    /// How long the processes that a module leaves behind have to finish.
    pub grace: Duration,
    /// Whether a module may start long after the run has, when its program may have been rebuilt.
    pub starts_late: bool,
}

/// A program, and where to look for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Its name, for messages.
    pub name: String,
    /// The first that can be run is used. A relative path starts at the user's home.
    pub candidates: Vec<OsString>,
    /// The file to run a copy of, if no candidate can be run.
    pub original: Option<Original>,
}

/// A daemon to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Daemon {
    /// Which one.
    pub kind: DaemonKind,
    /// How many modules, on all hosts, may connect to it.
    pub clients: usize,
    /// What it is told. A file's relative path starts at the user's home.
    pub setup: control::Setup,
}

/// The daemons that a host can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DaemonKind {
    /// Holds spaces and pipes.
    Tsh,
    /// Serves files.
    Fah,
}

impl DaemonKind {
    /// Its name, which is also its `sng` subcommand.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tsh => "tsh",
            Self::Fah => "fah",
        }
    }
}

/// A module to start.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// Its number in the run.
    pub module: u32,
    /// Which copy of its module it is.
    pub rank: usize,
    /// Whether it does tasks, and so has a share of the host.
    pub is_worker: bool,
    /// An index into [`Preparation::programs`].
    pub program: usize,
    /// Another, for a program that it starts itself, and finds by [`COMMAND_VARIABLE`].
    pub command: Option<usize>,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Its encoded ticket, which holds the run's secret.
    pub ticket: String,
    /// How many of its ticket's objects are ends of pipes.
    pub pipe_ends: usize,
    /// Whether other modules wait for its end, to read its files.
    pub has_readers: bool,
    /// Whether it succeeds only with the status of `cnf_term`.
    pub must_term: bool,
    /// Whether it gets the launcher's standard input.
    pub takes_input: bool,
    /// Whether its unfinished lines are passed on after a short rest.
    pub prompts: bool,
    /// In a run that recovers, the tag of its [marks](sng_wire::journal::marks). Its output then
    /// comes as it is read, with [`Report::Pause`]. If it dies, its process group is killed, and all
    /// its output comes before [`Report::Ended`].
    pub tag: Option<String>,
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("module", &self.module).finish_non_exhaustive()
    }
}

/// From an agent to the launcher.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// A sign of life.
    Beat,
    /// What the host has to offer.
    Facts(Facts),
    /// Asks for the bytes of the bundle with this digest, as the transfer with this number. It
    /// ends any earlier transfer.
    Lacks(u32, String),
    /// What the user should know about the host's files.
    Warning(String),
    /// Where the daemon with this identity answers, or what went wrong at each address.
    Probed(u32, Result<SocketAddr, Vec<String>>),
    /// The programs were found at these paths, and the daemons are starting.
    Prepared(Vec<OsString>),
    /// The host cannot do its part, for these reasons.
    Refused(Vec<String>),
    /// What the daemon with this identity said.
    Daemon(u32, control::Report),
    /// The daemon with this identity ended unasked.
    DaemonDied(u32, Ending),
    /// Whole lines, unless a line is overlong, a prompt or the last, or the module has a tag.
    Output {
        /// Who wrote it.
        source: Source,
        /// Where to.
        stream: Stream,
        /// What.
        #[serde(skip)]
        bytes: Vec<u8>,
    },
    /// The unfinished line of a module with a tag, if there is one, has rested as a prompt does.
    Pause(u32, Stream),
    /// All that modules had written at [`Order::Flush`] has been sent.
    Flushed,
    /// The module that takes standard input has read all that it was given.
    InputWanted,
    /// A module's process has started.
    Started {
        /// Its number in the run.
        module: u32,
        /// Its id on this host.
        pid: u32,
    },
    /// The agent has had the signal of this name. After one that asks it to stop, it starts no
    /// module, and takes every end for one that was asked for.
    Signalled(String),
    /// This module has lost data, as these words after its name say.
    Lost(u32, String),
    /// A module has ended.
    Ended {
        /// Its number in the run.
        module: u32,
        /// How it ended.
        ending: Ending,
        /// Whether the launcher had asked for that.
        asked: bool,
    },
    /// Only daemons are left, now that these have been killed.
    Vacated(Vec<Leftover>),
    /// Whether modules' output is waiting here for the launcher's reader.
    Backlog(bool),
    /// How the modules' threads and children wait, unless something on the host may move.
    Inspected(Option<Stillness>),
    /// A piece of what [`Order::Record`] asked for.
    Recorded(Piece),
    /// No process is left and all output is sent. The agent exits when the launcher hangs up.
    Done,
}

/// A process that a module has left behind, and that has outlasted the grace period.
#[derive(Debug, Serialize, Deserialize)]
pub struct Leftover {
    /// Its command line.
    pub command: String,
    /// What shows that it, or a process below it, has work in hand. It follows the word "it".
    pub unfinished: Option<String>,
}

impl Message for Order {
    fn data(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Input(bytes) | Self::Piece(_, bytes) = self { Some(bytes) } else { None }
    }
}

impl Message for Report {
    fn data(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Output { bytes, .. } = self { Some(bytes) } else { None }
    }
}

/// What a [`Report::Output`] of this length takes from the agent's window.
pub fn output_cost(length: usize) -> usize {
    // The frame counts too, so that many tiny ones are bounded as well.
    length + 64
}

/// A process that writes output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The module with this number.
    Module(u32),
    /// The daemon with this identity.
    Daemon(u32),
}

/// One of a process's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// How a process ended. It displays as the rest of a sentence about that process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It exited with this status.
    Exited(i32),
    /// It exited with status 0, though it [may not](Launch::must_term).
    Quit,
    /// The signal with this name killed it. Numbers differ between architectures.
    Killed(String),
    /// It never ran, for this reason.
    NotStarted(String),
}

impl Ending {
    /// Whether it is how a module succeeds: with status 0, or the 179 of `cnf_term`.
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(0 | 179))
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        let Some(number) = status.signal() else {
            return Self::Exited(status.code().unwrap_or(-1));
        };
        let name = Signal::try_from(number).map(|signal| signal.as_str().to_owned());
        Self::Killed(name.unwrap_or_else(|_| format!("signal {number}")))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Quit => write!(f, "exited with status 0"),
            Self::Killed(signal) => write!(f, "was killed by {signal}"),
            Self::NotStarted(reason) => write!(f, "could not start: {reason}"),
        }
    }
}
