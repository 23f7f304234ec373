//! Why a call on the store did nothing.

/// The result of a call on the store.
pub type Result<T> = std::result::Result<T, Error>;

/// Unless the store is damaged, the call has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A number in the region is impossible.
    #[error(
        "the shared memory of the spaces and pipes has been overwritten, most likely through a stray pointer in a module"
    )]
    Damaged,
    /// The daemon has ended, or takes this process for dead.
    #[error("the daemon is gone, or this program has closed its socket to it")]
    Abandoned,
    /// Only to the daemon, which never waits for a lock: try again.
    #[error("another process has the lock")]
    Busy,
    /// Only the daemon can deal with the call, as it has a loss to report or make good.
    #[error("the daemon must be asked")]
    Declined,
    /// The call's answer depends on tuples that are dealt to other hosts. The daemon can recall them.
    #[error("tuples must be recalled first")]
    Dealt,
    /// The memory limit does not allow it now.
    #[error("there is no room")]
    NoRoom,
    /// The host has no memory for it, or one of the store's tables is full.
    #[error("{0}")]
    Exhausted(&'static str),
    /// A signal has ended the wait.
    #[error("the call was interrupted by a signal")]
    Interrupted,
}

/// For what is missing only if the region has been overwritten.
pub(crate) trait OrDamaged<T> {
    fn or_damaged(self) -> Result<T>;
}

impl<T> OrDamaged<T> for Option<T> {
    #[inline]
    fn or_damaged(self) -> Result<T> {
        self.ok_or(Error::Damaged)
    }
}

#[inline]
pub(crate) fn ensure(is_sound: bool) -> Result<()> {
    if is_sound { Ok(()) } else { Err(Error::Damaged) }
}
