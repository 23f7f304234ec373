//! Debug runs: the objects start alone, and modules that are started by hand join them.

mod files;
mod scripts;
mod usher;

use std::io;
use std::path::PathBuf;

use sng_plan::Process;
use sng_wire::net::Address;
use sng_wire::ticket::Ticket;

use self::files::Files;
use crate::door::Door;
use crate::limits::DEBUG_MODULES;
use crate::run::Inbox;
use crate::supervisor::Event;
use crate::{Job, layout};

/// What a debug run learns of its modules.
#[derive(Debug)]
pub enum News {
    /// Their files are written, or else why not.
    Offered(io::Result<()>),
    /// A process has connected as this module.
    Joined { module: u32, pid: u32 },
    /// Every such process has ended.
    Left { module: u32 },
}

/// The files and sockets by which modules join. They go when this is dropped.
pub struct Offer {
    _doors: Vec<Door>,
    _files: Files,
}

impl Offer {
    /// `tickets` has an encoded ticket for each of the job's processes.
    pub fn make(job: &Job, run_id: &str, tickets: &[String], inbox: &Inbox) -> Option<Self> {
        let (offer, result) = match Self::try_make(job, run_id, tickets, inbox) {
            Ok(offer) => (Some(offer), Ok(())),
            Err(error) => (None, Err(error)),
        };
        inbox.post(Event::Debugging(News::Offered(result)));
        offer
    }

    fn try_make(job: &Job, run_id: &str, tickets: &[String], inbox: &Inbox) -> io::Result<Self> {
        if tickets.len() > DEBUG_MODULES {
            let text =
                format!("it has {} modules, and the limit is {DEBUG_MODULES}", tickets.len());
            return Err(io::Error::other(text));
        }
        let directory = &job.working_directory;
        let (mut files, mut doors) = (Files::lock(directory)?, Vec::new());
        files.add(&job.plan.name, "end", 0o700, &scripts::end(&job.sng, run_id))?;
        for (process, ticket) in job.plan.processes.iter().zip(tickets) {
            let mut ticket = Ticket::decode(ticket.as_bytes()).map_err(io::Error::other)?;
            let usher = usher::Usher::new(ticket.module, inbox.clone());
            for daemon in &mut ticket.daemons {
                let Address::Unix(name) = &mut daemon.address;
                doors.push(usher.stand_before(name)?);
            }
            let script = scripts::gdb(&program(job, process), directory, &ticket);
            files.add(&process.name, "gdb", 0o600, &script)?;
            let ticket = ticket.encode().map_err(io::Error::other)?;
            files.add(&process.name, "ini", 0o600, ticket.as_bytes())?;
        }
        files.publish()?;
        Ok(Self { _doors: doors, _files: files })
    }
}

/// Where a plain run would find the program, or else where it is likely to be built.
fn program(job: &Job, process: &Process) -> PathBuf {
    let program = layout::program(process, &job.program_directory);
    sng_agent::locate(&program).unwrap_or_else(|| job.program_directory.join(&program.name))
}
