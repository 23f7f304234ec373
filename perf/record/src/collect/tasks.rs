//! A thread's timeline, cut into the tasks of one of its patterns.

use super::account::Account;
use super::timeline::Timeline;
use crate::{Histogram, Span, Tasks, Thread};

/// A pattern that may turn out to be the thread's task pattern.
pub(super) struct Candidate {
    tasks: u64,
    /// Where the last task ended, or where the first began.
    cut: Account,
    /// When the tuple in hand came.
    delivered: Option<Account>,
    timeline: Timeline,
    times: Histogram,
}

impl Candidate {
    pub(super) fn new(cut: Account) -> Self {
        Self {
            tasks: 0,
            cut,
            delivered: None,
            timeline: Timeline::default(),
            times: Histogram::default(),
        }
    }

    /// The get is made again, and `tasks` have ended so far.
    pub(super) fn request(&mut self, tasks: u64, now: Account, weight: u16) {
        let ended = tasks.saturating_sub(self.tasks);
        let delivered = self.delivered.take();
        if ended == 0 {
            return;
        }
        let mut span = Span { tasks: ended, ..now.since(&self.cut) };
        if let Some(delivered) = delivered.filter(|_| ended == 1) {
            // Between tasks, a worker's own code only passes the time until it asks again.
            let polling = delivered.computing - self.cut.computing;
            span.computing_ns -= polling;
            span.waiting_ns += polling;
            span.task_ns = now.now - delivered.now;
            self.times.record(span.task_ns, weight.max(1).into());
        } else {
            span.task_ns = span.computing_ns + span.transfer_ns / 2;
        }
        self.timeline.push(span);
        (self.tasks, self.cut) = (tasks, now);
    }

    /// The get returns.
    pub(super) fn answer(&mut self, has_tuple: bool, now: Account) {
        self.delivered = has_tuple.then_some(now);
        if self.tasks == 0 {
            self.cut = now;
        }
    }

    pub(super) fn finish(self, object: usize) -> Option<Thread> {
        let tasks = Tasks { object, count: self.tasks, times: (&self.times).into() };
        (self.tasks > 0).then_some(Thread { tasks: Some(tasks), timeline: self.timeline.spans })
    }
}

/// The pattern whose tasks cover most of the thread's life. Of several that are close, the first
/// used is the outer loop.
pub(super) fn choose(candidates: Vec<Thread>) -> Option<Thread> {
    let cover = |thread: &Thread| thread.timeline.iter().map(Span::length_ns).sum::<u64>();
    let most = candidates.iter().map(cover).max()?;
    candidates.into_iter().find(|thread| cover(thread) >= most - most / 4)
}
