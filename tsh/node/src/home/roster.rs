//! The joiners that a home has at present, and which of their gets wait for a task.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use sng_wire::journal::Role;

use crate::connection::Peer;
use crate::journal::Journals;
use crate::limits::JOINER_PAUSES;

/// How one connection of a joiner asks for tasks.
#[derive(Default)]
pub(super) struct Appetite {
    /// It has been ready to wait for one, so a get that is not belongs to a burst.
    pub(super) has_waited: bool,
    /// It has been given a task, and has not been told of a miss since.
    pub(super) is_fed: bool,
    /// The space and the pattern of its get, until that has a task.
    pub(super) wanted: Option<(u32, Vec<u8>)>,
    /// The space and the pattern's hash that it has watched between tasks.
    pub(super) watched: Option<(u32, u64)>,
}

#[derive(Default)]
pub(super) struct Roster {
    /// The modules from here on are joiners.
    first: usize,
    pub(super) present: BTreeSet<u32>,
    /// Those of them that get no more tasks, each with any complaint of its program.
    pub(super) leaving: BTreeMap<u32, Option<&'static str>>,
    pub(super) appetites: BTreeMap<Peer, Appetite>,
    /// The connections whose gets wait, the next to be tried first.
    pub(super) parked: VecDeque<Peer>,
    /// Those that wait with tasks in hand, and when their joiners are to be dismissed.
    pub(super) starving: BTreeMap<Peer, Option<Instant>>,
    /// An errand may have ended, or a joiner be free to go.
    pub(super) is_stirred: bool,
    /// The tries that have found only names of different kinds.
    pub(super) defeats: u64,
    seats: Option<usize>,
    pause: Duration,
    next_look: Option<Instant>,
}

impl Roster {
    pub(super) fn new(first: usize) -> Self {
        Self { first, ..Self::default() }
    }

    /// Whether the module is a joiner, or has been one.
    #[inline]
    pub(super) fn has(&self, module: u32, journals: &Journals) -> bool {
        (self.first..journals.modules.len()).contains(&(module as usize))
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.parked.is_empty() && self.next_look.is_none() && !self.is_stirred
    }

    /// How many end markers there may be: one for each thread of the first workers. Those may have yet
    /// to make a call, so each counts for at least as many as a joiner has.
    pub(super) fn seats(&mut self, journals: &Journals) -> usize {
        *self.seats.get_or_insert_with(|| {
            let joiners =
                self.present.iter().map(|&it| journals.modules[it as usize].threads.len());
            let least = joiners.fold(1, usize::max);
            let workers =
                journals.modules[..self.first].iter().filter(|it| it.role != Role::Master);
            workers.map(|it| it.threads.len().max(least)).sum()
        })
    }

    pub(super) fn recount_seats(&mut self) {
        self.seats = None;
    }

    /// A joiner has been given a task, so more are likely to come soon.
    pub(super) fn hurry(&mut self) {
        self.pause = Duration::ZERO;
    }

    /// The waiting get that is due to be tried again, if any.
    pub(super) fn take_due(&mut self, now: Instant) -> Option<Peer> {
        if self.parked.is_empty() {
            self.next_look = None;
            return None;
        }
        if self.next_look.is_none() {
            self.pause = (2 * self.pause).clamp(JOINER_PAUSES[0], JOINER_PAUSES[1]);
            self.next_look = Some(now + self.pause);
        }
        self.next_look.take_if(|due| *due <= now).and_then(|_| self.parked.pop_front())
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.starving.values().flatten().copied().chain(self.next_look).min()
    }

    pub(super) fn remove(&mut self, module: u32) {
        self.is_stirred |= self.present.remove(&module);
        self.leaving.remove(&module);
    }

    pub(super) fn closed(&mut self, peer: Peer) {
        if self.appetites.remove(&peer).is_some() {
            self.parked.retain(|&other| other != peer);
            self.starving.remove(&peer);
        }
    }
}
