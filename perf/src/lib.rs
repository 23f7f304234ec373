//! What a profile says about a run, and the pages that show it.

pub mod model;
pub mod page;
pub mod report;
mod speeds;
mod summary;
pub mod tune;
pub mod units;

pub use summary::{HostSummary, Position, Split, Summary, Worker};
