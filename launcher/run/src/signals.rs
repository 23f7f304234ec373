//! The signals that a command is expected to obey.
#![allow(unsafe_code, reason = "nothing safe tells whether a signal is ignored")]

use std::mem::MaybeUninit;
use std::{io, ptr, thread};

use nix::libc::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::Handle;

/// Makes SIGINT, SIGTERM, SIGQUIT and SIGHUP interrupt a run, and SIGTSTP suspend it along with
/// this process. The handlers stay for the life of the process.
pub fn forward_signals(handle: Handle) -> io::Result<()> {
    // `nohup` ignores SIGHUP, and a shell without job control may ignore SIGTSTP.
    let optional = [SIGHUP, SIGTSTP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(optional.chain([SIGINT, SIGTERM, SIGQUIT]))?;
    thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            if signal == SIGTSTP {
                handle.suspend();
                let _ = emulate_default_handler(signal);
                handle.resume();
            } else {
                handle.interrupt(signal);
            }
        }
    })?;
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only writes to `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
