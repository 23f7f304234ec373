//! Where a farm's time went, if not into its tasks.
//!
//! A worker that has nothing to do is charged to whatever the master is doing meanwhile.

use sng_record::{Calls, Operation, Profile, Span};

use crate::units::seconds;
use crate::{Summary, Worker};

/// A master that is busy for this share of the loop has fallen behind.
pub(super) const SATURATED: f64 = 0.8;

/// Unless a master computes this many times as long as it makes calls, the calls are its burden.
const OWN_WORK: f64 = 2.0;

/// A master that computes less for each task only names and packs it.
const PACKING: f64 = 5e-6;

/// Seconds of the average worker. With its computing, they add up to the wall time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Losses {
    /// In its own calls.
    pub transfer: f64,
    /// While the master made calls.
    pub master_calls: f64,
    /// While the master computed, during the loop or to catch up with it.
    pub master_work: f64,
    /// While the master computed before the first task.
    pub head: f64,
    /// The same after the last.
    pub tail: f64,
    /// While others finished the last tasks.
    pub straggling: f64,
    /// While it and the master both waited.
    pub waiting: f64,
    /// While processes started and ended.
    pub launch: f64,
    /// The share of the loop for which the master was busy.
    pub master_load: f64,
}

/// What a thread had computed and transferred by the end of each of its spans.
struct Progress(Vec<(f64, [f64; 2])>);

impl Progress {
    fn new(timeline: &[Span]) -> Self {
        let mut sums = [0.0; 2];
        let start = timeline.first().map(|span| (seconds(span.start_ns), sums));
        let ends = timeline.iter().map(|span| {
            sums = [sums[0] + seconds(span.computing_ns), sums[1] + seconds(span.transfer_ns)];
            (seconds(span.end_ns()), sums)
        });
        Self(start.into_iter().chain(ends).collect())
    }

    fn at(&self, moment: f64) -> [f64; 2] {
        let after = self.0.partition_point(|point| point.0 <= moment);
        let Some(&(start, low)) = self.0[..after].last() else { return [0.0; 2] };
        let Some(&(end, high)) = self.0.get(after).filter(|it| it.0 > start) else { return low };
        [0, 1].map(|part| low[part] + (high[part] - low[part]) * (moment - start) / (end - start))
    }

    fn between(&self, from: f64, to: f64) -> [f64; 2] {
        let (low, high) = (self.at(from), self.at(to));
        [0, 1].map(|part| (high[part] - low[part]).max(0.0))
    }
}

impl Losses {
    pub fn new(profile: &Profile, summary: &Summary) -> Self {
        if !summary.is_farm {
            return Self::default();
        }
        let (first, last) = (summary.head, summary.head + summary.looping());
        let master = Progress::new(master(summary).map_or(&[], |master| &master.timeline));
        // What a master does between two polls is no work.
        let nobody = Progress(Vec::new());
        let in_loop = if is_polling(profile) { &nobody } else { &master };
        let mut losses = Self::of_workers(summary, in_loop);

        let [computing, transfer] = in_loop.between(first, last);
        losses.master_load = (computing + transfer) / summary.looping().max(1e-9);
        let mut before = Self::default();
        let (head, rest) = before.charge(&master, 0.0, first, first);
        let opening = opening(profile).min(before.master_calls);
        losses.head = head;
        losses.master_calls += before.master_calls - opening;
        losses.launch += rest + opening;
        let (tail, rest) = losses.charge(&master, last, summary.wall, summary.wall - last);
        losses.launch += rest;
        let (packing, is_behind) =
            (PACKING * summary.tasks as f64, losses.master_load >= SATURATED);
        if computing < (OWN_WORK * transfer).max(packing) {
            let catching_up = if is_behind { tail.min(packing) } else { 0.0 };
            losses.master_calls += std::mem::take(&mut losses.master_work) + catching_up;
            losses.tail = tail - catching_up;
        } else if is_behind {
            losses.master_work += std::mem::take(&mut losses.master_calls) + tail;
        } else {
            losses.tail = tail;
        }
        losses
    }

    /// The losses between the first task's start and the last one's end.
    fn of_workers(summary: &Summary, master: &Progress) -> Self {
        let (first, last) = (summary.head, summary.head + summary.looping());
        let last_tasks = last - seconds(summary.task_times.max());
        let (mut losses, share) = (Self::default(), 1.0 / summary.workers.len() as f64);
        for worker in &summary.workers {
            let mut own = Self { transfer: worker.split.transfer, ..Self::default() };
            let mut without_work = |from, to, time: f64| {
                let (computing, rest) = own.charge(master, from, to, time.max(0.0));
                own.master_work += computing;
                rest
            };
            let began = worker.split.startup.max(first);
            let ended = (summary.wall - worker.split.idle).max(began);
            let straggling_from = last_tasks.max(ended);
            let launch = without_work(first, began, began - first);
            let mut waiting = without_work(ended, straggling_from, straggling_from - ended);
            for span in &worker.timeline {
                let asking = span.length_ns().saturating_sub(span.task_ns);
                let was_asking = span.tasks == 1 && span.waiting_ns <= asking;
                let end = if was_asking { span.start_ns + asking } else { span.end_ns() };
                let [start, end, time] = [span.start_ns, end, span.waiting_ns].map(seconds);
                waiting += without_work(start, end, time);
            }
            losses.transfer += share * own.transfer;
            losses.master_calls += share * own.master_calls;
            losses.master_work += share * own.master_work;
            losses.launch += share * launch;
            losses.waiting += share * waiting;
            losses.straggling += share * (last - straggling_from).max(0.0);
        }
        losses
    }

    /// Of `time` lost between two moments, takes what the master's calls explain. Returns what its
    /// computing explains, and the rest.
    fn charge(&mut self, master: &Progress, from: f64, to: f64, time: f64) -> (f64, f64) {
        let [computing, transfer] = master.between(from, to);
        let scale = (time / (computing + transfer).max(1e-12)).min(1.0);
        self.master_calls += transfer * scale;
        (computing * scale, (time - (computing + transfer) * scale).max(0.0))
    }

    /// What handing out tasks and collecting results cost.
    pub fn overhead(&self) -> f64 {
        self.transfer + self.master_calls
    }
}

/// The thread that is no worker and spent most time in calls. One that only watches makes few.
pub(super) fn master(summary: &Summary) -> Option<&Worker> {
    summary.others.iter().max_by(|a, b| a.split.transfer.total_cmp(&b.split.transfer))
}

/// What the average module spent on opening its objects.
fn opening(profile: &Profile) -> f64 {
    let opens = profile.calls.iter().filter(|calls| calls.operation == Operation::Other);
    opens.map(Calls::transfer_seconds).sum::<f64>() / profile.modules.len() as f64
}

/// Whether a space that results were taken from was often found empty.
fn is_polling(profile: &Profile) -> bool {
    let mut counts = vec![(0, 0); profile.objects.len()];
    for (calls, object) in profile.calls.iter().filter_map(|it| Some((it, it.object?))) {
        match calls.operation {
            Operation::Miss => counts[object].0 += calls.count,
            Operation::Get => counts[object].1 += calls.count,
            _ => {}
        }
    }
    // Misses where the tasks are, unless the results are there too, are the workers'.
    if counts.iter().filter(|count| count.1 > 0).count() > 1 {
        let threads = profile.modules.iter().flat_map(|module| &module.threads);
        threads.flat_map(|thread| &thread.tasks).for_each(|tasks| counts[tasks.object].0 = 0);
    }
    counts.iter().any(|&(misses, gets)| gets > 0 && misses > gets / 2)
}
