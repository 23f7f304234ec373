//! The connections whose files are open for writing. What a module has written is not settled
//! while one of its own makes progress.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::limits::FINISH_TIME;

#[derive(Default)]
pub(crate) struct Writers {
    by_number: RefCell<BTreeMap<u64, Entry>>,
    next_number: Cell<u64>,
    one_ended: Notify,
}

struct Entry {
    module: u32,
    progressed: Instant,
    /// What to say if the connection gets no further.
    at_risk: Option<String>,
}

impl Writers {
    pub(crate) fn add(&self, module: u32) -> Writer<'_> {
        let number = self.next_number.replace(self.next_number.get() + 1);
        let entry = Entry { module, progressed: Instant::now(), at_risk: None };
        self.by_number.borrow_mut().insert(number, entry);
        Writer { all: self, number }
    }

    /// Waits until the chosen modules' connections have ended or stalled, and returns what the
    /// stalled ones have not written.
    pub(crate) async fn settle(&self, chosen: impl Fn(u32) -> bool) -> Vec<(u32, String)> {
        let start = Instant::now();
        let deadline = || {
            let all = self.by_number.borrow();
            let latest = all.values().filter(|it| chosen(it.module)).map(|it| it.progressed).max();
            latest.map(|it| it.max(start) + FINISH_TIME).filter(|&it| it > Instant::now())
        };
        while let Some(deadline) = deadline() {
            let _ = timeout_at(deadline, self.one_ended.notified()).await;
        }
        let mut all = self.by_number.borrow_mut();
        let stalled = all.values_mut().filter(|it| chosen(it.module));
        stalled.filter_map(|it| Some((it.module, it.at_risk.take()?))).collect()
    }
}

pub(crate) struct Writer<'a> {
    all: &'a Writers,
    number: u64,
}

impl Writer<'_> {
    /// Records what is lost if this connection gets no further, and returns the last such record.
    pub(crate) fn risks(&self, loss: Option<String>) -> Option<String> {
        let mut all = self.all.by_number.borrow_mut();
        std::mem::replace(&mut all.get_mut(&self.number)?.at_risk, loss)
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
