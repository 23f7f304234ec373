//! The way into a running run for hosts that join it.

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::Signal;
use sng_agent::protocol::{Order, Report};
use sng_join::{Door, Invitation, JoinFile, Offer, Session};
use sng_wire::resources::raise_open_files;

use crate::inbox::Inbox;
use crate::reach::{Connection, Cord};
use crate::stream::AgentStream;
use crate::supervisor::{Event, Venue};

pub struct Entrance {
    /// `None` once it is closed.
    file: Option<JoinFile>,
    door: Option<Door>,
    /// The streams of the hosts that have come in. Each is sent before its host can say anything.
    pub arrivals: mpsc::Receiver<(usize, AgentStream)>,
    arrive: mpsc::Sender<(usize, AgentStream)>,
}

impl Entrance {
    pub fn new(file: JoinFile) -> Self {
        let (arrive, arrivals) = mpsc::channel();
        Self { file: Some(file), door: None, arrivals, arrive }
    }

    /// Removes the join file, and takes no more calls.
    pub fn close(&mut self) {
        (self.file, self.door) = (None, None);
    }

    /// Listens, and writes the join file.
    pub fn open(&mut self, venue: Venue, inbox: &Inbox) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let Venue { application, host, listen, addresses, patience } = venue;
        // This host's agent has started by now, so no module inherits it.
        raise_open_files()?;
        let listener = listen.bind()?;
        let port = listener.local_addr()?.port();
        let addresses = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        let invitation = Invitation::new(application, host, addresses)?;
        let (inbox, arrive) = (inbox.clone(), self.arrive.clone());
        let receive = move |offer, session| receive(offer, session, patience, (&inbox, &arrive));
        self.door = Some(Door::open(listener, invitation.clone(), receive)?);
        file.publish(&invitation)
    }
}

fn receive(
    offer: Offer,
    session: Session,
    patience: Duration,
    (inbox, arrive): (&Inbox, &mpsc::Sender<(usize, AgentStream)>),
) {
    let (reply, verdict) = mpsc::channel();
    inbox.post(Event::Knock(offer, reply));
    let Ok(verdict) = verdict.recv() else { return };
    // If the caller has gone, its stream says so.
    let _ = session.answer(verdict.as_ref().map(drop).map_err(String::as_str));
    let Ok(host) = verdict else { return };
    let (theirs, (go, gone)) = (inbox.clone(), mpsc::channel::<()>());
    let connect = move |_: &Cord| {
        let _ = gone.recv();
        let stop = || Report::Signalled(Signal::SIGTERM.as_str().into());
        Ok(Connection::joined(session, move || theirs.post(Event::Report(host, stop())))?)
    };
    let stream = AgentStream::open(host, connect, Some(patience), inbox);
    [Order::Welcome, Order::Describe].into_iter().for_each(|order| stream.send(order));
    if arrive.send((host, stream.clone())).is_err() {
        stream.hang_up();
    }
    drop(go);
}
