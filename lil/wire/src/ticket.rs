//! All that a module needs to join its run, handed over in one environment variable.
//!
//! Programs are linked statically and outlive releases, so `format` tells one when to be relinked.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

use crate::Secret;
use crate::control::Branch;
use crate::journal::{Death, Role};
use crate::limits::TICKET_BYTES;
use crate::net::Endpoint;

/// The environment variable that holds the encoded ticket.
pub const VARIABLE: &str = "SNG_TICKET";

/// Set for the workers of a host that has joined the run, which are to outlive a scheduler's SIGTERM.
pub const GUEST_VARIABLE: &str = "SNG_INTERNAL_GUEST";

/// The version of the ticket's format.
pub const FORMAT: u32 = 1;

/// That of a ticket whose [`Recovery`] a library must not ignore.
pub const RECOVERY_FORMAT: u32 = 3;

/// One module's view of its run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    /// The oldest format that a library must know in order to use it.
    pub format: u32,
    /// The run's secret.
    pub secret: Secret,
    /// This module's number in the run. Each copy of a slave has its own.
    pub module: u32,
    /// This module's name, such as `worker3`.
    pub name: String,
    /// Which copy of its slave it is, from 0.
    pub rank: i32,
    /// The processor count P.
    pub processors: i32,
    /// The module's `factor`.
    pub factor: i32,
    /// The module's `threshold`.
    pub threshold: i32,
    /// How closely the library traces its calls, from 0 (not at all) to 3.
    pub debug: u8,
    /// The module's arguments, in written order. What is not UTF-8 in them is replaced by U+FFFD.
    pub args: Vec<String>,
    /// The same exactly, if anything was replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arg_bytes: Option<Vec<Vec<u8>>>,
    /// The daemons that hold this module's objects.
    pub daemons: Vec<Endpoint>,
    /// The objects that this module may open.
    pub objects: Vec<Binding>,
    /// The `tsh` of this module's host, which has the branches and the cache of other hosts' spaces.
    pub relay: Option<Endpoint>,
    /// Always false. Format 1 requires the key.
    pub batch: bool,
    /// The run has no CSL file: its objects are spare spaces, which [`Op::Name`](crate::frame::Op::Name) names.
    pub spare_spaces: bool,
    /// Present in a run with `--ft`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// In a replacement, how the attempt before it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub predecessor: Option<Death>,
}

/// A module's part in a run that recovers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recovery {
    /// How many times it has been replaced since `prun` started.
    pub attempt: u32,
    /// The daemon that has all spaces, pipes and journals, as an index into [`Ticket::daemons`].
    pub home: usize,
    /// What is asked of a replacement.
    pub role: Role,
    /// False if what it puts, sends or writes again may always have other bytes.
    pub compares_values: bool,
    /// Whether the run is kept on disk.
    pub is_durable: bool,
}

/// An object under the name that one module knows it by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// What the module passes to `cnf_open`.
    pub name: String,
    /// What the module gets.
    pub access: Access,
    /// An index into [`Ticket::daemons`].
    pub daemon: usize,
    /// An index into that daemon's [`Setup::objects`](crate::control::Setup::objects).
    pub object: u32,
    /// With `--batch`, its branch in the store of [`Ticket::relay`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Branch>,
}

/// The kind of an object, as one module sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// A tuple space.
    Space,
    /// The reading end of a pipe.
    PipeReader,
    /// The writing end of a pipe.
    PipeWriter,
    /// A file.
    File,
}

impl Access {
    /// Whether it is an end of a pipe.
    pub fn is_pipe(self) -> bool {
        matches!(self, Self::PipeReader | Self::PipeWriter)
    }
}

/// Why a ticket could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It would not fit in the environment.
    #[error(
        "its connections and arguments take {0} bytes to describe; the limit is {TICKET_BYTES}"
    )]
    TooLarge(usize),
    /// A later release wrote it.
    #[error(
        "the ticket has format {0} and this library reads format {RECOVERY_FORMAT}; relink the program"
    )]
    Newer(u32),
    /// It is not a ticket.
    #[error("the ticket is damaged at column {}", .0.column())]
    Damaged(#[from] serde_json::Error),
}

/// What [`Ticket::args`] and [`Ticket::arg_bytes`] hold for these arguments.
pub fn arguments(args: &[OsString]) -> (Vec<String>, Option<Vec<Vec<u8>>>) {
    let are_text = args.iter().all(|arg| arg.to_str().is_some());
    let bytes = (!are_text).then(|| args.iter().map(|arg| arg.as_bytes().into()).collect());
    (args.iter().map(|arg| arg.to_string_lossy().into()).collect(), bytes)
}

impl Ticket {
    /// The module's arguments as they were given.
    pub fn exact_args(&self) -> Vec<&[u8]> {
        match &self.arg_bytes {
            Some(args) => args.iter().map(Vec::as_slice).collect(),
            None => self.args.iter().map(String::as_bytes).collect(),
        }
    }

    /// One line of JSON.
    pub fn encode(&self) -> Result<String, Error> {
        let text = serde_json::to_string(self)?;
        if text.len() > TICKET_BYTES {
            return Err(Error::TooLarge(text.len()));
        }
        Ok(text)
    }

    /// The reverse of [`Ticket::encode`].
    pub fn decode(text: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        match serde_json::from_slice::<Versioned>(text)?.format {
            ..=RECOVERY_FORMAT => Ok(serde_json::from_slice(text)?),
            newer => Err(Error::Newer(newer)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format":1,"module":2,"name":"worker1","processors":4,"factor":20,
        "secret":"0101010101010101010101010101010101010101010101010101010101010101",
        "threshold":1,"debug":0,"args":["a b",""],"from_a_later_release":true,
        "rank":1,"relay":null,"batch":false,"spare_spaces":false,
        "daemons":[{"identity":0,"address":{"unix":"sng-0"}},
                   {"identity":1,"address":{"unix":"sng-1"}}],
        "objects":[{"name":"tasks","access":"space","daemon":0,"object":1}]}"#;

    #[test]
    fn format_1_opens_and_survives_a_round_trip() {
        let ticket = Ticket::decode(FORMAT_1.as_bytes()).unwrap();
        let again = Ticket::decode(ticket.encode().unwrap().as_bytes()).unwrap();
        assert_eq!((again.module, again.processors, again.factor), (2, 4, 20));
        assert_eq!(again.args, ["a b", ""]);
        assert_eq!(again.daemons, ticket.daemons);
        assert_eq!(again.objects[0].access, Access::Space);
    }

    #[test]
    fn newer_damaged_and_oversized_tickets_are_told_apart() {
        assert!(matches!(Ticket::decode(br#"{"format":4}"#), Err(Error::Newer(4))));
        assert!(matches!(Ticket::decode(b"{"), Err(Error::Damaged(_))));
        let mut ticket = Ticket::decode(FORMAT_1.as_bytes()).unwrap();
        ticket.args.push("x".repeat(TICKET_BYTES));
        assert!(matches!(ticket.encode(), Err(Error::TooLarge(_))));
    }
}
