//! Runs across test hosts.

mod bench;
mod broadcast;
mod capture;
mod deadlock;
mod doctor;
mod faults;
pub mod fixture;
pub mod lab;
mod launch;
mod network;
mod profiles;
mod recovery;
mod secrecy;
mod slurm;
mod staging;
mod standing;
mod watching;
