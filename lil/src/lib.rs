//! The Synergy client: how a module of a run reaches its tuple spaces, pipes and files.
//!
//! A program that `sng prun` has started joins its run, and opens objects by name.
//!
//! ```
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
//! let module = lil::Module::join()?;
//! let (tasks, results) = (module.space("tasks")?, module.space("results")?);
//! tasks.put_value("t1", &12_u64)?; // the master
//!
//! let task = tasks.get("t*")?; // a worker
//! let n: u64 = task.value_as()?;
//! results.put_value(&task.name, &(n * n))?;
//!
//! assert_eq!(results.get("*")?.value_as::<u64>()?, 144); // the master again
//! # Ok::<(), lil::Error>(())
//! ```
//!
//! | For | Use |
//! | --- | --- |
//! | Tuples | [`Space`], and [`Fetch`] for the finer choices |
//! | Numbers, arrays and structs as values | [`Space::put_value`], [`Tuple::value_as`], [`Borrowed::view`] |
//! | Large values without copies | [`Space::borrow`], [`Space::reserve`] |
//! | Many calls in one round trip | [`Space::put_many`], [`Space::get_many`], [`Pipeline`] |
//! | Pipes | [`PipeWriter`], [`PipeReader`] |
//! | Files | [`File`], which is `Read`, `BufRead`, `Write` and `Seek` |
//! | Whichever object is ready first | [`wait`] |
//! | Saving state for a replacement | [`Module::restore`], [`Module::commit`] |
//! | Cutting a loop into chunks | [`Schedule`], and [`ChunkSizer`] for a stream |
//!
//! The library starts no thread and touches no signal. A call that waits holds up no other thread,
//! and a forked child joins the run afresh.
//!
//! Later releases keep all that is documented here. Typed values use the traits of `zerocopy` 0.8.
#![warn(missing_debug_implementations)]

mod batch;
mod borrowed;
mod bulk;
#[cfg(feature = "c-abi")]
mod capi;
mod checkpoint;
mod daemon;
mod dismissal;
mod error;
mod far;
mod fetch;
mod file;
mod fork;
mod incoming;
mod journal;
mod marks;
mod member;
mod memory;
mod messages;
mod module;
mod names;
mod order;
mod pipe;
mod pipeline;
mod put;
mod record;
mod remote;
mod reprieve;
mod reserved;
mod schedule;
mod signals;
mod socket;
mod space;
mod thread;
mod typed;
mod watch;

pub use borrowed::Borrowed;
pub use error::{Error, Result};
pub use fetch::Fetch;
pub use file::File;
pub use incoming::{Incoming, Tuple};
pub use module::Module;
pub use pipe::{PipeReader, PipeWriter};
pub use pipeline::{Pipeline, Reply};
pub use put::Put;
pub use reserved::Reserved;
pub use schedule::{ChunkSizer, Schedule};
#[doc(hidden)]
pub use signals::{deferring_signals, heed_signals};
pub use space::Space;
pub use watch::{Watch, wait};

/// Has rustdoc compile the manual's example.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

/// Lets a program derive `Debug` for what holds one of these, without showing their insides.
macro_rules! debug_by_name {
    ($($name:ident $(<$life:lifetime>)?),*) => {$(
        impl std::fmt::Debug for $name $(<$life>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

debug_by_name!(
    Borrowed,
    File,
    Incoming<'_>,
    Module,
    PipeReader,
    PipeWriter,
    Pipeline,
    Reserved,
    Space
);
