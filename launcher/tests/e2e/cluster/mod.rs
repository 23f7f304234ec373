//! Runs across test hosts.

mod bench;
mod broadcast;
mod deadlock;
mod doctor;
mod faults;
pub mod fixture;
pub mod lab;
mod launch;
mod network;
mod profiles;
mod recovery;
mod slurm;
mod staging;
mod standing;
mod watching;
