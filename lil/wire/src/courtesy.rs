//! Giving way to other processes while polling, and noticing when to sleep instead.
//!
//! Polling sees a message in a fraction of the time that a wake-up takes, but only from a processor.
//! Beside a process that computes it is better to sleep: the kernel runs a woken process promptly,
//! and one that yielded only in its turn.

use std::time::{Duration, Instant};

/// A yield that lasts this long went to a process that was computing.
const LONG_YIELD: Duration = Duration::from_micros(500);

/// After one, there is no polling for this many times as long.
const PENALTY: u32 = 8;

/// What one thread has learnt from giving way.
#[derive(Default)]
pub struct Courtesy {
    crowded_until: Option<Instant>,
}

impl Courtesy {
    /// Whether the processor has lately been shared with a process that computes.
    #[inline]
    pub fn is_crowded(&self, now: Instant) -> bool {
        self.crowded_until.is_some_and(|until| now < until)
    }

    /// Yields the processor at the time `before`, and returns the time after.
    pub fn give_way(&mut self, before: Instant) -> Instant {
        std::thread::yield_now();
        let after = Instant::now();
        let lasted = after - before;
        if lasted >= LONG_YIELD {
            self.crowded_until = Some(after + PENALTY * lasted.min(20 * LONG_YIELD));
        }
        after
    }
}
