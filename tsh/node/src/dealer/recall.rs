//! The calls that dealt tuples hold up at one space, and the recalls that let them go on.

use std::time::{Duration, Instant};

use crate::limits::{DEAL_PAUSE, RECALL_TIME};

/// What those calls need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    #[default]
    Nothing,
    /// Any tuple of the dealt pattern.
    Turn,
    Recall,
}

#[derive(Default)]
pub(super) struct Recalls {
    pub(super) need: Need,
    /// Since when no get has had its turn.
    pub(super) need_since: Option<Instant>,
    /// That of the last one.
    pub(super) number: u32,
    pub(super) is_under_way: bool,
    /// Dealt tuples that were taken since the last one.
    pub(super) gain: usize,
    pause: Duration,
    paused_until: Option<Instant>,
}

impl Recalls {
    /// Returns its number.
    pub(super) fn begin(&mut self) -> u32 {
        (self.number, self.is_under_way) = (self.number.wrapping_add(1), true);
        self.number
    }

    /// Dealing pauses if it has brought back more than was taken.
    pub(super) fn conclude(&mut self, returned: usize, now: Instant) {
        let pause = match self.gain < returned {
            true => (2 * self.pause).clamp(RECALL_TIME, DEAL_PAUSE),
            false => Duration::ZERO,
        };
        let paused_until = Some(now + pause);
        *self = Self { number: self.number, pause, paused_until, ..Self::default() };
    }

    pub(super) fn allows_dealing(&self, now: Instant) -> bool {
        self.paused_until.is_none_or(|it| now >= it)
    }
}
