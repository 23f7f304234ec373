//! The C functions, as a thin layer on the safe API. `docs/c-api.md` describes each.
//!
//! Every pointer is either null or as the header describes it; that is each export's whole
//! safety contract.
#![allow(unsafe_code, reason = "exported symbols that take C pointers")]

mod at_once;
mod bounded;
mod codes;
mod commits;
mod files;
mod general;
mod handles;
mod inquiries;
mod losses;
mod open_file;
mod pipes;
mod pointers;
mod report;
mod schedules;
mod startup;
mod stdin;
mod tuples;
mod xdr;
mod zero_copy;
