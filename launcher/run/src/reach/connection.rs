//! The streams of a command that has started, which are sealed where a scheduler or a bare socket carries them.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sng_agent::sealed::{Incoming, Kind, Outgoing, step};
use sng_join::Session;

use super::carrier::{Carrier, Pipes, Tail};
use super::{Failure, Patient};
use crate::limits::JOINED_WRITE_TIME;

/// The two directions of a stream.
pub struct Connection {
    /// The command's standard input.
    pub input: Box<dyn Write + Send>,
    /// Its standard output.
    pub output: Output,
    /// Dropping it ends the connection.
    pub carrier: Carrier,
}

/// A command's standard output.
pub struct Output {
    pipe: File,
    records: Option<Records>,
}

struct Records {
    incoming: Incoming,
    /// What is left of the last record of output.
    unread: io::Cursor<Vec<u8>>,
    errors: Tail,
    /// What a host that has joined calls to leave.
    on_stop: Box<dyn Fn() + Send>,
}

/// The way to a host that has joined, which must see its end though the other direction stays open.
struct HalfClosing(Outgoing<TcpStream>);

impl Write for HalfClosing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for HalfClosing {
    fn drop(&mut self) {
        let _ = self.0.sink().shutdown(Shutdown::Write);
    }
}

impl Connection {
    /// For a way that is private already.
    pub(super) fn plain(Pipes { input, output, carrier }: Pipes) -> Self {
        Self { input: Box::new(input), output: Output { pipe: output, records: None }, carrier }
    }

    /// That to the agent of a host which has joined the run.
    pub(crate) fn joined(
        Session { socket, incoming, outgoing }: Session,
        on_stop: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        socket.set_write_timeout(Some(JOINED_WRITE_TIME))?;
        let (unread, errors, carrier) = Default::default();
        let records = Some(Records { incoming, unread, errors, on_stop: Box::new(on_stop) });
        let output = Output { pipe: OwnedFd::from(socket).into(), records };
        Ok(Self { input: Box::new(HalfClosing(outgoing)), output, carrier })
    }

    /// Whether a scheduler carries it.
    pub fn is_sealed(&self) -> bool {
        self.output.records.is_some()
    }

    /// Agrees keys with the `sng sealed` at the other end.
    pub(super) fn sealed(pipes: Pipes, patience: Duration) -> Result<Self, Failure> {
        let Pipes { input, output, carrier } = pipes;
        match step::connect(Patient::new(&output, Some(patience)), input) {
            Ok((incoming, outgoing)) => {
                let (unread, errors) = (io::Cursor::default(), carrier.errors());
                let records = Some(Records { incoming, unread, errors, on_stop: Box::new(|| ()) });
                let output = Output { pipe: output, records };
                Ok(Self { input: Box::new(outgoing), output, carrier })
            }
            Err(error) => {
                let has_ended =
                    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe);
                let ending = has_ended.then(|| carrier.finish().err()).flatten();
                Err(Failure::Unfit(ending.unwrap_or(format!("cannot agree on keys: {error}"))))
            }
        }
    }
}

impl Output {
    /// A reader that fails after `patience` of silence, which does not count while `excused` is set.
    pub fn patient<'a>(
        &'a mut self,
        patience: Option<Duration>,
        excused: Option<&'a AtomicBool>,
    ) -> impl Read + 'a {
        let pipe = Patient::new(&self.pipe, patience).unless(excused);
        Reader { pipe, records: self.records.as_mut() }
    }
}

struct Reader<'a> {
    pipe: Patient<'a>,
    records: Option<&'a mut Records>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(Records { incoming, unread, errors, on_stop }) = self.records else {
            return self.pipe.read(buffer);
        };
        while unread.position() == unread.get_ref().len() as u64 {
            match incoming.receive(&mut self.pipe) {
                Ok((Kind::Data, data)) => *unread = io::Cursor::new(data.into()),
                Ok((Kind::Errors, data)) => errors.push(data),
                Ok((Kind::Stop, _)) => on_stop(),
                // The carrier tells how the command ended.
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                Err(error) => return Err(error),
            }
        }
        unread.read(buffer)
    }
}
