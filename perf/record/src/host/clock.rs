//! The host's clock, and the run's.

/// Turns the host's clock into the run's.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub host_ns: u64,
    pub run_ns: u64,
}

impl Clock {
    /// A moment in the future is a module's scribble, and becomes `now`.
    pub fn convert(self, host_ns: u64, now: u64) -> u64 {
        host_ns
            .min(now)
            .checked_sub(self.host_ns)
            .map_or(0, |since| self.run_ns.saturating_add(since))
    }
}
