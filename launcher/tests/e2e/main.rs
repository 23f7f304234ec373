//! End-to-end tests: the real `sng`, compiled C programs and real sockets.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod bench;
mod bytes;
mod classic;
mod cluster;
mod console;
mod joining;
mod library;
mod losses;
mod manual;
mod map;
mod planning;
mod profiles;
mod recovery;
mod released;
mod routes;
mod running;
mod support;
mod toolkit;
mod tuning;
mod watching;
