//! A request, and the header that it travels under.

use sng_wire::frame::{Header, Op};
use sng_wire::limits::{NAME_BYTES, VALUE_BYTES};

use crate::{Error, Result};

pub(crate) struct Request<'a> {
    pub(crate) op: Op,
    pub(crate) flags: u8,
    pub(crate) object: u32,
    pub(crate) tag: u32,
    pub(crate) name: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl Request<'_> {
    pub(crate) fn new(op: Op, object: u32) -> Self {
        Self { op, flags: 0, object, tag: 0, name: &[], body: &[] }
    }

    #[inline]
    pub(crate) fn header(&self) -> Result<Header> {
        if self.name.len() > NAME_BYTES {
            return Err(Error::NameTooLong);
        }
        if self.body.len() > VALUE_BYTES {
            return Err(Error::TooLarge(self.body.len()));
        }
        let header = Header::new(self.op as u8, self.tag, self.name.len(), self.body.len());
        Ok(Header { flags: self.flags, object: self.object.into(), ..header })
    }
}
