//! What the probes tell each other, and the names of their objects.

use std::io;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use lil::Space;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
pub(super) enum Order {
    /// Open the file for so many clients.
    Open(usize),
    /// Connect these clients.
    Prepare(Round, Vec<usize>),
    Start,
    Finish,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Round {
    pub point: Point,
    /// Makes its payloads differ from any other round's.
    pub number: u64,
    pub duration: Duration,
    /// That of the echo server.
    pub port: u16,
}

/// The control space, as a pair of queues for each host.
pub(super) struct Mail(pub Space);

impl Mail {
    pub fn send(&self, queue: &str, host: usize, message: &impl Serialize) -> io::Result<()> {
        self.0.put(format!("{queue} {host}"), &serde_json::to_vec(message)?)?;
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self, queue: &str, host: usize) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.0.get(format!("{queue} {host}"))?.value)?)
    }
}

pub(super) const ORDERS: &str = "order";
pub(super) const ANSWERS: &str = "answer";
