//! The io_uring driver. Small frames arrive by multishot receive, and large bodies in place.

mod pace;
mod pool;
mod ring;

use std::io;
use std::os::fd::OwnedFd;
use std::time::Instant;

use nix::libc::{ECANCELED, ENOBUFS};
use pace::Pace;
use ring::Event;
pub(super) use ring::Ring;
use tsh_node::connection::{ByPeer, Idle, Intent, Origin, Peer, Peers, Service};

use super::limits::{ACCEPT_PAUSE, IN_PLACE_BYTES, SEND_CHUNKS};
use super::sockets::{self, Listener, Sockets};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// The other side has ended its input, and the outbox is still being sent.
    Draining,
    /// Shut down. The service is told when no send is in flight, so it knows just what was sent.
    Closing,
    /// The service has been told, and the last receive is awaited.
    Closed,
}

struct Connection {
    phase: Phase,
    pace: Pace,
}

struct Loop<'a, S> {
    service: &'a mut S,
    ring: Ring,
    peers: Peers,
    listeners: Vec<Listener>,
    /// The listeners that are not accepting, and when they are to start.
    paused: Vec<usize>,
    accept_again: Option<Instant>,
    connections: ByPeer<Connection>,
    closed_one: bool,
}

pub(super) fn run(ring: Ring, sockets: Sockets, service: &mut impl Service) -> io::Result<()> {
    let mut this = Loop {
        service,
        ring,
        peers: Peers::default(),
        paused: (0..sockets.listeners.len()).collect(),
        accept_again: Some(Instant::now()),
        listeners: sockets.listeners,
        connections: ByPeer::default(),
        closed_one: false,
    };
    if let Some(parent) = sockets.parent {
        this.open(parent, Origin::Parent)?;
    }
    while this.turn()? {}
    Ok(())
}

