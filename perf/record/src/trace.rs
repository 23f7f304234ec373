//! How a module's thread tells its host's agent of its calls, in a run that is being recorded.
//!
//! The thread connects to the socket that [`VARIABLE`] names, and after the handshake is passed a
//! [`Region`]. It writes there and never waits. The agent reads now and then, and once more when
//! the socket closes, so a crash loses nothing.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use sng_shm::Region;
pub use sng_wire::tasks::{PATTERNS, Pattern};

/// The environment variable that holds the name of the agent's abstract Unix socket.
pub const VARIABLE: &str = "SNG_INTERNAL_RECORDER";

/// The agent's identity in the handshake.
pub const IDENTITY: u32 = u32::MAX;

/// The version of the layout. A library that knows another records nothing.
pub const FORMAT: u64 = 1;

/// A module's bindings that are told apart. All later ones share the number after these.
pub const BINDINGS: u8 = 127;

/// The largest payload of each class of calls.
pub const SIZE_CLASSES: [u64; 7] = [64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, u64::MAX];

/// Events that may be unread.
pub const EVENTS: u64 = 4096;

/// The region's length, and where its words begin. Both are part of the format.
const REGION_BYTES: usize = 388 * 1024;
const WORDS_AT: u64 = 4096;
const WORDS: u64 = (REGION_BYTES as u64 - WORDS_AT) / 8;

const EVENT_WORDS: usize = 8;
const TALLIES: usize = (BINDINGS as usize + 1) * Operation::ALL.len() * SIZE_CLASSES.len();
const PATTERNS_AT: usize = 32;
const TALLIES_AT: usize = 64;
const EVENTS_AT: usize = TALLIES_AT + 2 * TALLIES;

const _: () = assert!(PATTERNS_AT + 2 * PATTERNS <= TALLIES_AT);
const _: () = assert!(EVENTS_AT as u64 + EVENTS * EVENT_WORDS as u64 <= WORDS);

/// Nanoseconds on the clock that a host's processes share.
#[inline]
pub fn now() -> u64 {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(0, |time| {
        u64::try_from(std::time::Duration::from(time).as_nanos()).unwrap_or(u64::MAX)
    })
}

/// What a call does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Puts a tuple.
    Put,
    /// Takes a tuple.
    Get,
    /// Copies a tuple, or reads from a file.
    Read,
    /// A get or a read that was not to wait, and found nothing.
    Miss,
    /// Writes to a pipe.
    Send,
    /// Reads from a pipe.
    Receive,
    /// Writes to a file.
    Write,
    /// Anything else, such as an open, a close, or a call that failed.
    #[default]
    Other,
}

impl Operation {
    const ALL: [Self; 8] = {
        use Operation::*;
        [Put, Get, Read, Miss, Send, Receive, Write, Other]
    };

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["put", "get", "read", "miss", "send", "receive", "write", "other"][self as usize]
    }
}

/// The index in [`SIZE_CLASSES`] of a payload.
#[inline]
pub fn size_class(bytes: u64) -> usize {
    let bits = (bytes.saturating_sub(1) | 63).ilog2() as usize + 1;
    (bits - 6).div_ceil(3).min(SIZE_CLASSES.len() - 1)
}

/// A call that was timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// When it was made.
    pub start: u64,
    /// When it returned.
    pub end: u64,
    /// How long its object's home held it, by the home's clock.
    pub held: u64,
    /// Its payload.
    pub bytes: u64,
    /// What it did.
    pub operation: Operation,
    /// An index into the module's bindings, up to [`BINDINGS`].
    pub binding: u8,
    /// How many calls it stands for.
    pub weight: u16,
    /// The calls since the last event.
    pub skipped: u64,
    /// How long those were held.
    pub skipped_held: u64,
    /// For a worker's get, its pattern's number, and how many tasks of that pattern have ended.
    pub pattern: Option<(u8, u64)>,
}

/// All calls of one kind, timed or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// An index into the module's bindings, up to [`BINDINGS`].
    pub binding: u8,
    /// What they did.
    pub operation: Operation,
    /// An index into [`SIZE_CLASSES`].
    pub size_class: usize,
    /// How many there were.
    pub count: u64,
    /// Their payloads together.
    pub bytes: u64,
}

/// Single values. The agent's lie in another cache line than the thread's.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    /// [`FORMAT`], as the agent knows it.
    Format = 0,
    /// Not zero if the thread is to look for tasks.
    IsWorker = 1,
    /// Events ever read.
    Read = 2,
    /// Set by the agent, and cleared by the thread: time the next calls.
    Prompt = 3,
    /// Events ever written.
    Written = 16,
    /// When the latest timed call was made.
    Entered = 17,
    /// When the thread ended, if it did so in order.
    Ended = 18,
}

/// One thread's region, from either side.
pub struct Trace(Region);

