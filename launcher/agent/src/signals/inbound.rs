//! The two ways by which a signal reaches the agent's working process.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::getuid;

use crate::channel::receive;
use crate::watch::{CONTROL, watch};

/// Who has sent a signal.
#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    Guard,
    User,
    /// A scheduler or the system.
    Other,
}

pub struct Inbound {
    direct: SignalFd,
    /// A byte for each signal that the guard has had. Sent as a signal, it could merge with our own.
    from_guard: File,
}

impl Inbound {
    /// `signals` must be blocked.
    pub fn new(signals: &SigSet, from_guard: PipeReader, registry: &Registry) -> io::Result<Self> {
        let direct = SignalFd::with_flags(signals, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        registry.register(&mut SourceFd(&direct.as_raw_fd()), CONTROL, Interest::READABLE)?;
        Ok(Self { direct, from_guard: watch(registry, from_guard, CONTROL, Interest::READABLE)? })
    }

    /// Those that have come since the last call.
    pub fn take(&mut self) -> io::Result<Vec<(Signal, Sender)>> {
        let (mut signals, mut numbers) = (Vec::new(), Vec::new());
        if !receive(&self.from_guard, &mut numbers) {
            return Err(io::Error::other("its guard process was killed"));
        }
        for number in numbers {
            signals.push((Signal::try_from(i32::from(number))?, Sender::Guard));
        }
        while let Some(info) = self.direct.read_signal()? {
            let sender =
                if info.ssi_uid == getuid().as_raw() { Sender::User } else { Sender::Other };
            signals.push((Signal::try_from(info.ssi_signo.cast_signed())?, sender));
        }
        Ok(signals)
    }
}
