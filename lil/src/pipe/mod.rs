//! The two ends of a pipe.
//!
//! On the pipe's own host, they work on the store. Elsewhere each end has one connection for the
//! whole process, so its threads agree on the messages' order.
//! A module's processes agree through its [page](sng_shm::page). One that has no page neither
//! writes behind nor reads ahead.

mod end;
mod journaled;
mod reader;
mod writer;

pub(crate) use end::TURN_TIME;
pub use reader::PipeReader;
pub use writer::PipeWriter;
