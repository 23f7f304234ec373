//! Counts a module's open files, so that a commit can tell that it has been shown them all.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Census {
    opens: AtomicU64,
    open_now: AtomicU64,
}

impl Census {
    pub(super) fn enter(self: &Arc<Self>) -> Entry {
        self.open_now.fetch_add(1, Relaxed);
        Entry { census: self.clone(), serial: self.opens.fetch_add(1, Relaxed) }
    }

    pub(crate) fn open_now(&self) -> u64 {
        self.open_now.load(Relaxed)
    }
}

/// Lasts while its file is open.
pub(super) struct Entry {
    census: Arc<Census>,
    /// How many were opened before it.
    pub(super) serial: u64,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.census.open_now.fetch_sub(1, Relaxed);
    }
}
