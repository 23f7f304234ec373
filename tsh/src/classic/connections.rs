//! What each connection is doing, and for how long it may do nothing.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use tsh_node::connection::{Intent, Peer, Peers};

use super::decoder::Decoder;
use super::limits::{REQUEST_TIME, SEND_TIME, TICK};
use super::store::Placed;

pub(super) enum Stage {
    Receiving {
        from: IpAddr,
        decoder: Decoder,
    },
    /// Refused while the client is still writing. Closing now would give it SIGPIPE, not the reply.
    Discarding {
        bytes: usize,
        patience: Duration,
    },
    /// The tuple is kept, and so stays charged, until its last byte has been sent.
    Sending {
        tuple: Option<Placed>,
        takes: bool,
    },
    /// The server stops when this connection ends.
    Exiting,
}

struct Connection {
    stage: Stage,
    is_call_back: bool,
    /// The first tick since it last made progress.
    silent_since: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Connections {
    table: HashMap<Peer, Connection>,
    call_backs: usize,
    next_tick: Option<Instant>,
}

impl Connections {
    pub(super) fn insert(&mut self, peer: Peer, stage: Stage, is_call_back: bool) {
        self.call_backs += usize::from(is_call_back);
        self.table.insert(peer, Connection { stage, is_call_back, silent_since: None });
    }

    pub(super) fn remove(&mut self, peer: Peer) -> Option<Stage> {
        let connection = self.table.remove(&peer)?;
        self.call_backs -= usize::from(connection.is_call_back);
        Some(connection.stage)
    }

    pub(super) fn call_backs(&self) -> usize {
        self.call_backs
    }

    pub(super) fn clients(&self) -> usize {
        self.table.len() - self.call_backs
    }

    /// The stage of a connection that has just made progress.
    pub(super) fn stir(&mut self, peer: Peer) -> Option<&mut Stage> {
        let connection = self.table.get_mut(&peer)?;
        connection.silent_since = None;
        Some(&mut connection.stage)
    }

    /// Drops the client that has left its request unfinished for longest.
    pub(super) fn displace_one(&mut self, now: Instant, peers: &mut Peers) {
        let unfinished = self.table.iter().filter(|&(&peer, _)| peers.intent(peer) == Intent::Keep);
        if let Some((&peer, _)) = unfinished.min_by_key(|(_, it)| it.silent_since.unwrap_or(now)) {
            peers.abort(peer);
        }
    }

    /// Drops those that have been silent too long, and returns when to be called again.
    pub(super) fn expire(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        if self.next_tick.is_none_or(|tick| tick <= now) {
            self.next_tick = Some(now + TICK);
            for (&peer, connection) in &mut self.table {
                let patience = match connection.stage {
                    Stage::Receiving { .. } => REQUEST_TIME,
                    Stage::Discarding { patience, .. } => patience,
                    Stage::Sending { .. } | Stage::Exiting => SEND_TIME,
                };
                if now - *connection.silent_since.get_or_insert(now) >= patience {
                    peers.abort(peer);
                }
            }
        }
        self.next_tick.filter(|_| !self.table.is_empty())
    }
}
