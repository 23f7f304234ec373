//! Moves bytes between the modules' rings and their homes. Only rings in recent use are polled.

use std::time::Instant;

use sng_wire::ring::{Attention, Corrupt, DaemonEnd, Region, STEP_BYTES, Want};

use super::router::Router;
use super::{Activity, Rest};
use crate::limits::RING_IDLE_TIME;
use crate::link::{ByPeer, Carrier, Intent, Peer, Peers};

struct Ring {
    end: DaemonEnd,
    /// The socket that wakes the module. `None` once that has hung up.
    bell: Option<Peer>,
    module: u32,
    is_lazy: bool,
    attention: Attention,
    last_active: Instant,
    /// Reply bytes that the home knows to have been read.
    reported: u64,
}

#[derive(Default)]
pub(super) struct Rings {
    rings: ByPeer<Ring>,
    count: usize,
    /// Those that are not parked.
    watched: Vec<Peer>,
    is_napping: bool,
    buffer: Vec<u8>,
}

impl Rings {
    pub(super) fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub(super) fn watches_any(&self) -> bool {
        !self.watched.is_empty()
    }

    pub(super) fn add(
        &mut self,
        region: Region,
        bell: Peer,
        module: u32,
        is_lazy: bool,
        now: Instant,
        peers: &mut Peers,
    ) -> Peer {
        let peer = peers.add_carried(Carrier::Ring);
        let (end, attention) = (DaemonEnd::new(region), Attention::Awake);
        *self.rings.place(peer) = Some(Ring {
            end,
            bell: Some(bell),
            module,
            is_lazy,
            attention,
            last_active: now,
            reported: 0,
        });
        self.watched.push(peer);
        self.count += 1;
        peer
    }

    #[inline]
    pub(super) fn watch(&mut self, peer: Peer, now: Instant) {
        let ring = &mut self.rings[peer];
        ring.last_active = now;
        if ring.attention == Attention::Parked {
            self.watched.push(peer);
        }
        ring.attend(Attention::Awake);
    }

    /// The module has gone. What it left in its ring is still carried out.
    pub(super) fn hung_up(&mut self, peer: Peer, peers: &mut Peers) {
        self.rings[peer].bell = None;
        peers.touch(peer);
    }

    /// Whether a ring of this module holds bytes that have not been read.
    pub(super) fn has_requests_of(&mut self, module: u32) -> bool {
        let its = self.rings.iter().filter(|(_, ring)| ring.module == module);
        let its: Vec<_> = its.map(|(peer, _)| peer).collect();
        its.into_iter().any(|peer| self.rings[peer].end.poll().is_ok_and(|bytes| bytes > 0))
    }

