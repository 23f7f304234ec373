//! Debug runs: the objects start alone, and modules that are started by hand join them.

mod files;
mod news;
mod proxy;
mod scripts;

use std::io;
use std::path::PathBuf;

use sng_plan::Process;
use sng_watch::PrivateListener;
use sng_wire::net::Address;
use sng_wire::ticket::Ticket;

use self::files::Files;
pub use self::news::{News, Tell};
use crate::limits::DEBUG_MODULES;
use crate::{Job, layout};

/// The files and sockets by which modules join. They go when this is dropped.
pub struct Offer {
    _listeners: Vec<PrivateListener>,
    _files: Files,
}

impl Offer {
    /// `tickets` has an encoded ticket for each of the job's processes.
    pub fn make(job: &Job, run_id: &str, tickets: &[String], tell: &Tell) -> Option<Self> {
        let (offer, result) = match Self::try_make(job, run_id, tickets, tell) {
            Ok(offer) => (Some(offer), Ok(())),
            Err(error) => (None, Err(error)),
        };
        tell(News::Offered(result));
        offer
    }

    fn try_make(job: &Job, run_id: &str, tickets: &[String], tell: &Tell) -> io::Result<Self> {
        if tickets.len() > DEBUG_MODULES {
            let text =
                format!("it has {} modules, and the limit is {DEBUG_MODULES}", tickets.len());
            return Err(io::Error::other(text));
        }
        let directory = &job.working_directory;
        let (mut files, mut listeners) = (Files::lock(directory)?, Vec::new());
        files.add(&job.plan.name, "end", 0o700, &scripts::end(&job.sng, run_id))?;
        for (process, ticket) in job.plan.processes.iter().zip(tickets) {
            let mut ticket = Ticket::decode(ticket.as_bytes()).map_err(io::Error::other)?;
            let proxy = proxy::Proxy::new(ticket.module, tell.clone());
            for daemon in &mut ticket.daemons {
                let Address::Unix(name) = &mut daemon.address;
                listeners.push(proxy.stand_before(name)?);
            }
            let script = scripts::gdb(&program(job, process), directory, &ticket);
            files.add(&process.name, "gdb", 0o600, &script)?;
            let ticket = ticket.encode().map_err(io::Error::other)?;
            files.add(&process.name, "ini", 0o600, ticket.as_bytes())?;
        }
        files.publish()?;
        Ok(Self { _listeners: listeners, _files: files })
    }
}

/// Where a plain run would find the program, or else where it is likely to be built.
fn program(job: &Job, process: &Process) -> PathBuf {
    let program = layout::program(process, &job.program_directory);
    sng_agent::locate(&program)
        .unwrap_or_else(|| job.program_directory.join(&process.module.program))
}
