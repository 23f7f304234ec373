//! Controlling a run from outside.

use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::inbox::{Inbox, Mail};
use crate::supervisor::Event;

/// Controls a run from any thread. It does nothing once the run has ended.
#[derive(Clone)]
pub struct Handle(pub(crate) Inbox);

impl Handle {
    /// Stops the run as this signal would. A second call cuts the modules' grace period short.
    pub fn interrupt(&self, signal: i32) {
        self.0.post(Event::Interrupt(signal));
    }

    /// Passes a warning on to the modules.
    pub(crate) fn warn(&self, signal: Signal) {
        self.0.post(Event::Warning(signal));
    }

    /// Stops the modules. It returns when the order has left this process, or after a second.
    pub fn suspend(&self) {
        let (marker, passed) = mpsc::channel();
        self.0.send(Mail::Event(Event::Suspend, Some(marker)));
        let _ = passed.recv_timeout(Duration::from_secs(1));
    }

    /// Lets suspended modules go on.
    pub fn resume(&self) {
        self.0.post(Event::Resume);
    }
}
