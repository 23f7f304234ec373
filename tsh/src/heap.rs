//! Keeps freed memory while it is being used again, and gives it back to the system afterwards.
//!
//! Left alone, glibc unmaps large blocks at once, so that each large tuple costs a page fault for
//! every 4 KiB, and holds on to small ones for ever.
#![allow(unsafe_code, reason = "two calls that tune the C allocator")]

use std::time::{Duration, Instant};

/// How long use must stay low before memory is given back.
const PATIENCE: Duration = Duration::from_millis(250);

/// Unused bytes that are not worth giving back.
const SLACK: usize = 4 * 1024 * 1024;

pub(crate) fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set the allocator's thresholds.
    unsafe {
        use nix::libc::{M_MMAP_MAX, M_TRIM_THRESHOLD, mallopt};
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, -1);
    }
}

fn give_back() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it releases only pages that the allocator holds free.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// Watches the memory in use for a lasting fall.
#[derive(Default)]
pub(crate) struct Trimmer {
    /// The most in use since memory was last given back.
    peak: usize,
    /// Since when use has been far below that.
    low_since: Option<Instant>,
}

impl Trimmer {
    /// Returns when to be called again at the latest.
    #[inline]
    pub(crate) fn observe(&mut self, in_use: usize, now: Instant) -> Option<Instant> {
        self.peak = self.peak.max(in_use);
        if self.peak - in_use <= SLACK.max(self.peak / 4) {
            self.low_since = None;
            return None;
        }
        let due = *self.low_since.get_or_insert(now) + PATIENCE;
        if now < due {
            return Some(due);
        }
        give_back();
        *self = Self { peak: in_use, low_since: None };
        None
    }
}
