//! Allocations, through the crate's public interface.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod slurm;
