//! One call in a journal, and the memory that all of them take.

use bytes::Bytes;
use hashbrown::HashMap;
use sng_store::pattern::is_exact;
use sng_wire::tasks::hash;

use crate::tuple::Tuple;

/// What a call asked for, in brief: a name or a pattern, and the manner, in one space.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
pub(crate) struct Question {
    pub(super) object: u32,
    key: u64,
}

const TAKES: u64 = 1;
const WAITS: u64 = 2;
const WILD: u64 = 4;

impl Question {
    /// For a put or a clear.
    #[inline]
    pub(crate) fn of_name(object: u32, name: &[u8]) -> Self {
        Self { object, key: hash(name) & !(TAKES | WAITS | WILD) }
    }

    /// For a get or a read.
    #[inline]
    pub(crate) fn of_fetch(object: u32, pattern: &[u8], takes: bool, waits: bool) -> Self {
        let manner = u64::from(takes) * TAKES
            + u64::from(waits) * WAITS
            + u64::from(!is_exact(pattern)) * WILD;
        Self { object, key: Self::of_name(object, pattern).key | manner }
    }

    pub(super) fn takes(self) -> bool {
        self.key & TAKES != 0
    }

    pub(super) fn waits(self) -> bool {
        self.key & WAITS != 0
    }

    /// The same, but for whether it waits.
    pub(super) fn is_like(self, other: Self) -> bool {
        self.object == other.object && self.key | WAITS == other.key | WAITS
    }

    pub(super) fn is_wild(self) -> bool {
        self.key & WILD != 0
    }

    /// Its bit in a Bloom filter of one word.
    #[inline]
    pub(super) fn bit(self) -> u64 {
        1 << (self.key >> 58)
    }
}

/// What a call did.
#[derive(Clone)]
pub(crate) enum Event {
    Took(Tuple),
    /// A read, or any fetch that missed. It changed nothing, so a replay may leave it out.
    Saw(Option<Tuple>),
    Put {
        replaced: bool,
    },
    Cleared,
}

pub(super) struct Entry {
    pub(super) place: u64,
    pub(super) question: Question,
    /// How many times the same thing was seen.
    pub(super) times: u32,
    pub(super) event: Event,
}

const _: () = assert!(size_of::<Entry>() <= 128);

impl Entry {
    #[inline]
    pub(super) fn new(place: u64, question: Question, event: Event) -> Self {
        Self { place, question, times: 1, event }
    }

    pub(super) fn is_effect(&self) -> bool {
        !matches!(self.event, Event::Saw(_))
    }

    pub(super) fn has_seen(&self, seen: Option<&Tuple>) -> bool {
        match (&self.event, seen) {
            (Event::Saw(None), None) => true,
            (
                Event::Saw(Some(Tuple::Spilled { version: ours @ 1.., .. })),
                Some(Tuple::Spilled { version: theirs, .. }),
            ) => ours == theirs,
            (Event::Saw(Some(ours)), Some(theirs)) => {
                ours.name() == theirs.name() && ours.value() == theirs.value()
            }
            _ => false,
        }
    }

    /// Its bytes on the heap, with their version if other entries may share them.
    #[inline]
    fn heap(&self) -> Option<(&Bytes, u64)> {
        match &self.event {
            Event::Took(Tuple::Spilled { value, version, .. })
            | Event::Saw(Some(Tuple::Spilled { value, version, .. })) => Some((value, *version)),
            _ => None,
        }
    }

    /// Its cost, were nothing shared.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.heap().map_or(0, |(value, _)| value.len())
    }
}

/// The memory of a daemon's journals. A value that many workers have read counts once.
#[derive(Default)]
pub(super) struct Account {
    pub(super) bytes: usize,
    /// By version, with the number of entries that have each.
    shared: HashMap<u64, (Bytes, usize)>,
}

impl Account {
    pub(super) fn shared(&self, version: u64) -> Option<&Bytes> {
        self.shared.get(&version).map(|(value, _)| value)
    }

    #[inline]
    pub(super) fn charge(&mut self, entry: &Entry) {
        self.bytes += size_of::<Entry>();
        let Some((value, version)) = entry.heap() else { return };
        if version != 0 {
            let (_, entries) = self.shared.entry(version).or_insert_with(|| (value.clone(), 0));
            *entries += 1;
            if *entries > 1 {
                return;
            }
        }
        self.bytes += value.len();
    }

    #[inline]
    pub(super) fn refund(&mut self, entry: &Entry) {
        self.bytes -= size_of::<Entry>();
        let Some((value, version)) = entry.heap() else { return };
        match self.shared.get_mut(&version) {
            Some((_, entries @ 2..)) => *entries -= 1,
            _ => self.bytes -= self.shared.remove(&version).map_or(value.len(), |(it, _)| it.len()),
        }
    }
}
