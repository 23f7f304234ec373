//! Requests and replies on one open file's connection to `fah`.

use std::io::{self, BufReader, IoSlice, Read};

use sng_wire::file::{Header, Op, Outcome, Stamp, flag};
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

use crate::socket::Socket;
use crate::{Error, Result, order};

/// No thread is ever ahead of a file daemon, so one number will do for all.
const FILES: u32 = u32::MAX;

/// Enough for headers and small files. Larger bodies go straight to where they belong.
const READ_BYTES: usize = 4096;

pub(super) struct Channel {
    socket: BufReader<Socket>,
    broken: bool,
}

pub(super) struct Reply {
    pub(super) outcome: Outcome,
    pub(super) flags: u8,
    pub(super) length: usize,
    pub(super) value: u64,
}

pub(super) fn request(op: Op, length: usize, value: u64) -> Header {
    Header::new(op as u8, length, value)
}

pub(super) fn open_body(mode: &[u8], module: &str) -> Vec<u8> {
    [mode, &[0], module.as_bytes()].concat()
}

fn failure(errno: u64, text: String) -> Error {
    let kind = io::Error::from_raw_os_error(errno.try_into().unwrap_or(0)).kind();
    Error::File(io::Error::new(kind, text))
}

/// The answer to an open.
pub(super) struct Opened {
    pub(super) abilities: u8,
    pub(super) position: u64,
    /// On the daemon's host, for messages.
    pub(super) path: String,
}

impl Opened {
    /// A failure is an [`Error::File`].
    pub(super) fn decode(frame: &[u8]) -> Result<Self> {
        let (header, text) = Header::read_from_prefix(frame).map_err(|_| Error::bad_reply())?;
        let (value, text) = (header.value.get(), String::from_utf8_lossy(text).into_owned());
        match Outcome::try_read_from_bytes(&[header.code]) {
            Ok(Outcome::Done) => Ok(Self { abilities: header.flags, position: value, path: text }),
            Ok(Outcome::Failed) => Err(failure(value, text)),
            _ => Err(Error::bad_reply()),
        }
    }

    pub(super) fn is_seekable(&self) -> bool {
        self.abilities & flag::SEEKABLE != 0
    }
}

impl Channel {
    pub(super) fn new(socket: Socket) -> Self {
        Self { socket: BufReader::with_capacity(READ_BYTES, socket), broken: false }
    }

    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.socket.get_ref().is_inherited()
    }

    pub(super) fn send(&mut self, headers: &[Header], body: &[u8]) -> Result<()> {
        self.send_parts(&mut [headers.as_bytes(), body].map(IoSlice::new))
    }

    pub(super) fn send_stamped(
        &mut self,
        header: Header,
        stamp: &Stamp,
        body: &[u8],
    ) -> Result<()> {
        self.send_parts(&mut [header.as_bytes(), stamp.as_bytes(), body].map(IoSlice::new))
    }

    fn send_parts(&mut self, parts: &mut [IoSlice<'_>]) -> Result<()> {
        order::check_may_wait().and_then(|()| order::before_call(FILES))?;
        self.attempt(|socket| socket.get_ref().send_all(parts))
    }

    /// The next reply and its body, as they came.
    pub(super) fn frame(&mut self) -> Result<Vec<u8>> {
        let header = self.attempt(|socket| Header::read_from_io(socket))?;
        let mut frame = header.as_bytes().to_vec();
        frame.resize(frame.len() + header.length().ok_or_else(|| self.confused())?, 0);
        self.body(&mut frame[size_of::<Header>()..]).map(|()| frame)
    }

    /// The next reply, whose body is still to be read. A failure is an [`Error::File`].
    pub(super) fn reply(&mut self) -> Result<Reply> {
        let header = self.attempt(|socket| Header::read_from_io(socket))?;
        let outcome = Outcome::try_read_from_bytes(&[header.code]).ok();
        let (outcome, length) = outcome.zip(header.length()).ok_or_else(|| self.confused())?;
        let value = header.value.get();
        if outcome == Outcome::Failed {
            return Err(failure(value, self.text(length)?));
        }
        Ok(Reply { outcome, flags: header.flags, length, value })
    }

    pub(super) fn body(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.attempt(|socket| socket.read_exact(buffer))
    }

    pub(super) fn text(&mut self, length: usize) -> Result<String> {
        let mut text = vec![0; length];
        self.body(&mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Gives up on a daemon whose reply does not fit its request.
    pub(super) fn confused(&mut self) -> Error {
        self.broken = true;
        Error::bad_reply()
    }

    fn attempt<T>(
        &mut self,
        call: impl FnOnce(&mut BufReader<Socket>) -> io::Result<T>,
    ) -> Result<T> {
        let result = match self.broken {
            true => {
                Err(io::Error::new(io::ErrorKind::NotConnected, "it failed in an earlier call"))
            }
            false => call(&mut self.socket),
        };
        self.broken = result.is_err();
        result.map_err(Error::Lost)
    }
}
