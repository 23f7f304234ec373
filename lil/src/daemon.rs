//! Reaching one daemon: through its store if that is on this host, and otherwise by a socket, which
//! this host's `tsh` carries on if need be.

use std::io::{self, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use sng_store::{Ahead, Port};
use sng_wire::control::Branch;
use sng_wire::frame::Op;
use sng_wire::journal::Enlist;
use sng_wire::limits::NAME_BYTES;
use sng_wire::net::Endpoint;
use sng_wire::request::Request;
use sng_wire::ticket::Ticket;
use sng_wire::{Secret, handshake};
use zerocopy::IntoBytes;

use crate::error::{Error, Result};
use crate::fork::{self, PerProcess};
use crate::journal::{Home, Journal};
use crate::member::Membership;
use crate::order::{self, Branched};
use crate::record::{self, Label};
use crate::remote::{Connection, Journaling, Line};
use crate::signals;
use crate::socket::Socket;
use crate::thread::{self, Key, Lease, Local};

/// A process that is stopped during its handshake, or starved of CPU, is dropped as a stranger.
const HANDSHAKE_ATTEMPTS: usize = 3;

/// What a socket that has room takes even though the daemon is not reading it.
const UNREAD_BYTES: usize = 64 * 1024;

/// Where an object is held.
#[derive(Clone)]
pub(crate) struct Location {
    pub(crate) daemon: Arc<Daemon>,
    pub(crate) object: u32,
    /// Its index in the ticket.
    pub(crate) binding: u32,
    pub(crate) label: Label,
    /// That of a space on another host, in a run with `--batch`.
    pub(crate) branch: Option<Branch>,
}

/// The short way of most calls on a host: nothing is recorded, and nothing waits or fails. Where
/// that will not do, nothing has happened, and the call goes the long way.
impl Location {
    /// Takes the oldest match if it is no longer than `longest`, and shows its name and value.
    #[inline(always)]
    pub(crate) fn take_at_once<T>(
        &self,
        pattern: &[u8],
        longest: usize,
        receive: impl FnOnce(&[u8], &[u8]) -> T,
    ) -> Option<T> {
        self.at_once(move |port| {
            let is_taken = match self.branch {
                None => port.take_at_once(self.object, pattern, longest),
                Some(branch) => self.ahead(port, branch, move |it| {
                    (order::is_ahead() || self.daemon.journal.is_none())
                        && it.take_at_once(pattern, longest)
                }),
            };
            is_taken.then(|| receive(port.found.name(), port.found.value()))
        })
    }

    #[inline(always)]
    pub(crate) fn put_at_once(&self, name: &[u8], value: &[u8]) -> bool {
        let put = move |port: &mut Port| match self.branch {
            None => port.put_at_once(self.object, name, value),
            Some(branch) => {
                self.ahead(port, branch, move |it| order::is_ahead() && it.put_at_once(name, value))
            }
        };
        name.len() <= NAME_BYTES && self.at_once(move |port| put(port).then_some(())).is_some()
    }

    #[inline(always)]
    fn at_once<T>(&self, call: impl FnOnce(&mut Port) -> Option<T>) -> Option<T> {
        // A port to another host's daemon leads to branches, and its pipes have none.
        let is_open = !record::is_on() && (self.daemon.relay.is_none() || self.branch.is_some());
        if is_open { thread::at_once(Key::new(self.daemon.number), call) } else { None }
    }

    /// Apart, so that the calls on a space's own host stay short.
    #[inline(never)]
    fn ahead(
        &self,
        port: &mut Port,
        branch: Branch,
        call: impl FnOnce(&mut Ahead<'_>) -> bool,
    ) -> bool {
        call(&mut Ahead { port, space: self.object, branch })
    }
}

pub(crate) struct Daemon {
    number: u32,
    endpoint: Endpoint,
    secret: Secret,
    module: u32,
    /// This host's `tsh`, if the daemon is on another.
    relay: Option<Arc<Self>>,
    /// Present in a run that recovers, where every `tsh` but the relay is the home.
    journal: Option<&'static Journal>,
    /// The run recovers, and these calls are kept out of its journals.
    is_exempt: bool,
    /// Its store may be within reach.
    may_share: AtomicBool,
    membership: PerProcess<Membership>,
    /// Itself, for threads that may outlive every handle.
    lasting: OnceLock<&'static Arc<Self>>,
}

impl Branched for Arc<Daemon> {
    #[cold]
    fn catch_up(&self) -> Result<()> {
        signals::deferring_signals(|| self.lease()?.call(&Request::new(Op::Sync, 0)).map(drop))
    }

    fn is_mid_call(&self) -> bool {
        let joined =
            self.relay().map(|relay| relay.membership.get().store(false, || Err(Error::NoRun)));
        matches!(joined, Some(Ok(Some(store))) if store.is_mid_call())
    }
}

impl Home for Daemon {
    fn lease(&self) -> Result<Lease> {
        Self::lease(self)
    }
}

impl Daemon {
    /// One for each of the ticket's.
    pub(crate) fn all(ticket: &Ticket, journal: Option<&'static Journal>) -> Vec<Arc<Self>> {
        let relay = ticket.relay.as_ref().map(|relay| Self::new(relay, ticket, None, None));
        let new = |endpoint| Self::new(endpoint, ticket, relay.as_ref(), journal);
        let daemons = Vec::from_iter(ticket.daemons.iter().map(new));
        journal.into_iter().for_each(|it| it.set_home(&daemons));
        daemons
    }

    fn new(
        endpoint: &Endpoint,
        ticket: &Ticket,
        relay: Option<&Arc<Self>>,
        journal: Option<&'static Journal>,
    ) -> Arc<Self> {
        static NUMBERS: AtomicU32 = AtomicU32::new(0);
        let is_local = endpoint.host.is_none();
        Arc::new(Self {
            number: NUMBERS.fetch_add(1, Relaxed),
            endpoint: endpoint.clone(),
            secret: ticket.secret.clone(),
            module: ticket.module,
            relay: relay.filter(|_| !is_local).cloned(),
            may_share: is_local.into(),
            journal,
            is_exempt: ticket.recovery.is_some() && journal.is_none(),
            membership: PerProcess::default(),
            lasting: OnceLock::new(),
        })
    }

    /// A new socket, past its handshake.
    pub(crate) fn connect(&self) -> Result<Socket> {
        self.join(|| Socket::connect(&self.endpoint.address))
    }

    /// The same for a connection to `tsh`, by the fastest way there is.
    pub(crate) fn open_line(&self) -> Result<Line> {
        self.join(|| {
            let relay = self.relay().filter(|it| it.may_share()).and_then(|it| it.connect().ok());
            let line = relay.map(|it| Line::through(it, self.identity())).transpose()?.flatten();
            line.map_or_else(|| Socket::connect(&self.endpoint.address).map(Line::from), Ok)
        })
    }

    fn join<T: Read + Write>(&self, connect: impl Fn() -> io::Result<T>) -> Result<T> {
        let Endpoint { identity, address, .. } = &self.endpoint;
        order::check_may_wait()?;
        let mut attempts = 1;
        loop {
            let attempt = connect().map_err(Into::into).and_then(|mut stream| {
                handshake::join(&mut stream, &self.secret, *identity, self.module).map(|_| stream)
            });
            match attempt {
                Ok(stream) => return Ok(stream),
                Err(handshake::Error::Refused) if attempts < HANDSHAKE_ATTEMPTS => attempts += 1,
                Err(error) => return Err(Error::Join(format!("daemon at {address}: {error}"))),
            }
        }
    }

    #[inline]
    pub(crate) fn may_share(&self) -> bool {
        self.may_share.load(Relaxed)
    }

    pub(crate) fn relay(&self) -> Option<&Self> {
        self.relay.as_deref()
    }

    #[inline]
    pub(crate) fn journal(&self) -> Option<&'static Journal> {
        self.journal
    }

    pub(crate) fn identity(&self) -> u32 {
        self.endpoint.identity
    }

    /// Tells it from the process's other daemons.
    pub(crate) fn number(&self) -> u32 {
        self.number
    }

    /// This thread's way into the daemon's store, unless only a socket leads there.
    #[inline]
    pub(crate) fn local(&self) -> Result<Option<Local>> {
        if !self.may_share() || self.journal.is_some_and(|it| !it.may_share()) {
            return Ok(None);
        }
        Local::enter(Key::new(self.number), |is_nested| self.open_port(None, is_nested))
    }

    /// The same for this host's store, which has the branches of its spaces.
    #[inline]
    pub(crate) fn branches(self: &Arc<Self>) -> Result<Option<Local>> {
        let may_share =
            |relay: &&Self| relay.may_share() && self.journal.is_none_or(Journal::may_share);
        let Some(relay) = self.relay().filter(may_share) else { return Ok(None) };
        let port = Local::enter(Key::new(self.number), |is_nested| {
            self.open_port(Some(relay), is_nested)
        })?;
        order::use_branches(*fork::get_or_init(&self.lasting, || Box::leak(self.clone().into())));
        Ok(port)
    }

    /// Into its own store, or else a relay's.
    #[cold]
    fn open_port(&self, relay: Option<&Self>, is_nested: bool) -> Result<Option<Box<Port>>> {
        let keeper = relay.unwrap_or(self);
        let Some(store) = keeper.membership.get().store(self.is_exempt, || keeper.connect())?
        else {
            keeper.may_share.store(false, Relaxed);
            return Ok(None);
        };
        if is_nested && store.is_mid_call() {
            return Err(Error::MidCall);
        }
        thread::catch_up();
        let mut port = Port::new(store.clone(), self.module);
        // A thread has one tape, so a call from a handler goes by a socket.
        let may_call = match self.journal {
            Some(_) if is_nested => false,
            Some(journal) => journal.equip(&mut port, relay.map(Self::lease).transpose()?)?,
            None => true,
        };
        Ok(may_call.then_some(port))
    }

    /// Sends a put that the daemon cannot carry out before the handler which makes it has returned.
    #[cold]
    pub(crate) fn put_behind(&self, request: &Request<'_>) -> Result<()> {
        if request.body.len() > UNREAD_BYTES {
            return Err(Error::MidCall);
        }
        let _held = signals::hold();
        let mut lease = Lease::behind(Key::new(self.number)).map_or_else(|| self.lease(), Ok)?;
        // Waiting for room in the socket would be waiting for this thread's own lock.
        if !lease.has_room() {
            lease.leave_behind();
            return Err(Error::MidCall);
        }
        lease.queue_behind(request)?;
        lease.flush().map(|()| lease.leave_behind())
    }

    /// This thread's connection, made on first use.
    #[inline]
    pub(crate) fn lease(&self) -> Result<Lease> {
        Lease::take(Key::new(self.number), || self.open())
    }

    #[cold]
    fn open(&self) -> Result<Box<Connection>> {
        let line = self.open_line();
        if let (Err(error), Some(journal)) = (&line, self.journal) {
            journal.give_up(error);
        }
        let mut connection = Connection::new((line?, self.number), self.journal.map(|it| it as _));
        if self.is_exempt {
            let request =
                Request { body: Enlist::EXEMPT.as_bytes(), ..Request::new(Op::Enlist, 0) };
            signals::deferring_signals(|| connection.call(&request))?;
        }
        Ok(connection.into())
    }
}
