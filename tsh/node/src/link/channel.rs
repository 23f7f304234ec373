//! One connection that a link carries. Each side has a socket for it, or else its own daemon.
//!
//! Each direction has a window, so a link is always read, and a slow reader holds up only its own
//! connection. Frames also say how much was delivered, so a tuple whose getter has died goes back.

use sng_wire::frame::Header;
use sng_wire::link::{Kind, Lane, closing};

use super::receiver::Garbled;
use super::sender::{DATA_BYTES, Sender, frame};
use super::tenant::Tenant;
use crate::connection::{Intent, Outbox, Peer, Peers};
use crate::limits::CHANNEL_BYTES;

/// So many delivered bytes are worth a frame of their own. Fewer go with the next data, or ping.
const ACKNOWLEDGED_BYTES: u64 = CHANNEL_BYTES as u64 / 4;

/// A socket is not read while so many of its bytes wait for the window.
const UNSENT_BYTES: usize = CHANNEL_BYTES / 4;

/// The lane that a channel's frames leave by, and the number that its opener has given it.
pub(super) type ChannelId = (Lane, u32);

enum End {
    /// With what has been read from it.
    Socket(Peer, Outbox),
    /// The same after it has closed, with [`closing`] flags.
    Gone(u8, Outbox),
    Daemon(Peer),
}

pub(super) struct Channel {
    end: End,
    /// Bytes that were sent, and those of them that the other side has delivered.
    sent: u64,
    arrived: u64,
    /// Bytes that have come, those that were delivered here, and those that the other side knows of.
    received: u64,
    delivered: u64,
    acknowledged: u64,
    has_sent_close: bool,
    has_heard_close: bool,
    /// It is in its link's list of those to be looked at.
    pub(super) is_due: bool,
}

impl Channel {
    pub(super) fn of_socket(peer: Peer) -> Self {
        Self::new(End::Socket(peer, Outbox::default()))
    }

    pub(super) fn of_daemon(peer: Peer) -> Self {
        Self::new(End::Daemon(peer))
    }

    fn new(end: End) -> Self {
        let [sent, arrived, received, delivered, acknowledged] = [0; _];
        let [has_sent_close, has_heard_close, is_due] = [false; _];
        Self {
            end,
            sent,
            arrived,
            received,
            delivered,
            acknowledged,
            has_sent_close,
            has_heard_close,
            is_due,
        }
    }

    /// Its socket has been read.
    #[inline]
    pub(super) fn read(&mut self, bytes: &[u8], peers: &mut Peers) {
        if let End::Socket(peer, unsent) = &mut self.end {
            unsent.push(bytes);
            peers.set_paused(*peer, unsent.unsent() >= UNSENT_BYTES);
        }
    }

    /// So many bytes have been written to its socket in all. True if the other side must be told.
    #[inline]
    pub(super) fn written(&mut self, total: u64) -> bool {
        self.delivered = total;
        self.delivered - self.acknowledged >= ACKNOWLEDGED_BYTES
    }

    pub(super) fn socket_closed(&mut self, peers: &Peers) {
        if let End::Socket(peer, unsent) = &mut self.end {
            let flags = if peers.has_failed(*peer) { closing::FAILED } else { 0 };
            self.end = End::Gone(flags, std::mem::take(unsent));
        }
    }

    pub(super) fn is_unacknowledged(&self) -> bool {
        self.delivered > self.acknowledged
    }

