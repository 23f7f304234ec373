//! The daemon that keeps the journals, as a module sees it.

use crate::error::Result;
use crate::thread::Lease;

pub(crate) trait Home: Send + Sync {
    /// This thread's connection to it.
    fn lease(&self) -> Result<Lease>;
}
