//! The times of one client: how long its requests were held, and its latencies for watchers.
//!
//! It reads the clock itself, since the time that a driver gives is as old as its last sleep.

use std::time::Instant;

use sng_store::limits::TIMED_OBJECTS;
use sng_store::{Sampler, Stopwatch, Store};
use sng_wire::frame::Outcome;

use crate::connection::{Caller, Peer, Peers};

/// For a client that has asked to be told.
#[derive(Clone, Copy, Default)]
pub(super) enum Hold {
    #[default]
    Untimed,
    Free,
    Since(Instant),
}

impl Hold {
    #[inline]
    pub(super) fn begin(&mut self) {
        if let Self::Free = self {
            *self = Self::Since(Instant::now());
        }
    }

    /// To be followed at once by the request's answer.
    #[inline]
    pub(super) fn end(&mut self, peer: Peer, peers: &mut Peers) {
        if let Self::Since(since) = *self {
            *self = Self::Free;
            let held = u64::try_from(since.elapsed().as_nanos()).unwrap_or(u64::MAX);
            Caller { peer, tag: 0 }.reply(Outcome::Held, &[], &held.to_le_bytes(), peers);
        }
    }
}

#[derive(Default)]
struct Taker {
    stopwatch: Stopwatch,
    waiting_since: Option<Instant>,
}

/// What a module's own thread would keep if it had the store, by object.
#[derive(Default)]
pub(super) struct Latencies {
    pub(super) module: u32,
    takers: Vec<Taker>,
}

impl Latencies {
    #[inline]
    fn at<'a>(&mut self, store: &'a Store, object: u32) -> Option<(&mut Taker, Sampler<'a>)> {
        let sampler = store.sampler(object, self.module).ok().filter(|_| object < TIMED_OBJECTS)?;
        self.takers.resize_with(self.takers.len().max(object as usize + 1), Taker::default);
        Some((&mut self.takers[object as usize], sampler))
    }

    #[inline]
    pub(super) fn asks(&mut self, store: &Store, object: u32) {
        self.at(store, object)
            .into_iter()
            .for_each(|(taker, sampler)| taker.stopwatch.asks(sampler));
    }

    /// A pipe's reader may watch before it receives, which is all one wait.
    pub(super) fn waits(&mut self, object: u32) {
        self.takers
            .get_mut(object as usize)
            .map(|it| it.waiting_since.get_or_insert_with(Instant::now));
    }

    /// It takes tuples that we do not see, so its task does not last until its next request.
    pub(super) fn lose_track(&mut self, object: u32) {
        self.takers.get_mut(object as usize).map(std::mem::take);
    }

    /// A wait that is given up does not count.
    pub(super) fn gives_up(&mut self, object: u32) {
        self.takers.get_mut(object as usize).map(|it| it.waiting_since.take());
    }

    #[inline]
    pub(super) fn took(&mut self, store: &Store, object: u32, items: u32) {
        if let Some((taker, sampler)) = self.at(store, object) {
            taker.stopwatch.took(sampler, items, taker.waiting_since.take());
        }
    }
}
