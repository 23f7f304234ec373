//! A client's requests, and the answers that any of them may get.

use std::io;

use sng_wire::file::{Header, Op, Outcome, Stamp};
use zerocopy::TryFromBytes;

use crate::driver::Driver;
use crate::link::{Link, header};
use crate::outcome::{Failure, Refusal};

pub(crate) struct Request {
    pub(crate) op: Op,
    pub(crate) flags: u8,
    pub(crate) length: usize,
    pub(crate) value: u64,
    pub(crate) stamp: Option<Stamp>,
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
