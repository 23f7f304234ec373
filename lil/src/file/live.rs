//! What a journaled file asks of `fah` where the journal has no answer.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sng_wire::file::{Header, Op, Outcome, Stamp, flag};
use sng_wire::journal::{Receipt, Token};
use zerocopy::{FromZeros, IntoBytes};

use super::channel::{Channel, Reply, open_body, request};
use crate::daemon::Location;
use crate::journal::Journal;
use crate::{Error, Result};

pub(super) struct Live {
    location: Location,
    open_body: Vec<u8>,
    /// A file whose open was replayed has none until it needs one.
    channel: Option<Channel>,
}

impl Live {
    pub(super) fn new(location: &Location, module: &str, mode: &[u8]) -> Self {
        Self { location: location.clone(), open_body: open_body(mode, module), channel: None }
    }

    /// The frame that answers an open for reading.
    pub(super) fn open(&mut self) -> Result<Vec<u8>> {
        let mut channel = self.connect()?;
        channel.send(&[self.open_request(Op::Open)], &self.open_body)?;
        let frame = channel.frame()?;
        self.channel = is_done(&frame).then_some(channel);
        Ok(frame)
    }

    /// The same for writing.
    pub(super) fn open_once(
        &mut self,
        journal: &Journal,
        stamp: Stamp,
        flags: u8,
    ) -> Result<(Receipt, Vec<u8>)> {
        securing(journal, flags, |flags| {
            let mut channel = self.connect()?;
            let request = self.open_request(Op::OpenOnce).with_flags(flags);
            channel.send_stamped(request, &stamp, &self.open_body)?;
            let frame = channel.frame()?;
            if frame.first() == Some(&(Outcome::Unsecured as u8)) {
                return Ok(None);
            }
            let mut receipt = Receipt::default();
            if is_done(&frame) {
                channel.body(receipt.as_mut_bytes())?;
                self.channel = Some(channel);
            }
            Ok(Some((receipt, frame)))
        })
    }

    /// The file's number in the run, and whether it exists.
    pub(super) fn probe(&self) -> Result<(u32, bool)> {
        let mut channel = self.connect()?;
        channel.send(&[request(Op::Probe, 0, self.location.object.into())], &[])?;
        let Reply { value, flags, .. } = channel.reply()?;
        Ok((value.try_into().map_err(|_| Error::bad_reply())?, flags & flag::EXISTS != 0))
    }

    /// Returns the position after the bytes.
    pub(super) fn write_once(
        &mut self,
        journal: &Journal,
        stamp: Stamp,
        offset: u64,
        bytes: &[u8],
        flags: u8,
    ) -> Result<(Receipt, u64)> {
        let channel = self.channel(journal)?;
        securing(journal, flags, |flags| {
            let request = request(Op::WriteOnce, bytes.len(), offset).with_flags(flags);
            channel.send_stamped(request, &stamp, bytes)?;
            let (reply, mut receipt) = (channel.reply()?, Receipt::default());
            match reply.outcome {
                Outcome::Unsecured => return Ok(None),
                Outcome::Done => channel.body(receipt.as_mut_bytes())?,
                _ => return Err(channel.confused()),
            }
            Ok(Some((receipt, reply.value)))
        })
    }

    pub(super) fn read(&mut self, journal: &Journal, offset: u64, most: usize) -> Result<Vec<u8>> {
        let channel = self.channel(journal)?;
        loop {
            channel.send(&[request(Op::Read, most, offset)], &[])?;
            let data = channel.reply()?;
            if data.outcome != Outcome::Data || data.length > most {
                return Err(channel.confused());
            }
            let mut bytes = vec![0; data.length];
            channel.body(&mut bytes)?;
            if channel.reply()?.outcome == Outcome::Done {
                return Ok(bytes);
            }
        }
    }

    pub(super) fn size(&mut self, journal: &Journal) -> Result<u64> {
        let channel = self.channel(journal)?;
        channel.send(&[request(Op::Size, 0, 0)], &[])?;
        Ok(channel.reply()?.value)
    }

    /// Sends a request that is not answered. With no connection, there is nobody to tell.
    pub(super) fn tell(&mut self, op: Op) -> Result<()> {
        self.channel.as_mut().map_or(Ok(()), |channel| channel.send(&[request(op, 0, 0)], &[]))
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.tell(Op::Close)?;
        self.channel.take().map_or(Ok(()), |mut channel| channel.reply().map(drop))
    }

    /// Connects a file that is open for writing, so that `fah` knows that this attempt has taken
    /// over what the last one held, and hears what this one holds. The file may have gone by now,
    /// which matters only if something is still to be written.
    pub(super) fn take_over(&mut self, journal: &Journal) -> Result<()> {
        if self.channel.is_none() {
            match self.reopen(journal, 0) {
                Err(Error::File(_)) => {}
                channel => self.channel = Some(channel?),
            }
        }
        Ok(())
    }

    pub(super) fn take_channel(&mut self, journal: &Journal) -> Result<Channel> {
        self.channel.take().map_or_else(|| self.reopen(journal, flag::NEEDED), Ok)
    }

    fn channel(&mut self, journal: &Journal) -> Result<&mut Channel> {
        let channel = self.take_channel(journal)?;
        Ok(self.channel.insert(channel))
    }

    fn reopen(&self, journal: &Journal, flags: u8) -> Result<Channel> {
        let (mut channel, stamp) = (self.connect()?, stamp(journal, Token::new_zeroed(), ""));
        let request = self.open_request(Op::Reopen).with_flags(flags);
        channel.send_stamped(request, &stamp, &self.open_body)?;
        let path_length = channel.reply()?.length;
        channel.text(path_length).map(|_| channel)
    }

    fn connect(&self) -> Result<Channel> {
        self.location.daemon.connect().map(Channel::new)
    }

    fn open_request(&self, op: Op) -> Header {
        request(op, self.open_body.len(), self.location.object.into())
    }
}

/// For the change that `text` describes.
pub(super) fn stamp(journal: &Journal, token: Token, text: &str) -> Stamp {
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
    Stamp { attempt: journal.recovery.attempt.into(), token, digest: digest.into() }
}

fn is_done(frame: &[u8]) -> bool {
    frame.first() == Some(&(Outcome::Done as u8))
}

/// `change` gives `None` if `fah` wants the calls that led to it on disk first.
fn securing<T>(
    journal: &Journal,
    flags: u8,
    mut change: impl FnMut(u8) -> Result<Option<T>>,
) -> Result<T> {
    if let Some(made) = change(flags)? {
        return Ok(made);
    }
    journal.secure()?;
    change(flags | flag::SECURED)?.ok_or_else(Error::bad_reply)
}
