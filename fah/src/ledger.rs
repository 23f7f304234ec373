//! What is remembered of the changes in a run that recovers: each thread's last, and each file's count.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use sng_wire::file::Stamp;
use sng_wire::journal::Receipt;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::outcome::{Failure, Made};

pub(crate) type Answer = Result<Made, Failure>;

type Last = Option<(Stamp, Answer)>;

/// A module's number, and that of a thread in it.
type Thread = (u32, u32);

/// A thread journals one change before it makes the next, so one will do.
#[derive(Default)]
pub(crate) struct Ledger(RefCell<HashMap<Thread, Arc<Mutex<Last>>>>);

impl Ledger {
    /// Waits for any change that a predecessor has left in flight.
    pub(crate) async fn turn(&self, module: u32, stamp: Stamp) -> Turn {
        let key = (module, stamp.token.thread.get());
        let last = self.0.borrow_mut().entry(key).or_default().clone();
        Turn { last: last.lock_owned().await, stamp }
    }
}

/// One thread's right to make a change.
pub(crate) struct Turn {
    last: OwnedMutexGuard<Last>,
    stamp: Stamp,
}

pub(crate) enum Precedent<'a> {
    None,
    /// The change has been made. If a later one has too, nobody is left to hear this.
    Made(&'a Answer),
    /// Another change has been made in its place.
    Other,
}

impl Turn {
    pub(crate) fn precedent(&self) -> Precedent<'_> {
        let change = self.stamp.token.change;
        match &*self.last {
            Some((last, _)) if last.token.change == change && last.digest != self.stamp.digest => {
                Precedent::Other
            }
            Some((last, answer)) if last.token.change >= change => Precedent::Made(answer),
            _ => Precedent::None,
        }
    }

    pub(crate) fn remember(mut self, answer: Answer) {
        *self.last = Some((self.stamp, answer));
    }
}

/// One regular file's changes.
#[derive(Default)]
pub(crate) struct Changes {
    count: u64,
    /// A checkpoint has its length, so a resumed run would cut off what is added.
    pub(crate) is_anchored: bool,
}

impl Changes {
    pub(crate) fn add(&mut self, file: u32, length: u64) -> Receipt {
        self.count += 1;
        Receipt { file: file.into(), ordinal: self.count.into(), length: length.into() }
    }

    /// Whether any journal has heard of the file.
    pub(crate) fn is_known(&self) -> bool {
        self.is_anchored || self.count > 0
    }
}

#[cfg(test)]
mod tests {
    use sng_wire::journal::Token;

    use super::*;

    #[tokio::test]
    async fn a_change_is_new_only_if_its_thread_has_not_got_that_far() {
        let ledger = Ledger::default();
        let turn = async |module, thread: u32, change: u64, digest: u64| {
            let token = Token { thread: thread.into(), change: change.into() };
            ledger.turn(module, Stamp { attempt: 0.into(), token, digest: digest.into() }).await
        };
        turn(1, 0, 5, 9).await.remember(Ok(Made { value: 7, receipt: Receipt::default() }));
        for (change, digest) in [(5, 9), (4, 8)] {
            let turn = turn(1, 0, change, digest).await;
            assert!(matches!(turn.precedent(), Precedent::Made(Ok(Made { value: 7, .. }))));
        }
        assert!(matches!(turn(1, 0, 5, 8).await.precedent(), Precedent::Other));
        for (module, thread, change) in [(1, 0, 6), (1, 1, 5), (2, 0, 5)] {
            assert!(matches!(turn(module, thread, change, 9).await.precedent(), Precedent::None));
        }
    }
}
