//! The regular survey of the daemons' counters.

use std::collections::BTreeSet;
use std::time::Instant;

use sng_wire::control;

use super::context::Context;
use crate::limits::STATUS_TIME;

pub struct Survey {
    began: Instant,
    /// Each daemon that has yet to answer, after its host.
    answers_due: BTreeSet<(usize, usize)>,
    /// In the last survey, one may have had something on its way to another host.
    pub is_sending: bool,
}

impl Survey {
    pub fn new(now: Instant) -> Self {
        Self { began: now, answers_due: BTreeSet::new(), is_sending: false }
    }

    pub fn is_under_way(&self) -> bool {
        !self.answers_due.is_empty()
    }

    /// When the next is due.
    pub fn deadline(&self, cx: &Context) -> Option<Instant> {
        let is_idle = cx.is_running() && !cx.is_suspended && !self.is_under_way();
        is_idle.then(|| self.began + STATUS_TIME)
    }

    pub fn begin(&mut self, cx: &mut Context) {
        *self = Self::new(cx.now);
        for daemon in 0..cx.layout.daemons.len() {
            let host = cx.layout.daemons[daemon].host;
            if cx.hosts.is_serving(host) {
                self.answers_due.insert((host, daemon));
                cx.order_daemon(daemon, control::Order::Status);
            }
        }
    }

    pub fn answered(&mut self, cx: &Context, daemon: usize, is_sending: bool) {
        self.is_sending |= is_sending;
        self.answers_due.remove(&(cx.layout.daemons[daemon].host, daemon));
    }

    /// The run goes on without this host, so no survey may wait for it.
    pub fn forget(&mut self, host: usize) {
        self.answers_due.extract_if((host, 0)..=(host, usize::MAX), |_| true).for_each(drop);
    }
}
