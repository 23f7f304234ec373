//! What each frame that comes in on a link does.

use sng_store::limits::LARGE_BYTES;
use sng_wire::Secret;
use sng_wire::frame::Header;
use sng_wire::link::{Kind, LARGE, Lane, OWN};
use sng_wire::net::Endpoint;
use zerocopy::TryFromBytes;

use super::channel::Channel;
use super::channels::{Channels, Role, Roles};
use super::pulse::Pulse;
use super::receiver::Garbled;
use super::sender::{Sender, frame};
use super::tenant::{Frame, Tenant};
use crate::connection::{Carrier, Destination, Handler, Payload, Peers, Start};
use crate::limits::BATCH_BYTES;

/// What all links of a daemon share.
pub(super) struct Common {
    pub(super) secret: Secret,
    pub(super) identity: u32,
    pub(super) roles: Roles,
    pub(super) has_opened_record: bool,
}

pub(super) struct Frames<'a, T> {
    pub(super) link: usize,
    pub(super) lane: Lane,
    pub(super) common: &'a mut Common,
    pub(super) channels: &'a mut Channels,
    pub(super) pulse: &'a mut Pulse,
    pub(super) sender: &'a mut Sender,
    pub(super) tenant: &'a mut T,
    pub(super) peers: &'a mut Peers,
    pub(super) is_garbled: bool,
}

impl<T: Tenant> Handler for Frames<'_, T> {
    /// Only a large tuple is ever spread over records.
    fn start(&mut self, header: &Header, _: &[u8]) -> Start {
        let len = header.body_bytes();
        let is_tuple = [Kind::Put as u8, Kind::Deal as u8].contains(&header.code);
        self.is_garbled |=
            !is_tuple || header.flags != LARGE || len < LARGE_BYTES || len as u64 > BATCH_BYTES;
        if self.is_garbled { Start::Stall } else { self.tenant.reserve(len) }
    }

    #[inline]
    fn handle(&mut self, header: &Header, name: &[u8], body: Payload<'_>) -> bool {
        self.carry_out(header, name, body).unwrap_or_else(|Garbled| {
            self.is_garbled = true;
            false
        })
    }
}

impl<T: Tenant> Frames<'_, T> {
    #[inline]
    fn carry_out(
        &mut self,
        header: &Header,
        name: &[u8],
        body: Payload<'_>,
    ) -> Result<bool, Garbled> {
        let kind = Kind::try_read_from_bytes(&[header.code]).map_err(|_| Garbled)?;
        let (Self { link, lane, .. }, tag) = (&*self, header.tag.get());
        match (kind, *lane) {
            (Kind::Open, Lane::ToHome) => self.accept(header)?,
            (Kind::Data | Kind::Close, Lane::ToHome | Lane::FromHome) => {
                let back = if *lane == Lane::ToHome { Lane::FromHome } else { Lane::ToHome };
                let mut heard = Ok(false);
                self.channels.change((back, tag), |channel| {
                    heard = channel.hear((header, &body), self.tenant, self.peers);
                    matches!(heard, Ok(true))
                });
                heard?;
            }
            (Kind::Ping, Lane::ToHome) => {
                self.sender.send(Lane::FromHome, frame(Kind::Pong, 0, tag), &[], &[])
            }
            (Kind::Pong, Lane::FromHome) => self.pulse.pong(tag),
            (kind, lane) => {
                let frame = Frame { link: *link, lane, kind, header, name, body };
                return self.tenant.handle(frame, self.sender);
            }
        }
        Ok(true)
    }

    /// The connection is to this daemon, or else to the file daemon beside it.
    fn accept(&mut self, header: &Header) -> Result<(), Garbled> {
        let (id, daemon) = ((Lane::FromHome, header.tag.get()), header.object.get());
        if self.channels.has(id) {
            return Err(Garbled);
        }
        let (peer, channel) = if daemon == self.common.identity {
            let peer = self.peers.add_carried(Carrier::Link);
            self.tenant.opened(peer, self.link, header.flags == OWN, self.peers);
            (peer, Channel::of_daemon(peer))
        } else {
            let address = Endpoint::local(&self.common.secret, daemon).address;
            let peer = self.peers.dial(Destination::Local(address));
            (peer, Channel::of_socket(peer))
        };
        self.channels.add(id, channel);
        *self.common.roles.place(peer) = Some(Role::Channel(self.link, id));
        Ok(())
    }
}
