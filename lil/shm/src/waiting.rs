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

/// The longest round trip that is polled for.
const ROUND_TRIP_TIME: Duration = Duration::from_millis(4);

/// A yield that lasts this long went to a process that was computing.
const LONG_YIELD: Duration = Duration::from_micros(500);

/// Long yields with less polling than this between them were no accident.
const RELAPSE_TIME: Duration = Duration::from_millis(10);

/// After one, there is no polling for up to this many times as long.
const PENALTY: u32 = 8;

/// Looks at shared memory before the first yield: about as long as a process that is running takes
/// to answer. Each is one more state for a model checker.
const SPINS: u32 = if cfg!(debug_assertions) { 0 } else { 16 };

/// Items that pass more often than this are a *rush*. To wake a taker for each would slow it down
/// so much that the others ran dry and slept too.
const RUSH_TIME: Duration = Duration::from_micros(20);

/// How long to poll in a rush.
const LONGEST_POLL: Duration = Duration::from_millis(10);

/// After so many waits with no put between them, a thread is taken to be collecting results.
const COLLECTING_WAITS: u32 = 32;

/// How long a collector lets items gather before it looks again. Right behind their writer, it would
/// take each cache line away while that is being filled.
const GATHER_TIME: Duration = Duration::from_micros(16);

/// The least and the most time between two breaks in a collector's polling.
const BREAK_GAPS: [Duration; 2] = [Duration::from_micros(250), Duration::from_millis(8)];

/// A thread that only collects naps for one part in this many of the time that it has done so.
const NAP_SHARE: u32 = 32;

/// The shortest nap that is worth taking, and the longest.
const NAPS: [Duration; 2] = [Duration::from_micros(200), Duration::from_millis(2)];

/// One wait that has yet to sleep.
pub struct Poll {
    start: Instant,
    now: Instant,
    /// How long it polls.
    time: Duration,
    spins: u32,
    /// The least that its first pause lasts.
    gather: Duration,
}

impl Poll {
    /// Begins it.
    #[inline]
    pub fn start() -> Self {
        let start = Instant::now();
        Self { start, now: start, time: POLL_TIME, spins: 0, gather: Duration::ZERO }
    }

    /// The same for a thread that has just put something, whose answer may come at once. One that
    /// only collects must not spin: it would keep its processor from a worker while results trickle in.
    #[inline]
    pub fn for_answer() -> Self {
        Self { spins: SPINS, ..Self::start() }
    }

    /// The same for an answer from another host, if the last one took so long.
    #[inline]
    pub fn for_round_trip(last: Duration) -> Self {
        let time = if last < ROUND_TRIP_TIME { POLL_TIME.max(2 * last) } else { POLL_TIME };
        Self { time, ..Self::start() }
    }

    /// When it began.
    pub fn since(&self) -> Instant {
        self.start
    }

    /// Yields the processor. False, and at once, if it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        self.pause_within(self.time)
    }

    #[inline]
    fn pause_within(&mut self, time: Duration) -> bool {
        let mut real = || {
            let goes_on = self.now - self.start < time;
            let mut yields = goes_on;
            while yields {
                std::thread::yield_now();
                self.now = Instant::now();
                yields = self.now - self.start < self.gather;
            }
            goes_on.into()
        };
        probed!(Pause, real()) != 0
    }
}

/// How fast items pass at one object, as a thread that waits there sees it.
#[derive(Default)]
pub struct Traffic {
    position: u64,
    /// When that was seen, and how much longer the rush would last with no further item.
    rush: Option<(Instant, Duration)>,
}

impl Traffic {
    /// Like [`Crowding::pause`], but polls for longer in a rush. `position` counts the items.
    #[inline]
    pub fn pause(&mut self, position: u64, crowding: &mut Crowding, poll: &mut Poll) -> bool {
        if poll.spins > 0 {
            poll.spins -= 1;
            std::hint::spin_loop();
            return true;
        }
        if self.is_rush(position, poll.now) {
            poll.pause_within(LONGEST_POLL)
        } else {
            crowding.pause(poll)
        }
    }

    fn is_rush(&mut self, position: u64, now: Instant) -> bool {
        let passed = position.saturating_sub(std::mem::replace(&mut self.position, position));
        let earned = RUSH_TIME * u32::try_from(passed).unwrap_or(u32::MAX);
        let left = self
            .rush
            .map_or(Duration::ZERO, |(seen, left)| (left + earned).saturating_sub(now - seen));
        self.rush = Some((now, left.min(LONGEST_POLL)));
        !left.is_zero()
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

    /// The same, or only a moment ago.
    fn was_crowded(&self, now: Instant) -> bool {
        self.until.is_some_and(|until| now < until + RELAPSE_TIME)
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
            let is_relapse = self.was_crowded(before);
            self.penalty = if is_relapse { (4 * self.penalty).clamp(1, PENALTY) } else { 0 };
            self.until = Some(after + self.penalty * lasted.min(20 * LONG_YIELD));
        }
    }
}

/// A thread that has waited since its last put. If that goes on, it is collecting results: nobody
/// waits for its answers, and the workers have better use for its processor.
pub struct Collecting {
    since: Instant,
    last_break: Instant,
    /// Waits since it last slept.
    short_waits: u32,
    /// Waits that have outlasted their polling.
    long_waits: u32,
}

impl Collecting {
    /// Begins with this wait.
    #[inline]
    pub fn begin(poll: &Poll) -> Self {
        Self { since: poll.start, last_break: poll.start, short_waits: 0, long_waits: 0 }
    }

    /// Slows a wait down, and says whether to sleep for an instant first. The kernel takes polling for
    /// work, so it leaves two workers on one processor and their collector on another, until that is idle.
    #[inline]
    pub fn give_way(&mut self, poll: &mut Poll) -> bool {
        self.short_waits = self.short_waits.saturating_add(1);
        if self.short_waits <= COLLECTING_WAITS {
            return false;
        }
        poll.gather = GATHER_TIME;
        let gap = (self.last_break - self.since).clamp(BREAK_GAPS[0], BREAK_GAPS[1]);
        let is_due = poll.start >= self.last_break + gap;
        if is_due {
            self.last_break = poll.start;
        }
        is_due
    }

    /// When polling has found nothing: how long to let items gather, rather than take the processor
    /// from a worker for each.
    pub fn nap(&mut self, crowding: &Crowding, poll: &Poll) -> Option<Duration> {
        (self.short_waits, self.long_waits) = (0, self.long_waits.saturating_add(1));
        let nap = (poll.now - self.since) / NAP_SHARE;
        (self.long_waits > COLLECTING_WAITS && crowding.was_crowded(poll.now) && nap >= NAPS[0])
            .then(|| nap.min(NAPS[1]))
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

    #[test]
    fn a_collector_takes_ever_rarer_breaks_and_none_if_it_sleeps_anyway() {
        let start = Instant::now();
        let at = |micros| start + Duration::from_micros(micros);
        let poll = |micros| Poll { start: at(micros), now: at(micros), ..Poll::start() };
        let mut collecting = Collecting::begin(&poll(0));
        let breaks = (0..30_000).filter(|&now| collecting.give_way(&mut poll(now)));
        assert_eq!(Vec::from_iter(breaks), [250, 500, 1000, 2000, 4000, 8000, 16_000, 24_000]);
        for now in (30_000..90_000).step_by(200) {
            assert_eq!(collecting.nap(&Crowding::default(), &poll(now)), None);
            assert!(!collecting.give_way(&mut poll(now)));
        }
    }
}
