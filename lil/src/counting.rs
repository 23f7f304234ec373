//! Counting a space's tuples, and the gets that wait for one.

use sng_wire::frame::{Op, Outcome};

use crate::connection::Request;
use crate::{Error, Result, Space};

impl Space {
    /// The number of tuples that match. A pattern other than `*` or an exact name scans the space.
    pub fn count(&self, pattern: impl AsRef<[u8]>) -> Result<u64> {
        self.inquire(Op::Count, pattern.as_ref(), &[])?.ok_or_else(Error::bad_reply)
    }

    /// The number of gets that are waiting, and would take a tuple of this name.
    pub fn waiters(&self, name: impl AsRef<[u8]>) -> Result<u64> {
        self.inquire(Op::Waiters, name.as_ref(), &[])?.ok_or_else(Error::bad_reply)
    }

    /// Makes a request whose answer is a number, or a miss.
    pub(crate) fn inquire(&self, op: Op, name: &[u8], body: &[u8]) -> Result<Option<u64>> {
        let _call = self.0.label.call();
        let (mut lease, mut number) = (self.0.daemon.lease()?, [0; size_of::<u64>()]);
        match lease.call(&Request { name, body, ..Request::new(op, self.0.object) })? {
            Outcome::Tuple => {
                lease.read_body(&mut number).map(|_| Some(u64::from_le_bytes(number)))
            }
            Outcome::Miss => Ok(None),
            _ => Err(Error::bad_reply()),
        }
    }
}
