//! A blocking stream on shared memory: spin while the answer is near, then give way, then sleep.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use sng_wire::ring::{ClientEnd, Corrupt, Region, STEP_BYTES, Want};

use crate::fork::Descriptor;
use crate::socket::{Offer, Socket, above_standard_streams};

/// How long a daemon on another processor is awaited without giving way.
const SPIN_TIME: Duration = Duration::from_micros(3);

/// How long it is awaited without sleeping.
const POLL_TIME: Duration = Duration::from_micros(20);

pub(crate) struct Ring {
    pub(crate) end: ClientEnd,
    /// Each side wakes the other with a byte on it, and its end tells of the other's.
    pub(crate) bell: Socket,
    /// A block that came on the bell, ahead of the reply that speaks of it.
    passed: Offer<Descriptor>,
}

fn corrupt(error: Corrupt) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}

impl Ring {
    pub(crate) fn new(region: Region, bell: Socket) -> Self {
        Self { end: ClientEnd::new(region), bell: bell.leading_to_tsh(), passed: Offer::None }
    }

    /// The daemon sees the bytes after the next [`Self::announce`] or read.
    #[inline]
    pub(crate) fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        loop {
            let count = self.end.write(&bytes[..bytes.len().min(STEP_BYTES)]).map_err(corrupt)?;
            bytes = &bytes[count..];
            match count {
                _ if bytes.is_empty() => return Ok(()),
                STEP_BYTES => self.announce(true)?,
                _ => self.wait(Want::Room)?,
            }
        }
    }

    #[inline]
    pub(crate) fn read_exact(&mut self, mut buffer: &mut [u8]) -> io::Result<()> {
        let is_large = buffer.len() > STEP_BYTES;
        while !buffer.is_empty() {
            let step = buffer.len().min(STEP_BYTES);
            match self.end.read(&mut buffer[..step]).map_err(corrupt)? {
                0 => self.wait(Want::Reply)?,
                count => buffer = &mut buffer[count..],
            }
        }
        // The daemon keeps a tuple until it sees that we have it all.
        if is_large { self.announce(false) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn has_reply(&mut self) -> bool {
        self.end.has(Want::Reply).unwrap_or(true)
    }

    #[inline]
    pub(crate) fn announce(&mut self, is_waiting: bool) -> io::Result<()> {
        if self.end.announce(is_waiting) { self.bell.write_all(&[0]) } else { Ok(()) }
    }

    /// The descriptor that goes with the reply just read, unless this process had none to spare.
    pub(crate) fn passed_descriptor(&mut self) -> io::Result<Option<Descriptor>> {
        loop {
            match std::mem::replace(&mut self.passed, Offer::None) {
                Offer::None => self.listen()?,
                Offer::Opened(descriptor) => return Ok(Some(descriptor)),
                Offer::Unusable => return Ok(None),
            }
        }
    }

    /// Sleeps until the bell rings.
    pub(crate) fn listen(&mut self) -> io::Result<()> {
        let keep = |fd| Descriptor::open(|| above_standard_streams(fd));
        match self.bell.receive_descriptor(&mut [0; 64], keep)? {
            Offer::None => {}
            offer => self.passed = offer,
        }
        Ok(())
    }

    /// Lets a moment pass, in a wait that has lasted this long. False if it is time to sleep.
    #[inline]
    pub(crate) fn linger(&self, waited: Duration) -> bool {
        let cpu = || nix::sched::sched_getcpu().map_or(u64::MAX, |cpu| cpu as u64);
        if waited < SPIN_TIME && self.end.daemon_cpu() != cpu() {
            std::hint::spin_loop();
        } else if waited < POLL_TIME {
            std::thread::yield_now();
        }
        waited < POLL_TIME
    }

    pub(crate) fn wait(&mut self, want: Want) -> io::Result<()> {
        self.announce(true)?;
        let start = Instant::now();
        while !self.end.has(want).map_err(corrupt)? {
            if !self.linger(start.elapsed())
                && self.end.may_sleep(want).map_err(corrupt)?
                && let Err(error) = self.listen()
                && !self.end.has(want).map_err(corrupt)?
            {
                return Err(error);
            }
        }
        Ok(())
    }
}
