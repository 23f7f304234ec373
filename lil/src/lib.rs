//! The Synergy client: how a module of a run reaches its tuple spaces, pipes and files.
//!
//! ```no_run
//! let module = lil::Module::join()?;
//! let (tasks, results) = (module.space("tasks")?, module.space("results")?);
//! let task = tasks.get("*")?;
//! results.put(&task.name, &task.value)?;
//! # Ok::<(), lil::Error>(())
//! ```
//!
//! The library starts no thread and touches no signal. Each thread has its own connection, so a
//! call that waits holds up no other thread, and a forked child makes connections of its own.

mod batch;
mod borrowed;
#[cfg(feature = "c-abi")]
mod capi;
mod connection;
mod daemon;
mod error;
mod file;
mod fork;
mod memory;
mod module;
mod pipe;
mod pipeline;
mod polled;
mod record;
mod recovery;
mod reserved;
mod ring;
mod schedule;
mod socket;
mod space;
mod stream;

pub use borrowed::Borrowed;
pub use error::{Error, Result};
pub use file::File;
pub use module::Module;
pub use pipe::{PipeReader, PipeWriter};
pub use pipeline::{Pipeline, Reply};
pub use reserved::Reserved;
pub use schedule::Schedule;
pub use space::{Fetch, Incoming, Put, Space, Tuple};
