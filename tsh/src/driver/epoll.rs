//! The driver for hosts that refuse io_uring: mio, edge-triggered.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use nix::libc::{MSG_NOSIGNAL, SOCK_CLOEXEC, SOCK_NONBLOCK};
use socket2::{SockRef, Socket};
use tsh_node::connection::{ByPeer, Idle, Intent, Origin, Peer, Peers, Service};

use super::limits::{ACCEPT_PAUSE, IN_PLACE_BYTES, SEND_CHUNKS};
use super::sockets::{self, Listener, Sockets};

/// The token of every listener. A peer's token is its number.
const LISTENERS: Token = Token(usize::MAX);

const BUFFER_BYTES: usize = 32 * 1024;
const EVENTS: usize = 1024;

struct Connection {
    socket: Socket,
    /// The socket's buffer is full, and an event will say when it no longer is.
    is_full: bool,
    awaits_room: bool,
    is_queued: bool,
    /// It may have input, which was left because the service had paused it.
    is_held: bool,
    /// The other side has ended its input, so a short read does not mean that all is read.
    hung_up: bool,
}

struct Loop<'a, S> {
    service: &'a mut S,
    poll: Poll,
    peers: Peers,
    listeners: Vec<Listener>,
    accept_again: Option<Instant>,
    connections: ByPeer<Connection>,
    /// Each gets one read a turn, so that a flood on one cannot starve the others.
    readable: VecDeque<Peer>,
    buffer: Box<[u8]>,
}

pub(super) fn run(sockets: Sockets, service: &mut impl Service) -> io::Result<()> {
    let poll = Poll::new()?;
    for Listener { socket: listener, .. } in &sockets.listeners {
        SockRef::from(listener).set_nonblocking(true)?;
        poll.registry().register(
            &mut SourceFd(&listener.as_raw_fd()),
            LISTENERS,
            Interest::READABLE,
        )?;
    }
    let mut this = Loop {
        service,
        poll,
        peers: Peers::default(),
        listeners: sockets.listeners,
        accept_again: None,
        connections: ByPeer::default(),
        readable: VecDeque::new(),
        buffer: vec![0; BUFFER_BYTES].into(),
    };
    if let Some(parent) = sockets.parent {
        SockRef::from(&parent).set_nonblocking(true)?;
        this.open(parent, Origin::Parent)?;
    }
    let mut events = Events::with_capacity(EVENTS);
    while this.turn(&mut events)? {}
    Ok(())
}

