//! Timing and counting calls, in a run that is being recorded. Otherwise a call tests one flag.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::Instant;

use sng_record::recorder::{self, Recorder};
pub(crate) use sng_record::trace::Operation;
use sng_record::trace::{BINDINGS, IDENTITY, Trace, VARIABLE};
use sng_wire::frame::Op;
use sng_wire::net::Address;
use sng_wire::ticket::Ticket;
use sng_wire::{Secret, handshake, tasks};

use crate::fork;
use crate::socket::Socket;

/// Where this process's threads report.
struct Agent {
    address: Address,
    secret: Secret,
    module: u32,
}

static AGENT: OnceLock<Agent> = OnceLock::new();

/// Starts recording, if the run asks for it.
pub(crate) fn join(ticket: &Ticket) {
    if let Ok(name) = std::env::var(VARIABLE) {
        let (secret, module) = (ticket.secret.clone(), ticket.module);
        fork::get_or_init(&AGENT, || Agent { address: Address::Unix(name), secret, module });
    }
}

#[inline]
pub(crate) fn is_on() -> bool {
    AGENT.get().is_some()
}

/// A thread's recorder, and the socket whose end tells the agent of the thread's.
struct Recording(Recorder, Socket);

impl Recording {
    /// `None` if the agent will not serve. The calls then go on unrecorded.
    #[cold]
    fn connect() -> Option<Self> {
        let agent = AGENT.get()?;
        let mut socket = Socket::connect(&agent.address).ok()?;
        handshake::join(&mut socket, &agent.secret, IDENTITY, agent.module).ok()?;
        Some(Self(Recorder::new(socket.receive_descriptor(Trace::open).ok()??), socket))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if !self.1.is_inherited() {
            self.0.finish();
        }
    }
}

/// Does nothing in an exit handler, or in a signal handler that has interrupted it.
#[inline]
fn with_recorder<T>(act: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    thread_local! {
        /// With the generation of the process in which the agent was asked. A forked child asks again.
        static SLOT: RefCell<(Option<u32>, Option<Recording>)> = const { RefCell::new((None, None)) };
    }
    let recorded = SLOT.try_with(|slot| {
        let mut slot = slot.try_borrow_mut().ok()?;
        if slot.0 != Some(fork::generation()) {
            *slot = (Some(fork::generation()), Recording::connect());
        }
        slot.1.as_mut().map(|it| act(&mut it.0))
    });
    recorded.ok().flatten()
}

/// The call in progress has waited this long for another module.
pub(crate) fn held(nanoseconds: u64) {
    with_recorder(|recorder| recorder.held(nanoseconds));
}

/// An object, as the record of its module's calls names it.
#[derive(Clone, Copy)]
pub(crate) struct Label(u8);

impl Label {
    /// For the binding with this index in the ticket.
    pub(crate) fn new(binding: usize) -> Self {
        Self(u8::try_from(binding).unwrap_or(BINDINGS).min(BINDINGS))
    }

    /// Begins a call on the object.
    #[inline]
    pub(crate) fn call(self) -> Call {
        Call(is_on().then(|| self.open(None)))
    }

    /// Begins a get, which may end a task, or a read.
    #[inline]
    pub(crate) fn fetch(self, op: Op, pattern: &[u8]) -> Call {
        Call(is_on().then(|| self.open((op == Op::Get).then(|| tasks::Key::new(self.0, pattern)))))
    }

    #[inline(never)]
    fn open(self, asked: Option<tasks::Key>) -> recorder::Call {
        let start = with_recorder(|recorder| recorder.begin(asked)).unwrap_or(0);
        recorder::Call { start, asked, binding: self.0, ..recorder::Call::default() }
    }
}

/// A call in progress. It ends when it is dropped, as [`Operation::Other`] unless it was told more.
pub(crate) struct Call(Option<recorder::Call>);

impl Call {
    /// One that is not recorded.
    pub(crate) const NONE: Self = Self(None);

    /// Says that it has waited in a store until now, if it has.
    #[inline]
    pub(crate) fn waited(&self, since: Option<Instant>) {
        if let (Some(_), Some(since)) = (&self.0, since) {
            held(since.elapsed().as_nanos().try_into().unwrap_or(u64::MAX));
        }
    }

    /// Says what the call did.
    #[inline]
    pub(crate) fn did(&mut self, operation: Operation, bytes: usize) {
        if let Some(open) = &mut self.0 {
            (open.operation, open.bytes) = (operation, bytes as u64);
        }
    }

    /// Names the tuple that it put.
    #[inline]
    pub(crate) fn named(&mut self, name: &[u8]) {
        if let Some(open) = &mut self.0 {
            open.name = tasks::Name::new(name);
        }
    }

    /// Says which tuple a [fetch](Label::fetch) brought.
    #[inline]
    pub(crate) fn fetched(&mut self, name: &[u8], bytes: usize) {
        if let Some(open) = &mut self.0 {
            open.operation = if open.asked.is_some() { Operation::Get } else { Operation::Read };
            (open.name, open.bytes) = (tasks::Name::new(name), bytes as u64);
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if let Some(open) = &self.0 {
            end(open);
        }
    }
}

#[inline(never)]
fn end(call: &recorder::Call) {
    with_recorder(|recorder| recorder.end(call));
}