    /// One pass over the rings in use.
    #[inline]
    pub(super) fn poll(
        &mut self,
        now: Instant,
        cpu: u64,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Activity {
        let was_napping = std::mem::take(&mut self.is_napping);
        let mut activity = Activity::None;
        self.watched.retain(|&peer| {
            let ring = &mut self.rings[peer];
            if was_napping {
                ring.attend(Attention::Awake);
            }
            let is_stale = now.saturating_duration_since(ring.last_active) > RING_IDLE_TIME;
            if is_stale {
                ring.attend(Attention::Parked);
            }
            ring.end.set_cpu(cpu);
            activity = activity.max(ring.poll(peer, now, &mut self.buffer, router, peers));
            ring.attention != Attention::Parked
        });
        activity
    }

    /// Asks the modules to wake the daemon from now on, then looks once more.
    pub(super) fn rest(&mut self, now: Instant, router: &mut Router, peers: &mut Peers) -> Rest {
        let mut rest = Rest::Sleep;
        self.watched.retain(|&peer| {
            let ring = &mut self.rings[peer];
            ring.attend(if ring.is_lazy { Attention::Napping } else { Attention::Parked });
            if ring.poll(peer, now, &mut self.buffer, router, peers) != Activity::None {
                rest = Rest::NotYet;
            } else if ring.is_lazy {
                rest = rest.min(Rest::Nap);
            }
            ring.attention != Attention::Parked
        });
        self.is_napping = true;
        rest
    }

    /// Writes what the homes have queued. `None` if there was nothing to look at.
    #[inline]
    pub(super) fn flush(
        &mut self,
        now: Instant,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Option<Activity> {
        let mut activity = None;
        while let Some(peer) = peers.next_carried(Carrier::Ring) {
            self.watch(peer, now);
            let ring = &mut self.rings[peer];
            let replied = ring.flush(peer, router, peers);
            activity = activity.max(Some(if replied == Ok(true) {
                Activity::Awaited
            } else {
                Activity::Quiet
            }));
            let is_over = replied.is_err()
                || peers.intent(peer) != Intent::Keep
                || ring.bell.is_none()
                    && !peers.is_paused(peer)
                    && ring.end.poll().unwrap_or(0) == 0;
            if is_over {
                self.close(peer, router, peers);
            }
        }
        activity
    }

    /// False once the ring has been closed, though its bell may linger.
    pub(super) fn is_bell_of(&self, bell: Peer, peer: Peer) -> bool {
        self.rings.get(peer).is_some_and(|ring| ring.bell == Some(bell))
    }

    fn close(&mut self, peer: Peer, router: &mut Router, peers: &mut Peers) {
        let Some(mut ring) = self.rings.place(peer).take() else { return };
        self.watched.retain(|&other| other != peer);
        self.count -= 1;
        router.claimed(peer, ring.end.recall(), peers);
        router.consumed(peer, ring.end.consumed().unwrap_or(ring.reported), peers);
        router.closed(peer, peers);
        peers.remove(peer);
        if let Some(bell) = ring.bell {
            peers.abort(bell);
        }
    }
}

impl Ring {
    #[inline]
    fn attend(&mut self, attention: Attention) {
        if std::mem::replace(&mut self.attention, attention) != attention {
            self.end.attend(attention);
        }
    }

    #[inline]
    fn poll(
        &mut self,
        peer: Peer,
        now: Instant,
        buffer: &mut Vec<u8>,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Activity {
        match self.exchange(peer, buffer, router, peers) {
            Ok(false) => return Activity::None,
            Ok(true) if self.bell.is_some() => {}
            // The flush will see whether this was the last of it.
            Ok(true) => peers.touch(peer),
            Err(Corrupt) => peers.abort(peer),
        }
        self.last_active = now;
        self.attend(Attention::Awake);
        if self.is_lazy { Activity::Quiet } else { Activity::Awaited }
    }

    /// True if anything moved.
    #[inline]
    fn exchange(
        &mut self,
        peer: Peer,
        buffer: &mut Vec<u8>,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Result<bool, Corrupt> {
        // In this order, the home knows of every claim that came before a request.
        let ready = self.end.poll()?;
        let claims = self.end.new_claims()?;
        if let Some(position) = claims {
            router.claimed(peer, position, peers);
        }
        let reads = ready > 0 && !peers.is_paused(peer);
        if reads {
            buffer.clear();
            match router.server.body(peer) {
                Some(body) => self.end.read(body.missing().min(STEP_BYTES), &mut body.bytes),
                None => self.end.read(STEP_BYTES, buffer),
            };
            self.wake(Want::Room, peers);
            router.received(peer, buffer, peers);
        }
        let writes = !peers.outbox(peer).is_empty() && self.flush(peer, router, peers)?;
        self.report(peer, router, peers)?;
        Ok(claims.is_some() || reads || writes)
    }

    /// Tells the home how much has been read: in steps, and exactly when the ring is parked.
    #[inline]
    fn report(
        &mut self,
        peer: Peer,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Result<(), Corrupt> {
        let step = if self.attention == Attention::Parked { 1 } else { STEP_BYTES as u64 };
        if self.end.written() - self.reported >= step {
            let consumed = self.end.consumed()?;
            if consumed - self.reported >= step {
                self.reported = consumed;
                router.consumed(peer, consumed, peers);
            }
        }
        Ok(())
    }

    /// True if reply bytes were written.
    #[inline]
    fn flush(
        &mut self,
        peer: Peer,
        router: &mut Router,
        peers: &mut Peers,
    ) -> Result<bool, Corrupt> {
        let deals = peers.deals(peer);
        if !deals.frames.is_empty() {
            self.end.deal(&deals.frames)?;
            deals.frames.clear();
        }
        if std::mem::take(&mut deals.recall) {
            router.recalled(peer, self.end.recall(), peers);
        }
        for (descriptor, bell) in
            peers.take_descriptors(peer).into_iter().zip(self.bell.iter().cycle())
        {
            peers.pass(*bell, descriptor);
        }
        let before = self.end.written();
        peers.outbox(peer).drain(|bytes| {
            let mut total = 0;
            for step in bytes.chunks(STEP_BYTES) {
                let count = self.end.write(step)?;
                total += count;
                if count < step.len() {
                    break;
                }
            }
            Ok(total)
        })?;
        let replied = self.end.written() > before;
        if replied {
            self.wake(Want::Reply, peers);
        }
        Ok(replied)
    }

    #[inline]
    fn wake(&self, want: Want, peers: &mut Peers) {
        if let Some(bell) = self.bell.filter(|_| self.end.must_wake(want)) {
            let outbox = peers.to(bell);
            // A module that never reads its bell must not make this grow.
            if outbox.memory() < STEP_BYTES {
                outbox.push(&[0]);
            }
        }
    }
}
