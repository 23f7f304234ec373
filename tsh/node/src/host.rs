//! All of a daemon but its links: the home of its objects, and what it keeps of other homes'.

use std::time::Instant;

use sng_store::{Draft, Room};
use sng_wire::control::{Report, Setup};
use sng_wire::handshake::{Admission, VERSIONS};
use sng_wire::link::Lane;

use crate::branch::{Branches, Values};
use crate::connection::{Gate, Peer, Peers, Start};
use crate::home::{Home, Means};
use crate::limits::CACHE_SHARE;
use crate::link::{Frame, Garbled, Sender, Tenant, Unhandled};

/// The module number of a neighbour's own connection.
pub(crate) const NEIGHBOUR: u32 = u32::MAX;

pub(crate) struct Host {
    pub(crate) gate: Gate,
    pub(crate) home: Home,
    pub(crate) values: Values,
    pub(crate) branches: Branches,
}

impl Host {
    pub(crate) fn new(
        setup: &Setup,
        (memory_limit, disk): Means,
        now: Instant,
    ) -> Result<Self, String> {
        let home = Home::new(setup, (memory_limit, disk), now)?;
        Ok(Self {
            gate: Gate::new(setup.secret.clone(), setup.identity),
            values: Values::new(memory_limit / CACHE_SHARE),
            branches: Branches::new(
                home.keeper().store().clone(),
                &setup.links,
                home.objects(),
                now,
            ),
            home,
        })
    }

    /// Whether puts that wait for memory are worth trying again. Copies give way to them.
    #[inline]
    pub(crate) fn find_room(&mut self) -> bool {
        let has_shipped = std::mem::take(&mut self.branches.has_made_room);
        let has_room = self.home.is_short() && (self.values.cache.clear() || has_shipped);
        if has_room {
            self.home.hear_of_room();
        }
        has_room
    }

    fn admit(&mut self, peer: Peer, admission: Admission, link: Option<usize>, peers: &mut Peers) {
        let Admission { module, versions, .. } = admission;
        if VERSIONS.agree(versions).is_none() {
            self.home.reports().push(Report::Incompatible { module, versions });
            peers.finish(peer);
        } else {
            self.home.add_client(peer, module, link);
        }
    }
}

impl Tenant for Host {
    fn opened(&mut self, peer: Peer, link: usize, is_neighbours: bool, peers: &mut Peers) {
        if is_neighbours {
            self.home.add_client(peer, NEIGHBOUR, Some(link));
        } else {
            self.gate.greet(peer, Some(link), peers);
        }
    }

    #[inline]
    fn received(&mut self, peer: Peer, mut bytes: &[u8], peers: &mut Peers) {
        if !self.home.has_client(peer)
            && !self.values.received(peer, bytes, self.home.keeper(), peers)
            && let Some((admission, link)) = self.gate.receive(peer, &mut bytes, peers)
        {
            self.admit(peer, admission, link, peers);
        }
        if self.home.has_client(peer) {
            self.home.received(peer, bytes, peers);
        }
    }

    #[inline]
    fn delivered(&mut self, peer: Peer, total: u64) {
        if self.home.has_client(peer) {
            self.home.sent(peer, total);
        }
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        self.gate.forget(peer);
        self.values.closed(peer, peers);
        if self.home.has_client(peer) {
            self.home.closed(peer, peers);
        }
    }

    fn reserve(&mut self, len: usize) -> Start {
        match Draft::new(self.home.keeper().store(), len, Room::Granted) {
            Ok(draft) => Start::Receive(draft.into()),
            Err(error) if self.home.is_done(Err(error)) => Start::Skip,
            Err(_) => Start::Stall,
        }
    }

    #[inline]
    fn handle(&mut self, frame: Frame<'_>, sender: &mut Sender) -> Result<bool, Garbled> {
        self.home.hear_of_room();
        let handled = match frame.lane {
            Lane::FromHome => self.branches.handle(&frame, sender),
            Lane::ToHome | Lane::Urgent => self.home.handle(&frame),
        };
        match handled {
            Ok(()) => Ok(true),
            Err(Unhandled::Garbled) => Err(Garbled),
            Err(Unhandled::HeldUp) => Ok(false),
            Err(Unhandled::Store(error)) => Ok(self.home.is_done(Err(error))),
        }
    }

    #[inline]
    fn ship(&mut self, link: usize, sender: &mut Sender) -> bool {
        self.home.is_done(self.branches.ship(link, sender))
    }

    fn lost(&mut self, link: usize) {
        self.home.lose(link);
    }
}
