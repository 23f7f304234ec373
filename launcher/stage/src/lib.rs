//! The files that a run takes to its hosts: finding them, naming them by content, and laying them
//! out again elsewhere.
//!
//! This crate is internal to `sng`: any release may change its interface.

mod bundle;
mod cache;
mod companions;
mod contents;
mod digest;
pub mod limits;
mod original;
mod overlay;
mod paths;
pub mod places;
mod staged;

pub use bundle::{Bundle, Likeness, Parcel, Stamp};
pub use cache::Cache;
pub use contents::Contents;
pub use digest::digest;
pub use original::{Original, Runnable};
pub use overlay::Overlay;
pub use staged::{pack_staged, staged_paths};
