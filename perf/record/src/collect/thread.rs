//! Accounts for every nanosecond of one thread.

use crate::trace::{Event, Operation, PATTERNS, Pattern};

use super::account::Account;
use super::tasks::{self, Candidate};
use super::timeline::Timeline;
use crate::Thread;

/// The time in calls that were not timed, going by the calls that stand for them.
#[derive(Default)]
struct Estimate {
    sampled_calls: f64,
    sampled_ns: f64,
    skipped_calls: f64,
    assigned_ns: u64,
}

impl Estimate {
    /// What earlier stretches got too much or too little is made up for here.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    fn due(&mut self, skipped: u64) -> u64 {
        self.skipped_calls += skipped as f64;
        let all = self.skipped_calls * self.sampled_ns / self.sampled_calls.max(1.0);
        if skipped == 0 { 0 } else { (all as u64).saturating_sub(self.assigned_ns) }
    }
}

/// How a thread ended.
pub struct Ending {
    /// When.
    pub at: u64,
    /// When its last timed call was made.
    pub entered: u64,
    /// The last state of its patterns.
    pub patterns: [Pattern; PATTERNS],
}

/// Follows one thread.
pub struct Follower {
    pub(super) module: u32,
    /// Missing until the first event.
    account: Option<Account>,
    estimate: Estimate,
    life: Timeline,
    candidates: Vec<Candidate>,
    last_pattern: usize,
}

impl Follower {
    /// For a thread of the module with this number.
    pub fn new(module: u32) -> Self {
        let (account, estimate, life, candidates) = Default::default();
        Self { module, account, estimate, life, candidates, last_pattern: 0 }
    }

    /// Returns the call's latency, and how much of that was transfer.
    pub(super) fn follow(&mut self, event: &Event) -> (u64, u64) {
        let latency = event.end.saturating_sub(event.start);
        let transfer = latency.saturating_sub(event.held);
        if event.weight > 1 {
            let others = f64::from(event.weight - 1);
            self.estimate.sampled_calls += others;
            self.estimate.sampled_ns += others * transfer as f64;
        }

        let before = self.account.unwrap_or(Account { now: event.start, ..Account::default() });
        let mut made = before;
        made.advance(event.start, event.skipped_held, self.estimate.due(event.skipped));
        self.estimate.assigned_ns += made.transfer - before.transfer;
        let mut returned = made;
        // Polling is waiting, but a worker's read that misses is a step of its task.
        let is_poll = event.operation == Operation::Miss
            && (event.pattern.is_some() || self.candidates.is_empty());
        let waiting = if is_poll { latency } else { event.held };
        returned.advance(event.end, waiting, u64::MAX);
        self.account = Some(returned);
        self.life.push(made.since(&before));
        self.life.push(returned.since(&made));

        if let Some((number, tasks)) = event.pattern {
            self.last_pattern = usize::from(number) % PATTERNS;
            let candidate = self.candidate(self.last_pattern, before);
            candidate.request(tasks, made, event.weight);
            candidate.answer(event.operation == Operation::Get, returned);
        }
        (latency, transfer)
    }

    fn candidate(&mut self, number: usize, first_seen: Account) -> &mut Candidate {
        while self.candidates.len() <= number {
            self.candidates.push(Candidate::new(first_seen));
        }
        &mut self.candidates[number]
    }

    pub(super) fn finish(
        mut self,
        ending: &Ending,
        object: impl Fn(u8) -> Option<usize>,
    ) -> Thread {
        let Some(before) = self.account else { return Thread::default() };
        // A thread that died in a call had been waiting in it.
        let in_call = ending.entered > before.now;
        let mut worked = before;
        worked.advance(if in_call { ending.entered } else { ending.at }, 0, 0);
        let mut ended = worked;
        ended.advance(ending.at, u64::MAX, 0);
        self.life.push(worked.since(&before));
        self.life.push(ended.since(&worked));

        // A get that was never repeated is a task only where nothing else was.
        let has_repeats = ending.patterns.iter().any(|pattern| pattern.tasks > 0);
        for (number, pattern) in ending.patterns.iter().enumerate() {
            if pattern.tasks > 0 || !has_repeats && number == self.last_pattern {
                let tasks = pattern.tasks + u64::from(pattern.has_open_task);
                self.candidate(number, before).request(tasks, worked, 1);
            }
        }
        let candidates = self.candidates.into_iter().zip(ending.patterns);
        let threads = candidates.filter_map(|(it, pattern)| it.finish(object(pattern.binding)?));
        tasks::choose(threads.collect())
            .unwrap_or(Thread { tasks: None, timeline: self.life.spans })
    }
}
