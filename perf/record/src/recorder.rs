//! A thread's side of its trace: it counts every call, times some, and follows a worker's tasks.

use sng_wire::tasks::{Key, Name, Tasks};

use crate::sampler::Sampler;
use crate::trace::{Event, Operation, Trace, Word, now};

/// A call in progress.
#[derive(Default)]
pub struct Call {
    /// What [`Recorder::begin`] returned.
    pub start: u64,
    /// Its payload.
    pub bytes: u64,
    /// For a get, its pattern.
    pub asked: Option<Key>,
    /// For a put or a get, the tuple's name.
    pub name: Name,
    /// What it did.
    pub operation: Operation,
    /// An index into the module's bindings.
    pub binding: u8,
}

/// One thread's record.
pub struct Recorder {
    trace: Trace,
    sampler: Sampler,
    /// Present in a worker.
    tasks: Option<Tasks>,
    /// Calls since the last event.
    skipped: u64,
    /// How long those were held, and the call in progress.
    skipped_held: u64,
    held: u64,
}

impl Recorder {
    /// It writes to this trace.
    pub fn new(trace: Trace) -> Self {
        let tasks = (trace.get(Word::IsWorker) != 0).then(Tasks::default);
        Self { trace, sampler: Sampler::default(), tasks, skipped: 0, skipped_held: 0, held: 0 }
    }

    /// The time, or zero if the call is not to be timed.
    #[inline]
    pub fn begin(&mut self, asked: Option<Key>) -> u64 {
        if self.sampler.wants(asked.is_some()) { self.enter(asked) } else { 0 }
    }

    /// The call in progress has waited this long for another module.
    pub fn held(&mut self, nanoseconds: u64) {
        self.held = self.held.saturating_add(nanoseconds);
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

    /// The call has returned.
    #[inline]
    pub fn end(&mut self, call: &Call) {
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
    fn follow_tasks(&mut self, call: &Call) -> Option<(usize, u64)> {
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
    fn report(&mut self, call: &Call, end: u64, held: u64, pattern: Option<(usize, u64)>) -> bool {
        if self.trace.room() == 0 {
            self.trace.set(Word::Entered, 0);
            self.sampler.rest(end);
            return false;
        }
        let &Call { start, bytes, operation, binding, .. } = call;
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

    /// The thread has ended. An event that stands for no call accounts for the last stretch.
    pub fn finish(&mut self) {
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
