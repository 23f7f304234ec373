//! Shared memory: mappings, the words in them, and how to wait for another process.
//!
//! Another process can write anything there at any time. So every offset is checked, every
//! structure is made of atomic words, and bytes are looked at only after they have been copied out.
//!
//! This crate is internal to Synergy, and may change in any release.

pub mod copy;
mod duplex;
pub mod futex;
pub mod memfd;
pub mod page;
mod region;
pub mod waiting;
mod word;

pub use duplex::{Duplex, Wish};
pub use memmap2::MmapMut;
pub use region::{Part, Region, Span};
#[cfg(debug_assertions)]
pub use word::probe;
pub use word::{Shared, Word};
