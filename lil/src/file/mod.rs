//! An open file object.

mod census;
mod channel;
mod input;
mod journaled;
mod live;
mod mode;
mod output;
mod route;

use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use sng_wire::file::{Op, flag};

pub(crate) use self::census::Census;
use self::channel::{Opened, request};
use self::input::Input;
#[cfg(feature = "c-abi")]
pub(crate) use self::journaled::IS_FAILING;
#[cfg(feature = "c-abi")]
pub(crate) use self::mode::MODE_BYTES;
pub(crate) use self::mode::is_for_writing;
use self::output::Output;
use self::route::Route;
use crate::daemon::Location;
use crate::record::{Label, Operation};
use crate::{Error, Result};

/// An open file object, with a position and buffers of its own.
///
/// Reads and writes may follow each other freely. A write that fails may say so only on a later
/// call, at the latest [`flush`](Write::flush) or [`File::close`]. Dropping the file flushes it;
/// if that fails, or the process ends without it, the run fails.
pub struct File {
    route: Route,
    /// On the daemon's host, for messages.
    path: String,
    /// The flags of the open's answer.
    abilities: u8,
    /// Where the buffered input ends, or the buffered output starts.
    offset: u64,
    input: Input,
    output: Output,
    /// No program is left to act on a failure, or to flush.
    unattended: bool,
    /// Only calls that go beyond the buffers are recorded.
    label: Label,
    entry: census::Entry,
}

impl File {
    pub(crate) fn open(
        location: &Location,
        module: &str,
        mode: &[u8],
        census: &Arc<Census>,
    ) -> Result<Self> {
        let _call = location.label.call();
        let (route, Opened { abilities, position, path }) =
            Route::open(location, module, mode::trim(mode))?;
        Ok(Self {
            route,
            path,
            abilities,
            offset: position,
            input: Input::default(),
            output: Output::default(),
            unattended: false,
            label: location.label,
            entry: census.enter(),
        })
    }

    /// Flushes and closes the file. Every module can then read all that was written.
    pub fn close(mut self) -> Result<()> {
        self.check_process()?;
        if !self.is_writable() {
            return Ok(());
        }
        let flushed = self.flush_output().and_then(|()| self.input.discard(&mut self.route));
        let _call = self.label.call();
        flushed.and(self.route.call(Op::Close).map(drop))
    }

    /// Internal, for a binding that has a buffer of its own: it holds output until the next flush.
    #[doc(hidden)]
    pub fn hold(&mut self) -> Result<()> {
        self.route.admit_writer()?;
        self.discard_input()?;
        self.output.hold(&mut self.route)
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// How many files the module had opened before this one.
    pub(crate) fn serial(&self) -> u64 {
        self.entry.serial
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.abilities & flag::WRITABLE != 0
    }

    fn is_seekable(&self) -> bool {
        self.abilities & flag::SEEKABLE != 0
    }

    /// The buffered input, fetched if there is none. It is empty only at the end of the file.
    #[inline]
    pub(crate) fn buffered(&mut self) -> Result<&[u8]> {
        self.check_process()?;
        if self.input.unread().is_empty() {
            self.fetch(&mut [])?;
        }
        Ok(self.input.unread())
    }

    /// Reads at least one byte, unless the file is at its end.
    #[inline]
    pub(crate) fn read_some(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.check_process()?;
        let unread = self.input.unread();
        if unread.is_empty() && !buffer.is_empty() {
            return Ok(self.fetch(buffer)?.min(buffer.len()));
        }
        let count = unread.len().min(buffer.len());
        buffer[..count].copy_from_slice(&unread[..count]);
        self.input.consume(count);
        Ok(count)
    }

    fn fetch(&mut self, direct: &mut [u8]) -> Result<usize> {
        if self.abilities & flag::READABLE == 0 {
            return Err(self.refusal(
                "read",
                ErrorKind::Unsupported,
                "it is open only for writing",
            ));
        }
        self.flush_output()?;
        let read_ahead = self.is_seekable() && self.route.is_direct();
        let mut call = self.label.call();
        let count = self.input.fetch(&mut self.route, self.offset, read_ahead, direct)?;
        call.did(Operation::Read, count);
        self.offset = self.offset.saturating_add(count as u64);
        Ok(count)
    }

    /// Writes all the bytes.
    #[inline]
    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.route.admit_writer()?;
        if self.output.try_hold(bytes) || bytes.is_empty() {
            Ok(())
        } else {
            self.put_slowly(bytes)
        }
    }

