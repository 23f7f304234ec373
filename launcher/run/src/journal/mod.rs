//! `--journal DIR`: the launcher's files in that directory. The home of the spaces keeps the rest.
//!
//! `run` says whose journal it is. `output` and `input` only grow, and each checkpoint of the home
//! is sealed with a note of how much of them belongs to it.

mod directory;
mod error;
mod finished;
mod identity;
mod keeper;
mod note;
mod opened;
mod printed;

pub use self::error::JournalError;
pub(crate) use self::keeper::{Keeper, News, Request};
pub use self::opened::Journal;
