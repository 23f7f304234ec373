//! What an agent does about each signal, and how its modules come to get each only once.

use std::collections::HashMap;
use std::io;
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::inbound::Sender;

use crate::job_signals::{STOPS, WARNINGS};
use crate::limits::ECHO_TIME;
use crate::modules::Modules;
use crate::protocol::Report;
use crate::{descendants, proc_files};

#[derive(Default)]
pub struct Reaction {
    /// When the modules had each of these from outside, unless the launcher has since ordered it.
    delivered: HashMap<Signal, Instant>,
}

impl Reaction {
    /// An error ends the agent, and all that it has started.
    pub fn on_signal(
        &mut self,
        (signal, sender): (Signal, Sender),
        modules: &mut Modules,
        reports: &mut Vec<Report>,
    ) -> io::Result<()> {
        let has_reached_modules = match sender {
            Sender::Guard => false,
            // A user may well kill only our processes, and a module had better be asked twice than never.
            Sender::User => WARNINGS.contains(&signal),
            Sender::Other => true,
        };
        if has_reached_modules {
            self.delivered.insert(signal, Instant::now());
        }
        if STOPS.contains(&signal) && !modules.are_joiners {
            on_stop(signal, modules)?;
        }
        reports.push(Report::Signalled(signal.as_str().into()));
        Ok(())
    }

    /// Asks the modules to end, unless a scheduler has. Joiners would outlive that, and have nothing to save.
    pub fn terminate(&mut self, modules: &mut Modules) {
        if modules.are_joiners {
            return modules.stop(Some(Signal::SIGKILL));
        }
        modules.stop(Some(Signal::SIGTERM).filter(|&it| !self.is_delivered(it)));
    }

    /// Passes a warning on to the modules' processes, but for those that it would kill.
    pub fn warn(&mut self, name: &str, daemons: &[Pid]) {
        let Some(signal) = name.parse().ok().filter(|&it| !self.is_delivered(it)) else { return };
        // One that waits in `sigwait` shows only that it ignores the signal.
        let survives = |pid: &Pid| {
            proc_files::stat(*pid).is_some_and(|it| {
                (it.sigcatch | it.sigignore | it.blocked) & 1 << (signal as i32 - 1) != 0
            })
        };
        for pid in
            descendants::all().into_iter().filter(|it| !daemons.contains(it)).filter(survives)
        {
            let _ = kill(pid, signal);
        }
    }

    fn is_delivered(&mut self, signal: Signal) -> bool {
        self.delivered.remove(&signal).is_some_and(|time| time.elapsed() < ECHO_TIME)
    }
}

/// The host serves on, so that its modules have their grace period. The launcher ends it.
fn on_stop(signal: Signal, modules: &mut Modules) -> io::Result<()> {
    if !modules.is_prepared() {
        return Err(io::Error::other(format!("it received {signal}")));
    }
    modules.stop(None);
    Ok(())
}
