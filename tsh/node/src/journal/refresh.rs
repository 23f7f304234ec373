//! A fetch that comes before each task's get belongs to the prologue the first time. There it must
//! give a replacement what it found last.

use std::io;

use serde::{Deserialize, Serialize};
use sng_wire::journal::{Answer, Call, Entry};
use sng_wire::tasks::hash;

use super::rope::Rope;
use super::shelf::Shelf;

/// The last so many questions of a prologue are kept fresh.
const QUESTIONS: usize = 16;

/// Those of a prologue's fetches that a finished task has repeated: where each begins, and the later entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Updates(Vec<(u64, Vec<u8>)>);

#[derive(Default)]
pub(super) struct Refresher {
    /// Where the prologue ends whose fetches these are.
    end: Option<u64>,
    fetches: Vec<(u64, u64)>,
    /// Bloom filters of those, and of the fetches since the last task ended.
    wanted: u64,
    seen: u64,
}

#[inline]
fn key(Entry { question, answer, .. }: &Entry<'_>) -> Option<u64> {
    let is_fetch = matches!(question.call, Call::Get | Call::Read) && *answer == Answer::Done;
    let kind = u64::from(question.object) << 8 | question.call as u64;
    is_fetch.then(|| hash(question.text) ^ kind.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn bit(key: u64) -> u64 {
    1 << (key >> 58)
}

impl Refresher {
    #[inline]
    pub(super) fn note(&mut self, entry: &Entry<'_>) {
        if self.end.is_none() || self.wanted != 0 {
            self.seen |= key(entry).map_or(0, bit);
        }
    }

    /// To come before the entries from `start` on are dropped.
    #[inline]
    pub(super) fn salvage(
        &mut self,
        (rope, start): (&Rope, u64),
        updates: &mut Updates,
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        if self.end != Some(start) {
            updates.0.retain(|it| it.0 < start);
            self.survey((rope, start), shelf)?;
        }
        if std::mem::take(&mut self.seen) & self.wanted == 0 {
            return Ok(());
        }
        rope.entries(start, shelf, |_, entry, _| {
            if let Some(&(_, at)) = self.fetches.iter().find(|it| Some(it.0) == key(entry)) {
                let mut bytes = Vec::new();
                entry.write(&mut bytes);
                updates.0.retain(|it| it.0 != at);
                updates.0.push((at, bytes));
            }
            Ok(true)
        })
    }

    #[cold]
    fn survey(&mut self, (rope, end): (&Rope, u64), shelf: &mut Shelf) -> io::Result<()> {
        let mut fetches = Vec::<(u64, u64)>::new();
        rope.entries(0, shelf, |position, entry, _| {
            if let Some(key) = key(entry).filter(|_| position < end) {
                fetches.retain(|it| it.0 != key);
                fetches.truncate(QUESTIONS - 1);
                fetches.insert(0, (key, position));
            }
            Ok(position < end)
        })?;
        let wanted = fetches.iter().fold(0, |bits, it| bits | bit(it.0));
        *self = Self { end: Some(end), fetches, wanted, seen: u64::MAX };
        Ok(())
    }
}

impl Updates {
    /// What stands for the prologue's entry at this position, if anything does.
    pub(super) fn at(&self, position: u64) -> Option<Entry<'_>> {
        Entry::parse(&self.0.iter().find(|it| it.0 == position)?.1).ok()?
    }
}
