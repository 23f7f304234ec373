//! The modules that measure. The home's leads each round, and the others run its clients.
//!
//! They talk through a tuple space, between rounds only. The home reads its [`Program`] from
//! standard input, and writes a [`Report`] a line to standard output.

mod callers;
mod client;
mod echo;
mod home;
mod pacing;
mod payload;
mod system;

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use lil::{Module, Space};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sng_wire::ticket::{self, Ticket};

use crate::results::{Driver, Host, Object};
use crate::sweep::Point;
use crate::tally::Tally;

/// The space for orders and answers.
pub(crate) const CONTROL: &str = "control";
/// The space that is measured.
pub(crate) const DATA: &str = "data";
pub(crate) const FILE: &str = "file";

/// A client's pipes to the home, and from it.
pub(crate) fn pipe_names(client: usize) -> [String; 2] {
    [format!("up{client}"), format!("down{client}")]
}

/// What one job measures.
#[derive(Serialize, Deserialize)]
pub(crate) struct Program {
    pub points: Vec<Point>,
    pub duration: Duration,
    pub hosts: usize,
    /// Where the file object is. It must not exist yet.
    pub file: PathBuf,
    pub ports: RangeInclusive<u16>,
}

impl Program {
    pub fn most_clients(&self, object: Object) -> usize {
        let traffic = self.points.iter().map(|it| it.traffic).filter(|it| it.object == object);
        traffic.map(|it| it.clients).max().unwrap_or(0)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The home, and then the clients' hosts, without their names.
    Hosts(Vec<Host>),
    /// The next point.
    Round { tally: Tally, cpu: Duration, io: Driver },
}

/// From the home to a host of clients. Each but the last is answered.
#[derive(Serialize, Deserialize)]
enum Order {
    /// Open the file for so many clients.
    Open(usize),
    /// Connect these clients.
    Prepare(Round, Vec<usize>),
    Start,
    Finish,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Round {
    point: Point,
    /// Makes its payloads differ from any other round's.
    number: u64,
    duration: Duration,
    /// That of the echo server.
    port: u16,
}

/// The control space, as a pair of queues for each host.
struct Mail(Space);

impl Mail {
    fn send(&self, queue: &str, host: usize, message: &impl Serialize) -> io::Result<()> {
        self.0.put(format!("{queue} {host}"), &serde_json::to_vec(message)?)?;
        Ok(())
    }

    fn receive<T: DeserializeOwned>(&self, queue: &str, host: usize) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.0.get(format!("{queue} {host}"))?.value)?)
    }
}

const ORDERS: &str = "order";
const ANSWERS: &str = "answer";

/// Serves as a module of a [`Job`](crate::Job).
pub fn probe() -> io::Result<()> {
    let module = Module::join()?;
    let ticket = std::env::var(ticket::VARIABLE).map_err(io::Error::other)?;
    let ticket = Ticket::decode(ticket.as_bytes()).map_err(io::Error::other)?;
    // Hundreds of clients need more than the usual soft limit.
    sng_wire::resources::raise_open_files()?;
    let mail = Mail(module.space(CONTROL)?);
    match ticket.module.checked_sub(1) {
        None => home::lead(module, &ticket, &mail),
        Some(host) => client::follow(module, &ticket, &mail, host as usize),
    }
}
