//! Which thread has which of the store's tapes.

use sng_store::limits::TAPED_BYTES;
use sng_store::{Store, TapeReader};

pub(crate) struct Lent<T> {
    pub(crate) reader: TapeReader,
    pub(crate) thread: T,
    member: u32,
    /// Its process has ended, perhaps in the middle of a call.
    pub(crate) is_orphan: bool,
    /// It stays shut.
    is_revoked: bool,
}

/// `T` names a thread.
pub(crate) struct Tapes<T> {
    free: Vec<TapeReader>,
    pub(crate) lent: Vec<Lent<T>>,
    are_shut: bool,
    pub(crate) buffer: Box<[u8; TAPED_BYTES]>,
}

impl<T: Copy> Tapes<T> {
    pub(crate) fn new(store: &Store) -> Self {
        let free = TapeReader::all(store).into_iter().rev().collect();
        Self { free, lent: Vec::new(), are_shut: false, buffer: Box::new([0; _]) }
    }

    pub(crate) fn lend(&mut self, thread: T, member: u32, store: &Store) -> Option<u64> {
        let reader = self.free.pop_if(|it| it.lend(store).is_ok())?;
        let number = reader.number();
        reader.set_shut(store, self.are_shut);
        self.lent.push(Lent { reader, thread, member, is_orphan: false, is_revoked: false });
        Some(number)
    }

    pub(crate) fn set_shut(&mut self, store: &Store, are_shut: bool) {
        if std::mem::replace(&mut self.are_shut, are_shut) != are_shut {
            self.lent.iter().for_each(|it| it.reader.set_shut(store, are_shut || it.is_revoked));
        }
    }

    pub(crate) fn revoke(&mut self, store: &Store, chosen: impl Fn(T) -> bool) {
        for lent in self.lent.iter_mut().filter(|it| chosen(it.thread)) {
            lent.is_revoked = true;
            lent.reader.set_shut(store, true);
        }
    }

    pub(crate) fn member_ended(&mut self, member: u32) {
        self.lent.iter_mut().filter(|it| it.member == member).for_each(|it| it.is_orphan = true);
    }

    /// The bytes that wait on all of them.
    #[inline]
    pub(crate) fn unread(&self, store: &Store) -> u64 {
        self.lent.iter().fold(0, |sum, it| sum.saturating_add(it.reader.unread(store)))
    }

    /// Takes back those that have been collected for the last time. That holds for `orphans` too if
    /// every take has been counted since their deaths.
    pub(crate) fn take_back(&mut self, store: &Store, orphans: bool) {
        let is_over = |it: &Lent<T>| orphans && it.is_orphan || it.reader.is_finished(store);
        let done = self.lent.extract_if(.., |it| is_over(it) && it.reader.unread(store) == 0);
        self.free.extend(done.map(|it| it.reader));
    }
}
