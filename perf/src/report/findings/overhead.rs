//! What the time in calls went on: their bytes, a queue, or only their number.

use std::collections::BTreeMap;

use sng_record::{Calls, Object, ObjectKind, Operation, Profile};

use super::{Cause, Evidence, Finding, TASKS_PER_WORKER, roughly};
use crate::numbers::whole;
use crate::units::{bytes, count, seconds, time};

/// Past this size, a call's time goes mostly on its bytes.
const LARGE_BYTES: u64 = 32 << 10;

/// The calls that wait at a saturated daemon, on average.
const QUEUE: f64 = 3.0;

/// A plain farm makes four calls for each task. Many more come from within the tasks.
const MANY_CALLS: f64 = 10.0;

/// Fewer calls for each worker only get it going.
const FEW_CALLS: f64 = 32.0;

/// The calls to the objects of one daemon.
#[derive(Clone, Copy, Default)]
struct Traffic {
    host: usize,
    calls: f64,
    /// Their transfer time.
    time: f64,
    /// What that would be if every call were as quick as the quickest of its kind.
    unqueued: f64,
    /// The time, number and bytes of those with large payloads.
    large_time: f64,
    large_calls: f64,
    large_bytes: f64,
}

impl Traffic {
    /// That of the daemon whose `chosen` calls took longest.
    fn heaviest(profile: &Profile, chosen: impl Fn(&Calls, &Object) -> bool) -> Option<Self> {
        let mut daemons = BTreeMap::new();
        for calls in profile.calls.iter().filter(|it| it.operation != Operation::Other) {
            let Some(object) =
                calls.object.map(|it| &profile.objects[it]).filter(|it| chosen(calls, it))
            else {
                continue;
            };
            let daemon = daemons.entry((object.host, object.kind == ObjectKind::File));
            let traffic = daemon.or_insert(Self { host: object.host, ..Self::default() });
            let (time, count) = (calls.transfer_seconds(), calls.count as f64);
            traffic.calls += count;
            traffic.time += time;
            traffic.unqueued += count * seconds(calls.transfer.to_histogram().min());
            if calls.size_class > LARGE_BYTES {
                traffic.large_time += time;
                traffic.large_calls += count;
                traffic.large_bytes += calls.bytes as f64;
            }
        }
        daemons.into_values().max_by(|a, b| a.time.total_cmp(&b.time))
    }

    /// If most of the time went on waiting for a turn, the end of a sentence that says so.
    fn slowdown(&self) -> Option<String> {
        let [usual, best] = [self.time, self.unqueued].map(|it| time(it / self.calls));
        let words = format!("a call takes {usual} where the quickest take {best}.");
        Some(words).filter(|_| self.time > 4.0 * self.unqueued)
    }
}

impl Evidence<'_> {
    /// `None` if the calls are so few and small that they belong to the launch.
    pub(super) fn overhead(&self) -> Option<Finding> {
        let traffic = Traffic::heaviest(self.profile, |_, _| true)?;
        if traffic.large_time > traffic.time / 2.0 {
            return Some(self.large_payloads(&traffic));
        }
        if (self.summary.calls as f64) < FEW_CALLS * self.workers() {
            return None;
        }
        let queue = self.saturated_daemon().or_else(|| self.crowded_host(&traffic));
        Some(queue.unwrap_or_else(|| self.too_many_calls()))
    }

    fn large_payloads(&self, traffic: &Traffic) -> Finding {
        let evidence = format!(
            "Calls carried {}, about {} at a time, and a task computes for {}.",
            bytes(traffic.large_bytes),
            bytes(traffic.large_bytes / traffic.large_calls),
            time(self.computing_per_task()),
        );
        let advice = "Send less: put what all tasks share in one tuple, and read it once in each \
            worker. On one host, sng_reserve and sng_borrow_get save the copies.";
        let texts = ["Moving the data takes too long.", &evidence, advice];
        self.finding(Cause::LargePayloads, self.losses.overhead(), texts)
    }

    fn saturated_daemon(&self) -> Option<Finding> {
        // The other calls work on shared memory, and wait for no daemon.
        let traffic = Traffic::heaviest(self.profile, |calls, object| {
            self.is_remote(calls, object) || object.kind == ObjectKind::File
        })?;
        let (slowdown, looping) = (traffic.slowdown()?, self.summary.looping().max(1e-9));
        let queue = (traffic.time - traffic.unqueued) / looping;
        // A daemon serves a call in less than its round trip, so with fewer it had time to spare.
        if queue < QUEUE || traffic.unqueued < looping / 2.0 {
            return None;
        }
        let host = &self.profile.hosts[traffic.host].name;
        let headline = format!("The daemon on {host} is saturated.");
        let rate = count(whole(roughly(traffic.calls / looping)));
        let evidence =
            format!("At {rate} calls a second, {queue:.0} wait for it on average, and {slowdown}");
        let advice = format!("More workers will not help. {}", self.fewer_calls());
        let texts = [&headline, &evidence, &advice].map(String::as_str);
        Some(self.finding(Cause::SaturatedDaemon, self.losses.overhead(), texts))
    }

    fn crowded_host(&self, traffic: &Traffic) -> Option<Finding> {
        let are_tasks_long = traffic.unqueued < self.summary.total().computing / 50.0;
        let slowdown = traffic.slowdown().filter(|_| are_tasks_long)?;
        let (host, crowd) = self.crowds().next()?;
        let headline = format!("Calls on {} wait for a processor.", self.profile.hosts[host].name);
        let evidence = format!("It has {crowd}, and {slowdown}");
        let texts =
            [&headline, &evidence, "Use no more workers than a host has cores, or add hosts."];
        Some(self.finding(Cause::CrowdedHost, self.losses.overhead(), texts))
    }

    fn too_many_calls(&self) -> Finding {
        let (computing, cost) = (time(self.computing_per_task()), time(self.cost_per_task()));
        let (cause, headline, calls) = match self.calls_within() {
            Some(calls) => {
                (Cause::ManyCalls, "The tasks make too many calls.", format!("its {calls} calls"))
            }
            None => {
                (Cause::SmallChunks, "The chunks are too small.", "the calls that move it".into())
            }
        };
        let evidence =
            format!("A task computes for {computing}, and its worker loses {cost} to {calls}.");
        self.finding(cause, self.losses.overhead(), [headline, &evidence, &self.fewer_calls()])
    }

    /// The calls for each task, if they are many.
    fn calls_within(&self) -> Option<String> {
        let calls = self.summary.calls as f64 / self.tasks();
        (calls >= MANY_CALLS).then(|| count(whole(roughly(calls))))
    }

    fn cost_per_task(&self) -> f64 {
        self.losses.overhead() * self.workers() / self.tasks()
    }

    fn fewer_calls(&self) -> String {
        if self.calls_within().is_some() {
            return "Read shared tuples less often, and put a task's results as one tuple.".into();
        }
        // The calls would then cost a twentieth.
        let wanted = 20.0 * self.cost_per_task() / self.computing_per_task();
        let ratio =
            roughly(wanted.min(self.tasks() / self.workers() / TASKS_PER_WORKER).max(2.0).round());
        let times = count(whole(ratio));
        let make = match self.would_batch_help() {
            true => {
                "Try --batch, with which workers on other hosts need not wait for each call. Or make"
            }
            false => "Make",
        };
        format!("{make} the chunks about {times} times as large.{}", self.resize(ratio))
    }
}
