//! Runs across test hosts.

pub mod fixture;
