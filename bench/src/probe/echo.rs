//! The plainest exchange there is, over bare TCP or a pair of pipes.
//!
//! A payload that goes up is answered by one byte, and one byte asks for a payload to come down.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::thread;

use lil::{PipeReader, PipeWriter};
use nix::errno::Errno;
use nix::sys::socket::recv;
use sng_shm::waiting::SocketWait;
use sng_wire::Secret;
use sng_wire::handshake::{self, Greeting, Hello};
use sng_wire::limits::HANDSHAKE_TIME;
use sng_wire::net::tune_tcp;
use zerocopy::{FromBytes, IntoBytes};

use super::pacing::{Caller, Way};
use super::payload::{self, MARK};

const REQUEST: u8 = b'R';
const INTACT: u8 = b'+';
const DAMAGED: u8 = b'-';
const GOODBYE: u8 = b'.';

/// The server's number in the handshake. No daemon has it.
const IDENTITY: u32 = u32::MAX;

/// A socket gathers small messages up to this many bytes, as the library does.
const BUFFER_BYTES: usize = 16 << 10;

/// Carries messages both ways.
pub trait Channel {
    fn send(&mut self, message: &[u8]) -> io::Result<()>;

    /// Waits for a message, which is one byte or else a payload that fills `buffer`.
    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<()>;
}

/// Waits as the library does, so that the two differ only by Synergy's own work.
struct Polled(TcpStream, SocketWait);

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(|flags| {
            loop {
                match recv(self.0.as_raw_fd(), buffer, flags) {
                    Err(Errno::EINTR) => {}
                    result => break Ok(result?),
                }
            }
        })
    }
}

pub struct Socket {
    input: BufReader<Polled>,
    output: BufWriter<TcpStream>,
}

impl Socket {
    fn new(stream: TcpStream) -> io::Result<Self> {
        let output = BufWriter::with_capacity(BUFFER_BYTES, stream.try_clone()?);
        let input = BufReader::with_capacity(BUFFER_BYTES, Polled(stream, SocketWait::default()));
        Ok(Self { input, output })
    }

    /// Connects to [`serve_tcp`], and tells it which payload to expect.
    pub fn connect(server: SocketAddr, secret: &Secret, payload: [u64; 3]) -> io::Result<Self> {
        let connect = || {
            let mut stream = TcpStream::connect_timeout(&server, HANDSHAKE_TIME * 4)?;
            tune_tcp(&stream)?;
            handshake::join(&mut stream, secret, IDENTITY, 0).map_err(io::Error::other)?;
            stream.write_all(payload.map(u64::to_le).as_bytes())?;
            stream.read_exact(&mut [0])?;
            Self::new(stream)
        };
        connect().map_err(|error| io::Error::other(format!("cannot reach {server}: {error}")))
    }
}

impl Channel for Socket {
    fn send(&mut self, message: &[u8]) -> io::Result<()> {
        self.output.write_all(message)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        if self.input.buffer().is_empty() {
            self.output.flush()?;
        }
        let is_payload = self.input.fill_buf()?.first() == Some(&MARK);
        self.input.read_exact(if is_payload { buffer } else { &mut buffer[..1] })
    }
}

pub struct Pipes(pub PipeReader, pub PipeWriter);

impl Channel for Pipes {
    fn send(&mut self, message: &[u8]) -> io::Result<()> {
        Ok(self.1.send(message)?)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.0.receive_into(buffer)?.map(drop).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

/// The client's end. Dropping it ends [`serve`].
pub struct Echo<C: Channel>(pub C);

impl<C: Channel> Caller for Echo<C> {
    fn ask(&mut self, way: Way, mut places: Range<usize>, payload: &[u8]) -> io::Result<()> {
        places.try_for_each(|_| self.0.send(if way == Way::Up { payload } else { &[REQUEST] }))
    }

    fn answer(&mut self, way: Way, buffer: &mut [u8]) -> io::Result<()> {
        self.0.receive(buffer)?;
        if way == Way::Up && buffer[0] != INTACT { Err(payload::damaged()) } else { Ok(()) }
    }
}

impl<C: Channel> Drop for Echo<C> {
    fn drop(&mut self) {
        let _ = self.0.send(&[GOODBYE]);
    }
}

/// Answers one client until it leaves.
pub fn serve(mut channel: impl Channel, payload: &[u8]) -> io::Result<()> {
    let mut buffer = vec![0; payload.len()];
    loop {
        channel.receive(&mut buffer)?;
        match buffer[0] {
            GOODBYE => return Ok(()),
            REQUEST => channel.send(payload)?,
            _ => channel
                .send(&[payload::check(&mut buffer, payload).map_or(DAMAGED, |()| INTACT)])?,
        }
    }
}

/// Gives each client that knows the secret a thread. A client reports its own failures.
pub fn serve_tcp(listener: &TcpListener, secret: &Secret) {
    for stream in listener.incoming().flatten() {
        let secret = secret.clone();
        let _ = thread::Builder::new().spawn(move || admit(stream, &secret));
    }
}

fn admit(mut stream: TcpStream, secret: &Secret) -> io::Result<()> {
    let greeting = Greeting::random(IDENTITY)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIME * 4))?;
    stream.write_all(greeting.as_bytes())?;
    let hello = Hello::read_from_io(&mut stream)?;
    let Some(admission) = greeting.admit(&hello, secret) else { return Ok(()) };
    stream.set_read_timeout(None)?;
    stream.write_all(admission.welcome.as_bytes())?;
    let [round, client, bytes] = <[u64; 3]>::read_from_io(&mut stream)?.map(u64::from_le);
    let [client, bytes] = [client, bytes].map(|it| usize::try_from(it).unwrap_or(0));
    let payload = payload::payload(round, client, bytes);
    stream.write_all(&[INTACT])?;
    serve(Socket::new(stream)?, &payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_checks_the_secret_and_each_payload() {
        let (listener, secret) = (TcpListener::bind("127.0.0.1:0").unwrap(), Secret::from([1; 32]));
        let (server, known) = (listener.local_addr().unwrap(), secret.clone());
        thread::spawn(move || serve_tcp(&listener, &known));
        assert!(Socket::connect(server, &Secret::from([2; 32]), [7, 3, 100]).is_err());

        let mut echo = Echo(Socket::connect(server, &secret, [7, 3, 100]).unwrap());
        let (mut buffer, right) = ([0; 100], payload::payload(7, 3, 100));
        let mut call = |way, payload: &[u8]| {
            echo.ask(way, 0..1, payload).unwrap();
            echo.answer(way, &mut buffer).map(|()| buffer)
        };
        assert!(call(Way::Up, &right).is_ok());
        assert!(call(Way::Up, &payload::payload(8, 3, 100)).is_err());
        assert_eq!(call(Way::Down, &[]).unwrap()[..], right);
    }
}
