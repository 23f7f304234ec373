//! A master and its workers, put together at random from the shapes that recovery covers.

use std::collections::BTreeSet;

use super::thread::{Space, Thread};

const END: u64 = u64::MAX;
const OPERAND: u64 = 7;

#[derive(Debug)]
pub struct Program {
    pub workers: usize,
    pub threads: usize,
    tasks: Space,
    results: Space,
    shared: Space,
    count: u64,
    /// Bytes added to each value.
    pub padding: usize,
    /// With none, a thread puts the sum of its tasks at its end.
    parts: u64,
    ends_early: bool,
    has_probe: bool,
    has_children: bool,
    has_counter: bool,
    has_bound: bool,
    /// A thread draws a number before it asks for each task, and its results carry that.
    has_tickets: bool,
    polls: bool,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        let homes = random.usize(1..=2);
        let [tasks, results, shared] = [(); 3].map(|()| (random.usize(..homes), random.u32(..2)));
        let (parts, threads) = (random.u64(..4), 1 + usize::from(random.u8(..5) == 0));
        let mut puts_more = |odds| parts > 0 && random.u8(..odds) == 0;
        let [has_children, has_counter, has_bound, has_tickets] = [4, 4, 4, 6].map(&mut puts_more);
        Self {
            workers: random.usize(1..=3),
            threads,
            tasks,
            results,
            shared,
            count: random.u64(1..24),
            padding: [0, 0, 0, 0, 200, 3000, 9000][random.usize(..7)],
            parts,
            ends_early: !has_children && random.bool(),
            has_probe: random.u8(..3) == 0,
            has_children,
            has_counter,
            has_bound,
            has_tickets,
            polls: random.u8(..10) == 0,
        }
    }

    pub async fn work(&self, it: &mut Thread) {
        let Self { tasks, results, shared, .. } = *self;
        let (mut factor, mut sum) = (1, 0);
        // A thread knows which it is only by what it is given.
        let rank = it.get(shared, "seat*").await;
        if self.has_probe {
            factor = it.read(shared, "operand").await;
            let incarnation = if self.threads == 1 { it.attempt } else { 0 };
            it.put(results, &format!("speed{rank}.{incarnation}"), rank).await;
        }
        loop {
            let ticket =
                if self.has_tickets { it.update(shared, "next", |n| n + 1).await } else { 0 };
            let task = match self.polls {
                true => it.poll(tasks, "t*").await,
                false => it.get(tasks, "t*").await,
            };
            if task == END {
                break;
            }
            sum += (task + 1) * factor;
            for child in (2 * task + 1..self.count).take(2 * usize::from(self.has_children)) {
                it.put(tasks, &format!("t{child}"), child).await;
            }
            if self.has_counter {
                it.update(shared, "count", |count| count + 1).await;
            }
            // How often it looks is a matter of timing.
            while self.has_bound && it.shared.below(2) == 0 {
                it.read(shared, "operand").await;
            }
            if self.has_bound && it.read(shared, "best").await < score(task) {
                it.update(shared, "best", |best| best.max(score(task))).await;
            }
            for part in 0..self.parts {
                let number = task * self.parts + part;
                it.put(results, &format!("r{number}"), ticket << 32 | (number * factor)).await;
            }
        }
        it.put(tasks, "t-end", END).await;
        it.put(results, &format!("last{rank}"), if self.parts == 0 { sum } else { 0 }).await;
    }

    /// Compares all that it gets with the answer of an undisturbed run.
    pub async fn master(&self, it: &mut Thread) -> Result<(), String> {
        let Self { tasks, results, shared, count, parts, .. } = *self;
        let (seats, factor) =
            ((self.workers * self.threads) as u64, [1, OPERAND][usize::from(self.has_probe)]);
        for (name, value) in [("operand", OPERAND), ("count", 0), ("best", 0), ("next", 0)] {
            it.put(shared, name, value).await;
        }
        for seat in 0..seats {
            it.put(shared, &format!("seat{seat}"), seat).await;
        }
        for _ in 0..seats * u64::from(self.has_probe) {
            it.get(results, "speed*").await;
        }
        for task in 0..if self.has_children { 1 } else { count } {
            it.put(tasks, &format!("t{task}"), task).await;
        }
        if self.ends_early {
            it.put(tasks, "t-end", END).await;
        }
        let (mut values, mut tickets, mut sum) = (Vec::new(), BTreeSet::new(), 0);
        for _ in 0..count * parts {
            let value = it.get(results, "r*").await;
            values.push(value & 0xffff_ffff);
            tickets.insert(value >> 32);
        }
        if !self.ends_early {
            it.put(tasks, "t-end", END).await;
        }
        for _ in 0..seats {
            sum += it.get(results, "last*").await;
        }
        values.sort_unstable();
        let mut found = vec![sum, tickets.len() as u64, it.get(tasks, "t*").await];
        for name in ["operand", "count", "best", "next"] {
            found.push(it.get(shared, name).await);
        }
        found.extend(values);

        let when = |condition: bool, value: u64| if condition { value } else { 0 };
        let mut expected = vec![
            when(parts == 0, factor * count * (count + 1) / 2),
            if self.has_tickets { count } else { parts.min(1) },
            END,
            OPERAND,
            when(self.has_counter, count),
            when(self.has_bound, (0..count).map(score).max().unwrap()),
            when(self.has_tickets, count + seats),
        ];
        expected.extend((0..count * parts).map(|number| number * factor));
        (found == expected).then_some(()).ok_or(format!("wrong answer: {found:?} for {expected:?}"))
    }
}

fn score(task: u64) -> u64 {
    task * 5 % 13 + task
}
