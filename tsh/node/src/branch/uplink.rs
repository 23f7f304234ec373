//! A host's own connection to another home, on which it is an ordinary client.

use sng_wire::Secret;
use sng_wire::handshake::{Greeting, Hello, Welcome};
use sng_wire::request::Request;
use zerocopy::{FromBytes, IntoBytes};

use crate::link::{Decoder, Peer, Peers};

/// The module number that it gives.
pub(crate) const MODULE: u32 = u32::MAX;

#[derive(Default)]
struct Joining {
    heard: Vec<u8>,
    hello: Option<Hello>,
    /// The requests that have been made meanwhile.
    held: Vec<u8>,
}

pub(super) struct Uplink {
    pub(super) identity: u32,
    /// Present until the home has welcomed us.
    joining: Option<Joining>,
    decoder: Decoder,
}

impl Uplink {
    pub(super) fn new(identity: u32) -> Self {
        Self { identity, joining: Some(Joining::default()), decoder: Decoder::default() }
    }

    pub(super) fn send(&mut self, peer: Peer, request: &Request<'_>, peers: &mut Peers) {
        let Ok(header) = request.header() else { return };
        let frame = [header.as_bytes(), request.name, request.body].concat();
        match &mut self.joining {
            Some(joining) => joining.held.extend(frame),
            None => peers.to(peer).push(&frame),
        }
    }

    /// That of the replies, once the handshake is over.
    pub(super) fn decoder(&mut self) -> Option<&mut Decoder> {
        self.joining.is_none().then_some(&mut self.decoder)
    }

    /// `None` if the handshake fails. The home says nothing after its greeting or its welcome until
    /// we have spoken.
    pub(super) fn join(
        &mut self,
        peer: Peer,
        input: &[u8],
        secret: &Secret,
        peers: &mut Peers,
    ) -> Option<()> {
        let Joining { heard, hello, held } = self.joining.as_mut()?;
        heard.extend_from_slice(input);
        if let (None, Ok(greeting)) = (&hello, Greeting::read_from_bytes(heard)) {
            let answer = Hello::answer(&greeting, secret, self.identity, MODULE).ok()?;
            peers.to(peer).push(hello.insert(answer).as_bytes());
            heard.clear();
        } else if let (Some(hello), Ok(welcome)) = (&hello, Welcome::read_from_bytes(heard)) {
            hello.conclude(&welcome, secret).ok()?;
            peers.to(peer).push(held);
            self.joining = None;
        } else if heard.len() >= size_of::<Welcome>() {
            return None;
        }
        Some(())
    }
}
