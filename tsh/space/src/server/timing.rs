//! The latencies that watchers see: how long an object's takers work, and how long they wait.
//!
//! Like [a hold](super::hold), it reads the clock itself, but only for the few times that are sampled.

use std::time::{Duration, Instant};

use sng_wire::control::Times;

use super::clients::Clients;
use super::sampler::Sampler;
use crate::link::{ByPeer, Peer};

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Task,
    Wait,
}

struct Stopwatch {
    of: Measure,
    since: Instant,
    module: u32,
    weight: u64,
    /// The items that it was started for.
    items: u64,
}

/// That of one object. A taker goes round: it asks, may have to wait, and is given items.
#[derive(Default)]
pub(super) struct Timing {
    is_on: bool,
    tasks: Sampler,
    waits: Sampler,
    running: ByPeer<Stopwatch>,
    /// A pipe's reader may watch before it receives, which is all one wait.
    waiting_reader: Option<Peer>,
}

impl Timing {
    pub(super) fn new(is_on: bool) -> Self {
        Self { is_on, ..Self::default() }
    }

    /// It wants an item, so its task is over.
    #[inline]
    pub(super) fn asks(&mut self, peer: Peer) {
        if self.running.get(peer).is_some() {
            self.stop(peer, Measure::Task, 0);
        }
    }

    /// There is no item for it yet.
    #[inline]
    pub(super) fn must_wait(&mut self, peer: Peer, clients: &Clients) {
        if let Some(weight) = self.waits.choose() {
            self.start(peer, Measure::Wait, weight, 1, clients);
        }
    }

    /// It is given the item that it has waited for.
    #[inline]
    pub(super) fn wakes(&mut self, peer: Peer, clients: &Clients) {
        self.end_wait(peer);
        self.begin_task(peer, 1, clients);
    }

    /// It is given an item as soon as it has asked.
    #[inline]
    pub(super) fn finds(&mut self, peer: Peer, clients: &Clients) {
        self.skip_waits(peer, 1, clients);
        self.begin_task(peer, 1, clients);
    }

    /// It has claimed so many dealt tuples since the daemon last looked, and ended as many tasks.
    #[inline]
    pub(super) fn claims(&mut self, peer: Peer, count: u64, clients: &Clients) {
        if self.running.get(peer).is_some() {
            self.stop(peer, Measure::Task, count - 1);
        }
        self.skip_waits(peer, count, clients);
        self.begin_task(peer, 1, clients);
    }

    pub(super) fn asks_for_messages(&mut self, peer: Peer, clients: &Clients) {
        if self.waiting_reader.replace(peer) != Some(peer) {
            self.asks(peer);
            self.must_wait(peer, clients);
        }
    }

    /// It is sent so many at once, and has waited for the first alone.
    pub(super) fn gets_messages(&mut self, peer: Peer, count: u64, clients: &Clients) {
        self.waiting_reader = None;
        self.end_wait(peer);
        self.skip_waits(peer, count - 1, clients);
        self.begin_task(peer, count, clients);
    }

    /// A wait that is given up does not count. A task goes on, since a read may be given up too.
    pub(super) fn gives_up(&mut self, peer: Peer) {
        if self.running.get(peer).is_none_or(|it| it.of == Measure::Wait) {
            self.forget(peer);
        }
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.waiting_reader.take_if(|reader| *reader == peer);
        if self.running.get(peer).is_some() {
            *self.running.place(peer) = None;
        }
    }

    /// What was sampled in the time `elapsed` since the last call.
    pub(super) fn drain(&mut self, object: usize, elapsed: Duration) -> Times {
        Times { object, tasks: self.tasks.drain(elapsed), waits: self.waits.drain(elapsed) }
    }

    #[inline]
    fn end_wait(&mut self, peer: Peer) {
        if self.running.get(peer).is_some() {
            self.stop(peer, Measure::Wait, 0);
        }
    }

    #[inline]
    fn skip_waits(&mut self, peer: Peer, count: u64, clients: &Clients) {
        if let Some(weight) = self.waits.choose().filter(|_| self.is_on && count > 0) {
            self.waits.add((clients.module(peer), 0, weight * count));
        }
    }

    #[inline]
    fn begin_task(&mut self, peer: Peer, items: u64, clients: &Clients) {
        if let Some(weight) = self.tasks.choose() {
            self.start(peer, Measure::Task, weight, items, clients);
        }
    }

    #[cold]
    fn start(&mut self, peer: Peer, of: Measure, weight: u64, items: u64, clients: &Clients) {
        if self.is_on {
            let (since, module) = (Instant::now(), clients.module(peer));
            *self.running.place(peer) = Some(Stopwatch { of, since, module, weight, items });
        }
    }

    /// Items that shared one time, with `further` ones since the start, each get its mean.
    #[cold]
    fn stop(&mut self, peer: Peer, of: Measure, further: u64) {
        let Some(watch) = self.running.place(peer).take().filter(|it| it.of == of) else { return };
        let items = watch.items + further;
        let time = u64::try_from(watch.since.elapsed().as_nanos()).unwrap_or(u64::MAX);
        let sampler = if of == Measure::Task { &mut self.tasks } else { &mut self.waits };
        sampler.add((watch.module, time / items, watch.weight * items));
    }
}
