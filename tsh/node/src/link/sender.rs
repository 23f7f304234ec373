//! The frames that go out on one link, gathered into records and sealed.

use std::time::Duration;

use bytes::{BufMut, BytesMut};
use sng_store::Block;
use sng_wire::frame::{HEADER_BYTES, Header};
use sng_wire::link::{Kind, LARGE, Lane, RECORD_BYTES};
use sng_wire::seal::{Key, LENGTH_BYTES, TAG_BYTES};
use zerocopy::IntoBytes;

use crate::connection::Outbox;

/// The most bytes in a frame that lies within one record, and so is never put together again.
const WHOLE_BYTES: usize = RECORD_BYTES - size_of::<Lane>();

/// The same for a channel's bytes.
pub(super) const DATA_BYTES: usize = WHOLE_BYTES - HEADER_BYTES;

/// A frame with no name and no body.
#[inline]
pub(crate) fn frame(kind: Kind, object: u32, tag: u32) -> Header {
    Header { object: object.into(), ..Header::new(kind as u8, tag, 0, 0) }
}

#[derive(Default)]
pub(crate) struct Sender {
    /// Missing until the handshake is over.
    key: Option<Key>,
    /// The record that is being filled, and its lane.
    open: BytesMut,
    lane: Option<Lane>,
    /// They are sealed if there is a key.
    closed: Vec<BytesMut>,
    /// The frames so far, but for pings and pongs.
    pub(super) frames: u64,
    /// The shortest that has been measured.
    pub(crate) round_trip: Option<Duration>,
}

impl Sender {
    /// A caller's first record is empty, and only proves its key.
    pub(super) fn set_key(&mut self, mut key: Key, is_caller: bool) {
        if is_caller {
            let proof = [&[0; LENGTH_BYTES][..], &[Lane::Urgent as u8], &[0; TAG_BYTES]].concat();
            self.closed.insert(0, proof[..].into());
        }
        self.closed.iter_mut().for_each(|record| key.seal(record));
        self.key = Some(key);
    }

    #[inline]
    pub(crate) fn send(&mut self, lane: Lane, header: Header, name: &[u8], body: &[u8]) {
        self.begin(lane, header, name, body.len());
        self.write(lane, body);
    }

    /// Sends the tuples of a block, under this header.
    pub(crate) fn send_block(&mut self, lane: Lane, header: Header, block: &mut Block) {
        if !block.items().is_empty() {
            self.send(lane, header, &[], block.items());
        }
        if let Some((name, value)) = block.large.take() {
            self.send(lane, Header { flags: LARGE, ..header }, &name, &value);
        }
    }

    /// Sends the first `len` bytes of an outbox as a frame's body.
    #[inline]
    pub(super) fn send_from(
        &mut self,
        lane: Lane,
        header: Header,
        outbox: &mut Outbox,
        len: usize,
    ) {
        self.begin(lane, header, &[], len);
        let mut left = len;
        for chunk in outbox.chunks() {
            let count = chunk.len().min(left);
            self.write(lane, &chunk[..count]);
            left -= count;
            if left == 0 {
                break;
            }
        }
        outbox.advance(len);
    }

    #[inline]
    fn begin(&mut self, lane: Lane, header: Header, name: &[u8], body_len: usize) {
        let len = HEADER_BYTES + name.len() + body_len;
        if self.lane != Some(lane) || len > self.room() {
            self.close();
        }
        self.open.reserve(LENGTH_BYTES + RECORD_BYTES.min(len + 1) + TAG_BYTES);
        let Header { name_len, body_len, .. } = Header::new(0, 0, name.len(), body_len);
        self.write(lane, Header { name_len, body_len, ..header }.as_bytes());
        self.write(lane, name);
        self.frames += u64::from(![Kind::Ping as u8, Kind::Pong as u8].contains(&header.code));
    }

    #[inline]
    fn room(&self) -> usize {
        LENGTH_BYTES + RECORD_BYTES - self.open.len()
    }

    #[inline]
    fn write(&mut self, lane: Lane, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.lane.replace(lane).is_none() {
                self.open.reserve(LENGTH_BYTES + RECORD_BYTES.min(bytes.len() + 1) + TAG_BYTES);
                self.open.put_bytes(0, LENGTH_BYTES);
                self.open.put_u8(lane as u8);
            }
            let (now, later) = bytes.split_at(bytes.len().min(self.room()));
            self.open.extend_from_slice(now);
            if !later.is_empty() {
                self.close();
            }
            bytes = later;
        }
    }

    fn close(&mut self) {
        if self.lane.take().is_some() {
            self.open.put_bytes(0, TAG_BYTES);
            let mut record = self.open.split();
            self.key.iter_mut().for_each(|key| key.seal(&mut record));
            self.closed.push(record);
        }
    }

    /// Whether [`Self::flush`] has anything to give.
    #[inline]
    pub(super) fn is_ready(&self) -> bool {
        self.key.is_some() && (self.lane.is_some() || !self.closed.is_empty())
    }

    pub(super) fn flush(&mut self, outbox: &mut Outbox) {
        self.close();
        for record in self.closed.drain(..).map(BytesMut::freeze) {
            outbox.push_shared(&record, record.len());
        }
    }
}
