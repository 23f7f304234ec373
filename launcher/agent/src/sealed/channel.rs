//! An encrypted stream of records.
//!
//! Each Noise message follows its length, as two big-endian bytes. After the handshake, a message
//! holds one record: a byte for its [`Kind`], then its data.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use sng_wire::seal;
use snow::{HandshakeState, StatelessTransportState};

/// Fresh keys for each connection, which only holders of the shared key can agree on.
const WITH_KEY: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";

/// Fresh keys, agreed with whoever is at the other end.
const WITHOUT_KEY: &str = "Noise_NN_25519_ChaChaPoly_SHA256";

const MESSAGE_BYTES: usize = u16::MAX as usize;
const TAG_BYTES: usize = 16;

/// An ephemeral key and a tag.
const HANDSHAKE_BYTES: usize = 32 + TAG_BYTES;

const DATA_BYTES: usize = MESSAGE_BYTES - TAG_BYTES - 1;

/// What a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first record to a standing agent: start a shell.
    Shell = 1,
    /// The first record to a standing agent: exit. From a host that has joined a run: let it leave.
    Stop = 2,
    /// The command's standard input one way, where no bytes mean its end, and its output the other.
    Data = 3,
    /// Its standard error.
    Errors = 4,
    /// The agent's last record: one byte of exit status.
    Exit = 5,
}

/// An end of a channel.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// The one that has called.
    Client,
    /// The one that answers.
    Agent,
}

/// Shakes hands. Both sides must have the same `purpose` and `key`.
pub fn open<W: Write>(
    source: &mut impl Read,
    mut sink: W,
    side: Side,
    purpose: &str,
    key: Option<&[u8; 32]>,
) -> io::Result<(Incoming, Outgoing<W>)> {
    let mut noise = handshake(side, purpose, key).map_err(io::Error::other)?;
    let mut message = Vec::new();
    while !noise.is_handshake_finished() {
        if noise.is_my_turn() {
            write_message(&mut sink, HANDSHAKE_BYTES, |out| noise.write_message(&[], out))?;
        } else {
            read_message(source, HANDSHAKE_BYTES, &mut message)?;
            noise.read_message(&message, &mut []).map_err(forged)?;
        }
    }
    let noise = Arc::new(noise.into_stateless_transport_mode().map_err(io::Error::other)?);
    let outgoing = Outgoing { noise: noise.clone(), sink: Mutex::new((sink, 0)) };
    Ok((Incoming { noise, received: 0, message, record: Vec::new() }, outgoing))
}

fn handshake(
    side: Side,
    purpose: &str,
    key: Option<&[u8; 32]>,
) -> Result<HandshakeState, snow::Error> {
    let pattern = if key.is_some() { WITH_KEY } else { WITHOUT_KEY };
    let mut builder = seal::noise(pattern)?.prologue(purpose.as_bytes())?;
    if let Some(key) = key {
        builder = builder.psk(0, key)?;
    }
    if side == Side::Client { builder.build_initiator() } else { builder.build_responder() }
}

/// Opens the other side's records. Its caller does the waiting, and so holds the stream.
pub struct Incoming {
    noise: Arc<StatelessTransportState>,
    received: u64,
    message: Vec<u8>,
    record: Vec<u8>,
}

impl Incoming {
    /// The next record. After an error, the channel is of no more use.
    pub fn receive(&mut self, source: &mut impl Read) -> io::Result<(Kind, &[u8])> {
        read_message(source, MESSAGE_BYTES, &mut self.message)?;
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

/// Seals and sends records. Threads may share it. What is written to it goes as [`Kind::Data`].
pub struct Outgoing<W> {
    noise: Arc<StatelessTransportState>,
    /// With the count of records sent.
    sink: Mutex<(W, u64)>,
}

impl<W: Write> Write for Outgoing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(data) = bytes.chunks(DATA_BYTES).next() else { return Ok(0) };
        self.send(Kind::Data, data).map(|()| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write> Outgoing<W> {
    /// What it writes to.
    pub fn sink(&mut self) -> &W {
        &self.sink.get_mut().unwrap_or_else(PoisonError::into_inner).0
    }

    /// Sends one record.
    pub fn send(&self, kind: Kind, data: &[u8]) -> io::Result<()> {
        let record = [&[kind as u8], data].concat();
        let (sink, sent) = &mut *self.sink.lock().unwrap_or_else(PoisonError::into_inner);
        let nonce = *sent;
        *sent += 1;
        let seal = |out: &mut [u8]| self.noise.write_message(nonce, &record, out);
        write_message(sink, record.len() + TAG_BYTES, seal)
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
    sink: &mut impl Write,
    most: usize,
    seal: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<()> {
    let mut frame = vec![0; 2 + most];
    let length = seal(&mut frame[2..]).map_err(io::Error::other)?;
    frame[..2].copy_from_slice(&u16::try_from(length).map_err(io::Error::other)?.to_be_bytes());
    sink.write_all(&frame[..2 + length])
}

fn read_message(source: &mut impl Read, most: usize, message: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 2];
    source.read_exact(&mut length)?;
    let length = u16::from_be_bytes(length).into();
    if length > most {
        return Err(forged(snow::Error::Input));
    }
    message.resize(length, 0);
    source.read_exact(message)
}

fn forged(_: snow::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a message was not made with the key")
}

#[cfg(test)]
mod tests {
    use std::io::{PipeReader, PipeWriter};
    use std::thread;

    use super::*;

    type End = io::Result<((Incoming, Outgoing<PipeWriter>), PipeReader)>;

    fn connect(client: Option<[u8; 32]>, agent: Option<[u8; 32]>) -> (End, End) {
        let end = |mut source, sink, side, key: Option<_>| {
            open(&mut source, sink, side, "test", key.as_ref()).map(|it| (it, source))
        };
        let (up, down) = (io::pipe().unwrap(), io::pipe().unwrap());
        let agent = thread::spawn(move || end(up.0, down.1, Side::Agent, agent));
        (end(down.0, up.1, Side::Client, client), agent.join().unwrap())
    }

    #[test]
    fn a_side_with_a_key_accepts_neither_another_nor_none() {
        for other in [Some([2; 32]), None] {
            let (client, agent) = connect(other, Some([1; 32]));
            assert!(client.is_err());
            assert_eq!(agent.err().unwrap().kind(), ErrorKind::InvalidData);
        }
        assert!(connect(Some([1; 32]), None).0.is_err());
    }

    #[test]
    fn a_record_is_hidden_and_can_be_neither_changed_nor_repeated() {
        for (key, changed) in [Some([1; 32]), None].into_iter().flat_map(|it| [(it, 1), (it, 0)]) {
            let (client, agent) = connect(key, key);
            let (((_, mut client), _), ((mut agent, _), mut source)) =
                (client.unwrap(), agent.unwrap());
            client.write_all(b"the secret").unwrap();
            let mut wire = [0; 2 + 1 + 10 + TAG_BYTES];
            source.read_exact(&mut wire).unwrap();
            assert!(!wire.windows(6).any(|part| part == b"secret"));
            wire[5] ^= changed;
            if changed == 0 {
                let record = agent.receive(&mut &wire[..]).unwrap();
                assert_eq!(record, (Kind::Data, &b"the secret"[..]));
            }
            assert_eq!(agent.receive(&mut &wire[..]).unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
