//! Timing and counting calls, in a run that is being recorded. Otherwise a call tests one flag.

mod sampler;
mod thread;

use std::sync::OnceLock;

use sng_wire::Secret;
use sng_wire::frame::Op;
use sng_wire::net::Address;
use sng_wire::tasks;
use sng_wire::ticket::Ticket;
pub(crate) use sng_wire::trace::Operation;
use sng_wire::trace::{BINDINGS, VARIABLE};

pub(crate) use self::thread::held;
use crate::fork;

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

    #[inline]
    fn open(self, asked: Option<tasks::Key>) -> Open {
        Open { start: thread::begin(asked), asked, binding: self.0, ..Open::default() }
    }
}

/// A call in progress. It ends when it is dropped, as [`Operation::Other`] unless it was told more.
pub(crate) struct Call(Option<Open>);

#[derive(Default)]
struct Open {
    /// Zero if the call is only counted.
    start: u64,
    bytes: u64,
    /// For a get, its pattern.
    asked: Option<tasks::Key>,
    /// For a put or a get, the tuple's name.
    name: tasks::Name,
    operation: Operation,
    binding: u8,
}

impl Call {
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
            thread::end(open);
        }
    }
}
