//! The connections whose files are open for writing. What a module has written is not settled
//! while one of its own lasts.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::limits::FINISH_TIME;

#[derive(Default)]
pub(crate) struct Writers {
    by_number: RefCell<BTreeMap<u64, Entry>>,
    next_number: Cell<u64>,
    one_ended: Notify,
    settled: RefCell<BTreeSet<u32>>,
    /// Only for the modules that can be replaced.
    latest: RefCell<BTreeMap<u32, Attempt>>,
}

#[derive(Default)]
struct Attempt {
    number: u32,
    /// What to say of the output that it held when a connection ended.
    unflushed: Option<String>,
}

struct Entry {
    module: u32,
    progressed: Instant,
    /// What to say if the connection gets no further.
    at_risk: Option<String>,
}

impl Writers {
    /// A replacement writes all that its predecessors held, so they have lost nothing.
    pub(crate) fn enlist(&self, module: u32, attempt: u32) {
        let mut latest = self.latest.borrow_mut();
        let latest = latest.entry(module).or_default();
        if attempt > latest.number {
            *latest = Attempt { number: attempt, unflushed: None };
            self.by_number.borrow_mut().retain(|_, entry| entry.module != module);
            self.one_ended.notify_waiters();
        }
    }

    pub(crate) fn take_unflushed(&self, chosen: impl Fn(u32) -> bool) -> Vec<(u32, String)> {
        let mut latest = self.latest.borrow_mut();
        let chosen = latest.iter_mut().filter(|(module, _)| chosen(**module));
        chosen.filter_map(|(module, it)| Some((*module, it.unflushed.take()?))).collect()
    }

    /// The connection of an attempt that has been replaced counts for nothing.
    pub(crate) fn add(&self, module: u32, attempt: Option<u32>) -> Writer<'_> {
        let number = self.next_number.replace(self.next_number.get() + 1);
        let entry = Entry { module, progressed: Instant::now(), at_risk: None };
        if attempt.is_none() || attempt == self.latest.borrow().get(&module).map(|it| it.number) {
            self.by_number.borrow_mut().insert(number, entry);
        }
        Writer { all: self, number, module }
    }

    /// Waits until every connection has ended or stalled, and returns what the stalled ones have
    /// not written.
    pub(crate) async fn settle_all(&self) -> Vec<(u32, String)> {
        let start = Instant::now();
        self.await_ends(|entry| Some(entry.progressed.max(start) + FINISH_TIME)).await;
        let mut all = self.by_number.borrow_mut();
        all.values_mut().filter_map(|it| Some((it.module, it.at_risk.take()?))).collect()
    }

    /// The same for a module that has ended, whose readers are due. A connection that lasts belongs
    /// to a process that it has left behind, so progress earns it no more time.
    pub(crate) async fn settle(&self, module: u32) -> Vec<(u32, String)> {
        let start = Instant::now();
        self.await_ends(|entry| (entry.module == module).then_some(start + FINISH_TIME)).await;
        self.settled.borrow_mut().insert(module);
        let loss = |entry: &mut Entry| {
            let is_busy = entry.progressed > start;
            let busy = is_busy.then(|| "has left a process behind that is still writing".into());
            Some((module, entry.at_risk.take().or(busy)?))
        };
        let mut all = self.by_number.borrow_mut();
        all.values_mut().filter(|it| it.module == module).filter_map(loss).collect()
    }

    /// Whether the module's readers have been let go, so that they miss whatever it writes now.
    pub(crate) fn is_settled(&self, module: u32) -> bool {
        self.settled.borrow().contains(&module)
    }

    async fn await_ends(&self, deadline: impl Fn(&Entry) -> Option<Instant>) {
        let latest = || self.by_number.borrow().values().filter_map(&deadline).max();
        while let Some(deadline) = latest().filter(|&it| it > Instant::now()) {
            let _ = timeout_at(deadline, self.one_ended.notified()).await;
        }
    }
}

pub(crate) struct Writer<'a> {
    all: &'a Writers,
    number: u64,
    module: u32,
}

impl Writer<'_> {
    /// Records what is lost if this connection gets no further, and returns the last such record.
    pub(crate) fn risks(&self, loss: Option<String>) -> Option<String> {
        let mut all = self.all.by_number.borrow_mut();
        std::mem::replace(&mut all.get_mut(&self.number)?.at_risk, loss)
    }

    /// Returns what has been lost with the connection, unless a replacement may yet write that.
    pub(crate) fn end(self) -> Option<String> {
        let loss = self.risks(None)?;
        let mut latest = self.all.latest.borrow_mut();
        let Some(attempt) = latest.get_mut(&self.module) else { return Some(loss) };
        attempt.unflushed.get_or_insert(loss);
        None
    }

    pub(crate) fn progresses(&self) {
        let mut all = self.all.by_number.borrow_mut();
        all.entry(self.number).and_modify(|it| it.progressed = Instant::now());
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.all.by_number.borrow_mut().remove(&self.number);
        self.all.one_ended.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_attempt_loses_what_it_held() {
        let writers = Writers::default();
        let holding = |attempt: u32| {
            writers.enlist(1, attempt);
            let writer = writers.add(1, Some(attempt));
            writer.risks(Some(attempt.to_string()));
            writer
        };
        assert_eq!(holding(0).end(), None);
        let (lingering, last) = (holding(1), holding(2));
        assert_eq!((lingering.end(), holding(1).end()), (None, None));
        assert_eq!(writers.take_unflushed(|_| true), []);
        assert_eq!(last.end(), None);
        assert_eq!(writers.take_unflushed(|_| true), [(1, "2".into())]);
    }
}
