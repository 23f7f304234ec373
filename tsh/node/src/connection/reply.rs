//! The replies to a request.

use bytes::Bytes;
use sng_wire::frame::{Header, Outcome};
use zerocopy::IntoBytes;

use super::peer::Peer;
use super::peers::Peers;

/// A request that is yet to be answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Caller {
    pub(crate) peer: Peer,
    pub(crate) tag: u32,
}

impl Caller {
    #[inline]
    pub(crate) fn reply(self, outcome: Outcome, name: &[u8], body: &[u8], peers: &mut Peers) {
        let (header, outbox) =
            (Header::new(outcome as u8, self.tag, name.len(), body.len()), peers.to(self.peer));
        [header.as_bytes(), name, body].into_iter().for_each(|part| outbox.push(part));
    }

    #[inline]
    pub(crate) fn answer(self, outcome: Outcome, peers: &mut Peers) {
        self.reply(outcome, &[], &[], peers);
    }

    /// Sends a nameless tuple of 8 bytes, or else a miss.
    pub(crate) fn send_number(self, number: Option<u64>, peers: &mut Peers) {
        match number {
            Some(number) => self.reply(Outcome::Tuple, &[], &number.to_le_bytes(), peers),
            None => self.answer(Outcome::Miss, peers),
        }
    }

    /// Sends a tuple with the first `len` bytes of a value, which are not copied if they are many.
    pub(crate) fn send_value(self, name: &[u8], value: &Bytes, len: usize, peers: &mut Peers) {
        let outbox = peers.to(self.peer);
        outbox.push(Header::new(Outcome::Tuple as u8, self.tag, name.len(), len).as_bytes());
        outbox.push(name);
        outbox.push_shared(value, len);
    }

    #[cold]
    pub(crate) fn refuse(self, reason: &str, peers: &mut Peers) {
        self.reply(Outcome::Refused, &[], reason.as_bytes(), peers);
    }
}
