//! A client's requests, and the answers that any of them may get.

use std::io;
use std::path::Path;

use bytes::Bytes;
use nix::errno::Errno;
use sng_wire::file::{Header, Op, Outcome, Stamp};
use sng_wire::journal::Receipt;
use zerocopy::{IntoBytes, TryFromBytes};

use crate::driver::Driver;
use crate::link::{Link, header};

pub(crate) struct Request {
    pub(crate) op: Op,
    pub(crate) flags: u8,
    pub(crate) length: usize,
    pub(crate) value: u64,
    pub(crate) stamp: Option<Stamp>,
}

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
    /// See [`Outcome::Unsecured`].
    Unsecured,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// The body is still to be read.
pub(crate) async fn request<D: Driver>(link: &mut Link<D>) -> io::Result<Request> {
    let header: Header = link.receive().await?;
    let op = Op::try_read_from_bytes(&[header.code]).ok();
    let (op, length) = op.zip(header.length()).ok_or(io::ErrorKind::InvalidData)?;
    let stamp = match op {
        Op::OpenOnce | Op::WriteOnce | Op::Reopen => Some(link.receive().await?),
        _ => None,
    };
    Ok(Request { op, flags: header.flags, length, value: header.value.get(), stamp })
}

pub(crate) async fn answer<D: Driver>(
    link: &mut Link<D>,
    result: Result<u64, Failure>,
) -> io::Result<()> {
    match result {
        Ok(value) => link.send([header(Outcome::Done, 0, 0, value)]).await,
        Err(Failure { errno, text }) => {
            link.send([header(Outcome::Failed, 0, text.len(), errno), text.into()]).await
        }
    }
}

pub(crate) async fn refuse<D: Driver>(link: &mut Link<D>, refusal: Refusal) -> io::Result<()> {
    match refusal {
        Refusal::Failed(failure) => answer(link, Err(failure)).await,
        Refusal::Unsecured => link.send([header(Outcome::Unsecured, 0, 0, 0)]).await,
    }
}
