//! What a driver asks of a protocol, and what that answers.

use std::net::SocketAddr;
use std::time::Instant;

use super::body::Body;
use super::peer::Peer;
use super::peers::Peers;

/// Where a connection came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The process that started the daemon.
    Parent,
    /// A Unix socket.
    Local,
    /// The Unix socket that stands for this daemon of another host.
    Door(u32),
    /// TCP.
    Remote {
        /// The other side's address.
        from: SocketAddr,
        /// Ours.
        to: SocketAddr,
    },
}

/// What a driver does when it has no event left to handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idle {
    /// Handle any events, but do not wait for one.
    Poll,
    /// Wait for an event.
    Wait,
    /// Wait for an event, but no later than this.
    WaitUntil(Instant),
    /// Return to the caller.
    Stop,
}

impl Idle {
    /// Shortens the wait to end by `deadline`, if there is one.
    #[must_use]
    #[inline]
    pub fn no_later_than(self, deadline: Option<Instant>) -> Self {
        match (self, deadline) {
            (Self::Wait, Some(deadline)) => Self::WaitUntil(deadline),
            (Self::WaitUntil(own), Some(deadline)) => Self::WaitUntil(own.min(deadline)),
            _ => self,
        }
    }
}

/// A protocol, as a driver sees it. It acts by changing `peers`.
pub trait Service {
    /// A connection has been accepted. Connections that the service dialled are not announced.
    fn opened(&mut self, peer: Peer, origin: Origin, now: Instant, peers: &mut Peers);

    /// The next bytes of a connection.
    fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers);

    /// The bytes that the connection still owes of one body. A driver may receive them in place,
    /// between [`Service::lend_body`] and [`Service::return_body`].
    fn missing_body(&self, _peer: Peer) -> usize {
        0
    }

    /// Gives up the unfinished body.
    fn lend_body(&mut self, _peer: Peer) -> Option<Body> {
        None
    }

    /// Takes the body back, with whatever has been added to it.
    fn return_body(&mut self, _peer: Peer, _body: Body, _peers: &mut Peers) {}

    /// The kernel has taken the first `total` bytes ever queued for the connection.
    fn sent(&mut self, peer: Peer, total: u64, peers: &mut Peers);

    /// The connection has ended, by either side's doing. Its number may be used again afterwards.
    fn closed(&mut self, peer: Peer, peers: &mut Peers);

    /// The driver could not accept a connection, and will try again shortly.
    fn cannot_accept(&mut self, error: &std::io::Error, peers: &mut Peers);

    /// Called after each batch of events, before the outboxes are sent.
    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle;
}