impl<S: Service> Loop<'_, S> {
    fn turn(&mut self) -> io::Result<bool> {
        let now = Instant::now();
        if self.accept_again.take_if(|due| *due <= now).is_some() {
            for number in self.paused.drain(..) {
                self.ring.accept(number, &self.listeners[number].socket)?;
            }
        }
        let idle = loop {
            self.closed_one = false;
            let idle = self.service.idle(now, &mut self.peers);
            self.flush()?;
            if !self.closed_one {
                break idle;
            }
        };
        match idle.no_later_than(self.accept_again) {
            Idle::Stop => return Ok(false),
            Idle::Poll => self.ring.poll()?,
            Idle::WaitUntil(deadline) => {
                self.ring.wait(Some(deadline.saturating_duration_since(now)))?
            }
            Idle::Wait => self.ring.wait(None)?,
        }
        while let Some(event) = self.ring.next_event() {
            self.handle(event)?;
        }
        Ok(true)
    }

    fn handle(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Accepted { listener, socket, goes_on } => {
                self.accepted(listener, socket, goes_on)
            }
            Event::Received { peer, bytes } => {
                let is_heard = self.is_heard(peer);
                let has_more = bytes.map(|filled| {
                    let Some(filled) = filled else { return false };
                    self.ring.pool.consume(filled, |bytes| {
                        self.connections[peer].pace.received(bytes.len(), None);
                        if is_heard {
                            self.service.received(peer, bytes, &mut self.peers);
                        }
                    });
                    true
                });
                self.after_receive(peer, has_more)
            }
            Event::Streamed { peer, buffer, count } => {
                let len = *count.as_ref().unwrap_or(&0);
                if len > 0 && self.is_heard(peer) {
                    self.service.received(peer, &buffer[..len], &mut self.peers);
                }
                self.connections[peer].pace.received(len, Some(buffer));
                self.after_receive(peer, count.map(|count| count > 0))
            }
            Event::ReceivedInPlace { peer, body, count } => {
                if self.is_heard(peer) {
                    self.service.return_body(peer, body, &mut self.peers);
                }
                self.after_receive(peer, count.map(|count| count > 0))
            }
            Event::Sent { peer, count } => {
                match count {
                    Ok(count) => {
                        let total = self.peers.outbox(peer).advance(count);
                        self.service.sent(peer, total, &mut self.peers);
                    }
                    Err(_) => self.peers.abort(peer),
                }
                // Not sent at once: the rest of this batch may add to the outbox.
                self.peers.touch(peer);
                Ok(())
            }
        }
    }

    fn accepted(
        &mut self,
        listener: usize,
        socket: io::Result<OwnedFd>,
        goes_on: bool,
    ) -> io::Result<()> {
        let mut start = Instant::now();
        match socket {
            Ok(socket) => {
                let origin = self.listeners[listener].origin(&socket);
                self.open(socket, origin)?;
            }
            Err(error) if sockets::is_passing(&error) => {}
            Err(error) => {
                self.service.cannot_accept(&error, &mut self.peers);
                start += ACCEPT_PAUSE;
            }
        }
        if !goes_on {
            self.paused.push(listener);
            self.accept_again = Some(start);
        }
        Ok(())
    }

    fn open(&mut self, socket: OwnedFd, origin: Origin) -> io::Result<()> {
        let peer = self.peers.add();
        self.attach(peer, socket)?;
        self.service.opened(peer, origin, Instant::now(), &mut self.peers);
        Ok(())
    }

    fn attach(&mut self, peer: Peer, socket: OwnedFd) -> io::Result<()> {
        *self.connections.place(peer) =
            Some(Connection { phase: Phase::Open, pace: Pace::default() });
        self.ring.attach(peer, socket);
        self.ring.receive(peer, self.connections[peer].pace.next())
    }

    fn is_heard(&mut self, peer: Peer) -> bool {
        self.connections[peer].phase == Phase::Open && self.peers.intent(peer) == Intent::Keep
    }

    /// `has_more` is false at the end of input.
    fn after_receive(&mut self, peer: Peer, has_more: io::Result<bool>) -> io::Result<()> {
        let is_open = self.connections[peer].phase == Phase::Open;
        match has_more.map_err(|error| error.raw_os_error()) {
            Ok(true) | Err(Some(ENOBUFS | ECANCELED)) if is_open => {
                return self.keep_receiving(peer);
            }
            Ok(false) if is_open && self.peers.intent(peer) == Intent::Finish => {
                self.connections[peer].phase = Phase::Draining;
            }
            Err(error) if is_open && sockets::may_have_lost_input(self.ring.fd(peer), error) => {
                self.peers.fail(peer);
                self.close(peer);
            }
            _ => self.close(peer),
        }
        Ok(())
    }

    fn keep_receiving(&mut self, peer: Peer) -> io::Result<()> {
        if self.peers.is_paused(peer) {
            return if self.ring.is_receiving(peer) {
                self.ring.cancel_receive(peer)
            } else {
                Ok(())
            };
        }
        let is_large = self.service.missing_body(peer) >= IN_PLACE_BYTES && self.is_heard(peer);
        let pace = &mut self.connections[peer].pace;
        if is_large {
            pace.expect_body();
        }
        if self.ring.is_receiving(peer) {
            return if pace.must_cancel() { self.ring.cancel_receive(peer) } else { Ok(()) };
        }
        if let Some(body) = is_large.then(|| self.service.lend_body(peer)).flatten() {
            return self.ring.receive_in_place(peer, body);
        }
        self.ring.receive(peer, pace.next())
    }

    /// Carries out what the service has asked for.
    fn flush(&mut self) -> io::Result<()> {
        while let Some((peer, dial)) = self.peers.next_changed() {
            match dial.map(sockets::dial) {
                Some(Ok(socket)) => self.attach(peer, socket)?,
                Some(Err(_)) => {
                    self.tell_closed(peer);
                    self.peers.remove(peer);
                    continue;
                }
                None => {}
            }
            let is_ending = matches!(self.connections[peer].phase, Phase::Closing | Phase::Closed);
            let intent = self.peers.intent(peer);
            let is_over = is_ending
                || intent == Intent::Abort
                || intent == Intent::Finish && self.peers.outbox(peer).is_empty()
                || sockets::pass(self.ring.fd(peer), self.peers.take_descriptors(peer)).is_err();
            if is_over {
                self.close(peer);
                continue;
            }
            if !self.ring.is_sending(peer) {
                self.ring.send(peer, self.peers.outbox(peer).chunks().take(SEND_CHUNKS))?;
            }
            // A pause has ended.
            if self.connections[peer].phase == Phase::Open && !self.ring.is_receiving(peer) {
                self.keep_receiving(peer)?;
            }
        }
        Ok(())
    }

    /// Takes a connection as far towards its end as the operations in flight allow.
    fn close(&mut self, peer: Peer) {
        if matches!(self.connections[peer].phase, Phase::Open | Phase::Draining) {
            self.connections[peer].phase = Phase::Closing;
            self.ring.shut_down(peer);
        }
        if self.connections[peer].phase == Phase::Closing && !self.ring.is_sending(peer) {
            self.connections[peer].phase = Phase::Closed;
            self.tell_closed(peer);
        }
        if self.ring.detach(peer) {
            *self.connections.place(peer) = None;
            self.peers.remove(peer);
        }
    }

    fn tell_closed(&mut self, peer: Peer) {
        self.service.closed(peer, &mut self.peers);
        self.closed_one = true;
    }
}
