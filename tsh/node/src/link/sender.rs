//! The frames that go out on one link, gathered into records and sealed.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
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

/// Records are sealed only so far ahead of the socket. So they are sent while they are in the cache,
/// and the other side need not wait for the whole of a large value.
const SEALED_BYTES: usize = 256 * 1024;

enum Queued {
    /// With room for its length and its tag.
    Record(BytesMut),
    /// The rest of a frame's body, which fills records of its own.
    Value(Lane, Bytes),
}

/// Starts a record for so many bytes of a lane.
#[inline]
fn begin_record(record: &mut BytesMut, lane: Lane, len: usize) {
    record.reserve(LENGTH_BYTES + size_of::<Lane>() + len + TAG_BYTES);
    record.put_bytes(0, LENGTH_BYTES);
    record.put_u8(lane as u8);
}

fn whole_record(lane: Lane, bytes: &[u8]) -> BytesMut {
    let mut record = BytesMut::new();
    begin_record(&mut record, lane, bytes.len());
    record.extend_from_slice(bytes);
    record.put_bytes(0, TAG_BYTES);
    record
}

#[derive(Default)]
pub(crate) struct Sender {
    /// Missing until the handshake is over.
    key: Option<Key>,
    /// The record that is being filled, and its lane.
    open: BytesMut,
    lane: Option<Lane>,
    queued: VecDeque<Queued>,
    /// The frames so far, but for pings and pongs.
    pub(super) frames: u64,
    /// The shortest that has been measured.
    pub(crate) round_trip: Option<Duration>,
}

impl Sender {
    /// A caller's first record is empty, and only proves its key.
    pub(super) fn set_key(&mut self, key: Key, is_caller: bool) {
        if is_caller {
            self.send_nothing();
        }
        self.key = Some(key);
    }

    /// Sends an empty record, ahead of all that waits.
    pub(super) fn send_nothing(&mut self) {
        self.queued.push_front(Queued::Record(whole_record(Lane::Urgent, &[])));
    }

    /// Sends a frame that fits in a record.
    #[inline]
    pub(crate) fn send(&mut self, lane: Lane, header: Header, name: &[u8], body: &[u8]) {
        self.begin(lane, (header, name, body.len()), body.len());
        self.open.extend_from_slice(body);
    }

    /// Sends the tuples of a block, under this header.
    pub(crate) fn send_block(&mut self, lane: Lane, header: Header, block: &mut Block) {
        if !block.items().is_empty() {
            self.send(lane, header, &[], block.items());
        }
        if let Some((name, value)) = block.large.take() {
            let header = Header { flags: LARGE, ..header };
            if HEADER_BYTES + name.len() + value.len() <= WHOLE_BYTES {
                return self.send(lane, header, &name, &value);
            }
            self.begin(lane, (header, &name, value.len()), 0);
            self.close();
            self.queued.push_back(Queued::Value(lane, Bytes::from_owner(value)));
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
        self.begin(lane, (header, &[], len), len);
        let mut left = len;
        for chunk in outbox.chunks() {
            let count = chunk.len().min(left);
            self.open.extend_from_slice(&chunk[..count]);
            left -= count;
            if left == 0 {
                break;
            }
        }
        outbox.advance(len);
    }

    /// Writes a frame's head, in a record that has room for so many `following` bytes of its body.
    #[inline]
    fn begin(
        &mut self,
        lane: Lane,
        (header, name, body_len): (Header, &[u8], usize),
        following: usize,
    ) {
        let len = HEADER_BYTES + name.len() + following;
        if self.lane != Some(lane) || self.open.len() + len > LENGTH_BYTES + RECORD_BYTES {
            self.close();
            self.lane = Some(lane);
            begin_record(&mut self.open, lane, len);
        }
        let Header { name_len, body_len, .. } = Header::new(0, 0, name.len(), body_len);
        self.open.reserve(len + TAG_BYTES);
        self.open.extend_from_slice(Header { name_len, body_len, ..header }.as_bytes());
        self.open.extend_from_slice(name);
        self.frames += u64::from(![Kind::Ping as u8, Kind::Pong as u8].contains(&header.code));
    }

    fn close(&mut self) {
        if self.lane.take().is_some() {
            self.open.put_bytes(0, TAG_BYTES);
            self.queued.push_back(Queued::Record(self.open.split()));
        }
    }

    /// Whether [`Self::flush`] would add to this outbox.
    #[inline]
    pub(super) fn is_ready(&self, outbox: &Outbox) -> bool {
        (self.lane.is_some() || !self.queued.is_empty()) && outbox.unsent() < SEALED_BYTES
    }

    pub(super) fn flush(&mut self, outbox: &mut Outbox) {
        self.close();
        while outbox.unsent() < SEALED_BYTES
            && let Some(key) = &mut self.key
            && let Some(next) = self.queued.pop_front()
        {
            let mut record = match next {
                Queued::Record(record) => record,
                Queued::Value(lane, mut value) => {
                    let record = whole_record(lane, &value[..value.len().min(WHOLE_BYTES)]);
                    if value.len() > WHOLE_BYTES {
                        value.advance(WHOLE_BYTES);
                        self.queued.push_front(Queued::Value(lane, value));
                    }
                    record
                }
            };
            key.seal(&mut record);
            let len = record.len();
            outbox.push_shared(&record.freeze(), len);
        }
    }
}
