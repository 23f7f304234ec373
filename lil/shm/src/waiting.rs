//! The one waiting policy: poll and yield for a short time, and only then sleep.
//!
//! Polling sees a change in a fraction of the time that a wake-up takes, but only from a processor.
//! Beside a process that computes it is better to sleep: the kernel runs a woken process promptly,
//! and one that yielded only in its turn.

use std::io;
use std::time::{Duration, Instant};

use nix::sys::socket::MsgFlags;

use crate::word::probed;

/// How long to poll: a round trip on a fast local network.
pub const POLL_TIME: Duration = Duration::from_micros(100);

/// A yield that lasts this long went to a process that was computing.
const LONG_YIELD: Duration = Duration::from_micros(500);

/// Long yields with less polling than this between them were no accident.
const RELAPSE_TIME: Duration = Duration::from_millis(10);

/// After one, there is no polling for up to this many times as long.
const PENALTY: u32 = 8;

/// One wait that has yet to sleep.
pub struct Poll {
    start: Instant,
    now: Instant,
}

impl Poll {
    /// Begins it.
    #[inline]
    pub fn start() -> Self {
        let start = Instant::now();
        Self { start, now: start }
    }

    /// When it began.
    pub fn since(&self) -> Instant {
        self.start
    }

    /// Yields the processor. False, and at once, if it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        let mut real = || {
            let goes_on = self.now - self.start < POLL_TIME;
            if goes_on {
                std::thread::yield_now();
                self.now = Instant::now();
            }
            goes_on.into()
        };
        probed!(Pause, real()) != 0
    }
}

/// Whether a thread's processor is shared with a process that computes, as its yields have shown.
#[derive(Default)]
pub struct Crowding {
    until: Option<Instant>,
    penalty: u32,
}

impl Crowding {
    /// If so, the thread should sleep without polling.
    #[inline]
    pub fn is_crowded(&self, now: Instant) -> bool {
        self.until.is_some_and(|until| now < until)
    }

    /// Like [`Poll::pause`], but false too while the processor is crowded.
    #[inline]
    pub fn pause(&mut self, poll: &mut Poll) -> bool {
        let before = poll.now;
        let goes_on = !self.is_crowded(before) && poll.pause();
        self.note_yield(before, poll.now);
        goes_on
    }

    fn note_yield(&mut self, before: Instant, after: Instant) {
        let lasted = after - before;
        if lasted >= LONG_YIELD {
            let is_relapse = self.until.is_some_and(|end| before < end + RELAPSE_TIME);
            self.penalty = if is_relapse { (4 * self.penalty).clamp(1, PENALTY) } else { 0 };
            self.until = Some(after + self.penalty * lasted.min(20 * LONG_YIELD));
        }
    }
}

/// The reading of a socket, which polls for as long as its replies come quickly.
#[derive(Default)]
pub struct SocketWait {
    /// The last wait was short. If not, polling would only take the processor from others.
    is_prompt: bool,
    crowding: Crowding,
}

impl SocketWait {
    /// Calls `receive` with the flags to use, until it has something.
    #[inline]
    pub fn read(
        &mut self,
        mut receive: impl FnMut(MsgFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let mut poll = Poll::start();
        let mut polls = self.is_prompt && !self.crowding.is_crowded(poll.start);
        while polls {
            match receive(MsgFlags::MSG_DONTWAIT) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    polls = self.crowding.pause(&mut poll)
                }
                result => return result,
            }
        }
        let result = receive(MsgFlags::empty());
        self.is_prompt = poll.start.elapsed() < POLL_TIME;
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_stops_only_when_long_yields_recur() {
        let (mut crowding, mut now) = (Crowding::default(), Instant::now());
        let slice = Duration::from_millis(3);
        let mut pause_after = |polled_ms| {
            let before = now + Duration::from_millis(polled_ms);
            crowding.note_yield(before, before + slice);
            now = crowding.until.unwrap();
            (now - before - slice).as_millis()
        };
        assert_eq!([0, 1, 1, 1, 1, 50].map(&mut pause_after), [0, 3, 12, 24, 24, 0]);
    }
}
