//! The connections that write to a pipe. A module has one for each of its processes.

use sng_wire::frame::{HEADER_BYTES, Progress};

use crate::connection::Peer;

struct Writer {
    peer: Peer,
    /// The bytes that it may still send quietly.
    credit: usize,
    /// Its sends' tag, and how many quiet ones have arrived.
    tag: u32,
    quiet_sends: u32,
}

#[derive(Default)]
pub(super) struct Writers(Vec<Writer>);

impl Writers {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a quiet send. False if it is beyond the connection's window.
    pub(super) fn spend(&mut self, peer: Peer, tag: u32, len: usize) -> bool {
        let writer = self.get(peer);
        (writer.tag, writer.quiet_sends) = (tag, writer.quiet_sends.wrapping_add(1));
        let left = writer.credit.checked_sub(HEADER_BYTES + len);
        left.map(|left| writer.credit = left).is_some()
    }

    pub(super) fn grant(&mut self, peer: Peer, tag: u32, credit: usize) {
        let writer = self.get(peer);
        (writer.tag, writer.credit) = (tag, credit);
    }

    /// Whether it may have sent messages that it awaited no answer to.
    pub(super) fn has_credit(&self, peer: Peer) -> bool {
        self.0.iter().any(|it| it.peer == peer && it.credit > 0)
    }

    /// Whether those sends have all arrived, or never will.
    pub(super) fn has_reached(&self, Progress { tag, quiet_sends }: Progress) -> bool {
        let is_behind = |it: &Writer| quiet_sends.wrapping_sub(it.quiet_sends).cast_signed() > 0;
        !self.0.iter().any(|it| it.tag == tag && is_behind(it))
    }

    pub(super) fn remove(&mut self, peer: Peer) {
        self.0.retain(|it| it.peer != peer);
    }

    fn get(&mut self, peer: Peer) -> &mut Writer {
        let at = self.0.iter().position(|it| it.peer == peer).unwrap_or_else(|| {
            self.0.push(Writer { peer, credit: 0, tag: 0, quiet_sends: 0 });
            self.0.len() - 1
        });
        &mut self.0[at]
    }
}
