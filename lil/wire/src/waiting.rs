//! Giving way to other processes while polling, and noticing when to sleep instead.
//!
//! Polling sees a message in a fraction of the time that a wake-up takes, but only from a processor.
//! Beside a process that computes it is better to sleep: the kernel runs a woken process promptly,
//! and one that yielded only in its turn.

use std::io;
use std::time::{Duration, Instant};

use nix::sys::socket::MsgFlags;

/// A yield that lasts this long went to a process that was computing.
const LONG_YIELD: Duration = Duration::from_micros(500);

/// Long yields with less polling than this between them were no accident.
const RELAPSE_TIME: Duration = Duration::from_millis(10);

/// After one, there is no polling for up to this many times as long.
const PENALTY: u32 = 8;

/// How long a socket is polled: a round trip on a fast local network.
const POLL_TIME: Duration = Duration::from_micros(100);

/// What one thread has learnt from giving way.
#[derive(Default)]
pub struct Courtesy {
    crowded_until: Option<Instant>,
    penalty: u32,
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
        self.gave_way(before, after);
        after
    }

    fn gave_way(&mut self, before: Instant, after: Instant) {
        let lasted = after - before;
        if lasted >= LONG_YIELD {
            let is_relapse = self.crowded_until.is_some_and(|end| before < end + RELAPSE_TIME);
            self.penalty = if is_relapse { (4 * self.penalty).clamp(1, PENALTY) } else { 0 };
            self.crowded_until = Some(after + self.penalty * lasted.min(20 * LONG_YIELD));
        }
    }
}

/// Reads a socket without sleeping, for as long as its bytes come quickly.
#[derive(Default)]
pub struct Patience {
    /// The last wait was short. If not, polling would only take the processor from others.
    is_prompt: bool,
    courtesy: Courtesy,
}

impl Patience {
    /// Calls `receive` with the flags to use, until it has something.
    #[inline]
    pub fn read(
        &mut self,
        mut receive: impl FnMut(MsgFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let start = Instant::now();
        let mut now = start;
        while self.is_prompt && now - start < POLL_TIME && !self.courtesy.is_crowded(now) {
            match receive(MsgFlags::MSG_DONTWAIT) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            now = self.courtesy.give_way(now);
        }
        let result = receive(MsgFlags::empty());
        self.is_prompt = start.elapsed() < POLL_TIME;
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_stops_only_when_long_yields_recur() {
        let (mut courtesy, mut now) = (Courtesy::default(), Instant::now());
        let slice = Duration::from_millis(3);
        let mut pause_after = |polled_ms| {
            let before = now + Duration::from_millis(polled_ms);
            courtesy.gave_way(before, before + slice);
            now = courtesy.crowded_until.unwrap();
            (now - before - slice).as_millis()
        };
        assert_eq!([0, 1, 1, 1, 1, 50].map(&mut pause_after), [0, 3, 12, 24, 24, 0]);
    }
}
