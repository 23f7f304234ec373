//! `sng prun` on one machine.

mod binding;
mod cleanup;
mod failures;
pub mod fixture;
mod logs;
mod no_csl;
pub mod output;
mod process_model;
mod resources;
pub mod signals;
pub mod terminal;
