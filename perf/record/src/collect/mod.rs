//! Turns the events of one host's threads into their part of a profile, with no I/O and no clock.

mod account;
mod tasks;
#[cfg(test)]
mod tests;
mod thread;
mod timeline;

use std::collections::{BTreeMap, HashMap};

use crate::trace::{BINDINGS, Event, SIZE_CLASSES, Tally, size_class};
use serde::{Deserialize, Serialize};

pub use self::thread::{Ending, Follower};
use crate::limits::{KINDS_OF_CALL, LEAST_SPANS, THREAD_SPANS};
use crate::{Calls, Histogram, Operation, Span, Thread};

/// What a host is to record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Brief {
    /// The host's index in the profile.
    pub host: usize,
    /// The run's time as this was sent. The host counts on from there, by its own clock.
    pub elapsed_ns: u64,
    /// How many spans its threads may have together.
    pub spans: usize,
    /// Its modules, by their numbers in the run.
    pub modules: BTreeMap<u32, Subject>,
}

/// A module that is to be recorded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    /// Whether it may have tasks.
    pub is_worker: bool,
    /// The object of each of its bindings.
    pub objects: Vec<usize>,
}

/// A piece of a host's recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// The threads of the module with this number.
    Module(u32, Vec<Thread>),
    /// Calls of one kind.
    Calls(Calls),
    /// The last piece.
    End {
        /// The processors that the host offers.
        cores: usize,
        /// Why the recording is incomplete, if it is.
        gap: Option<String>,
    },
}

/// An operation, an object and a size class.
type Kind = (Operation, Option<usize>, usize);

#[derive(Default)]
struct Series {
    count: u64,
    bytes: u64,
    timed: u64,
    latency: Histogram,
    transfer: Histogram,
}

/// One host's recording. Its moments are the run's.
pub struct Collector {
    brief: Brief,
    series: BTreeMap<Kind, Series>,
    /// Of threads that have ended, by module.
    threads: HashMap<u32, Vec<Thread>>,
}

impl Collector {
    /// Nothing is recorded yet.
    pub fn new(brief: Brief) -> Self {
        Self { brief, series: BTreeMap::new(), threads: HashMap::new() }
    }

    /// Whether this module may have tasks, or `None` if it is not of this host.
    pub fn is_worker(&self, module: u32) -> Option<bool> {
        self.brief.modules.get(&module).map(|subject| subject.is_worker)
    }

    /// Takes a thread's next event.
    pub fn event(&mut self, thread: &mut Follower, event: &Event) {
        let (latency, transfer) = thread.follow(event);
        if event.weight > 0 {
            let object = self.object(thread.module, event.binding);
            let series = self.series((event.operation, object, size_class(event.bytes)));
            series.timed += 1;
            series.latency.record(latency, event.weight.into());
            series.transfer.record(transfer, event.weight.into());
        }
    }

    /// Takes a thread's last state.
    pub fn ended(
        &mut self,
        thread: Follower,
        ending: &Ending,
        tallies: impl Iterator<Item = Tally>,
    ) {
        let module = thread.module;
        for tally in tallies {
            let object = self.object(module, tally.binding);
            let series = self.series((tally.operation, object, tally.size_class));
            series.count = series.count.saturating_add(tally.count);
            series.bytes = series.bytes.saturating_add(tally.bytes);
        }
        let thread = thread.finish(ending, |binding| self.object(module, binding));
        if !thread.timeline.is_empty() {
            continue_or_add(self.threads.entry(module).or_default(), thread);
        }
    }

    /// The recording, less its end. `started` says when each module's process began.
    pub fn finish(self, started: &HashMap<u32, u64>) -> Vec<Piece> {
        let count: usize = self.threads.values().map(Vec::len).sum();
        let limit = (self.brief.spans / count.max(1)).clamp(LEAST_SPANS, THREAD_SPANS);
        let modules = self.threads.into_iter().map(|(module, mut threads)| {
            threads.sort_by_key(|thread| thread.timeline.first().map(|span| span.start_ns));
            // A master may work for long before its first call.
            if let ([Thread { tasks: None, timeline }, ..], Some(&start_ns)) =
                (&mut threads[..], started.get(&module))
                && let Some(computing_ns) = timeline[0].start_ns.checked_sub(start_ns)
            {
                timeline.insert(0, Span { start_ns, computing_ns, ..Span::default() });
            }
            threads.iter_mut().for_each(|thread| _ = timeline::fit(&mut thread.timeline, limit));
            Piece::Module(module, threads)
        });
        let calls = self.series.into_iter().map(|((operation, object, class), series)| {
            Piece::Calls(Calls {
                operation,
                object,
                host: self.brief.host,
                size_class: SIZE_CLASSES[class],
                count: series.count,
                bytes: series.bytes,
                timed: series.timed,
                latency: (&series.latency).into(),
                transfer: (&series.transfer).into(),
            })
        });
        modules.chain(calls).collect()
    }

    fn object(&self, module: u32, binding: u8) -> Option<usize> {
        let objects = &self.brief.modules.get(&module)?.objects;
        objects.get(usize::from(binding)).copied().filter(|_| binding < BINDINGS)
    }

    fn series(&mut self, mut kind: Kind) -> &mut Series {
        if self.series.len() >= KINDS_OF_CALL && !self.series.contains_key(&kind) {
            kind.1 = None;
        }
        self.series.entry(kind).or_default()
    }
}

/// A thread that began after another ended continues it, so that threads may come and go for ever.
fn continue_or_add(threads: &mut Vec<Thread>, mut next: Thread) {
    let end = |thread: &Thread| thread.timeline.last().map_or(0, Span::end_ns);
    let start = next.timeline[0].start_ns;
    let fits = |it: &&mut Thread| it.tasks.is_some() == next.tasks.is_some() && end(it) <= start;
    let Some(thread) = threads.iter_mut().find(fits) else { return threads.push(next) };
    next.timeline[0].waiting_ns += start - end(thread);
    next.timeline[0].start_ns = end(thread);
    thread.timeline.append(&mut next.timeline);
    timeline::fit(&mut thread.timeline, THREAD_SPANS);
    if let (Some(tasks), Some(more)) = (&mut thread.tasks, next.tasks) {
        tasks.times.merge(&more.times);
        tasks.count = tasks.count.saturating_add(more.count);
    }
}
