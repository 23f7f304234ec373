//! How a thread has spent its time, up to one moment.

use crate::Span;

/// A thread's time so far, by its use.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    pub(super) now: u64,
    pub(super) computing: u64,
    pub(super) transfer: u64,
    pub(super) waiting: u64,
}

impl Account {
    /// Up to `until`: at most `waiting`, at most `transfer` of the rest, and then computing.
    pub(super) fn advance(&mut self, until: u64, waiting: u64, transfer: u64) {
        let time = until.saturating_sub(self.now);
        let waiting = waiting.min(time);
        let transfer = transfer.min(time - waiting);
        self.now += time;
        self.waiting += waiting;
        self.transfer += transfer;
        self.computing += time - waiting - transfer;
    }

    pub(super) fn since(&self, earlier: &Self) -> Span {
        Span {
            start_ns: earlier.now,
            computing_ns: self.computing - earlier.computing,
            transfer_ns: self.transfer - earlier.transfer,
            waiting_ns: self.waiting - earlier.waiting,
            ..Span::default()
        }
    }
}
