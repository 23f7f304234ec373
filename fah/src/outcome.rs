//! What may come of a request.

use std::io;
use std::path::Path;

use bytes::Bytes;
use nix::errno::Errno;
use sng_wire::journal::Receipt;
use zerocopy::IntoBytes;

/// Why a request failed, as its client is told.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) errno: u64,
    pub(crate) text: String,
}

impl Failure {
    pub(crate) fn new(verb: &str, path: &Path, error: &io::Error) -> Self {
        let errno = error.raw_os_error();
        let cause = errno.map_or_else(|| error.to_string(), |it| Errno::from_raw(it).desc().into());
        Self {
            errno: errno.unwrap_or(0).unsigned_abs().into(),
            text: format!("cannot {verb} {}: {cause}", path.display()),
        }
    }

    pub(crate) fn is(&self, errno: Errno) -> bool {
        self.errno == errno as u64
    }

    /// A failed write, in words that follow its module's name. A FIFO's reader may choose to leave.
    pub(crate) fn loss(&self) -> Option<String> {
        (!self.is(Errno::EPIPE)).then(|| format!("lost output: {}", self.text))
    }
}

/// A change that had a token.
#[derive(Clone, Copy)]
pub(crate) struct Made {
    /// The size that an open found, or the position after a write.
    pub(crate) value: u64,
    pub(crate) receipt: Receipt,
}

impl Made {
    pub(crate) fn receipt_bytes(self) -> Bytes {
        Bytes::copy_from_slice(self.receipt.as_bytes())
    }
}

pub(crate) enum Refusal {
    Failed(Failure),
    /// See [`sng_wire::file::Outcome::Unsecured`].
    Unsecured,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
