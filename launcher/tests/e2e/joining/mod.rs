//! `prun --join-file` and `sng join`, on one machine.

pub mod farm;
mod leaving;
mod refusals;
mod working;
