//! `sng tsh PORT`, spoken to in literal bytes.

mod faults;
mod fixture;
mod process;
mod protocol;
mod users;
