//! `sng prun` on one machine.

mod binding;
mod cleanup;
mod failures;
pub mod fixture;
pub mod output;
mod process_model;
mod resources;
pub mod terminal;
