//! `sng prun` on one machine.

mod cleanup;
mod failures;
mod fixture;
mod output;
mod process_model;
mod resources;
mod terminal;
