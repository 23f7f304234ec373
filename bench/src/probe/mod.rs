//! The modules that measure. The home's leads each round, and the others run its clients.
//!
//! They talk through a tuple space, between rounds only. The home reads its [`Program`] from
//! standard input, and writes a [`Report`] a line to standard output.

mod callers;
mod client;
mod echo;
mod home;
mod messages;
mod pacing;
mod payload;
mod system;

use std::io;

use lil::Module;
use sng_wire::ticket::{self, Ticket};

use self::messages::Mail;
pub(crate) use self::messages::{CONTROL, DATA, FILE, Program, Report, pipe_names};

/// Serves as a module of a [`Sweep`](crate::Sweep).
pub fn probe() -> io::Result<()> {
    let module = Module::join()?;
    let ticket = std::env::var(ticket::VARIABLE).map_err(io::Error::other)?;
    let ticket = Ticket::decode(ticket.as_bytes()).map_err(io::Error::other)?;
    // Hundreds of clients need more than the usual soft limit.
    sng_wire::resources::raise_open_files()?;
    let mail = Mail(module.space(CONTROL)?);
    match ticket.module.checked_sub(1) {
        None => home::lead(module, &ticket, &mail),
        Some(host) => client::follow(module, &ticket, &mail, host as usize),
    }
}
