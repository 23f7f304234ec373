//! What a profile says about a run, and the pages that show it.
//!
//! This crate is internal to `sng`: any release may change its interface.

pub mod model;
pub mod numbers;
pub mod page;
pub mod report;
mod speeds;
pub mod statistics;
mod summary;
pub mod tune;
pub mod units;
mod worker;

use summary::Position;
pub use summary::Summary;
use worker::{Split, Worker};
