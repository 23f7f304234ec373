//! The file behind a handle: shared by threads, closed once, and flushed when the program exits.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use crate::{Error, File, Result, fork};

/// How long an exit waits for a call to let go of its file. It never will if a signal handler that
/// interrupted it is the one exiting; the daemon then reports what was not flushed.
const EXIT_WAIT: Duration = Duration::from_secs(2);

pub(super) static EXITING: AtomicBool = AtomicBool::new(false);

pub(super) struct OpenFile {
    /// Checked before the lock, which a forked child may have inherited locked.
    generation: u32,
    writable: bool,
    /// The generation of the forked child whose writes to it have been dropped, or else zero.
    disowned_by: AtomicU32,
    file: Mutex<Option<Box<File>>>,
}

impl OpenFile {
    pub(super) fn new(file: File) -> Self {
        Self { writable: file.is_writable(), file: Mutex::new(Some(file.into())), ..Self::closed() }
    }

    pub(super) fn closed() -> Self {
        let (writable, disowned_by, file) = Default::default();
        Self { generation: fork::generation(), writable, disowned_by, file }
    }

    /// In this process.
    pub(super) fn is_open(&self) -> bool {
        self.lock().is_ok_and(|slot| slot.is_some())
    }

    #[inline]
    pub(super) fn with<T>(&self, call: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let mut slot = self.lock()?;
        let file = slot.as_mut().ok_or_else(closed)?;
        if EXITING.load(Ordering::Relaxed) {
            file.leave_unattended()?;
        }
        call(file)
    }

    pub(super) fn close(&self) -> Result<()> {
        self.lock()?.take().ok_or_else(closed)?.close()
    }

    /// Notes that this process's write was dropped. True the first time.
    pub(super) fn disown(&self) -> bool {
        self.disowned_by.swap(fork::generation(), Ordering::Relaxed) != fork::generation()
    }

    /// Undoes that. True if there was anything to undo.
    pub(super) fn forgive(&self) -> bool {
        self.disowned_by.swap(0, Ordering::Relaxed) == fork::generation()
    }

    #[inline]
    pub(super) fn lock(&self) -> Result<MutexGuard<'_, Option<Box<File>>>> {
        if self.generation != fork::generation() {
            return Err(Error::Inherited);
        }
        Ok(self.file.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn flush_at_exit(&self) -> Result<()> {
        let start = Instant::now();
        while self.writable && self.generation == fork::generation() {
            match self.file.try_lock() {
                Ok(mut slot) => return slot.as_mut().map_or(Ok(()), |it| it.leave_unattended()),
                Err(TryLockError::WouldBlock) if start.elapsed() < EXIT_WAIT => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(_) => break,
            }
        }
        Ok(())
    }
}

#[cold]
fn closed() -> Error {
    Error::Invalid("the file has been closed".into())
}