impl Trace {
    /// A new one, and the descriptor to pass to its thread.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let (trace, fd) =
            Region::create(c"sng-trace", REGION_BYTES).map(|(it, fd)| (Self(it), fd))?;
        trace.set(Word::Format, FORMAT);
        Ok((trace, fd))
    }

    /// Maps what [`Self::create`] has made, if it has this format.
    pub fn open(fd: OwnedFd) -> io::Result<Self> {
        let trace = Self(Region::open(fd.as_fd())?);
        let is_known = trace.0.size() == REGION_BYTES as u64 && trace.get(Word::Format) == FORMAT;
        is_known.then_some(trace).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    #[inline]
    fn words(&self) -> &[sng_shm::Word] {
        self.0.array(WORDS_AT, WORDS).expect("its size was checked")
    }

    /// Reads a single value.
    #[inline]
    pub fn get(&self, word: Word) -> u64 {
        self.words()[word as usize].acquire()
    }

    /// Writes a single value. Whoever reads it sees all that this side wrote before.
    #[inline]
    pub fn set(&self, word: Word, value: u64) {
        self.words()[word as usize].publish(value);
    }

    /// Counts a call. Only the thread may.
    #[inline]
    pub fn count(&self, binding: u8, operation: Operation, bytes: u64) {
        let kind = usize::from(binding & BINDINGS) * Operation::ALL.len() + operation as usize;
        let at = TALLIES_AT + 2 * (kind * SIZE_CLASSES.len() + size_class(bytes));
        for (word, more) in self.words()[at..at + 2].iter().zip([1, bytes]) {
            word.add(more);
        }
    }

    /// The kinds of call that have been counted.
    pub fn tallies(&self) -> impl Iterator<Item = Tally> {
        let kinds = (0..=BINDINGS).flat_map(|binding| Operation::ALL.map(|it| (binding, it)));
        let kinds = kinds.flat_map(|kind| (0..SIZE_CLASSES.len()).map(move |size| (kind, size)));
        let words = self.words()[TALLIES_AT..EVENTS_AT].as_chunks::<2>().0;
        kinds.zip(words).filter_map(|(((binding, operation), size_class), words)| {
            let [count, bytes] = words.each_ref().map(sng_shm::Word::get);
            (count > 0).then_some(Tally { binding, operation, size_class, count, bytes })
        })
    }

    /// Publishes the state of the pattern with this number.
    #[inline]
    pub fn set_pattern(&self, number: usize, pattern: Pattern) {
        let state = pattern.tasks << 9 | u64::from(pattern.has_open_task) << 8;
        let word = &self.words()[PATTERNS_AT + number % PATTERNS];
        word.set(state | u64::from(pattern.binding));
    }

    /// The state of each pattern.
    pub fn patterns(&self) -> [Pattern; PATTERNS] {
        std::array::from_fn(|number| {
            let state = self.words()[PATTERNS_AT + number].get();
            let [binding, open, ..] = state.to_le_bytes();
            Pattern { binding, tasks: state >> 9, has_open_task: open & 1 != 0 }
        })
    }

    /// How many more events fit.
    #[inline]
    pub fn room(&self) -> u64 {
        EVENTS.saturating_sub(self.get(Word::Written).wrapping_sub(self.get(Word::Read)))
    }

    /// Adds an event, for which there must be [room](Self::room).
    pub fn push(&self, event: &Event) {
        let &Event { start, end, held, bytes, skipped, skipped_held, .. } = event;
        let (pattern, tasks) = event.pattern.unwrap_or((u8::MAX, 0));
        let [low, high] = event.weight.to_le_bytes();
        let small = [event.operation as u8, event.binding, pattern, 0, low, high, 0, 0];
        let values =
            [start, end, held, bytes, skipped, skipped_held, tasks, u64::from_le_bytes(small)];
        let position = self.get(Word::Written);
        self.slot(position).iter().zip(values).for_each(|(word, it)| word.set(it));
        self.set(Word::Written, position.wrapping_add(1));
    }

    /// Takes the unread events, oldest first.
    pub fn drain(&self, mut take: impl FnMut(Event)) {
        let (read, count) = (self.get(Word::Read), EVENTS - self.room());
        for position in (0..count).map(|step| read.wrapping_add(step)) {
            let slot = self.slot(position);
            let [start, end, held, bytes, skipped, skipped_held, tasks, small] =
                std::array::from_fn(|at| slot[at].get());
            let [operation, binding, pattern, _, low, high, ..] = small.to_le_bytes();
            take(Event {
                start,
                end,
                held,
                bytes,
                operation: Operation::ALL[usize::from(operation) % Operation::ALL.len()],
                binding,
                weight: u16::from_le_bytes([low, high]),
                skipped,
                skipped_held,
                pattern: (usize::from(pattern) < PATTERNS).then_some((pattern, tasks)),
            });
        }
        self.set(Word::Read, read.wrapping_add(count));
    }

    fn slot(&self, position: u64) -> &[sng_shm::Word] {
        let index = usize::try_from(position % EVENTS).unwrap_or(0);
        &self.words()[EVENTS_AT + index * EVENT_WORDS..][..EVENT_WORDS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_ends_at_its_stated_size() {
        for (class, &size) in SIZE_CLASSES[..6].iter().enumerate() {
            assert_eq!([size, size + 1].map(size_class), [class, class + 1]);
        }
        assert_eq!([0, u64::MAX].map(size_class), [0, 6]);
    }

    #[test]
    fn what_one_mapping_writes_the_other_reads() {
        let (agent, fd) = Trace::create().unwrap();
        let thread = Trace::open(fd).unwrap();
        let (operation, binding) = (Operation::Write, BINDINGS);
        let event = |start| {
            let pattern = Some((7, start));
            Event { start, operation, binding, weight: 300, pattern, ..Event::default() }
        };
        for round in [0..10, 0..EVENTS] {
            round.clone().for_each(|start| thread.push(&event(start)));
            assert_eq!(thread.room(), EVENTS - round.end);
            let mut read = Vec::new();
            agent.drain(|event| read.push(event));
            assert_eq!(read, round.map(event).collect::<Vec<_>>());
        }
        [100, 200].into_iter().for_each(|bytes| thread.count(binding, operation, bytes));
        let tally = Tally { binding, operation, size_class: 1, count: 2, bytes: 300 };
        assert_eq!(agent.tallies().collect::<Vec<_>>(), [tally]);
        let pattern = Pattern { binding, tasks: 1 << 40, has_open_task: true };
        thread.set_pattern(7, pattern);
        assert_eq!(agent.patterns()[7], pattern);
    }
}
