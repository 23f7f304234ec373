//! Which calls are timed: all of them, unless they come so fast that reading the clock would show.
//!
//! A thread then times a burst, and only counts the calls of a stretch of random length. The next
//! burst stands for that stretch, whatever it turns out to hold, so slow calls are not favoured.

/// The calls that are timed in a row.
pub(crate) const BURST: u32 = 32;

/// A burst that takes less is followed by a stretch.
const BURST_NS: u64 = 320_000;

/// So that a short run is timed in full.
const FREE_BURSTS: u32 = 64;

/// A stretch has from one to three times this many calls.
const STRETCH: u32 = 1024;

/// A get after this many other calls is always timed, since no burst might hold all of its task.
const LONG_TASK: u32 = BURST / 2;

#[derive(Default)]
pub(crate) struct Sampler {
    /// Calls still to be skipped.
    stretch: u32,
    /// Calls skipped since the last burst.
    skipped: u32,
    since_get: u32,
    in_burst: u32,
    burst_start: u64,
    bursts: u32,
}

impl Sampler {
    /// Whether to time the next call.
    #[inline]
    pub(crate) fn wants(&mut self, is_get: bool) -> bool {
        let ends_long_task = is_get && self.since_get >= LONG_TASK;
        self.since_get = if is_get { 0 } else { self.since_get.saturating_add(1) };
        self.stretch == 0 || ends_long_task
    }

    /// Takes note of a call that was not timed.
    #[inline]
    pub(crate) fn skip(&mut self) {
        self.stretch = self.stretch.saturating_sub(1);
        self.skipped = self.skipped.saturating_add(1);
    }

    /// Takes note of a timed call, and returns how many it stands for.
    pub(crate) fn time(&mut self, start: u64, end: u64) -> u16 {
        if self.stretch > 0 {
            return 1;
        }
        if self.in_burst == 0 {
            self.burst_start = start;
        }
        let share = self.skipped / (BURST - self.in_burst);
        self.skipped -= share;
        self.in_burst += 1;
        if self.in_burst == BURST {
            self.in_burst = 0;
            self.bursts = self.bursts.saturating_add(1);
            if self.bursts > FREE_BURSTS && end.saturating_sub(self.burst_start) < BURST_NS {
                self.rest(end);
            }
        }
        u16::try_from(share + 1).unwrap_or(u16::MAX)
    }

    /// Begins a stretch. The clock's last digits are random enough for its length.
    pub(crate) fn rest(&mut self, now: u64) {
        let random = now.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 53;
        self.stretch = STRETCH + u32::try_from(random).unwrap_or(0);
    }

    /// Ends a stretch early, since calls may have slowed down.
    pub(crate) fn resume(&mut self) {
        self.stretch = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the calls were timed, and how many those stand for.
    fn sample(calls: u64, every_ns: u64, get_every: u64) -> (u64, u64) {
        let (mut sampler, mut timed, mut weight) = (Sampler::default(), 0, 0);
        for call in 0..calls {
            if sampler.wants(call % get_every == 0) {
                timed += 1;
                weight += u64::from(sampler.time(call * every_ns, call * every_ns + 1));
            } else {
                sampler.skip();
            }
        }
        (timed, weight)
    }

    #[test]
    fn slow_calls_and_short_runs_are_timed_in_full() {
        assert_eq!(sample(100_000, 20_000, 2), (100_000, 100_000));
        assert_eq!(sample(2000, 10, 2), (2000, 2000));
    }

    #[test]
    fn a_few_fast_calls_stand_for_all() {
        let (timed, weight) = sample(1_000_000, 53, 2);
        assert!((10_000..25_000).contains(&timed), "{timed}");
        assert!((996_000..=1_000_000).contains(&weight), "{weight}");
    }

    #[test]
    fn the_ends_of_a_task_of_many_calls_are_timed() {
        assert!(sample(1_000_000, 53, 20).0 > 1_000_000 / 20);
    }
}
