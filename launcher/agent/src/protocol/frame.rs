//! Messages as bytes.
//!
//! Each side first sends the line `sng-agent VERSION`. A frame is then two little-endian 32-bit
//! lengths, that much JSON, and that much raw data.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::limits::{BANNER_BYTES, FRAME_BYTES};

/// The version of the protocol. Both sides must have the same.
pub const VERSION: u32 = 5;

const GREETING: &str = "sng-agent ";

/// What a frame can hold.
pub trait Message: Serialize + DeserializeOwned {
    /// The bytes that travel raw, after the JSON.
    fn data(&mut self) -> Option<&mut Vec<u8>>;
}

/// Why a stream cannot be understood.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The peer is something else.
    #[error("the other side sent no greeting")]
    NoGreeting,
    /// The peer is of another release.
    #[error("the other side speaks agent protocol {0}, and this one {VERSION}")]
    Version(u32),
    /// A frame is past the limit.
    #[error("a frame has {0} bytes; the limit is {FRAME_BYTES}")]
    TooLarge(usize),
    /// A frame holds no message.
    #[error("a frame is damaged at byte {}", .0.column())]
    Damaged(#[from] serde_json::Error),
}

/// What each side sends first.
pub fn greeting() -> Vec<u8> {
    format!("{GREETING}{VERSION}\n").into_bytes()
}

/// Appends a message's frame to `out`.
pub fn encode(mut message: impl Message, out: &mut Vec<u8>) {
    let data = message.data().map(std::mem::take).unwrap_or_default();
    let json = serde_json::to_vec(&message).expect("messages are plain data");
    for part in [&json, &data] {
        out.extend(u32::try_from(part.len()).unwrap_or(u32::MAX).to_le_bytes());
    }
    out.extend(json);
    out.extend(data);
}

/// Finds the messages in a stream that arrives in pieces.
#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    consumed: usize,
    greeted: bool,
}

impl Decoder {
    /// Takes the next piece.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    /// The next message, if all of it has arrived.
    pub fn message<M: Message>(&mut self) -> Result<Option<M>, Error> {
        if !self.greeted && !self.find_greeting()? {
            return Ok(None);
        }
        let Some((header, body)) = self.buffer[self.consumed..].split_first_chunk::<8>() else {
            return Ok(None);
        };
        let lengths = header.as_chunks::<4>().0;
        let [json, data] = [0, 1].map(|index| u32::from_le_bytes(lengths[index]) as usize);
        let length = json.saturating_add(data);
        if length > FRAME_BYTES {
            return Err(Error::TooLarge(length));
        }
        let Some(body) = body.get(..length) else { return Ok(None) };
        let mut message: M = serde_json::from_slice(&body[..json])?;
        if let Some(bytes) = message.data() {
            bytes.extend_from_slice(&body[json..]);
        }
        self.consumed += header.len() + length;
        Ok(Some(message))
    }

    fn find_greeting(&mut self) -> Result<bool, Error> {
        let mut end = 0;
        for line in self.buffer.split_inclusive(|&byte| byte == b'\n') {
            end += line.len();
            match greeted_version(line) {
                Some(VERSION) => {
                    (self.consumed, self.greeted) = (end, true);
                    return Ok(true);
                }
                Some(other) => return Err(Error::Version(other)),
                None if end > BANNER_BYTES => return Err(Error::NoGreeting),
                None => {}
            }
        }
        Ok(false)
    }
}

fn greeted_version(line: &[u8]) -> Option<u32> {
    String::from_utf8_lossy(line).strip_suffix('\n')?.rsplit_once(GREETING)?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Order;

    fn decode(bytes: &[u8]) -> Result<Vec<Order>, Error> {
        let (mut decoder, mut orders) = (Decoder::default(), Vec::new());
        for piece in bytes.chunks(1 + bytes.len() / 100) {
            decoder.feed(piece);
            orders.extend(decoder.message::<Order>()?);
        }
        Ok(orders)
    }

    #[test]
    fn frames_are_found_after_a_banner_and_byte_by_byte() {
        let mut bytes = [&b"Welcome\nno newline"[..], &greeting()].concat();
        encode(Order::Input(b"a\n\xff".to_vec()), &mut bytes);
        encode(Order::Credit(7), &mut bytes);
        let orders = decode(&bytes).unwrap();
        assert!(
            matches!(&orders[..], [Order::Input(data), Order::Credit(7)] if data == b"a\n\xff")
        );
    }

    #[test]
    fn foreign_streams_are_told_apart() {
        let frame = |bytes: &[u8]| decode(&[&greeting(), bytes].concat());
        assert!(matches!(decode(b"sng-agent 0\n"), Err(Error::Version(0))));
        assert!(matches!(decode(&vec![b'x'; 2 * BANNER_BYTES]), Err(Error::NoGreeting)));
        assert!(matches!(frame(b"\0\0\0\xff\0\0\0\xff"), Err(Error::TooLarge(_))));
        assert!(matches!(frame(b"\x01\0\0\0\0\0\0\0{"), Err(Error::Damaged(_))));
    }
}
