//! The signals that a command is expected to obey.
#![allow(unsafe_code, reason = "nothing safe tells whether a signal is ignored")]

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, ptr, thread};

use nix::libc::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::Handle;

/// Makes SIGINT, SIGTERM, SIGQUIT and SIGHUP interrupt a run, and SIGTSTP suspend it along with
/// this process. The handlers stay for the life of the process.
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
}

impl SignalRelay {
    /// Installs the handlers, for the life of the process.
    pub fn new() -> io::Result<Self> {
        // `nohup` ignores SIGHUP, and a shell without job control may ignore SIGTSTP.
        let optional = [SIGHUP, SIGTSTP].into_iter().filter(|&signal| !is_ignored(signal));
        let mut signals = Signals::new(optional.chain([SIGINT, SIGTERM, SIGQUIT]))?;
        let relay = Self(Arc::default());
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
            let _ = emulate_default_handler(signal);
            target.run.iter().for_each(Handle::resume);
        } else {
            target.stopped_by = Some(signal);
            target.run.iter().for_each(|run| run.interrupt(signal));
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only writes to `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
