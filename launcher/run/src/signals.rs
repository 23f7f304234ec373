//! The signals that a command is expected to obey.
#![allow(unsafe_code, reason = "nothing safe tells whether a signal is ignored")]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use std::{io, ptr, thread};

use nix::libc::{self, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use nix::sys::signal::Signal;
use signal_hook::flag;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use sng_agent::job_signals::WARNINGS;
use sng_agent::limits::SPREAD_TIME;

use crate::Handle;

/// Makes SIGINT, SIGTERM, SIGQUIT and SIGHUP interrupt a run, and SIGTSTP suspend it along with
/// this process. Warnings go to its modules. The handlers stay for the life of the process.
pub fn forward_signals(handle: Handle) -> io::Result<()> {
    SignalRelay::new().map(|relay| relay.forward_to(handle))
}

/// [`forward_signals`] for a command that makes one run after another. A signal that asks to stop
/// interrupts every later run too, so one that comes between two is not lost.
#[derive(Clone)]
pub struct SignalRelay(Arc<Mutex<Target>>);

#[derive(Default)]
struct Target {
    run: Option<Handle>,
    stopped_by: Option<i32>,
    terminated: Option<Instant>,
    /// The later of SIGTSTP and SIGCONT, which the iterator may yield in either order.
    job_control: Arc<AtomicUsize>,
}

impl SignalRelay {
    /// Installs the handlers, for the life of the process.
    pub fn new() -> io::Result<Self> {
        // `nohup` ignores SIGHUP, and a shell without job control may ignore SIGTSTP.
        let optional = [SIGHUP, SIGTSTP].into_iter().filter(|&signal| !is_ignored(signal));
        let optional = Vec::from_iter(optional);
        let target = Target::default();
        for signal in [SIGTSTP, SIGCONT].into_iter().filter(|_| optional.contains(&SIGTSTP)) {
            let number = signal.unsigned_abs() as usize;
            flag::register_usize(signal, Arc::clone(&target.job_control), number)?;
        }
        let always = [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(WARNINGS.map(|it| it as i32));
        let mut signals = Signals::new(always.chain(optional))?;
        let relay = Self(Arc::new(Mutex::new(target)));
        let theirs = relay.clone();
        thread::Builder::new().spawn(move || signals.forever().for_each(|it| theirs.pass(it)))?;
        Ok(relay)
    }

    /// Makes this the run that gets the signals.
    pub fn forward_to(&self, run: Handle) {
        let mut target = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        target.stopped_by.inspect(|&signal| run.interrupt(signal));
        target.run = Some(run);
    }

    /// The last signal that asked to stop, if any has.
    pub fn stopped_by(&self) -> Option<i32> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).stopped_by
    }

    fn pass(&self, signal: i32) {
        let mut target = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if signal == SIGTSTP {
            target.run.iter().for_each(Handle::suspend);
            // Slurm follows with SIGSTOP. If it has been quicker, and has continued us since, nobody
            // would do so again.
            if target.job_control.load(Ordering::SeqCst) == SIGTSTP as usize {
                let _ = emulate_default_handler(signal);
            }
            target.run.iter().for_each(Handle::resume);
        } else if let Some(warning) =
            Signal::try_from(signal).ok().filter(|it| WARNINGS.contains(it))
        {
            target.run.iter().for_each(|run| run.warn(warning));
        } else if signal != SIGTERM || !target.is_echo() {
            target.stopped_by = Some(signal);
            target.run.iter().for_each(|run| run.interrupt(signal));
        }
    }
}

impl Target {
    /// A scheduler's SIGTERM may come again through a job's script, and is then no request to hurry.
    fn is_echo(&mut self) -> bool {
        self.terminated.replace(Instant::now()).is_some_and(|last| last.elapsed() < SPREAD_TIME)
    }
}

/// Whether this process ignores the signal of this number.
pub fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only writes to `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