impl<S: Service> Loop<'_, S> {
    fn turn(&mut self, events: &mut Events) -> io::Result<bool> {
        let now = Instant::now();
        if self.accept_again.take_if(|due| *due <= now).is_some() {
            self.accept();
        }
        let idle = loop {
            let idle = self.service.idle(now, &mut self.peers);
            if !self.flush() {
                break idle;
            }
        };
        let timeout = match idle.no_later_than(self.accept_again) {
            Idle::Stop => return Ok(false),
            Idle::Poll => Some(Duration::ZERO),
            _ if !self.readable.is_empty() => Some(Duration::ZERO),
            Idle::WaitUntil(deadline) => Some(deadline.saturating_duration_since(now)),
            Idle::Wait => None,
        };
        match self.poll.poll(events, timeout) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => events.iter().for_each(|event| self.note(event)),
        }
        for _ in 0..self.readable.len() {
            if let Some(peer) = self.readable.pop_front() {
                self.read(peer);
            }
        }
        Ok(true)
    }

    fn note(&mut self, event: &mio::event::Event) {
        if event.token() == LISTENERS {
            return if self.accept_again.is_none() {
                self.accept()
            };
        }
        let peer = Peer::numbered(event.token().0);
        let Some(connection) = self.connections.get_mut(peer) else { return };
        connection.hung_up |= event.is_read_closed() || event.is_error();
        if (event.is_readable() || connection.hung_up) && !connection.is_queued {
            connection.is_queued = true;
            self.readable.push_back(peer);
        }
        if connection.is_full && (event.is_writable() || connection.hung_up) {
            connection.is_full = false;
            self.peers.touch(peer);
        }
    }

    fn accept(&mut self) {
        for at in 0..self.listeners.len() {
            let error = loop {
                let accepted =
                    SockRef::from(&self.listeners[at].socket).accept4(SOCK_CLOEXEC | SOCK_NONBLOCK);
                let opened = accepted.and_then(|(socket, _)| {
                    let socket = socket.into();
                    let origin = self.listeners[at].origin(&socket);
                    self.open(socket, origin)
                });
                if let Some(error) = opened.err().filter(|error| !sockets::is_passing(error)) {
                    break error;
                }
            };
            if error.kind() != ErrorKind::WouldBlock {
                self.service.cannot_accept(&error, &mut self.peers);
                self.accept_again = Some(Instant::now() + ACCEPT_PAUSE);
            }
        }
    }

    fn open(&mut self, socket: OwnedFd, origin: Origin) -> io::Result<()> {
        let peer = self.peers.add();
        self.attach(peer, socket).inspect_err(|_| self.peers.remove(peer))?;
        self.service.opened(peer, origin, Instant::now(), &mut self.peers);
        Ok(())
    }

    fn attach(&mut self, peer: Peer, socket: OwnedFd) -> io::Result<()> {
        let source = &mut SourceFd(&socket.as_raw_fd());
        self.poll.registry().register(source, Token(peer.number()), Interest::READABLE)?;
        *self.connections.place(peer) = Some(Connection {
            socket: socket.into(),
            is_full: false,
            awaits_room: false,
            is_queued: false,
            is_held: false,
            hung_up: false,
        });
        Ok(())
    }

    fn read(&mut self, peer: Peer) {
        let Some(connection) = self.connections.get_mut(peer).filter(|it| it.is_queued) else {
            return;
        };
        if self.peers.is_paused(peer) {
            (connection.is_queued, connection.is_held) = (false, true);
            return;
        }
        let is_kept = self.peers.intent(peer) == Intent::Keep;
        let is_large = is_kept && self.service.missing_body(peer) >= IN_PLACE_BYTES;
        let (result, room) = match is_large.then(|| self.service.lend_body(peer)).flatten() {
            Some(mut body) => {
                let room = body.missing();
                let result =
                    connection.socket.read(body.unfilled()).inspect(|&count| body.advance(count));
                self.service.return_body(peer, body, &mut self.peers);
                (result, room)
            }
            None => {
                let result = connection.socket.read(&mut self.buffer);
                if let (Ok(count @ 1..), true) = (&result, is_kept) {
                    self.service.received(peer, &self.buffer[..*count], &mut self.peers);
                }
                (result, self.buffer.len())
            }
        };
        match result {
            // A short read has emptied the socket, which saves the call that would say so.
            Ok(count @ 1..) if count < room && !connection.hung_up => connection.is_queued = false,
            Ok(1..) => self.readable.push_back(peer),
            Err(error) if error.kind() == ErrorKind::WouldBlock => connection.is_queued = false,
            Ok(0) if self.peers.intent(peer) == Intent::Finish => connection.is_queued = false,
            Err(error)
                if sockets::may_have_lost_input(&connection.socket, error.raw_os_error()) =>
            {
                self.peers.fail(peer);
                self.close(peer);
            }
            Ok(0) | Err(_) => self.close(peer),
        }
    }

    /// Carries out what the service has asked for. True if that closed a connection.
    fn flush(&mut self) -> bool {
        let mut closed_one = false;
        while let Some((peer, dial)) = self.peers.next_changed() {
            let dialled = dial.map_or(Ok(()), |to| self.attach(peer, sockets::dial(to)?));
            let is_over = self.peers.intent(peer) == Intent::Abort
                || dialled.and_then(|()| self.send(peer)).is_err()
                || self.peers.intent(peer) == Intent::Finish && self.peers.outbox(peer).is_empty();
            if is_over {
                self.close(peer);
                closed_one = true;
            }
        }
        closed_one
    }

    fn send(&mut self, peer: Peer) -> io::Result<()> {
        let Some(connection) = self.connections.get_mut(peer) else { return Ok(()) };
        if connection.is_held && !self.peers.is_paused(peer) {
            connection.is_held = false;
            if !std::mem::replace(&mut connection.is_queued, true) {
                self.readable.push_back(peer);
            }
        }
        sockets::pass(&connection.socket, self.peers.take_descriptors(peer))?;
        if connection.hung_up && self.peers.intent(peer) == Intent::Keep {
            // It is about to be closed, and TCP would accept a tuple that nobody reads.
            return Ok(());
        }
        while !connection.is_full && !self.peers.outbox(peer).is_empty() {
            let outbox = self.peers.outbox(peer);
            let mut chunks = outbox.chunks().take(SEND_CHUNKS).peekable();
            let result = match (chunks.next(), chunks.peek()) {
                (Some(only), None) => connection.socket.send_with_flags(only, MSG_NOSIGNAL),
                (first, _) => {
                    let slices: Vec<_> =
                        first.into_iter().chain(&mut chunks).map(|it| IoSlice::new(it)).collect();
                    connection.socket.send_vectored_with_flags(&slices, MSG_NOSIGNAL)
                }
            };
            drop(chunks);
            match result {
                Ok(count) => self.service.sent(peer, outbox.advance(count), &mut self.peers),
                Err(error) if error.kind() == ErrorKind::WouldBlock => connection.is_full = true,
                Err(error) => return Err(error),
            }
        }
        // A Unix socket would otherwise wake us each time the other side reads.
        if connection.awaits_room != connection.is_full {
            connection.awaits_room = connection.is_full;
            let interest = if connection.is_full {
                Interest::READABLE | Interest::WRITABLE
            } else {
                Interest::READABLE
            };
            let source = &mut SourceFd(&connection.socket.as_raw_fd());
            self.poll.registry().reregister(source, Token(peer.number()), interest)?;
        }
        Ok(())
    }

    fn close(&mut self, peer: Peer) {
        *self.connections.place(peer) = None;
        self.service.closed(peer, &mut self.peers);
        self.peers.remove(peer);
    }
}
