//! A tuple that has been found, and is yet to be received.
//!
//! It gives its port or its connection back as soon as it needs nothing more from that, since
//! programs keep it for its name.

use std::cell::Cell;
use std::ops::Range;

use sng_shm::copy;
use sng_store::{Ask, Loan};

use crate::error::{Error, Result};
use crate::memory::InStore;
use crate::record::Call;
use crate::remote::Connection;
use crate::thread::{Lease, Local};

/// A tuple's name and value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple {
    /// Its name.
    pub name: Vec<u8>,
    /// Its bytes.
    pub value: Vec<u8>,
}

/// A tuple whose bytes may still be on their way. Dropping it discards them.
pub struct Incoming<'a> {
    /// Boxed, since moving a larger tuple through its caller's results would cost more than its get.
    state: Option<Box<State>>,
    /// If present, the name and the bytes are there instead.
    connection: Option<&'a mut Connection>,
}

#[derive(Default)]
struct State {
    /// A name and then a value, for as much of them as the source does not have.
    kept: Vec<u8>,
    name_len: usize,
    /// The part of a value that is at hand, and has not been received.
    unread: Range<usize>,
    source: Option<Source>,
}

enum Source {
    /// The call lasts until the bytes have come.
    Found(Local, #[expect(dead_code, reason = "it ends when dropped")] Call),
    Leased(Lease, #[expect(dead_code, reason = "the same")] Call),
    Lent(InStore<Loan>),
}

thread_local! {
    /// The last tuple's, which saves allocations.
    static SPARE: Cell<Option<Box<State>>> = const { Cell::new(None) };
}

impl State {
    #[inline(always)]
    fn keep(kept: &mut Vec<u8>, name: &[u8], value: &[u8]) -> usize {
        kept.clear();
        kept.extend_from_slice(name);
        kept.extend_from_slice(value);
        name.len()
    }

    #[inline]
    fn name(&self) -> &[u8] {
        match &self.source {
            Some(Source::Found(port, _)) => port.found.name(),
            Some(Source::Leased(lease, _)) => lease.name(),
            Some(Source::Lent(_)) | None => &self.kept[..self.name_len],
        }
    }

    /// The unread bytes, unless they are on a connection.
    #[inline]
    fn at_hand(&self) -> Option<&[u8]> {
        let value = match &self.source {
            None => &self.kept[self.name_len..],
            Some(Source::Found(port, _)) => port.found.value(),
            Some(Source::Lent(loan)) => loan,
            Some(Source::Leased(..)) => return None,
        };
        value.get(self.unread.clone())
    }

    fn let_go(&mut self) {
        let (name, value, loan) = match &mut self.source {
            Some(Source::Found(port, _)) => match port.found.loan.take() {
                None => (port.found.name(), port.found.value(), None),
                loan => (port.found.name(), &[][..], loan),
            },
            Some(Source::Leased(lease, _)) if lease.unread() == 0 => (lease.name(), &[][..], None),
            _ => return,
        };
        self.name_len = Self::keep(&mut self.kept, name, value);
        self.source = loan.map(|loan| Source::Lent(InStore::new(loan)));
    }
}

impl<'a> Incoming<'a> {
    #[inline(always)]
    fn new(name: &[u8], value: &[u8], len: usize, source: Option<Source>) -> Self {
        let mut state = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        (state.name_len, state.unread) = (State::keep(&mut state.kept, name, value), 0..len);
        if source.is_some() {
            state.source = source;
        }
        Self { state: Some(state), connection: None }
    }

    #[inline(always)]
    pub(crate) fn copied(name: &[u8], value: &[u8]) -> Self {
        Self::new(name, value, value.len(), None)
    }

    /// The first `len` bytes of what the port has found.
    #[inline]
    pub(crate) fn found(port: Local, len: usize, call: Call) -> Self {
        Self::new(&[], &[], len, Some(Source::Found(port, call)))
    }

    /// The same for a call that has asked for it thus.
    #[inline]
    pub(crate) fn deliver(port: Local, ask: Ask, mut call: Call) -> Result<Self> {
        let (name, size, room) = (port.found.name(), port.found.len, ask.limit as usize);
        call.waited(port.waited_since);
        if !ask.accepts(size) {
            return Err(Error::DoesNotFit { name: name.to_vec(), size, room });
        }
        call.fetched(name, size.min(room));
        Ok(Self::found(port, size.min(room), call))
    }

    pub(crate) fn leased(lease: Lease, call: Call) -> Self {
        Self::new(&[], &[], 0, Some(Source::Leased(lease, call)))
    }

    pub(crate) fn lent(name: &[u8], loan: Loan) -> Self {
        Self::new(name, &[], loan.len(), Some(Source::Lent(InStore::new(loan))))
    }

    pub(crate) fn borrowed(connection: &'a mut Connection) -> Self {
        Self { state: None, connection: Some(connection) }
    }

    /// The tuple's name.
    #[inline]
    pub fn name(&self) -> &[u8] {
        let on_connection = || self.connection.as_ref().map_or(&[][..], |it| it.name());
        self.state.as_ref().map_or_else(on_connection, |state| state.name())
    }

    /// The number of bytes that are yet to be received.
    #[inline]
    pub fn size(&self) -> usize {
        match self.state.as_deref() {
            Some(State { source: Some(Source::Leased(lease, _)), .. }) => lease.unread(),
            Some(state) => state.unread.len(),
            None => self.connection.as_ref().map_or(0, |it| it.unread()),
        }
    }

    /// Receives as many of the bytes as fit in `buffer`, and returns their number.
    #[inline]
    pub fn read_into(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.receive(buffer).inspect(|_| self.let_go())
    }

    /// Receives the tuple into memory of its own.
    #[inline]
    pub fn into_tuple(mut self) -> Result<Tuple> {
        Ok(Tuple { value: self.receive_all()?, name: self.name().to_vec() })
    }

    #[inline]
    pub(crate) fn receive_all(&mut self) -> Result<Vec<u8>> {
        if let Some(bytes) = self.state.as_ref().and_then(|state| state.at_hand()) {
            return Ok(bytes.to_vec());
        }
        let mut value = vec![0; self.size()];
        self.receive(&mut value).map(|_| value)
    }

    /// Like [`Self::read_into`], for a caller that drops the tuple before its next call.
    #[inline]
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match self.state.as_deref_mut() {
            Some(State { source: Some(Source::Leased(lease, _)), .. }) => lease.read_body(buffer),
            Some(state) => {
                let bytes = state.at_hand().unwrap_or_default();
                let count = buffer.len().min(bytes.len());
                copy::receive(&mut buffer[..count], &bytes[..count]);
                state.unread.start += count;
                Ok(count)
            }
            None => self.connection.as_mut().map_or(Ok(0), |it| it.read_body(buffer)),
        }
    }

    /// Takes the value where it lies, if it is in a store and `may_keep` that store's memory.
    pub(crate) fn take_loan(
        &mut self,
        may_keep: impl FnOnce(&sng_store::Store) -> bool,
    ) -> Option<InStore<Loan>> {
        let source = &mut self.state.as_mut()?.source;
        if let Some(Source::Found(port, _)) = source {
            return may_keep(port.store()).then(|| port.found.loan.take())?.map(InStore::new);
        }
        match source.take_if(|it| matches!(it, Source::Lent(_))) {
            Some(Source::Lent(loan)) => Some(loan),
            _ => None,
        }
    }

    /// Gives it up unread. A daemon takes back a tuple whose getter hangs up on it.
    pub(crate) fn hang_up(&mut self) {
        if let Some(State { source: Some(Source::Leased(lease, _)), .. }) =
            self.state.as_deref_mut()
        {
            lease.hang_up();
        }
    }

    /// Ends the call, if nothing more of the tuple is to come.
    #[inline]
    pub(crate) fn let_go(&mut self) {
        self.state.iter_mut().filter(|it| it.source.is_some()).for_each(|state| state.let_go());
    }
}

impl Drop for Incoming<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut state) = self.state.take() {
            if state.source.is_some() {
                state.source = None;
            }
            let _ = SPARE.try_with(|spare| spare.set(Some(state)));
        }
    }
}
