//! A master and workers that share out tasks, put together at random from the usual shapes.

use std::collections::BTreeSet;

use fastrand::Rng;
use sng_wire::journal::Role;

use super::commits::{commit, restore};
use super::fault::Fault;
use super::settings::Settings;
use super::thread::Thread;
use super::verdict::{Verdict, compare};
use crate::tally::Event;

const END: u64 = u64::MAX;
const OPERAND: u64 = 7;

#[derive(Debug)]
pub struct Farm {
    tasks: u32,
    results: u32,
    shared: u32,
    count: u64,
    /// With none, a thread puts only the sum of its tasks, at its end.
    parts: u64,
    ends_early: bool,
    has_probe: bool,
    has_children: bool,
    has_counter: bool,
    has_bound: bool,
    /// A thread draws a number before it asks for each task, and its results carry that.
    has_tickets: bool,
    /// A thread overwrites a tuple of its own in each task.
    shows_progress: bool,
    polls: bool,
    /// A thread carries a sum, a generator and its own best score from task to task.
    pub keeps_state: bool,
    /// There is an end marker for each thread, named like a task, and none is passed on.
    counts_markers: bool,
}

fn score(task: u64) -> u64 {
    task * 5 % 13 + task
}

/// A generator's next number.
fn draw(last: u64) -> u64 {
    (last * 75 + 74) % 65_521
}

impl Farm {
    pub fn new(random: &mut Rng, most_tasks: u64) -> Self {
        let ([tasks, results, shared], parts) =
            ([(); 3].map(|()| random.u32(..2)), [0, 1, 1, 1, 2, 2][random.usize(..6)]);
        let mut puts_more = |odds| parts > 0 && random.u8(..odds) == 0;
        let [has_children, has_counter, has_bound, has_tickets, shows_progress, keeps_state] =
            [4, 4, 4, 6, 5, 3].map(&mut puts_more);
        Self {
            tasks,
            results,
            shared,
            count: random.u64(1..=most_tasks),
            parts,
            ends_early: !has_children && random.bool(),
            has_probe: random.u8(..3) == 0,
            has_children,
            has_counter,
            has_bound,
            has_tickets,
            shows_progress,
            polls: random.u8(..6) == 0,
            keeps_state,
            counts_markers: false,
        }
    }

    /// One that is stateless, and long enough to have tasks to spare.
    pub fn joinable(random: &mut Rng) -> Self {
        let (count, counts_markers) = (random.u64(6..50), random.bool());
        Self { count, counts_markers, keeps_state: false, ..Self::new(random, 1) }
    }

    pub async fn work(&self, settings: &Settings, it: &mut Thread) {
        let Self { tasks, results, shared, .. } = *self;
        // A thread knows which it is only by what it is given.
        let is_joiner = it.process.role == Role::Joiner;
        let rank = if is_joiner { 99 } else { it.get(shared, "seat*").await };
        let (shows_progress, mut factor) = (self.shows_progress && !is_joiner, 1);
        // With siblings, it could pass for a thread that helps with their tasks.
        let may_greet = !is_joiner || settings.threads == 1;
        if self.has_probe {
            factor = it.read(shared, "operand").await;
            let id = if settings.threads == 1 { it.process.id } else { 0 };
            if may_greet {
                it.put(results, &format!("speed{rank}.{id}"), rank).await;
            }
        }
        if self.shows_progress && may_greet {
            it.put(shared, &format!("progress{rank}"), 0).await;
        }
        let [mut sum, mut drawn, mut best] = restore(it, [0, rank, 0]).await;
        loop {
            let ticket =
                if self.has_tickets { it.update(shared, "next", |n| n + 1).await } else { 0 };
            let task =
                if self.polls { it.poll(tasks, "t*").await } else { it.get(tasks, "t*").await };
            if task == END {
                break;
            }
            it.process.scene.tally.add(Event::JoinersTask, is_joiner.into());
            sum += (task + 1) * factor;
            for child in (2 * task + 1..self.count).take(2 * usize::from(self.has_children)) {
                it.put(tasks, &format!("t{child}"), child).await;
            }
            if self.has_counter {
                it.update(shared, "count", |count| count + 1).await;
            }
            if self.has_bound {
                // How often it looks is a matter of timing.
                while it.chance(2) {
                    it.glance(shared, "operand").await;
                }
                if !self.keeps_state {
                    best = it.read(shared, "best").await;
                }
                if best < score(task) {
                    best = score(task);
                    it.update(shared, "best", |old| old.max(best)).await;
                }
            }
            if shows_progress {
                it.replace(shared, &format!("progress{rank}"), task).await;
            }
            for number in task * self.parts..(task + 1) * self.parts {
                drawn = draw(drawn);
                let mark = if self.keeps_state { rank << 16 | drawn } else { 0 };
                let result = mark << 32 | ticket << 16 | (number * factor);
                it.put(results, &format!("r{number}"), result).await;
            }
            commit(it, &[sum, drawn, best]).await;
        }
        if !self.counts_markers {
            it.put(tasks, "t-end", END).await;
        }
        it.put(results, &format!("last{rank}"), if self.has_sums() { sum } else { 0 }).await;
    }