    /// Takes a frame of data, or a close. True if [`Self::pump`] may have work.
    #[inline]
    pub(super) fn hear(
        &mut self,
        (header, bytes): (&Header, &[u8]),
        tenant: &mut impl Tenant,
        peers: &mut Peers,
    ) -> Result<bool, Garbled> {
        let was_held_back = self.sent - self.arrived >= CHANNEL_BYTES as u64;
        self.arrived += u64::from(header.object.get());
        self.received += bytes.len() as u64;
        if self.arrived > self.sent || self.has_heard_close {
            return Err(Garbled);
        }
        self.has_heard_close = header.code == Kind::Close as u8;
        match self.end {
            End::Socket(peer, _) if !self.has_heard_close => peers.to(peer).push(bytes),
            End::Socket(peer, _) if header.flags & closing::ABORT == 0 => peers.finish(peer),
            End::Socket(peer, _) => peers.abort(peer),
            End::Gone(..) => {}
            End::Daemon(peer) => {
                tenant.delivered(peer, self.arrived);
                if header.flags & closing::FAILED != 0 {
                    peers.fail(peer);
                }
                if !bytes.is_empty() && peers.intent(peer) == Intent::Keep {
                    tenant.received(peer, bytes, peers);
                }
                self.note_handled(peer, peers);
            }
        }
        Ok(was_held_back || self.has_heard_close || self.written(self.delivered))
    }

    /// A request that must wait keeps those behind it in the window.
    #[inline]
    fn note_handled(&mut self, peer: Peer, peers: &Peers) {
        if !peers.is_paused(peer) {
            self.delivered = self.received;
        }
    }

    /// Sends what it can, and `all` that has been delivered. True if the channel has ended.
    #[inline]
    pub(super) fn pump(
        &mut self,
        ((lane, number), all): (ChannelId, bool),
        sender: &mut Sender,
        peers: &mut Peers,
    ) -> bool {
        let (close, has_ended) = match self.end {
            End::Socket(..) => (None, false),
            End::Gone(flags, _) => (Some(flags), true),
            End::Daemon(peer) => {
                self.note_handled(peer, peers);
                let intent = peers.intent(peer);
                // The requests that it has sent before its close still count.
                let has_ended =
                    self.has_heard_close && (intent != Intent::Keep || !peers.is_paused(peer));
                let flags = if intent == Intent::Abort { closing::ABORT } else { 0 };
                ((has_ended || intent != Intent::Keep).then_some(flags), has_ended)
            }
        };
        if self.has_sent_close {
            return has_ended;
        }
        let is_due = all && self.is_unacknowledged() || self.written(self.delivered);
        let unacknowledged =
            self.delivered - std::mem::replace(&mut self.acknowledged, self.delivered);
        let mut untold = u32::try_from(unacknowledged).unwrap_or(u32::MAX);
        let in_flight = usize::try_from(self.sent - self.arrived).unwrap_or(usize::MAX);
        let mut window = match close {
            _ if self.has_heard_close || close == Some(closing::ABORT) => 0,
            Some(_) => usize::MAX,
            None => CHANNEL_BYTES.saturating_sub(in_flight),
        };
        let unsent = match &mut self.end {
            End::Socket(_, unsent) | End::Gone(_, unsent) => unsent,
            End::Daemon(peer) => peers.outbox(*peer),
        };
        while let len @ 1.. = unsent.unsent().min(window).min(DATA_BYTES) {
            sender.send_from(
                lane,
                frame(Kind::Data, std::mem::take(&mut untold), number),
                unsent,
                len,
            );
            (window, self.sent) = (window - len, self.sent + len as u64);
        }
        if let End::Socket(peer, unsent) = &self.end {
            peers.set_paused(*peer, unsent.unsent() >= UNSENT_BYTES && !self.has_heard_close);
        }
        match close {
            Some(flags) => {
                sender.send(lane, Header { flags, ..frame(Kind::Close, untold, number) }, &[], &[])
            }
            None if is_due && untold > 0 => {
                sender.send(lane, frame(Kind::Data, untold, number), &[], &[])
            }
            None => self.acknowledged -= u64::from(untold),
        }
        self.has_sent_close = close.is_some();
        has_ended
    }

    /// Ends it here, and returns its connection if it still has one.
    pub(super) fn end(self, tenant: &mut impl Tenant, peers: &mut Peers) -> Option<Peer> {
        match self.end {
            End::Socket(peer, _) => {
                peers.abort(peer);
                Some(peer)
            }
            End::Gone(..) => None,
            End::Daemon(peer) => {
                if !self.has_heard_close {
                    peers.fail(peer);
                }
                tenant.closed(peer, peers);
                peers.remove(peer);
                Some(peer)
            }
        }
    }
}
