//! Plays one round through: each task goes to the worker that is free first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Model;
use crate::numbers::whole;

/// A worker takes this share of its part of the remaining tasks in one step. So a billion tasks
/// need few steps, and the last ones, which decide the end, are still played one by one.
const STRIDE: f64 = 1.0 / 8.0;

pub(super) struct Played {
    /// When the workers and the master are done.
    pub end: f64,
    /// What the workers computed for, together.
    pub computing: f64,
}

impl Model {
    pub(super) fn play(&self, workers: usize, chunk: u64) -> Played {
        let (workers, chunk) = (workers.max(1), chunk.clamp(1, self.items.max(1)));
        let tasks = self.items.div_ceil(chunk);
        let speed = |worker: usize| self.speeds[worker % self.speeds.len()];
        let total_speed: f64 = (0..workers).map(speed).sum();

        // All bytes cross the link of the spaces' host, one transfer after another.
        let mut link_free: f64 = 0.0;
        let mut transfer = |asked: f64, bytes: f64| {
            link_free = link_free.max(asked) + bytes * self.link.per_byte;
            link_free
        };
        // The bits of times, which are not negative, are in the order of their values.
        let mut free: BinaryHeap<_> = (0..workers)
            .map(|worker| {
                let started = worker as f64 * self.stagger;
                let has_shared = self.shared_bytes > 0.0;
                let ready = if has_shared { transfer(started, self.shared_bytes) } else { started };
                Reverse((ready.to_bits(), worker))
            })
            .collect();

        let (mut done, mut place, mut work_done) = (0, 0.0, 0.0);
        let (mut end, mut computing): (f64, f64) = (0.0, 0.0);
        while done < tasks
            && let Some(mut first) = free.peek_mut()
        {
            let Reverse((asked, worker)) = *first;
            let share = (tasks - done) as f64 * speed(worker) / total_speed;
            let taken = whole(share * STRIDE).clamp(1, tasks - done);
            done += taken;
            let reached = (done as f64 * chunk as f64 / self.items as f64).min(1.0);
            let work = self.work.up_to(reached);
            let busy = (work - work_done + taken as f64 * self.per_task) / speed(worker);
            let calls = taken as f64 * self.calls_per_task * self.link.latency;
            let moved = match self.bytes * (reached - place) {
                0.0 => f64::from_bits(asked),
                bytes => transfer(f64::from_bits(asked), bytes),
            };
            let finished = moved + calls + busy.max(0.0);
            *first = Reverse((finished.to_bits(), worker));
            (place, work_done) = (reached, work);
            (end, computing) = (end.max(finished), computing + busy);
        }
        // A master that is never idle still waits for one task.
        let master = self.master_work + tasks as f64 * self.master_per_task;
        Played { end: end.max(master + computing / tasks.max(1) as f64), computing }
    }
}
