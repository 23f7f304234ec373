//! What a pipeline hands back.

use crate::incoming::Incoming;
use crate::put::Put;

/// The answer to one request of a [`Pipeline`](crate::Pipeline).
#[derive(Debug)]
#[non_exhaustive]
pub enum Reply<'a> {
    /// A put was carried out.
    Put(Put),
    /// A fetch found this tuple.
    Tuple(Incoming<'a>),
    /// A fetch that was not to wait found nothing.
    Miss,
    /// The request was not carried out, for this reason.
    Refused(String),
}
