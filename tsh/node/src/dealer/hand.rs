//! One host's part in the dealing of a space, and how much it is dealt.

use std::time::{Duration, Instant};

/// A host that has lately taken fewer is dealt nothing: its tasks are long enough to be asked for.
const LEAST_TAKES: f32 = 4.0;

#[derive(Default)]
pub(super) struct Hand {
    /// The dealt tuples that it has taken, in all.
    pub(super) taken: u32,
    /// What those that it holds count for.
    pub(super) cost: u64,
    /// It has been told the pattern.
    pub(super) knows_pattern: bool,
    /// One of its gets has just been given the oldest match.
    pub(super) has_asked: bool,
    pub(super) recall: Answer,
    /// Its takes of every sort: those since `seen`, and the earlier ones, which count ever less.
    new_takes: u32,
    takes: f32,
    seen: Option<Instant>,
}

/// To the recall that is under way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Answer {
    #[default]
    Given,
    Awaited,
    /// Its copy has come, with this count, ahead of puts that are held up.
    Early(u32),
}

impl Hand {
    /// An early answer shows takes before the puts that preceded them. So it counts only while those
    /// are held up by a recall themselves, and would otherwise never be stored.
    pub(super) fn has_answered(&self, is_held_up: bool) -> bool {
        self.recall == Answer::Given || is_held_up && self.recall != Answer::Awaited
    }

    pub(super) fn note_takes(&mut self, count: u32) {
        self.new_takes = self.new_takes.saturating_add(count);
    }

    /// Lets takes that are older than the `horizon` fade.
    pub(super) fn pass_time(&mut self, now: Instant, horizon: Duration) {
        let passed = self
            .seen
            .replace(now)
            .map_or(Duration::ZERO, |seen| now.saturating_duration_since(seen));
        let kept = horizon.div_duration_f32(horizon + passed);
        self.takes = self.takes * kept + std::mem::take(&mut self.new_takes) as f32;
    }

    /// How many tuples it should hold. While that limits its takes, it grows with each round trip.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    pub(super) fn window(&self) -> usize {
        if self.takes < LEAST_TAKES { 0 } else { (2.0 * self.takes) as usize }
    }

    pub(super) fn slow_down(&mut self) {
        self.takes /= 2.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::DEAL_TIME;

    fn window_after(rounds: u32, gap: Duration, takes: impl Fn(usize) -> usize) -> usize {
        let (mut hand, start) = (Hand::default(), Instant::now());
        for round in 0..rounds {
            hand.note_takes(takes(hand.window()).try_into().unwrap());
            hand.pass_time(start + gap * round, DEAL_TIME);
        }
        hand.window()
    }

    #[test]
    fn long_tasks_are_not_dealt_and_a_window_grows_to_cover_a_delay() {
        assert_eq!(window_after(100, Duration::from_millis(10), |_| 1), 0);
        let covered = window_after(40, Duration::from_millis(2), |window| (1 + window).min(10_000));
        assert!((40_000..=100_000).contains(&covered), "{covered}");
    }
}
