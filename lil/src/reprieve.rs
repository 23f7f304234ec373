//! Letting a worker that has joined a run finish its task, when its job is cancelled.
//!
//! A scheduler sends SIGTERM to every process. Ignoring that would pass to the worker's children, which
//! it could then no longer end. So a handler drops only what comes from outside the module.
#![allow(unsafe_code, reason = "it installs a signal handler")]

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use sng_wire::ticket::GUEST_VARIABLE;

extern "C" fn on_sigterm(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let errno = nix::errno::Errno::last_raw();
    // SAFETY: the kernel passes a valid `info`, and these calls may all be made in a handler.
    unsafe {
        let sender = (*info).si_pid();
        if sender != 0 && libc::getpgid(sender) == libc::getpgrp() {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    nix::errno::Errno::set_raw(errno);
}

/// It does nothing in any other module, or if the program has a handler of its own.
pub(crate) fn grant() {
    if std::env::var_os(GUEST_VARIABLE).is_none() {
        return;
    }
    let action =
        SigAction::new(SigHandler::SigAction(on_sigterm), SaFlags::SA_RESTART, SigSet::empty());
    let mut old = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: the first call only writes to `old`, for which zeros are valid too. The handler touches
    // none of the program's memory.
    unsafe {
        libc::sigaction(libc::SIGTERM, ptr::null(), old.as_mut_ptr());
        if old.assume_init().sa_sigaction == libc::SIG_DFL {
            let _ = sigaction(Signal::SIGTERM, &action);
        }
    }
}
