//! The way that a file's requests take: straight to `fah`, or through the module's journal.

use sng_wire::file::{Header, Op, Outcome};

use super::channel::{Channel, Opened, Reply, open_body, request};
use super::journaled::Journaled;
use crate::daemon::Location;
use crate::{Error, Result};

pub(super) enum Route {
    Direct(Channel),
    Journaled(Box<Journaled>),
}

impl Route {
    pub(super) fn open(location: &Location, module: &str, mode: &[u8]) -> Result<(Self, Opened)> {
        if location.daemon.journal().is_none() {
            let mut channel = Channel::new(location.daemon.connect()?);
            let body = open_body(mode, module);
            channel.send(&[request(Op::Open, body.len(), location.object.into())], &body)?;
            let opened = Opened::decode(&channel.frame()?)?;
            return Ok((Self::Direct(channel), opened));
        }
        let (file, opened) = Journaled::open(location, module, mode)?;
        match opened.is_seekable() {
            true => Ok((Self::Journaled(file.into()), opened)),
            false => Ok((Self::Direct(file.into_stream(&opened.path)?), opened)),
        }
    }

    pub(super) fn is_direct(&self) -> bool {
        matches!(self, Self::Direct(_))
    }

    /// Fails in a forked child.
    #[inline]
    pub(super) fn check_process(&self) -> Result<()> {
        let is_inherited = match self {
            Self::Direct(channel) => channel.is_inherited(),
            Self::Journaled(file) => file.is_inherited(),
        };
        if is_inherited { Err(Error::Inherited) } else { Ok(()) }
    }

    /// This thread is about to add to the file's output.
    #[inline]
    pub(super) fn admit_writer(&mut self) -> Result<()> {
        self.check_process()?;
        match self {
            Self::Direct(_) => Ok(()),
            Self::Journaled(file) => file.admit_writer(),
        }
    }

    pub(super) fn send(&mut self, headers: &[Header], body: &[u8]) -> Result<()> {
        match self {
            Self::Direct(channel) => channel.send(headers, body),
            Self::Journaled(file) => headers.iter().try_for_each(|it| file.carry_out(it, body)),
        }
    }

    /// The next reply, whose body is still to be read. A failure is an [`Error::File`].
    pub(super) fn reply(&mut self) -> Result<Reply> {
        match self {
            Self::Direct(channel) => channel.reply(),
            Self::Journaled(file) => file.reply(),
        }
    }

    pub(super) fn body(&mut self, buffer: &mut [u8]) -> Result<()> {
        match self {
            Self::Direct(channel) => channel.body(buffer),
            Self::Journaled(file) => file.body(buffer),
        }
    }

    /// The value of the next reply, which has no body.
    pub(super) fn done(&mut self) -> Result<u64> {
        match self.reply()? {
            Reply { outcome: Outcome::Done, length: 0, value, .. } => Ok(value),
            _ => Err(self.confused()),
        }
    }

    /// Sends a request that has no arguments, and returns its answer's value.
    pub(super) fn call(&mut self, op: Op) -> Result<u64> {
        self.send(&[request(op, 0, 0)], &[])?;
        self.done()
    }

    /// Gives up on a daemon whose reply does not fit its request.
    pub(super) fn confused(&mut self) -> Error {
        match self {
            Self::Direct(channel) => channel.confused(),
            Self::Journaled(_) => Error::bad_reply(),
        }
    }
}