    fn put_slowly(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.is_writable() {
            return Err(self.refusal(
                "write",
                ErrorKind::Unsupported,
                "it is open only for reading",
            ));
        }
        self.discard_input()?;
        let write = if self.unattended { Output::write_through } else { Output::write };
        let (mut call, unsent) = (self.label.call(), self.output.held_bytes() + bytes.len());
        let written = write(&mut self.output, &mut self.route, &mut self.offset, bytes);
        call.did(Operation::Write, unsent - self.output.held_bytes());
        written.inspect_err(|_| self.recover())
    }

    /// Makes the file and this handle agree, in both directions.
    pub(crate) fn synchronize(&mut self) -> Result<()> {
        self.check_process()?;
        self.flush_output()?;
        self.discard_input()
    }

    /// Empties the buffers, and returns the position, if the file has positions.
    pub(crate) fn settle(&mut self) -> Result<Option<u64>> {
        self.synchronize()?;
        Ok(self.is_seekable().then_some(self.offset))
    }

    /// Flushes, and buffers no more output. From now on a failed write fails the run.
    pub(crate) fn leave_unattended(&mut self) -> Result<()> {
        self.unattended = true;
        self.flush_output()
    }

    pub(crate) fn move_to(&mut self, target: SeekFrom) -> Result<u64> {
        self.check_process()?;
        self.flush_output()?;
        if !self.is_seekable() {
            return Err(self.refusal("seek in", ErrorKind::NotSeekable, "it has no positions"));
        }
        let position = match target {
            SeekFrom::Current(distance) if self.input.skip(distance) => return Ok(self.position()),
            SeekFrom::Current(distance) => self.position().checked_add_signed(distance),
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => {
                self.discard_input()?;
                self.route.call(Op::Size)?.checked_add_signed(distance)
            }
        };
        let position = position.filter(|&position| i64::try_from(position).is_ok());
        let Some(position) = position else {
            let cause = "the position is negative or too large";
            return Err(self.refusal("seek in", ErrorKind::InvalidInput, cause));
        };
        self.discard_input()?;
        self.offset = position;
        Ok(position)
    }

    /// Valid while no output is held.
    fn position(&self) -> u64 {
        self.offset - self.input.unread().len() as u64
    }

    /// What was taken from a FIFO cannot be fetched again, so that stays.
    fn discard_input(&mut self) -> Result<()> {
        if !self.is_seekable() {
            return Ok(());
        }
        self.offset = self.position();
        self.input.discard(&mut self.route)
    }

    fn flush_output(&mut self) -> Result<()> {
        let mut call = self.output.is_holding().then(|| self.label.call());
        call.iter_mut().for_each(|call| call.did(Operation::Write, self.output.held_bytes()));
        self.output.flush(&mut self.route, &mut self.offset).inspect_err(|_| self.recover())
    }

    /// Makes the file usable after a failed write, which the caller is about to be told of.
    fn recover(&mut self) {
        self.output.abandon(&mut self.route);
        if !self.unattended {
            let _ = self.route.send(&[request(Op::Told, 0, 0)], &[]);
        }
    }

    #[inline]
    pub(crate) fn check_process(&self) -> Result<()> {
        self.route.check_process()
    }

    #[cold]
    pub(crate) fn refusal(&self, verb: &str, kind: ErrorKind, cause: &str) -> Error {
        Error::File(io::Error::new(kind, format!("cannot {verb} {}: {cause}", self.path)))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        if self.output.is_holding() {
            // The daemon reports a failure. A forked child's attempt reaches no socket.
            let _ = self.leave_unattended();
        }
    }
}

impl Read for File {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.read_some(buffer)?)
    }
}

impl BufRead for File {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.buffered()?)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.input.consume(count);
    }
}

impl Write for File {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes)?;
        Ok(bytes.len())
    }

    /// Also forgets buffered input, so that the next read sees what others have written.
    fn flush(&mut self) -> io::Result<()> {
        Ok(self.synchronize()?)
    }
}

impl Seek for File {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        Ok(self.move_to(target)?)
    }
}
