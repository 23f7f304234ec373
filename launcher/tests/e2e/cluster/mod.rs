//! Runs across test hosts.

mod batch;
mod bench;
mod broadcast;
mod capture;
mod deadlock;
mod doctor;
mod faults;
pub mod fixture;
mod grid_engine;
mod job_events;
mod joining;
pub mod lab;
mod launch;
mod links;
mod map;
mod mock_schedulers;
mod network;
mod profiles;
mod recovery;
mod requeue;
mod secrecy;
mod shares;
mod slurm;
mod staging;
mod standing;
mod watching;