    async fn end(&self, seats: u64, it: &mut Thread) {
        for seat in 0..if self.counts_markers { seats } else { 0 } {
            it.put(self.tasks, &format!("t{}", self.count + seat), END).await;
        }
        if !self.counts_markers {
            it.put(self.tasks, "t-end", END).await;
        }
    }

    fn has_sums(&self) -> bool {
        self.parts == 0 || self.keeps_state
    }

    /// The space in which threads are given their ranks.
    pub fn seating(&self) -> u32 {
        self.shared
    }

    pub async fn lead(&self, settings: &Settings, it: &mut Thread) -> Verdict {
        let Self { tasks, results, shared, count, parts, .. } = *self;
        let seats = settings.seats();
        for (name, value) in [("operand", OPERAND), ("count", 0), ("best", 0), ("next", 0)] {
            it.put(shared, name, value).await;
        }
        for _ in 0..seats * u64::from(self.has_probe) {
            it.get(results, "speed*").await;
        }
        let is_random = it.process.scene.fault == Some(Fault::RandomMaster);
        it.put(shared, "clock", if is_random { it.process.id } else { 0 }).await;
        for task in 0..if self.has_children { 1 } else { count } {
            it.put(tasks, &format!("t{task}"), task).await;
        }
        if self.ends_early {
            self.end(seats, it).await;
        }
        let mut values = restore(it, Vec::new()).await;
        while (values.len() as u64) < count * parts {
            values.push(it.get(results, "r*").await);
            commit(it, &values).await;
        }
        if !self.ends_early {
            self.end(seats, it).await;
        }
        let mut sum = 0;
        for _ in 0..seats {
            sum += it.get(results, "last*").await;
        }
        for _ in 0..seats * u64::from(self.shows_progress) {
            it.get(shared, "progress*").await;
        }
        it.get(shared, "clock").await;
        let mut found =
            vec![sum, if self.counts_markers { END } else { it.get(tasks, "t*").await }];
        for name in ["operand", "count", "best", "next"] {
            found.push(it.get(shared, name).await);
        }
        self.judge(seats, found, values)
    }

    fn judge(&self, seats: u64, mut found: Vec<u64>, values: Vec<u64>) -> Verdict {
        let (count, factor) = (self.count, if self.has_probe { OPERAND } else { 1 });
        let when = |condition: bool, value: u64| if condition { value } else { 0 };
        let mut expected = vec![
            when(self.has_sums(), factor * count * (count + 1) / 2),
            END,
            OPERAND,
            when(self.has_counter, count),
            when(self.has_bound, (0..count).map(score).max().unwrap()),
            when(self.has_tickets, count + seats),
            if self.has_tickets { count } else { self.parts.min(1) },
        ];
        found.push(BTreeSet::from_iter(values.iter().map(|it| it >> 16 & 0xffff)).len() as u64);
        // Each thread has drawn the first numbers of its own generator.
        let (mut generators, mut marks) = (Vec::from_iter(0..seats), [Vec::new(), Vec::new()]);
        for value in values.iter().filter(|_| self.keeps_state) {
            let last = &mut generators[usize::try_from(value >> 48).unwrap()];
            *last = draw(*last);
            marks[0].push(value >> 32);
            marks[1].push(value >> 48 << 16 | *last);
        }
        marks.iter_mut().for_each(|it| it.sort_unstable());
        found.extend(&marks[0]);
        expected.extend(&marks[1]);
        let mut numbers = Vec::from_iter(values.iter().map(|it| it & 0xffff));
        numbers.sort_unstable();
        found.extend(numbers);
        expected.extend((0..count * self.parts).map(|number| number * factor));
        compare(found, expected)
    }
}
