//! A host's connection to the launcher, once both have proved the key.

use std::io;
use std::net::TcpStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sng_agent::sealed::{self, Incoming, Kind, Outgoing, Side};
use sng_agent::standing::Timed;

use crate::greeting;
use crate::invitation::Invitation;

/// What a host brings to a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offer {
    /// What messages call it.
    pub host: String,
    /// The workers that it asks for.
    pub workers: usize,
    /// Whether the user has chosen that number. If not, it gets as many as fit the run's shares.
    pub is_chosen: bool,
    /// The cores that it may use.
    pub cores: Option<usize>,
    /// If a scheduler has allotted it: the cores and the GPUs of each task, and whether every task sees
    /// all GPUs.
    pub allotment: Option<(Option<usize>, Option<usize>, bool)>,
}

/// The two directions.
pub struct Session {
    /// What `incoming` is read from.
    pub socket: TcpStream,
    /// The other side's records.
    pub incoming: Incoming,
    /// Our own.
    pub outgoing: Outgoing<TcpStream>,
}

impl Session {
    pub(crate) fn open(socket: TcpStream, side: Side, invitation: &Invitation) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let (sink, purpose) = (socket.try_clone()?, greeting::line(invitation));
        let (incoming, outgoing) =
            sealed::open(&mut Timed::new(&socket), sink, side, &purpose, Some(&invitation.key))?;
        Ok(Self { socket, incoming, outgoing })
    }

    pub(crate) fn say(&self, message: &impl Serialize) -> io::Result<()> {
        self.outgoing.send(Kind::Data, &serde_json::to_vec(message)?)
    }

    pub(crate) fn hear<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let (_, message) = self.incoming.receive(&mut Timed::new(&self.socket))?;
        Ok(serde_json::from_slice(message)?)
    }

    /// Takes the offer that has come, or says why not.
    pub fn answer(&self, verdict: Result<(), &str>) -> io::Result<()> {
        self.say(&verdict)
    }
}
