//! One thread's record, in memory that its host's agent shares.

use std::cell::RefCell;

use sng_wire::handshake;
use sng_wire::ring::Region;
use sng_wire::tasks::{Key, Tasks};
use sng_wire::trace::{Event, FORMAT, IDENTITY, Operation, Trace, Word, now};

use super::sampler::Sampler;
use super::{AGENT, Open};
use crate::fork;
use crate::socket::{Offer, Socket};

thread_local! {
    static SLOT: RefCell<Slot> = const { RefCell::new(Slot { generation: None, recorder: None }) };
}

struct Slot {
    /// That of the process in which the agent was asked. A forked child asks again.
    generation: Option<u32>,
    /// Missing if the agent would not serve. The calls then go on unrecorded.
    recorder: Option<Recorder>,
}

struct Recorder {
    trace: Trace,
    /// Its end tells the agent of the thread's.
    socket: Socket,
    sampler: Sampler,
    /// Present in a worker.
    tasks: Option<Tasks>,
    /// Calls since the last event.
    skipped: u64,
    /// How long those were held, and the call in progress.
    skipped_held: u64,
    held: u64,
}

/// Does nothing in an exit handler, or in a signal handler that has interrupted it.
#[inline]
fn with_recorder<T>(act: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let with = |slot: &RefCell<Slot>| {
        let mut slot = slot.try_borrow_mut().ok()?;
        if slot.generation != Some(fork::generation()) {
            slot.connect();
        }
        slot.recorder.as_mut().map(act)
    };
    SLOT.try_with(with).ok().flatten()
}

/// The time, or zero if the call is not to be timed.
pub(super) fn begin(asked: Option<Key>) -> u64 {
    with_recorder(|it| if it.sampler.wants(asked.is_some()) { it.enter(asked) } else { 0 })
        .unwrap_or(0)
}

pub(super) fn end(call: &Open) {
    with_recorder(|recorder| recorder.end(call));
}

/// A daemon has held the call in progress for this long.
pub(crate) fn held(nanoseconds: u64) {
    with_recorder(|recorder| recorder.held = recorder.held.saturating_add(nanoseconds));
}

impl Slot {
    #[cold]
    fn connect(&mut self) {
        *self = Self { generation: Some(fork::generation()), recorder: Recorder::connect() };
    }
}

impl Recorder {
    fn connect() -> Option<Self> {
        let agent = AGENT.get()?;
        let mut socket = Socket::connect(&agent.address).ok()?;
        handshake::join(&mut socket, &agent.secret, IDENTITY, agent.module).ok()?;
        let Ok(Offer::Opened(region)) = socket.receive_descriptor(&mut [0], Region::open) else {
            return None;
        };
        let trace = Some(Trace::from(region)).filter(|it| it.get(Word::Format) == FORMAT)?;
        let tasks = (trace.get(Word::IsWorker) != 0).then(Tasks::default);
        let sampler = Sampler::default();
        Some(Self { trace, socket, sampler, tasks, skipped: 0, skipped_held: 0, held: 0 })
    }

    #[cold]
    fn enter(&mut self, asked: Option<Key>) -> u64 {
        // The thread may be killed in this get, which has still ended a task.
        let asking = self.tasks.as_ref().zip(asked).and_then(|(tasks, key)| tasks.asking(key));
        asking.into_iter().for_each(|(number, pattern)| self.trace.set_pattern(number, pattern));
        let now = now();
        self.trace.set(Word::Entered, now);
        now
    }

    #[inline]
    fn end(&mut self, call: &Open) {
        let end = if call.start == 0 { 0 } else { now() };
        self.trace.count(call.binding, call.operation, call.bytes);
        let pattern = self.follow_tasks(call);
        let held = std::mem::take(&mut self.held);
        if call.start != 0 && self.report(call, end, held, pattern) {
            return;
        }
        self.skipped += 1;
        self.skipped_held = self.skipped_held.saturating_add(held);
        self.sampler.skip();
        if self.trace.get(Word::Prompt) != 0 {
            self.trace.set(Word::Prompt, 0);
            self.sampler.resume();
        }
    }

    #[inline]
    fn follow_tasks(&mut self, call: &Open) -> Option<(usize, u64)> {
        let tasks = self.tasks.as_mut()?;
        if matches!(call.operation, Operation::Put | Operation::Send | Operation::Write) {
            tasks.put(call.binding, call.name, |number, it| self.trace.set_pattern(number, it));
        }
        let taken = (call.operation == Operation::Get).then_some(call.name);
        let (number, pattern) = tasks.get(call.asked?, taken)?;
        self.trace.set_pattern(number, pattern);
        Some((number, pattern.tasks))
    }

    /// False if the agent has fallen behind.
    #[cold]
    fn report(&mut self, call: &Open, end: u64, held: u64, pattern: Option<(usize, u64)>) -> bool {
        if self.trace.room() == 0 {
            self.trace.set(Word::Entered, 0);
            self.sampler.rest(end);
            return false;
        }
        let &Open { start, bytes, operation, binding, .. } = call;
        self.trace.push(&Event {
            start,
            end,
            held,
            bytes,
            operation,
            binding,
            weight: self.sampler.time(start, end),
            skipped: std::mem::take(&mut self.skipped),
            skipped_held: std::mem::take(&mut self.skipped_held),
            pattern: pattern.and_then(|(number, tasks)| Some((number.try_into().ok()?, tasks))),
        });
        true
    }
}

impl Drop for Recorder {
    /// An event that stands for no call accounts for the last stretch.
    fn drop(&mut self) {
        if self.socket.is_inherited() {
            return;
        }
        let (now, Self { skipped, skipped_held, .. }) = (now(), &*self);
        if *skipped > 0 && self.trace.room() > 0 {
            let (skipped, skipped_held) = (*skipped, *skipped_held);
            self.trace.push(&Event {
                start: now,
                end: now,
                skipped,
                skipped_held,
                ..Event::default()
            });
        }
        self.trace.set(Word::Ended, now);
    }
}
