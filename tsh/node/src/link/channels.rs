//! The connections that one link carries.

use hashbrown::HashMap;
use sng_wire::link::Lane;

use super::channel::{Channel, ChannelId};
use super::sender::Sender;
use super::tenant::Tenant;
use crate::connection::{ByPeer, Peer, Peers};

/// What a connection is to the links. Each has its link's number.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Link(usize),
    Channel(usize, ChannelId),
}

pub(super) type Roles = ByPeer<Role>;

#[derive(Default)]
pub(super) struct Channels {
    all: HashMap<ChannelId, Channel>,
    /// Those that may have something to send.
    due: Vec<ChannelId>,
    /// They are to acknowledge all that they have delivered.
    settles_up: bool,
    opened: u32,
}

impl Channels {
    /// The number of a new one of our own.
    pub(super) fn next_number(&mut self) -> u32 {
        self.opened = self.opened.wrapping_add(1);
        while self.has((Lane::ToHome, self.opened)) {
            self.opened = self.opened.wrapping_add(1);
        }
        self.opened
    }

    pub(super) fn has(&self, id: ChannelId) -> bool {
        self.all.contains_key(&id)
    }

    pub(super) fn add(&mut self, id: ChannelId, channel: Channel) {
        self.all.insert(id, channel);
    }

    /// Changes one, unless it has ended. It is looked at again if `change` says so.
    #[inline]
    pub(super) fn change(&mut self, id: ChannelId, change: impl FnOnce(&mut Channel) -> bool) {
        if let Some(channel) = self.all.get_mut(&id)
            && change(channel)
            && !std::mem::replace(&mut channel.is_due, true)
        {
            self.due.push(id);
        }
    }

    /// Has each acknowledge all that it has delivered, since its home keeps those tuples till then.
    pub(super) fn settle_up(&mut self) {
        let owing = self.all.iter().filter(|it| it.1.is_unacknowledged()).map(|it| *it.0);
        Vec::from_iter(owing).into_iter().for_each(|id| self.change(id, |_| true));
        self.settles_up = !self.due.is_empty();
    }

    #[inline]
    pub(super) fn is_due(&self, lane: Lane) -> bool {
        self.due.iter().any(|id| id.0 == lane)
    }

    /// Sends what is due, but to homes only if `may_call`. True if a channel has ended.
    #[inline]
    pub(super) fn pump(
        &mut self,
        (sender, may_call): (&mut Sender, bool),
        (tenant, roles): (&mut impl Tenant, &mut Roles),
        peers: &mut Peers,
    ) -> bool {
        let (mut has_ended_one, all) = (false, std::mem::take(&mut self.settles_up));
        for id in self.due.extract_if(.., |id| may_call || id.0 != Lane::ToHome) {
            let Some(channel) = self.all.get_mut(&id) else { continue };
            channel.is_due = false;
            if channel.pump((id, all), sender, peers) {
                forget(self.all.remove(&id).and_then(|it| it.end(tenant, peers)), roles);
                has_ended_one = true;
            }
        }
        has_ended_one
    }

    /// Ends those that send by this lane.
    pub(super) fn end(
        &mut self,
        lane: Lane,
        tenant: &mut impl Tenant,
        roles: &mut Roles,
        peers: &mut Peers,
    ) {
        self.due.clear();
        for (_, channel) in self.all.extract_if(|id, _| id.0 == lane) {
            forget(channel.end(tenant, peers), roles);
        }
    }
}

fn forget(peer: Option<Peer>, roles: &mut Roles) {
    peer.into_iter().for_each(|peer| *roles.place(peer) = None);
}
