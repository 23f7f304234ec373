//! What links ask of the rest of their daemon.

use sng_store::{Error, Value};
use sng_wire::frame::Header;
use sng_wire::limits::NAME_BYTES;
use sng_wire::link::{Kind, LARGE, Lane, split_item};

use super::receiver::Garbled;
use super::sender::Sender;
use crate::connection::{Payload, Peer, Peers, Start};

/// A frame about `--batch`.
pub(crate) struct Frame<'a> {
    pub(crate) link: usize,
    pub(crate) lane: Lane,
    pub(crate) kind: Kind,
    pub(crate) header: &'a Header,
    pub(crate) name: &'a [u8],
    pub(crate) body: Payload<'a>,
}

/// Why such a frame has not been carried out, or not all of it.
pub(crate) enum Unhandled {
    Garbled,
    /// It waits for a recall.
    HeldUp,
    Store(Error),
}

impl From<Garbled> for Unhandled {
    fn from(Garbled: Garbled) -> Self {
        Self::Garbled
    }
}

impl From<Error> for Unhandled {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// Those of a put or a deal, each a name and a value.
pub(crate) struct Tuples<'a> {
    block: &'a [u8],
    large: Option<(&'a [u8], Value<'a>)>,
}

impl Frame<'_> {
    #[inline]
    pub(crate) fn tuples(&self) -> Tuples<'_> {
        match self.header.flags {
            LARGE => Tuples { block: &[], large: Some((self.name, self.body.value())) },
            _ => Tuples { block: &self.body, large: None },
        }
    }
}

impl<'a> Iterator for Tuples<'a> {
    type Item = Result<(&'a [u8], Value<'a>), Garbled>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let tuple = match split_item(self.block) {
            Some(((name, value), rest)) => {
                self.block = rest;
                Some((name, Value::Bytes(value)))
            }
            None if self.block.is_empty() => Some(self.large.take()?),
            None => None,
        };
        Some(tuple.filter(|it| it.0.len() <= NAME_BYTES).ok_or(Garbled))
    }
}

/// Links are numbered as the setup lists their neighbours.
pub(crate) trait Tenant {
    /// A link has brought a connection. Its neighbour's own needs no handshake.
    fn opened(&mut self, peer: Peer, link: usize, is_neighbours: bool, peers: &mut Peers);

    fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers);

    /// The first `total` bytes of a connection have reached its other end.
    fn delivered(&mut self, peer: Peer, total: u64);

    fn closed(&mut self, peer: Peer, peers: &mut Peers);

    /// Finds memory for a large tuple that is on its way.
    fn reserve(&mut self, len: usize) -> Start;

    /// False if the frame must wait, and its lane with it.
    fn handle(&mut self, frame: Frame<'_>, sender: &mut Sender) -> Result<bool, Garbled>;

    /// Sends all that has been logged for a link, which no later call may overtake. False if that
    /// must be tried again.
    fn ship(&mut self, link: usize, sender: &mut Sender) -> bool;

    fn lost(&mut self, link: usize);
}
