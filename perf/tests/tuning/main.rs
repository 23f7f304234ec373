//! The model and the search, against simulated applications.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod farm;
mod model;
mod search;

const SHAPES: [&str; 4] = ["even", "skewed", "heavy", "slow"];
