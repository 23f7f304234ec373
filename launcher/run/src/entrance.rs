//! The way into a running run for hosts that join it.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use nix::sys::signal::Signal;
use sng_agent::protocol::{Order, Report};
use sng_join::{Door, Invitation, JoinFile, Session};
use sng_wire::resources::raise_open_files;

use crate::inbox::{Inbox, Mail};
use crate::reach::{Connection, Cord};
use crate::stream::AgentStream;
use crate::supervisor::{Event, Venue};

/// Dropping it removes the join file, and takes no more calls.
pub struct Entrance {
    file: JoinFile,
    door: Option<Door>,
    /// That of the last [`Event::Knock`].
    pub caller: Option<Box<Session>>,
}

impl Entrance {
    pub fn new(file: JoinFile) -> Self {
        Self { file, door: None, caller: None }
    }

    /// Listens, and writes the join file.
    pub fn open(&mut self, venue: Venue, inbox: &Inbox) -> io::Result<()> {
        let Venue { application, host, listen, addresses } = venue;
        // This host's agent has started by now, so no module inherits it.
        raise_open_files()?;
        let listener = listen.bind()?;
        let port = listener.local_addr()?.port();
        let addresses = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        let (invitation, inbox) = (Invitation::new(application, host, addresses)?, inbox.clone());
        let receive = move |offer, session| inbox.send(Mail::Knock(offer, Box::new(session)));
        self.door = Some(Door::open(listener, invitation.clone(), receive)?);
        self.file.publish(&invitation)
    }

    /// Tells the caller why it may not join, or else returns its index and the stream to it.
    pub fn answer(
        &mut self,
        verdict: Result<(usize, Duration), String>,
        inbox: &Inbox,
    ) -> Option<(usize, AgentStream)> {
        let (session, theirs) = (self.caller.take()?, inbox.clone());
        // One short record cannot fill a new socket.
        let (host, patience) = verdict.inspect_err(|it| _ = session.answer(Err(it))).ok()?;
        let connect = move |_: &Cord| {
            session.answer(Ok(()))?;
            let stop = || Report::Signalled(Signal::SIGTERM.as_str().into());
            Ok(Connection::joined(*session, move || theirs.post(Event::Report(host, stop())))?)
        };
        let stream = AgentStream::open(host, connect, Some(patience), inbox);
        [Order::Welcome, Order::Describe].into_iter().for_each(|order| stream.send(order));
        Some((host, stream))
    }
}
