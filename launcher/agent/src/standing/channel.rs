//! An encrypted stream of records.
//!
//! Each Noise message follows its length, as two big-endian bytes. After the handshake, a message
//! holds one record: a byte for its [`Kind`], then its data.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};
use snow::{Builder, StatelessTransportState};

use super::{GREETING, Key};

/// Fresh keys for each connection, which only holders of the shared key can agree on.
const NOISE: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

const MESSAGE_BYTES: usize = u16::MAX as usize;
const TAG_BYTES: usize = 16;

/// An ephemeral key and a tag.
const HANDSHAKE_BYTES: usize = 32 + TAG_BYTES;

const DATA_BYTES: usize = MESSAGE_BYTES - TAG_BYTES - 1;

/// What a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The client's first record: start a shell.
    Shell = 1,
    /// The client's first record: exit.
    Stop = 2,
    /// The shell's standard input one way, where no bytes mean its end, and its output the other.
    Data = 3,
    /// Its standard error.
    Errors = 4,
    /// The agent's last record: one byte of exit status.
    Exit = 5,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Agent,
}

/// Shakes hands on a socket whose greeting has passed. Reads fail after `deadline`, until
/// [`Incoming::wait_for_ever`].
pub fn open(
    socket: TcpStream,
    key: &Key,
    side: Side,
    deadline: Instant,
) -> io::Result<(Incoming, Outgoing)> {
    // ring has all that is needed but the key exchange.
    let ciphers = FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver));
    let builder =
        Builder::with_resolver(NOISE.parse().map_err(io::Error::other)?, Box::new(ciphers));
    let builder = builder.prologue(GREETING.as_bytes()).and_then(|it| it.psk(0, &key.secret));
    let build =
        if side == Side::Client { Builder::build_initiator } else { Builder::build_responder };
    let mut noise = builder.and_then(build).map_err(io::Error::other)?;
    let mut socket = Timed { socket: Arc::new(socket), deadline: Some(deadline) };
    let mut message = Vec::new();
    while !noise.is_handshake_finished() {
        if noise.is_my_turn() {
            let seal = |out: &mut [u8]| noise.write_message(&[], out);
            write_message(&socket.socket, HANDSHAKE_BYTES, seal)?;
        } else {
            read_message(&mut socket, HANDSHAKE_BYTES, &mut message)?;
            noise.read_message(&message, &mut []).map_err(forged)?;
        }
    }
    let noise = Arc::new(noise.into_stateless_transport_mode().map_err(io::Error::other)?);
    let outgoing = Outgoing { socket: socket.socket.clone(), noise: noise.clone(), sent: 0.into() };
    Ok((Incoming { socket, noise, received: 0, message, record: Vec::new() }, outgoing))
}

/// A socket whose reads share one deadline, so that a slow trickle cannot hold it open.
pub struct Timed {
    pub socket: Arc<TcpStream>,
    pub deadline: Option<Instant>,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let late = || io::Error::new(ErrorKind::TimedOut, "no answer in time");
        if let Some(deadline) = self.deadline {
            let left = deadline.checked_duration_since(Instant::now()).ok_or_else(late)?;
            self.socket.set_read_timeout(Some(left))?;
        }
        let result = (&*self.socket).read(buffer);
        result.map_err(|error| if error.kind() == ErrorKind::WouldBlock { late() } else { error })
    }
}

pub struct Incoming {
    socket: Timed,
    noise: Arc<StatelessTransportState>,
    received: u64,
    message: Vec<u8>,
    record: Vec<u8>,
}

impl Incoming {
    pub fn wait_for_ever(&mut self) -> io::Result<()> {
        self.socket.deadline = None;
        self.socket.socket.set_read_timeout(None)
    }

    pub fn receive(&mut self) -> io::Result<(Kind, &[u8])> {
        read_message(&mut self.socket, MESSAGE_BYTES, &mut self.message)?;
        self.record.resize(self.message.len(), 0);
        let opened = self.noise.read_message(self.received, &self.message, &mut self.record);
        self.received += 1;
        let record = self.record[..opened.map_err(forged)?].split_first();
        let kinds = [Kind::Shell, Kind::Stop, Kind::Data, Kind::Errors, Kind::Exit];
        let known = record.and_then(|(&code, data)| {
            kinds.into_iter().find(|&kind| kind as u8 == code).map(|kind| (kind, data))
        });
        known.ok_or_else(|| io::Error::other("a record is of an unknown kind"))
    }
}

/// Threads may share it.
pub struct Outgoing {
    socket: Arc<TcpStream>,
    noise: Arc<StatelessTransportState>,
    sent: Mutex<u64>,
}

impl Outgoing {
    pub fn send(&self, kind: Kind, data: &[u8]) -> io::Result<()> {
        let record = [&[kind as u8], data].concat();
        let mut sent = self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        let nonce = *sent;
        *sent += 1;
        let seal = |out: &mut [u8]| self.noise.write_message(nonce, &record, out);
        write_message(&self.socket, record.len() + TAG_BYTES, seal)
    }

    /// Sends all that `source` has, to its end.
    pub fn send_all(&self, kind: Kind, mut source: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; DATA_BYTES];
        loop {
            match source.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => self.send(kind, &buffer[..length])?,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}

fn write_message(
    mut socket: &TcpStream,
    length: usize,
    seal: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<()> {
    let mut frame = u16::try_from(length).map_err(io::Error::other)?.to_be_bytes().to_vec();
    frame.resize(2 + length, 0);
    seal(&mut frame[2..]).map_err(io::Error::other)?;
    socket.write_all(&frame)
}

fn read_message(socket: &mut Timed, most: usize, message: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    let length = u16::from_be_bytes(length).into();
    if length > most {
        return Err(forged(snow::Error::Input));
    }
    message.resize(length, 0);
    socket.read_exact(message)
}

fn forged(_: snow::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a message was not made with the key")
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::standing::key::tests::sample;

    type Opened = io::Result<(Incoming, Outgoing)>;

    fn connect(client_key: &Key) -> (Opened, Opened) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        let accepted = listener.accept().unwrap().0;
        let agent = thread::spawn(move || open(accepted, &sample("1"), Side::Agent, deadline));
        (open(socket, client_key, Side::Client, deadline), agent.join().unwrap())
    }

    #[test]
    fn neither_side_accepts_another_key() {
        let (client, agent) = connect(&sample("2"));
        assert!(client.is_err());
        assert_eq!(agent.err().unwrap().kind(), ErrorKind::InvalidData);
    }

    #[test]
    fn a_record_is_hidden_and_can_be_neither_changed_nor_repeated() {
        for changed in [true, false] {
            let (client, agent) = connect(&sample("1"));
            let ((_, client), (mut agent, _)) = (client.unwrap(), agent.unwrap());
            client.send(Kind::Data, b"the secret").unwrap();
            let mut wire = [0; 2 + 1 + 10 + TAG_BYTES];
            agent.socket.read_exact(&mut wire).unwrap();
            assert!(!wire.windows(6).any(|part| part == b"secret"));
            wire[5] ^= u8::from(changed);
            (&*client.socket).write_all(&[wire, wire].concat()).unwrap();
            if !changed {
                assert_eq!(agent.receive().unwrap(), (Kind::Data, &b"the secret"[..]));
            }
            assert_eq!(agent.receive().unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
