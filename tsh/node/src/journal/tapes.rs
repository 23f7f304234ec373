//! Which thread has which of the store's tapes.

use sng_store::limits::TAPED_BYTES;
use sng_store::{Store, TapeReader};

use super::JournalId;

pub(super) struct Lent {
    pub(super) reader: TapeReader,
    pub(super) journal: JournalId,
    member: u32,
    /// Its process has ended, perhaps in the middle of a call.
    pub(super) is_orphan: bool,
    /// It stays shut.
    pub(super) is_revoked: bool,
}

pub(super) struct Tapes {
    free: Vec<TapeReader>,
    pub(super) lent: Vec<Lent>,
    are_shut: bool,
    pub(super) buffer: Box<[u8; TAPED_BYTES]>,
}

impl Tapes {
    pub(super) fn new(store: &Store) -> Self {
        let free = TapeReader::all(store).into_iter().rev().collect();
        Self { free, lent: Vec::new(), are_shut: false, buffer: Box::new([0; _]) }
    }

    pub(super) fn lend(&mut self, journal: JournalId, member: u32, store: &Store) -> Option<u64> {
        let reader = self.free.pop_if(|it| it.lend(store).is_ok())?;
        let number = reader.number();
        reader.set_shut(store, self.are_shut);
        self.lent.push(Lent { reader, journal, member, is_orphan: false, is_revoked: false });
        Some(number)
    }

    pub(super) fn set_shut(&mut self, store: &Store, are_shut: bool) {
        if std::mem::replace(&mut self.are_shut, are_shut) != are_shut {
            self.lent.iter().for_each(|it| it.reader.set_shut(store, are_shut || it.is_revoked));
        }
    }

    pub(super) fn revoke(&mut self, store: &Store, chosen: impl Fn(JournalId) -> bool) {
        for lent in self.lent.iter_mut().filter(|it| chosen(it.journal)) {
            lent.is_revoked = true;
            lent.reader.set_shut(store, true);
        }
    }

    pub(super) fn member_ended(&mut self, member: u32) {
        self.lent.iter_mut().filter(|it| it.member == member).for_each(|it| it.is_orphan = true);
    }

    /// Takes back those that are chosen, and have been collected.
    pub(super) fn take_back(&mut self, store: &Store, chosen: impl Fn(&Lent) -> bool) {
        let done = self.lent.extract_if(.., |it| chosen(it) && it.reader.unread(store) == 0);
        self.free.extend(done.map(|it| it.reader));
    }
}
